/* TensorFlow's and TFLite's operations on pictures. */
#include "formats/nhwc.h"

#include "base/checked.h"

#include <inttypes.h>
#include <string.h>

fv_value *fv_nhwc_to_nchw(fv_emitter *emitter, fv_value *input)
{
    return fv_emit_transpose(emitter, input, FV_SHAPE(0, 3, 1, 2));
}

fv_value *fv_nhwc_from_nchw(fv_emitter *emitter, fv_value *input)
{
    return fv_emit_transpose(emitter, input, FV_SHAPE(0, 2, 3, 1));
}

static bool check_pair(fv_emitter *emitter, const char *what, const int64_t *pair)
{
    if (!emitter->status &&
        (pair[0] < 1 || pair[0] > INT32_MAX || pair[1] < 1 || pair[1] > INT32_MAX))
        emitter->status =
            FV_FAIL(FV_ERROR_FORMAT, "%s: expected 1 to %d, found %" PRId64 " and %" PRId64, what,
                    INT32_MAX, pair[0], pair[1]);
    return !emitter->status;
}

static bool check_window(fv_emitter *emitter, const fv_nhwc_window *window)
{
    return check_pair(emitter, "kernel size", window->kernel) &&
           check_pair(emitter, "strides", window->strides) &&
           check_pair(emitter, "dilations", window->dilations);
}

static fv_value *enter(fv_emitter *emitter, fv_value *input, const fv_nhwc_window *window)
{
    return window->channels_first ? input : fv_nhwc_to_nchw(emitter, input);
}

static fv_value *leave(fv_emitter *emitter, fv_value *output, const fv_nhwc_window *window)
{
    return window->channels_first ? output : fv_nhwc_from_nchw(emitter, output);
}

static void set_steps(fv_emitter *emitter, const fv_nhwc_window *window)
{
    fv_emit_ints(emitter, "kernel_shape", FV_SHAPE(window->kernel[0], window->kernel[1]));
    fv_emit_ints(emitter, "strides", FV_SHAPE(window->strides[0], window->strides[1]));
    if (window->dilations[0] != 1 || window->dilations[1] != 1)
        fv_emit_ints(emitter, "dilations", FV_SHAPE(window->dilations[0], window->dilations[1]));
}

/* Without a stride, SAME does not depend on the input's size. It is then spelt out, as ONNX Runtime
 * refuses automatic padding of a dilated kernel. */
static void set_padding(fv_emitter *emitter, const fv_nhwc_window *window)
{
    const int64_t *pads = window->pads;
    int64_t rows = (window->kernel[0] - 1) * window->dilations[0];
    int64_t columns = (window->kernel[1] - 1) * window->dilations[1];
    bool strided = window->strides[0] != 1 || window->strides[1] != 1;
    if (window->padding == FV_NHWC_EXPLICIT)
        fv_emit_ints(emitter, "pads", FV_SHAPE(pads[0], pads[1], pads[2], pads[3]));
    else if (window->padding == FV_NHWC_SAME && !strided)
        fv_emit_ints(emitter, "pads",
                     FV_SHAPE(rows / 2, columns / 2, rows - rows / 2, columns - columns / 2));
    else if (window->padding == FV_NHWC_SAME && (rows || columns))
        fv_emit_string(emitter, "auto_pad", "SAME_UPPER");
}

static fv_value *convolve(fv_emitter *emitter, const char *operator_name, fv_value *input,
                          fv_value *weights, fv_value *bias, const fv_nhwc_window *window)
{
    fv_value *inputs[] = {enter(emitter, input, window), weights, bias};
    fv_value *output = fv_emit_node(emitter, operator_name, inputs, bias ? 3 : 2, 1);
    set_steps(emitter, window);
    return output;
}

fv_value *fv_nhwc_conv(fv_emitter *emitter, fv_value *input, fv_value *weights, fv_value *bias,
                       int64_t groups, const fv_nhwc_window *window)
{
    if (!check_window(emitter, window))
        return NULL;
    fv_value *output = convolve(emitter, "Conv", input, weights, bias, window);
    set_padding(emitter, window);
    fv_emit_int(emitter, "group", groups);
    return leave(emitter, output, window);
}

static fv_value *height_and_width(fv_emitter *emitter, fv_value *dims, bool channels_first)
{
    return fv_emit_slice(emitter, dims, 0, 1 + channels_first, 3 + channels_first);
}

/* Several sizes of result suit one input, and the wanted one may be computed. So the largest is
 * made, and the wanted one is a view of that. */
