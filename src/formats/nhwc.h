/* The operations that TensorFlow and TFLite have in common, spelt in our operators.
 *
 * They fail as emit.h does, and then give NULL. None needs to know its input's shape. An operand
 * that holds sizes or indices may be of any integer type, and computed unless it says otherwise. */
#ifndef FV_FORMATS_NHWC_H
#define FV_FORMATS_NHWC_H

#include "formats/emit.h"

/* Operations on pictures (nhwc.c). Feature maps go in and come out as NHWC. */

fv_value *fv_nhwc_to_nchw(fv_emitter *emitter, fv_value *input);
fv_value *fv_nhwc_from_nchw(fv_emitter *emitter, fv_value *input);

typedef enum fv_nhwc_padding { FV_NHWC_VALID, FV_NHWC_SAME, FV_NHWC_EXPLICIT } fv_nhwc_padding;

typedef struct fv_nhwc_window {
    int64_t kernel[2], strides[2], dilations[2]; /* height, then width; each at least 1 */
    fv_nhwc_padding padding;
    int64_t pads[4];     /* if explicit: top, left, bottom, right */
    bool channels_first; /* the feature maps are NCHW after all */
} fv_nhwc_window;

/* `weights` are in our order: outputs, inputs of a group, height, width. A depthwise convolution
 * has a group for each input channel. `bias` may be NULL. */
fv_value *fv_nhwc_conv(fv_emitter *emitter, fv_value *input, fv_value *weights, fv_value *bias,
                       int64_t groups, const fv_nhwc_window *window);

/* `weights` are inputs, outputs, height, width. `shape` holds the result's four dimensions. */
fv_value *fv_nhwc_conv_transpose(fv_emitter *emitter, fv_value *input, fv_value *weights,
                                 fv_value *bias, fv_value *shape, const fv_nhwc_window *window);

/* "MaxPool" or "AveragePool". Padding does not count in an average. */
fv_value *fv_nhwc_pool(fv_emitter *emitter, const char *operator_name, fv_value *input,
                       const fv_nhwc_window *window);

/* `mode` is "nearest", "linear" or "cubic". `size` holds the new height and width. */
fv_value *fv_nhwc_resize(fv_emitter *emitter, fv_value *input, fv_value *size, const char *mode,
                         bool align_corners, bool half_pixel_centers);

/* The same as "nearest" without `align_corners`, but slower. Where a position falls just on the
 * edge of a source, ONNX's division may round to the wrong side of it; this multiplies, as
 * TensorFlow does. */
fv_value *fv_nhwc_pick_nearest(fv_emitter *emitter, fv_value *input, fv_value *size,
                               bool half_pixel_centers);

/* `alpha` weighs the sum of the squares, where ONNX's weighs their mean. */
fv_value *fv_nhwc_normalize_response(fv_emitter *emitter, fv_value *input, int64_t radius,
                                     float bias, float alpha, float beta);

/* "DepthToSpace" or "SpaceToDepth". */
fv_value *fv_nhwc_move_blocks(fv_emitter *emitter, const char *operator_name, fv_value *input,
                              int64_t block_size);

/* Adds zeros by a 2x2 table: top and bottom, left and right. A negative amount crops. */
fv_value *fv_nhwc_pad_sides(fv_emitter *emitter, fv_value *input, fv_value *table);

/* `block` is a constant height and width; the last operand is a 2x2 table, as for padding. */
fv_value *fv_nhwc_space_to_batch(fv_emitter *emitter, fv_value *input, fv_value *block,
                                 fv_value *paddings);
fv_value *fv_nhwc_batch_to_space(fv_emitter *emitter, fv_value *input, fv_value *block,
                                 fv_value *crops);

/* Operations on arrays of any rank (nhwc_arrays.c). */

/* An integer operand as i64. A constant stays one. */
fv_value *fv_nhwc_indices(fv_emitter *emitter, fv_value *value);

/* Reads a constant of at most FV_MAX_RANK integers, or fails with a message that says `what`. */
bool fv_nhwc_read_list(fv_emitter *emitter, const fv_value *value, const char *what,
                       fv_shape *list);

typedef struct fv_nhwc_masks {
    int64_t begin, end, ellipsis, new_axis, shrink_axis;
} fv_nhwc_masks;

/* `strides` is a constant. */
fv_value *fv_nhwc_strided_slice(fv_emitter *emitter, fv_value *input, fv_value *begin,
                                fv_value *end, fv_value *strides, const fv_nhwc_masks *masks);

/* A size of -1 takes the rest of its axis. */
fv_value *fv_nhwc_slice(fv_emitter *emitter, fv_value *input, fv_value *begin, fv_value *size);

fv_value *fv_nhwc_pack(fv_emitter *emitter, fv_value *const *inputs, size_t count, int64_t axis);

/* Output number `index` of Unpack. */
fv_value *fv_nhwc_unpack(fv_emitter *emitter, fv_value *input, int64_t axis, int64_t index);

/* `table` has a row for each axis: how much goes before, and how much after. `filler` may be NULL
 * for zero. */
fv_value *fv_nhwc_pad(fv_emitter *emitter, fv_value *input, fv_value *table, fv_value *filler);

/* Symmetric padding repeats the edge, and needs a constant table. */
fv_value *fv_nhwc_mirror_pad(fv_emitter *emitter, fv_value *input, fv_value *table, bool symmetric);

#endif
