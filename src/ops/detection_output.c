/* fovea.DetectionOutput: the last layer of an SSD in Caffe and OpenVINO. It decodes boxes against
 * their priors, suppresses overlaps within each class, and keeps the best.
 *
 * The inputs are offsets [N, priors * (1 or classes) * 4], scores [N, priors * classes] and priors
 * [1 or N, 1 or 2, priors * 4], whose second row is variances. RefineDet adds objectness
 * [N, priors * 2] and offsets that are applied first. The output is [1, 1, rows, 7]: item, class,
 * score and corners, by item, class and falling score. An item of -1 ends a list that is not full.
 */
#include "ops/operands.h"
#include "simd/scalar_math.h"

#include <math.h>

enum { OFFSETS, SCORES, PRIORS, OBJECTNESS, FIRST_OFFSETS };
enum { ROW_SIZE = 7 };

typedef struct problem {
    const fv_call *call;
    int64_t items, priors, classes;
    int64_t prior_size; /* 5 where they are in pixels, with a number in front */
    bool shares_boxes;
} problem;

typedef struct candidate {
    int64_t class, prior;
    float score;
    float box[4];
} candidate;

static int64_t option(const problem *ssd, const char *name)
{
    return fv_node_int(ssd->call->node, name, 0);
}

static float number(const problem *ssd, size_t input, int64_t offset)
{
    return (float)fv_load_real(&ssd->call->inputs[input], offset);
}

static problem read_problem(const fv_call *call)
{
    problem ssd = {call, call->inputs[SCORES].shape.dims[0]};
    ssd.shares_boxes = option(&ssd, "share_location");
    ssd.prior_size = option(&ssd, "normalized") ? 4 : 5;
    ssd.priors = call->inputs[PRIORS].shape.dims[2] / ssd.prior_size;
    ssd.classes = ssd.priors ? call->inputs[SCORES].shape.dims[1] / ssd.priors : 0;
    return ssd;
}

static fv_status check_shapes(const problem *ssd)
{
    const fv_call *call = ssd->call;
    const int64_t *found = call->inputs[PRIORS].shape.dims;
    int64_t rows = option(ssd, "variance_encoded_in_target") ? 1 : 2;
    int64_t boxes = ssd->priors * (ssd->shares_boxes ? 1 : ssd->classes);
    fv_shape priors = FV_SHAPE(found[0] == 1 ? 1 : ssd->items, fv_clamp(found[1], rows, 2),
                               ssd->priors * ssd->prior_size);
    FV_TRY(fv_expect_shape(call, PRIORS, &priors));
    FV_TRY(fv_expect_shape(call, SCORES, &FV_SHAPE(ssd->items, ssd->priors * ssd->classes)));
    FV_TRY(fv_expect_shape(call, OFFSETS, &FV_SHAPE(ssd->items, boxes * 4)));
    FV_TRY(fv_expect_shape(call, OBJECTNESS, &FV_SHAPE(ssd->items, ssd->priors * 2)));
    return fv_expect_shape(call, FIRST_OFFSETS, &FV_SHAPE(ssd->items, boxes * 4));
}

static fv_status infer_detection_output(fv_call *call)
{
    FV_TRY(fv_expect_one_type(call, FV_TYPES_FLOAT));
    FV_TRY(fv_expect_rank(call, SCORES, 2, 2));
    FV_TRY(fv_expect_rank(call, PRIORS, 3, 3));
    problem ssd = read_problem(call);
    FV_TRY(check_shapes(&ssd));
    int64_t kept = option(&ssd, "keep_top_k"), best = option(&ssd, "top_k"), rows = kept;
    if ((kept <= 0 && !FV_MULTIPLY(ssd.classes, best > 0 ? best : ssd.priors, &rows)) ||
        !FV_MULTIPLY(rows, ssd.items, &rows))
        return FV_FAIL(FV_ERROR_SHAPE, "top_k or keep_top_k is too large");
    fv_set_output(call, 0, call->inputs[0].type, &FV_SHAPE(1, 1, rows, ROW_SIZE));
    call->scratch_size = (size_t)(ssd.items ? ssd.priors * ssd.classes : 0) * sizeof(candidate);
    return FV_OK;
}

