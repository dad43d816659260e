/* Layers that read shapes, change them, or make tensors from them. */
#include "formats/openvino/layer.h"

/* Files ask for the shape of a shape to learn a rank, which never changes. */
static fv_value *shape_of(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    const fv_node *source = layer->inputs[0]->producer;
    const fv_shape *declared = &layer->input_ports[0].shape;
    bool is_rank = fv_node_is(source, "Shape") && declared->dims[0] > 0;
    fv_value *shape =
        is_rank ? fv_emit_vector(out, *declared) : FV_EMIT(out, "Shape", layer->inputs[0]);
    return fv_ir_as_output(layer, 0, shape, FV_TYPE_I64);
}

/* Whether an input may have this number among its elements. */
static bool may_hold(fv_ir_layer *layer, size_t input, int64_t number)
{
    const fv_tensor *constant = layer->inputs[input]->constant;
    for (size_t i = 0; constant && i < fv_tensor_count(constant); i++)
        if (fv_load_integer(fv_tensor_view(constant), (int64_t)i) == number)
            return true;
    return !constant;
}

static fv_value *reshape(fv_ir_layer *layer)
{
    fv_value *result = FV_EMIT(layer->emitter, "Reshape", layer->inputs[0], fv_ir_list(layer, 1));
    if (!fv_ir_flag(layer, "special_zero", true) && may_hold(layer, 1, 0))
        fv_emit_int(layer->emitter, "allowzero", 1);
    return result;
}

/* An axis that is not 1 stays, and no axes mean all. */
static fv_value *squeeze(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    const fv_shape *shape = &layer->input_ports[0].shape;
    fv_value *x = layer->inputs[0];
    if (layer->inputs[1] && (!layer->inputs[1]->constant || shape->rank == 0))
        return FV_EMIT(out, "Squeeze", x, fv_ir_list(layer, 1));
    fv_shape listed = fv_ir_constant_axes(layer, 1), axes = {0};
    if (listed.rank == 0)
        return FV_EMIT(out, "Squeeze", x);
    for (int i = 0; i < listed.rank; i++)
        if (shape->dims[listed.dims[i]] == 1 || shape->dims[listed.dims[i]] == FV_DIM_ANY)
            fv_ir_append(out, &axes, listed.dims[i]);
    return axes.rank ? FV_EMIT(out, "Squeeze", x, fv_emit_vector(out, axes)) : x;
}

static fv_value *unsqueeze(fv_ir_layer *layer)
{
    return FV_EMIT(layer->emitter, "Unsqueeze", layer->inputs[0], fv_ir_list(layer, 1));
}

static fv_value *transpose(fv_ir_layer *layer)
{
    fv_shape order = fv_ir_constant_ints(layer, 1);
    return order.rank ? fv_emit_transpose(layer->emitter, layer->inputs[0], order)
                      : FV_EMIT(layer->emitter, "Transpose", layer->inputs[0]);
}

static fv_value *concat(fv_ir_layer *layer)
{
    return fv_emit_concat(layer->emitter, fv_ir_int(layer, "axis", 0), layer->inputs,
                          layer->input_count);
}

/* A length of -1 takes what the others leave. */
static fv_value *split_lengths(fv_ir_layer *layer, int axis)
{
    fv_value *lengths = fv_ir_list(layer, 2);
    return may_hold(layer, 2, -1)
               ? fv_emit_split_lengths(layer->emitter, layer->inputs[0], axis, lengths)
               : lengths;
}

static fv_value *split(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    int axis = (int)fv_clamp(fv_ir_constant_ints(layer, 1).dims[0], -FV_MAX_RANK - 1, FV_MAX_RANK);
    fv_value *inputs[] = {layer->inputs[0], layer->inputs[2] ? split_lengths(layer, axis) : NULL};
    fv_emit_node(out, "Split", inputs, layer->input_count - 1, layer->output_count);
    fv_emit_int(out, "axis", axis);
    if (!layer->inputs[2])
        fv_emit_int(out, "num_outputs", (int64_t)layer->output_count);
    for (size_t i = 0; i < layer->output_count && !out->status; i++)
        layer->outputs[i] = out->node->outputs[i];
    return layer->outputs[0];
}

