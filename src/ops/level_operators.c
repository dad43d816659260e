/* The shape rules and the reference code of the operators on levels. */
#include "ops/conv.h"
#include "ops/levels.h"
#include "ops/operands.h"
#include "ops/quantize.h"
#include "ops/registry.h"
#include "ops/window.h"

static fv_status expect_exactly(const fv_call *call, size_t input, fv_type type)
{
    if (input < call->input_count && call->inputs[input].type == type)
        return FV_OK;
    return FV_FAIL(FV_ERROR_SHAPE, "input %zu must be %s", input, fv_type_name(type));
}

static bool are_levels(float steps, int32_t zero)
{
    return steps == rintf(steps) && steps + (float)zero >= 0 && steps + (float)zero <= UINT8_MAX;
}

static fv_status infer_ending(fv_call *call, fv_shape shape)
{
    FV_TRY(expect_exactly(call, 0, FV_TYPE_U8));
    FV_TRY(fv_expect_attribute(call->node, "input_zero", 0, UINT8_MAX));
    FV_TRY(fv_expect_attribute(call->node, "output_zero", -1, UINT8_MAX));
    fv_ending ending = fv_ending_of(call->node);
    if (!(ending.low <= ending.high) ||
        (ending.zero >= 0 &&
         !(are_levels(ending.low, ending.zero) && are_levels(ending.high, ending.zero))))
        return FV_FAIL(FV_ERROR_SHAPE, "the bounds do not fit the output's levels");
    fv_set_output(call, 0, ending.zero < 0 ? FV_TYPE_F32 : FV_TYPE_U8, &shape);
    return FV_OK;
}

static float clamp(float x, float low, float high)
{
    return x < low ? low : x > high ? high : x;
}

static void store_ended(const fv_view *output, int64_t offset, float x, fv_ending ending)
{
    x = clamp(x, ending.low, ending.high);
    if (ending.zero < 0)
        fv_store_real(output, offset, x);
    else
        fv_store_integer(
            output, offset,
            fv_quantize(isnan(x) ? ending.low : x, ending.zero, fv_levels_of(FV_TYPE_U8)));
}

static float load_scaled(const fv_view *view, int64_t offset, fv_level_scale scale)
{
    return fmaf((float)fv_load_real(view, offset), scale.gain, scale.bias);
}

static bool convolves(const fv_call *call)
{
    return fv_node_is(call->node, "fovea.IntegerConv");
}

/* The product of a layer's two factors as doubles, which is exact. */
typedef struct product {
    fv_view factors[2], sums;
    fv_call call;
} product;

static fv_status describe(const fv_call *call, product *exact)
{
    for (size_t i = 0; i < 2; i++)
        exact->factors[i] = fv_view_dense(NULL, FV_TYPE_F64, &call->inputs[i].shape);
    exact->call = (fv_call){call->node, exact->factors, 2, &exact->sums, 1};
    if (convolves(call))
        return fv_conv_infer(&exact->call);
    fv_shape shape = call->inputs[0].shape, matrix = fv_fused_matrix(call).shape;
    if (!shape.rank || call->inputs[1].shape.rank != 2 ||
        shape.dims[shape.rank - 1] != matrix.dims[1])
        return FV_FAIL(FV_ERROR_SHAPE, "the input does not fit the weights");
    shape.dims[shape.rank - 1] = matrix.dims[0];
    exact->sums = fv_view_dense(NULL, FV_TYPE_F64, &shape);
    return FV_OK;
}

static int channel_axis(const fv_call *call)
{
    return convolves(call) ? 1 : call->outputs[0].shape.rank - 1;
}

static int64_t depth_of(const fv_call *call)
{
    const fv_shape *weights = &call->inputs[FV_FUSED_WEIGHTS].shape;
    return convolves(call) ? fv_shape_span(weights, 1, weights->rank)
                           : fv_fused_matrix(call).shape.dims[1];
}

