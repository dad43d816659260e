/* Finds the types and ranks of values whose dimensions are open. Shape rules take concrete shapes
 * only, so the nodes are copied into a trial graph with made-up sizes, and each body is gone
 * through once. Where even that fails, rules give the type and often the rank. */
#include "formats/onnx/export/export.h"
#include "graph/clone.h"
#include "graph/evaluate.h"
#include "ops/cast.h"
#include "passes/rewrite.h"

enum { TRIAL_SIZE = 224, LARGEST_FOLDED = 1024 };

/* An output has the type of input 0, unless a row says otherwise. The last row that applies wins.
 */
static const struct type_rule {
    const char *operators;
    fv_type type;
    size_t input;          /* it has the type of this input, if that is present */
    const char *attribute; /* or the one that this attribute gives */
    size_t first_output;
} type_rules[] = {
    {"Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual", FV_TYPE_BOOL},
    {"ArgMax ArgMin NonMaxSuppression NonZero Shape Size", FV_TYPE_I64},
    {"ConvInteger MatMulInteger", FV_TYPE_I32},
    {"ConstantOfShape", FV_TYPE_F32},
    {"DynamicQuantizeLinear QuantizeLinear", FV_TYPE_U8},
    {"DynamicQuantizeLinear LayerNormalization", FV_TYPE_F32, .first_output = 1},
    {"DynamicQuantizeLinear", FV_TYPE_U8, .first_output = 2},
    {"MaxPool TopK Unique", FV_TYPE_I64, .first_output = 1},
    {"Dropout", FV_TYPE_BOOL, .first_output = 1},
    {"CastLike DequantizeLinear RMSNormalization Where", .input = 1},
    {"OneHot QuantizeLinear", .input = 2},
    {"QLinearConv QLinearMatMul", .input = 7},
    {"BitCast Cast", .attribute = "to"},
    {"ConstantOfShape", .attribute = "value"},
    {"EyeLike", .attribute = "dtype"},
    {"DequantizeLinear QuantizeLinear", .attribute = "output_dtype"},
};

static fv_type type_by_rule(const fv_node *node, const struct type_rule *rule)
{
    const fv_attribute *given = rule->attribute ? fv_node_attribute(node, rule->attribute) : NULL;
    if (given)
        return given->kind == FV_ATTRIBUTE_TENSOR ? fv_tensor_type(given->tensor)
                                                  : fv_type_from_onnx(*given->ints);
    const fv_value *like = rule->input ? fv_input_or_null(node, rule->input) : NULL;
    return like ? like->type : rule->type;
}

static fv_type output_type(const fv_node *node, size_t output)
{
    const fv_value *first = fv_input_or_null(node, 0);
    fv_type type = first ? first->type : FV_TYPE_UNKNOWN;
    for (size_t i = 0; i < FV_COUNT_OF(type_rules); i++) {
        const struct type_rule *rule = &type_rules[i];
        if (output >= rule->first_output && fv_onnx_is_one_of(node, rule->operators) &&
            type_by_rule(node, rule))
            type = type_by_rule(node, rule);
    }
    return type;
}

/* A batch may well have to be 1. */
static void make_up_sizes(fv_value *value)
{
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (value->shape.dims[axis] < 0)
            value->shape.dims[axis] = axis ? TRIAL_SIZE : 1;
}

/* A shape of the right rank, for a node that cannot take the sizes that were made up. */
static fv_shape guess_shape(const fv_node *node)
{
    static const char keep_rank[] =
        "AveragePool BatchNormalization Concat Conv ConvTranspose DepthToSpace GroupNormalization "
        "InstanceNormalization LayerNormalization MaxPool Pad RMSNormalization Resize Slice "
        "SpaceToDepth Split Tile TopK";
    static const char broadcast[] = "Add Div Max Min Mul Pow PRelu Sub Sum Where";
    fv_shape shape = {.rank = -1};
    if (fv_onnx_is_one_of(node, keep_rank))
        return node->inputs[0]->shape;
    if (fv_node_is(node, "Range"))
        return FV_SHAPE(FV_DIM_ANY);
    if (fv_node_is(node, "Gemm") && node->inputs[0]->shape.rank == 2)
        return FV_SHAPE(FV_DIM_ANY, FV_DIM_ANY);
    if (fv_node_is(node, "Reshape") && fv_onnx_read_list(node->inputs[1], &shape))
        return shape;
    for (size_t i = 0; i < node->input_count && fv_onnx_is_one_of(node, broadcast); i++) {
        if (node->inputs[i]->shape.rank < 0)
            return node->inputs[i]->shape;
        if (node->inputs[i]->shape.rank > shape.rank)
            shape = node->inputs[i]->shape;
    }
    return shape;
}

static void guess_outputs(const fv_node *node)
{
    for (size_t i = 0; i < node->output_count; i++) {
        fv_value *output = node->outputs[i];
        if (!output->type)
            output->type = output_type(node, i);
        if (output->shape.rank < 0)
            output->shape = guess_shape(node);
    }
}

