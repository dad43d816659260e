/* Spells quantised products as ordinary ones between DequantizeLinear and QuantizeLinear, and turns
 * the weights into f32 that the pass `integers` will have no use for.
 *
 * It needs no shapes, so it runs once for an engine. */
#include "graph/evaluate.h"
#include "ops/cast.h"
#include "passes/grid.h"
#include "passes/pass.h"

/* The inputs of QLinearConv and QLinearMatMul. A factor is levels, a scale and a zero point. */
enum { LEFT = 0, RIGHT = 3, RESULT_SCALE = 6, RESULT_ZERO_POINT = 7, BIAS = 8 };
enum { SCALE = 1, ZERO_POINT = 2 };

static bool is_f32_constant(const fv_value *value)
{
    return value->constant && value->type == FV_TYPE_F32;
}

static bool is_single(const fv_value *value)
{
    return fv_value_is_concrete(value) && fv_shape_count(&value->shape) == 1;
}

static bool is_bytes(const fv_value *value)
{
    return value->constant && (value->type == FV_TYPE_U8 || value->type == FV_TYPE_I8);
}

/* Whether DequantizeLinear can take these two as they are, along an axis. */
static bool are_alike(const fv_value *scale, const fv_value *zero_point)
{
    return (is_single(scale) && is_single(zero_point)) ||
           (scale->shape.rank == 1 && fv_shape_equal(&scale->shape, &zero_point->shape));
}

static fv_status insert_dequantise(fv_node *place, fv_value *const *operand, int64_t axis,
                                   fv_value **real)
{
    fv_node *node;
    FV_TRY(fv_insert_node(place, "DequantizeLinear", operand, operand[ZERO_POINT] ? 3 : 2, &node));
    *real = node->outputs[0];
    return fv_node_set_int(node, "axis", axis);
}

static bool convolves(const fv_node *node)
{
    return fv_node_is(node, "QLinearConv") || fv_node_is(node, "ConvInteger");
}

/* Adds the Conv or MatMul that stands for `product`, on two factors and perhaps a real bias. */
static fv_status insert_product(fv_node *product, fv_value *const *left, fv_value *const *right,
                                fv_value *bias, fv_node **node)
{
    fv_value *inputs[] = {NULL, NULL, bias};
    FV_TRY(insert_dequantise(product, left, 0, &inputs[0]));
    FV_TRY(insert_dequantise(product, right, convolves(product) ? 0 : -1, &inputs[1]));
    FV_TRY(fv_insert_node(product, convolves(product) ? "Conv" : "MatMul", inputs, bias ? 3 : 2,
                          node));
    return fv_node_copy_attributes(*node, product);
}

static bool is_linear_product(const fv_node *node)
{
    if (!fv_node_is(node, "QLinearConv") && !fv_node_is(node, "QLinearMatMul"))
        return false;
    fv_value *const *in = node->inputs;
    return is_bytes(in[RIGHT]) && is_f32_constant(in[LEFT + SCALE]) &&
           is_f32_constant(in[RIGHT + SCALE]) && is_f32_constant(in[RESULT_SCALE]) &&
           is_single(in[LEFT + SCALE]) && is_single(in[LEFT + ZERO_POINT]) &&
           is_single(in[RESULT_SCALE]) && are_alike(in[RIGHT + SCALE], in[RIGHT + ZERO_POINT]);
}

static fv_status lower_linear_product(fv_node *node)
{
    fv_value *const *in = node->inputs;
    fv_value *bias = fv_input_or_null(node, BIAS);
    fv_node *step;
    if (bias) {
        FV_TRY(fv_insert_node(node, "Mul", (fv_value *[]){in[LEFT + SCALE], in[RIGHT + SCALE]}, 2,
                              &step));
        FV_TRY(insert_dequantise(node, (fv_value *[]){bias, step->outputs[0], NULL}, 0, &bias));
    }
    FV_TRY(insert_product(node, in + LEFT, in + RIGHT, bias, &step));
    fv_value *operands[] = {step->outputs[0], in[RESULT_SCALE], in[RESULT_ZERO_POINT]};
    FV_TRY(fv_insert_node(node, "QuantizeLinear", operands, 3, &step));
    fv_take_over(step, node);
    return FV_OK;
}

/* Dynamic quantisation casts its sums to f32 at once. Any other use needs them exact. */
static bool is_cast_of_sums(const fv_node *node)
{
    if (!fv_node_is(node, "Cast") || fv_type_from_onnx(fv_node_int(node, "to", 0)) != FV_TYPE_F32)
        return false;
    const fv_node *product = node->inputs[0]->producer;
    if (!fv_node_is(product, "ConvInteger") && !fv_node_is(product, "MatMulInteger"))
        return false;
    const fv_value *left_zero = fv_input_or_null(product, 2);
    const fv_value *right_zero = fv_input_or_null(product, 3);
    return is_bytes(product->inputs[1]) &&
           (!left_zero || is_single(left_zero) ||
            fv_node_is(left_zero->producer, "DynamicQuantizeLinear")) &&
           (!right_zero || (right_zero->constant && right_zero->shape.rank <= 1));
}

