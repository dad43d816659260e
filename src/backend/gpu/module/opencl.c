/* The OpenCL driver. It needs version 1.2, and no extension. */
#include "backend/gpu/module/module.h"
#include "backend/gpu/module/opencl_api.h"
#include "backend/gpu/module/sources.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64 };

#define POINTER(result, name, ...) result (*(name))(__VA_ARGS__);
#define SYMBOL(result, name, ...) {#name, &api.name},

static struct {
    FV_OPENCL_FUNCTIONS(POINTER)
} api;

static cl_device_id devices[MOST_DEVICES];

typedef struct context {
    cl_device_id device;
    cl_context handle;
    uint64_t largest_buffer, float_abilities;
} context;

typedef struct function {
    cl_kernel kernel;
    size_t threads;
    pthread_mutex_t lock; /* a kernel holds its arguments, so threads must take turns */
} function;

static fv_status check(const char *call, int32_t error)
{
    if (error == FV_CL_MEM_OBJECT_ALLOCATION_FAILURE || error == FV_CL_OUT_OF_HOST_MEMORY)
        return FV_FAIL(FV_ERROR_MEMORY, "the OpenCL device is out of memory (in %s)", call);
    if (error == FV_CL_OUT_OF_RESOURCES)
        return FV_FAIL(FV_ERROR_DEVICE, "the OpenCL device is out of resources (in %s)", call);
    return error ? FV_FAIL(FV_ERROR_DEVICE, "%s failed with OpenCL's error %d", call, error)
                 : FV_OK;
}

#define CALL(name, ...) check(#name, api.name(__VA_ARGS__))
#define ASK(device, question, answer)                                                              \
    CALL(clGetDeviceInfo, device, question, sizeof *(answer), answer, NULL)

static fv_status count_devices(size_t *count)
{
    const fv_gpu_symbol symbols[] = {FV_OPENCL_FUNCTIONS(SYMBOL)};
    FV_TRY(fv_gpu_load_library((const char *[]){"libOpenCL.so.1", "libOpenCL.so", NULL}, symbols,
                               FV_COUNT_OF(symbols)));
    cl_platform_id platforms[MOST_PLATFORMS];
    uint32_t platform_count = 0;
    int32_t error = api.clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    if (error == FV_CL_PLATFORM_NOT_FOUND_KHR)
        return FV_FAIL(FV_ERROR_NOT_FOUND, "no vendor's OpenCL driver is installed");
    FV_TRY(check("clGetPlatformIDs", error));

    const uint64_t kinds =
        FV_CL_DEVICE_TYPE_CPU | FV_CL_DEVICE_TYPE_GPU | FV_CL_DEVICE_TYPE_ACCELERATOR;
    fv_status status = FV_FAIL(FV_ERROR_NOT_FOUND, "OpenCL's drivers found no device");
    *count = 0;
    for (size_t i = 0; i < platform_count && i < MOST_PLATFORMS && *count < MOST_DEVICES; i++) {
        uint32_t room = (uint32_t)(MOST_DEVICES - *count), found = 0;
        error = api.clGetDeviceIDs(platforms[i], kinds, room, devices + *count, &found);
        /* One vendor's broken driver must not hide another's devices. */
        if (!error)
            *count += found < room ? found : room;
        else if (error != FV_CL_DEVICE_NOT_FOUND)
            status = check("clGetDeviceIDs", error);
    }
    return *count ? FV_OK : status;
}

static fv_status describe(size_t index, fv_gpu_facts *facts)
{
    uint64_t type;
    uint32_t unified, units;
    FV_TRY(ASK(devices[index], FV_CL_DEVICE_NAME, &facts->name));
    FV_TRY(ASK(devices[index], FV_CL_DEVICE_GLOBAL_MEM_SIZE, &facts->memory_bytes));
    FV_TRY(ASK(devices[index], FV_CL_DEVICE_TYPE, &type));
    FV_TRY(ASK(devices[index], FV_CL_DEVICE_HOST_UNIFIED_MEMORY, &unified));
    FV_TRY(ASK(devices[index], FV_CL_DEVICE_MAX_COMPUTE_UNITS, &units));
    facts->compute_units = units;
    facts->kind = unified ? FV_GPU_INTEGRATED : FV_GPU_DISCRETE;
    if (type & FV_CL_DEVICE_TYPE_CPU)
        facts->kind = FV_GPU_IS_A_CPU;
    return FV_OK;
}

static fv_status open_context(size_t index, fv_gpu_context **opened)
{
    static context contexts[MOST_DEVICES];
    context *self = &contexts[index];
    intptr_t properties[] = {FV_CL_CONTEXT_PLATFORM, 0, 0};
    self->device = devices[index];
    FV_TRY(ASK(self->device, FV_CL_DEVICE_PLATFORM, &properties[1]));
    FV_TRY(ASK(self->device, FV_CL_DEVICE_MAX_MEM_ALLOC_SIZE, &self->largest_buffer));
    FV_TRY(ASK(self->device, FV_CL_DEVICE_SINGLE_FP_CONFIG, &self->float_abilities));
    int32_t error;
    self->handle = api.clCreateContext(properties, 1, &self->device, NULL, NULL, &error);
    *opened = (fv_gpu_context *)self;
    return check("clCreateContext", error);
}

static fv_status fail_with_log(const context *self, cl_program program, const char *name)
{
    size_t size;
    FV_TRY(CALL(clGetProgramBuildInfo, program, self->device, FV_CL_PROGRAM_BUILD_LOG, 0, NULL,
                &size));
    char *log = calloc(size + 1, 1);
    if (!log)
        return FV_FAIL_MEMORY();
    fv_status status = CALL(clGetProgramBuildInfo, program, self->device, FV_CL_PROGRAM_BUILD_LOG,
                            size, log, NULL);
    if (!status)
        status = FV_FAIL(FV_ERROR_DEVICE, "OpenCL cannot compile the kernel %s: %s", name, log);
    free(log);
    return status;
}

