/* Convolutions and pools. */
#include "formats/openvino/layer.h"

#include <float.h>

typedef enum padding { PAD_EXPLICIT, PAD_UNSET, PAD_VALID, PAD_UPPER, PAD_LOWER } padding;

/* Each list has a number for each spatial axis. */
typedef struct window {
    padding mode;
    fv_shape strides, dilations, before, after;
} window;

static fv_shape spatial_list(fv_ir_layer *layer, const char *name, int64_t otherwise)
{
    fv_shape list = fv_ir_ints(layer, name);
    int rank = fv_ir_rank(layer, 0) - 2;
    if (list.rank && list.rank != rank) {
        fv_phrase expected = {""};
        fv_phrase_append(&expected, "%d numbers for %s, found %d", rank, name, list.rank);
        fv_ir_malformed(layer, expected.text);
    }
    return list.rank == rank ? list : fv_ir_repeat(otherwise, rank);
}

static window read_window(fv_ir_layer *layer)
{
    padding mode = (padding)FV_IR_CHOICE(layer, "auto_pad", "explicit", "notset", "valid",
                                         "same_upper", "same_lower");
    fv_shape zeros = fv_ir_repeat(0, fv_ir_rank(layer, 0) - 2);
    bool stated = mode <= PAD_UNSET;
    return (window){mode, spatial_list(layer, "strides", 1), spatial_list(layer, "dilations", 1),
                    stated ? spatial_list(layer, "pads_begin", 0) : zeros,
                    stated ? spatial_list(layer, "pads_end", 0) : zeros};
}

static void set_window(fv_emitter *out, const window *area)
{
    fv_shape pads = area->before, ones = fv_ir_repeat(1, area->dilations.rank);
    for (int i = 0; i < area->after.rank; i++)
        fv_ir_append(out, &pads, area->after.dims[i]);
    fv_emit_ints(out, "strides", area->strides);
    if (!fv_shape_equal(&area->dilations, &ones))
        fv_emit_ints(out, "dilations", area->dilations);
    if (area->mode >= PAD_UPPER)
        fv_emit_string(out, "auto_pad", area->mode == PAD_UPPER ? "SAME_UPPER" : "SAME_LOWER");
    else
        fv_emit_ints(out, "pads", pads);
}

/* Pads or crops the spatial axes. */
static fv_value *pad_space(fv_emitter *out, fv_value *input, fv_value *before, fv_value *after,
                           fv_value *filler)
{
    fv_value *none = fv_emit_vector(out, FV_SHAPE(0, 0));
    return FV_EMIT(out, "Pad", input, FV_EMIT_CONCAT(out, 0, none, before, none, after), filler);
}

/* The weights of a layer with groups have an axis for those, which ONNX joins with the next. */
static fv_value *convolve(fv_ir_layer *layer, const window *area)
{
    fv_emitter *out = layer->emitter;
    const fv_shape *shape = &layer->input_ports[1].shape;
    fv_value *weights = layer->inputs[1];
    int64_t groups = 1;
    if (!strncmp(layer->rule->type, "Group", strlen("Group"))) {
        groups = shape->dims[0];
        if (groups == FV_DIM_ANY)
            return fv_ir_refuse(layer, "an open number of groups");
        fv_shape joined = FV_SHAPE(-1);
        for (int axis = 2; axis < shape->rank; axis++)
            fv_ir_append(out, &joined, shape->dims[axis]);
        weights = fv_emit_reshape(out, weights, joined);
    }
    fv_value *result = FV_EMIT(out, layer->rule->operator_name, layer->inputs[0], weights);
    fv_emit_int(out, "group", groups);
    set_window(out, area);
    return result;
}

static fv_value *convolution(fv_ir_layer *layer)
{
    window area = read_window(layer);
    return convolve(layer, &area);
}

/* Automatic padding means none, unless an input gives the output's size. That may be computed, so
 * the whole result is then cut to it. Unlike in ONNX, same_upper cuts the odd cell in front. */
