/* This file compiles only if cuda_api.h and cuda_libraries_api.h agree with NVIDIA's headers. */
#include <cublasLt.h>
#include <cuda.h>
#include <cudnn.h>
#include <nvrtc.h>

#include "backend/gpu/module/cuda_libraries_api.h"

#define CHECK_CONSTANT(name, value) _Static_assert((long)(name) == (long)FV_##name, #name);
FV_CUDA_CONSTANTS(CHECK_CONSTANT)
FV_CUDA_LIBRARY_CONSTANTS(CHECK_CONSTANT)

#define CHECK_MEMBER(ours, theirs, member)                                                         \
    _Static_assert(sizeof(ours) == sizeof(theirs) && _Alignof(ours) == _Alignof(theirs) &&         \
                       offsetof(ours, member) == offsetof(theirs, member) &&                       \
                       sizeof(((ours *)0)->member) == sizeof(((theirs *)0)->member),               \
                   #member)
CHECK_MEMBER(fv_cudnn_candidate, cudnnConvolutionFwdAlgoPerf_t, algo);
CHECK_MEMBER(fv_cudnn_candidate, cudnnConvolutionFwdAlgoPerf_t, status);
CHECK_MEMBER(fv_cudnn_candidate, cudnnConvolutionFwdAlgoPerf_t, determinism);
CHECK_MEMBER(fv_cublaslt_algorithm, cublasLtMatmulAlgo_t, data);
CHECK_MEMBER(fv_cublaslt_candidate, cublasLtMatmulHeuristicResult_t, algo);
CHECK_MEMBER(fv_cublaslt_candidate, cublasLtMatmulHeuristicResult_t, workspaceSize);
CHECK_MEMBER(fv_cublaslt_candidate, cublasLtMatmulHeuristicResult_t, state);

#define fv_cudnn_candidate cudnnConvolutionFwdAlgoPerf_t
#define fv_cublaslt_algorithm cublasLtMatmulAlgo_t
#define fv_cublaslt_candidate cublasLtMatmulHeuristicResult_t
#define fv_cublaslt_layout cublasLtMatrixLayoutOpaque_t
#define fv_cublaslt_operation cublasLtMatmulDescOpaque_t
#define fv_cublaslt_preference cublasLtMatmulPreferenceOpaque_t

#define CHECK_FUNCTION(result, name, suffix, ...)                                                  \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)), #name);
#define ALL_FUNCTIONS(X)                                                                           \
    FV_CUDA_FUNCTIONS(X) FV_NVRTC_FUNCTIONS(X) FV_CUDNN_FUNCTIONS(X) FV_CUBLASLT_FUNCTIONS(X)
ALL_FUNCTIONS(CHECK_FUNCTION)

/* The headers' macros turn a name into the symbol that is meant, which must be the one that we look
 * up. Only a string shows the difference, as the preprocessor would turn ours too. */
#define SPELLING(text) #text
#define EXPANSION(name) SPELLING(name)
#define CHECK_SYMBOL(result, name, suffix, ...)                                                    \
    _Static_assert(sizeof EXPANSION(name) == sizeof #name #suffix, #name);                         \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name##suffix), __typeof__(name)), #name);
ALL_FUNCTIONS(CHECK_SYMBOL)
