/* The CUDA driver: its cards, their programs and their memory. */
#include "backend/gpu/module/cuda_libraries.h"
#include "backend/gpu/module/module.h"

#include <stdlib.h>

/* A card is of no use without NVRTC, so it is not listed then. */
static fv_status count_devices(size_t *count)
{
    int found;
    FV_TRY(fv_cuda_start());
    FV_TRY(FV_CUDA(cuDeviceGetCount, &found));
    FV_TRY(fv_cuda_check("cuDeviceGetCount", found ? 0 : FV_CUDA_ERROR_NO_DEVICE));
    *count = (size_t)found;
    return fv_cuda_load_compiler(fv_cuda_major_version());
}

#define ASK(device, attribute, answer)                                                             \
    FV_CUDA(cuDeviceGetAttribute, answer, FV_CU_DEVICE_ATTRIBUTE_##attribute, device)

static fv_status describe(size_t index, fv_gpu_facts *facts)
{
    CUdevice device;
    size_t bytes;
    int integrated, units;
    FV_TRY(FV_CUDA(cuDeviceGet, &device, (int)index));
    FV_TRY(FV_CUDA(cuDeviceGetName, facts->name, sizeof facts->name, device));
    FV_TRY(FV_CUDA(cuDeviceTotalMem, &bytes, device));
    FV_TRY(ASK(device, INTEGRATED, &integrated));
    FV_TRY(ASK(device, MULTIPROCESSOR_COUNT, &units));
    facts->kind = integrated ? FV_GPU_INTEGRATED : FV_GPU_DISCRETE;
    facts->memory_bytes = bytes;
    facts->compute_units = units;
    return FV_OK;
}

static fv_status set_up(fv_cuda_context *self, CUdevice device)
{
    int major, minor;
    FV_TRY(ASK(device, COMPUTE_CAPABILITY_MAJOR, &major));
    FV_TRY(ASK(device, COMPUTE_CAPABILITY_MINOR, &minor));
    FV_TRY(fv_cuda_choose_target(10 * major + minor, &self->target));
    FV_TRY(FV_CUDA(cuDevicePrimaryCtxRetain, &self->handle, device));
    fv_cuda_visit visit;
    fv_status status = fv_cuda_enter(self, &visit);
    if (!status)
        status = fv_cuda_leave(&visit,
                               FV_CUDA(cuStreamCreate, &self->stream, FV_CU_STREAM_NON_BLOCKING));
    if (status)
        (void)fv_cuda->cuDevicePrimaryCtxRelease(device);
    return status;
}

static fv_status open_context(size_t index, fv_gpu_context **opened)
{
    CUdevice device;
    FV_TRY(FV_CUDA(cuDeviceGet, &device, (int)index));
    fv_cuda_context *self = calloc(1, sizeof *self);
    fv_status status = self ? set_up(self, device) : FV_FAIL_MEMORY();
    if (status) {
        free(self);
        return status;
    }
    pthread_mutex_init(&self->capture_lock, NULL);
    pthread_mutex_init(&self->handle_lock, NULL);
    *opened = (fv_gpu_context *)self;
    return FV_OK;
}

static fv_status load_code(const fv_cuda_context *self, const char *code, const char *kernel,
                           CUfunction *function)
{
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter(self, &visit));
    CUmodule module;
    fv_status status = FV_CUDA(cuModuleLoadData, &module, code);
    if (!status && (status = FV_CUDA(cuModuleGetFunction, function, module, kernel)))
        (void)fv_cuda->cuModuleUnload(module);
    return fv_cuda_leave(&visit, status);
}

static fv_status compile(fv_gpu_context *opened, fv_gpu_program program, fv_gpu_function **compiled)
{
    const fv_cuda_context *self = (fv_cuda_context *)opened;
    const fv_gpu_program_facts *facts = fv_gpu_facts_of(program);
    fv_cuda_function *made = calloc(1, sizeof *made);
    char *code = NULL;
    fv_status status =
        made ? fv_cuda_compile(program, self->target, &code, NULL) : FV_FAIL_MEMORY();
    if (!status)
        status = load_code(self, code, facts->kernel, &made->handle);
    free(code);
    if (status) {
        free(made);
        return status;
    }
    made->threads = (unsigned)facts->threads;
    *compiled = (fv_gpu_function *)made;
    return FV_OK;
}

static void free_memory(fv_cuda_context *self, CUdeviceptr memory)
{
    pthread_mutex_lock(&self->capture_lock);
    (void)fv_cuda->cuMemFree(memory);
    pthread_mutex_unlock(&self->capture_lock);
}

/* cuMemcpyHtoD may return before the bytes have arrived, and no queue would wait for them. */
static fv_status fill(const fv_cuda_context *self, CUdeviceptr memory, const void *content,
                      size_t size)
{
    FV_TRY(FV_CUDA(cuMemcpyHtoDAsync, memory, content, size, self->stream));
    return FV_CUDA(cuStreamSynchronize, self->stream);
}

static fv_status allocate(fv_gpu_context *opened, size_t size, const void *content,
                          fv_gpu_memory **memory)
{
    fv_cuda_context *self = (fv_cuda_context *)opened;
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter(self, &visit));
    CUdeviceptr made = 0;
    fv_status status = FV_CUDA(cuMemAlloc, &made, size);
    if (!status && content && (status = fill(self, made, content, size)))
        free_memory(self, made);
    *memory = (fv_gpu_memory *)made; /* NOLINT(performance-no-int-to-ptr): it is an address */
    return fv_cuda_leave(&visit, status);
}

static void release(fv_gpu_context *opened, fv_gpu_memory *memory)
{
    fv_cuda_context *self = (fv_cuda_context *)opened;
    fv_cuda_visit visit;
    if (fv_cuda_enter(self, &visit))
        return;
    free_memory(self, (CUdeviceptr)memory);
    (void)fv_cuda_leave(&visit, FV_OK);
}

const fv_gpu_driver fv_cuda_driver = {
    .name = "cuda",
    .count = count_devices,
    .describe = describe,
    .open = open_context,
    .compile = compile,
    .allocate = allocate,
    .release = release,
    .create_queue = fv_cuda_create_queue,
    .free_queue = fv_cuda_free_queue,
    .upload = fv_cuda_upload,
    .download = fv_cuda_download,
    .launch = fv_cuda_launch,
    .finish = fv_cuda_finish,
    .begin_recording = fv_cuda_begin_recording,
    .end_recording = fv_cuda_end_recording,
    .replay = fv_cuda_replay,
    .free_recording = fv_cuda_free_recording,
    .libraries = &fv_cuda_libraries,
};