static fv_value *broadcast(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_value *x = layer->inputs[0];
    if (FV_IR_CHOICE(layer, "mode", "numpy", "bidirectional", "explicit", "none") >= 2) {
        fv_shape kept = fv_ir_constant_ints(layer, 2), added = {0};
        for (int axis = 0, next = 0; axis < layer->output_ports[0].shape.rank; axis++) {
            if (next < kept.rank && kept.dims[next] == axis)
                next++;
            else
                fv_ir_append(out, &added, axis);
        }
        x = fv_ir_unsqueeze(out, x, added);
    }
    return FV_EMIT(out, "Expand", x, fv_ir_list(layer, 1));
}

/* The shorter of the shape and the repeats is filled up with ones in front. */
static fv_value *tile(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    int64_t count = fv_ir_rank(layer, 1) ? layer->input_ports[1].shape.dims[0] : 1;
    if (count == FV_DIM_ANY || count > FV_MAX_RANK)
        return fv_ir_refuse(layer, "an open number of repeats");
    int extra = (int)count - fv_ir_rank(layer, 0);
    fv_value *x = fv_ir_unsqueeze(out, layer->inputs[0], fv_ir_sequence(0, extra));
    fv_value *repeats = fv_ir_list(layer, 1);
    if (extra < 0)
        repeats = FV_EMIT_CONCAT(out, 0, fv_emit_vector(out, fv_ir_repeat(1, -extra)), repeats);
    return FV_EMIT(out, "Tile", x, repeats);
}

static fv_value *range(fv_ir_layer *layer)
{
    fv_value *operands[3];
    for (size_t i = 0; i < FV_COUNT_OF(operands); i++)
        operands[i] = fv_ir_as_output(layer, 0, layer->inputs[i], layer->input_ports[i].type);
    return fv_emit_node(layer->emitter, "Range", operands, FV_COUNT_OF(operands), 1);
}

/* By comparison, as ONNX's OneHot counts negative indices from the end. */
static fv_value *one_hot(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    int rank = fv_ir_rank(layer, 0) + 1;
    int64_t axis = fv_ir_int(layer, "axis", -1);
    if (axis < -rank || axis >= rank)
        return fv_ir_malformed(layer, "an axis of the output");
    fv_value *depth = fv_ir_indices(layer, 1);
    fv_value *indices = fv_ir_unsqueeze(out, fv_ir_indices(layer, 0), FV_SHAPE(-1));
    if (FV_IR_CHOICE(layer, "negative_indices_mode", "ignore_negative", "normalize")) {
        fv_value *negative = FV_EMIT(out, "Less", indices, fv_emit_scalar(out, FV_TYPE_I64, 0));
        indices = FV_EMIT(out, "Where", negative, FV_EMIT(out, "Add", indices, depth), indices);
    }
    fv_value *hot = FV_EMIT(out, "Equal", indices, fv_ir_count_to(out, depth));
    fv_value *result = FV_EMIT(out, "Where", hot, layer->inputs[2], layer->inputs[3]);
    return fv_ir_move_axes(out, result, rank, rank - 1, 1, (int)(axis < 0 ? axis + rank : axis));
}

const fv_ir_rule fv_ir_shape_rules[] = {
    {"Broadcast", 2, 3, broadcast},
    {"Concat", 1, SIZE_MAX, concat},
    {"OneHot", 4, 4, one_hot},
    {"Range", 3, 3, range},
    {"Reshape", 2, 2, reshape},
    {"ShapeOf", 1, 1, shape_of},
    {"Split", 2, 2, split},
    {"Squeeze", 1, 2, squeeze},
    {"Tile", 2, 2, tile},
    {"Transpose", 2, 2, transpose},
    {"Unsqueeze", 2, 2, unsqueeze},
    {"VariadicSplit", 3, 3, split},
    {0},
};
