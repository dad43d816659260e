/* Shape inference and folding for one node. */
#include "graph/evaluate.h"

#include "base/limits.h"
#include "base/memory.h"
#include "tensor/limit.h"

bool fv_value_is_concrete(const fv_value *value)
{
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (value->shape.dims[axis] < 0)
            return false;
    return value->type != FV_TYPE_UNKNOWN && value->shape.rank >= 0;
}

bool fv_node_can_infer(const fv_node *node)
{
    for (size_t i = 0; i < node->input_count; i++) {
        const fv_value *input = node->inputs[i];
        if (input && !input->constant &&
            (!fv_value_is_concrete(input) || fv_operator_reads_value(node->op, i)))
            return false;
    }
    return node->op->infer != NULL;
}

static fv_status make_call(const fv_node *node, fv_arena *arena, fv_call *call)
{
    fv_view *inputs =
        fv_arena_allocate(arena, node->input_count + node->output_count, sizeof *inputs);
    if (!inputs)
        return FV_ERROR_MEMORY;
    *call =
        (fv_call){node, inputs, node->input_count, inputs + node->input_count, node->output_count};
    for (size_t i = 0; i < node->input_count; i++) {
        fv_value *input = node->inputs[i];
        if (!input)
            continue;
        if (fv_operator_reads_value(node->op, i))
            FV_TRY(fv_value_align(input));
        FV_TRY(fv_shape_check(&input->shape));
        void *data = input->constant ? fv_tensor_data(input->constant) : NULL;
        inputs[i] = fv_view_dense(data, input->type, &input->shape);
    }
    FV_TRY(node->op->infer(call));
    for (fv_view *output = call->outputs; output < call->outputs + call->output_count; output++) {
        FV_TRY(fv_shape_check(&output->shape));
        *output = fv_view_dense(NULL, output->type, &output->shape);
    }
    return FV_OK;
}

fv_status fv_node_call(const fv_node *node, fv_arena *arena, fv_call *call)
{
    return fv_node_blame(node, make_call(node, arena, call));
}

fv_status fv_node_infer(fv_node *node)
{
    fv_arena arena = {0};
    fv_call call;
    fv_status status = fv_node_call(node, &arena, &call);
    for (size_t i = 0; !status && i < node->output_count; i++) {
        node->outputs[i]->type = call.outputs[i].type;
        node->outputs[i]->shape = call.outputs[i].shape;
    }
    fv_arena_clear(&arena);
    return status;
}

bool fv_node_can_fold(const fv_node *node)
{
    if (!fv_node_can_infer(node))
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->constant)
            return node->op->flags & FV_OPERATOR_READS_SHAPES;
    return true;
}

/* A reshaped weight stays where it is, in the mapped file. */
static fv_status fold_reshape(const fv_call *call, fv_arena *arena, fv_tensor **result)
{
    const fv_view *output = &call->outputs[0];
    FV_TRY(
        fv_tensor_within(call->node->inputs[0]->constant, 0, output->type, &output->shape, result));
    return fv_arena_keep_tensor(arena, *result);
}

/* A step is an element that is read or written, a multiply-add, or the like. */
static uint64_t count_steps(const fv_call *call)
{
    const fv_operator *op = call->node->op;
    if (fv_call_is_empty(call) || (op->flags & FV_OPERATOR_READS_SHAPES))
        return 0;
    double steps = op->steps ? op->steps(call) : 0;
    steps += op->multiply_adds ? (double)op->multiply_adds(call) : 0;
    for (size_t i = 0; i < call->input_count; i++)
        steps += (double)fv_view_count(&call->inputs[i]);
    for (size_t i = 0; i < call->output_count; i++)
        steps += (double)fv_view_count(&call->outputs[i]);
    return steps < 0x1p64 ? (uint64_t)steps : UINT64_MAX;
}

static fv_status fold_by_running(fv_call *call, fv_arena *arena, fv_tensor **results)
{
    for (size_t i = 0; i < call->output_count; i++)
        FV_TRY(fv_tensor_check_size(call->outputs[i].type, &call->outputs[i].shape));
    FV_TRY(fv_budget_spend(FV_LIMIT_FOLDING_STEPS, count_steps(call)));
    for (size_t i = 0; i < call->output_count; i++) {
        FV_TRY(fv_tensor_zeros(call->outputs[i].type, &call->outputs[i].shape, &results[i]));
        FV_TRY(fv_arena_keep_tensor(arena, results[i]));
        call->outputs[i].data = fv_tensor_data(results[i]);
    }
    call->scratch = fv_allocate_aligned(call->scratch_size);
    if (!call->scratch)
        return FV_ERROR_MEMORY;
    fv_status status = fv_operator_run(call);
    fv_free(call->scratch);

    /* Operators that are sized by their data have lowered the shapes. */
    for (size_t i = 0; !status && i < call->output_count; i++)
        status = fv_tensor_resize(results[i], call->outputs[i].type, &call->outputs[i].shape);
    return status;
}

static fv_status fold(fv_node *node, fv_arena *arena)
{
    bool reshapes = node->op->flags & FV_OPERATOR_RESHAPES;
    for (size_t i = 0; !reshapes && i < node->input_count; i++)
        if (node->inputs[i])
            FV_TRY(fv_value_align(node->inputs[i]));

    fv_call call;
    FV_TRY(make_call(node, arena, &call));
    fv_tensor **results = fv_arena_allocate(arena, node->output_count, sizeof(fv_tensor *));
    fv_value **inputs = fv_arena_copy(arena, node->inputs, node->input_count, sizeof(fv_value *));
    if (!results || !inputs)
        return FV_ERROR_MEMORY;
    FV_TRY(reshapes ? fold_reshape(&call, arena, results) : fold_by_running(&call, arena, results));

    for (size_t i = 0; i < node->output_count; i++)
        FV_TRY(fv_value_set_constant(node->outputs[i], results[i]));
    fv_node_remove(node);
    for (size_t i = 0; i < node->input_count; i++)
        fv_value_drop_if_unused(inputs[i]);
    return FV_OK;
}

fv_status fv_node_fold(fv_node *node)
{
    fv_arena arena = {0};
    fv_status status = fv_node_blame(node, fold(node, &arena));
    fv_arena_clear(&arena);
    return status;
}
