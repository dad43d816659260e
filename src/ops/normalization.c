/* BatchNormalization, LayerNormalization and LRN. */
#include "ops/cast.h"
#include "ops/operands.h"
#include "simd/scalar_math.h"

#include <math.h>

static double epsilon_of(const fv_node *node)
{
    return fv_node_float(node, "epsilon", 1e-5F);
}

/* An input of rank 1 is a batch with a single channel. */
static fv_lanes channel_lanes(const fv_shape *shape)
{
    return shape->rank > 1 ? fv_lanes_along(shape, 1) : (fv_lanes){shape->dims[0], 1, 1};
}

static fv_status infer_batch(fv_call *call)
{
    if (fv_node_int(call->node, "training_mode", 0) || call->output_count > 1)
        return FV_FAIL(FV_ERROR_UNSUPPORTED,
                       "training_mode is not supported; export the model in evaluation mode");
    FV_TRY(fv_expect_type(call, 0, FV_TYPES_FLOAT));
    FV_TRY(fv_expect_rank(call, 0, 1, FV_MAX_RANK));
    for (size_t input = 1; input < call->input_count; input++) {
        FV_TRY(fv_expect_type(call, input, FV_TYPES_FLOAT));
        FV_TRY(
            fv_expect_shape(call, input, &FV_SHAPE(channel_lanes(&call->inputs[0].shape).length)));
    }
    fv_set_output(call, 0, call->inputs[0].type, &call->inputs[0].shape);
    return FV_OK;
}

static fv_status run_batch(const fv_call *call)
{
    const fv_view *x = call->inputs, *scale = x + 1, *bias = x + 2, *mean = x + 3,
                  *variance = x + 4;
    fv_lanes channels = channel_lanes(&x->shape);
    for (int64_t plane = 0; plane < x->shape.dims[0] * channels.length; plane++) {
        int64_t c = plane % channels.length;
        double factor =
            fv_load_real(scale, c) / sqrt(fv_load_real(variance, c) + epsilon_of(call->node));
        for (int64_t at = plane * channels.step; at < (plane + 1) * channels.step; at++)
            fv_store_real(call->outputs, at,
                          (fv_load_real(x, at) - fv_load_real(mean, c)) * factor +
                              fv_load_real(bias, c));
    }
    return FV_OK;
}

static fv_status read_first_axis(const fv_call *call, int *axis)
{
    return fv_read_axis(fv_node_int(call->node, "axis", -1), call->inputs[0].shape.rank, axis);
}

static fv_status infer_layer(fv_call *call)
{
    const fv_shape *shape = &call->inputs[0].shape;
    int axis;
    fv_type stash;
    FV_TRY(read_first_axis(call, &axis));
    FV_TRY(fv_expect_broadcast(call, 1, shape));
    FV_TRY(fv_expect_broadcast(call, 2, shape));
    FV_TRY(fv_read_type(call->node, "stash_type", FV_TYPE_F32, &stash));
    if (!fv_type_is_float(stash))
        return FV_FAIL(FV_ERROR_SHAPE, "stash_type: expected a floating-point type, found %s",
                       fv_type_name(stash));
    fv_shape statistics = fv_shape_reduced(shape, ~0U << axis, true);
    fv_set_output(call, 1, stash, &statistics);
    fv_set_output(call, 2, stash, &statistics);
    return fv_infer_like_input(call, FV_TYPES_FLOAT);
}

