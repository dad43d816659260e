/* Comparing two tensors. */
#include "close.h"

#include "base/error.h"
#include "tensor/element.h"
#include "tensor/tensor.h"

#include <math.h>

/* Negative if no element is finite. */
static double largest_of(const fv_view *view)
{
    double largest = -1;
    for (int64_t i = 0, count = fv_view_count(view); i < count; i++)
        if (isfinite(fv_load_real(view, i)))
            largest = fmax(largest, fabs(fv_load_real(view, i)));
    return largest;
}

static bool agree(const fv_view *found, const fv_view *expected, int64_t index, double bound)
{
    if (!fv_type_is_float(expected->type))
        return fv_load_integer(found, index) == fv_load_integer(expected, index);
    double a = fv_load_real(found, index), b = fv_load_real(expected, index);
    return a == b || fabs(a - b) <= bound || (isnan(a) && isnan(b));
}

fv_status check_close(const fv_tensor *found, const fv_tensor *expected, double tolerance)
{
    const fv_view *a = fv_tensor_view(found), *b = fv_tensor_view(expected);
    if (a->type != b->type || !fv_shape_equal(&a->shape, &b->shape))
        return FV_FAIL(FV_ERROR_SHAPE, "the output is %s %s, not %s %s", fv_type_name(a->type),
                       fv_shape_text(&a->shape).text, fv_type_name(b->type),
                       fv_shape_text(&b->shape).text);
    double largest = largest_of(b);
    if (largest < 0)
        return FV_FAIL(FV_ERROR_ARGUMENT, "no number is expected, so the case shows nothing");
    for (int64_t i = 0, count = fv_view_count(b); i < count; i++)
        if (!agree(a, b, i, tolerance * largest))
            return FV_FAIL(FV_ERROR_FORMAT, "element %zu of %s is %.9g, not %.9g within %.2g",
                           (size_t)i, fv_shape_text(&b->shape).text, fv_load_real(a, i),
                           fv_load_real(b, i), tolerance * largest);
    return FV_OK;
}
