/* Translations of TFLite's convolutions, pools, matrix products, resizes and normalisations. */
#include "formats/tflite/import.h"

#include "tensor/element.h"

/* The options of every operator with a window begin alike. Widths come before heights. */
enum { WINDOW_PADDING, WINDOW_STRIDE_WIDTH, WINDOW_STRIDE_HEIGHT };
enum { CONV_ACTIVATION = 3, CONV_DILATIONS };
enum { DEPTHWISE_MULTIPLIER = 3, DEPTHWISE_ACTIVATION, DEPTHWISE_DILATIONS };
enum { POOL_WIDTH = 3, POOL_HEIGHT, POOL_ACTIVATION };
enum { DENSE_ACTIVATION, DENSE_WEIGHTS_FORMAT, DENSE_KEEPS_AXES };
enum { BILINEAR_ALIGNS_CORNERS = 2, BILINEAR_CENTRES };
enum { NEAREST_ALIGNS_CORNERS, NEAREST_CENTRES };
enum { RESPONSE_RADIUS, RESPONSE_BIAS, RESPONSE_ALPHA, RESPONSE_BETA };
enum { PADDING_SAME, PADDING_VALID };

static fv_nhwc_window make_window(fv_tflite_layer *layer, int64_t padding, int64_t height,
                                  int64_t width)
{
    if (padding != PADDING_SAME && padding != PADDING_VALID)
        (void)FV_TFLITE_FAIL(layer->emitter, FV_ERROR_FORMAT, "its padding is not SAME or VALID");
    return (fv_nhwc_window){
        .kernel = {height, width},
        .strides = {fv_tflite_int(layer, WINDOW_STRIDE_HEIGHT),
                    fv_tflite_int(layer, WINDOW_STRIDE_WIDTH)},
        .dilations = {1, 1},
        .padding = padding == PADDING_SAME ? FV_NHWC_SAME : FV_NHWC_VALID,
    };
}

/* Every kind of convolution has its weights in input 1, with height and width in the middle. */
static fv_nhwc_window conv_window(fv_tflite_layer *layer, int64_t padding)
{
    fv_shape weights = fv_tflite_shape(layer, 1, 4);
    return make_window(layer, padding, weights.dims[1], weights.dims[2]);
}

static fv_value *convolve(fv_tflite_layer *layer, fv_shape order, int64_t groups, int dilations)
{
    fv_nhwc_window window = conv_window(layer, fv_tflite_byte(layer, WINDOW_PADDING));
    window.dilations[0] = fv_flat_int(layer->options, dilations + 1, 4, 1);
    window.dilations[1] = fv_flat_int(layer->options, dilations, 4, 1);
    fv_value *input = fv_tflite_input(layer, 0);
    fv_value *weights = fv_tflite_permuted_input(layer, 1, order);
    return fv_nhwc_conv(layer->emitter, input, weights, fv_tflite_optional_input(layer, 2), groups,
                        &window);
}

/* 0 where the file does not say. */
static int64_t input_channels(const fv_tflite_layer *layer)
{
    const fv_shape *shape = &layer->inputs[0]->shape;
    return shape->rank == 4 && shape->dims[3] > 0 ? shape->dims[3] : 0;
}

fv_value *fv_tflite_conv(fv_tflite_layer *layer)
{
    int64_t group_size = fv_tflite_shape(layer, 1, 4).dims[3], channels = input_channels(layer);
    int64_t groups = group_size > 0 && channels > group_size ? channels / group_size : 1;
    fv_value *output = convolve(layer, FV_SHAPE(0, 3, 1, 2), groups, CONV_DILATIONS);
    return fv_tflite_activate(layer, output, CONV_ACTIVATION);
}

/* LiteRT goes by the shapes, so newer converters need not set the multiplier. */
fv_value *fv_tflite_depthwise_conv(fv_tflite_layer *layer)
{
    int64_t groups = input_channels(layer), multiplier = fv_tflite_int(layer, DEPTHWISE_MULTIPLIER);
    if (!groups)
        groups = fv_tflite_shape(layer, 1, 4).dims[3] / (multiplier > 0 ? multiplier : 1);
    fv_value *output = convolve(layer, FV_SHAPE(3, 0, 1, 2), groups, DEPTHWISE_DILATIONS);
    return fv_tflite_activate(layer, output, DEPTHWISE_ACTIVATION);
}

fv_value *fv_tflite_transpose_conv(fv_tflite_layer *layer)
{
    fv_nhwc_window window = conv_window(layer, fv_tflite_byte(layer, WINDOW_PADDING));
    fv_value *shape = fv_tflite_indices(layer, 0), *input = fv_tflite_input(layer, 2);
    fv_value *weights = fv_tflite_permuted_input(layer, 1, FV_SHAPE(3, 0, 1, 2));
    fv_value *output = fv_nhwc_conv_transpose(layer->emitter, input, weights,
                                              fv_tflite_optional_input(layer, 3), shape, &window);
    return fv_tflite_activate(layer, output, CONV_ACTIVATION);
}