static fv_status infer_layer(fv_call *call)
{
    product exact;
    FV_TRY(describe(call, &exact));
    FV_TRY(fv_shape_check(&exact.sums.shape));
    FV_TRY(infer_ending(call, exact.sums.shape));
    if (call->inputs[FV_FUSED_WEIGHTS].type != FV_TYPE_I8)
        FV_TRY(expect_exactly(call, FV_FUSED_WEIGHTS, FV_TYPE_U8));
    fv_shape channels = FV_SHAPE(exact.sums.shape.dims[channel_axis(call)]);
    for (size_t i = FV_FUSED_BIAS; i < FV_INTEGER_INPUTS; i++) {
        bool is_residual = i == FV_FUSED_RESIDUAL;
        if (!is_residual || fv_call_input(call, i))
            FV_TRY(expect_exactly(call, i,
                                  is_residual             ? FV_TYPE_U8
                                  : i < FV_FUSED_RESIDUAL ? FV_TYPE_F32
                                                          : FV_TYPE_I32));
        FV_TRY(fv_expect_shape(call, i, is_residual ? &exact.sums.shape : &channels));
    }
    FV_TRY(
        fv_expect_attribute(call->node, "activation", FV_ACTIVATION_NONE, FV_ACTIVATION_GELU_TANH));
    if (fv_fused_activation(call->node).kind == FV_ACTIVATION_CLAMP ||
        depth_of(call) > FV_MAX_INTEGER_DEPTH)
        return FV_FAIL(FV_ERROR_UNSUPPORTED,
                       "the layer is too deep, or has a clamp as its activation");
    int64_t count = fv_view_count(&exact.factors[0]) + fv_view_count(&exact.factors[1]) +
                    fv_shape_count(&exact.sums.shape);
    call->scratch_size = (size_t)count * sizeof(double) + exact.call.scratch_size;
    return FV_OK;
}

static void take_zeros_away(const fv_call *call, const product *exact)
{
    const fv_view *weights = &call->inputs[FV_FUSED_WEIGHTS],
                  *zeros = &call->inputs[FV_INTEGER_WEIGHT_ZERO];
    double input_zero = (double)fv_node_int(call->node, "input_zero", 0);
    for (int64_t i = 0, count = fv_view_count(&call->inputs[0]); i < count; i++)
        fv_store_real(&exact->factors[0], i, fv_load_real(&call->inputs[0], i) - input_zero);
    int64_t channel_step = convolves(call) ? depth_of(call) : fv_fused_matrix(call).strides[0];
    for (int64_t i = 0, count = fv_view_count(weights); i < count; i++)
        fv_store_real(&exact->factors[1], i,
                      fv_load_real(weights, i) -
                          fv_load_real(zeros, i / channel_step % fv_view_count(zeros)));
}

static void multiply_rows(const product *exact)
{
    fv_view matrix = fv_fused_matrix(&exact->call);
    int64_t columns = matrix.shape.dims[0], depth = matrix.shape.dims[1];
    const double *inputs = exact->factors[0].data, *weights = matrix.data;
    for (int64_t i = 0, count = fv_view_count(&exact->sums); i < count; i++) {
        double sum = 0;
        for (int64_t k = 0; k < depth; k++)
            sum += inputs[i / columns * depth + k] *
                   weights[i % columns * matrix.strides[0] + k * matrix.strides[1]];
        fv_store_real(&exact->sums, i, sum);
    }
}

static void requantise(const fv_call *call, const fv_view *sums)
{
    fv_requantiser rules = fv_requantiser_of(call->node);
    const fv_view *residual = fv_call_input(call, FV_FUSED_RESIDUAL);
    const float *scale = call->inputs[FV_FUSED_SCALE].data,
                *bias = call->inputs[FV_FUSED_BIAS].data;
    int axis = channel_axis(call);
    for (int64_t i = 0, count = fv_view_count(sums); i < count; i++) {
        int64_t channel = i / sums->strides[axis] % sums->shape.dims[axis];
        double sum =
            fv_load_real(sums, i) + fv_load_real(&call->inputs[FV_INTEGER_SUM_BIAS], channel);
        float x = fmaf((float)sum, scale[channel], bias[channel]);
        if (rules.activation.kind)
            x = (float)fv_activation_apply(&rules.activation, x) * rules.gain;
        if (residual) {
            x = clamp(x, rules.own_low, rules.own_high);
            x = fmaf(rules.rounds ? rintf(x) : x, rules.own_gain,
                     load_scaled(residual, i, rules.residual));
        }
        store_ended(&call->outputs[0], i, x, rules.ending);
    }
}

