/* Building a case's model through the public builder. */
#include "cases.h"

#include "base/checked.h"
#include "ops/fused.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

float next_seeded(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005 + 1442695040888963407;
    return ((float)(*seed >> 41) + 0.5F - 0x1p22F) * 0x1p-22F;
}

void fill_seeded(fv_tensor *tensor, uint64_t seed, float scale)
{
    float *data = fv_tensor_data(tensor);
    for (size_t i = 0, count = fv_tensor_count(tensor); i < count; i++)
        data[i] = next_seeded(&seed) * scale;
}

static bool is(const layer_case *layer, const char *operator_name)
{
    return strcmp(layer->operator_name, operator_name) == 0;
}

static fv_status add_seeded(fv_model *model, fv_shape shape, float scale, fv_value **value)
{
    fv_tensor *tensor;
    FV_TRY(fv_tensor_zeros(FV_TYPE_F32, &shape, &tensor));
    fill_seeded(tensor, (uint64_t)(scale * 1000), scale);
    fv_status status = fv_model_add_constant(model, NULL, tensor, value);
    fv_tensor_free(tensor);
    return status;
}

/* Products are channels-last as they are. */
static fv_status transpose(fv_model *model, const layer_case *layer, const int64_t *order,
                           fv_value **value)
{
    if (is(layer, "fovea.FusedDense") || is(layer, "MatMul"))
        return FV_OK;
    fv_node *node;
    FV_TRY(fv_model_add_node(model, "Transpose", NULL, value, 1, 1, &node));
    *value = fv_node_output(node, 0);
    return fv_node_set_ints(node, "perm", order, 4);
}

static fv_status add_input(fv_model *model, const layer_case *layer, const char *name,
                           fv_shape shape, fv_value **value)
{
    FV_TRY(fv_model_add_input(model, name, FV_TYPE_F32, shape.dims, 4, value));
    return transpose(model, layer, (int64_t[]){0, 3, 1, 2}, value);
}

static int64_t output_size(const layer_case *layer, int64_t size)
{
    return (size + 2 * layer->pad - (layer->window - 1) * layer->dilation - 1) / layer->stride + 1;
}

/* Leaves five significant bits, so that f16 holds the product of a weight and a scale exactly. */
static void coarsen(const fv_value *constant)
{
    float *data = fv_tensor_data(constant->constant);
    for (size_t i = 0; i < fv_tensor_count(constant->constant); i++) {
        int exponent;
        float fraction = frexpf(data[i], &exponent);
        data[i] = ldexpf(truncf(fraction * 32) / 32, exponent);
    }
}

static fv_status add_fused_inputs(fv_model *model, const layer_case *layer, fv_value **inputs)
{
    int64_t depth = layer->channels / layer->groups;
    float scale = 3 / sqrtf((float)(depth * layer->window * layer->window));
    if (is(layer, "fovea.FusedConv"))
        FV_TRY(add_seeded(model, FV_SHAPE(layer->outputs, depth, layer->window, layer->window),
                          scale, &inputs[FV_FUSED_WEIGHTS]));
    if (is(layer, "fovea.FusedDense"))
        FV_TRY(
            add_seeded(model, FV_SHAPE(depth, layer->outputs), scale, &inputs[FV_FUSED_WEIGHTS]));
    FV_TRY(add_seeded(model, FV_SHAPE(layer->outputs), 1, &inputs[FV_FUSED_BIAS]));
    FV_TRY(add_seeded(model, FV_SHAPE(layer->outputs), 2, &inputs[FV_FUSED_SCALE]));
    if (layer->precision == FV_PRECISION_F16 && inputs[FV_FUSED_WEIGHTS]) {
        coarsen(inputs[FV_FUSED_WEIGHTS]);
        coarsen(inputs[FV_FUSED_SCALE]);
    }
    fv_shape output = FV_SHAPE(layer->batch, output_size(layer, layer->height),
                               output_size(layer, layer->width), layer->outputs);
    return layer->residual ? add_input(model, layer, "residual", output, &inputs[FV_FUSED_RESIDUAL])
                           : FV_OK;
}