/* MediaPipe's rule. With `last` the input's last index, the size is last * stride + kernel, less
 * max(0, kernel - 1 - last % stride) for SAME. Only the height and width of the result count. */
static fv_value *mediapipe_shape(fv_emitter *emitter, fv_value *input, const fv_nhwc_window *window)
{
    fv_value *one = fv_emit_scalar(emitter, FV_TYPE_I64, 1);
    fv_value *kernel =
        fv_emit_vector(emitter, FV_SHAPE(1, window->kernel[0], window->kernel[1], 1));
    fv_value *strides =
        fv_emit_vector(emitter, FV_SHAPE(1, window->strides[0], window->strides[1], 1));
    fv_value *last = FV_EMIT(emitter, "Sub", FV_EMIT(emitter, "Shape", input), one);
    if (window->padding == FV_NHWC_SAME) {
        fv_value *reach = FV_EMIT(emitter, "Add", FV_EMIT(emitter, "Mod", last, strides), one);
        kernel = FV_EMIT(emitter, "Min", kernel, reach);
    }
    return FV_EMIT(emitter, "Add", FV_EMIT(emitter, "Mul", last, strides), kernel);
}

/* MediaPipe's Convolution2DTransposeBias. Its options are a C struct, whose padding counts from 1.
 */
fv_value *fv_tflite_transpose_conv_bias(fv_tflite_layer *layer)
{
    int32_t options[3];
    if (layer->custom_options.size < sizeof options)
        return FV_TFLITE_FAIL(layer->emitter, FV_ERROR_FORMAT,
                              "expected %zu bytes of options, found %zu", sizeof options,
                              layer->custom_options.size);
    memcpy(options, layer->custom_options.data, sizeof options);
    fv_nhwc_window window = conv_window(layer, (int64_t)options[WINDOW_PADDING] - 1);
    window.strides[0] = options[WINDOW_STRIDE_HEIGHT];
    window.strides[1] = options[WINDOW_STRIDE_WIDTH];
    fv_value *input = fv_tflite_input(layer, 0);
    fv_value *shape = mediapipe_shape(layer->emitter, input, &window);
    fv_value *weights = fv_tflite_permuted_input(layer, 1, FV_SHAPE(3, 0, 1, 2));
    return fv_nhwc_conv_transpose(layer->emitter, input, weights, fv_tflite_input(layer, 2), shape,
                                  &window);
}

fv_value *fv_tflite_pool(fv_tflite_layer *layer)
{
    fv_nhwc_window window =
        make_window(layer, fv_tflite_byte(layer, WINDOW_PADDING), fv_tflite_int(layer, POOL_HEIGHT),
                    fv_tflite_int(layer, POOL_WIDTH));
    fv_value *output =
        fv_nhwc_pool(layer->emitter, layer->target, fv_tflite_input(layer, 0), &window);
    return fv_tflite_activate(layer, output, POOL_ACTIVATION);
}

fv_value *fv_tflite_fully_connected(fv_tflite_layer *layer)
{
    fv_emitter *emitter = layer->emitter;
    if (fv_tflite_byte(layer, DENSE_WEIGHTS_FORMAT))
        return FV_TFLITE_FAIL(emitter, FV_ERROR_UNSUPPORTED,
                              "shuffled weights are not implemented");
    int64_t depth = fv_tflite_shape(layer, 1, 2).dims[1];
    const fv_shape *shape = &layer->inputs[0]->shape;
    fv_value *input = fv_tflite_input(layer, 0), *bias = fv_tflite_optional_input(layer, 2);
    fv_value *output;
    if (fv_tflite_byte(layer, DENSE_KEEPS_AXES) && shape->rank != 2) {
        output =
            FV_EMIT(emitter, "MatMul", input, fv_tflite_permuted_input(layer, 1, FV_SHAPE(1, 0)));
        output = bias ? FV_EMIT(emitter, "Add", output, bias) : output;
    } else {
        if (shape->rank != 2 || shape->dims[1] != depth)
            input = fv_emit_reshape(emitter, input, FV_SHAPE(-1, depth));
        fv_value *inputs[] = {input, fv_tflite_input(layer, 1), bias};
        output = fv_emit_node(emitter, "Gemm", inputs, bias ? 3 : 2, 1);
        fv_emit_int(emitter, "transB", 1);
    }
    return fv_tflite_activate(layer, output, DENSE_ACTIVATION);
}

