/* TFLite's operators that choose among boxes, spelt in standard ones around NonMaxSuppression.
 * Their outputs have a fixed size, and the rows past the count are zeros. */
#include "formats/tflite/import.h"

#include "base/checked.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

enum { MAX_ROWS = 1 << 20, DEFAULT_DETECTIONS_PER_CLASS = 100 };

/* The columns of what NonMaxSuppression selects. */
enum { SELECTED_CLASS = 1, SELECTED_BOX };

typedef struct settings {
    int64_t class_count, max_detections, classes_per_detection, detections_per_class;
    double score_threshold, iou_threshold;
    float scales[4]; /* of y, x, height and width */
    bool regular;
} settings;

/* Vectors with an entry for each row of the result, best first, and the number of detections. */
typedef struct detections {
    fv_value *boxes, *classes, *scores; /* `boxes` are indices */
    fv_value *count;
} detections;

/* `otherwise` is NAN for an option that must be there. */
static double read_number(fv_tflite_layer *layer, const char *key, double otherwise)
{
    double value = fv_flex_number(&layer->custom_options, key);
    value = isnan(value) ? otherwise : value;
    if (isnan(value) || layer->custom_options.damaged)
        (void)FV_TFLITE_FAIL(layer->emitter, FV_ERROR_FORMAT,
                             "its option '%s' is missing or damaged", key);
    return value;
}

static int64_t read_count(fv_tflite_layer *layer, const char *key, double otherwise)
{
    double value = read_number(layer, key, otherwise);
    if (value >= 1 && value <= MAX_ROWS)
        return (int64_t)value;
    (void)FV_TFLITE_FAIL(layer->emitter, FV_ERROR_FORMAT, "%s: expected 1 to %d, found %s", key,
                         MAX_ROWS, fv_float_text((float)value).text);
    return 1;
}

