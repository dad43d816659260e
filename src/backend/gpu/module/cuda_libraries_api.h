/* The parts of cuDNN 8 and 9 and of cuBLASLt that we use, in the manner of cuda_api.h. */
#ifndef FV_BACKEND_GPU_MODULE_CUDA_LIBRARIES_API_H
#define FV_BACKEND_GPU_MODULE_CUDA_LIBRARIES_API_H

#include "backend/gpu/module/cuda_api.h"

#include <stdint.h>

typedef struct cudnnContext *cudnnHandle_t;
typedef struct cudnnTensorStruct *cudnnTensorDescriptor_t;
typedef struct cudnnFilterStruct *cudnnFilterDescriptor_t;
typedef struct cudnnConvolutionStruct *cudnnConvolutionDescriptor_t;
typedef struct cublasLtContext *cublasLtHandle_t;

/* These stand for NVIDIA's types under names of our own, and the members have NVIDIA's names. */
typedef struct fv_cublaslt_layout fv_cublaslt_layout;
typedef struct fv_cublaslt_operation fv_cublaslt_operation;
typedef struct fv_cublaslt_preference fv_cublaslt_preference;

typedef struct fv_cudnn_candidate {
    unsigned algo, status;
    float time;
    size_t memory;
    unsigned determinism, mathType;
    int reserved[3];
} fv_cudnn_candidate;

typedef struct fv_cublaslt_algorithm {
    uint64_t data[8];
} fv_cublaslt_algorithm;

typedef struct fv_cublaslt_candidate {
    fv_cublaslt_algorithm algo;
    size_t workspaceSize;
    unsigned state;
    float wavesCount;
    int reserved[4];
} fv_cublaslt_candidate;

#define FV_CUDA_LIBRARY_CONSTANTS(X)                                                               \
    X(CUDNN_STATUS_NOT_SUPPORTED, 3000)                                                            \
    X(CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED, 4003)                                    \
    X(CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED, 4004)                                  \
    X(CUDNN_DATA_FLOAT, 0)                                                                         \
    X(CUDNN_DATA_HALF, 2)                                                                          \
    X(CUDNN_TENSOR_NHWC, 1)                                                                        \
    X(CUDNN_CROSS_CORRELATION, 1)                                                                  \
    X(CUDNN_TENSOR_OP_MATH, 1)                                                                     \
    X(CUDNN_FMA_MATH, 3)                                                                           \
    X(CUDNN_DETERMINISTIC, 1)                                                                      \
    X(CUDNN_CONVOLUTION_FWD_ALGO_DIRECT, 3)                                                        \
    X(CUDNN_CONVOLUTION_FWD_ALGO_COUNT, 8)                                                         \
    X(CUDA_R_32F, 0)                                                                               \
    X(CUDA_R_16F, 2)                                                                               \
    X(CUBLAS_STATUS_ALLOC_FAILED, 3)                                                               \
    X(CUBLAS_STATUS_NOT_SUPPORTED, 15)                                                             \
    X(CUBLAS_COMPUTE_32F, 68)                                                                      \
    X(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)                                                       \
    X(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)                                              \
    X(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)                                                 \
    X(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)                                               \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)                                               \
    X(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)

enum { FV_CUDA_LIBRARY_CONSTANTS(FV_CUDA_CONSTANT) };

/* cuDNN 9 numbered its errors anew, in thousands by their kind. These are cuDNN 8's. */
enum { FV_CUDNN_8_ALLOC_FAILED = 2, FV_CUDNN_8_NOT_SUPPORTED = 9 };

#define FV_CUDNN_OPERANDS                                                                          \
    cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, cudnnConvolutionDescriptor_t,                \
        cudnnTensorDescriptor_t

