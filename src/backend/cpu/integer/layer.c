/* The kernels for convolutions and dense layers on levels: from a node to a problem. */
#include "backend/cpu/integer/layer.h"

#include "backend/cpu/packing.h"

#include <string.h>

typedef struct planned_layer {
    const fv_level_algorithm *algorithm;
    const void *state;
} planned_layer;

static fv_level_map as_levels(fv_feature_map map, const fv_view *view)
{
    return (fv_level_map){(uint8_t *)map.pixels.data, map.item_pitch, map.pixels.row_pitch,
                          map.pixels.column_pitch,
                          view && view->type == FV_TYPE_F32 ? sizeof(float) : 1};
}

fv_level_map fv_level_map_of(const fv_view *view)
{
    return as_levels(fv_feature_map_of(view), view);
}

static bool is_dense(const fv_call *call)
{
    return fv_node_is(call->node, "fovea.IntegerDense");
}

static fv_level_maps maps_of(const fv_call *call, bool dense)
{
    fv_conv_maps maps = dense ? fv_dense_maps_of(call) : fv_conv_maps_of(call);
    return (fv_level_maps){as_levels(maps.input, call->inputs),
                           as_levels(maps.output, call->outputs), as_levels(maps.residual, NULL)};
}

fv_status fv_pad_channels(fv_setup *setup, const void *values, int64_t groups, int64_t channels,
                          const void **padded)
{
    const float *copy;
    FV_TRY(fv_padded_bias(setup, &(fv_conv_layer){.groups = groups, .output_channels = channels},
                          values, &copy));
    *padded = copy;
    return FV_OK;
}

fv_status fv_padding_levels(fv_setup *setup, uint8_t zero, int64_t count, const uint8_t **levels)
{
    size_t size = (size_t)count + FV_COPY_SLACK;
    uint8_t *made = fv_arena_allocate(setup->arena, size, 1);
    if (!made)
        return FV_ERROR_MEMORY;
    *levels = memset(made, zero, size);
    return FV_OK;
}

/* Of a constant, which may be misaligned. */
static bool lies_between(const fv_view *numbers, int32_t least, int32_t most)
{
    for (int64_t i = 0, count = fv_view_count(numbers); i < count; i++) {
        int32_t number;
        memcpy(&number, (const char *)numbers->data + i * sizeof number, sizeof number);
        if (number < least || number > most)
            return false;
    }
    return true;
}

/* The kernels' sums fit 32 bits only within these bounds. The passes keep to them, but a file can
 * hold these operators too. */
static bool has_usual_operands(const fv_call *call)
{
    for (size_t i = FV_FUSED_WEIGHTS; i < FV_INTEGER_INPUTS; i++)
        if (i != FV_FUSED_RESIDUAL && !call->node->inputs[i]->constant)
            return false;
    int32_t least = call->inputs[FV_FUSED_WEIGHTS].type == FV_TYPE_I8 ? INT8_MIN : 0;
    return call->inputs[0].shape.rank <= 4 &&
           lies_between(&call->inputs[FV_INTEGER_WEIGHT_ZERO], least, least + UINT8_MAX) &&
           lies_between(&call->inputs[FV_INTEGER_SUM_BIAS], -FV_MAX_SUM_BIAS, FV_MAX_SUM_BIAS);
}

static bool accepts_conv(const fv_call *call)
{
    return fv_node_is(call->node, "fovea.IntegerConv") && has_usual_operands(call);
}

static bool accepts_dense(const fv_call *call)
{
    return is_dense(call) && has_usual_operands(call);
}

static fv_status read_problem(const fv_call *call, fv_level_problem *problem)
{
    const fv_view *inputs = call->inputs;
    fv_view weights = is_dense(call) ? fv_fused_matrix(call) : inputs[FV_FUSED_WEIGHTS];
    *problem = (fv_level_problem){
        .maps = maps_of(call, is_dense(call)),
        .has_residual = fv_call_input(call, FV_FUSED_RESIDUAL),
        .input_zero = (uint8_t)fv_node_int(call->node, "input_zero", 0),
        .rules = fv_requantiser_of(call->node),
        .weights = weights.data,
        .has_signed_weights = weights.type == FV_TYPE_I8,
        .output_pitch = weights.strides[0],
        .input_pitch = weights.strides[1],
        .weight_zeros = inputs[FV_INTEGER_WEIGHT_ZERO].data,
        .sum_bias = inputs[FV_INTEGER_SUM_BIAS].data,
        .scale = inputs[FV_FUSED_SCALE].data,
        .bias = inputs[FV_FUSED_BIAS].data,
    };
    if (!is_dense(call))
        return fv_conv_layer_read(call, &problem->layer);
    problem->layer = fv_dense_layer_of(call);
    return FV_OK;
}

static const fv_level_algorithm *choose_algorithm(const fv_setup *setup,
                                                  const fv_level_problem *problem)
{
    if (fv_level_depthwise.suits(setup, problem))
        return &fv_level_depthwise;
    return fv_level_winograd.suits(setup, problem) ? &fv_level_winograd : &fv_level_gemm;
}

static fv_status prepare(fv_setup *setup)
{
    fv_level_problem problem;
    FV_TRY(read_problem(setup->call, &problem));
    planned_layer *planned = fv_arena_allocate(setup->arena, 1, sizeof *planned);
    if (!planned)
        return FV_ERROR_MEMORY;
    setup->state = planned;
    planned->algorithm = choose_algorithm(setup, &problem);
    return planned->algorithm->prepare(setup, &problem, &planned->state);
}

static fv_status run(const fv_call *call, const void *state, fv_threads *threads)
{
    const planned_layer *planned = state;
    fv_level_maps maps = maps_of(call, is_dense(call));
    planned->algorithm->run(planned->state, &maps, call->scratch, threads);
    return FV_OK;
}

const fv_kernel fv_cpu_level_conv = {
    .name = "int8",
    .accepts = accepts_conv,
    .inputs = {FV_LAYOUT_CHANNELS_LAST,
               FV_LAYOUT_PACKED, [FV_FUSED_RESIDUAL] = FV_LAYOUT_CHANNELS_LAST},
    .outputs = FV_LAYOUT_CHANNELS_LAST,
    .overwrites = FV_INPUT(FV_FUSED_RESIDUAL),
    .prepare = prepare,
    .run = run,
};

const fv_kernel fv_cpu_level_dense = {
    .name = "int8",
    .accepts = accepts_dense,
    .inputs = {FV_LAYOUT_ROWS, FV_LAYOUT_PACKED, [FV_FUSED_RESIDUAL] = FV_LAYOUT_ROWS},
    .outputs = FV_LAYOUT_ROWS,
    .overwrites = FV_INPUT(FV_FUSED_RESIDUAL),
    .prepare = prepare,
    .run = run,
};
