/* cuDNN's forward convolution, from the meaning of its descriptors. */
#include "fake.h"

#include <cudnn.h>
#include <string.h>

struct cudnnContext {
    CUstream stream;
};

/* Dimensions are items or filters, channels, rows and columns, whatever the format. */
struct cudnnTensorStruct {
    int dims[4];
    int64_t strides[4];
    bool halves;
};

struct cudnnFilterStruct {
    struct cudnnTensorStruct tensor;
};

struct cudnnConvolutionStruct {
    int pads[2], strides[2], dilations[2];
    bool flips;
    cudnnMathType_t math;
};

typedef struct convolution {
    struct cudnnTensorStruct input, weights, output;
    struct cudnnConvolutionStruct window;
    const void *x, *w;
    void *y, *workspace;
    size_t workspace_size;
    float alpha, beta;
} convolution;

/* The order of the heuristic. Only the last should be chosen. */
static const cudnnConvolutionFwdAlgoPerf_t candidates[] = {
    {CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, .determinism = CUDNN_DETERMINISTIC},
    {CUDNN_CONVOLUTION_FWD_ALGO_DIRECT, CUDNN_STATUS_NOT_SUPPORTED,
     .determinism = CUDNN_DETERMINISTIC},
    {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, .determinism = CUDNN_NON_DETERMINISTIC},
    {CUDNN_CONVOLUTION_FWD_ALGO_GEMM, .memory = 1L << 40, CUDNN_DETERMINISTIC},
    {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, .memory = 1000, CUDNN_DETERMINISTIC},
};
enum { CANDIDATE_COUNT = sizeof candidates / sizeof *candidates };

