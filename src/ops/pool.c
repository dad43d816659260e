/* Pooling over sliding windows. The global kinds are reductions: see reduce.c. */
#include "ops/operands.h"
#include "ops/window.h"
#include "simd/scalar_math.h"

#include <math.h>

/* The taps of one window that lie on the input. */
typedef struct region {
    const fv_window *window;
    int64_t plane;                      /* counts through the channels of all items in the batch */
    int64_t first[FV_MAX_SPATIAL_RANK]; /* coordinates in the input */
    fv_shape taps;
    int64_t padded_count; /* with the taps on the padding, but not those beyond it */
} region;

/* An operator's detail: it computes the output at `target` from its region. */
typedef struct pooling {
    void (*pool)(const fv_call *call, const region *area, int64_t target);
} pooling;

/* How many taps of the window at `position` lie before `coordinate`. */
static int64_t taps_before(const fv_window_axis *axis, int64_t position, int64_t coordinate)
{
    int64_t distance = fv_max(coordinate - fv_window_coordinate(axis, position, 0), 0);
    return fv_min(fv_divide_up(distance, axis->dilation), axis->kernel);
}

static region region_at(const fv_window *window, int64_t plane, const int64_t *position)
{
    region area = {window, plane, .taps.rank = window->rank, .padded_count = 1};
    for (int i = 0; i < window->rank; i++) {
        const fv_window_axis *axis = &window->axes[i];
        int64_t skipped = taps_before(axis, position[i], 0);
        area.first[i] = fv_window_coordinate(axis, position[i], skipped);
        area.taps.dims[i] = taps_before(axis, position[i], axis->input) - skipped;
        area.padded_count *= taps_before(axis, position[i], axis->input + axis->pad_after);
    }
    return area;
}

/* Where a tap is in the input, if each plane of that is row-major, or else column-major. */
static int64_t offset_of(const region *area, const int64_t *tap, bool column_major)
{
    int64_t offset = area->plane;
    for (int step = 0; step < area->taps.rank; step++) {
        int i = column_major ? area->taps.rank - 1 - step : step;
        const fv_window_axis *axis = &area->window->axes[i];
        offset = offset * axis->input + area->first[i] + tap[i] * axis->dilation;
    }
    return offset;
}

/* The first of equal values wins. A window wholly in the padding gives the lowest value, at -1. */
static void pool_maximum(const fv_call *call, const region *area, int64_t target)
{
    bool has_indices = call->output_count > 1;
    bool column_major = has_indices && fv_node_int(call->node, "storage_order", 0);
    int64_t tap[FV_MAX_RANK] = {0}, best = -1, index = -1;
    for (int64_t left = fv_shape_count(&area->taps); left > 0; left--) {
        int64_t offset = offset_of(area, tap, false);
        if (best < 0 || fv_element_beats(call->inputs, offset, best, true)) {
            best = offset;
            index = offset_of(area, tap, column_major);
        }
        fv_shape_next(&area->taps, tap);
    }
    if (best < 0)
        fv_store_extreme(call->outputs, target, false);
    else
        fv_copy_element(call->outputs, target, call->inputs, best);
    if (has_indices)
        fv_store_integer(&call->outputs[1], target, index);
}

/* In ceil mode a window can reach past the padding. ONNX's reference counts those cells, and
 * PyTorch, whose exports need its own rule, does not. PyTorch has no dilated windows, so they
 * follow ONNX. */
static int64_t padded_divisor(const region *area)
{
    fv_shape kernel = fv_window_kernel(area->window);
    for (int i = 0; i < area->window->rank; i++)
        if (area->window->axes[i].dilation > 1)
            return fv_shape_count(&kernel);
    return area->padded_count;
}

static void pool_average(const fv_call *call, const region *area, int64_t target)
{
    int64_t tap[FV_MAX_RANK] = {0}, count = fv_shape_count(&area->taps);
    double sum = 0;
    for (int64_t i = 0; i < count; i++, fv_shape_next(&area->taps, tap))
        sum += fv_load_real(call->inputs, offset_of(area, tap, false));
    if (fv_node_int(call->node, "count_include_pad", 0))
        count = padded_divisor(area);
    fv_store_real(call->outputs, target, count ? sum / (double)count : 0);
}

