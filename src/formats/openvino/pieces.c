/* The small pieces of graph that many translations are made of. */
#include "formats/openvino/layer.h"

fv_value *fv_ir_indices(fv_ir_layer *layer, size_t input)
{
    fv_value *value = layer->inputs[input];
    if (!value || layer->input_ports[input].type == FV_TYPE_I64)
        return value;
    return fv_emit_cast(layer->emitter, value, FV_TYPE_I64);
}

fv_value *fv_ir_list(fv_ir_layer *layer, size_t input)
{
    fv_value *value = fv_ir_indices(layer, input);
    if (!value || fv_ir_rank(layer, input) == 1)
        return value;
    return fv_emit_reshape(layer->emitter, value, FV_SHAPE(-1));
}

fv_value *fv_ir_as_output(fv_ir_layer *layer, size_t output, fv_value *value, fv_type type)
{
    fv_type declared = layer->output_ports[output].type;
    if (output >= layer->output_count || declared == type)
        return value;
    return fv_emit_cast(layer->emitter, value, declared);
}

fv_value *fv_ir_scalar(fv_ir_layer *layer, double value)
{
    return fv_emit_scalar(layer->emitter, layer->input_ports[0].type, value);
}

fv_value *fv_ir_dims(fv_emitter *emitter, fv_value *input, int first, int end)
{
    return fv_emit_slice(emitter, FV_EMIT(emitter, "Shape", input), 0, first, end);
}

fv_value *fv_ir_dim(fv_emitter *emitter, fv_value *input, int axis)
{
    fv_value *shape = FV_EMIT(emitter, "Shape", input);
    return FV_EMIT(emitter, "Gather", shape, fv_emit_scalar(emitter, FV_TYPE_I64, axis));
}

fv_value *fv_ir_count_to(fv_emitter *emitter, fv_value *end)
{
    fv_value *zero = fv_emit_scalar(emitter, FV_TYPE_I64, 0);
    return FV_EMIT(emitter, "Range", zero, end, fv_emit_scalar(emitter, FV_TYPE_I64, 1));
}

fv_value *fv_ir_pick(fv_emitter *emitter, fv_value *vector, fv_shape positions)
{
    return FV_EMIT(emitter, "Gather", vector, fv_emit_vector(emitter, positions));
}

fv_value *fv_ir_unsqueeze(fv_emitter *emitter, fv_value *input, fv_shape axes)
{
    return axes.rank ? FV_EMIT(emitter, "Unsqueeze", input, fv_emit_vector(emitter, axes)) : input;
}

fv_value *fv_ir_move_axes(fv_emitter *emitter, fv_value *input, int rank, int from, int count,
                          int to)
{
    if (from == to || count == 0)
        return input;
    fv_shape order = {0};
    for (int axis = 0; axis < rank; axis++) {
        int other = axis < to ? axis : axis - count;
        if (axis >= to && axis < to + count)
            fv_ir_append(emitter, &order, from + axis - to);
        else
            fv_ir_append(emitter, &order, other < from ? other : other + count);
    }
    return fv_emit_transpose(emitter, input, order);
}

void fv_ir_append(fv_emitter *emitter, fv_shape *list, int64_t item)
{
    if (list->rank < FV_MAX_RANK)
        list->dims[list->rank++] = item;
    else if (!emitter->status)
        emitter->status = FV_FAIL(FV_ERROR_UNSUPPORTED, "more than %d axes", FV_MAX_RANK);
}

fv_shape fv_ir_sequence(int first, int end)
{
    fv_shape list = fv_ir_repeat(first, end - first);
    for (int i = 0; i < list.rank; i++)
        list.dims[i] += i;
    return list;
}

fv_shape fv_ir_repeat(int64_t item, int count)
{
    fv_shape list = {(int)fv_clamp(count, 0, FV_MAX_RANK)};
    for (int i = 0; i < list.rank; i++)
        list.dims[i] = item;
    return list;
}