static bool read_settings(fv_tflite_layer *layer, settings *self)
{
    static const char *const scale_keys[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    self->class_count = read_count(layer, "num_classes", NAN);
    self->max_detections = read_count(layer, "max_detections", NAN);
    self->classes_per_detection = read_count(layer, "max_classes_per_detection", NAN);
    self->score_threshold = read_number(layer, "nms_score_threshold", 0);
    self->iou_threshold = read_number(layer, "nms_iou_threshold", NAN);
    for (size_t i = 0; i < FV_COUNT_OF(scale_keys); i++)
        self->scales[i] = (float)read_number(layer, scale_keys[i], NAN);
    self->regular = read_number(layer, "use_regular_nms", 0) != 0;
    if (self->regular)
        self->detections_per_class =
            read_count(layer, "detections_per_class", DEFAULT_DETECTIONS_PER_CLASS);

    fv_shape scores = fv_tflite_shape(layer, 1, -1);
    int64_t columns = scores.rank == 3 ? scores.dims[2] : self->class_count;
    if (columns != self->class_count && columns != self->class_count + 1)
        (void)FV_TFLITE_FAIL(layer->emitter, FV_ERROR_SHAPE,
                             "expected scores for %" PRId64 " classes, found %s", self->class_count,
                             fv_shape_text(&scores).text);
    return !layer->emitter->status;
}

static fv_value *vector_of(fv_emitter *emitter, int64_t value)
{
    return fv_emit_vector(emitter, FV_SHAPE(value));
}

static fv_value *column(fv_emitter *emitter, fv_value *table, int index)
{
    fv_value *values =
        FV_EMIT(emitter, "Gather", table, fv_emit_scalar(emitter, FV_TYPE_I64, index));
    fv_emit_int(emitter, "axis", 1);
    return values;
}

static fv_value *add_first_axis(fv_emitter *emitter, fv_value *value)
{
    return FV_EMIT(emitter, "Unsqueeze", value, vector_of(emitter, 0));
}

/* Returns the `count` greatest along the last axis, and gives their places. */
static fv_value *top(fv_emitter *emitter, fv_value *values, fv_value *count, fv_value **places)
{
    fv_value *greatest = fv_emit_node(emitter, "TopK", (fv_value *[]){values, count}, 2, 2);
    *places = greatest ? emitter->node->outputs[1] : NULL;
    return greatest;
}

/* Adds rows of zeros to reach `shape`. */
static fv_value *fill_up(fv_emitter *emitter, fv_value *rows, fv_type type, fv_shape shape)
{
    if (shape.dims[0] > MAX_ROWS)
        return FV_TFLITE_FAIL(emitter, FV_ERROR_UNSUPPORTED,
                              "it gives %" PRId64 " boxes, and the limit is %d", shape.dims[0],
                              MAX_ROWS);
    fv_value *zeros = fv_emit_data(emitter, type, shape, NULL);
    fv_value *all = FV_EMIT_CONCAT(emitter, 0, fv_emit_cast(emitter, rows, type), zeros);
    return fv_emit_slice(emitter, all, 0, 0, shape.dims[0]);
}

/* From offsets against anchors, both as centre and size, to corners. Keypoints may follow the four
 * offsets, and are not decoded. */
static fv_value *decode_boxes(fv_emitter *emitter, const settings *self, fv_value *encoded,
                              fv_value *anchors)
{
    fv_value *scales = fv_emit_data(emitter, FV_TYPE_F32, FV_SHAPE(4), self->scales);
    fv_value *offsets = FV_EMIT(emitter, "Div", fv_emit_slice(emitter, encoded, 1, 0, 4), scales);
    fv_value *origins = fv_emit_slice(emitter, anchors, 1, 0, 2);
    fv_value *sizes = fv_emit_slice(emitter, anchors, 1, 2, 4);
    fv_value *shifts = FV_EMIT(emitter, "Mul", fv_emit_slice(emitter, offsets, 1, 0, 2), sizes);
    fv_value *centres = FV_EMIT(emitter, "Add", shifts, origins);
    fv_value *growth = FV_EMIT(emitter, "Exp", fv_emit_slice(emitter, offsets, 1, 2, 4));
    fv_value *half = fv_emit_scalar(emitter, FV_TYPE_F32, 0.5);
    fv_value *reach = FV_EMIT(emitter, "Mul", growth, FV_EMIT(emitter, "Mul", sizes, half));
    fv_value *low = FV_EMIT(emitter, "Sub", centres, reach);
    return FV_EMIT_CONCAT(emitter, 1, low, FV_EMIT(emitter, "Add", centres, reach));
}

/* `scores` has a row for each class. TFLite keeps a score that equals the threshold and ONNX does
 * not, so it is lowered by a step that is never subnormal. */
static fv_value *suppress(fv_emitter *emitter, const settings *self, fv_value *boxes,
                          fv_value *scores, int64_t most)
{
    float threshold = (float)self->score_threshold;
    threshold = fminf(nextafterf(threshold, -INFINITY), threshold - FLT_MIN);
    boxes = add_first_axis(emitter, boxes);
    return FV_EMIT(emitter, "NonMaxSuppression", boxes, add_first_axis(emitter, scores),
                   vector_of(emitter, most),
                   fv_emit_scalar(emitter, FV_TYPE_F32, self->iou_threshold),
                   fv_emit_scalar(emitter, FV_TYPE_F32, threshold));
}

/* Boxes compete by their best score, whatever its class. Each that is left gives a row for each of
 * its best classes. */
static detections select_fast(fv_emitter *emitter, const settings *self, fv_value *boxes,
                              fv_value *scores)
{
    fv_value *best = FV_EMIT(emitter, "ReduceMax", scores, vector_of(emitter, 1));
    best = fv_emit_reshape(emitter, best, FV_SHAPE(1, -1));
    fv_value *selected = suppress(emitter, self, boxes, best, self->max_detections);
    fv_value *kept = column(emitter, selected, SELECTED_BOX);
    detections found = {.count = FV_EMIT(emitter, "Shape", kept)};

    int64_t class_count = fv_min(self->classes_per_detection, self->class_count);
    fv_value *rows = FV_EMIT(emitter, "Gather", scores, kept);
    fv_value *values = top(emitter, rows, vector_of(emitter, class_count), &found.classes);
    fv_value *repeated = FV_EMIT(
        emitter, "Tile", fv_emit_slice(emitter, selected, 1, SELECTED_BOX, SELECTED_BOX + 1),
        fv_emit_vector(emitter, FV_SHAPE(1, class_count)));
    found.boxes = fv_emit_reshape(emitter, repeated, FV_SHAPE(-1));
    found.classes = fv_emit_reshape(emitter, found.classes, FV_SHAPE(-1));
    found.scores = fv_emit_reshape(emitter, values, FV_SHAPE(-1));
    return found;
}

/* Boxes compete within each class, and then the best of all are taken. */
static detections select_regular(fv_emitter *emitter, const settings *self, fv_value *boxes,
                                 fv_value *scores)
{
    scores = fv_emit_transpose(emitter, scores, FV_SHAPE(1, 0));
    fv_value *selected = suppress(emitter, self, boxes, scores,
                                  fv_min(self->detections_per_class, self->max_detections));
    fv_value *pairs = fv_emit_slice(emitter, selected, 1, SELECTED_CLASS, SELECTED_BOX + 1);
    fv_value *values = FV_EMIT(emitter, "GatherND", scores, pairs), *places;
    detections found = {.count = FV_EMIT(emitter, "Min", FV_EMIT(emitter, "Shape", values),
                                         vector_of(emitter, self->max_detections))};
    found.scores = top(emitter, values, found.count, &places);
    selected = FV_EMIT(emitter, "Gather", selected, places);
    found.classes = column(emitter, selected, SELECTED_CLASS);
    found.boxes = column(emitter, selected, SELECTED_BOX);
    return found;
}

/* The operator takes one picture. */
static fv_value *without_batch(fv_tflite_layer *layer, size_t input)
{
    fv_value *value = fv_tflite_input(layer, input);
    return FV_EMIT(layer->emitter, "Squeeze", value, vector_of(layer->emitter, 0));
}

/* Converters list these outputs in any order, under names that say nothing, so each is named for
 * its role. Its shape is declared because inference stops at NonMaxSuppression. */
static fv_value *set_role(fv_tflite_layer *layer, size_t output, const char *role, fv_value *value,
                          fv_shape shape)
{
    if (value && output < layer->output_count) {
        value->shape = shape;
        layer->outputs[output]->name = role;
        layer->outputs[output]->type = FV_TYPE_F32;
        layer->outputs[output]->scales.count = 0;
    }
    fv_tflite_set_output(layer, output, value);
    return value;
}

fv_value *fv_tflite_detection_postprocess(fv_tflite_layer *layer)
{
    fv_emitter *emitter = layer->emitter;
    settings self = {0};
    if (!read_settings(layer, &self))
        return NULL;
    fv_value *encoded = without_batch(layer, 0);
    fv_value *boxes = decode_boxes(emitter, &self, encoded, fv_tflite_input(layer, 2));
    /* A column for the background may come first. */
    fv_value *scores =
        fv_emit_slice(emitter, without_batch(layer, 1), 1, -self.class_count, INT64_MAX);
    detections found = (self.regular ? select_regular : select_fast)(emitter, &self, boxes, scores);

    int64_t rows = self.max_detections * self.classes_per_detection;
    boxes = FV_EMIT(emitter, "Gather", boxes, found.boxes);
    boxes = add_first_axis(emitter, fill_up(emitter, boxes, FV_TYPE_F32, FV_SHAPE(rows, 4)));
    scores = add_first_axis(emitter, fill_up(emitter, found.scores, FV_TYPE_F32, FV_SHAPE(rows)));
    fv_value *classes =
        add_first_axis(emitter, fill_up(emitter, found.classes, FV_TYPE_F32, FV_SHAPE(rows)));
    fv_value *count = fv_emit_cast(emitter, found.count, FV_TYPE_F32);
    layer->import->lists_detections = true;
    set_role(layer, 1, "detection_classes", classes, FV_SHAPE(1, rows));
    set_role(layer, 2, "detection_scores", scores, FV_SHAPE(1, rows));
    set_role(layer, 3, "num_detections", count, FV_SHAPE(1));
    return set_role(layer, 0, "detection_boxes", boxes, FV_SHAPE(1, rows, 4));
}

static bool is_zero(const fv_value *value)
{
    return value->constant && fv_tensor_count(value->constant) == 1 &&
           fv_load_real(fv_tensor_view(value->constant), 0) == 0;
}

/* V4 gives indices and their count. V5 takes a sixth input, and gives scores between the two. */
fv_value *fv_tflite_non_max_suppression(fv_tflite_layer *layer)
{
    fv_emitter *emitter = layer->emitter;
    fv_value *sigma = fv_tflite_optional_input(layer, 5);
    if (sigma && !is_zero(sigma))
        return FV_TFLITE_FAIL(emitter, FV_ERROR_UNSUPPORTED, "soft suppression is not implemented");
    fv_shape rows = FV_SHAPE(fv_tflite_list(layer, 2, "the greatest number of boxes").dims[0]);
    fv_value *scores = fv_tflite_input(layer, 1), *inputs[5];
    inputs[0] = add_first_axis(emitter, fv_tflite_input(layer, 0));
    inputs[1] = fv_emit_reshape(emitter, scores, FV_SHAPE(1, 1, -1));
    inputs[2] = fv_emit_vector(emitter, rows);
    inputs[3] = fv_tflite_input(layer, 3);
    inputs[4] = fv_tflite_input(layer, 4);
    fv_value *kept =
        column(emitter, fv_emit_node(emitter, "NonMaxSuppression", inputs, 5, 1), SELECTED_BOX);
    if (sigma)
        fv_tflite_set_output(
            layer, 1,
            fill_up(emitter, FV_EMIT(emitter, "Gather", scores, kept), FV_TYPE_F32, rows));
    fv_tflite_set_output(layer, sigma ? 2 : 1,
                         fv_emit_cast(emitter, FV_EMIT(emitter, "Size", kept), FV_TYPE_I32));
    return fill_up(emitter, kept, FV_TYPE_I32, rows);
}
