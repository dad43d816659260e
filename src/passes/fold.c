/* Computes now whatever does not depend on the inputs' elements. On the way it infers the shapes
 * that can be known, so that in a model of fixed size all shape arithmetic goes. */
#include "graph/evaluate.h"
#include "ops/cast.h"
#include "passes/pass.h"
#include "passes/rewrite.h"

/* Only a plan takes an upper bound for a size, and it has inferred the node before. */
static bool should_infer(const fv_node *node)
{
    return !(node->op->flags & FV_OPERATOR_SIZED_BY_DATA) && fv_node_can_infer(node) &&
           !fv_value_is_concrete(node->outputs[0]);
}

/* A CastLike needs only the type of its second input. As a Cast it can fold. */
static fv_status resolve_cast(fv_node **node)
{
    fv_node *like = *node;
    if (!fv_node_is(like, "CastLike") || !fv_type_to_onnx(like->inputs[1]->type))
        return FV_OK;
    FV_TRY(fv_insert_node(like, "Cast", like->inputs, 1, node));
    FV_TRY(fv_node_set_int(*node, "to", fv_type_to_onnx(like->inputs[1]->type)));
    fv_take_over(*node, like);
    return FV_OK;
}

fv_status fv_fold_but(fv_graph *graph, bool (*stays)(const fv_node *node))
{
    for (fv_node *node = graph->first; node; node = node->next) {
        FV_TRY(resolve_cast(&node));
        fv_status status = FV_OK;
        if (fv_node_can_fold(node) && !(stays && stays(node)))
            status = fv_node_fold(node);
        else if (should_infer(node))
            status = fv_node_infer(node);
        /* Any other fault is left for the plan or the run to meet: a branch that is never taken
         * may well be invalid. */
        if (status == FV_ERROR_MEMORY || status == FV_ERROR_LIMIT)
            return status;
    }
    return FV_OK;
}

static bool dequantises(const fv_node *node)
{
    return fv_node_is(node, "DequantizeLinear");
}

fv_status fv_fold(fv_graph *graph)
{
    return fv_fold_but(graph, dequantises);
}

fv_status fv_fold_all(fv_graph *graph)
{
    return fv_fold_but(graph, NULL);
}
