/* Translations of TFLite's elementwise operators and reductions. Where an operator has a single
 * option, that is field 0. */
#include "formats/tflite/import.h"

enum { CUMSUM_EXCLUSIVE, CUMSUM_REVERSE };

fv_value *fv_tflite_plain(fv_tflite_layer *layer)
{
    return fv_emit_node(layer->emitter, layer->target, fv_tflite_all_inputs(layer),
                        layer->input_count, 1);
}

fv_value *fv_tflite_binary(fv_tflite_layer *layer)
{
    return fv_tflite_activate(layer, fv_tflite_plain(layer), 0);
}

static fv_value *clip(fv_tflite_layer *layer, double low, double high)
{
    return FV_EMIT(layer->emitter, "Clip", fv_tflite_input(layer, 0), fv_tflite_scalar(layer, low),
                   fv_tflite_scalar(layer, high));
}

fv_value *fv_tflite_relu6(fv_tflite_layer *layer)
{
    return clip(layer, 0, 6);
}

fv_value *fv_tflite_relu_0_to_1(fv_tflite_layer *layer)
{
    return clip(layer, 0, 1);
}

fv_value *fv_tflite_relu_n1_to_1(fv_tflite_layer *layer)
{
    return clip(layer, -1, 1);
}

fv_value *fv_tflite_leaky_relu(fv_tflite_layer *layer)
{
    fv_value *output = fv_tflite_plain(layer);
    fv_emit_float(layer->emitter, "alpha", fv_flat_float(layer->options, 0));
    return output;
}

fv_value *fv_tflite_gelu(fv_tflite_layer *layer)
{
    fv_value *output = fv_tflite_plain(layer);
    if (fv_tflite_byte(layer, 0))
        fv_emit_string(layer->emitter, "approximate", "tanh");
    return output;
}

fv_value *fv_tflite_softmax(fv_tflite_layer *layer)
{
    fv_value *input = fv_tflite_input(layer, 0);
    float beta = fv_flat_float(layer->options, 0);
    if (beta != 1)
        input = FV_EMIT(layer->emitter, "Mul", input, fv_tflite_scalar(layer, beta));
    return FV_EMIT(layer->emitter, "Softmax", input);
}

fv_value *fv_tflite_square(fv_tflite_layer *layer)
{
    fv_value *input = fv_tflite_input(layer, 0);
    return FV_EMIT(layer->emitter, "Mul", input, input);
}

fv_value *fv_tflite_squared_difference(fv_tflite_layer *layer)
{
    fv_value *difference = fv_tflite_plain(layer);
    return FV_EMIT(layer->emitter, "Mul", difference, difference);
}

fv_value *fv_tflite_rsqrt(fv_tflite_layer *layer)
{
    return FV_EMIT(layer->emitter, "Reciprocal", fv_tflite_plain(layer));
}

fv_value *fv_tflite_floor_div(fv_tflite_layer *layer)
{
    fv_value *a = fv_tflite_input(layer, 0), *b = fv_tflite_input(layer, 1);
    return fv_emit_floor_divide(layer->emitter, a, b, fv_type_is_float(fv_tflite_real_type(layer)));
}

fv_value *fv_tflite_floor_mod(fv_tflite_layer *layer)
{
    fv_value *a = fv_tflite_input(layer, 0), *b = fv_tflite_input(layer, 1);
    return fv_emit_floor_modulo(layer->emitter, a, b, fv_type_is_float(fv_tflite_real_type(layer)));
}

fv_value *fv_tflite_not_equal(fv_tflite_layer *layer)
{
    return FV_EMIT(layer->emitter, "Not", fv_tflite_plain(layer));
}

/* Unlike SELECT_V2, it takes a vector of conditions to be for the first axis. */
fv_value *fv_tflite_select(fv_tflite_layer *layer)
{
    fv_value *condition = fv_tflite_input(layer, 0);
    fv_shape column = {fv_tflite_shape(layer, 1, -1).rank, {-1, 1, 1, 1, 1, 1, 1, 1}};
    if (fv_tflite_shape(layer, 0, -1).rank == 1 && column.rank > 1)
        condition = fv_emit_reshape(layer->emitter, condition, column);
    fv_value *chosen = fv_tflite_input(layer, 1);
    return FV_EMIT(layer->emitter, "Where", condition, chosen, fv_tflite_input(layer, 2));
}