static fv_value *transposed_convolution(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    window stated = read_window(layer), area = stated;
    area.mode = PAD_EXPLICIT;
    if (layer->inputs[2])
        area.before = area.after = fv_ir_repeat(0, area.strides.rank);
    fv_value *whole = convolve(layer, &area);
    fv_emit_ints(out, "output_padding", spatial_list(layer, "output_padding", 0));
    if (!layer->inputs[2])
        return whole;

    fv_value *size = fv_ir_dims(out, whole, 2, FV_MAX_RANK);
    fv_value *growth = FV_EMIT(out, "Sub", fv_ir_list(layer, 2), size);
    fv_value *before = FV_EMIT(out, "Neg", fv_emit_vector(out, stated.before));
    if (stated.mode >= PAD_UPPER) {
        fv_value *loss = FV_EMIT(out, "Min", growth, fv_emit_scalar(out, FV_TYPE_I64, 0));
        fv_value *half = FV_EMIT(out, "Div", loss, fv_emit_scalar(out, FV_TYPE_I64, 2));
        before = stated.mode == PAD_LOWER ? half : FV_EMIT(out, "Sub", loss, half);
    }
    return pad_space(out, whole, before, FV_EMIT(out, "Sub", growth, before), NULL);
}

static fv_value *deformable_convolution(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    window area = read_window(layer);
    if (!fv_ir_flag(layer, "bilinear_interpolation_pad", false) || area.mode >= PAD_UPPER)
        return fv_ir_refuse(layer, "automatic padding, or without bilinear_interpolation_pad");
    fv_value **in = layer->inputs;
    fv_value *result = FV_EMIT(out, "DeformConv", in[0], in[2], in[1], NULL, in[3]);
    fv_emit_int(out, "group", fv_ir_int(layer, "group", 1));
    fv_emit_int(out, "offset_group", fv_ir_int(layer, "deformable_group", 1));
    set_window(out, &area);
    return result;
}

enum { ROUND_FLOOR, ROUND_CEIL, ROUND_CEIL_TORCH };

/* ONNX's ceil mode drops a last window that starts past the input, as only "ceil_torch" does here,
 * and never counts cells beyond the padding into an average. Where either would matter, this widens
 * the padding so that rounding down gives OpenVINO's windows. */
static bool pad_in_place_of_ceil(window *area, const fv_shape *kernel, int rounding,
                                 bool counts_padding)
{
    window wider = *area;
    bool needed = counts_padding;
    for (int i = 0; i < kernel->rank; i++) {
        int64_t reach = (kernel->dims[i] - 1) * area->dilations.dims[i];
        int64_t after = area->after.dims[i] + area->strides.dims[i] - 1;
        wider.after.dims[i] = rounding == ROUND_CEIL ? after : fv_min(after, reach);
        needed |= wider.after.dims[i] > reach;
    }
    if (needed)
        *area = wider;
    return needed;
}

static fv_value *pool(fv_ir_layer *layer, window area, bool counts_padding)
{
    fv_emitter *out = layer->emitter;
    fv_shape kernel = spatial_list(layer, "kernel", 0);
    int rounding = FV_IR_CHOICE(layer, "rounding_type", "floor", "ceil", "ceil_torch");
    bool rounds_up = rounding != ROUND_FLOOR && area.mode < PAD_UPPER &&
                     !pad_in_place_of_ceil(&area, &kernel, rounding, counts_padding);
    fv_value *result = fv_emit_node(out, layer->rule->operator_name, layer->inputs, 1,
                                    1 + layer->output_ports[1].used);
    fv_emit_ints(out, "kernel_shape", kernel);
    fv_emit_int(out, "ceil_mode", rounds_up);
    set_window(out, &area);
    return result;
}

/* Without padding, OpenVINO averages the input's own cells whatever the layer says. */
static fv_value *average_pool(fv_ir_layer *layer)
{
    window area = read_window(layer);
    bool padded = area.mode >= PAD_UPPER;
    for (int i = 0; i < area.before.rank; i++)
        padded |= area.before.dims[i] || area.after.dims[i];
    bool excludes = fv_ir_flag(layer, "exclude-pad", fv_ir_flag(layer, "exclude_pad", false));
    fv_value *result = pool(layer, area, padded && !excludes);
    fv_emit_int(layer->emitter, "count_include_pad", padded && !excludes);
    return result;
}