/* Options 0 and 1 say whether inputs 0 and 1 have their last two axes swapped. */
static fv_value *matrix(fv_tflite_layer *layer, int index)
{
    if (!fv_tflite_byte(layer, index))
        return fv_tflite_input(layer, (size_t)index);
    int rank = fv_tflite_shape(layer, (size_t)index, -1).rank;
    if (rank < 2)
        return FV_TFLITE_FAIL(layer->emitter, FV_ERROR_SHAPE,
                              "expected 2 or more axes in input %d, found %d", index, rank);
    fv_shape order = {rank, {0, 1, 2, 3, 4, 5, 6, 7}};
    order.dims[rank - 2] = rank - 1;
    order.dims[rank - 1] = rank - 2;
    return fv_tflite_permuted_input(layer, (size_t)index, order);
}

fv_value *fv_tflite_batch_matmul(fv_tflite_layer *layer)
{
    fv_value *left = matrix(layer, 0);
    return FV_EMIT(layer->emitter, "MatMul", left, matrix(layer, 1));
}

static fv_value *resize(fv_tflite_layer *layer, const char *mode, int aligns_corners, int centres)
{
    fv_value *input = fv_tflite_input(layer, 0);
    return fv_nhwc_resize(layer->emitter, input, fv_tflite_indices(layer, 1), mode,
                          fv_tflite_byte(layer, aligns_corners), fv_tflite_byte(layer, centres));
}

fv_value *fv_tflite_resize_bilinear(fv_tflite_layer *layer)
{
    return resize(layer, "linear", BILINEAR_ALIGNS_CORNERS, BILINEAR_CENTRES);
}

/* Whether, at the file's sizes, a position falls on the edge of a source by other than a whole
 * factor. */
static bool meets_an_edge(fv_tflite_layer *layer, bool is_centred)
{
    enum { LONGEST = 1 << 14 };
    const fv_value *size = fv_tflite_indices(layer, 1);
    fv_shape from = fv_tflite_shape(layer, 0, -1);
    bool is_known =
        from.rank == 4 && size && size->constant && fv_tensor_count(size->constant) == 2;
    for (int axis = 0; is_known && axis < 2; axis++) {
        int64_t in = from.dims[1 + axis],
                out = fv_load_integer(fv_tensor_view(size->constant), axis);
        bool may = in > 0 && in < LONGEST && out > 0 && out < LONGEST && out % in;
        for (int64_t twice = is_centred ? 1 : 2; may && twice < 2 * out; twice += 2)
            if (twice * in % (2 * out) == 0)
                return true;
    }
    return false;
}

fv_value *fv_tflite_resize_nearest(fv_tflite_layer *layer)
{
    bool is_centred = fv_tflite_byte(layer, NEAREST_CENTRES);
    if (!fv_tflite_byte(layer, NEAREST_ALIGNS_CORNERS) && meets_an_edge(layer, is_centred)) {
        fv_value *input = fv_tflite_input(layer, 0);
        return fv_nhwc_pick_nearest(layer->emitter, input, fv_tflite_indices(layer, 1), is_centred);
    }
    return resize(layer, "nearest", NEAREST_ALIGNS_CORNERS, NEAREST_CENTRES);
}

fv_value *fv_tflite_move_blocks(fv_tflite_layer *layer)
{
    return fv_nhwc_move_blocks(layer->emitter, layer->target, fv_tflite_input(layer, 0),
                               fv_tflite_int(layer, 0));
}

fv_value *fv_tflite_space_to_batch(fv_tflite_layer *layer)
{
    fv_value *input = fv_tflite_input(layer, 0), *block = fv_tflite_indices(layer, 1);
    return fv_nhwc_space_to_batch(layer->emitter, input, block, fv_tflite_indices(layer, 2));
}

fv_value *fv_tflite_batch_to_space(fv_tflite_layer *layer)
{
    fv_value *input = fv_tflite_input(layer, 0), *block = fv_tflite_indices(layer, 1);
    return fv_nhwc_batch_to_space(layer->emitter, input, block, fv_tflite_indices(layer, 2));
}

fv_value *fv_tflite_l2_normalization(fv_tflite_layer *layer)
{
    const double least_norm = 1e-6;
    fv_emitter *emitter = layer->emitter;
    fv_value *input = fv_tflite_input(layer, 0);
    fv_value *norm = FV_EMIT(emitter, "ReduceL2", input, fv_emit_vector(emitter, FV_SHAPE(-1)));
    norm = FV_EMIT(emitter, "Max", norm, fv_tflite_scalar(layer, least_norm));
    return fv_tflite_activate(layer, FV_EMIT(emitter, "Div", input, norm), 0);
}

fv_value *fv_tflite_local_response_normalization(fv_tflite_layer *layer)
{
    fv_flat_table options = layer->options;
    return fv_nhwc_normalize_response(
        layer->emitter, fv_tflite_input(layer, 0), fv_tflite_int(layer, RESPONSE_RADIUS),
        fv_flat_float(options, RESPONSE_BIAS), fv_flat_float(options, RESPONSE_ALPHA),
        fv_flat_float(options, RESPONSE_BETA));
}
