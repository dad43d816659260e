/* The cards, their primary contexts, and each thread's state. */
#include "fake.h"

#include <stdio.h>

enum { MOST_DEVICES = 4, FIRST_HANDLE = 100 };

static struct CUctx_st {
    int references;
} contexts[MOST_DEVICES];

static bool is_initialised;
static _Thread_local CUcontext current;
static _Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUcontext fake_current_context(void)
{
    return current;
}

bool fake_thread_is_relaxed(void)
{
    return capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED;
}

int fake_retained_contexts(void)
{
    int count = 0;
    for (size_t i = 0; i < MOST_DEVICES; i++)
        count += contexts[i].references > 0;
    return count;
}

static int device_count(void)
{
    REQUIRE(is_initialised, "cuInit comes first");
    return (int)fake_setting("FAKE_CUDA_DEVICES", 1);
}

/* A handle is not the ordinal, so that mixing up the two shows. */
static int ordinal_of(CUdevice device)
{
    int ordinal = device - FIRST_HANDLE;
    REQUIRE(ordinal >= 0 && ordinal < device_count() && ordinal < MOST_DEVICES,
            "a device comes from cuDeviceGet");
    return ordinal;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    BEGIN();
    *driverVersion = (int)fake_setting("FAKE_CUDA_DRIVER", 13000);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned Flags)
{
    BEGIN();
    REQUIRE(!Flags, "the flags must be 0");
    is_initialised = true;
    return device_count() ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    *pStr = error <= CUDA_ERROR_UNKNOWN ? "a fault that the test asked for" : NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    BEGIN();
    *count = device_count();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    BEGIN();
    *device = FIRST_HANDLE + ordinal_of(FIRST_HANDLE + ordinal);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    BEGIN();
    (void)snprintf(name, (size_t)len, "Fake card %d", ordinal_of(dev));
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    BEGIN();
    (void)ordinal_of(dev);
    *bytes = (size_t)fake_setting("FAKE_CUDA_MEMORY", FAKE_DEFAULT_MEMORY);
    return CUDA_SUCCESS;
}

/* The first card is integrated, and so a second one is the better. */
CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    BEGIN();
    int architecture = (int)fake_setting("FAKE_CUDA_ARCHITECTURE", 87);
    const int answers[][2] = {
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 2},
        {CU_DEVICE_ATTRIBUTE_INTEGRATED, ordinal_of(dev) == 0},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, architecture / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, architecture % 10},
    };
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++) {
        if (answers[i][0] == (int)attrib) {
            *pi = answers[i][1];
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    BEGIN();
    *pctx = &contexts[ordinal_of(dev)];
    (*pctx)->references++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    BEGIN();
    REQUIRE(contexts[ordinal_of(dev)].references-- > 0, "the context must have been retained");
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    BEGIN();
    REQUIRE(ctx && ctx->references, "the context must have been retained");
    REQUIRE(!current, "an earlier call has left its context current");
    current = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    BEGIN_IN_CONTEXT();
    *pctx = current;
    current = NULL;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    BEGIN();
    CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}
