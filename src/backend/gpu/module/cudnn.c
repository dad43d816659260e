/* Convolution through cuDNN. */
#include "backend/gpu/module/cuda_libraries.h"
#include "backend/gpu/module/cuda_libraries_api.h"
#include "backend/gpu/module/cuda_search.h"

#include <stdlib.h>

static struct {
    FV_CUDNN_FUNCTIONS(FV_CUDA_POINTER)
} api;

/* A handle serves one thread at a time, so each queue borrows its own. */
typedef struct fv_cudnn_handle {
    cudnnHandle_t handle;
    struct fv_cudnn_handle *next_idle;
} fv_cudnn_handle;

typedef struct convolution {
    fv_gpu_routine routine;
    cudnnTensorDescriptor_t input, output;
    cudnnFilterDescriptor_t weights;
    cudnnConvolutionDescriptor_t window;
    unsigned algorithm;
} convolution;

/* FV_ERROR_UNSUPPORTED is cuDNN's refusal of a layer. */
static fv_status check(const char *call, unsigned result)
{
    if (!result)
        return FV_OK;
    if (result == FV_CUDNN_8_ALLOC_FAILED ||
        result == FV_CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
        result == FV_CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
        return FV_FAIL(FV_ERROR_MEMORY, "cuDNN is out of memory (in %s)", call);
    bool refused =
        result == FV_CUDNN_8_NOT_SUPPORTED || result / 1000 == FV_CUDNN_STATUS_NOT_SUPPORTED / 1000;
    return FV_FAIL(refused ? FV_ERROR_UNSUPPORTED : FV_ERROR_DEVICE, "%s failed: %s", call,
                   api.cudnnGetErrorString(result));
}

#define CALL(name, ...) check(#name, api.name(__VA_ARGS__))

fv_status fv_cudnn_load(void)
{
    const fv_gpu_symbol symbols[] = {FV_CUDNN_FUNCTIONS(FV_CUDA_SYMBOL)};
    for (int major = 9; major >= 8; major--)
        if (!fv_cuda_search(symbols, FV_COUNT_OF(symbols), "libcudnn.so.%d", major))
            return FV_OK;
    return FV_FAIL(FV_ERROR_NOT_FOUND, "cuDNN 8 or 9 (libcudnn) was not found");
}

static fv_status borrow(fv_cuda_context *context, fv_cudnn_handle **borrowed)
{
    pthread_mutex_lock(&context->handle_lock);
    *borrowed = context->idle_cudnn;
    if (*borrowed)
        context->idle_cudnn = (*borrowed)->next_idle;
    pthread_mutex_unlock(&context->handle_lock);
    if (*borrowed)
        return FV_OK;

    fv_cudnn_handle *made = calloc(1, sizeof *made);
    fv_status status = made ? CALL(cudnnCreate, &made->handle) : FV_FAIL_MEMORY();
    if (status)
        free(made);
    else
        *borrowed = made;
    return status;
}

void fv_cudnn_give_back(fv_cuda_context *context, fv_cudnn_handle *handle)
{
    if (!handle)
        return;
    /* The queue's stream is about to go. */
    (void)api.cudnnSetStream(handle->handle, context->stream);
    pthread_mutex_lock(&context->handle_lock);
    handle->next_idle = context->idle_cudnn;
    context->idle_cudnn = handle;
    pthread_mutex_unlock(&context->handle_lock);
}

static fv_status convolve(const convolution *self, fv_cuda_queue *queue,
                          const fv_gpu_launch *launch)
{
    const float one = 1, zero = 0;
    if (!queue->cudnn)
        FV_TRY(borrow(queue->context, &queue->cudnn));
    FV_TRY(CALL(cudnnSetStream, queue->cudnn->handle, queue->stream));
    return CALL(cudnnConvolutionForward, queue->cudnn->handle, &one, self->input,
                fv_cuda_operand(launch, FV_GPU_PRODUCT_INPUT), self->weights,
                fv_cuda_operand(launch, FV_GPU_PRODUCT_WEIGHTS), self->window, self->algorithm,
                fv_cuda_operand(launch, FV_GPU_ROUTINE_WORKSPACE), self->routine.workspace_size,
                &zero, self->output, fv_cuda_operand(launch, FV_GPU_PRODUCT_OUTPUT));
}

static fv_status run(const fv_gpu_routine *routine, fv_gpu_queue *queue,
                     const fv_gpu_launch *launch)
{
    fv_cuda_queue *own = (fv_cuda_queue *)queue;
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter(own->context, &visit));
    return fv_cuda_leave(&visit, convolve((const convolution *)routine, own, launch));
}

