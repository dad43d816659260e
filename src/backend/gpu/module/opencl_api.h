/* The part of OpenCL 1.2 that the driver uses, so that it builds without Khronos's headers.
 * tests/gpu/check_opencl_api.c holds each line against them. */
#ifndef FV_BACKEND_GPU_MODULE_OPENCL_API_H
#define FV_BACKEND_GPU_MODULE_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): Khronos chose them */
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#define FV_OPENCL_CONSTANTS(X)                                                                     \
    X(CL_DEVICE_NOT_FOUND, -1)                                                                     \
    X(CL_MEM_OBJECT_ALLOCATION_FAILURE, -4)                                                        \
    X(CL_OUT_OF_RESOURCES, -5)                                                                     \
    X(CL_OUT_OF_HOST_MEMORY, -6)                                                                   \
    X(CL_BUILD_PROGRAM_FAILURE, -11)                                                               \
    X(CL_PLATFORM_NOT_FOUND_KHR, -1001)                                                            \
    X(CL_DEVICE_TYPE_CPU, 1 << 1)                                                                  \
    X(CL_DEVICE_TYPE_GPU, 1 << 2)                                                                  \
    X(CL_DEVICE_TYPE_ACCELERATOR, 1 << 3)                                                          \
    X(CL_DEVICE_TYPE, 0x1000)                                                                      \
    X(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002)                                                         \
    X(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)                                                        \
    X(CL_DEVICE_SINGLE_FP_CONFIG, 0x101B)                                                          \
    X(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F)                                                           \
    X(CL_DEVICE_NAME, 0x102B)                                                                      \
    X(CL_DEVICE_PLATFORM, 0x1031)                                                                  \
    X(CL_DEVICE_HOST_UNIFIED_MEMORY, 0x1035)                                                       \
    X(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 1 << 7)                                                 \
    X(CL_CONTEXT_PLATFORM, 0x1084)                                                                 \
    X(CL_MEM_READ_WRITE, 1 << 0)                                                                   \
    X(CL_MEM_COPY_HOST_PTR, 1 << 5)                                                                \
    X(CL_PROGRAM_BUILD_LOG, 0x1183)

#define FV_OPENCL_CONSTANT(name, value) FV_##name = (value),
enum { FV_OPENCL_CONSTANTS(FV_OPENCL_CONSTANT) };

#define FV_OPENCL_WAITS uint32_t, const cl_event *, cl_event *

#define FV_OPENCL_FUNCTIONS(X)                                                                     \
    X(int32_t, clGetPlatformIDs, uint32_t, cl_platform_id *, uint32_t *)                           \
    X(int32_t, clGetDeviceIDs, cl_platform_id, uint64_t, uint32_t, cl_device_id *, uint32_t *)     \
    X(int32_t, clGetDeviceInfo, cl_device_id, uint32_t, size_t, void *, size_t *)                  \
    X(cl_context, clCreateContext, const intptr_t *, uint32_t, const cl_device_id *,               \
      void (*)(const char *, const void *, size_t, void *), void *, int32_t *)                     \
    X(cl_command_queue, clCreateCommandQueue, cl_context, cl_device_id, uint64_t, int32_t *)       \
    X(int32_t, clReleaseCommandQueue, cl_command_queue)                                            \
    X(cl_mem, clCreateBuffer, cl_context, uint64_t, size_t, void *, int32_t *)                     \
    X(int32_t, clReleaseMemObject, cl_mem)                                                         \
    X(cl_program, clCreateProgramWithSource, cl_context, uint32_t, const char **, const size_t *,  \
      int32_t *)                                                                                   \
    X(int32_t, clBuildProgram, cl_program, uint32_t, const cl_device_id *, const char *,           \
      void (*)(cl_program, void *), void *)                                                        \
    X(int32_t, clGetProgramBuildInfo, cl_program, cl_device_id, uint32_t, size_t, void *,          \
      size_t *)                                                                                    \
    X(int32_t, clReleaseProgram, cl_program)                                                       \
    X(cl_kernel, clCreateKernel, cl_program, const char *, int32_t *)                              \
    X(int32_t, clSetKernelArg, cl_kernel, uint32_t, size_t, const void *)                          \
    X(int32_t, clEnqueueNDRangeKernel, cl_command_queue, cl_kernel, uint32_t, const size_t *,      \
      const size_t *, const size_t *, FV_OPENCL_WAITS)                                             \
    X(int32_t, clEnqueueWriteBuffer, cl_command_queue, cl_mem, uint32_t, size_t, size_t,           \
      const void *, FV_OPENCL_WAITS)                                                               \
    X(int32_t, clEnqueueReadBuffer, cl_command_queue, cl_mem, uint32_t, size_t, size_t, void *,    \
      FV_OPENCL_WAITS)                                                                             \
    X(int32_t, clFinish, cl_command_queue)

#endif