static void clip_box(float *box)
{
    for (int i = 0; i < 4; i++)
        box[i] = fminf(fmaxf(box[i], 0), 1);
}

/* Moves a box by four offsets of an input, which have these variances. */
static void move_box(const problem *ssd, size_t input, int64_t at, const float *variances,
                     float *box)
{
    for (int axis = 0; axis < 2; axis++) {
        float first = variances[axis] * number(ssd, input, at + axis);
        float second = variances[axis + 2] * number(ssd, input, at + axis + 2);
        float low = box[axis], high = box[axis + 2];
        if (option(ssd, "center_size")) {
            float centre = first * (high - low) + (low + high) / 2;
            float size = (float)fv_exp(second) * (high - low);
            box[axis] = centre - size / 2;
            box[axis + 2] = centre + size / 2;
        } else {
            box[axis] = low + first;
            box[axis + 2] = high + second;
        }
    }
    if (option(ssd, "clip_before_nms"))
        clip_box(box);
}

static void decode(const problem *ssd, int64_t item, candidate *found)
{
    const fv_shape *shape = &ssd->call->inputs[PRIORS].shape;
    int64_t start = shape->dims[0] == 1 ? 0 : item * shape->dims[1] * shape->dims[2];
    bool has_variances = !option(ssd, "variance_encoded_in_target");
    float variances[4];
    for (int i = 0; i < 4; i++) {
        found->box[i] = number(ssd, PRIORS, start + (found->prior + 1) * ssd->prior_size - 4 + i);
        if (ssd->prior_size == 5)
            found->box[i] /= (float)option(ssd, i % 2 ? "input_height" : "input_width");
        variances[i] =
            has_variances ? number(ssd, PRIORS, start + shape->dims[2] + found->prior * 4 + i) : 1;
    }
    int64_t box = item * ssd->priors + found->prior;
    if (!ssd->shares_boxes)
        box = box * ssd->classes + found->class;
    if (fv_call_input(ssd->call, FIRST_OFFSETS))
        move_box(ssd, FIRST_OFFSETS, box * 4, variances, found->box);
    move_box(ssd, OFFSETS, box * 4, variances, found->box);
}

static float overlap(const float *a, const float *b)
{
    float width = fminf(a[2], b[2]) - fmaxf(a[0], b[0]);
    float height = fminf(a[3], b[3]) - fmaxf(a[1], b[1]);
    if (width <= 0 || height <= 0)
        return 0;
    float areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
    return width * height / (areas - width * height);
}

static int by_score(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->prior != b->prior)
        return a->prior < b->prior ? -1 : 1;
    return (a->class > b->class) - (a->class < b->class);
}

static int by_class(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    return a->class == b->class ? by_score(a, b) : a->class < b->class ? -1 : 1;
}

/* A heap sort, as qsort may allocate. */
static void sort(candidate *list, int64_t count, int (*compare)(const void *, const void *))
{
    for (int64_t start = count / 2, end = count; end > 1;) {
        candidate moved = start > 0 ? list[--start] : list[--end];
        if (end < count)
            list[end] = list[0];
        int64_t hole = start;
        for (int64_t child; (child = 2 * hole + 1) < end; hole = child) {
            child += child + 1 < end && compare(&list[child + 1], &list[child]) > 0;
            if (compare(&list[child], &moved) <= 0)
                break;
            list[hole] = list[child];
        }
        list[hole] = moved;
    }
}

/* For each prior, the best of the classes from `first` up to `end`, if its score is high enough. */
static int64_t collect(const problem *ssd, int64_t item, int64_t first, int64_t end,
                       candidate *list)
{
    const fv_node *node = ssd->call->node;
    float threshold = fv_node_float(node, "confidence_threshold", 0);
    float least_objectness = fv_node_float(node, "objectness_score", 0);
    int64_t background = option(ssd, "background_label_id"), count = 0;
    bool inclusive = option(ssd, "decrease_label_id");
    for (int64_t prior = 0; prior < ssd->priors; prior++) {
        int64_t at = item * ssd->priors + prior;
        if (fv_call_input(ssd->call, OBJECTNESS) &&
            number(ssd, OBJECTNESS, at * 2 + 1) < least_objectness)
            continue;
        candidate best = {-1, prior, -INFINITY};
        for (int64_t class = first; class < end; class ++) {
            float score = number(ssd, SCORES, at * ssd->classes + class);
            if (class != background && score > best.score)
                best = (candidate){class, prior, score};
        }
        if (best.class >= 0 && (best.score > threshold || (inclusive && best.score == threshold)))
            list[count++] = best;
    }
    return count;
}

