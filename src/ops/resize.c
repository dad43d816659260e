/* Resize: each output is a weighted sum over all combinations of its taps along each axis. */
#include "ops/resize.h"

#include "ops/operands.h"

#include <math.h>

static fv_status infer_resize(fv_call *call)
{
    fv_resize resize;
    FV_TRY(fv_resize_read(call, &resize));
    bool copies = resize.mode == FV_RESIZE_NEAREST;
    FV_TRY(fv_expect_type(call, 0, copies ? FV_TYPES_UNPACKED : FV_TYPES_NUMBER));
    fv_shape shape = {resize.rank};
    for (int i = 0; i < resize.rank; i++) {
        shape.dims[i] = resize.axes[i].output;
        call->scratch_size += (size_t)(shape.dims[i] * resize.axes[i].taps) * sizeof(fv_resize_tap);
    }
    fv_set_output(call, 0, call->inputs[0].type, &shape);
    return FV_OK;
}

/* Integers are rounded, and saturate: the cubic filter overshoots. */
static void store_rounded(const fv_view *output, int64_t offset, double value)
{
    if (fv_type_is_float(output->type)) {
        fv_store_real(output, offset, value);
        return;
    }
    fv_store_real(output, offset, nearbyint(value));
    if (fv_load_real(output, offset) != nearbyint(value))
        fv_store_extreme(output, offset, value > 0);
}

/* `rows` has an output element's taps for each axis. This sums over those from `axis` on. */
static double interpolate(const fv_resize *resize, const fv_resize_tap *const *rows,
                          const fv_view *input, int axis, int64_t offset)
{
    if (axis == resize->rank)
        return fv_load_real(input, offset);
    double sum = 0;
    for (const fv_resize_tap *tap = rows[axis]; tap < rows[axis] + resize->axes[axis].taps; tap++)
        if (tap->weight != 0)
            sum += tap->weight * interpolate(resize, rows, input, axis + 1,
                                             offset + tap->source * input->strides[axis]);
    return sum;
}

static fv_status run_resize(const fv_call *call)
{
    const fv_view *input = call->inputs, *output = call->outputs;
    fv_resize resize;
    FV_TRY(fv_resize_read(call, &resize));
    fv_resize_tap *tables[FV_MAX_RANK + 1] = {call->scratch};
    for (int i = 0; i < resize.rank; i++) {
        fv_resize_taps(&resize, i, tables[i]);
        tables[i + 1] = tables[i] + resize.axes[i].output * resize.axes[i].taps;
    }
    int64_t index[FV_MAX_RANK] = {0}, target = 0;
    do {
        const fv_resize_tap *rows[FV_MAX_RANK] = {0};
        int64_t nearest = 0;
        bool outside = false;
        for (int i = 0; i < resize.rank; i++) {
            rows[i] = tables[i] + index[i] * resize.axes[i].taps;
            outside |= rows[i]->source == FV_RESIZE_OUTSIDE;
            nearest += rows[i]->source * input->strides[i];
        }
        if (outside)
            store_rounded(output, target++, resize.extrapolation);
        else if (resize.mode == FV_RESIZE_NEAREST)
            fv_copy_element(output, target++, input, nearest);
        else
            store_rounded(output, target++, interpolate(&resize, rows, input, 0, 0));
    } while (fv_shape_next(&output->shape, index));
    return FV_OK;
}

static double count_taps(const fv_call *call)
{
    fv_resize resize;
    if (fv_resize_read(call, &resize))
        return 0;
    double taps = (double)fv_view_count(call->outputs);
    for (int i = 0; i < resize.rank; i++)
        taps *= (double)resize.axes[i].taps;
    return taps;
}

static const fv_attribute_rule attributes[] = {
    {"antialias", FV_ATTRIBUTE_INT},
    {"axes", FV_ATTRIBUTE_INTS},
    {"coordinate_transformation_mode", FV_ATTRIBUTE_STRING},
    {"cubic_coeff_a", FV_ATTRIBUTE_FLOAT},
    {"exclude_outside", FV_ATTRIBUTE_INT},
    {"extrapolation_value", FV_ATTRIBUTE_FLOAT},
    {"keep_aspect_ratio_policy", FV_ATTRIBUTE_STRING},
    {"mode", FV_ATTRIBUTE_STRING},
    {"nearest_mode", FV_ATTRIBUTE_STRING},
    {0},
};

const fv_operator fv_resize_operators[] = {
    {"Resize", 1, 4, 1, 1, attributes, FV_INPUT(1) | FV_INPUT(2) | FV_INPUT(3),
     .infer = infer_resize, .run = run_resize, .steps = count_taps},
    {0},
};
