/* The layers of networks: convolutions, pools, normalisations and resizing. */
#include "base/checked.h"
#include "formats/tensorflow/import.h"

#include <inttypes.h>
#include <math.h>

static const char *const data_formats[] = {"NHWC", "NCHW", NULL};
static const char *const paddings[] = {
    [FV_NHWC_VALID] = "VALID", [FV_NHWC_SAME] = "SAME", [FV_NHWC_EXPLICIT] = "EXPLICIT", NULL};

static bool is_channels_first(fv_tf_call *call)
{
    return fv_tf_choice(call, "data_format", data_formats);
}

/* A list has `width` numbers for each of four axes; those of batch and channels must be neutral. */
static void take_spatial(fv_tf_call *call, const char *name, fv_shape list, int width,
                         int64_t *numbers)
{
    int first = is_channels_first(call) ? 2 : 1;
    int64_t neutral = width == 1;
    if (list.rank && list.rank != 4 * width)
        FV_TF_FAIL(call, FV_ERROR_FORMAT, "%s: expected %d numbers, found %d", name, 4 * width,
                   list.rank);
    for (int i = 0; i < 4 * width; i++) {
        int axis = i / width - first;
        int64_t number = list.rank ? list.dims[i] : neutral;
        if (axis == 0 || axis == 1)
            numbers[i % width * 2 + axis] = number;
        else if (number != neutral)
            FV_TF_REFUSE(call, "%s across the batch or the channels", name);
    }
}

static fv_nhwc_window read_window(fv_tf_call *call)
{
    fv_nhwc_window window = {.padding = (fv_nhwc_padding)fv_tf_choice(call, "padding", paddings),
                             .channels_first = is_channels_first(call)};
    take_spatial(call, "ksize", fv_tf_ints(call, "ksize"), 1, window.kernel);
    take_spatial(call, "strides", fv_tf_ints(call, "strides"), 1, window.strides);
    take_spatial(call, "dilations", fv_tf_ints(call, "dilations"), 1, window.dilations);
    take_spatial(call, "paddings", fv_tf_ints(call, "explicit_paddings"), 2, window.pads);
    return window;
}

/* TensorFlow's weights are height, width, inputs, outputs. Reversing all but the kernel's two axes
 * also suits a transposed convolution, whose inputs and outputs have changed places. */
static fv_value *reorder_weights(fv_tf_call *call, fv_value *weights, fv_nhwc_window *window)
{
    const fv_shape *shape = &call->inputs[1]->shape;
    if (shape->rank != 4 || shape->dims[0] < 0)
        return FV_TF_REFUSE(call, "with weights that are not a constant of 4 dimensions");
    window->kernel[0] = shape->dims[0];
    window->kernel[1] = shape->dims[1];
    return fv_emit_transpose(call->emitter, weights, FV_SHAPE(3, 2, 0, 1));
}

static fv_value *conv(fv_tf_call *call)
{
    fv_nhwc_window window = read_window(call);
    fv_value *weights = reorder_weights(call, call->inputs[1], &window);
    return fv_nhwc_conv(call->emitter, call->inputs[0], weights, NULL, 1, &window);
}

static fv_value *depthwise_conv(fv_tf_call *call)
{
    fv_nhwc_window window = read_window(call);
    fv_value *joined = fv_emit_reshape(call->emitter, call->inputs[1], FV_SHAPE(0, 0, 1, -1));
    fv_value *weights = reorder_weights(call, joined, &window);
    int64_t groups = call->inputs[1]->shape.dims[2];
    return fv_nhwc_conv(call->emitter, call->inputs[0], weights, NULL, groups, &window);
}

static fv_value *conv_transpose(fv_tf_call *call)
{
    fv_nhwc_window window = read_window(call);
    fv_value *weights = reorder_weights(call, call->inputs[1], &window);
    return fv_nhwc_conv_transpose(call->emitter, call->inputs[2], weights, NULL, call->inputs[0],
                                  &window);
}