static fv_status add_ones(fv_graph *graph, const fv_shape *shape, fv_value **ones)
{
    FV_TRY(fv_graph_add_data(graph, FV_TYPE_F32, shape, NULL, ones));
    float *data = fv_tensor_data((*ones)->constant);
    for (int64_t i = 0; i < fv_shape_count(shape); i++)
        data[i] = 1;
    return FV_OK;
}

static fv_status lower_cast_of_sums(fv_node *cast)
{
    fv_node *product = cast->inputs[0]->producer, *node;
    fv_value *left[] = {product->inputs[0], NULL, fv_input_or_null(product, 2)};
    fv_value *right[] = {product->inputs[1], NULL, fv_input_or_null(product, 3)};
    const fv_shape scalar = {0};
    FV_TRY(add_ones(cast->graph, &scalar, &left[SCALE]));
    FV_TRY(add_ones(cast->graph, right[ZERO_POINT] ? &right[ZERO_POINT]->shape : &scalar,
                    &right[SCALE]));
    FV_TRY(insert_product(product, left, right, NULL, &node));
    fv_take_over(node, cast);
    return FV_OK;
}

/* The axis of a move's output that is this one of its input, or -1. */
static int axis_after(const fv_node *move, int axis)
{
    const fv_shape *before = &move->inputs[0]->shape, *after = &move->outputs[0]->shape;
    const fv_attribute *order = fv_node_attribute(move, "perm");
    for (int i = 0; i < after->rank; i++) {
        bool is_same = move->op->flags & FV_OPERATOR_PERMUTES
                           ? (order ? order->ints[i] : after->rank - 1 - i) == axis
                           : after->dims[i] == before->dims[axis] &&
                                 fv_shape_span(after, 0, i) == fv_shape_span(before, 0, axis);
        if (is_same)
            return i;
    }
    return -1;
}

/* Reshapes or transposes weights while they are levels, so that a layer finds them as such. */
static fv_status move_weights(fv_node *move)
{
    fv_node *node = move->inputs[0]->producer;
    fv_level_grid grid;
    if (!fv_dequantises(node, &grid) || !node->inputs[0]->constant ||
        fv_value_sole_user(move->inputs[0]) != move || !fv_node_can_infer(move) ||
        fv_node_infer(move))
        return FV_OK;
    int axis = grid.axis < 0 ? 0 : axis_after(move, grid.axis);
    if (axis < 0)
        return FV_OK;
    fv_value *moved = move->outputs[0];
    FV_TRY(fv_node_set_input(move, 0, node->inputs[0]));
    fv_node_move_before(node, move);
    fv_node_move_before(move, node);
    fv_value_replace(moved, node->outputs[0]);
    FV_TRY(fv_node_set_input(node, 0, moved));
    FV_TRY(fv_node_set_int(node, "axis", axis));
    FV_TRY(fv_node_fold(move));
    return fv_node_infer(node);
}

static bool comes_as_levels(const fv_value *value)
{
    while (fv_moves_levels(value->producer) || fv_node_is(value->producer, "Pad"))
        value = value->producer->inputs[0];
    fv_level_grid grid;
    return fv_dequantises(value->producer, &grid);
}

static bool are_weights_on_levels(const fv_node *node)
{
    fv_level_grid grid;
    bool suits = fv_dequantises(node, &grid);
    for (const fv_use *use = node->outputs[0]->uses; use && suits; use = use->next)
        suits = use->slot == 1 && fv_is_layer(use->node) && comes_as_levels(use->node->inputs[0]);
    return suits;
}

fv_status fv_dequantise(fv_graph *graph, bool keeps_levels)
{
    bool quantised = false;
    for (fv_node *node = graph->first; node; node = node->next) {
        if (is_linear_product(node))
            FV_TRY(lower_linear_product(node));
        else if (is_cast_of_sums(node))
            FV_TRY(lower_cast_of_sums(node));
        else if (node->op->flags & (FV_OPERATOR_RESHAPES | FV_OPERATOR_PERMUTES))
            FV_TRY(move_weights(node));
    }
    fv_prune(graph);
    for (const fv_node *node = graph->first; node; node = node->next)
        quantised |= fv_node_is(node, "DequantizeLinear");
    return quantised ? fv_fold_but(graph, keeps_levels ? are_weights_on_levels : NULL) : FV_OK;
}