fv_value *fv_nhwc_conv_transpose(fv_emitter *emitter, fv_value *input, fv_value *weights,
                                 fv_value *bias, fv_value *shape, const fv_nhwc_window *window)
{
    if (!check_window(emitter, window))
        return NULL;
    fv_shape spare = FV_SHAPE(window->strides[0] - 1, window->strides[1] - 1);
    fv_value *largest = convolve(emitter, "ConvTranspose", input, weights, bias, window);
    fv_emit_ints(emitter, "output_padding", spare);

    fv_value *size =
        height_and_width(emitter, fv_nhwc_indices(emitter, shape), window->channels_first);
    fv_value *starts = fv_emit_vector(emitter, window->padding == FV_NHWC_EXPLICIT
                                                   ? FV_SHAPE(window->pads[0], window->pads[1])
                                                   : FV_SHAPE(0, 0));
    if (window->padding == FV_NHWC_SAME) {
        fv_value *made = height_and_width(emitter, FV_EMIT(emitter, "Shape", largest), true);
        fv_value *reached = FV_EMIT(emitter, "Sub", made, fv_emit_vector(emitter, spare));
        fv_value *padding = FV_EMIT(emitter, "Max", FV_EMIT(emitter, "Sub", reached, size), starts);
        starts = FV_EMIT(emitter, "Div", padding, fv_emit_vector(emitter, FV_SHAPE(2)));
    }
    fv_value *ends = FV_EMIT(emitter, "Add", starts, size);
    fv_value *axes = fv_emit_vector(emitter, FV_SHAPE(2, 3));
    return leave(emitter, FV_EMIT(emitter, "Slice", largest, starts, ends, axes), window);
}

fv_value *fv_nhwc_pool(fv_emitter *emitter, const char *operator_name, fv_value *input,
                       const fv_nhwc_window *window)
{
    if (!check_window(emitter, window))
        return NULL;
    fv_value *output = FV_EMIT(emitter, operator_name, enter(emitter, input, window));
    set_steps(emitter, window);
    set_padding(emitter, window);
    return leave(emitter, output, window);
}

fv_value *fv_nhwc_resize(fv_emitter *emitter, fv_value *input, fv_value *size, const char *mode,
                         bool align_corners, bool half_pixel_centers)
{
    if (!emitter->status && align_corners && half_pixel_centers)
        emitter->status = FV_FAIL(FV_ERROR_UNSUPPORTED,
                                  "align_corners and half_pixel_centers cannot both be set");
    fv_value *planes = fv_nhwc_to_nchw(emitter, input);
    fv_value *kept = fv_emit_slice(emitter, FV_EMIT(emitter, "Shape", planes), 0, 0, 2);
    fv_value *sizes = FV_EMIT_CONCAT(emitter, 0, kept, fv_nhwc_indices(emitter, size));
    fv_value *output = FV_EMIT(emitter, "Resize", planes, NULL, NULL, sizes);
    const char *uncentred = align_corners ? "align_corners" : "asymmetric";
    fv_emit_string(emitter, "mode", mode);
    fv_emit_string(emitter, "coordinate_transformation_mode",
                   half_pixel_centers ? "half_pixel" : uncentred);
    if (!strcmp(mode, "nearest"))
        fv_emit_string(emitter, "nearest_mode",
                       align_corners || half_pixel_centers ? "round_prefer_ceil" : "floor");
    if (!strcmp(mode, "cubic") && half_pixel_centers) {
        fv_emit_float(emitter, "cubic_coeff_a", -0.5f);
        fv_emit_int(emitter, "exclude_outside", 1);
    }
    return fv_nhwc_from_nchw(emitter, output);
}

fv_value *fv_nhwc_pick_nearest(fv_emitter *emitter, fv_value *input, fv_value *size,
                               bool half_pixel_centers)
{
    fv_value *dims = FV_EMIT(emitter, "Shape", input),
             *one = fv_emit_scalar(emitter, FV_TYPE_F32, 1);
    fv_value *first = fv_emit_scalar(emitter, FV_TYPE_F32, half_pixel_centers ? 0.5 : 0);
    for (int axis = 1; axis <= 2; axis++) {
        fv_value *from = fv_emit_cast(emitter, fv_nhwc_unpack(emitter, dims, 0, axis), FV_TYPE_F32);
        fv_value *to =
            fv_emit_cast(emitter, fv_nhwc_unpack(emitter, size, 0, axis - 1), FV_TYPE_F32);
        fv_value *positions = FV_EMIT(emitter, "Range", first, to, one);
        fv_value *sources = FV_EMIT(emitter, "Mul", positions, FV_EMIT(emitter, "Div", from, to));
        sources = FV_EMIT(emitter, "Min", sources, FV_EMIT(emitter, "Sub", from, one));
        input = FV_EMIT(emitter, "Gather", input, fv_emit_cast(emitter, sources, FV_TYPE_I64));
        fv_emit_int(emitter, "axis", axis);
    }
    return input;
}

fv_value *fv_nhwc_normalize_response(fv_emitter *emitter, fv_value *input, int64_t radius,
                                     float bias, float alpha, float beta)
{
    int64_t size = 2 * fv_clamp(radius, -1, INT32_MAX) + 1;
    fv_value *output = FV_EMIT(emitter, "LRN", fv_nhwc_to_nchw(emitter, input));
    fv_emit_int(emitter, "size", size);
    fv_emit_float(emitter, "bias", bias);
    fv_emit_float(emitter, "alpha", alpha * (float)size);
    fv_emit_float(emitter, "beta", beta);
    return fv_nhwc_from_nchw(emitter, output);
}