static fv_status try_node(fv_node *node)
{
    /* The rank of its result would depend on the sizes that are made up. */
    bool squeezes_all = fv_node_is(node, "Squeeze") && !fv_input_or_null(node, 1);
    if (squeezes_all || !fv_node_can_infer(node) || fv_node_infer(node)) {
        guess_outputs(node);
        return FV_OK;
    }
    if (!fv_node_can_fold(node) || fv_shape_count(&node->outputs[0]->shape) > LARGEST_FOLDED)
        return FV_OK;
    /* Folding frees inputs that have no other use, and later nodes are not copied yet. */
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            FV_TRY(fv_graph_add_output(node->graph, NULL, node->inputs[i]));
    return fv_node_fold(node) == FV_ERROR_MEMORY ? FV_ERROR_MEMORY : FV_OK;
}

static void learn(fv_value *value, const fv_value *tried)
{
    if (!value->type)
        value->type = tried->type;
    if (value->shape.rank >= 0)
        return;
    value->shape.rank = tried->shape.rank;
    for (int axis = 0; axis < value->shape.rank; axis++)
        value->shape.dims[axis] = FV_DIM_ANY;
}

/* What a body's input holds when it first runs. */
static fv_status first_input(const fv_node *node, const fv_graph *body, size_t index,
                             fv_value **value)
{
    static const int64_t zero;
    if (fv_node_is(node, "Loop") && index < 2)
        return fv_graph_add_data(node->graph, index ? FV_TYPE_BOOL : FV_TYPE_I64, &(fv_shape){0},
                                 &zero, value);
    /* Both lists end alike. */
    *value = fv_input_or_null(node, node->input_count - (body->input_count - index));
    if (!*value)
        return FV_FAIL(FV_ERROR_FORMAT, "a body takes more inputs than it is given");
    bool is_capture = index + node->capture_count >= body->input_count;
    if (fv_node_is(node, "Scan") && !is_capture)
        return fv_graph_add_input(node->graph, NULL, (*value)->type, NULL, value);
    return FV_OK;
}

/* Takes a node's output from its body's. One that a loop gathers has an axis more. */
static void take_result(const fv_node *node, size_t index, const fv_value *result,
                        bool is_first_body)
{
    fv_value *output = node->outputs[index];
    size_t leading = fv_node_is(node, "Scan") ? (size_t)fv_node_int(node, "num_scan_inputs", 0) : 2;
    size_t carried = node->input_count - node->capture_count - leading;
    fv_shape shape = result->shape;
    if (!fv_node_is(node, "If") && index >= carried && shape.rank >= 0) {
        shape = (fv_shape){shape.rank < FV_MAX_RANK ? shape.rank + 1 : -1, {1}};
        for (int axis = 1; axis < shape.rank; axis++)
            shape.dims[axis] = result->shape.dims[axis - 1];
    }
    if (is_first_body)
        output->shape = shape;
    else if (output->shape.rank != shape.rank)
        output->shape.rank = -1;
    if (result->type)
        output->type = result->type;
}

static fv_status try_graph(fv_graph *trial, const fv_graph *graph, fv_value **copies);

static fv_status try_body(const fv_node *node, const fv_graph *body, bool is_first)
{
    fv_graph *trial = node->graph;
    fv_value **copies = fv_arena_allocate(&trial->arena, body->value_count, sizeof(fv_value *));
    if (!copies)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < body->input_count; i++) {
        FV_TRY(fv_node_blame(node, first_input(node, body, i, &copies[body->inputs[i]->id])));
        learn(body->inputs[i], copies[body->inputs[i]->id]);
    }
    FV_TRY(try_graph(trial, body, copies));
    size_t skipped = fv_node_is(node, "Loop"); /* its condition */
    for (size_t i = 0; i < node->output_count && i + skipped < body->output_count; i++) {
        const fv_value *result = body->outputs[i + skipped].value;
        take_result(node, i, copies[result->id] ? copies[result->id] : result, is_first);
    }
    return FV_OK;
}

static fv_status try_graph(fv_graph *trial, const fv_graph *graph, fv_value **copies)
{
    for (const fv_node *node = graph->first; node; node = node->next) {
        FV_TRY(fv_graph_copy_node(trial, node, copies));
        fv_node *copy = trial->last;
        for (size_t i = 0, bodies = 0; i < node->attribute_count; i++)
            if (fv_onnx_body(node, i))
                FV_TRY(try_body(copy, fv_onnx_body(node, i), bodies++ == 0));
        if (!node->op->control)
            FV_TRY(try_node(copy));
        for (size_t i = 0; i < node->output_count; i++) {
            make_up_sizes(copy->outputs[i]);
            learn(node->outputs[i], copy->outputs[i]);
        }
    }
    return FV_OK;
}

static fv_status try_model(fv_graph *trial, const fv_graph *graph)
{
    fv_value **copies = fv_arena_allocate(&trial->arena, graph->value_count, sizeof(fv_value *));
    if (!copies)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < graph->input_count; i++) {
        FV_TRY(fv_graph_copy_as_input(trial, graph->inputs[i], copies));
        make_up_sizes(trial->inputs[i]);
    }
    return try_graph(trial, graph, copies);
}

fv_status fv_onnx_describe(fv_graph *graph)
{
    fv_graph *trial;
    FV_TRY(fv_graph_create(&trial));
    fv_status status = try_model(trial, graph);
    fv_graph_free(trial);
    return status;
}
