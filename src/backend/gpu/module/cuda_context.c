/* Loading NVIDIA's driver, wording its errors, and entering and leaving a context. */
#include "backend/gpu/module/cuda_context.h"

#include "backend/gpu/module/cuda_search.h"

#include <dlfcn.h>

static fv_cuda_functions api;
const fv_cuda_functions *const fv_cuda = &api;

static int version; /* 11040 for 11.4 */

/* The errors that a user can do something about. */
static const struct {
    unsigned result;
    fv_status status;
    const char *message;
} known_errors[] = {
    {FV_CUDA_ERROR_OUT_OF_MEMORY, FV_ERROR_MEMORY, "the CUDA device is out of memory"},
    {FV_CUDA_ERROR_NO_DEVICE, FV_ERROR_NOT_FOUND, "NVIDIA's driver found no device"},
    {FV_CUDA_ERROR_STUB_LIBRARY, FV_ERROR_NOT_FOUND,
     "the libcuda.so.1 that was found is the toolkit's stub, not NVIDIA's driver"},
    {FV_CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, FV_ERROR_DEVICE,
     "NVIDIA's kernel module and libcuda.so.1 differ in version; after an update, reboot"},
    {FV_CUDA_ERROR_UNSUPPORTED_PTX_VERSION, FV_ERROR_DEVICE,
     "NVIDIA's driver is too old for the code of this NVRTC; update the driver"},
};

fv_status fv_cuda_check(const char *call, unsigned result)
{
    if (!result)
        return FV_OK;
    for (size_t i = 0; i < FV_COUNT_OF(known_errors); i++)
        if (known_errors[i].result == result)
            return FV_FAIL(known_errors[i].status, "%s (in %s)", known_errors[i].message, call);
    const char *text;
    if (!api.cuGetErrorString || api.cuGetErrorString(result, &text))
        text = "unknown";
    return FV_FAIL(FV_ERROR_DEVICE, "%s failed with CUDA's error %u: %s", call, result, text);
}

int fv_cuda_major_version(void)
{
    return version / 1000;
}

fv_status fv_cuda_start(void)
{
    const char *const files[] = {"libcuda.so.1", NULL};
    const fv_gpu_symbol first[] = {FV_CUDA_VERSION_FUNCTION(FV_CUDA_SYMBOL)};
    const fv_gpu_symbol all[] = {FV_CUDA_FUNCTIONS(FV_CUDA_SYMBOL)};
    /* In a container it may be there without a library that it needs, which the loader names. */
    if (!dlopen(*files, RTLD_NOW | RTLD_LOCAL))
        return FV_FAIL(FV_ERROR_NOT_FOUND, "NVIDIA's driver is not installed (%s)", dlerror());
    FV_TRY(fv_gpu_load_library(files, first, FV_COUNT_OF(first)));
    FV_TRY(FV_CUDA(cuDriverGetVersion, &version));
    if (version < FV_CUDA_OLDEST_MAJOR * 1000 + FV_CUDA_OLDEST_MINOR * 10)
        return FV_FAIL(
            FV_ERROR_NOT_FOUND,
            "NVIDIA's driver is too old: it is for CUDA %d.%d, and %d.%d or later is needed",
            version / 1000, version % 1000 / 10, FV_CUDA_OLDEST_MAJOR, FV_CUDA_OLDEST_MINOR);
    FV_TRY(fv_gpu_load_library(files, all, FV_COUNT_OF(all)));
    return FV_CUDA(cuInit, 0);
}

fv_status fv_cuda_enter(const fv_cuda_context *context, fv_cuda_visit *visit)
{
    FV_TRY(FV_CUDA(cuCtxPushCurrent, context->handle));
    visit->capture_mode = FV_CU_STREAM_CAPTURE_MODE_RELAXED;
    fv_status status = FV_CUDA(cuThreadExchangeStreamCaptureMode, &visit->capture_mode);
    CUcontext ours;
    if (status)
        (void)api.cuCtxPopCurrent(&ours);
    return status;
}

fv_status fv_cuda_leave(fv_cuda_visit *visit, fv_status status)
{
    CUcontext ours;
    unsigned exchanged = api.cuThreadExchangeStreamCaptureMode(&visit->capture_mode);
    unsigned popped = api.cuCtxPopCurrent(&ours);
    FV_TRY(status);
    FV_TRY(fv_cuda_check("cuThreadExchangeStreamCaptureMode", exchanged));
    return fv_cuda_check("cuCtxPopCurrent", popped);
}
