/* Layouts, errors and tolerances. */
#include "tools/difference.h"

#include "base/checked.h"
#include "tensor/element.h"

#include <math.h>

enum { SAMPLE = 1024 };

/* Near ties that round apart take two right runs of a quantised MobileNetV2 to 0.015. */
static const double quantised_cosine = 0.05;

fv_view fv_arrange(const fv_view *view, int arrangement)
{
    fv_view arranged = *view;
    int moved = view->shape.rank - 1;
    for (int axis = 1; arrangement && axis <= moved; axis++) {
        int source = 1 + (axis - 1 + (arrangement == 1 ? moved - 1 : 1)) % moved;
        arranged.shape.dims[axis] = view->shape.dims[source];
        arranged.strides[axis] = view->strides[source];
    }
    return arranged;
}

static fv_shape without_ones(const fv_shape *shape)
{
    fv_shape rest = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            rest.dims[rest.rank++] = shape->dims[axis];
    return rest;
}

/* The element that comes at `position` in row-major order. */
static double element_at(const fv_view *view, int64_t position)
{
    int64_t offset = 0;
    for (int axis = view->shape.rank - 1; axis >= 0; position /= view->shape.dims[axis--])
        offset += position % view->shape.dims[axis] * view->strides[axis];
    return fv_load_real(view, offset);
}

/* Looks at every `step`th element. A NaN or an infinity must meet its like. */
static void measure(const fv_view *view, const fv_view *other, int64_t step, fv_difference *found)
{
    double gap = 0, largest = 0, product = 0, squares = 0, other_squares = 0;
    bool dense = fv_view_is_dense(other);
    for (int64_t i = 0, count = fv_view_count(view); i < count; i += step) {
        double x = fv_load_real(view, i), y = dense ? fv_load_real(other, i) : element_at(other, i);
        if (!isfinite(x) || !isfinite(y)) {
            gap = x == y || (isnan(x) && isnan(y)) ? gap : INFINITY;
            continue;
        }
        gap = fmax(gap, fabs(x - y));
        largest = fmax(largest, fabs(y));
        product += x * y;
        squares += x * x;
        other_squares += y * y;
    }
    double lengths = sqrt(squares) * sqrt(other_squares);
    double cosine = lengths > 0 && isfinite(gap) ? product / lengths : 0;
    found->absolute = gap;
    found->relative = gap > 0 ? gap / largest : 0;
    found->cosine = gap > 0 ? fmax(0, 1 - cosine) : 0;
}

bool fv_line_up(const fv_view *view, const fv_view *other, fv_view *lined_up, double *distance)
{
    fv_shape wanted = without_ones(&view->shape);
    bool found = false;
    for (int arrangement = 0; arrangement < FV_ARRANGEMENTS; arrangement++) {
        fv_view arranged = fv_arrange(other, arrangement);
        fv_view candidate = {other->data, other->type, view->shape};
        fv_shape offered = without_ones(&arranged.shape);
        if (!fv_shape_equal(&wanted, &offered) ||
            !fv_view_reshape(&arranged, &view->shape, candidate.strides))
            continue;
        fv_difference sample;
        measure(view, &candidate, fv_view_count(view) / SAMPLE | 1, &sample);
        if (!found || sample.relative < *distance) {
            *lined_up = candidate;
            *distance = sample.relative;
        }
        found = true;
    }
    return found;
}

/* The length of the rows, if the view is one row of scores for each item of a batch; else 0. */
static int64_t score_count(const fv_view *view)
{
    fv_shape shape = without_ones(&view->shape);
    bool rows = shape.rank == 1 || (shape.rank == 2 && view->shape.dims[0] != 1);
    return rows ? shape.dims[shape.rank - 1] : 0;
}

static double highest_in(const fv_view *view, int64_t first, int64_t count)
{
    double highest = -INFINITY;
    for (int64_t i = first; i < first + count; i++)
        highest = fmax(highest, element_at(view, i));
    return highest;
}

/* Quantised scores often tie, so it is enough that the two share one of their best. */
static bool have_same_top_answers(const fv_view *view, const fv_view *other, int64_t length)
{
    for (int64_t first = 0; first < fv_view_count(view); first += length) {
        double best = highest_in(view, first, length),
               other_best = highest_in(other, first, length);
        bool shared = false;
        for (int64_t i = first; i < first + length; i++)
            shared |= element_at(view, i) == best && element_at(other, i) == other_best;
        if (!shared)
            return false;
    }
    return true;
}

void fv_measure_difference(const fv_view *view, const fv_view *other, double tolerance,
                           fv_difference *difference)
{
    measure(view, other, 1, difference);
    bool is_output = !difference->operation;
    if (tolerance >= 0)
        difference->agrees = difference->relative <= tolerance;
    else if (tolerance == FV_TOLERANCE_TOP_ANSWERS && is_output && score_count(view))
        difference->agrees =
            isfinite(difference->absolute) && have_same_top_answers(view, other, score_count(view));
    else
        difference->agrees = difference->cosine <= quantised_cosine;
}
