/* NonMaxSuppression: for each class, the best boxes that do not overlap a better one too much.
 * Overlaps are worked out in single precision, so that ties fall as in other runtimes. */
#include "ops/operands.h"
#include "ops/ranking.h"

#include <math.h>

enum { INPUT_BOXES, INPUT_SCORES, INPUT_LIMIT, INPUT_OVERLAP, INPUT_THRESHOLD };

typedef struct rectangle {
    float low[2], high[2];
} rectangle;

/* The boxes that are kept form a k-d tree, so that a candidate meets only those near it. */
typedef struct kept_box {
    rectangle box;
    rectangle reach; /* round this box and all below it */
    struct kept_box *children[2];
    struct kept_box *pending; /* links those that a search has yet to visit */
} kept_box;

/* An empty tensor stands for an absent one. */
static double read_option(const fv_call *call, size_t input, double otherwise)
{
    const fv_view *view = fv_call_input(call, input);
    return view && fv_view_count(view) ? fv_load_real(view, 0) : otherwise;
}

static int64_t limit_for_class(const fv_call *call)
{
    double boxes = (double)call->inputs[INPUT_BOXES].shape.dims[1];
    return (int64_t)fmin(fmax(read_option(call, INPUT_LIMIT, 0), 0), boxes);
}

static fv_status infer_suppression(fv_call *call)
{
    for (size_t input = 0; input < call->input_count; input++) {
        FV_TRY(
            fv_expect_type(call, input, input == INPUT_LIMIT ? FV_TYPES_INTEGER : FV_TYPES_FLOAT));
        if (input <= INPUT_SCORES)
            FV_TRY(fv_expect_rank(call, input, 3, 3));
        else if (fv_view_count(&call->inputs[input]) > 0)
            FV_TRY(fv_expect_scalar(call, input));
    }
    const int64_t *dims = call->inputs[INPUT_SCORES].shape.dims;
    FV_TRY(fv_expect_shape(call, INPUT_BOXES, &FV_SHAPE(dims[0], dims[2], 4)));
    FV_TRY(fv_expect_attribute(call->node, "center_point_box", 0, 1));
    int64_t limit = limit_for_class(call);
    fv_set_output(call, 0, FV_TYPE_I64, &FV_SHAPE(dims[0] * dims[1] * limit, 3));
    call->scratch_size = (size_t)dims[2] * sizeof(int64_t) + (size_t)limit * sizeof(kept_box);
    return FV_OK;
}

static rectangle load_box(const fv_view *boxes, int64_t index, bool centred)
{
    rectangle box;
    for (int axis = 0; axis < 2; axis++) {
        float a = (float)fv_load_real(boxes, 4 * index + axis);
        float b = (float)fv_load_real(boxes, 4 * index + axis + 2);
        box.low[axis] = centred ? a - b / 2 : fminf(a, b);
        box.high[axis] = centred ? a + b / 2 : fmaxf(a, b);
    }
    return box;
}

/* Whether they share some area. A box without any does not even meet itself. */
static bool meet(const rectangle *a, const rectangle *b)
{
    return a->low[0] < b->high[0] && b->low[0] < a->high[0] && a->low[1] < b->high[1] &&
           b->low[1] < a->high[1];
}

static float area_of(const rectangle *box)
{
    return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

static float intersection_over_union(const rectangle *a, const rectangle *b)
{
    float shared = 1;
    for (int axis = 0; axis < 2; axis++)
        shared *= fminf(a->high[axis], b->high[axis]) - fmaxf(a->low[axis], b->low[axis]);
    return shared / (area_of(a) + area_of(b) - shared);
}

static bool is_suppressed(kept_box *root, const rectangle *box, float overlap)
{
    if (root)
        root->pending = NULL;
    for (kept_box *kept = root; kept; kept = kept->pending) {
        if (meet(&kept->box, box) && intersection_over_union(&kept->box, box) > overlap)
            return true;
        for (int side = 0; side < 2; side++) {
            kept_box *child = kept->children[side];
            if (child && meet(&child->reach, box)) {
                child->pending = kept->pending;
                kept->pending = child;
            }
        }
    }
    return false;
}

static void keep(kept_box **link, const rectangle *box, kept_box *fresh)
{
    for (int split = 0; *link; split = !split) {
        kept_box *kept = *link;
        for (int axis = 0; axis < 2; axis++) {
            kept->reach.low[axis] = fminf(kept->reach.low[axis], box->low[axis]);
            kept->reach.high[axis] = fmaxf(kept->reach.high[axis], box->high[axis]);
        }
        link = &kept->children[box->low[split] > kept->box.low[split]];
    }
    *fresh = (kept_box){*box, *box};
    *link = fresh;
}

/* Writes the rows of one class of one item to `rows`, and returns how many they are. */
static int64_t select_boxes(const fv_call *call, int64_t item, int64_t category, int64_t (*rows)[3])
{
    const fv_view *scores = &call->inputs[INPUT_SCORES];
    int64_t count = scores->shape.dims[2],
            first = (item * scores->shape.dims[1] + category) * count;
    double threshold = read_option(call, INPUT_THRESHOLD, NAN);
    fv_ranking ranking = {scores, true, call->scratch};
    for (int64_t at = first; at < first + count; at++)
        if (isnan(threshold) || fv_load_real(scores, at) > threshold)
            ranking.offsets[ranking.count++] = at;
    fv_ranking_start(&ranking);

    bool centred = fv_node_int(call->node, "center_point_box", 0);
    float overlap = (float)read_option(call, INPUT_OVERLAP, 0);
    kept_box *kept = (kept_box *)(ranking.offsets + count), *root = NULL;
    int64_t limit = limit_for_class(call), selected = 0;
    while (ranking.count > 0 && selected < limit) {
        int64_t index = fv_ranking_next(&ranking) - first;
        rectangle box = load_box(&call->inputs[INPUT_BOXES], item * count + index, centred);
        if (meet(&box, &box)) {
            if (is_suppressed(root, &box, overlap))
                continue;
            keep(&root, &box, &kept[selected]);
        }
        memcpy(rows[selected++], (int64_t[]){item, category, index}, sizeof *rows);
    }
    return selected;
}

static fv_status run_suppression(const fv_call *call)
{
    double overlap = read_option(call, INPUT_OVERLAP, 0);
    if (!(overlap >= 0 && overlap <= 1))
        return FV_FAIL(FV_ERROR_SHAPE, "iou_threshold: expected 0 to 1, found %g", overlap);
    const int64_t *dims = call->inputs[INPUT_SCORES].shape.dims;
    int64_t(*rows)[3] = call->outputs[0].data;
    int64_t count = 0;
    for (int64_t item = 0; item < dims[0]; item++)
        for (int64_t category = 0; category < dims[1]; category++)
            count += select_boxes(call, item, category, rows + count);
    call->outputs[0] = fv_view_dense(rows, FV_TYPE_I64, &FV_SHAPE(count, 3));
    return FV_OK;
}

/* At worst each box meets all that are kept. */
static double count_meetings(const fv_call *call)
{
    return (double)fv_view_count(&call->inputs[INPUT_SCORES]) * (double)limit_for_class(call);
}

static const fv_attribute_rule attributes[] = {{"center_point_box", FV_ATTRIBUTE_INT}, {0}};

const fv_operator fv_suppression_operators[] = {
    {"NonMaxSuppression", 2, 5, 1, 1, attributes, FV_INPUT(INPUT_LIMIT), FV_OPERATOR_SIZED_BY_DATA,
     .infer = infer_suppression, .run = run_suppression, .steps = count_meetings},
    {0},
};
