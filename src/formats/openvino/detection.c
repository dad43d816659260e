/* The layers of detectors: prior boxes, YOLO's regions, and suppression. */
#include "formats/openvino/layer.h"

#include <math.h>

enum { MOST_PRIORS = 256 };

/* The boxes of one cell, as corners around its centre. */
typedef struct priors {
    int count;
    float corners[MOST_PRIORS][4];
} priors;

static void add_prior(fv_ir_layer *layer, priors *cell, double width, double height)
{
    float x = (float)width / 2, y = (float)height / 2;
    if (cell->count < MOST_PRIORS)
        memcpy(cell->corners[cell->count++], (float[]){-x, -y, x, y}, sizeof cell->corners[0]);
    else
        fv_ir_refuse(layer, "more than 256 boxes in a cell");
}

/* In the following, a vector of four is for x, y, x and y. */
static fv_value *pair(fv_emitter *out, double x, double y)
{
    float numbers[] = {(float)x, (float)y, (float)x, (float)y};
    return fv_emit_data(out, FV_TYPE_F32, FV_SHAPE(4), numbers);
}

/* Input 0 is the height and width of the grid, and input 1 those of the picture. */
static fv_value *size_of(fv_ir_layer *layer, size_t input)
{
    fv_value *size = fv_ir_pick(layer->emitter, layer->inputs[input], FV_SHAPE(1, 0, 1, 0));
    return fv_emit_cast(layer->emitter, size, FV_TYPE_F32);
}

static fv_value *even_steps(fv_ir_layer *layer)
{
    fv_value *picture = size_of(layer, 1);
    return FV_EMIT(layer->emitter, "Div", picture, size_of(layer, 0));
}

/* Each cell's column and row, as [rows, columns, 1, 4]. */
static fv_value *cell_positions(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_value *grid = fv_ir_list(layer, 0), *along[2];
    for (int axis = 0; axis < 2; axis++) {
        fv_value *count = FV_EMIT(out, "Gather", grid, fv_emit_scalar(out, FV_TYPE_I64, axis));
        fv_value *places = fv_emit_cast(out, fv_ir_count_to(out, count), FV_TYPE_F32);
        places = fv_ir_unsqueeze(out, places, fv_ir_sequence(1, 4 - axis));
        along[axis] = FV_EMIT(out, "Mul", places, pair(out, axis, 1 - axis));
    }
    return FV_EMIT(out, "Add", along[0], along[1]);
}

/* A row of boxes and a row of variances. They depend on sizes alone, so a plan folds them. */
static fv_value *lay_priors(fv_ir_layer *layer, fv_value *corners, double offset, fv_value *steps)
{
    fv_emitter *out = layer->emitter;
    fv_value *centres =
        FV_EMIT(out, "Add", cell_positions(layer), fv_emit_scalar(out, FV_TYPE_F32, offset));
    fv_value *boxes = FV_EMIT(out, "Add", FV_EMIT(out, "Mul", centres, steps), corners);
    boxes = FV_EMIT(out, "Div", boxes, size_of(layer, 1));
    if (fv_ir_flag(layer, "clip", false))
        boxes = FV_EMIT(out, "Clip", boxes, fv_emit_scalar(out, FV_TYPE_F32, 0),
                        fv_emit_scalar(out, FV_TYPE_F32, 1));

    fv_ir_reals given = fv_ir_read_reals(layer, "variance");
    if (given.count > 1 && given.count != 4)
        return fv_ir_malformed(layer, "one variance or four");
    float four[4];
    for (int i = 0; i < 4; i++)
        four[i] = given.count ? (float)given.items[i % given.count] : 0.1F;
    fv_value *variances = fv_emit_data(out, FV_TYPE_F32, FV_SHAPE(4), four);
    variances = FV_EMIT(out, "Expand", variances, FV_EMIT(out, "Shape", boxes));
    return fv_emit_reshape(out, FV_EMIT_CONCAT(out, 0, boxes, variances), FV_SHAPE(2, -1));
}

static fv_value *corners_of(fv_emitter *out, const priors *cell)
{
    return fv_emit_data(out, FV_TYPE_F32, FV_SHAPE(cell->count, 4), cell->corners);
}