/* Leaves those that survive at the front, with their boxes. */
static int64_t suppress(const problem *ssd, int64_t item, candidate *list, int64_t count)
{
    float threshold = fv_node_float(ssd->call->node, "nms_threshold", 0);
    int64_t best = option(ssd, "top_k"), kept = 0;
    sort(list, count, by_score);
    for (int64_t i = 0; i < (best < 0 ? count : fv_min(count, best)); i++) {
        decode(ssd, item, &list[i]);
        bool covered = false;
        for (int64_t j = 0; j < kept && !covered; j++)
            covered =
                list[j].class == list[i].class && overlap(list[j].box, list[i].box) > threshold;
        if (!covered)
            list[kept++] = list[i];
    }
    return kept;
}

/* Caffe takes each class by itself. MXNet, which counts classes from 1, gives a prior only one. */
static int64_t detect(const problem *ssd, int64_t item, candidate *list)
{
    int64_t count = 0, kept = option(ssd, "keep_top_k");
    if (option(ssd, "decrease_label_id"))
        count = suppress(ssd, item, list, collect(ssd, item, 1, ssd->classes, list));
    else
        for (int64_t class = 0; class < ssd->classes; class ++)
            count += suppress(ssd, item, list + count,
                              collect(ssd, item, class, class + 1, list + count));
    sort(list, count, by_score);
    count = kept < 0 ? count : fv_min(count, kept);
    sort(list, count, by_class);
    return count;
}

static fv_status run_detection_output(const fv_call *call)
{
    problem ssd = read_problem(call);
    const fv_view *output = call->outputs;
    candidate *list = call->scratch;
    int64_t written = 0, size = fv_view_count(output);
    for (int64_t item = 0; item < ssd.items; item++) {
        int64_t count = detect(&ssd, item, list);
        for (candidate *found = list; found < list + count; found++) {
            if (option(&ssd, "clip_after_nms"))
                clip_box(found->box);
            fv_store_real(output, written++, (double)item);
            fv_store_real(output, written++,
                          (double)(found->class - (option(&ssd, "decrease_label_id") != 0)));
            fv_store_real(output, written++, found->score);
            for (int i = 0; i < 4; i++)
                fv_store_real(output, written++, found->box[i]);
        }
    }
    for (int64_t i = written; i < size; i++)
        fv_store_real(output, i, i == written ? -1 : 0);
    return FV_OK;
}

/* At worst each candidate meets all others of its class. */
static double count_meetings(const fv_call *call)
{
    return (double)fv_view_count(&call->inputs[SCORES]) * (double)read_problem(call).priors;
}

static const fv_attribute_rule attributes[] = {
    {"background_label_id", FV_ATTRIBUTE_INT},
    {"center_size", FV_ATTRIBUTE_INT},
    {"clip_after_nms", FV_ATTRIBUTE_INT},
    {"clip_before_nms", FV_ATTRIBUTE_INT},
    {"confidence_threshold", FV_ATTRIBUTE_FLOAT},
    {"decrease_label_id", FV_ATTRIBUTE_INT},
    {"input_height", FV_ATTRIBUTE_INT},
    {"input_width", FV_ATTRIBUTE_INT},
    {"keep_top_k", FV_ATTRIBUTE_INT, true},
    {"nms_threshold", FV_ATTRIBUTE_FLOAT, true},
    {"normalized", FV_ATTRIBUTE_INT, true},
    {"objectness_score", FV_ATTRIBUTE_FLOAT},
    {"share_location", FV_ATTRIBUTE_INT, true},
    {"top_k", FV_ATTRIBUTE_INT, true},
    {"variance_encoded_in_target", FV_ATTRIBUTE_INT},
    {0},
};

const fv_operator fv_detection_output_operators[] = {
    {"fovea.DetectionOutput", 3, 5, 1, 1, attributes, .infer = infer_detection_output,
     .run = run_detection_output, .steps = count_meetings},
    {0},
};
