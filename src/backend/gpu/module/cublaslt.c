/* Matrix products through cuBLASLt. It reads matrices by columns, and so sees each of ours
 * transposed: the weights are its A and the input its B, which gives the transposed output. */
#include "backend/gpu/module/cuda_libraries.h"
#include "backend/gpu/module/cuda_libraries_api.h"
#include "backend/gpu/module/cuda_search.h"

#include <stdlib.h>

enum { A = FV_GPU_PRODUCT_WEIGHTS, B = FV_GPU_PRODUCT_INPUT, D = FV_GPU_PRODUCT_OUTPUT, MATRICES };

static struct {
    FV_CUBLASLT_FUNCTIONS(FV_CUDA_POINTER)
} api;

typedef struct product {
    fv_gpu_routine routine;
    cublasLtHandle_t handle; /* the context's, which threads may share */
    fv_cublaslt_operation *operation;
    fv_cublaslt_layout *layouts[MATRICES];
    fv_cublaslt_preference *preference;
    fv_cublaslt_algorithm algorithm;
} product;

/* FV_ERROR_UNSUPPORTED is cuBLASLt's refusal of a product. */
static fv_status check(const char *call, unsigned result)
{
    if (result == FV_CUBLAS_STATUS_ALLOC_FAILED)
        return FV_FAIL(FV_ERROR_MEMORY, "cuBLASLt is out of memory (in %s)", call);
    fv_status status =
        result == FV_CUBLAS_STATUS_NOT_SUPPORTED ? FV_ERROR_UNSUPPORTED : FV_ERROR_DEVICE;
    return result ? FV_FAIL(status, "%s failed with cuBLAS's error %u", call, result) : FV_OK;
}

#define CALL(name, ...) check(#name, api.name(__VA_ARGS__))

fv_status fv_cublaslt_load(void)
{
    const fv_gpu_symbol symbols[] = {FV_CUBLASLT_FUNCTIONS(FV_CUDA_SYMBOL)};
    for (int major = fv_cuda_major_version(); major >= FV_CUDA_OLDEST_MAJOR; major--)
        if (!fv_cuda_search(symbols, FV_COUNT_OF(symbols), "libcublasLt.so.%d", major))
            return FV_OK;
    return FV_FAIL(FV_ERROR_NOT_FOUND, "cuBLASLt (libcublasLt) of CUDA %d or older was not found",
                   fv_cuda_major_version());
}

static fv_status run(const fv_gpu_routine *routine, fv_gpu_queue *queue,
                     const fv_gpu_launch *launch)
{
    const product *self = (const product *)routine;
    const fv_cuda_queue *own = (fv_cuda_queue *)queue;
    const float one = 1, zero = 0;
    void *output = fv_cuda_operand(launch, D);
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter(own->context, &visit));
    return fv_cuda_leave(&visit, CALL(cublasLtMatmul, self->handle, self->operation, &one,
                                      fv_cuda_operand(launch, A), self->layouts[A],
                                      fv_cuda_operand(launch, B), self->layouts[B], &zero, output,
                                      self->layouts[D], output, self->layouts[D], &self->algorithm,
                                      fv_cuda_operand(launch, FV_GPU_ROUTINE_WORKSPACE),
                                      routine->workspace_size, own->stream));
}

static void free_product(void *routine)
{
    product *self = routine;
    if (self->operation)
        (void)api.cublasLtMatmulDescDestroy(self->operation);
    for (size_t i = 0; i < MATRICES; i++)
        if (self->layouts[i])
            (void)api.cublasLtMatrixLayoutDestroy(self->layouts[i]);
    if (self->preference)
        (void)api.cublasLtMatmulPreferenceDestroy(self->preference);
    free(self);
}

