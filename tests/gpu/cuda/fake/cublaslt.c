/* cuBLASLt's matrix product, from the meaning of its descriptors. Matrices lie by columns. */
#include "fake.h"

#include <cublasLt.h>
#include <string.h>

enum { LEFT, RIGHT, ADDEND, RESULT, MATRICES };
enum { WORKSPACE_BYTES = 3000, DEFAULT_ALIGNMENT = 256 };

typedef struct layout {
    bool halves;
    int64_t rows, columns, pitch, step;
    int32_t count;
} layout;

typedef struct wishes {
    uint64_t workspace;
    uint32_t reductions, alignments[MATRICES];
} wishes;

typedef struct product {
    layout layouts[MATRICES];
    const void *operands[RESULT];
    void *output, *workspace;
    size_t workspace_size;
    float alpha, beta;
} product;

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle)
{
    BEGIN_IN_CONTEXT();
    fake_note_unsafe_call();
    *lightHandle = fake_create(FAKE_LASTING, 0);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType)
{
    BEGIN();
    REQUIRE(computeType == CUBLAS_COMPUTE_32F && scaleType == CUDA_R_32F,
            "sums and factors must be f32");
    *matmulDesc = fake_create(FAKE_DESCRIPTOR, 0);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc)
{
    BEGIN();
    fake_destroy(FAKE_DESCRIPTOR, matmulDesc);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld)
{
    BEGIN();
    REQUIRE(type == CUDA_R_32F || type == CUDA_R_16F, "it knows f32 and f16");
    REQUIRE(rows && cols && ld >= (int64_t)rows, "columns must not overlap");
    layout *made = fake_create(FAKE_DESCRIPTOR, sizeof *made);
    *made = (layout){type == CUDA_R_16F, (int64_t)rows, (int64_t)cols, ld, 0, 1};
    *matLayout = (cublasLtMatrixLayout_t)made;
    return CUBLAS_STATUS_SUCCESS;
}

