/* Compiling the kernels for a card, through NVRTC. */
#ifndef FV_BACKEND_GPU_MODULE_CUDA_COMPILER_H
#define FV_BACKEND_GPU_MODULE_CUDA_COMPILER_H

#include "backend/gpu/driver.h"

typedef struct fv_cuda_target {
    int architecture; /* 87 for compute capability 8.7 */
    bool is_virtual;  /* the code is PTX, which the driver finishes */
} fv_cuda_target;

/* Comes first. It takes the newest NVRTC whose code a driver of that major version can load. */
fv_status fv_cuda_load_compiler(int driver_major);

/* The card's own architecture, or PTX if the card is newer than NVRTC. */
fv_status fv_cuda_choose_target(int architecture, fv_cuda_target *target);

/* Unless `report` is NULL, it gets what the assembler says of registers and memory. The caller
 * frees both, also after a failure. */
fv_status fv_cuda_compile(fv_gpu_program program, fv_cuda_target target, char **code,
                          char **report);

#endif