fv_value *fv_nhwc_move_blocks(fv_emitter *emitter, const char *operator_name, fv_value *input,
                              int64_t block_size)
{
    fv_value *output = FV_EMIT(emitter, operator_name, fv_nhwc_to_nchw(emitter, input));
    fv_emit_int(emitter, "blocksize", block_size);
    return fv_nhwc_from_nchw(emitter, output);
}

static bool read_block(fv_emitter *emitter, const fv_value *block, fv_shape *sizes)
{
    if (fv_nhwc_read_list(emitter, block, "the block shape", sizes) && sizes->rank != 2)
        emitter->status = FV_FAIL(FV_ERROR_UNSUPPORTED,
                                  "expected a block of 2 dimensions, found %d", sizes->rank);
    return !emitter->status && check_pair(emitter, "the block shape", sizes->dims);
}

/* A 2x2 table of amounts for height and width, as one for all four axes. */
static fv_value *for_all_axes(fv_emitter *emitter, fv_value *table)
{
    fv_value *none = fv_emit_data(emitter, FV_TYPE_I64, FV_SHAPE(1, 2), NULL);
    return FV_EMIT_CONCAT(emitter, 0,
                          FV_EMIT_CONCAT(emitter, 0, none, fv_nhwc_indices(emitter, table)), none);
}

fv_value *fv_nhwc_pad_sides(fv_emitter *emitter, fv_value *input, fv_value *table)
{
    return fv_nhwc_pad(emitter, input, for_all_axes(emitter, table), NULL);
}

/* Reshapes to dimensions that `choice` picks from the four of `dims` and the two of the block. */
static fv_value *split_axes(fv_emitter *emitter, fv_value *input, fv_value *dims, fv_shape block,
                            fv_shape choice)
{
    fv_value *all = FV_EMIT_CONCAT(emitter, 0, dims, fv_emit_vector(emitter, block));
    fv_value *chosen = FV_EMIT(emitter, "Gather", all, fv_emit_vector(emitter, choice));
    return FV_EMIT(emitter, "Reshape", input, chosen);
}

static fv_value *scale(fv_emitter *emitter, const char *operator_name, fv_value *dims,
                       fv_shape factors)
{
    return FV_EMIT(emitter, operator_name, dims, fv_emit_vector(emitter, factors));
}

fv_value *fv_nhwc_space_to_batch(fv_emitter *emitter, fv_value *input, fv_value *block,
                                 fv_value *paddings)
{
    fv_shape sizes;
    if (!read_block(emitter, block, &sizes))
        return NULL;
    int64_t rows = sizes.dims[0], columns = sizes.dims[1];
    fv_value *padded = fv_nhwc_pad_sides(emitter, input, paddings);
    fv_value *dims =
        scale(emitter, "Div", FV_EMIT(emitter, "Shape", padded), FV_SHAPE(1, rows, columns, 1));
    fv_value *split = split_axes(emitter, padded, dims, sizes, FV_SHAPE(0, 1, 4, 2, 5, 3));
    fv_value *moved = fv_emit_transpose(emitter, split, FV_SHAPE(2, 4, 0, 1, 3, 5));
    return FV_EMIT(emitter, "Reshape", moved,
                   scale(emitter, "Mul", dims, FV_SHAPE(rows * columns, 1, 1, 1)));
}

fv_value *fv_nhwc_batch_to_space(fv_emitter *emitter, fv_value *input, fv_value *block,
                                 fv_value *crops)
{
    fv_shape sizes;
    if (!read_block(emitter, block, &sizes))
        return NULL;
    int64_t rows = sizes.dims[0], columns = sizes.dims[1];
    fv_value *dims =
        scale(emitter, "Div", FV_EMIT(emitter, "Shape", input), FV_SHAPE(rows * columns, 1, 1, 1));
    fv_value *split = split_axes(emitter, input, dims, sizes, FV_SHAPE(4, 5, 0, 1, 2, 3));
    fv_value *moved = fv_emit_transpose(emitter, split, FV_SHAPE(2, 3, 0, 4, 1, 5));
    fv_value *whole_dims = scale(emitter, "Mul", dims, FV_SHAPE(1, rows, columns, 1));
    fv_value *whole = FV_EMIT(emitter, "Reshape", moved, whole_dims);

    fv_value *table = for_all_axes(emitter, crops);
    fv_value *starts = fv_nhwc_unpack(emitter, table, 1, 0);
    fv_value *ends = FV_EMIT(emitter, "Sub", whole_dims, fv_nhwc_unpack(emitter, table, 1, 1));
    return FV_EMIT(emitter, "Slice", whole, starts, ends);
}