static fv_status run_layer(const fv_call *call)
{
    product exact;
    FV_TRY(describe(call, &exact));
    double *free = call->scratch;
    for (size_t i = 0; i < 2; free += fv_view_count(&exact.factors[i++]))
        exact.factors[i].data = free;
    exact.sums = fv_view_dense(free, FV_TYPE_F64, &call->outputs[0].shape);
    exact.call.scratch = free + fv_view_count(&exact.sums);
    take_zeros_away(call, &exact);
    if (convolves(call))
        FV_TRY(fv_conv_run(&exact.call));
    else
        multiply_rows(&exact);
    requantise(call, &exact.sums);
    return FV_OK;
}

static uint64_t multiply_adds(const fv_call *call)
{
    return (uint64_t)fv_view_count(&call->outputs[0]) * (uint64_t)depth_of(call);
}

static fv_status infer_pool(fv_call *call)
{
    const fv_shape *input = &call->inputs[0].shape;
    fv_window window;
    FV_TRY(fv_window_read(call->node, input, NULL, &window));
    return infer_ending(call, fv_window_output(&window, input->dims[0], input->dims[1]));
}

static fv_status run_pool(const fv_call *call)
{
    const fv_view *input = &call->inputs[0], *output = &call->outputs[0];
    fv_window window;
    FV_TRY(fv_window_read(call->node, &input->shape, NULL, &window));
    fv_shape kernel = fv_window_kernel(&window);
    int64_t at[FV_MAX_RANK] = {0}, zero = fv_node_int(call->node, "input_zero", 0);
    bool counts_padding = fv_node_int(call->node, "count_include_pad", 0);
    for (int64_t i = 0; i < fv_view_count(output); i++, fv_shape_next(&output->shape, at)) {
        int64_t tap[FV_MAX_RANK] = {0}, sum = 0, divisor = 0;
        for (int64_t left = fv_shape_count(&kernel); left; left--, fv_shape_next(&kernel, tap)) {
            int64_t offset = fv_window_locate(&window, at + 2, tap);
            if (offset >= 0)
                sum += fv_load_integer(input, fv_plane_offset(input, at[0], at[1]) + offset) - zero;
            divisor += offset >= 0 || counts_padding;
        }
        float scale = fv_operand_scale(call->node, 0).gain / (float)fv_max(divisor, 1);
        store_ended(output, i, (float)sum * scale, fv_ending_of(call->node));
    }
    return FV_OK;
}

static double count_taps(const fv_call *call)
{
    const fv_attribute *kernel = fv_node_attribute(call->node, "kernel_shape");
    double taps = (double)fv_view_count(call->outputs);
    for (size_t i = 0; i < kernel->count; i++)
        taps *= (double)kernel->ints[i];
    return taps;
}

static fv_status infer_pair(fv_call *call)
{
    if (call->inputs[1].type != FV_TYPE_F32)
        FV_TRY(expect_exactly(call, 1, FV_TYPE_U8));
    FV_TRY(fv_expect_broadcast(call, 1, &call->inputs[0].shape));
    return infer_ending(call, call->inputs[0].shape);
}