static fv_value *clustered_prior_box(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_ir_reals widths = fv_ir_read_reals(layer, "width"),
                heights = fv_ir_read_reals(layer, "height");
    if (widths.count != heights.count)
        return fv_ir_malformed(layer, "as many widths as heights");
    priors cell = {0};
    for (int i = 0; i < widths.count; i++)
        add_prior(layer, &cell, widths.items[i], heights.items[i]);
    double step = fv_ir_real(layer, "step", 0);
    double x = fv_ir_real(layer, "step_w", 0), y = fv_ir_real(layer, "step_h", 0);
    x = x != 0 ? x : step;
    y = y != 0 ? y : step;
    fv_value *steps = x == 0 && y == 0 ? even_steps(layer) : pair(out, x, y);
    return lay_priors(layer, corners_of(out, &cell), fv_ir_real(layer, "offset", 0), steps);
}

/* A box of this area for each aspect ratio that is new and not 1. */
static void add_oblong_priors(fv_ir_layer *layer, priors *cell, double size)
{
    fv_ir_reals ratios = fv_ir_read_reals(layer, "aspect_ratio");
    bool flips = fv_ir_flag(layer, "flip", false);
    for (int i = 0; i < ratios.count; i++) {
        double ratio = ratios.items[i], root = sqrt(ratio);
        bool seen = fabs(ratio - 1) < 1e-6;
        for (int j = 0; j < i; j++)
            seen |= fabs(ratio - ratios.items[j]) < 1e-6 ||
                    (flips && fabs(ratio - 1 / ratios.items[j]) < 1e-6);
        if (!seen)
            add_prior(layer, cell, size * root, size / root);
        if (!seen && flips)
            add_prior(layer, cell, size / root, size * root);
    }
}

/* Without scale_all_sizes it follows MXNet: only the first size has oblongs, which come last, and
 * sizes and steps are shares of the picture's height. */
static fv_value *prior_box(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_ir_reals least = fv_ir_read_reals(layer, "min_size"),
                most = fv_ir_read_reals(layer, "max_size");
    bool in_pixels = fv_ir_flag(layer, "scale_all_sizes", true);
    bool squares_first = fv_ir_flag(layer, "min_max_aspect_ratios_order", true);
    if (fv_ir_read_reals(layer, "fixed_size").count || (!in_pixels && most.count))
        return fv_ir_refuse(layer, "fixed_size, or max_size without scale_all_sizes");
    priors cell = {0};
    for (int i = 0; i < least.count; i++) {
        double size = least.items[i], larger = sqrt(size * most.items[i]);
        add_prior(layer, &cell, size, size);
        if (i < most.count && squares_first)
            add_prior(layer, &cell, larger, larger);
        if (in_pixels || i == least.count - 1)
            add_oblong_priors(layer, &cell, in_pixels ? size : least.items[0]);
        if (i < most.count && !squares_first)
            add_prior(layer, &cell, larger, larger);
    }
    double step = fv_ir_real(layer, "step", 0);
    fv_value *corners = corners_of(out, &cell);
    fv_value *steps = step > 0 ? pair(out, step, step) : even_steps(layer);
    if (!in_pixels) {
        fv_value *height = fv_ir_pick(out, size_of(layer, 1), FV_SHAPE(1));
        corners = FV_EMIT(out, "Mul", corners, height);
        if (step != 0)
            steps =
                step > 0 ? FV_EMIT(out, "Mul", steps, height) : fv_ir_pick(out, steps, FV_SHAPE(1));
    }
    return lay_priors(layer, corners, step != 0 ? fv_ir_real(layer, "offset", 0) : 0.5, steps);
}

static fv_value *detection_output(fv_ir_layer *layer)
{
    static const struct {
        const char *name;
        bool otherwise;
    } flags[] = {{"clip_after_nms"}, {"clip_before_nms"},      {"decrease_label_id"},
                 {"normalized"},     {"share_location", true}, {"variance_encoded_in_target"}};
    static const struct {
        const char *name;
        int otherwise;
    } counts[] = {{"background_label_id"}, {"input_height", 1}, {"input_width", 1}, {"top_k", -1}};
    static const char *const thresholds[] = {"confidence_threshold", "nms_threshold",
                                             "objectness_score"};
    fv_emitter *out = layer->emitter;
    fv_value *rows =
        fv_emit_node(out, "fovea.DetectionOutput", layer->inputs, layer->input_count, 1);
    for (size_t i = 0; i < FV_COUNT_OF(flags); i++)
        fv_emit_int(out, flags[i].name, fv_ir_flag(layer, flags[i].name, flags[i].otherwise));
    for (size_t i = 0; i < FV_COUNT_OF(counts); i++)
        fv_emit_int(out, counts[i].name, fv_ir_int(layer, counts[i].name, counts[i].otherwise));
    for (size_t i = 0; i < FV_COUNT_OF(thresholds); i++)
        fv_emit_float(out, thresholds[i], (float)fv_ir_real(layer, thresholds[i], 0));
    fv_shape kept = fv_ir_ints(layer, "keep_top_k");
    fv_emit_int(out, "keep_top_k", kept.rank ? kept.dims[0] : -1);
    fv_emit_int(out, "center_size",
                FV_IR_CHOICE(layer, "code_type", "caffe.PriorBoxParameter.CORNER",
                             "caffe.PriorBoxParameter.CENTER_SIZE"));
    return rows;
}

