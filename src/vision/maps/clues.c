/* Short walks from a graph's input and from its outputs. */
#include "vision/maps/clues.h"

#include "tensor/element.h"

#include <math.h>

static const char *const movers[] = {"Reshape", "Flatten",   "Squeeze", "Unsqueeze", "Identity",
                                     "Dropout", "Transpose", "Slice",   "Gather",    "Split",
                                     "Pad",     "Resize",    NULL};
static const char *const converters[] = {"Cast", "QuantizeLinear", "DequantizeLinear", NULL};

static bool only_carries(const fv_node *node)
{
    return (fv_node_is_among(node, movers) || fv_node_is_among(node, converters)) &&
           node->input_count && node->inputs[0];
}

static const fv_value *carried_value(const fv_value *value)
{
    while (only_carries(value->producer))
        value = value->producer->inputs[0];
    return value;
}

static bool is_weight(const fv_value *value)
{
    return carried_value(value)->constant != NULL;
}

fv_value *fv_node_data(const fv_node *node)
{
    for (size_t i = 0; node && i < node->input_count; i++)
        if (node->inputs[i] && !is_weight(node->inputs[i]))
            return node->inputs[i];
    return NULL;
}

const fv_node *fv_value_maker(const fv_value *value)
{
    return value ? carried_value(value)->producer : NULL;
}

/* The constant of an affine node, or NULL. */
static const fv_value *operand_of(const fv_node *node)
{
    static const char *const arithmetic[] = {"Add", "Sub", "Mul", "Div", NULL};
    if (!fv_node_is_among(node, arithmetic) || node->input_count != 2 || !node->inputs[0] ||
        !node->inputs[1])
        return NULL;
    if (is_weight(node->inputs[1]))
        return node->inputs[1];
    return is_weight(node->inputs[0]) && !fv_node_is(node, "Div") ? node->inputs[0] : NULL;
}

bool fv_node_is_affine(const fv_node *node)
{
    return operand_of(node) != NULL;
}

bool fv_node_is_layer(const fv_node *node)
{
    static const char *const layers[] = {"Conv",          "ConvTranspose", "Gemm",
                                         "MatMul",        "QLinearConv",   "QLinearMatMul",
                                         "MatMulInteger", "ConvInteger",   NULL};
    return fv_node_is_among(node, layers);
}

bool fv_node_is_quantised(const fv_node *node)
{
    static const char *const operators[] = {
        "QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "QLinearConv",
        "QLinearMatMul",  "ConvInteger",      "MatMulInteger",         NULL};
    return fv_node_is_among(node, operators);
}

const fv_node *fv_value_quantiser(const fv_value *value)
{
    const fv_node *node = value->producer;
    while (only_carries(node) && fv_node_is_among(node, movers))
        node = node->inputs[0]->producer;
    if (!fv_node_is(node, "QuantizeLinear") || node->input_count < 2 || !node->inputs[1])
        return NULL;
    const fv_tensor *scale = node->inputs[1]->constant;
    return scale && fv_tensor_count(scale) == 1 ? node : NULL;
}

static bool read_number(const fv_node *node, size_t slot, double *number)
{
    const fv_value *value = slot < node->input_count ? node->inputs[slot] : NULL;
    if (!value)
        return true;
    if (!value->constant || fv_tensor_count(value->constant) != 1)
        return false;
    *number = fv_load_real(fv_tensor_view(value->constant), 0);
    return true;
}

bool fv_node_units(const fv_node *node, fv_units *units)
{
    *units = (fv_units){.scale = 1};
    return node && read_number(node, 1, &units->scale) && read_number(node, 2, &units->zero_point);
}

bool fv_model_has_operator(const fv_model *model, const char *name)
{
    const fv_node *node = model->graph->first;
    while (node && !fv_node_is(node, name))
        node = node->next;
    return node != NULL;
}

const fv_node *fv_first_layer(const fv_model *model)
{
    const fv_node *node = model->graph->first;
    while (node && !fv_node_is_layer(node))
        node = node->next;
    return node;
}