static fv_value *pool(fv_tf_call *call)
{
    fv_nhwc_window window = read_window(call);
    fv_shape list;
    if (call->input_count > 1 && fv_nhwc_read_list(call->emitter, call->inputs[1], "ksize", &list))
        take_spatial(call, "ksize", list, 1, window.kernel);
    if (call->input_count > 2 &&
        fv_nhwc_read_list(call->emitter, call->inputs[2], "strides", &list))
        take_spatial(call, "strides", list, 1, window.strides);
    return fv_nhwc_pool(call->emitter, call->ours, call->inputs[0], &window);
}

static fv_value *bias_add(fv_tf_call *call)
{
    fv_emitter *emitter = call->emitter;
    fv_value *bias = call->inputs[1];
    if (is_channels_first(call))
        bias = fv_tf_lead_axes(emitter, bias, call->inputs[0], 1);
    return FV_EMIT(emitter, "Add", call->inputs[0], bias);
}

/* One Mul and one Add over the last axis, by constants that fold. `scale` may be NULL. */
static fv_value *normalise(fv_tf_call *call, fv_value *input, fv_value *const *parameters,
                           float epsilon)
{
    fv_emitter *emitter = call->emitter;
    fv_value *scale = parameters[0], *offset = parameters[1], *mean = parameters[2];
    fv_value *small = fv_emit_scalar(emitter, FV_TYPE_F32, epsilon);
    fv_value *deviation = FV_EMIT(emitter, "Sqrt", FV_EMIT(emitter, "Add", parameters[3], small));
    fv_value *factor = scale ? FV_EMIT(emitter, "Div", scale, deviation)
                             : FV_EMIT(emitter, "Reciprocal", deviation);
    fv_value *shift = FV_EMIT(emitter, "Sub", offset, FV_EMIT(emitter, "Mul", mean, factor));
    return FV_EMIT(emitter, "Add", FV_EMIT(emitter, "Mul", input, factor), shift);
}

static fv_value *mean_of_each_channel(fv_emitter *emitter, fv_value *input)
{
    return FV_EMIT(emitter, "ReduceMean", input, fv_emit_vector(emitter, FV_SHAPE(0, 1, 2)));
}

/* Layer and instance normalisation are written as batch normalisation in training mode. */
static fv_value *fused_batch_norm(fv_tf_call *call)
{
    fv_emitter *emitter = call->emitter;
    fv_type type = fv_tf_type(call, "T", FV_TYPE_F32);
    bool channels_first = is_channels_first(call);
    fv_value *input =
        channels_first ? fv_nhwc_from_nchw(emitter, call->inputs[0]) : call->inputs[0];
    if (type != FV_TYPE_F32)
        input = fv_emit_cast(emitter, input, FV_TYPE_F32);
    fv_value *parameters[] = {call->inputs[1], call->inputs[2], call->inputs[3], call->inputs[4]};
    if (fv_tf_bool(call, "is_training", true)) {
        input = FV_EMIT(emitter, "Sub", input, mean_of_each_channel(emitter, input));
        parameters[2] = fv_emit_scalar(emitter, FV_TYPE_F32, 0);
        parameters[3] = mean_of_each_channel(emitter, FV_EMIT(emitter, "Mul", input, input));
    }
    fv_value *output = normalise(call, input, parameters, fv_tf_float(call, "epsilon", 1e-4f));
    if (type != FV_TYPE_F32)
        output = fv_emit_cast(emitter, output, type);
    return channels_first ? fv_nhwc_to_nchw(emitter, output) : output;
}

static fv_value *global_batch_norm(fv_tf_call *call)
{
    fv_value *scale = fv_tf_bool(call, "scale_after_normalization", true) ? call->inputs[4] : NULL;
    fv_value *parameters[] = {scale, call->inputs[3], call->inputs[1], call->inputs[2]};
    return normalise(call, call->inputs[0], parameters, fv_tf_float(call, "variance_epsilon", 0));
}

