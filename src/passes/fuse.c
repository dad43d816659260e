/* Turns convolutions, products with a constant matrix and batch normalisations into the operators
 * of ops/fused.h, and lets each absorb the nodes that follow it. */
#include "graph/evaluate.h"
#include "ops/fused.h"
#include "passes/pass.h"
#include "passes/rewrite.h"

#include <math.h>

/* Quantised weights count too. They are for the pass `integers`, which joins residuals itself. */
static bool are_constant(const fv_value *weights)
{
    return weights->constant || (fv_node_is(weights->producer, "DequantizeLinear") &&
                                 fv_node_can_fold(weights->producer));
}

static int channel_axis(const fv_node *fused)
{
    return fv_fused_channel_axis(fused, fused->outputs[0]->shape.rank);
}

static int64_t channel_count(const fv_node *fused)
{
    return fused->outputs[0]->shape.dims[channel_axis(fused)];
}

/* Whether `value` is a constant that broadcasts to the output and varies by channel alone. */
static bool is_per_channel(const fv_value *value, const fv_shape *output, int axis)
{
    int own_axis = axis - (output->rank - value->shape.rank);
    if (!value->constant || value->shape.rank > output->rank)
        return false;
    int64_t count = fv_shape_count(&value->shape);
    return count == 1 ||
           (own_axis >= 0 && count == output->dims[axis] && value->shape.dims[own_axis] == count);
}

static double channel_value(const fv_value *value, int64_t channel, double otherwise)
{
    if (!value)
        return otherwise;
    return fv_constant_real(value, fv_shape_count(&value->shape) == 1 ? 0 : channel);
}

/* x * factor + offset */
typedef struct affine {
    double factor, offset;
} affine;

/* What a node that is_affine accepts does to one channel of `input`. */
static affine affine_of(const fv_node *node, const fv_value *input, int64_t channel)
{
    if (fv_node_is(node, "BatchNormalization")) {
        double variance =
            fv_constant_real(node->inputs[4], channel) + fv_node_float(node, "epsilon", 1e-5F);
        double factor = fv_constant_real(node->inputs[1], channel) / sqrt(variance);
        return (affine){factor, fv_constant_real(node->inputs[2], channel) -
                                    fv_constant_real(node->inputs[3], channel) * factor};
    }
    double constant = channel_value(fv_other_input(node, input), channel, 0);
    if (fv_node_is(node, "Mul"))
        return (affine){constant, 0};
    if (fv_node_is(node, "Div"))
        return (affine){1 / constant, 0};
    return (affine){1, fv_node_is(node, "Sub") ? -constant : constant};
}

static bool is_constant_normalisation(const fv_node *node)
{
    if (!fv_node_is(node, "BatchNormalization") || node->output_count > 1)
        return false;
    for (size_t i = 1; i < node->input_count; i++)
        if (!node->inputs[i]->constant)
            return false;
    return true;
}

/* A factor that is infinite would turn the weights, and so every result, into NaN. */
static bool is_affine(const fv_node *node, const fv_value *input, int axis)
{
    bool commutes = fv_node_is(node, "Add") || fv_node_is(node, "Mul");
    bool ordered = (fv_node_is(node, "Sub") || fv_node_is(node, "Div")) && node->inputs[0] == input;
    bool matches = commutes || ordered
                       ? is_per_channel(fv_other_input(node, input), &input->shape, axis)
                       : is_constant_normalisation(node) && axis == 1;
    for (int64_t channel = 0; matches && channel < input->shape.dims[axis]; channel++)
        matches = isfinite((float)affine_of(node, input, channel).factor);
    return matches;
}

/* Gives the fused node a new scale and bias to fill in. */
static fv_status renew_vectors(fv_node *fused, float **scale, float **bias)
{
    float **vectors[] = {[FV_FUSED_BIAS] = bias, [FV_FUSED_SCALE] = scale};
    for (size_t slot = FV_FUSED_BIAS; slot <= FV_FUSED_SCALE; slot++) {
        fv_value *vector;
        FV_TRY(fv_graph_add_data(fused->graph, FV_TYPE_F32, &FV_SHAPE(channel_count(fused)), NULL,
                                 &vector));
        FV_TRY(fv_node_set_input(fused, slot, vector));
        *vectors[slot] = fv_tensor_data(vector->constant);
    }
    return FV_OK;
}

static fv_status compose_affine(fv_node *fused, const fv_node *node, const fv_value *input)
{
    const fv_value *old_scale = fv_input_or_null(fused, FV_FUSED_SCALE);
    const fv_value *old_bias = fv_input_or_null(fused, FV_FUSED_BIAS);
    float *scale, *bias;
    FV_TRY(renew_vectors(fused, &scale, &bias));
    for (int64_t channel = 0; channel < channel_count(fused); channel++) {
        affine next = affine_of(node, input, channel);
        scale[channel] = (float)(channel_value(old_scale, channel, 1) * next.factor);
        bias[channel] = (float)(channel_value(old_bias, channel, 0) * next.factor + next.offset);
    }
    return FV_OK;
}