static fv_status run_pair(const fv_call *call)
{
    const fv_view *second = &call->inputs[1], *output = &call->outputs[0];
    fv_level_scale scales[] = {fv_operand_scale(call->node, 0), fv_operand_scale(call->node, 1)};
    bool adds = fv_node_is(call->node, "fovea.IntegerAdd"), is_real = second->type == FV_TYPE_F32;
    fv_ending ending = fv_ending_of(call->node);
    int64_t at[FV_MAX_RANK] = {0};
    for (int64_t i = 0; i < fv_view_count(output); i++, fv_shape_next(&output->shape, at)) {
        int64_t offset = fv_broadcast_offset(second, &output->shape, at);
        float own = load_scaled(&call->inputs[0], i, scales[0]);
        float other =
            is_real ? (float)fv_load_real(second, offset) : load_scaled(second, offset, scales[1]);
        store_ended(output, i, adds ? fmaf(other, is_real ? scales[1].gain : 1, own) : own * other,
                    ending);
    }
    return FV_OK;
}

static fv_status infer_lookup(fv_call *call)
{
    FV_TRY(fv_expect_type(call, 0, FV_TYPES_INTEGER));
    FV_TRY(expect_exactly(call, 1, FV_TYPE_U8));
    if (fv_type_bits(call->inputs[0].type) != 8)
        return FV_FAIL(FV_ERROR_SHAPE, "input 0 must be bytes");
    fv_set_output(call, 0, FV_TYPE_U8, &call->inputs[0].shape);
    return fv_expect_shape(call, 1, &FV_SHAPE(UINT8_MAX + 1));
}

static fv_status run_lookup(const fv_call *call)
{
    const uint8_t *bytes = call->inputs[0].data, *table = call->inputs[1].data;
    for (int64_t i = 0, count = fv_view_count(call->inputs); i < count; i++)
        ((uint8_t *)call->outputs[0].data)[i] = table[bytes[i]];
    return FV_OK;
}

/* clang-format off */
#define INT(name) {#name, FV_ATTRIBUTE_INT}
#define FLOAT(name) {#name, FV_ATTRIBUTE_FLOAT}
#define ENDING FLOAT(gain), FLOAT(low), FLOAT(high), INT(output_zero)
#define OTHER FLOAT(other_gain), FLOAT(other_bias)
#define LAYER INT(input_zero), INT(activation), FLOAT(alpha), FLOAT(beta), FLOAT(own_low), \
    FLOAT(own_high), INT(rounds), FLOAT(own_gain), OTHER, ENDING
/* clang-format on */

static const fv_attribute_rule conv_attributes[] = {FV_CONV_ATTRIBUTES, LAYER, {0}};
static const fv_attribute_rule dense_attributes[] = {INT(transB), LAYER, {0}};
static const fv_attribute_rule pair_attributes[] = {FLOAT(bias), OTHER, ENDING, {0}};
static const fv_attribute_rule pool_attributes[] = {{"auto_pad", FV_ATTRIBUTE_STRING},
                                                    {"dilations", FV_ATTRIBUTE_INTS},
                                                    {"kernel_shape", FV_ATTRIBUTE_INTS, true},
                                                    {"pads", FV_ATTRIBUTE_INTS},
                                                    {"strides", FV_ATTRIBUTE_INTS},
                                                    INT(count_include_pad),
                                                    INT(input_zero),
                                                    ENDING,
                                                    {0}};

const fv_operator fv_level_operators[] = {
    {"fovea.IntegerConv", 4, FV_INTEGER_INPUTS, 1, 1, conv_attributes, .infer = infer_layer,
     .run = run_layer, .multiply_adds = multiply_adds},
    {"fovea.IntegerDense", 4, FV_INTEGER_INPUTS, 1, 1, dense_attributes, .infer = infer_layer,
     .run = run_layer, .multiply_adds = multiply_adds},
    {"fovea.IntegerAveragePool", 1, 1, 1, 1, pool_attributes, .infer = infer_pool, .run = run_pool,
     .steps = count_taps},
    {"fovea.IntegerAdd", 2, 2, 1, 1, pair_attributes, .infer = infer_pair, .run = run_pair},
    {"fovea.IntegerMul", 2, 2, 1, 1, pair_attributes, .infer = infer_pair, .run = run_pair},
    {"fovea.Lookup", 2, 2, 1, 1, .infer = infer_lookup, .run = run_lookup},
    {0},
};