const char *cudnnGetErrorString(cudnnStatus_t status)
{
    return status == CUDNN_STATUS_EXECUTION_FAILED ? "CUDNN_STATUS_EXECUTION_FAILED"
                                                   : "another of cuDNN's errors";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
    BEGIN_IN_CONTEXT();
    fake_note_unsafe_call();
    *handle = fake_create(FAKE_LASTING, sizeof **handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(fake_is(FAKE_LASTING, handle) && fake_is(FAKE_STREAM, streamId),
            "both must be of this context");
    handle->stream = streamId;
    return CUDNN_STATUS_SUCCESS;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define LIFECYCLE(create, destroy, type, name)                                                     \
    cudnnStatus_t create(type *name)                                                               \
    {                                                                                              \
        BEGIN();                                                                                   \
        *name = fake_create(FAKE_DESCRIPTOR, sizeof **name);                                       \
        return CUDNN_STATUS_SUCCESS;                                                               \
    }                                                                                              \
    cudnnStatus_t destroy(type name)                                                               \
    {                                                                                              \
        BEGIN();                                                                                   \
        fake_destroy(FAKE_DESCRIPTOR, name);                                                       \
        return CUDNN_STATUS_SUCCESS;                                                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

LIFECYCLE(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor, cudnnTensorDescriptor_t,
          tensorDesc)
LIFECYCLE(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor, cudnnFilterDescriptor_t,
          filterDesc)
LIFECYCLE(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor,
          cudnnConvolutionDescriptor_t, convDesc)

static struct cudnnTensorStruct tensor_of(cudnnTensorFormat_t format, cudnnDataType_t type, int n,
                                          int c, int h, int w)
{
    REQUIRE(format == CUDNN_TENSOR_NHWC && (type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_HALF),
            "it knows channels-last f32 and f16");
    REQUIRE(n > 0 && c > 0 && h > 0 && w > 0, "dimensions must be positive");
    return (struct cudnnTensorStruct){
        {n, c, h, w}, {(int64_t)h * w * c, 1, (int64_t)w * c, c}, type == CUDNN_DATA_HALF};
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensorDesc,
                                         cudnnTensorFormat_t format, cudnnDataType_t dataType,
                                         int n, int c, int h, int w)
{
    BEGIN();
    *tensorDesc = tensor_of(format, dataType, n, c, h, w);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc,
                                         cudnnDataType_t dataType, cudnnTensorFormat_t format,
                                         int k, int c, int h, int w)
{
    BEGIN();
    filterDesc->tensor = tensor_of(format, dataType, k, c, h, w);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convDesc, int pad_h,
                                              int pad_w, int u, int v, int dilation_h,
                                              int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t computeType)
{
    BEGIN();
    REQUIRE(pad_h >= 0 && pad_w >= 0 && u > 0 && v > 0 && dilation_h > 0 && dilation_w > 0,
            "padding must not be negative, and strides and dilations must be positive");
    REQUIRE(computeType == CUDNN_DATA_FLOAT, "sums must be f32");
    *convDesc = (struct cudnnConvolutionStruct){
        {pad_h, pad_w}, {u, v}, {dilation_h, dilation_w}, mode == CUDNN_CONVOLUTION};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convDesc,
                                          cudnnMathType_t mathType)
{
    BEGIN();
    convDesc->math = mathType;
    return CUDNN_STATUS_SUCCESS;
}

static convolution read_descriptors(cudnnHandle_t handle, cudnnTensorDescriptor_t input,
                                    cudnnFilterDescriptor_t weights,
                                    cudnnConvolutionDescriptor_t window,
                                    cudnnTensorDescriptor_t output)
{
    REQUIRE(fake_is(FAKE_LASTING, handle), "the handle must be of this context");
    REQUIRE(fake_is(FAKE_DESCRIPTOR, input) && fake_is(FAKE_DESCRIPTOR, weights) &&
                fake_is(FAKE_DESCRIPTOR, window) && fake_is(FAKE_DESCRIPTOR, output),
            "the descriptors must be alive");
    const int *taps = weights->tensor.dims;
    REQUIRE(input->halves == weights->tensor.halves && input->halves == output->halves,
            "the three types must agree");
    REQUIRE(window->math == (input->halves ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH),
            "f16 should have tensor cores, and f32 must not become TF32");
    REQUIRE(input->dims[0] == output->dims[0] && input->dims[1] == taps[1] &&
                output->dims[1] == taps[0],
            "items, channels and filters must agree");
    for (int i = 0; i < 2; i++) {
        int room = input->dims[2 + i] + 2 * window->pads[i] -
                   ((taps[2 + i] - 1) * window->dilations[i] + 1);
        REQUIRE(room >= 0 && output->dims[2 + i] == 1 + room / window->strides[i],
                "the output must have the size that the window gives");
    }
    return (convolution){*input, weights->tensor, *output, *window};
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(
    cudnnHandle_t handle, cudnnTensorDescriptor_t srcDesc, cudnnFilterDescriptor_t filterDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t destDesc, int requestedAlgoCount,
    int *returnedAlgoCount, cudnnConvolutionFwdAlgoPerf_t *perfResults)
{
    BEGIN_IN_CONTEXT();
    (void)read_descriptors(handle, srcDesc, filterDesc, convDesc, destDesc);
    *returnedAlgoCount =
        requestedAlgoCount < CANDIDATE_COUNT ? requestedAlgoCount : CANDIDATE_COUNT;
    memcpy(perfResults, candidates, (size_t)*returnedAlgoCount * sizeof *candidates);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t yDesc,
    cudnnConvolutionFwdAlgo_t algo, size_t *sizeInBytes)
{
    BEGIN_IN_CONTEXT();
    (void)read_descriptors(handle, xDesc, wDesc, convDesc, yDesc);
    for (size_t i = 0; i < CANDIDATE_COUNT; i++) {
        if (candidates[i].algo == algo) {
            *sizeInBytes = candidates[i].memory;
            return candidates[i].status;
        }
    }
    return CUDNN_STATUS_NOT_SUPPORTED;
}

static int64_t index_in(const struct cudnnTensorStruct *tensor, int n, int c, int h, int w)
{
    return n * tensor->strides[0] + c * tensor->strides[1] + h * tensor->strides[2] +
           w * tensor->strides[3];
}

static double sum_at(const convolution *job, int item, int filter, int row, int column)
{
    const struct cudnnConvolutionStruct *window = &job->window;
    const int *taps = job->weights.dims + 2;
    double sum = 0;
    for (int i = 0; i < taps[0] * taps[1]; i++) {
        int y = row * window->strides[0] + i / taps[1] * window->dilations[0] - window->pads[0];
        int x = column * window->strides[1] + i % taps[1] * window->dilations[1] - window->pads[1];
        int tap = window->flips ? taps[0] * taps[1] - 1 - i : i;
        bool inside = y >= 0 && y < job->input.dims[2] && x >= 0 && x < job->input.dims[3];
        for (int c = 0; inside && c < job->input.dims[1]; c++)
            sum += fake_load(job->x, job->input.halves, index_in(&job->input, item, c, y, x)) *
                   fake_load(job->w, job->input.halves,
                             index_in(&job->weights, filter, c, tap / taps[1], tap % taps[1]));
    }
    return sum;
}

static size_t checked_size(const struct cudnnTensorStruct *tensor, const void *data)
{
    size_t size = (size_t)(tensor->dims[0] * tensor->strides[0]) * (tensor->halves ? 2 : 4);
    REQUIRE(fake_is_device_memory(data, size) && (uintptr_t)data % 16 == 0,
            "an operand must be on the card, and aligned to 16 bytes");
    return size;
}

static void convolve(const void *arguments)
{
    const convolution *job = arguments;
    const char *x = job->x, *y = job->y;
    (void)checked_size(&job->weights, job->w);
    size_t input_size = checked_size(&job->input, x), output_size = checked_size(&job->output, y);
    REQUIRE(x + input_size <= y || y + output_size <= x, "it cannot work in place");
    fake_use_workspace(job->workspace, job->workspace_size);
    const int *dims = job->output.dims;
    for (int pixel = 0; pixel < dims[0] * dims[2] * dims[3]; pixel++) {
        int item = pixel / dims[3] / dims[2], row = pixel / dims[3] % dims[2],
            column = pixel % dims[3];
        for (int filter = 0; filter < dims[1]; filter++) {
            int64_t at = index_in(&job->output, item, filter, row, column);
            double kept = job->beta != 0 ? job->beta * fake_load(y, job->output.halves, at) : 0;
            fake_store(job->y, job->output.halves, at,
                       job->alpha * sum_at(job, item, filter, row, column) + kept);
        }
    }
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t xDesc, const void *x,
                                      cudnnFilterDescriptor_t wDesc, const void *w,
                                      cudnnConvolutionDescriptor_t convDesc,
                                      cudnnConvolutionFwdAlgo_t algo, void *workSpace,
                                      size_t workSpaceSizeInBytes, const void *beta,
                                      cudnnTensorDescriptor_t yDesc, void *y)
{
    BEGIN_IN_CONTEXT();
    const cudnnConvolutionFwdAlgoPerf_t *right = &candidates[CANDIDATE_COUNT - 1];
    REQUIRE(algo == right->algo, "this algorithm is inexact, refused, not repeatable or too large");
    REQUIRE(workSpaceSizeInBytes >= right->memory, "the workspace is too small");
    convolution job = read_descriptors(handle, xDesc, wDesc, convDesc, yDesc);
    job = (convolution){job.input,
                        job.weights,
                        job.output,
                        job.window,
                        x,
                        w,
                        y,
                        workSpace,
                        workSpaceSizeInBytes,
                        *(const float *)alpha,
                        *(const float *)beta};
    fake_enqueue(handle->stream, convolve, &job, sizeof job);
    return CUDNN_STATUS_SUCCESS;
}
