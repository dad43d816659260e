/* The order in which a GPU's kernels are offered a node. */
#include "backend/gpu/device.h"

#include "backend/cpu/cpu.h"

static const fv_kernel *const kernels[] = {
    &fv_gpu_conv,
    &fv_gpu_computed_conv,
    &fv_gpu_dense,
    &fv_gpu_conv_transpose,
    &fv_gpu_computed_conv_transpose,
    &fv_gpu_deform_conv,
    &fv_gpu_computed_deform_conv,
    &fv_gpu_matmul,
    &fv_gpu_pooling,
    &fv_gpu_resize_map,
    &fv_gpu_resize_any,
    &fv_gpu_reduce,
    &fv_gpu_normalise,
    &fv_gpu_map_elements,
    &fv_gpu_cast,
    &fv_gpu_gather,
    &fv_gpu_tile,
    NULL,
};

fv_status fv_gpu_device_open(const char *name, fv_device *device)
{
    const fv_device *cpu;
    FV_TRY(fv_cpu_open(&cpu));
    *device = *cpu;
    FV_TRY(fv_gpu_open(name, &device->gpu));
    device->description = device->gpu.description;
    device->gpu_kernels = kernels;
    device->gpu_copy = &fv_gpu_move;
    device->measure_limit = NULL;
    return FV_OK;
}