static fv_status find_handle(fv_cuda_context *context, cublasLtHandle_t *handle)
{
    pthread_mutex_lock(&context->handle_lock);
    *handle = context->cublaslt;
    fv_status status = *handle ? FV_OK : CALL(cublasLtCreate, handle);
    if (!status)
        context->cublaslt = *handle;
    pthread_mutex_unlock(&context->handle_lock);
    return status;
}

static fv_status describe(const fv_gpu_matrices *matrices, int32_t count,
                          fv_cublaslt_layout **layout)
{
    int64_t step = matrices->step;
    FV_TRY(CALL(cublasLtMatrixLayoutCreate, layout,
                matrices->type == FV_GPU_F16 ? FV_CUDA_R_16F : FV_CUDA_R_32F,
                (uint64_t)matrices->columns, (uint64_t)matrices->rows, matrices->pitch));
    FV_TRY(CALL(cublasLtMatrixLayoutSetAttribute, *layout, FV_CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                &count, sizeof count));
    return CALL(cublasLtMatrixLayoutSetAttribute, *layout,
                FV_CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &step, sizeof step);
}

static fv_status state_preference(product *self, const fv_gpu_matrices *matrices)
{
    const uint32_t settings[][2] = {
        {FV_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, (uint32_t)matrices[A].alignment},
        {FV_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, (uint32_t)matrices[B].alignment},
        {FV_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, (uint32_t)matrices[D].alignment},
        {FV_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, (uint32_t)matrices[D].alignment},
        /* The other ways to split a sum keep its parts in the output's type. */
        {FV_CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, FV_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE},
    };
    const uint64_t workspace = FV_CUDA_LARGEST_WORKSPACE;
    FV_TRY(CALL(cublasLtMatmulPreferenceCreate, &self->preference));
    for (size_t i = 0; i < FV_COUNT_OF(settings); i++)
        FV_TRY(CALL(cublasLtMatmulPreferenceSetAttribute, self->preference, settings[i][0],
                    &settings[i][1], sizeof(uint32_t)));
    return CALL(cublasLtMatmulPreferenceSetAttribute, self->preference,
                FV_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace, sizeof workspace);
}

static fv_status choose(product *self, const fv_gpu_matrices *matrices, int count)
{
    FV_TRY(CALL(cublasLtMatmulDescCreate, &self->operation, FV_CUBLAS_COMPUTE_32F, FV_CUDA_R_32F));
    for (size_t i = 0; i < MATRICES; i++)
        FV_TRY(describe(&matrices[i], count, &self->layouts[i]));
    FV_TRY(state_preference(self, matrices));
    fv_cublaslt_candidate best;
    int found;
    FV_TRY(CALL(cublasLtMatmulAlgoGetHeuristic, self->handle, self->operation, self->layouts[A],
                self->layouts[B], self->layouts[D], self->layouts[D], self->preference, 1, &best,
                &found));
    if (!found || best.state)
        return FV_ERROR_UNSUPPORTED;
    self->algorithm = best.algo;
    self->routine = (fv_gpu_routine){"cublaslt", best.workspaceSize, run, free_product};
    return FV_OK;
}

static fv_status plan(fv_cuda_context *context, const fv_gpu_matrices *matrices, int count,
                      fv_gpu_routine **routine)
{
    cublasLtHandle_t handle;
    FV_TRY(find_handle(context, &handle));
    product *self = calloc(1, sizeof *self);
    if (!self)
        return FV_FAIL_MEMORY();
    self->handle = handle;
    fv_status status = choose(self, matrices, count);
    if (status)
        free_product(self);
    else
        *routine = &self->routine;
    return status == FV_ERROR_UNSUPPORTED ? FV_OK : status;
}

fv_status fv_cublaslt_plan(fv_gpu_context *context, const fv_gpu_matrices *matrices, int count,
                           fv_gpu_routine **routine)
{
    *routine = NULL;
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter((fv_cuda_context *)context, &visit));
    return fv_cuda_leave(&visit, plan((fv_cuda_context *)context, matrices, count, routine));
}