static fv_value *local_response_norm(fv_tf_call *call)
{
    return fv_nhwc_normalize_response(call->emitter, call->inputs[0],
                                      fv_tf_int(call, "depth_radius", 5),
                                      fv_tf_float(call, "bias", 1), fv_tf_float(call, "alpha", 1),
                                      fv_tf_float(call, "beta", 0.5f));
}

static fv_value *resize(fv_tf_call *call, fv_value *input)
{
    return fv_nhwc_resize(call->emitter, input, call->inputs[1], call->ours,
                          fv_tf_bool(call, "align_corners", false),
                          fv_tf_bool(call, "half_pixel_centers", false));
}

static fv_value *resize_by_copying(fv_tf_call *call)
{
    return resize(call, call->inputs[0]);
}

static fv_value *resize_to_floats(fv_tf_call *call)
{
    bool is_float = fv_tf_type(call, "T", FV_TYPE_F32) == FV_TYPE_F32;
    return resize(call, is_float ? call->inputs[0]
                                 : fv_emit_cast(call->emitter, call->inputs[0], FV_TYPE_F32));
}

static fv_value *move_blocks(fv_tf_call *call)
{
    int64_t size = fv_tf_int(call, "block_size", 0);
    if (!is_channels_first(call))
        return fv_nhwc_move_blocks(call->emitter, call->ours, call->inputs[0], size);
    fv_value *output = FV_EMIT(call->emitter, call->ours, call->inputs[0]);
    fv_emit_int(call->emitter, "blocksize", size);
    return output;
}

static fv_value *space_to_batch(fv_tf_call *call)
{
    return fv_nhwc_space_to_batch(call->emitter, call->inputs[0], call->inputs[1], call->inputs[2]);
}

/* The Conv behind a translated NHWC convolution, if it has no padding, stride or dilation. */
static const fv_node *plain_conv_of(fv_tf_import *import, fv_tf_node *node)
{
    if (!fv_tf_is(node, "Conv2D") && !fv_tf_is(node, "DepthwiseConv2dNative"))
        return NULL;
    const fv_node *last = node->outputs[0]->producer;
    if (!fv_node_is(last, "Transpose"))
        return NULL;
    fv_nhwc_window window = read_window(&(fv_tf_call){import, &import->emitter, node});
    bool plain = window.padding == FV_NHWC_VALID && window.strides[0] == 1 &&
                 window.strides[1] == 1 && window.dilations[0] == 1 && window.dilations[1] == 1;
    return plain ? last->inputs[0]->producer : NULL;
}

static bool read_same_block(fv_tf_call *call, const fv_tf_node *spread, fv_shape *block)
{
    fv_shape other;
    return fv_tf_is(spread, "SpaceToBatchND") && !fv_tf_is_stand_in(spread->outputs[0]->producer) &&
           fv_nhwc_read_list(call->emitter, call->inputs[1], "the block shape", block) &&
           fv_nhwc_read_list(call->emitter, fv_tf_value(call->import, spread->links[1]),
                             "the block shape", &other) &&
           fv_shape_equal(block, &other);
}

/* TensorFlow spells a dilated convolution as SpaceToBatchND, a plain one and BatchToSpaceND. This
 * gives NULL where the last of those does not follow the other two. */
static fv_value *dilated_conv(fv_tf_call *call)
{
    fv_emitter *emitter = call->emitter;
    fv_tf_node *middle = call->node->links[0].node;
    const fv_node *plain = plain_conv_of(call->import, middle);
    fv_shape block;
    if (!plain || !read_same_block(call, middle->links[0].node, &block))
        return NULL;
    const fv_tf_link *spread = middle->links[0].node->links;
    const int64_t *kernel = fv_node_attribute(plain, "kernel_shape")->ints;
    fv_nhwc_window window = {{kernel[0], kernel[1]}, {1, 1}, {block.dims[0], block.dims[1]}};
    fv_value *added = fv_nhwc_indices(emitter, fv_tf_value(call->import, spread[2]));
    fv_value *kept = FV_EMIT(emitter, "Sub", added, fv_nhwc_indices(emitter, call->inputs[2]));
    fv_value *padded = fv_nhwc_pad_sides(emitter, fv_tf_value(call->import, spread[0]), kept);
    return fv_nhwc_conv(emitter, padded, plain->inputs[1], NULL, fv_node_int(plain, "group", 1),
                        &window);
}

