/* Translations of the TFLite operators that make or rearrange arrays. Where an operator has a
 * single option, that is field 0. */
#include "formats/tflite/import.h"

#include <inttypes.h>

enum { CONCATENATION_AXIS, CONCATENATION_ACTIVATION };
enum { PACK_AXIS = 1 };
enum { GATHER_AXIS, GATHER_BATCH_DIMS };
enum { MASK_BEGIN, MASK_END, MASK_ELLIPSIS, MASK_NEW_AXIS, MASK_SHRINK_AXIS, END_IS_OFFSET };

fv_value *fv_tflite_with_indices(fv_tflite_layer *layer)
{
    fv_value *input = fv_tflite_input(layer, 0);
    return FV_EMIT(layer->emitter, layer->target, input, fv_tflite_indices(layer, 1));
}

static fv_shape option_list(fv_tflite_layer *layer)
{
    fv_flat_vector numbers = fv_flat_numbers(layer->options, 0, 4);
    fv_shape list = {0};
    if (numbers.count > FV_MAX_RANK)
        (void)FV_TFLITE_FAIL(layer->emitter, FV_ERROR_UNSUPPORTED,
                             "it lists %zu axes, and the limit is %d", numbers.count, FV_MAX_RANK);
    for (; list.rank < FV_MAX_RANK && (size_t)list.rank < numbers.count; list.rank++)
        list.dims[list.rank] = fv_flat_int_at(numbers, (size_t)list.rank);
    return list;
}

/* Old files have the shape in the options, with [0] for a scalar, beside a dummy input. */
fv_value *fv_tflite_reshape(fv_tflite_layer *layer)
{
    if (layer->input_count > 1 && layer->inputs[1] && layer->inputs[1]->shape.rank == 1)
        return fv_tflite_with_indices(layer);
    fv_shape dims = option_list(layer);
    if (dims.rank == 1 && dims.dims[0] == 0)
        dims.rank = 0;
    return fv_emit_reshape(layer->emitter, fv_tflite_input(layer, 0), dims);
}

fv_value *fv_tflite_squeeze(fv_tflite_layer *layer)
{
    fv_shape axes = option_list(layer);
    fv_value *inputs[] = {fv_tflite_input(layer, 0), fv_emit_vector(layer->emitter, axes)};
    return fv_emit_node(layer->emitter, "Squeeze", inputs, axes.rank ? 2 : 1, 1);
}

fv_value *fv_tflite_expand_dims(fv_tflite_layer *layer)
{
    fv_value *axes = fv_emit_vector(layer->emitter, FV_SHAPE(fv_tflite_axis(layer, 1)));
    return FV_EMIT(layer->emitter, "Unsqueeze", fv_tflite_input(layer, 0), axes);
}

fv_value *fv_tflite_transpose(fv_tflite_layer *layer)
{
    fv_shape order = fv_tflite_list(layer, 1, "the permutation");
    for (int i = 0; i < order.rank; i++)
        order.dims[i] += order.dims[i] < 0 ? order.rank : 0;
    return fv_emit_transpose(layer->emitter, fv_tflite_input(layer, 0), order);
}

/* Parts with scales of their own are brought to the result's. */
fv_value *fv_tflite_concatenation(fv_tflite_layer *layer)
{
    layer->keeps_integers = !fv_tflite_byte(layer, CONCATENATION_ACTIVATION);
    for (size_t i = 0; i < layer->input_count; i++)
        layer->keeps_integers &=
            layer->inputs[i] && fv_tflite_quantized_alike(layer->inputs[i], layer->outputs[0]);
    fv_value *output = fv_tflite_plain(layer);
    fv_emit_int(layer->emitter, "axis", fv_tflite_int(layer, CONCATENATION_AXIS));
    return fv_tflite_activate(layer, output, CONCATENATION_ACTIVATION);
}

fv_value *fv_tflite_pack(fv_tflite_layer *layer)
{
    fv_value **inputs = fv_tflite_all_inputs(layer);
    int64_t axis = fv_tflite_int(layer, PACK_AXIS);
    return inputs ? fv_nhwc_pack(layer->emitter, inputs, layer->input_count, axis) : NULL;
}

fv_value *fv_tflite_unpack(fv_tflite_layer *layer)
{
    fv_value *input = fv_tflite_input(layer, 0);
    int64_t axis = fv_tflite_int(layer, PACK_AXIS);
    for (size_t i = 1; i < layer->output_count; i++)
        fv_tflite_set_output(layer, i, fv_nhwc_unpack(layer->emitter, input, axis, (int64_t)i));
    return fv_nhwc_unpack(layer->emitter, input, axis, 0);
}

static fv_value *set_parts(fv_tflite_layer *layer, int64_t axis)
{
    fv_emit_int(layer->emitter, "axis", axis);
    if (layer->emitter->status)
        return NULL;
    const fv_node *split = layer->emitter->node;
    for (size_t i = 1; i < layer->output_count; i++)
        fv_tflite_set_output(layer, i, split->outputs[i]);
    return split->outputs[0];
}

fv_value *fv_tflite_split(fv_tflite_layer *layer)
{
    int64_t axis = fv_tflite_axis(layer, 0);
    fv_value *input = fv_tflite_input(layer, 1);
    fv_emit_node(layer->emitter, "Split", &input, 1, layer->output_count);
    fv_emit_int(layer->emitter, "num_outputs", (int64_t)layer->output_count);
    return set_parts(layer, axis);
}

static bool may_be_negative(const fv_value *value)
{
    if (!value || !value->constant)
        return true;
    const fv_view *view = fv_tensor_view(value->constant);
    for (int64_t i = 0; i < fv_view_count(view); i++)
        if (fv_load_integer(view, i) < 0)
            return true;
    return false;
}

