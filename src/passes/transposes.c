/* Cancels transposes, and sinks them past elementwise nodes until they meet their inverses.
 *
 * The planner makes a transpose free anyway. But channels-last formats put a pair around every
 * convolution, and those would keep it from fusing with what follows. No shapes are needed. */
#include "passes/pass.h"
#include "passes/rewrite.h"

#include <string.h>

/* Larger constants are left as they are, in the mapped file. */
enum { LARGEST_MOVED_CONSTANT = 1 << 16 };

static const char *const elementwise[] = {
    "Abs",  "Add",         "Cast",      "Clip",     "Div",       "Elu",  "Erf",     "Exp",
    "Gelu", "HardSigmoid", "HardSwish", "Identity", "LeakyRelu", "Max",  "Min",     "Mish",
    "Mul",  "Neg",         "Pow",       "PRelu",    "Relu",      "Selu", "Sigmoid", "Softplus",
    "Sqrt", "Sub",         "Sum",       "Swish",    "Tanh",      NULL,
};

/* The permutation that made the value, as a list. False if it is not a transpose's, or not valid.
 */
static bool read_order(const fv_value *value, fv_shape *order)
{
    const fv_attribute *perm = fv_node_is(value->producer, "Transpose")
                                   ? fv_node_attribute(value->producer, "perm")
                                   : NULL;
    if (!perm || perm->count > FV_MAX_RANK)
        return false;
    unsigned seen = 0;
    *order = (fv_shape){(int)perm->count};
    for (int axis = 0; axis < order->rank; axis++) {
        order->dims[axis] = perm->ints[axis];
        seen |=
            perm->ints[axis] >= 0 && perm->ints[axis] < order->rank ? 1U << perm->ints[axis] : 0;
    }
    return seen + 1 == 1U << order->rank;
}

static fv_status merge(fv_node *transpose)
{
    fv_shape order, first;
    if (!read_order(transpose->outputs[0], &order))
        return FV_OK;
    fv_value *source = transpose->inputs[0];
    if (read_order(source, &first) && first.rank == order.rank) {
        source = source->producer->inputs[0];
        for (int axis = 0; axis < order.rank; axis++)
            order.dims[axis] = first.dims[order.dims[axis]];
        FV_TRY(fv_node_set_input(transpose, 0, source));
        FV_TRY(fv_node_set_ints(transpose, "perm", order.dims, (size_t)order.rank));
    }
    for (int axis = 0; axis < order.rank; axis++)
        if (order.dims[axis] != axis)
            return FV_OK;
    fv_value_replace(transpose->outputs[0], source);
    fv_node_remove(transpose);
    return FV_OK;
}

static bool is_one_number(const fv_value *value, int rank)
{
    return !value ||
           (value->constant && fv_shape_count(&value->shape) == 1 && value->shape.rank <= rank);
}

static bool is_elementwise(const fv_node *node, int rank)
{
    if (fv_node_is(node, "QuantizeLinear") || fv_node_is(node, "DequantizeLinear"))
        return is_one_number(node->inputs[1], rank) && !fv_node_int(node, "block_size", 0);
    return fv_node_is_among(node, elementwise);
}

static bool is_plain_pad(const fv_node *node, int rank)
{
    if (!fv_node_is(node, "Pad") || fv_input_or_null(node, 3))
        return false;
    const fv_value *pads = node->inputs[1];
    return pads->constant && pads->type == FV_TYPE_I64 &&
           fv_shape_equal(&pads->shape, &FV_SHAPE(2 * rank));
}