fv_value *fv_tflite_cast(fv_tflite_layer *layer)
{
    return fv_emit_cast(layer->emitter, fv_tflite_input(layer, 0), layer->outputs[0]->type);
}

/* QUANTIZE, DEQUANTIZE and DENSIFY: reading the input and setting the output do the work, but for
 * widening FP16 weights. */
fv_value *fv_tflite_convert(fv_tflite_layer *layer)
{
    const fv_tflite_tensor *input = layer->inputs[0];
    fv_type type = fv_tflite_real_type(layer);
    fv_value *value = fv_tflite_input(layer, 0);
    bool ready = layer->keeps_integers || input->scales.count || input->type == type;
    return ready ? value : fv_emit_cast(layer->emitter, value, type);
}

/* An axis may be listed twice, and an empty list reduces nothing. */
static fv_value *reduce(fv_tflite_layer *layer, fv_value *input)
{
    fv_shape listed = fv_tflite_list(layer, 1, "the axes"), axes = {0};
    int rank = layer->inputs[0]->shape.rank;
    for (int i = 0; i < listed.rank; i++) {
        int64_t axis = listed.dims[i] < 0 ? listed.dims[i] + rank : listed.dims[i];
        bool repeated = false;
        for (int j = 0; j < axes.rank; j++)
            repeated |= axes.dims[j] == axis;
        if (!repeated)
            axes.dims[axes.rank++] = axis;
    }
    if (!axes.rank)
        return input;
    fv_value *output =
        FV_EMIT(layer->emitter, layer->target, input, fv_emit_vector(layer->emitter, axes));
    fv_emit_int(layer->emitter, "keepdims", fv_tflite_byte(layer, 0) != 0);
    return output;
}

fv_value *fv_tflite_reduce(fv_tflite_layer *layer)
{
    return reduce(layer, fv_tflite_input(layer, 0));
}

fv_value *fv_tflite_reduce_booleans(fv_tflite_layer *layer)
{
    fv_value *numbers = fv_emit_cast(layer->emitter, fv_tflite_input(layer, 0), FV_TYPE_I32);
    return fv_emit_cast(layer->emitter, reduce(layer, numbers), FV_TYPE_BOOL);
}

fv_value *fv_tflite_arg(fv_tflite_layer *layer)
{
    int64_t axis = fv_tflite_axis(layer, 1);
    fv_value *indices = FV_EMIT(layer->emitter, layer->target, fv_tflite_input(layer, 0));
    fv_emit_int(layer->emitter, "axis", axis);
    fv_emit_int(layer->emitter, "keepdims", 0);
    return fv_emit_cast(layer->emitter, indices, layer->outputs[0]->type);
}

fv_value *fv_tflite_top_k(fv_tflite_layer *layer)
{
    fv_emitter *emitter = layer->emitter;
    fv_value *count = fv_emit_reshape(emitter, fv_tflite_indices(layer, 1), FV_SHAPE(1));
    fv_value *values =
        fv_emit_node(emitter, "TopK", (fv_value *[]){fv_tflite_input(layer, 0), count}, 2, 2);
    if (values && layer->output_count > 1)
        fv_tflite_set_output(
            layer, 1, fv_emit_cast(emitter, emitter->node->outputs[1], layer->outputs[1]->type));
    return values;
}

fv_value *fv_tflite_cumsum(fv_tflite_layer *layer)
{
    fv_value *output = fv_tflite_plain(layer);
    fv_emit_int(layer->emitter, "exclusive", fv_tflite_byte(layer, CUMSUM_EXCLUSIVE));
    fv_emit_int(layer->emitter, "reverse", fv_tflite_byte(layer, CUMSUM_REVERSE));
    return output;
}
