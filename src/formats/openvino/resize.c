/* Layers that sample a picture: Interpolate in its three versions, GridSample and ROIAlign. */
#include "formats/openvino/layer.h"

#include <math.h>

enum { NEAREST, LINEAR, LINEAR_ONNX, CUBIC, BILINEAR_PILLOW, BICUBIC_PILLOW };
enum { HALF_PIXEL, PYTORCH_HALF_PIXEL, ASYMMETRIC, ALIGN_CORNERS, TF_HALF_PIXEL };
enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL, SIMPLE };

static const char *const transformations[] = {"half_pixel",    "pytorch_half_pixel",   "asymmetric",
                                              "align_corners", "tf_half_pixel_for_nn", NULL};
static const char *const roundings[] = {
    "round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "simple", NULL};

typedef struct resizing {
    int mode, transformation, rounding;
    bool by_scales;
    size_t target; /* the input with the sizes or scales */
    fv_shape axes;
} resizing;

/* The first version has one flag for the coordinates. These are the rules that OpenVINO runs. */
static void read_first_version(fv_ir_layer *layer, resizing *how)
{
    how->axes = fv_ir_ints(layer, "axes");
    bool on_plane = fv_ir_rank(layer, 0) == 4 && fv_shape_equal(&how->axes, &FV_SHAPE(2, 3));
    bool linear = how->mode == LINEAR || how->mode == LINEAR_ONNX;
    how->transformation = linear && !on_plane ? HALF_PIXEL : ASYMMETRIC;
    if (fv_ir_flag(layer, "align_corners", true))
        how->transformation = ALIGN_CORNERS;
    how->rounding = SIMPLE;
}

static resizing read_resizing(fv_ir_layer *layer)
{
    resizing how = {FV_IR_CHOICE(layer, "mode", "nearest", "linear", "linear_onnx", "cubic",
                                 "bilinear_pillow", "bicubic_pillow"),
                    .target = 1};
    if (layer->opset < 4) {
        read_first_version(layer, &how);
        return how;
    }
    how.transformation = fv_ir_choice(layer, "coordinate_transformation_mode", transformations);
    how.rounding = fv_ir_choice(layer, "nearest_mode", roundings);
    how.by_scales = FV_IR_CHOICE(layer, "shape_calculation_mode", "sizes", "scales");
    bool has_both = layer->opset < 11;
    if (has_both && layer->input_count < 3)
        fv_ir_malformed(layer, "both sizes and scales");
    else if (has_both && how.by_scales)
        how.target = 2;
    how.axes = layer->inputs[2 + has_both] ? fv_ir_constant_axes(layer, 2 + has_both)
                                           : fv_ir_sequence(0, fv_ir_rank(layer, 0));
    if (how.mode >= BILINEAR_PILLOW)
        how.transformation = HALF_PIXEL;
    return how;
}

static void set_sampling(fv_ir_layer *layer, resizing how)
{
    static const char *const modes[] = {"nearest", "linear", "linear", "cubic", "linear", "cubic"};
    fv_emitter *out = layer->emitter;
    /* TensorFlow's coordinate is half a pixel further on. */
    if (how.transformation == TF_HALF_PIXEL && (how.mode != NEAREST || how.rounding != FLOOR))
        fv_ir_refuse(layer, "tf_half_pixel_for_nn other than for nearest and floor");
    if (how.transformation == TF_HALF_PIXEL) {
        how.transformation = HALF_PIXEL;
        how.rounding = PREFER_CEIL;
    }
    fv_emit_string(out, "mode", modes[how.mode]);
    fv_emit_string(out, "coordinate_transformation_mode", transformations[how.transformation]);
    if (how.mode == NEAREST)
        fv_emit_string(out, "nearest_mode", roundings[how.rounding]);
    if (how.mode == CUBIC)
        fv_emit_float(out, "cubic_coeff_a", (float)fv_ir_real(layer, "cube_coeff", -0.75));
    /* OpenVINO's CPU device takes Pillow's coefficient, whatever the file says. */
    if (how.mode == BICUBIC_PILLOW)
        fv_emit_float(out, "cubic_coeff_a", -0.5F);
    /* OpenVINO's specification asks for it, and its CPU device leaves it out. */
    if (how.mode == LINEAR && fv_ir_flag(layer, "antialias", false))
        fv_ir_refuse(layer, "antialias in the mode linear");
    if (how.mode >= BILINEAR_PILLOW) {
        fv_emit_int(out, "antialias", 1);
        fv_emit_int(out, "exclude_outside", 1);
    }
}

static fv_value *padded_input(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_shape before = fv_ir_ints(layer, "pads_begin"), after = fv_ir_ints(layer, "pads_end");
    fv_shape none = fv_ir_repeat(0, fv_ir_rank(layer, 0));
    before.rank = after.rank = none.rank;
    if (fv_shape_equal(&before, &none) && fv_shape_equal(&after, &none))
        return layer->inputs[0];
    fv_value *pads =
        FV_EMIT_CONCAT(out, 0, fv_emit_vector(out, before), fv_emit_vector(out, after));
    return FV_EMIT(out, "Pad", layer->inputs[0], pads);
}

static fv_value *resize_to(fv_ir_layer *layer, resizing how, fv_value *x, fv_value *target)
{
    fv_emitter *out = layer->emitter;
    x = how.by_scales ? FV_EMIT(out, "Resize", x, NULL, target)
                      : FV_EMIT(out, "Resize", x, NULL, NULL, target);
    set_sampling(layer, how);
    return x;
}

static bool has_whole_scales(const fv_value *scales)
{
    bool whole = scales->constant && fv_type_is_float(scales->type);
    for (int64_t i = 0; whole && i < fv_shape_count(&scales->shape); i++) {
        double scale = fv_load_real(fv_tensor_view(scales->constant), i);
        whole = scale >= 1 && scale == floor(scale);
    }
    return whole;
}

/* OpenVINO finds sizes from scales that are a millionth larger, so that 64/41 makes 64 of 41. Only
 * a scale whose size that changes is raised, since it moves the samples too. */
static fv_value *raise_short_scales(fv_emitter *out, fv_value *x, fv_value *scales)
{
    fv_value *sizes = fv_emit_cast(out, FV_EMIT(out, "Shape", x), FV_TYPE_F32);
    fv_value *raised = FV_EMIT(out, "Add", scales, fv_emit_scalar(out, FV_TYPE_F32, 1e-6));
    fv_value *wanted = FV_EMIT(out, "Floor", FV_EMIT(out, "Mul", sizes, raised));
    fv_value *is_short = FV_EMIT(out, "Less", FV_EMIT(out, "Mul", sizes, scales), wanted);
    return FV_EMIT(out, "Where", is_short, raised, scales);
}

/* Every axis gets a size or a scale, which any opset of ONNX can hold. */
static fv_value *interpolate(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    resizing how = read_resizing(layer);
    int rank = fv_ir_rank(layer, 0);
    fv_shape sources = fv_ir_sequence(0, rank);
    for (int i = 0; i < how.axes.rank; i++)
        sources.dims[fv_ir_axis(layer, how.axes.dims[i])] = rank + i;

    fv_value *x = padded_input(layer);
    fv_value *kept =
        how.by_scales ? fv_emit_cast(out, fv_emit_vector(out, fv_ir_repeat(1, rank)), FV_TYPE_F32)
                      : FV_EMIT(out, "Shape", x);
    fv_value *given = how.by_scales ? layer->inputs[how.target] : fv_ir_list(layer, how.target);
    fv_value *all = fv_ir_pick(out, FV_EMIT_CONCAT(out, 0, kept, given), sources);
    bool only_grows = how.by_scales && given && has_whole_scales(given);
    if (how.by_scales && !only_grows)
        all = raise_short_scales(out, x, all);
    if (how.mode != NEAREST || how.rounding != SIMPLE)
        return resize_to(layer, how, x, all);

    /* "simple" rounds up on an axis that shrinks, and down on one that grows. */
    if (!only_grows) {
        how.rounding = CEIL;
        x = resize_to(layer, how, x, FV_EMIT(out, "Min", all, kept));
        all = how.by_scales ? FV_EMIT(out, "Max", all, kept) : all;
    }
    how.rounding = FLOOR;
    return resize_to(layer, how, x, all);
}

static fv_value *grid_sample(fv_ir_layer *layer)
{
    static const char *const modes[] = {"linear", "cubic", "nearest"};
    static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
    fv_emitter *out = layer->emitter;
    fv_value *result = fv_emit_node(out, "GridSample", layer->inputs, 2, 1);
    fv_emit_string(out, "mode",
                   modes[FV_IR_CHOICE(layer, "mode", "bilinear", "bicubic", "nearest")]);
    fv_emit_string(out, "padding_mode", paddings[fv_ir_choice(layer, "padding_mode", paddings)]);
    fv_emit_int(out, "align_corners", fv_ir_flag(layer, "align_corners", false));
    return result;
}

/* ONNX's maximum is another function, of the weighted corners, so only the average is read. */
static fv_value *roi_align(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    (void)FV_IR_CHOICE(layer, "mode", "avg");
    int alignment =
        FV_IR_CHOICE(layer, "aligned_mode", "asymmetric", "half_pixel_for_nn", "half_pixel");
    fv_value *boxes = layer->inputs[1];
    if (alignment == 2)
        boxes = FV_EMIT(out, "Add", boxes, fv_ir_scalar(layer, 0.5));
    fv_value *result = FV_EMIT(out, "RoiAlign", layer->inputs[0], boxes, fv_ir_indices(layer, 2));
    fv_emit_string(out, "coordinate_transformation_mode",
                   alignment ? "half_pixel" : "output_half_pixel");
    fv_emit_int(out, "output_height", fv_ir_int(layer, "pooled_h", 1));
    fv_emit_int(out, "output_width", fv_ir_int(layer, "pooled_w", 1));
    fv_emit_int(out, "sampling_ratio", fv_ir_int(layer, "sampling_ratio", 0));
    fv_emit_float(out, "spatial_scale", (float)fv_ir_real(layer, "spatial_scale", 1));
    return result;
}

const fv_ir_rule fv_ir_resize_rules[] = {
    {"GridSample", 2, 2, grid_sample},
    {"Interpolate", 2, 4, interpolate},
    {"ROIAlign", 3, 3, roi_align},
    {0},
};