static bool is_residual(const fv_node *node, const fv_value *output)
{
    return fv_node_is(node, "Add") &&
           fv_shape_equal(&fv_other_input(node, output)->shape, &output->shape);
}

/* Changes `fused` so that it also does what `next` does, if it can. */
static fv_status try_to_absorb(fv_node *fused, const fv_node *next, bool *absorbed)
{
    fv_value *output = fused->outputs[0];
    bool activated = fv_fused_activation(fused).kind != FV_ACTIVATION_NONE;
    bool added = fv_input_or_null(fused, FV_FUSED_RESIDUAL) != NULL;
    fv_activation activation;

    *absorbed = true;
    if (!activated && !added && is_affine(next, output, channel_axis(fused)))
        return compose_affine(fused, next, output);
    if (!activated && next->inputs[0] == output && fv_activation_of_node(next, &activation))
        return fv_fused_set_activation(fused, &activation);
    const fv_value *weights = fv_input_or_null(fused, FV_FUSED_WEIGHTS);
    if (!added && (!weights || weights->constant) && is_residual(next, output)) {
        FV_TRY(fv_node_set_int(fused, "residual_after", activated));
        return fv_node_set_input(fused, FV_FUSED_RESIDUAL, fv_other_input(next, output));
    }
    *absorbed = false;
    return FV_OK;
}

static fv_status absorb_followers(fv_node *fused)
{
    for (fv_node *next; (next = fv_value_sole_user(fused->outputs[0]));) {
        bool absorbed;
        FV_TRY(try_to_absorb(fused, next, &absorbed));
        if (!absorbed)
            break;
        fused->fused = fv_arena_format(&fused->graph->arena, "%s+%s", fused->fused, next->op->name);
        if (!fused->fused)
            return FV_ERROR_MEMORY;
        /* A residual may not exist until just before the node that adds it. */
        if (fv_input_or_null(fused, FV_FUSED_RESIDUAL))
            fv_node_move_before(fused, next);
        fv_take_over(fused, next);
    }
    return FV_OK;
}

static bool is_constant_conv(const fv_node *node)
{
    const fv_value *bias = fv_input_or_null(node, 2);
    return fv_node_is(node, "Conv") && are_constant(node->inputs[1]) && (!bias || bias->constant);
}

static bool is_constant_product(const fv_node *node)
{
    if (!fv_node_is(node, "MatMul") && !fv_node_is(node, "Gemm"))
        return false;
    const fv_value *matrix = node->inputs[1], *addend = fv_input_or_null(node, 2);
    return are_constant(matrix) && matrix->shape.rank == 2 && !fv_node_int(node, "transA", 0) &&
           (!addend || is_per_channel(addend, &node->outputs[0]->shape, 1));
}

static fv_status convert_product(fv_node *fused, const fv_node *product)
{
    float *scale, *bias;
    FV_TRY(renew_vectors(fused, &scale, &bias));
    for (int64_t channel = 0; channel < channel_count(fused); channel++) {
        scale[channel] = fv_node_float(product, "alpha", 1);
        bias[channel] = fv_node_float(product, "beta", 1) *
                        (float)channel_value(fv_input_or_null(product, 2), channel, 0);
    }
    return fv_node_set_int(fused, "transB", fv_node_int(product, "transB", 0));
}

static fv_status convert_normalisation(fv_node *fused, const fv_node *normalisation)
{
    return compose_affine(fused, normalisation, normalisation->inputs[0]);
}

static bool is_channel_normalisation(const fv_node *node)
{
    return is_constant_normalisation(node) && node->inputs[0]->shape.rank >= 2;
}

static const struct {
    bool (*matches)(const fv_node *node);
    const char *fused_name;
    size_t kept_inputs;
    fv_status (*convert)(fv_node *fused, const fv_node *node);
} seeds[] = {
    {is_constant_conv, "fovea.FusedConv", 3, fv_node_copy_attributes},
    {is_constant_product, "fovea.FusedDense", 2, convert_product},
    {is_channel_normalisation, "fovea.FusedScale", 1, convert_normalisation},
};

static fv_status fuse_from(fv_node *node)
{
    for (size_t i = 0; i < FV_COUNT_OF(seeds); i++) {
        if (node->outputs[0]->type != FV_TYPE_F32 || !seeds[i].matches(node))
            continue;
        size_t kept =
            node->input_count < seeds[i].kept_inputs ? node->input_count : seeds[i].kept_inputs;
        fv_node *fused;
        FV_TRY(fv_insert_node(node, seeds[i].fused_name, node->inputs, kept, &fused));
        fused->fused = node->op->name;
        fused->outputs[0]->shape = node->outputs[0]->shape;
        FV_TRY(seeds[i].convert(fused, node));
        fv_take_over(fused, node);
        return absorb_followers(fused);
    }
    return FV_OK;
}

fv_status fv_fuse(fv_graph *graph)
{
    /* Fusing removes nodes ahead and moves others there, but leaves alone those already passed. */
    for (fv_node *passed = NULL, *node; (node = passed ? passed->next : graph->first);) {
        FV_TRY(fuse_from(node));
        if (node == (passed ? passed->next : graph->first))
            passed = node;
    }
    return FV_OK;
}
