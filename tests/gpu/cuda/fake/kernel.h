/* How the fake driver, in C, meets a kernel that was compiled for the host, as C++. */
#ifndef FV_TESTS_GPU_CUDA_FAKE_KERNEL_H
#define FV_TESTS_GPU_CUDA_FAKE_KERNEL_H

#include <stddef.h>
#include <stdint.h>

enum { FAKE_MOST_PARAMETERS = 16 };

/* The thread that is running, and what it cannot do by itself. */
typedef struct fake_thread {
    unsigned group, index;
    void (*wait_at_barrier)(void);
    float (*from_half)(uint16_t bits);
    uint16_t (*to_half)(double value);
} fake_thread;

/* A compiled program exports one, under the name `fake_exported`. */
typedef struct fake_kernel {
    const char *name;
    unsigned most_threads;
    size_t sizes[FAKE_MOST_PARAMETERS]; /* of the parameters; 0 after the last */
    int is_pointer[FAKE_MOST_PARAMETERS];
    void (*call)(void *const *arguments);
    fake_thread *thread;
} fake_kernel;

#endif
