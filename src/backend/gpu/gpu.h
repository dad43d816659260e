/* A GPU as the library holds it: finding one, and its memory and programs. */
#ifndef FV_BACKEND_GPU_GPU_H
#define FV_BACKEND_GPU_GPU_H

#include "backend/gpu/driver.h"
#include "base/arena.h"
#include "fovea/device.h"
#include "fovea/tensor.h"

/* Kernels count in 32 bits. A node with a larger operand runs on the CPU. */
enum { FV_GPU_MOST_ELEMENTS = 1 << 30 };

/* Of each buffer in a plan, in bytes. cuBLASLt wants that much of its workspace. */
enum { FV_GPU_ALIGNMENT = 256 };

typedef struct fv_gpu {
    const fv_gpu_driver *driver; /* NULL if this is no GPU */
    fv_gpu_context *context;
    struct fv_gpu_card *card;
    const char *description;
    int64_t compute_units;
    /* What FOVEA_CUDA has opted into. */
    bool uses_libraries, replays;
} fv_gpu;

/* Whether this is "gpu" or a driver's name, perhaps with a number after a colon. */
bool fv_gpu_is_name(const char *name);

/* There is nothing to close. */
fv_status fv_gpu_open(const char *name, fv_gpu *gpu);

/* The best first; NULL past the last. */
const fv_device_info *fv_gpu_info(size_t index);

/* Drivers do not survive a fork. In the child of a process that had loaded them, the first is true
 * and the second fails; what the child holds on a GPU is dropped without a call to the driver. */
bool fv_gpu_is_inherited(void);
fv_status fv_gpu_check_process(void);

/* Compiles the program when it is first asked for. */
fv_status fv_gpu_function_of(const fv_gpu *gpu, fv_gpu_program program, fv_gpu_function **function);

/* Memory that grows. A zeroed one is empty. */
typedef struct fv_gpu_buffer {
    fv_gpu_memory *memory;
    size_t size;
} fv_gpu_buffer;

/* `content` may be NULL. */
fv_status fv_gpu_allocate(const fv_gpu *gpu, size_t size, const void *content,
                          fv_gpu_buffer *buffer);

/* Growing loses the content, and no queued work may still use it. */
fv_status fv_gpu_reserve(const fv_gpu *gpu, size_t size, fv_gpu_buffer *buffer);

/* The same with room to spare, for a size that varies from picture to picture. */
fv_status fv_gpu_reserve_more(const fv_gpu *gpu, size_t size, fv_gpu_buffer *buffer);

void fv_gpu_release(const fv_gpu *gpu, fv_gpu_buffer *buffer);

/* A copy of `content` that stays until the arena is cleared. `gpu` must last as long. */
fv_status fv_gpu_keep(const fv_gpu *gpu, size_t size, const void *content, fv_arena *arena,
                      fv_gpu_memory **memory);

static inline void fv_gpu_bind(fv_gpu_launch *launch, size_t operand, fv_gpu_address address,
                               fv_type type)
{
    launch->memories[operand] = address.memory;
    launch->operands.offsets[operand] = address.offset;
    launch->operands.types[operand] = (int)type;
}

/* Fills in the function and the groups that give `threads` threads, and queues the launch. */
fv_status fv_gpu_run(const fv_gpu *gpu, fv_gpu_queue *queue, fv_gpu_program program,
                     int64_t threads, fv_gpu_launch *launch);

#endif
