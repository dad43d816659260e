/* The parts of CUDA's driver API and of NVRTC that we use, which are the same from 11.4 to 13, so
 * that the module builds without the toolkit. An enum is spelled `unsigned`, and a function has the
 * suffix under which the library exports it. tests/gpu/cuda/check_api.c holds each line against
 * NVIDIA's headers. */
#ifndef FV_BACKEND_GPU_MODULE_CUDA_API_H
#define FV_BACKEND_GPU_MODULE_CUDA_API_H

#include <stddef.h>

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
/* NOLINTNEXTLINE(bugprone-reserved-identifier): NVIDIA chose it */
typedef struct _nvrtcProgram *nvrtcProgram;

#define FV_CUDA_CONSTANTS(X)                                                                       \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_STUB_LIBRARY, 34)                                                                 \
    X(CUDA_ERROR_NO_DEVICE, 100)                                                                   \
    X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                                                     \
    X(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803)                                                      \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                \
    X(CU_DEVICE_ATTRIBUTE_INTEGRATED, 18)                                                          \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                            \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                   \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                                           \
    X(NVRTC_ERROR_OUT_OF_MEMORY, 1)

#define FV_CUDA_CONSTANT(name, value) FV_##name = (value),
enum { FV_CUDA_CONSTANTS(FV_CUDA_CONSTANT) };

/* For a list of functions: the members of a struct of pointers, and the symbols that fill `api`. */
#define FV_CUDA_POINTER(result, name, suffix, ...) result (*(name))(__VA_ARGS__);
#define FV_CUDA_SYMBOL(result, name, suffix, ...) {#name #suffix, &api.name},

/* Every driver has this one, so that one which lacks others can be told its version. */
#define FV_CUDA_VERSION_FUNCTION(X) X(unsigned, cuDriverGetVersion, , int *)

#define FV_CUDA_FUNCTIONS(X)                                                                       \
    FV_CUDA_VERSION_FUNCTION(X)                                                                    \
    X(unsigned, cuInit, , unsigned)                                                                \
    X(unsigned, cuGetErrorString, , unsigned, const char **)                                       \
    X(unsigned, cuDeviceGetCount, , int *)                                                         \
    X(unsigned, cuDeviceGet, , CUdevice *, int)                                                    \
    X(unsigned, cuDeviceGetName, , char *, int, CUdevice)                                          \
    X(unsigned, cuDeviceTotalMem, _v2, size_t *, CUdevice)                                         \
    X(unsigned, cuDeviceGetAttribute, , int *, unsigned, CUdevice)                                 \
    X(unsigned, cuDevicePrimaryCtxRetain, , CUcontext *, CUdevice)                                 \
    X(unsigned, cuDevicePrimaryCtxRelease, _v2, CUdevice)                                          \
    X(unsigned, cuCtxPushCurrent, _v2, CUcontext)                                                  \
    X(unsigned, cuCtxPopCurrent, _v2, CUcontext *)                                                 \
    X(unsigned, cuThreadExchangeStreamCaptureMode, , unsigned *)                                   \
    X(unsigned, cuModuleLoadData, , CUmodule *, const void *)                                      \
    X(unsigned, cuModuleGetFunction, , CUfunction *, CUmodule, const char *)                       \
    X(unsigned, cuModuleUnload, , CUmodule)                                                        \
    X(unsigned, cuMemAlloc, _v2, CUdeviceptr *, size_t)                                            \
    X(unsigned, cuMemFree, _v2, CUdeviceptr)                                                       \
    X(unsigned, cuMemAllocHost, _v2, void **, size_t)                                              \
    X(unsigned, cuMemFreeHost, , void *)                                                           \
    X(unsigned, cuMemcpyHtoDAsync, _v2, CUdeviceptr, const void *, size_t, CUstream)               \
    X(unsigned, cuMemcpyDtoHAsync, _v2, void *, CUdeviceptr, size_t, CUstream)                     \
    X(unsigned, cuStreamCreate, , CUstream *, unsigned)                                            \
    X(unsigned, cuStreamSynchronize, , CUstream)                                                   \
    X(unsigned, cuStreamDestroy, _v2, CUstream)                                                    \
    X(unsigned, cuLaunchKernel, , CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned,    \
      unsigned, unsigned, CUstream, void **, void **)                                              \
    X(unsigned, cuStreamBeginCapture, _v2, CUstream, unsigned)                                     \
    X(unsigned, cuStreamEndCapture, , CUstream, CUgraph *)                                         \
    X(unsigned, cuGraphInstantiate, WithFlags, CUgraphExec *, CUgraph, unsigned long long)         \
    X(unsigned, cuGraphDestroy, , CUgraph)                                                         \
    X(unsigned, cuGraphLaunch, , CUgraphExec, CUstream)                                            \
    X(unsigned, cuGraphExecDestroy, , CUgraphExec)

#define FV_NVRTC_FUNCTIONS(X)                                                                      \
    X(unsigned, nvrtcVersion, , int *, int *)                                                      \
    X(const char *, nvrtcGetErrorString, , unsigned)                                               \
    X(unsigned, nvrtcGetNumSupportedArchs, , int *)                                                \
    X(unsigned, nvrtcGetSupportedArchs, , int *)                                                   \
    X(unsigned, nvrtcCreateProgram, , nvrtcProgram *, const char *, const char *, int,             \
      const char *const *, const char *const *)                                                    \
    X(unsigned, nvrtcCompileProgram, , nvrtcProgram, int, const char *const *)                     \
    X(unsigned, nvrtcGetProgramLogSize, , nvrtcProgram, size_t *)                                  \
    X(unsigned, nvrtcGetProgramLog, , nvrtcProgram, char *)                                        \
    X(unsigned, nvrtcGetCUBINSize, , nvrtcProgram, size_t *)                                       \
    X(unsigned, nvrtcGetCUBIN, , nvrtcProgram, char *)                                             \
    X(unsigned, nvrtcGetPTXSize, , nvrtcProgram, size_t *)                                         \
    X(unsigned, nvrtcGetPTX, , nvrtcProgram, char *)                                               \
    X(unsigned, nvrtcDestroyProgram, , nvrtcProgram *)

#endif
