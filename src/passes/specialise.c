/* Infers every shape from the inputs', and folds the arithmetic that shapes depend on. No plan can
 * do without this pass. */
#include "base/memory.h"
#include "graph/evaluate.h"
#include "passes/pass.h"
#include "tensor/limit.h"

static bool gives_needed_value(const fv_node *node, const bool *needed)
{
    for (size_t i = 0; i < node->output_count; i++)
        if (needed[node->outputs[i]->id])
            return true;
    return false;
}

void fv_mark_shape_values(const fv_graph *graph, bool *needed)
{
    for (const fv_node *node = graph->last; node; node = node->previous) {
        bool all =
            gives_needed_value(node, needed) && !(node->op->flags & FV_OPERATOR_READS_SHAPES);
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] && (all || fv_operator_reads_value(node->op, i)))
                needed[node->inputs[i]->id] = true;
    }
}

/* Later passes and kernels may then spend time and memory by the size of a value. */
static fv_status infer_within_limit(fv_node *node)
{
    FV_TRY(fv_node_infer(node));
    for (size_t i = 0; i < node->output_count; i++) {
        const fv_value *output = node->outputs[i];
        FV_TRY(fv_node_blame(node, fv_tensor_check_size(output->type, &output->shape)));
    }
    return FV_OK;
}

fv_status fv_specialise(fv_graph *graph)
{
    bool *needed = fv_allocate(graph->value_count, sizeof *needed);
    if (!needed)
        return FV_ERROR_MEMORY;
    fv_mark_shape_values(graph, needed);
    fv_status status = FV_OK;
    for (fv_node *node = graph->first; node && !status; node = node->next) {
        bool folds =
            gives_needed_value(node, needed) || (node->op->flags & FV_OPERATOR_READS_SHAPES);
        status = folds ? fv_node_fold(node) : infer_within_limit(node);
    }
    fv_free(needed);
    return status;
}
