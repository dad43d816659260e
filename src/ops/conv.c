/* Conv: each output is the dot product of a filter with the patch of input under it. */
#include "ops/conv.h"

#include "ops/operands.h"
#include "ops/window.h"

#include <inttypes.h>

/* Patches taken at a time, so that an addition need not wait for the one before. */
enum { PATCHES = 8 };

typedef struct convolution {
    const fv_view *input, *weights, *bias, *output;
    fv_window window;
    fv_shape kernel, positions;
    int64_t groups, group_channels, group_filters;
    double (*patches)[PATCHES]; /* a row for each weight of a filter, a column for each patch */
} convolution;

static int64_t filter_size(const fv_view *weights)
{
    return fv_shape_span(&weights->shape, 1, weights->shape.rank);
}

static fv_status describe(const fv_call *call, convolution *conv)
{
    const fv_shape *input = &call->inputs[0].shape, *weights = &call->inputs[1].shape;
    *conv = (convolution){&call->inputs[0], &call->inputs[1], fv_call_input(call, 2),
                          &call->outputs[0], .patches = call->scratch};
    FV_TRY(fv_window_read(call->node, input, weights, &conv->window));
    int64_t groups = fv_node_int(call->node, "group", 1);
    if (groups < 1 || weights->dims[0] % groups || input->dims[1] % groups)
        return FV_FAIL(FV_ERROR_SHAPE,
                       "group is %" PRId64 ", which must divide both the %" PRId64
                       " input channels and the %" PRId64 " filters",
                       groups, input->dims[1], weights->dims[0]);
    if (input->dims[1] / groups != weights->dims[1])
        return FV_FAIL(FV_ERROR_SHAPE,
                       "the weights %s expect %" PRId64 " channels for each group, but the input %s"
                       " has %" PRId64,
                       fv_shape_text(weights).text, weights->dims[1], fv_shape_text(input).text,
                       input->dims[1] / groups);
    conv->groups = groups;
    conv->group_channels = weights->dims[1];
    conv->group_filters = weights->dims[0] / groups;
    conv->positions = fv_window_positions(&conv->window);
    conv->kernel = fv_window_kernel(&conv->window);
    return FV_OK;
}

fv_status fv_conv_infer(fv_call *call)
{
    FV_TRY(fv_expect_type(call, 0, FV_TYPES_FLOAT));
    FV_TRY(fv_expect_type_of(call, 1, 0));
    FV_TRY(fv_expect_type_of(call, 2, 0));
    convolution conv;
    FV_TRY(describe(call, &conv));
    int64_t filters = conv.weights->shape.dims[0];
    FV_TRY(fv_expect_shape(call, 2, &FV_SHAPE(filters)));
    fv_shape shape = fv_window_output(&conv.window, conv.input->shape.dims[0], filters);
    fv_set_output(call, 0, conv.input->type, &shape);
    call->scratch_size = (size_t)filter_size(conv.weights) * sizeof *conv.patches;
    return FV_OK;
}

/* `group` counts through the groups of all items in the batch, here and below. */
static void gather_patch(const convolution *conv, int64_t group, const int64_t *position,
                         int column)
{
    const fv_view *input = conv->input;
    int64_t plane = fv_shape_span(&input->shape, 2, input->shape.rank);
    /* Without channels, a kernel of any size costs a file nothing. */
    int64_t taps = conv->group_channels ? fv_shape_count(&conv->kernel) : 0, tap[FV_MAX_RANK] = {0};
    for (int64_t t = 0; t < taps; t++, fv_shape_next(&conv->kernel, tap)) {
        int64_t offset = fv_window_locate(&conv->window, position, tap);
        for (int64_t c = 0; c < conv->group_channels; c++) {
            int64_t channel = group * conv->group_channels + c;
            conv->patches[c * taps + t][column] =
                offset < 0 ? 0 : fv_load_real(input, channel * plane + offset);
        }
    }
}

/* Writes `count` positions from `first` in each output channel of the group. */
static void apply_filters(const convolution *conv, int64_t group, int64_t first, int64_t count)
{
    int64_t size = filter_size(conv->weights), plane = fv_shape_count(&conv->positions);
    for (int64_t f = 0; f < conv->group_filters; f++) {
        int64_t filter = group % conv->groups * conv->group_filters + f;
        double sums[PATCHES] = {0};
        for (int64_t k = 0; k < size; k++) {
            double weight = fv_load_real(conv->weights, filter * size + k);
            for (int column = 0; column < PATCHES; column++)
                sums[column] += weight * conv->patches[k][column];
        }
        double bias = conv->bias ? fv_load_real(conv->bias, filter) : 0;
        int64_t start = (group * conv->group_filters + f) * plane + first;
        for (int column = 0; column < count; column++)
            fv_store_real(conv->output, start + column, sums[column] + bias);
    }
}

fv_status fv_conv_run(const fv_call *call)
{
    convolution conv;
    FV_TRY(describe(call, &conv));
    int64_t plane = fv_shape_count(&conv.positions);
    for (int64_t group = 0; group < conv.input->shape.dims[0] * conv.groups; group++) {
        int64_t position[FV_MAX_RANK] = {0};
        for (int64_t first = 0; first < plane; first += PATCHES) {
            /* Past the last position this wraps round, to patches whose sums are dropped. */
            for (int column = 0; column < PATCHES; column++) {
                gather_patch(&conv, group, position, column);
                fv_shape_next(&conv.positions, position);
            }
            apply_filters(&conv, group, first, fv_min(PATCHES, plane - first));
        }
    }
    return FV_OK;
}

uint64_t fv_conv_multiply_adds(const fv_call *call)
{
    return (uint64_t)fv_view_count(&call->outputs[0]) * (uint64_t)filter_size(&call->inputs[1]);
}

static const fv_attribute_rule attributes[] = {
    FV_CONV_ATTRIBUTES,
    {0},
};

const fv_operator fv_conv_operators[] = {
    {"Conv", 2, 3, 1, 1, attributes, .infer = fv_conv_infer, .run = fv_conv_run,
     .multiply_adds = fv_conv_multiply_adds},
    {0},
};
