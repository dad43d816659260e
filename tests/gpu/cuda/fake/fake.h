/* A stand-in for NVIDIA's driver, NVRTC, cuDNN and cuBLASLt, which computes on the CPU.
 *
 * Where NVIDIA's documents allow several behaviours, it has the least convenient: queued work runs
 * only when someone waits for it, and fresh memory holds NaN. A call that breaks a rule ends the
 * process with a message, and so does anything that is still held at its end. These variables set
 * the scene:
 *
 *     FAKE_CUDA_DRIVER, FAKE_CUDA_NVRTC   their versions, 13000 unless given
 *     FAKE_CUDA_DEVICES                   1 unless given
 *     FAKE_CUDA_ARCHITECTURE              87 unless given
 *     FAKE_CUDA_MEMORY                    in bytes
 *     FAKE_CUDA_FAIL=FUNCTION:N:RESULT    the function's Nth call gives that result; N = 0: all do
 *     FAKE_CUDA_LOG                       a file that gets the name of each call */
#ifndef FV_TESTS_GPU_CUDA_FAKE_FAKE_H
#define FV_TESTS_GPU_CUDA_FAKE_FAKE_H

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Noreturn void fake_complain(const char *function, const char *rule);
#define REQUIRE(condition, rule) ((condition) ? (void)0 : fake_complain(__func__, rule))

enum { FAKE_DEFAULT_MEMORY = 1 << 30 };

long fake_setting(const char *name, long otherwise);

/* These take and drop the one lock. The first gives the result that the test wants, or 0. */
int fake_begin_call(const char *function);
void fake_end_call(const int *injected);

/* Each function of NVIDIA's opens with one of these. */
#define BEGIN()                                                                                    \
    __attribute__((cleanup(fake_end_call))) int injected = fake_begin_call(__func__);              \
    if (injected)                                                                                  \
    return injected
#define BEGIN_IN_CONTEXT()                                                                         \
    BEGIN();                                                                                       \
    REQUIRE(fake_current_context(), "a context must be current")

typedef enum fake_kind {
    FAKE_MEMORY,
    FAKE_PINNED_MEMORY,
    FAKE_STREAM,
    FAKE_GRAPH,
    FAKE_EXECUTABLE_GRAPH,
    FAKE_PROGRAM,
    FAKE_DESCRIPTOR,
    FAKE_LASTING, /* modules and the libraries' handles, which may stay */
    FAKE_KIND_COUNT
} fake_kind;

/* An object is zeroed, and belongs to the context that is current. */
void *fake_create(fake_kind kind, size_t size);
void fake_destroy(fake_kind kind, void *object);
/* Whether it is alive, and not another context's. */
bool fake_is(fake_kind kind, const void *object);
/* The living object after `previous`, or the first after NULL. */
void *fake_next(fake_kind kind, const void *previous);

CUcontext fake_current_context(void);
bool fake_thread_is_relaxed(void);
int fake_retained_contexts(void);

bool fake_is_device_memory(const void *start, size_t size);

/* Queues or captures a call of `run` on a copy of the arguments. */
void fake_enqueue(CUstream stream, void (*run)(const void *arguments), const void *arguments,
                  size_t size);
bool fake_is_capturing(CUstream stream);
void fake_wait_for_stream(CUstream stream);
/* For calls that allocate, and for those that wait for the whole card. */
void fake_note_unsafe_call(void);
void fake_wait_for_card(void);

/* Of an array of f16 or f32 on the card. */
double fake_load(const void *array, bool halves, int64_t index);
void fake_store(void *array, bool halves, int64_t index, double value);
/* Checks that the workspace is there, and spoils its content. */
void fake_use_workspace(void *workspace, size_t size);

#endif