static void set(void *member, size_t size, const void *value, size_t given_size)
{
    REQUIRE(size == given_size, "the value has the wrong size for this attribute");
    memcpy(member, value, size);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr,
                                                const void *buf, size_t sizeInBytes)
{
    BEGIN();
    layout *self = (layout *)matLayout;
    if (attr == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)
        set(&self->count, sizeof self->count, buf, sizeInBytes);
    else if (attr == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)
        set(&self->step, sizeof self->step, buf, sizeInBytes);
    else
        return CUBLAS_STATUS_INVALID_VALUE;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout)
{
    BEGIN();
    fake_destroy(FAKE_DESCRIPTOR, matLayout);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref)
{
    BEGIN();
    wishes *made = fake_create(FAKE_DESCRIPTOR, sizeof *made);
    made->reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
    for (size_t i = 0; i < MATRICES; i++)
        made->alignments[i] = DEFAULT_ALIGNMENT;
    *pref = (cublasLtMatmulPreference_t)made;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes)
{
    BEGIN();
    wishes *self = (wishes *)pref;
    unsigned matrix = attr - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
    if (attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
        set(&self->workspace, sizeof self->workspace, buf, sizeInBytes);
    else if (attr == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
        set(&self->reductions, sizeof self->reductions, buf, sizeInBytes);
    else if (matrix < MATRICES)
        set(&self->alignments[matrix], sizeof *self->alignments, buf, sizeInBytes);
    else
        return CUBLAS_STATUS_INVALID_VALUE;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref)
{
    BEGIN();
    fake_destroy(FAKE_DESCRIPTOR, pref);
    return CUBLAS_STATUS_SUCCESS;
}

static product read_descriptors(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                const cublasLtMatrixLayout_t *layouts)
{
    REQUIRE(fake_is(FAKE_LASTING, handle), "the handle must be of this context");
    product job = {0};
    for (size_t i = 0; i < MATRICES; i++) {
        REQUIRE(fake_is(FAKE_DESCRIPTOR, operation) && fake_is(FAKE_DESCRIPTOR, layouts[i]),
                "the descriptors must be alive");
        job.layouts[i] = *(const layout *)layouts[i];
        REQUIRE(job.layouts[i].count == job.layouts[LEFT].count, "the batches must agree");
    }
    const layout *all = job.layouts;
    REQUIRE(all[LEFT].columns == all[RIGHT].rows && all[LEFT].rows == all[RESULT].rows &&
                all[RIGHT].columns == all[RESULT].columns && all[ADDEND].rows == all[RESULT].rows &&
                all[ADDEND].columns == all[RESULT].columns,
            "the shapes must agree");
    REQUIRE(all[LEFT].halves == all[RIGHT].halves && all[ADDEND].halves == all[RESULT].halves &&
                (all[LEFT].halves || !all[RESULT].halves),
            "it has no product of these types");
    return job;
}

/* The algorithm relies on all the alignment that it was promised. */
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount)
{
    BEGIN_IN_CONTEXT();
    const wishes *wanted = (const wishes *)preference;
    (void)read_descriptors(lightHandle, operationDesc,
                           (cublasLtMatrixLayout_t[]){Adesc, Bdesc, Cdesc, Ddesc});
    REQUIRE(requestedAlgoCount > 0, "there must be room for a result");
    REQUIRE(wanted->reductions == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
            "the parts of a sum must stay f32");
    *returnAlgoCount = wanted->workspace >= WORKSPACE_BYTES;
    *heuristicResultsArray = (cublasLtMatmulHeuristicResult_t){.workspaceSize = WORKSPACE_BYTES};
    for (size_t i = 0; i < MATRICES; i++)
        heuristicResultsArray->algo.data[i] = wanted->alignments[i];
    return CUBLAS_STATUS_SUCCESS;
}

static int64_t index_in(const layout *matrices, int number, int64_t row, int64_t column)
{
    return number * matrices->step + column * matrices->pitch + row;
}

static double entry(const product *job, int matrix, int number, int64_t row, int64_t column)
{
    const layout *own = &job->layouts[matrix];
    return fake_load(job->operands[matrix], own->halves, index_in(own, number, row, column));
}

static void multiply(const void *arguments)
{
    const product *job = arguments;
    const layout *output = &job->layouts[RESULT];
    for (size_t i = 0; i < MATRICES; i++) {
        const layout *own = &job->layouts[i];
        int64_t count = index_in(own, own->count - 1, own->rows, own->columns - 1);
        REQUIRE(fake_is_device_memory(i == RESULT ? job->output : job->operands[i],
                                      (size_t)count * (own->halves ? 2 : 4)),
                "an operand must be on the card");
    }
    fake_use_workspace(job->workspace, job->workspace_size);
    for (int number = 0; number < output->count; number++) {
        for (int64_t i = 0; i < output->rows * output->columns; i++) {
            int64_t row = i % output->rows, column = i / output->rows;
            double sum = 0,
                   kept = job->beta != 0 ? job->beta * entry(job, ADDEND, number, row, column) : 0;
            for (int64_t k = 0; k < job->layouts[LEFT].columns; k++)
                sum += entry(job, LEFT, number, row, k) * entry(job, RIGHT, number, k, column);
            fake_store(job->output, output->halves, index_in(output, number, row, column),
                       job->alpha * sum + kept);
        }
    }
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
                              const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream)
{
    BEGIN_IN_CONTEXT();
    product job = read_descriptors(lightHandle, computeDesc,
                                   (cublasLtMatrixLayout_t[]){Adesc, Bdesc, Cdesc, Ddesc});
    const void *const pointers[] = {A, B, C, D};
    for (size_t i = 0; i < MATRICES; i++)
        REQUIRE((uintptr_t)pointers[i] % algo->data[i] == 0,
                "an operand is less aligned than was promised");
    REQUIRE(workspaceSizeInBytes >= WORKSPACE_BYTES, "the workspace is too small");
    memcpy(job.operands, pointers, sizeof job.operands);
    job.output = D;
    job.workspace = workspace;
    job.workspace_size = workspaceSizeInBytes;
    job.alpha = *(const float *)alpha;
    job.beta = *(const float *)beta;
    fake_enqueue(stream, multiply, &job, sizeof job);
    return CUBLAS_STATUS_SUCCESS;
}
