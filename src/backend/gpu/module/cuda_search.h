/* Finding the libraries of NVIDIA's toolkit, which often lie where the loader does not look. */
#ifndef FV_BACKEND_GPU_MODULE_CUDA_SEARCH_H
#define FV_BACKEND_GPU_MODULE_CUDA_SEARCH_H

#include "backend/gpu/module/module.h"

enum { FV_CUDA_OLDEST_MAJOR = 11, FV_CUDA_OLDEST_MINOR = 4 };

/* As fv_gpu_load_library, for the name that this format gives. */
fv_status fv_cuda_search(const fv_gpu_symbol *symbols, size_t count, const char *format, ...)
    FV_PRINTF(3);

#endif
