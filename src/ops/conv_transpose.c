/* ConvTranspose: each input adds its filters, scaled by itself, to a patch of the output. The
 * weights are input channels x output channels of a group x kernel; fv_window_read_transposed gives
 * the geometry. */
#include "ops/operands.h"
#include "ops/window.h"

#include <inttypes.h>

static fv_status infer_transposed(fv_call *call)
{
    const fv_shape *input = &call->inputs[0].shape, *weights = &call->inputs[1].shape;
    fv_window window;
    FV_TRY(fv_expect_one_type(call, FV_TYPES_FLOAT));
    FV_TRY(fv_window_read_transposed(call->node, input, weights, &window));
    if (input->dims[1] != weights->dims[0])
        return FV_FAIL(FV_ERROR_SHAPE,
                       "the weights %s expect %" PRId64 " channels, but the input is %s",
                       fv_shape_text(weights).text, weights->dims[0], fv_shape_text(input).text);
    int64_t groups = fv_node_int(call->node, "group", 1), filters;
    if (groups < 1 || input->dims[1] % groups || !FV_MULTIPLY(groups, weights->dims[1], &filters))
        return FV_FAIL(FV_ERROR_SHAPE,
                       "group is %" PRId64 ", which must divide the %" PRId64 " input channels",
                       groups, input->dims[1]);
    FV_TRY(fv_expect_shape(call, 2, &FV_SHAPE(filters)));
    fv_shape shape = fv_window_input(&window, input->dims[0], filters);
    FV_TRY(fv_shape_check(&shape));
    fv_set_output(call, 0, call->inputs[0].type, &shape);
    call->scratch_size = (size_t)fv_shape_span(&shape, 2, shape.rank) * sizeof(double);
    return FV_OK;
}

/* Adds all that one item of the batch gives to one channel of the output. */
static void spread(const fv_call *call, const fv_window *window, int64_t item, int64_t filter,
                   double *sums)
{
    const fv_view *input = call->inputs, *weights = input + 1;
    fv_shape positions = fv_window_positions(window), kernel = fv_window_kernel(window);
    int64_t plane = fv_shape_count(&positions), taps = fv_shape_count(&kernel);
    int64_t channels = input->shape.dims[1], filters = weights->shape.dims[1];
    int64_t group_channels = channels / fv_node_int(call->node, "group", 1);
    int64_t first = filter / filters * group_channels;
    int64_t position[FV_MAX_RANK] = {0}, tap[FV_MAX_RANK] = {0};
    for (int64_t t = 0; t < taps; t++, fv_shape_next(&kernel, tap)) {
        for (int64_t p = 0; p < plane; p++, fv_shape_next(&positions, position)) {
            int64_t target = fv_window_locate(window, position, tap);
            if (target < 0)
                continue;
            double sum = 0;
            for (int64_t c = first; c < first + group_channels; c++)
                sum += fv_load_real(input, (item * channels + c) * plane + p) *
                       fv_load_real(weights, (c * filters + filter % filters) * taps + t);
            sums[target] += sum;
        }
    }
}

static fv_status run_transposed(const fv_call *call)
{
    const fv_view *bias = fv_call_input(call, 2), *output = call->outputs;
    fv_window window;
    FV_TRY(fv_window_read_transposed(call->node, &call->inputs[0].shape, &call->inputs[1].shape,
                                     &window));
    int64_t plane = fv_shape_span(&output->shape, 2, output->shape.rank), target = 0;
    double *sums = call->scratch;
    for (int64_t item = 0; item < output->shape.dims[0]; item++) {
        for (int64_t filter = 0; filter < output->shape.dims[1]; filter++) {
            for (int64_t i = 0; i < plane; i++)
                sums[i] = bias ? fv_load_real(bias, filter) : 0;
            /* An empty input's other dimensions, and its kernel, may be of any size. */
            if (fv_view_count(call->inputs))
                spread(call, &window, item, filter, sums);
            for (int64_t i = 0; i < plane; i++)
                fv_store_real(output, target++, sums[i]);
        }
    }
    return FV_OK;
}

static uint64_t count_multiply_adds(const fv_call *call)
{
    const fv_shape *weights = &call->inputs[1].shape;
    return (uint64_t)fv_view_count(call->inputs) *
           (uint64_t)fv_shape_span(weights, 1, weights->rank);
}

static const fv_attribute_rule attributes[] = {
    {"auto_pad", FV_ATTRIBUTE_STRING},
    {"dilations", FV_ATTRIBUTE_INTS},
    {"group", FV_ATTRIBUTE_INT},
    {"kernel_shape", FV_ATTRIBUTE_INTS},
    {"output_padding", FV_ATTRIBUTE_INTS},
    {"output_shape", FV_ATTRIBUTE_INTS},
    {"pads", FV_ATTRIBUTE_INTS},
    {"strides", FV_ATTRIBUTE_INTS},
    {0},
};

const fv_operator fv_conv_transpose_operators[] = {
    {"ConvTranspose", 2, 3, 1, 1, attributes, .infer = infer_transposed, .run = run_transposed,
     .multiply_adds = count_multiply_adds},
    {0},
};