static void free_convolution(void *routine)
{
    convolution *self = routine;
    if (self->input)
        (void)api.cudnnDestroyTensorDescriptor(self->input);
    if (self->output)
        (void)api.cudnnDestroyTensorDescriptor(self->output);
    if (self->weights)
        (void)api.cudnnDestroyFilterDescriptor(self->weights);
    if (self->window)
        (void)api.cudnnDestroyConvolutionDescriptor(self->window);
    free(self);
}

static fv_status describe(convolution *self, const fv_gpu_layer *layer, int type)
{
    unsigned data = type == FV_GPU_F16 ? FV_CUDNN_DATA_HALF : FV_CUDNN_DATA_FLOAT;
    fv_gpu_axis y = layer->y, x = layer->x;
    FV_TRY(CALL(cudnnCreateTensorDescriptor, &self->input));
    FV_TRY(CALL(cudnnCreateTensorDescriptor, &self->output));
    FV_TRY(CALL(cudnnCreateFilterDescriptor, &self->weights));
    FV_TRY(CALL(cudnnCreateConvolutionDescriptor, &self->window));
    FV_TRY(CALL(cudnnSetTensor4dDescriptor, self->input, FV_CUDNN_TENSOR_NHWC, data, layer->items,
                layer->channels, y.input, x.input));
    FV_TRY(CALL(cudnnSetTensor4dDescriptor, self->output, FV_CUDNN_TENSOR_NHWC, data, layer->items,
                layer->filters, y.output, x.output));
    FV_TRY(CALL(cudnnSetFilter4dDescriptor, self->weights, data, FV_CUDNN_TENSOR_NHWC,
                layer->filters, layer->channels, y.taps, x.taps));
    FV_TRY(CALL(cudnnSetConvolution2dDescriptor, self->window, y.pad, x.pad, y.stride, x.stride,
                y.dilation, x.dilation, FV_CUDNN_CROSS_CORRELATION, FV_CUDNN_DATA_FLOAT));
    /* Tensor cores would round f32 operands to the ten bits of TF32. */
    return CALL(cudnnSetConvolutionMathType, self->window,
                type == FV_GPU_F16 ? FV_CUDNN_TENSOR_OP_MATH : FV_CUDNN_FMA_MATH);
}

/* The algorithms after DIRECT transform the operands, by Fourier or Winograd, and lose digits. */
static bool is_eligible(const fv_cudnn_candidate *candidate)
{
    return !candidate->status && candidate->determinism == FV_CUDNN_DETERMINISTIC &&
           candidate->algo <= FV_CUDNN_CONVOLUTION_FWD_ALGO_DIRECT;
}

/* A candidate may have been rated with another kind of arithmetic than ours, so its workspace is
 * asked for anew. */
static fv_status choose(convolution *self, cudnnHandle_t handle)
{
    fv_cudnn_candidate candidates[2 * FV_CUDNN_CONVOLUTION_FWD_ALGO_COUNT];
    int count;
    FV_TRY(CALL(cudnnGetConvolutionForwardAlgorithm_v7, handle, self->input, self->weights,
                self->window, self->output, FV_COUNT_OF(candidates), &count, candidates));
    for (const fv_cudnn_candidate *next = candidates; next < candidates + count; next++) {
        if (!is_eligible(next))
            continue;
        self->algorithm = next->algo;
        fv_status status =
            CALL(cudnnGetConvolutionForwardWorkspaceSize, handle, self->input, self->weights,
                 self->window, self->output, next->algo, &self->routine.workspace_size);
        if (status ? status != FV_ERROR_UNSUPPORTED
                   : self->routine.workspace_size <= FV_CUDA_LARGEST_WORKSPACE)
            return status;
    }
    return FV_ERROR_UNSUPPORTED;
}

static fv_status plan(fv_cuda_context *context, const fv_gpu_layer *layer, int type,
                      fv_gpu_routine **routine)
{
    fv_cudnn_handle *borrowed;
    FV_TRY(borrow(context, &borrowed));
    convolution *self = calloc(1, sizeof *self);
    fv_status status = self ? describe(self, layer, type) : FV_FAIL_MEMORY();
    if (!status)
        status = choose(self, borrowed->handle);
    fv_cudnn_give_back(context, borrowed);
    if (!status) {
        self->routine =
            (fv_gpu_routine){"cudnn", self->routine.workspace_size, run, free_convolution};
        *routine = &self->routine;
    } else if (self) {
        free_convolution(self);
    }
    return status == FV_ERROR_UNSUPPORTED ? FV_OK : status;
}

fv_status fv_cudnn_plan(fv_gpu_context *context, const fv_gpu_layer *layer, int type,
                        fv_gpu_routine **routine)
{
    *routine = NULL;
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter((fv_cuda_context *)context, &visit));
    return fv_cuda_leave(&visit, plan((fv_cuda_context *)context, layer, type, routine));
}