static void pool_norm(const fv_call *call, const region *area, int64_t target)
{
    int64_t tap[FV_MAX_RANK] = {0}, count = fv_shape_count(&area->taps);
    double p = (double)fv_node_int(call->node, "p", 2), sum = 0;
    for (int64_t i = 0; i < count; i++, fv_shape_next(&area->taps, tap))
        sum += fv_pow(fabs(fv_load_real(call->inputs, offset_of(area, tap, false))), p);
    fv_store_real(call->outputs, target, fv_pow(sum, 1 / p));
}

static fv_status infer_pool(fv_call *call)
{
    const fv_view *input = call->inputs;
    bool is_maximum = fv_node_is(call->node, "MaxPool");
    FV_TRY(fv_expect_type(call, 0, is_maximum ? FV_TYPES_NUMBER : FV_TYPES_FLOAT));
    FV_TRY(fv_expect_attribute(call->node, "p", 1, INT32_MAX));
    FV_TRY(fv_expect_attribute(call->node, "storage_order", 0, 1));
    fv_window window;
    FV_TRY(fv_window_read(call->node, &input->shape, NULL, &window));
    fv_shape shape = fv_window_output(&window, input->shape.dims[0], input->shape.dims[1]);
    fv_set_output(call, 0, input->type, &shape);
    fv_set_output(call, 1, FV_TYPE_I64, &shape);
    return FV_OK;
}

static fv_status run_pool(const fv_call *call)
{
    const pooling *kind = call->node->op->detail;
    const fv_shape *shape = &call->outputs[0].shape;
    fv_window window;
    FV_TRY(fv_window_read(call->node, &call->inputs[0].shape, NULL, &window));
    int64_t index[FV_MAX_RANK] = {0}, target = 0;
    do {
        region area = region_at(&window, index[0] * shape->dims[1] + index[1], index + 2);
        kind->pool(call, &area, target++);
    } while (fv_shape_next(shape, index));
    return FV_OK;
}

/* Taps on the padding are not visited. */
static double count_taps(const fv_call *call)
{
    const int64_t *kernel = fv_node_attribute(call->node, "kernel_shape")->ints;
    const fv_shape *input = &call->inputs[0].shape;
    double taps = (double)fv_view_count(call->outputs);
    for (int axis = 2; axis < input->rank; axis++)
        taps *= (double)fv_min(kernel[axis - 2], input->dims[axis]);
    return taps;
}

/* Those of the window, and an integer of the operator's own. */
#define POOL_ATTRIBUTES(own)                                                                       \
    {                                                                                              \
        {"auto_pad", FV_ATTRIBUTE_STRING}, {"ceil_mode", FV_ATTRIBUTE_INT},                        \
            {"dilations", FV_ATTRIBUTE_INTS}, {"kernel_shape", FV_ATTRIBUTE_INTS, true},           \
            {"pads", FV_ATTRIBUTE_INTS}, {"strides", FV_ATTRIBUTE_INTS}, {own, FV_ATTRIBUTE_INT},  \
            {0},                                                                                   \
    }

static const fv_attribute_rule average_attributes[] = POOL_ATTRIBUTES("count_include_pad");
static const fv_attribute_rule norm_attributes[] = POOL_ATTRIBUTES("p");
static const fv_attribute_rule maximum_attributes[] = POOL_ATTRIBUTES("storage_order");

const fv_operator fv_pool_operators[] = {
    {"AveragePool", 1, 1, 1, 1, average_attributes, .detail = &(const pooling){pool_average},
     .infer = infer_pool, .run = run_pool, .steps = count_taps},
    {"LpPool", 1, 1, 1, 1, norm_attributes, .detail = &(const pooling){pool_norm},
     .infer = infer_pool, .run = run_pool, .steps = count_taps},
    {"MaxPool", 1, 1, 1, 2, maximum_attributes, .detail = &(const pooling){pool_maximum},
     .infer = infer_pool, .run = run_pool, .steps = count_taps},
    {0},
};
