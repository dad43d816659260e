/* What the module's files share. */
#ifndef FV_BACKEND_GPU_MODULE_MODULE_H
#define FV_BACKEND_GPU_MODULE_MODULE_H

#include "backend/gpu/driver.h"

extern const fv_gpu_driver fv_cuda_driver, fv_opencl_driver;

typedef struct fv_gpu_symbol {
    const char *name;
    void *address_of_pointer;
} fv_gpu_symbol;

/* Loads the first of `files`, a list that ends with NULL, that can be loaded, and fills in the
 * pointers to its functions. It stays for good. A failure is FV_ERROR_NOT_FOUND. */
fv_status fv_gpu_load_library(const char *const *files, const fv_gpu_symbol *symbols, size_t count);

#endif