#define FV_CUDNN_FUNCTIONS(X)                                                                      \
    X(const char *, cudnnGetErrorString, , unsigned)                                               \
    X(unsigned, cudnnCreate, , cudnnHandle_t *)                                                    \
    X(unsigned, cudnnSetStream, , cudnnHandle_t, CUstream)                                         \
    X(unsigned, cudnnCreateTensorDescriptor, , cudnnTensorDescriptor_t *)                          \
    X(unsigned, cudnnSetTensor4dDescriptor, , cudnnTensorDescriptor_t, unsigned, unsigned, int,    \
      int, int, int)                                                                               \
    X(unsigned, cudnnDestroyTensorDescriptor, , cudnnTensorDescriptor_t)                           \
    X(unsigned, cudnnCreateFilterDescriptor, , cudnnFilterDescriptor_t *)                          \
    X(unsigned, cudnnSetFilter4dDescriptor, , cudnnFilterDescriptor_t, unsigned, unsigned, int,    \
      int, int, int)                                                                               \
    X(unsigned, cudnnDestroyFilterDescriptor, , cudnnFilterDescriptor_t)                           \
    X(unsigned, cudnnCreateConvolutionDescriptor, , cudnnConvolutionDescriptor_t *)                \
    X(unsigned, cudnnSetConvolution2dDescriptor, , cudnnConvolutionDescriptor_t, int, int, int,    \
      int, int, int, unsigned, unsigned)                                                           \
    X(unsigned, cudnnSetConvolutionMathType, , cudnnConvolutionDescriptor_t, unsigned)             \
    X(unsigned, cudnnDestroyConvolutionDescriptor, , cudnnConvolutionDescriptor_t)                 \
    X(unsigned, cudnnGetConvolutionForwardAlgorithm_v7, , cudnnHandle_t, FV_CUDNN_OPERANDS, int,   \
      int *, fv_cudnn_candidate *)                                                                 \
    X(unsigned, cudnnGetConvolutionForwardWorkspaceSize, , cudnnHandle_t, FV_CUDNN_OPERANDS,       \
      unsigned, size_t *)                                                                          \
    X(unsigned, cudnnConvolutionForward, , cudnnHandle_t, const void *, cudnnTensorDescriptor_t,   \
      const void *, cudnnFilterDescriptor_t, const void *, cudnnConvolutionDescriptor_t, unsigned, \
      void *, size_t, const void *, cudnnTensorDescriptor_t, void *)

#define FV_CUBLASLT_FUNCTIONS(X)                                                                   \
    X(unsigned, cublasLtCreate, , cublasLtHandle_t *)                                              \
    X(unsigned, cublasLtMatmulDescCreate, , fv_cublaslt_operation **, unsigned, unsigned)          \
    X(unsigned, cublasLtMatmulDescDestroy, , fv_cublaslt_operation *)                              \
    X(unsigned, cublasLtMatrixLayoutCreate, , fv_cublaslt_layout **, unsigned, uint64_t, uint64_t, \
      int64_t)                                                                                     \
    X(unsigned, cublasLtMatrixLayoutSetAttribute, , fv_cublaslt_layout *, unsigned, const void *,  \
      size_t)                                                                                      \
    X(unsigned, cublasLtMatrixLayoutDestroy, , fv_cublaslt_layout *)                               \
    X(unsigned, cublasLtMatmulPreferenceCreate, , fv_cublaslt_preference **)                       \
    X(unsigned, cublasLtMatmulPreferenceSetAttribute, , fv_cublaslt_preference *, unsigned,        \
      const void *, size_t)                                                                        \
    X(unsigned, cublasLtMatmulPreferenceDestroy, , fv_cublaslt_preference *)                       \
    X(unsigned, cublasLtMatmulAlgoGetHeuristic, , cublasLtHandle_t, fv_cublaslt_operation *,       \
      fv_cublaslt_layout *, fv_cublaslt_layout *, fv_cublaslt_layout *, fv_cublaslt_layout *,      \
      fv_cublaslt_preference *, int, fv_cublaslt_candidate *, int *)                               \
    X(unsigned, cublasLtMatmul, , cublasLtHandle_t, fv_cublaslt_operation *, const void *,         \
      const void *, fv_cublaslt_layout *, const void *, fv_cublaslt_layout *, const void *,        \
      const void *, fv_cublaslt_layout *, void *, fv_cublaslt_layout *,                            \
      const fv_cublaslt_algorithm *, void *, size_t, CUstream)

#endif
