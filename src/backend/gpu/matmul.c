/* Dense layers, and products of two computed matrices. Both are 1x1 layers whose pixels are rows.
 */
#include "backend/gpu/library.h"

/* The length or the stride of the axis that lies `back` before the last. */
static int length_before_last(const fv_view *view, int back)
{
    return back < view->shape.rank ? (int)view->shape.dims[view->shape.rank - 1 - back] : 1;
}

static int stride_before_last(const fv_view *view, int back)
{
    bool counts = view && length_before_last(view, back) > 1;
    return counts ? (int)view->strides[view->shape.rank - 1 - back] : 0;
}

static fv_gpu_map rows_as_map(const fv_view *view)
{
    return (fv_gpu_map){stride_before_last(view, 3), stride_before_last(view, 2),
                        stride_before_last(view, 1)};
}

static fv_gpu_axis pointwise(int length)
{
    return (fv_gpu_axis){length, length, 1, 1, 1};
}

static bool accepts_dense(const fv_call *call)
{
    return fv_node_is(call->node, "fovea.FusedDense") && call->inputs[0].shape.rank <= 4 &&
           call->node->inputs[FV_FUSED_WEIGHTS]->constant;
}

static fv_status prepare_dense(fv_setup *setup)
{
    const fv_call *call = setup->call;
    const fv_view *input = &call->inputs[0];
    fv_view matrix = fv_fused_matrix(call);
    const int64_t *dims = matrix.shape.dims;
    fv_gpu_problem problem = {
        .layer = {pointwise(length_before_last(input, 2)), pointwise(length_before_last(input, 1)),
                  length_before_last(input, 3), 1, (int)dims[1], (int)dims[0], rows_as_map(input),
                  rows_as_map(call->outputs), rows_as_map(fv_call_input(call, FV_FUSED_RESIDUAL)),
                  fv_gpu_epilogue_of(call->node)},
        .arguments[FV_GPU_LAYER_OUTPUT] = fv_gpu_output(setup),
        .weights = {NULL,
                    matrix.type,
                    FV_SHAPE(1, dims[0], dims[1], 1, 1),
                    {0, matrix.strides[0], matrix.strides[1]}},
    };
    for (size_t i = 0; i <= FV_FUSED_RESIDUAL; i++)
        problem.arguments[i] = fv_gpu_input(setup, i);
    return fv_gpu_plan_layer(setup, &problem);
}

static bool accepts_matmul(const fv_call *call)
{
    return fv_node_is(call->node, "MatMul") && call->inputs[0].type == FV_TYPE_F32 &&
           call->inputs[1].type == FV_TYPE_F32 && call->inputs[0].shape.rank >= 2 &&
           call->inputs[1].shape.rank >= 2;
}

static fv_view stack_of(const fv_view *matrices, const fv_view *output)
{
    fv_view stack = *matrices;
    fv_shape shape = output->shape;
    stack.shape.rank -= 2;
    shape.rank -= 2;
    return fv_view_broadcast(&stack, &shape);
}

static fv_status prepare_matmul(fv_setup *setup)
{
    const fv_view *left = setup->call->inputs, *right = left + 1, *output = setup->call->outputs;
    fv_view stacks[] = {[FV_GPU_PRODUCT_INPUT] = stack_of(left, output),
                        [FV_GPU_PRODUCT_WEIGHTS] = stack_of(right, output),
                        [FV_GPU_PRODUCT_OUTPUT] = stack_of(output, output)};
    fv_gpu_gemm job = {
        .layer = {pointwise(1), pointwise(length_before_last(left, 1)), 1, 1,
                  length_before_last(left, 0), length_before_last(right, 0),
                  .input.column = stride_before_last(left, 1),
                  .output.column = stride_before_last(output, 1)},
        .products = fv_gpu_walk_of(stacks, FV_COUNT_OF(stacks)),
        .weight_pitch = stride_before_last(right, 1),
    };
    fv_gpu_argument arguments[FV_GPU_OPERANDS] = {
        fv_gpu_input(setup, 0),
        fv_gpu_input(setup, 1), [FV_GPU_LAYER_OUTPUT] = fv_gpu_output(setup)};
    bool taken;
    FV_TRY(fv_gpu_offer_matmul(setup, &job, arguments, &taken));
    return taken ? FV_OK : fv_gpu_add_gemm(setup, &job, arguments);
}

const fv_kernel fv_gpu_dense = {
    .name = "dense",
    .accepts = accepts_dense,
    .inputs = {FV_LAYOUT_ROWS, FV_LAYOUT_PACKED, [FV_FUSED_RESIDUAL] = FV_LAYOUT_ROWS},
    .outputs = FV_LAYOUT_ROWS,
    .overwrites = FV_INPUT(FV_FUSED_RESIDUAL),
    .prepare = prepare_dense,
};

const fv_kernel fv_gpu_matmul = {
    .name = "matmul",
    .accepts = accepts_matmul,
    .inputs = {FV_LAYOUT_ROWS, FV_LAYOUT_ROWS},
    .outputs = FV_LAYOUT_ROWS,
    .prepare = prepare_matmul,
};
