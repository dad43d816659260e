/* What the files of cuDNN and cuBLASLt give to the rest of the CUDA driver. */
#ifndef FV_BACKEND_GPU_MODULE_CUDA_LIBRARIES_H
#define FV_BACKEND_GPU_MODULE_CUDA_LIBRARIES_H

#include "backend/gpu/libraries.h"
#include "backend/gpu/module/cuda_queue.h"

/* It lies in each request's arena, and a Jetson shares its memory with the CPU. */
enum { FV_CUDA_LARGEST_WORKSPACE = 32 << 20 };

extern const fv_gpu_libraries fv_cuda_libraries;

fv_status fv_cudnn_load(void);
fv_status fv_cudnn_plan(fv_gpu_context *context, const fv_gpu_layer *layer, int type,
                        fv_gpu_routine **routine);
/* Keeps the handle for another queue. It may be NULL. */
void fv_cudnn_give_back(fv_cuda_context *context, struct fv_cudnn_handle *handle);

fv_status fv_cublaslt_load(void);
fv_status fv_cublaslt_plan(fv_gpu_context *context, const fv_gpu_matrices *matrices, int count,
                           fv_gpu_routine **routine);

static inline void *fv_cuda_operand(const fv_gpu_launch *launch, size_t index)
{
    return fv_cuda_pointer(
        (fv_gpu_address){launch->memories[index], launch->operands.offsets[index]});
}

#endif