static fv_status run_layer(const fv_call *call)
{
    const fv_view *x = call->inputs, *scale = x + 1, *bias = fv_call_input(call, 2);
    int axis;
    FV_TRY(read_first_axis(call, &axis));
    int64_t length = fv_shape_span(&x->shape, axis, x->shape.rank), index[FV_MAX_RANK] = {0};
    for (int64_t row = 0; row < fv_shape_span(&x->shape, 0, axis); row++) {
        int64_t first = row * length, end = first + length;
        double sum = 0, squares = 0;
        for (int64_t at = first; at < end; at++)
            sum += fv_load_real(x, at);
        double mean = sum / (double)length;
        for (int64_t at = first; at < end; at++)
            squares += (fv_load_real(x, at) - mean) * (fv_load_real(x, at) - mean);
        double inverse_deviation = 1 / sqrt(squares / (double)length + epsilon_of(call->node));
        for (int64_t at = first; at < end; at++, fv_shape_next(&x->shape, index)) {
            double y = (fv_load_real(x, at) - mean) * inverse_deviation;
            y *= fv_load_real(scale, fv_broadcast_offset(scale, &x->shape, index));
            if (bias)
                y += fv_load_real(bias, fv_broadcast_offset(bias, &x->shape, index));
            fv_store_real(call->outputs, at, y);
        }
        for (size_t output = 1; output < call->output_count; output++)
            fv_store_real(&call->outputs[output], row, output == 1 ? mean : inverse_deviation);
    }
    return FV_OK;
}

static fv_status infer_local(fv_call *call)
{
    FV_TRY(fv_expect_rank(call, 0, 2, FV_MAX_RANK));
    FV_TRY(fv_expect_attribute(call->node, "size", 1, INT32_MAX));
    return fv_infer_like_input(call, FV_TYPES_FLOAT);
}

static fv_status run_local(const fv_call *call)
{
    int64_t size = fv_node_int(call->node, "size", 1);
    double alpha = fv_node_float(call->node, "alpha", 1e-4F) / (double)size;
    double beta = fv_node_float(call->node, "beta", 0.75F);
    double bias = fv_node_float(call->node, "bias", 1);
    fv_lanes lanes = fv_lanes_along(&call->inputs[0].shape, 1);
    for (int64_t lane = 0; lane < lanes.count; lane++) {
        for (int64_t c = 0; c < lanes.length; c++) {
            int64_t last = fv_min(c + size / 2, lanes.length - 1);
            double squares = 0;
            for (int64_t near = fv_max(c - (size - 1) / 2, 0); near <= last; near++) {
                double x = fv_load_real(call->inputs, fv_lane_offset(&lanes, lane, near));
                squares += x * x;
            }
            int64_t at = fv_lane_offset(&lanes, lane, c);
            fv_store_real(call->outputs, at,
                          fv_load_real(call->inputs, at) / fv_pow(bias + alpha * squares, beta));
        }
    }
    return FV_OK;
}

static double count_local_steps(const fv_call *call)
{
    int64_t span = fv_min(fv_node_int(call->node, "size", 1), call->inputs[0].shape.dims[1]);
    return (double)span * (double)fv_view_count(call->inputs);
}

/* Momentum has an effect only in training. */
static const fv_attribute_rule batch_attributes[] = {
    {"epsilon", FV_ATTRIBUTE_FLOAT},
    {"momentum", FV_ATTRIBUTE_FLOAT},
    {"training_mode", FV_ATTRIBUTE_INT},
    {0},
};
static const fv_attribute_rule layer_attributes[] = {
    {"axis", FV_ATTRIBUTE_INT},
    {"epsilon", FV_ATTRIBUTE_FLOAT},
    {"stash_type", FV_ATTRIBUTE_INT},
    {0},
};
static const fv_attribute_rule local_attributes[] = {
    {"alpha", FV_ATTRIBUTE_FLOAT},
    {"beta", FV_ATTRIBUTE_FLOAT},
    {"bias", FV_ATTRIBUTE_FLOAT},
    {"size", FV_ATTRIBUTE_INT, true},
    {0},
};

const fv_operator fv_normalization_operators[] = {
    {"BatchNormalization", 5, 5, 1, 3, batch_attributes, .infer = infer_batch, .run = run_batch},
    {"LayerNormalization", 2, 3, 1, 3, layer_attributes, .infer = infer_layer, .run = run_layer},
    {"LRN", 1, 1, 1, 1, local_attributes, .infer = infer_local, .run = run_local,
     .steps = count_local_steps},
    {0},
};
