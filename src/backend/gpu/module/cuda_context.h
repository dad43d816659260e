/* What the CUDA driver's files share: NVIDIA's functions, and a card's context. */
#ifndef FV_BACKEND_GPU_MODULE_CUDA_CONTEXT_H
#define FV_BACKEND_GPU_MODULE_CUDA_CONTEXT_H

#include "backend/gpu/module/cuda_api.h"
#include "backend/gpu/module/cuda_compiler.h"

#include <pthread.h>

typedef struct fv_cuda_functions {
    FV_CUDA_FUNCTIONS(FV_CUDA_POINTER)
} fv_cuda_functions;

/* These hold once fv_cuda_start has succeeded. */
extern const fv_cuda_functions *const fv_cuda;
int fv_cuda_major_version(void);

fv_status fv_cuda_start(void);

fv_status fv_cuda_check(const char *call, unsigned result);
#define FV_CUDA(name, ...) fv_cuda_check(#name, fv_cuda->name(__VA_ARGS__))

typedef struct fv_cuda_context {
    CUcontext handle; /* the primary one, which the host program may be using too */
    fv_cuda_target target;
    CUstream stream; /* for the contents of new memory */
    /* Held during a capture, and to free memory. Freeing waits for the whole card, and such a wait
     * is not allowed while any thread captures. */
    pthread_mutex_t capture_lock;

    /* Handles of the libraries are never destroyed, since that waits for the whole card too. */
    pthread_mutex_t handle_lock;
    struct cublasLtContext *cublaslt;
    struct fv_cudnn_handle *idle_cudnn;
} fv_cuda_context;

/* The calling thread's state from before it entered a context. */
typedef struct fv_cuda_visit {
    unsigned capture_mode;
} fv_cuda_visit;

/* Makes the context current, and keeps our calls from spoiling a capture by the host program. */
fv_status fv_cuda_enter(const fv_cuda_context *context, fv_cuda_visit *visit);

/* Puts the thread back as it was. It returns `status`, or else its own failure. */
fv_status fv_cuda_leave(fv_cuda_visit *visit, fv_status status);

/* An fv_gpu_memory is a pointer in the card's address space. */
static inline void *fv_cuda_pointer(fv_gpu_address address)
{
    return address.memory ? (char *)address.memory + address.offset : NULL;
}

#endif
