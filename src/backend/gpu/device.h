/* A GPU as a device of the engine. Its kernels only plan: each turns a node into jobs. */
#ifndef FV_BACKEND_GPU_DEVICE_H
#define FV_BACKEND_GPU_DEVICE_H

#include "backend/gpu/jobs.h"

fv_status fv_gpu_device_open(const char *name, fv_device *device);

extern const fv_kernel fv_gpu_conv, fv_gpu_computed_conv, fv_gpu_dense, fv_gpu_conv_transpose,
    fv_gpu_computed_conv_transpose, fv_gpu_deform_conv, fv_gpu_computed_deform_conv, fv_gpu_matmul,
    fv_gpu_pooling, fv_gpu_resize_map, fv_gpu_resize_any, fv_gpu_reduce, fv_gpu_normalise,
    fv_gpu_map_elements, fv_gpu_move, fv_gpu_cast, fv_gpu_gather, fv_gpu_tile;

/* A job that copies between views of one shape, and converts. */
fv_status fv_gpu_add_copy(fv_setup *setup, fv_gpu_argument target, const fv_view *to,
                          fv_gpu_argument source, const fv_view *from);

/* Whether load_number reads it. */
static inline bool fv_gpu_is_number(fv_type type)
{
    return type == FV_TYPE_F32 || type == FV_TYPE_U8 || type == FV_TYPE_I8 || type == FV_TYPE_BOOL;
}

#endif
