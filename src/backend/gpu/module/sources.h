/* The kernels' source, which is built into the module. */
#ifndef FV_BACKEND_GPU_MODULE_SOURCES_H
#define FV_BACKEND_GPU_MODULE_SOURCES_H

#include "backend/gpu/driver.h"

/* A program's whole text, for either compiler. The caller frees it. */
fv_status fv_gpu_source(fv_gpu_program program, char **text);

#endif
