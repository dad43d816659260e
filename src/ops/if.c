/* If: runs one of two bodies. */
#include "ops/operands.h"

static fv_status check_branch(const fv_node *node, const char *name)
{
    const fv_graph *body = fv_node_attribute(node, name)->graph;
    if (body->input_count == node->capture_count && body->output_count == node->output_count)
        return FV_OK;
    return FV_FAIL(FV_ERROR_FORMAT, "%s: expected 0 inputs and %zu outputs, found %zu and %zu",
                   name, node->output_count, body->input_count - node->capture_count,
                   body->output_count);
}

static fv_status control_if(const fv_control *control)
{
    const fv_view *condition = fv_tensor_view(control->inputs[0]);
    if (condition->type != FV_TYPE_BOOL || fv_view_count(condition) != 1)
        return FV_FAIL(FV_ERROR_SHAPE,
                       "expected one boolean as the condition, found %s of shape %s",
                       fv_type_name(condition->type), fv_shape_text(&condition->shape).text);
    const char *branch = fv_load_integer(condition, 0) ? "then_branch" : "else_branch";
    FV_TRY(check_branch(control->node, branch));
    return control->run_body(control, branch, NULL, control->outputs);
}

static const fv_attribute_rule attributes[] = {
    {"else_branch", FV_ATTRIBUTE_GRAPH, true}, {"then_branch", FV_ATTRIBUTE_GRAPH, true}, {0}};

const fv_operator fv_if_operators[] = {
    {"If", 1, 1, 1, FV_ANY_COUNT, attributes, .control = control_if},
    {0},
};
