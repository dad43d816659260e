/* Finding a device, and a kernel on it. */
#include "backend/backend.h"

#include "backend/cpu/cpu.h"
#include "backend/gpu/device.h"
#include "backend/reference/reference.h"

#include <string.h>

fv_status fv_device_open(const char *name, fv_device *device)
{
    if (fv_gpu_is_name(name))
        return fv_gpu_device_open(name, device);
    const fv_device *found = &fv_reference_device;
    if (strcmp(name, "cpu") == 0)
        FV_TRY(fv_cpu_open(&found));
    else if (strcmp(name, "reference") != 0)
        return FV_FAIL(FV_ERROR_NOT_FOUND,
                       "there is no device '%s'; there are: cpu, gpu, cuda, opencl, reference",
                       name);
    *device = *found;
    return FV_OK;
}

fv_status fv_device_check(const char *name)
{
    fv_device device;
    return fv_device_open(name, &device);
}

const fv_device_info *fv_device_at(size_t index)
{
    static const fv_device_info always[] = {
        {"cpu", "this machine's cores"},
        {"reference", "plain and slow code on one core, to check the others against"},
    };
    return index < FV_COUNT_OF(always) ? &always[index] : fv_gpu_info(index - FV_COUNT_OF(always));
}

static const fv_kernel *first_to_accept(const fv_kernel *const *kernels, const fv_call *call)
{
    for (size_t i = 0; i < call->input_count; i++)
        if (fv_call_input(call, i) && !fv_view_count(&call->inputs[i]))
            return NULL;
    for (; *kernels && !fv_call_is_empty(call); kernels++)
        if ((*kernels)->accepts(call))
            return *kernels;
    return NULL;
}

const fv_kernel *fv_device_choose(const fv_device *device, const fv_call *call)
{
    const fv_kernel *kernel = first_to_accept(device->kernels, call);
    return kernel ? kernel : &fv_reference_kernel;
}

bool fv_fits_gpu(const fv_call *call)
{
    for (size_t i = 0; i < call->input_count + call->output_count; i++) {
        const fv_view *view =
            i < call->input_count ? &call->inputs[i] : &call->outputs[i - call->input_count];
        if (fv_type_is_packed(view->type) || fv_view_count(view) > FV_GPU_MOST_ELEMENTS)
            return false;
    }
    return true;
}

const fv_kernel *fv_device_choose_on_gpu(const fv_device *device, const fv_call *call)
{
    return device->gpu_kernels && fv_fits_gpu(call) ? first_to_accept(device->gpu_kernels, call)
                                                    : NULL;
}