fv_value *fv_tflite_split_v(fv_tflite_layer *layer)
{
    fv_emitter *emitter = layer->emitter;
    fv_value *input = fv_tflite_input(layer, 0), *sizes = fv_tflite_indices(layer, 1);
    int64_t axis = fv_tflite_axis(layer, 2);
    if (may_be_negative(sizes))
        sizes = fv_emit_split_lengths(emitter, input, axis, sizes);
    fv_emit_node(emitter, "Split", (fv_value *[]){input, sizes}, 2, layer->output_count);
    return set_parts(layer, axis);
}

fv_value *fv_tflite_slice(fv_tflite_layer *layer)
{
    fv_value *input = fv_tflite_input(layer, 0), *begin = fv_tflite_input(layer, 1);
    return fv_nhwc_slice(layer->emitter, input, begin, fv_tflite_input(layer, 2));
}

fv_value *fv_tflite_strided_slice(fv_tflite_layer *layer)
{
    fv_nhwc_masks masks = {
        .begin = fv_tflite_int(layer, MASK_BEGIN),
        .end = fv_tflite_int(layer, MASK_END),
        .ellipsis = fv_tflite_int(layer, MASK_ELLIPSIS),
        .new_axis = fv_tflite_int(layer, MASK_NEW_AXIS),
        .shrink_axis = fv_tflite_int(layer, MASK_SHRINK_AXIS),
    };
    fv_value *input = fv_tflite_input(layer, 0);
    fv_value *begin = fv_tflite_input(layer, 1), *end = fv_tflite_input(layer, 2);
    if (fv_tflite_byte(layer, END_IS_OFFSET))
        end = FV_EMIT(layer->emitter, "Add", begin, end);
    return fv_nhwc_strided_slice(layer->emitter, input, begin, end, fv_tflite_input(layer, 3),
                                 &masks);
}

fv_value *fv_tflite_reverse(fv_tflite_layer *layer)
{
    fv_emitter *emitter = layer->emitter;
    fv_shape axes = fv_tflite_list(layer, 1, "the axes"), back = axes, ends = axes;
    for (int i = 0; i < axes.rank; i++) {
        back.dims[i] = -1;
        ends.dims[i] = INT64_MIN;
    }
    fv_value *last = fv_emit_vector(emitter, back);
    return FV_EMIT(emitter, "Slice", fv_tflite_input(layer, 0), last, fv_emit_vector(emitter, ends),
                   fv_emit_vector(emitter, axes), last);
}

fv_value *fv_tflite_pad(fv_tflite_layer *layer)
{
    fv_value *input = fv_tflite_input(layer, 0), *table = fv_tflite_input(layer, 1);
    fv_value *filler = fv_tflite_optional_input(layer, 2);
    if (!filler && layer->outputs[0]->scales.count)
        filler = fv_tflite_zero_point(layer->emitter, layer->outputs[0]);
    return fv_nhwc_pad(layer->emitter, input, table, filler);
}

fv_value *fv_tflite_mirror_pad(fv_tflite_layer *layer)
{
    fv_value *input = fv_tflite_input(layer, 0), *table = fv_tflite_input(layer, 1);
    return fv_nhwc_mirror_pad(layer->emitter, input, table, fv_tflite_byte(layer, 0));
}

fv_value *fv_tflite_gather(fv_tflite_layer *layer)
{
    fv_emitter *emitter = layer->emitter;
    int64_t axis = fv_tflite_int(layer, GATHER_AXIS);
    int64_t batch_dims = fv_tflite_int(layer, GATHER_BATCH_DIMS);
    batch_dims += batch_dims < 0 ? fv_tflite_shape(layer, 1, -1).rank : 0;
    if (!batch_dims) {
        fv_value *output = fv_tflite_with_indices(layer);
        fv_emit_int(emitter, "axis", axis);
        return output;
    }
    if (axis != batch_dims && axis + layer->inputs[0]->shape.rank != batch_dims)
        return FV_TFLITE_FAIL(emitter, FV_ERROR_UNSUPPORTED,
                              "axis %" PRId64 " with batch_dims %" PRId64 " is not implemented",
                              axis, batch_dims);
    fv_value *indices = FV_EMIT(emitter, "Unsqueeze", fv_tflite_indices(layer, 1),
                                fv_emit_vector(emitter, FV_SHAPE(-1)));
    fv_value *output = FV_EMIT(emitter, "GatherND", fv_tflite_input(layer, 0), indices);
    fv_emit_int(emitter, "batch_dims", batch_dims);
    return output;
}

fv_value *fv_tflite_embedding_lookup(fv_tflite_layer *layer)
{
    fv_value *table = fv_tflite_input(layer, 1);
    return FV_EMIT(layer->emitter, "Gather", table, fv_tflite_indices(layer, 0));
}

fv_value *fv_tflite_dimensions(fv_tflite_layer *layer)
{
    return fv_emit_cast(layer->emitter, fv_tflite_plain(layer), layer->outputs[0]->type);
}

fv_value *fv_tflite_fill(fv_tflite_layer *layer)
{
    fv_value *filler = fv_tflite_input(layer, 1);
    return FV_EMIT(layer->emitter, "Expand", filler, fv_tflite_indices(layer, 0));
}

fv_value *fv_tflite_zeros_like(fv_tflite_layer *layer)
{
    fv_value *dims = FV_EMIT(layer->emitter, "Shape", fv_tflite_input(layer, 0));
    return FV_EMIT(layer->emitter, "Expand", fv_tflite_scalar(layer, 0), dims);
}

fv_value *fv_tflite_where(fv_tflite_layer *layer)
{
    return fv_emit_transpose(layer->emitter, fv_tflite_plain(layer), FV_SHAPE(1, 0));
}