static fv_status build(const context *self, cl_program program, const char *name, cl_kernel *kernel)
{
    /* A quotient that is off in its last bit can round to another quantised level. */
    bool exact = self->float_abilities & FV_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    int32_t error =
        api.clBuildProgram(program, 1, &self->device,
                           exact ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w", NULL, NULL);
    if (error == FV_CL_BUILD_PROGRAM_FAILURE)
        return fail_with_log(self, program, name);
    FV_TRY(check("clBuildProgram", error));
    *kernel = api.clCreateKernel(program, name, &error);
    return check("clCreateKernel", error);
}

static fv_status compile(fv_gpu_context *opened, fv_gpu_program which, fv_gpu_function **compiled)
{
    const context *self = (context *)opened;
    const fv_gpu_program_facts *facts = fv_gpu_facts_of(which);
    char *source;
    FV_TRY(fv_gpu_source(which, &source));
    int32_t error;
    cl_program program =
        api.clCreateProgramWithSource(self->handle, 1, (const char *[]){source}, NULL, &error);
    free(source);
    FV_TRY(check("clCreateProgramWithSource", error));

    function *made = calloc(1, sizeof *made);
    fv_status status = made ? build(self, program, facts->kernel, &made->kernel) : FV_FAIL_MEMORY();
    (void)api.clReleaseProgram(program); /* the kernel holds it */
    if (status) {
        free(made);
        return status;
    }
    made->threads = (size_t)facts->threads;
    pthread_mutex_init(&made->lock, NULL);
    *compiled = (fv_gpu_function *)made;
    return FV_OK;
}

static fv_status allocate(fv_gpu_context *opened, size_t size, const void *content,
                          fv_gpu_memory **memory)
{
    const context *self = (context *)opened;
    if (size > self->largest_buffer)
        return FV_FAIL(FV_ERROR_MEMORY,
                       "the OpenCL device is out of memory: it gives at most %.0f MB in one piece",
                       (double)self->largest_buffer / 1e6);
    int32_t error;
    uint64_t flags = FV_CL_MEM_READ_WRITE | (content ? FV_CL_MEM_COPY_HOST_PTR : 0);
    *memory =
        (fv_gpu_memory *)api.clCreateBuffer(self->handle, flags, size, (void *)content, &error);
    return check("clCreateBuffer", error);
}

static void release(fv_gpu_context *opened, fv_gpu_memory *memory)
{
    (void)opened;
    (void)api.clReleaseMemObject((cl_mem)memory);
}

static fv_status create_queue(fv_gpu_context *opened, bool pinned, fv_gpu_queue **queue)
{
    (void)pinned; /* it goes with recordings, which this driver does not offer */
    const context *self = (context *)opened;
    int32_t error;
    *queue = (fv_gpu_queue *)api.clCreateCommandQueue(self->handle, self->device, 0, &error);
    return check("clCreateCommandQueue", error);
}

static void free_queue(fv_gpu_queue *queue)
{
    (void)api.clFinish((cl_command_queue)queue);
    (void)api.clReleaseCommandQueue((cl_command_queue)queue);
}

static fv_status upload(fv_gpu_queue *queue, fv_gpu_address target, const void *data, size_t size)
{
    return CALL(clEnqueueWriteBuffer, (cl_command_queue)queue, (cl_mem)target.memory, true,
                (size_t)target.offset, size, data, 0, NULL, NULL);
}

static fv_status download(fv_gpu_queue *queue, fv_gpu_address source, void *data, size_t size)
{
    return CALL(clEnqueueReadBuffer, (cl_command_queue)queue, (cl_mem)source.memory, true,
                (size_t)source.offset, size, data, 0, NULL, NULL);
}

static fv_status enqueue(cl_command_queue queue, const function *self, const fv_gpu_launch *launch)
{
    for (uint32_t i = 0; i < FV_GPU_OPERANDS; i++)
        FV_TRY(CALL(clSetKernelArg, self->kernel, i, sizeof(cl_mem), &launch->memories[i]));
    FV_TRY(CALL(clSetKernelArg, self->kernel, FV_GPU_OPERANDS, sizeof launch->operands,
                &launch->operands));
    FV_TRY(CALL(clSetKernelArg, self->kernel, FV_GPU_OPERANDS + 1, launch->parameter_bytes,
                launch->parameters));
    size_t threads = (size_t)launch->groups * self->threads;
    return CALL(clEnqueueNDRangeKernel, queue, self->kernel, 1, NULL, &threads, &self->threads, 0,
                NULL, NULL);
}

static fv_status launch_kernel(fv_gpu_queue *queue, const fv_gpu_launch *launch)
{
    function *self = (function *)launch->function;
    pthread_mutex_lock(&self->lock);
    fv_status status = enqueue((cl_command_queue)queue, self, launch);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static fv_status finish(fv_gpu_queue *queue)
{
    return CALL(clFinish, (cl_command_queue)queue);
}

const fv_gpu_driver fv_opencl_driver = {
    .name = "opencl",
    .count = count_devices,
    .describe = describe,
    .open = open_context,
    .compile = compile,
    .allocate = allocate,
    .release = release,
    .create_queue = create_queue,
    .free_queue = free_queue,
    .upload = upload,
    .download = download,
    .launch = launch_kernel,
    .finish = finish,
};