/* ONNX's indices count through the whole tensor, and OpenVINO's start again before `axis`. */
static fv_value *max_pool(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_value *result = pool(layer, read_window(layer), false);
    if (!layer->output_ports[1].used || out->status)
        return result;
    fv_value *indices = out->node->outputs[1];
    int axis = fv_ir_axis(layer, fv_ir_int(layer, "axis", 0));
    fv_value *span =
        FV_EMIT(out, "ReduceProd", fv_ir_dims(out, layer->inputs[0], axis, FV_MAX_RANK));
    layer->outputs[1] = fv_ir_as_output(layer, 1, FV_EMIT(out, "Mod", indices, span), FV_TYPE_I64);
    return result;
}

/* Whether input i is in the window of output o, as a matrix [i, o]: so it is where the two overlap
 * once both axes are stretched to one length. */
static fv_value *adaptive_windows(fv_emitter *out, fv_value *inputs, fv_value *outputs)
{
    fv_value *rows = fv_ir_unsqueeze(out, fv_ir_count_to(out, inputs), FV_SHAPE(1));
    fv_value *cell = FV_EMIT(out, "Mul", rows, outputs);
    fv_value *span = FV_EMIT(out, "Mul", fv_ir_count_to(out, outputs), inputs);
    fv_value *ends_after = FV_EMIT(out, "Greater", FV_EMIT(out, "Add", cell, outputs), span);
    fv_value *starts_before = FV_EMIT(out, "Less", cell, FV_EMIT(out, "Add", span, inputs));
    return FV_EMIT(out, "And", ends_after, starts_before);
}

static fv_value *pool_last_axis(fv_ir_layer *layer, fv_value *x, fv_value *windows, bool average)
{
    fv_emitter *out = layer->emitter;
    if (average) {
        fv_value *ones = fv_emit_cast(out, windows, layer->input_ports[0].type);
        fv_value *counts = FV_EMIT(out, "ReduceSum", ones, fv_emit_vector(out, FV_SHAPE(0)));
        return FV_EMIT(out, "MatMul", x, FV_EMIT(out, "Div", ones, counts));
    }
    fv_value *column = fv_ir_unsqueeze(out, x, FV_SHAPE(-1));
    fv_value *masked = FV_EMIT(out, "Where", windows, column, fv_ir_scalar(layer, -FLT_MAX));
    fv_value *maxima = FV_EMIT(out, "ReduceMax", masked, fv_emit_vector(out, FV_SHAPE(-2)));
    fv_emit_int(out, "keepdims", 0);
    return maxima;
}

static fv_value *adaptive_pool(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    int rank = fv_ir_rank(layer, 0);
    fv_value *x = layer->inputs[0];
    fv_shape ones = fv_ir_repeat(1, rank - 2);
    fv_shape known = layer->inputs[1]->constant ? fv_ir_constant_ints(layer, 1) : (fv_shape){0};
    if (fv_shape_equal(&known, &ones))
        return FV_EMIT(out, layer->rule->operator_name, x);

    bool average = !strcmp(layer->rule->operator_name, "GlobalAveragePool");
    fv_value *sizes = fv_ir_list(layer, 1);
    for (int axis = rank - 1; axis >= 2; axis--) {
        fv_value *size = FV_EMIT(out, "Gather", sizes, fv_emit_scalar(out, FV_TYPE_I64, axis - 2));
        x = pool_last_axis(layer, x, adaptive_windows(out, fv_ir_dim(out, x, -1), size), average);
        x = fv_ir_move_axes(out, x, rank, rank - 1, 1, 2);
    }
    return x;
}

const fv_ir_rule fv_ir_window_rules[] = {
    {"AdaptiveAvgPool", 2, 2, adaptive_pool, "GlobalAveragePool"},
    {"AdaptiveMaxPool", 2, 2, adaptive_pool, "GlobalMaxPool"},
    {"AvgPool", 1, 1, average_pool, "AveragePool"},
    {"Convolution", 2, 2, convolution, "Conv"},
    {"ConvolutionBackpropData", 2, 3, transposed_convolution, "ConvTranspose"},
    {"DeformableConvolution", 3, 4, deformable_convolution},
    {"GroupConvolution", 2, 2, convolution, "Conv"},
    {"GroupConvolutionBackpropData", 2, 3, transposed_convolution, "ConvTranspose"},
    {"MaxPool", 1, 1, max_pool, "MaxPool"},
    {0},
};