/* With a softmax it is YOLOv2's layer, whose output is flattened; without, YOLOv3's. */
static fv_value *region_yolo(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    int64_t coords = fv_ir_int(layer, "coords", 4),
            depth = coords + 1 + fv_ir_int(layer, "classes", 0);
    bool has_softmax = fv_ir_flag(layer, "do_softmax", true);
    int64_t anchors =
        has_softmax ? fv_ir_int(layer, "num", 0) : fv_ir_read_reals(layer, "mask").count;
    if (layer->input_ports[0].shape.dims[1] != anchors * depth)
        return fv_ir_malformed(layer,
                               "a channel for each anchor's coordinates, object and classes");
    fv_value *x = fv_emit_reshape(out, layer->inputs[0], FV_SHAPE(0, anchors, depth, -1));
    fv_value *centre = FV_EMIT(out, "Sigmoid", fv_emit_slice(out, x, 2, 0, 2));
    fv_value *size = fv_emit_slice(out, x, 2, 2, coords);
    fv_value *object = FV_EMIT(out, "Sigmoid", fv_emit_slice(out, x, 2, coords, coords + 1));
    fv_value *classes = FV_EMIT(out, has_softmax ? "Softmax" : "Sigmoid",
                                fv_emit_slice(out, x, 2, coords + 1, depth));
    if (has_softmax)
        fv_emit_int(out, "axis", 2);
    x = FV_EMIT_CONCAT(out, 2, centre, size, object, classes);

    fv_value *shape = FV_EMIT(out, "Shape", layer->inputs[0]);
    if (has_softmax) {
        int first = fv_ir_axis(layer, fv_ir_int(layer, "axis", 1));
        int last = fv_ir_axis(layer, fv_ir_int(layer, "end_axis", 3));
        fv_value *outer = fv_emit_slice(out, shape, 0, 0, first);
        fv_value *inner = fv_emit_slice(out, shape, 0, last + 1, FV_MAX_RANK);
        shape = FV_EMIT_CONCAT(out, 0, outer, fv_emit_vector(out, FV_SHAPE(-1)), inner);
    }
    return FV_EMIT(out, "Reshape", x, shape);
}

/* Its outputs are rows of item, class and box; rows of item, class and score; and their number. */
static fv_value *suppression(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_value **in = layer->inputs;
    if (in[5] && fv_ir_constant_real(layer, 5) != 0)
        return fv_ir_refuse(layer, "soft_nms_sigma");
    fv_value *floor = in[4] ? in[4] : fv_emit_scalar(out, FV_TYPE_F32, 0);
    fv_value *rows =
        FV_EMIT(out, "NonMaxSuppression", in[0], in[1], fv_ir_list(layer, 2), in[3], floor);
    fv_emit_int(out, "center_point_box", FV_IR_CHOICE(layer, "box_encoding", "corner", "center"));
    fv_value *count = fv_ir_dims(out, rows, 0, 1), *scores = FV_EMIT(out, "GatherND", in[1], rows);
    if (fv_ir_flag(layer, "sort_result_descending", true)) {
        scores = fv_emit_node(out, "TopK", (fv_value *[]){scores, count}, 2, 2);
        rows = FV_EMIT(out, "Gather", rows, scores ? out->node->outputs[1] : NULL);
    }
    fv_value *owners = fv_emit_cast(out, fv_emit_slice(out, rows, 1, 0, 2), FV_TYPE_F32);
    layer->outputs[1] = FV_EMIT_CONCAT(out, 1, owners, fv_ir_unsqueeze(out, scores, FV_SHAPE(1)));
    layer->outputs[2] = fv_ir_as_output(layer, 2, count, FV_TYPE_I64);
    return fv_ir_as_output(layer, 0, rows, FV_TYPE_I64);
}

const fv_ir_rule fv_ir_detection_rules[] = {
    {"DetectionOutput", 3, 5, detection_output},
    {"NonMaxSuppression", 2, 6, suppression},
    {"PriorBox", 2, 2, prior_box},
    {"PriorBoxClustered", 2, 2, clustered_prior_box},
    {"RegionYolo", 1, 1, region_yolo},
    {0},
};