static fv_value *batch_to_space(fv_tf_call *call)
{
    fv_value *dilated = dilated_conv(call);
    if (dilated)
        return dilated;
    return fv_nhwc_batch_to_space(call->emitter, call->inputs[0], call->inputs[1], call->inputs[2]);
}

/* The range is shifted a little, so that zero falls on a level. */
static fv_value *fake_quantise(fv_tf_call *call, float low, float high)
{
    fv_emitter *emitter = call->emitter;
    int64_t bits = fv_tf_int(call, "num_bits", 8);
    bool narrow = fv_tf_bool(call, "narrow_range", false);
    if (bits < 2 || bits > 8 || !(low < high))
        return FV_TF_REFUSE(call, "%" PRId64 " bits from %g to %g", bits, (double)low,
                            (double)high);
    float first = narrow, last = (float)((1 << bits) - 1), step = (high - low) / (last - first);
    float zero = fminf(fmaxf(roundf(first - low / step), first), last);
    fv_value *input = call->inputs[0];
    if (narrow || bits < 8)
        input = FV_EMIT(emitter, "Clip", input,
                        fv_emit_scalar(emitter, FV_TYPE_F32, (first - zero) * step),
                        fv_emit_scalar(emitter, FV_TYPE_F32, (last - zero) * step));
    fv_value *scale = fv_emit_scalar(emitter, FV_TYPE_F32, step);
    fv_value *zero_point = fv_emit_scalar(emitter, FV_TYPE_U8, zero);
    fv_value *levels = FV_EMIT(emitter, "QuantizeLinear", input, scale, zero_point);
    return FV_EMIT(emitter, "DequantizeLinear", levels, scale, zero_point);
}

static fv_value *fake_quantise_by_attributes(fv_tf_call *call)
{
    return fake_quantise(call, fv_tf_float(call, "min", -6), fv_tf_float(call, "max", 6));
}

static fv_value *fake_quantise_by_inputs(fv_tf_call *call)
{
    if (!fv_tf_is_one_number(call->inputs[1]) || !fv_tf_is_one_number(call->inputs[2]))
        return FV_TF_REFUSE(call, "with a range that is not constant");
    return fake_quantise(call, (float)fv_tf_number(call->inputs[1]),
                         (float)fv_tf_number(call->inputs[2]));
}

const fv_tf_operator fv_tf_layer_operators[] = {
    {"AvgPool", 1, pool, "AveragePool"},
    {"BatchNormWithGlobalNormalization", 5, global_batch_norm},
    {"BatchToSpaceND", 3, batch_to_space},
    {"BiasAdd", 2, bias_add},
    {"BiasAddV1", 2, bias_add},
    {"Conv2D", 2, conv},
    {"Conv2DBackpropInput", 3, conv_transpose},
    {"DepthToSpace", 1, move_blocks, "DepthToSpace"},
    {"DepthwiseConv2dNative", 2, depthwise_conv},
    {"FakeQuantWithMinMaxArgs", 1, fake_quantise_by_attributes},
    {"FakeQuantWithMinMaxVars", 3, fake_quantise_by_inputs},
    {"FusedBatchNorm", 5, fused_batch_norm},
    {"FusedBatchNormV2", 5, fused_batch_norm},
    {"FusedBatchNormV3", 5, fused_batch_norm},
    {"LRN", 1, local_response_norm},
    {"MaxPool", 1, pool, "MaxPool"},
    {"MaxPoolV2", 3, pool, "MaxPool"},
    {"ResizeBicubic", 2, resize_to_floats, "cubic"},
    {"ResizeBilinear", 2, resize_to_floats, "linear"},
    {"ResizeNearestNeighbor", 2, resize_by_copying, "nearest"},
    {"SpaceToBatchND", 3, space_to_batch},
    {"SpaceToDepth", 1, move_blocks, "SpaceToDepth"},
    {0},
};