static bool could_be_channels(int64_t length)
{
    return length == 1 || length == 3;
}

fv_declared_input fv_model_declared_input(const fv_model *model)
{
    const fv_port *port = fv_model_input(model, 0);
    if (!port || port->rank != 4)
        return (fv_declared_input){{FV_DIM_ANY, FV_DIM_ANY}, false, FV_DIM_ANY};
    const int64_t *dims = port->dims;
    if (could_be_channels(dims[3]) && !could_be_channels(dims[1]))
        return (fv_declared_input){{dims[2], dims[1]}, true, dims[3], dims[0]};
    return (fv_declared_input){{dims[3], dims[2]}, false, dims[1], dims[0]};
}

/* The largest magnitude in a constant with a number for each channel at most; else 0. */
static double channel_magnitude(const fv_value *value)
{
    const fv_tensor *numbers = carried_value(value)->constant;
    if (fv_tensor_count(numbers) > 3 || !fv_type_is_float(fv_tensor_type(numbers)))
        return 0;
    double largest = 0;
    for (size_t i = 0; i < fv_tensor_count(numbers); i++)
        largest = fmax(largest, fabs(fv_load_real(fv_tensor_view(numbers), (int64_t)i)));
    return largest;
}

/* A node that does something with a value's elements, and not just with its shape; or NULL. */
static const fv_node *reader_of(const fv_value *value)
{
    const fv_use *use = value->uses;
    while (use && fv_node_is(use->node, "Shape"))
        use = use->next;
    return use && use->node->output_count ? use->node : NULL;
}

static const fv_node *first_reader(const fv_model *model)
{
    return model->graph->input_count ? reader_of(model->graph->inputs[0]) : NULL;
}

static bool precedes_layers(const fv_node *node)
{
    return only_carries(node) || fv_node_is(node, "Concat") || fv_node_is_affine(node);
}

/* Every usual normalisation leaves values of about 1. So a graph that shrinks its input much, or
 * takes a large mean from it, expects bytes. */
fv_pixel_range fv_model_pixel_range(const fv_model *model)
{
    const double threshold = 16; /* halfway from 1 to 255, by ratio */
    double gain = 1, offset = 0; /* the offset is in the input's units */
    for (const fv_node *node = first_reader(model); precedes_layers(node);
         node = reader_of(node->outputs[0])) {
        double number = fv_node_is_affine(node) ? channel_magnitude(operand_of(node)) : 0;
        if (number == 0)
            continue;
        if (fv_node_is(node, "Mul"))
            gain *= number;
        else if (fv_node_is(node, "Div"))
            gain /= number;
        else
            offset = fmax(offset, number / gain);
    }
    if (gain < 1 / threshold || offset > threshold)
        return FV_RANGE_BYTE;
    /* One that shrinks it a little has been given normalised values, as torchvision's Inception. */
    return gain > 1 || (gain == 1 && offset > 0) ? FV_RANGE_UNIT : FV_RANGE_UNKNOWN;
}

static bool is_reversal(const fv_node *node)
{
    if (fv_node_is(node, "Gather") && node->input_count == 2 && node->inputs[1]) {
        const fv_tensor *order = carried_value(node->inputs[1])->constant;
        return order && fv_tensor_count(order) == 3 &&
               fv_load_integer(fv_tensor_view(order), 0) == 2 &&
               fv_load_integer(fv_tensor_view(order), 2) == 0;
    }
    if (!fv_node_is(node, "Split") || node->output_count != 3)
        return false;
    const fv_node *join = reader_of(node->outputs[0]);
    return fv_node_is(join, "Concat") && join->input_count == 3 &&
           join->inputs[0] == node->outputs[2] && join->inputs[2] == node->outputs[0];
}

bool fv_model_reverses_channels(const fv_model *model)
{
    const fv_node *node = first_reader(model);
    while (precedes_layers(node) && !is_reversal(node))
        node = reader_of(node->outputs[0]);
    return is_reversal(node);
}
