/* The CUDA driver's queues. Each function is the member of fv_gpu_driver that has its name. */
#ifndef FV_BACKEND_GPU_MODULE_CUDA_QUEUE_H
#define FV_BACKEND_GPU_MODULE_CUDA_QUEUE_H

#include "backend/gpu/module/cuda_context.h"

typedef struct fv_cuda_function {
    CUfunction handle;
    unsigned threads;
} fv_cuda_function;

typedef struct fv_cuda_queue {
    fv_cuda_context *context;
    CUstream stream;
    struct fv_cudnn_handle *cudnn; /* from its first convolution on */

    /* Page-locked memory, of which transfers that may still be under way have the first `used`. */
    bool pinned;
    char *stage;
    size_t used, capacity;
} fv_cuda_queue;

fv_status fv_cuda_create_queue(fv_gpu_context *context, bool pinned, fv_gpu_queue **queue);
void fv_cuda_free_queue(fv_gpu_queue *queue);
fv_status fv_cuda_upload(fv_gpu_queue *queue, fv_gpu_address target, const void *data, size_t size);
fv_status fv_cuda_download(fv_gpu_queue *queue, fv_gpu_address source, void *data, size_t size);
fv_status fv_cuda_launch(fv_gpu_queue *queue, const fv_gpu_launch *launch);
fv_status fv_cuda_finish(fv_gpu_queue *queue);

fv_status fv_cuda_begin_recording(fv_gpu_queue *queue);
fv_status fv_cuda_end_recording(fv_gpu_queue *queue, fv_gpu_recording **recording);
fv_status fv_cuda_replay(fv_gpu_queue *queue, fv_gpu_recording *recording);
void fv_cuda_free_recording(fv_gpu_queue *queue, fv_gpu_recording *recording);

#endif
