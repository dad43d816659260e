/* The table of NVIDIA's libraries, which load together when they are first asked for. */
#include "backend/gpu/module/cuda_libraries.h"

static fv_status load(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    pthread_mutex_lock(&lock);
    /* cuDNN opens cuBLASLt by its bare name, and so finds the one that we found. */
    fv_status status = loaded ? FV_OK : fv_cublaslt_load();
    if (!loaded && !status)
        status = fv_cudnn_load();
    loaded = !status;
    pthread_mutex_unlock(&lock);
    return status;
}

const fv_gpu_libraries fv_cuda_libraries = {load, fv_cudnn_plan, fv_cublaslt_plan};