/* Finds the order in which all of the node's computed inputs were transposed, if there is one. */
static bool can_sink(const fv_node *node, fv_shape *order)
{
    const fv_value *computed = NULL;
    for (size_t i = 0; i < node->input_count && !computed; i++)
        computed = node->inputs[i] && !node->inputs[i]->constant ? node->inputs[i] : NULL;
    if (!computed || !read_order(computed, order))
        return false;
    if (is_plain_pad(node, order->rank))
        return computed == node->inputs[0];

    int64_t axis = fv_node_int(node, "axis", 0);
    bool concat = fv_node_is(node, "Concat") && axis >= -order->rank && axis < order->rank;
    bool sinks = concat || is_elementwise(node, order->rank);
    for (size_t i = 0; sinks && i < node->input_count; i++) {
        const fv_value *input = node->inputs[i];
        fv_shape own;
        if (input && !input->constant)
            sinks = read_order(input, &own) && fv_shape_equal(&own, order);
        else if (input)
            sinks = !concat && input->shape.rank <= order->rank &&
                    !fv_type_is_packed(input->type) &&
                    fv_shape_count(&input->shape) <= LARGEST_MOVED_CONSTANT;
    }
    return sinks;
}

/* The constant that the transpose would turn into this one, after broadcasting. */
static fv_status untranspose_constant(fv_value *constant, const fv_shape *order, fv_value **result)
{
    const fv_view *view = fv_tensor_view(constant->constant);
    fv_view source = {view->data, view->type, {order->rank}};
    for (int axis = 0, own = view->shape.rank - order->rank; axis < order->rank; axis++, own++) {
        source.shape.dims[order->dims[axis]] = own < 0 ? 1 : view->shape.dims[own];
        source.strides[order->dims[axis]] = own < 0 ? 0 : view->strides[own];
    }
    FV_TRY(fv_graph_add_data(constant->graph, source.type, &source.shape, NULL, result));
    fv_view_copy(fv_tensor_view((*result)->constant), &source);
    return FV_OK;
}

static fv_status untranspose_pads(const fv_value *pads, const fv_shape *order, fv_value **result)
{
    const int64_t *given = fv_tensor_data(pads->constant);
    int64_t moved[2 * FV_MAX_RANK];
    for (int i = 0; i < 2 * order->rank; i++)
        moved[i - i % order->rank + order->dims[i % order->rank]] = given[i];
    return fv_graph_add_data(pads->graph, FV_TYPE_I64, &pads->shape, moved, result);
}

static fv_status untranspose_inputs(fv_node *node, const fv_shape *order)
{
    bool pad = fv_node_is(node, "Pad");
    for (size_t i = 0; i < node->input_count; i++) {
        fv_value *input = node->inputs[i];
        if (pad && i == 1)
            FV_TRY(untranspose_pads(input, order, &input));
        else if (is_one_number(input, order->rank) || (pad && i > 1))
            continue;
        else if (input->constant)
            FV_TRY(untranspose_constant(input, order, &input));
        else
            input = input->producer->inputs[0];
        FV_TRY(fv_node_set_input(node, i, input));
    }
    if (!fv_node_is(node, "Concat"))
        return FV_OK;
    return fv_node_set_int(node, "axis",
                           order->dims[(fv_node_int(node, "axis", 0) + order->rank) % order->rank]);
}

static fv_status sink(fv_node *node, const fv_shape *order)
{
    FV_TRY(untranspose_inputs(node, order));
    fv_node *transpose;
    FV_TRY(fv_insert_node(node, "Transpose", NULL, 0, &transpose));
    FV_TRY(fv_node_set_ints(transpose, "perm", order->dims, (size_t)order->rank));
    fv_node_move_before(node, transpose);

    fv_value *inner = node->outputs[0], *outer = transpose->outputs[0];
    fv_value_replace(inner, outer);
    outer->name = inner->name;
    outer->type = inner->type;
    outer->shape = inner->shape;
    memcpy(outer->dim_names, inner->dim_names, sizeof outer->dim_names);
    for (int axis = 0; inner->shape.rank == order->rank && axis < order->rank; axis++) {
        inner->shape.dims[order->dims[axis]] = outer->shape.dims[axis];
        inner->dim_names[order->dims[axis]] = outer->dim_names[axis];
    }
    return fv_node_set_input(transpose, 0, inner);
}

fv_status fv_cancel_transposes(fv_graph *graph)
{
    for (fv_node *node = graph->first; node; node = node->next) {
        fv_shape order;
        if (fv_node_is(node, "Transpose"))
            FV_TRY(merge(node));
        else if (can_sink(node, &order))
            FV_TRY(sink(node, &order));
    }
    return FV_OK;
}