static fv_status set_window(fv_node *node, const layer_case *layer)
{
    FV_TRY(fv_node_set_ints(node, "kernel_shape", (int64_t[]){layer->window, layer->window}, 2));
    FV_TRY(fv_node_set_ints(node, "strides", (int64_t[]){layer->stride, layer->stride}, 2));
    FV_TRY(fv_node_set_ints(node, "dilations", (int64_t[]){layer->dilation, layer->dilation}, 2));
    return fv_node_set_ints(node, "pads",
                            (int64_t[]){layer->pad, layer->pad, layer->pad, layer->pad}, 4);
}

static fv_status set_attributes(fv_node *node, const layer_case *layer, bool fused)
{
    if (is(layer, "fovea.FusedConv") || is(layer, "MaxPool") || is(layer, "AveragePool"))
        FV_TRY(set_window(node, layer));
    if (is(layer, "fovea.FusedConv"))
        FV_TRY(fv_node_set_int(node, "group", layer->groups));
    if (is(layer, "Softmax"))
        FV_TRY(fv_node_set_int(node, "axis", 1));
    if (!fused)
        return FV_OK;
    FV_TRY(fv_node_set_int(node, "residual_after", layer->residual == RESIDUAL_AFTER));
    return fv_fused_set_activation(
        node, &(fv_activation){layer->activation, 0.25F,
                               0.75F + (layer->activation == FV_ACTIVATION_CLAMP ? 5.0F : 0)});
}

static fv_status add_layer(fv_model *model, const layer_case *layer, fv_value **output)
{
    fv_value *inputs[FV_FUSED_RESIDUAL + 1] = {NULL};
    fv_shape shape = FV_SHAPE(layer->batch, layer->height, layer->width, layer->channels);
    FV_TRY(add_input(model, layer, "input", shape, &inputs[0]));

    bool fused = strncmp(layer->operator_name, "fovea.", 6) == 0;
    bool binary = !fused && strcmp(layer->kernel, "elementwise") == 0;
    if (fused)
        FV_TRY(add_fused_inputs(model, layer, inputs));
    if (binary)
        FV_TRY(add_input(model, layer, "other",
                         layer->residual ? shape : FV_SHAPE(layer->batch, 1, 1, layer->channels),
                         &inputs[1]));

    if (is(layer, "MatMul"))
        FV_TRY(add_input(model, layer, "other",
                         FV_SHAPE(1, layer->height, layer->channels, layer->outputs), &inputs[1]));

    fv_node *node;
    FV_TRY(fv_model_add_node(model, layer->operator_name, CASE_NODE, inputs,
                             fused ? FV_COUNT_OF(inputs) : 1U + (inputs[1] != NULL), 1, &node));
    FV_TRY(set_attributes(node, layer, fused));
    *output = fv_node_output(node, 0);
    return is(layer, "Identity") ? FV_OK : transpose(model, layer, (int64_t[]){0, 2, 3, 1}, output);
}

static layer_case with_defaults(layer_case layer)
{
    layer.outputs = layer.outputs ? layer.outputs : layer.channels;
    layer.groups = fv_max(layer.groups, 1);
    layer.window = fv_max(layer.window, 1);
    layer.stride = fv_max(layer.stride, 1);
    layer.dilation = fv_max(layer.dilation, 1);
    return layer;
}

fv_status case_add_layer(fv_model *model, const layer_case *layer, fv_value **output)
{
    layer_case full = with_defaults(*layer);
    return add_layer(model, &full, output);
}

fv_status case_build(const layer_case *layer, fv_model **model)
{
    fv_value *output;
    FV_TRY(fv_model_create("case", model));
    FV_TRY(case_add_layer(*model, layer, &output));
    return fv_model_add_output(*model, "output", output);
}

fv_phrase case_text(const layer_case *layer)
{
    layer_case full = with_defaults(*layer);
    fv_phrase text = {""};
    fv_phrase_append(
        &text,
        "%-17s %s>%" PRId64 " k%" PRId64 " s%" PRId64 " d%" PRId64 " p%" PRId64 " g%" PRId64
        " act%d res%d%s",
        full.operator_name,
        fv_shape_text(&FV_SHAPE(full.batch, full.height, full.width, full.channels)).text,
        full.outputs, full.window, full.stride, full.dilation, full.pad, full.groups,
        full.activation, full.residual, full.precision == FV_PRECISION_F16 ? " f16" : "");
    return text;
}
