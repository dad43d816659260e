/* Shape rules take concrete shapes only, which keeps all of them simple. So open dimensions are
 * followed by trial: the graph is inferred for a few very different sizes, and an output dimension
 * is fixed if it never moved, and named if it moved with a named input dimension. */
#include "model/probe.h"

#include "graph/clone.h"
#include "graph/evaluate.h"

#include <string.h>

enum { TRIALS = 4, LARGEST_FOLDED = 1024 };

/* Multiples of 32 suit most networks' strides, and the last, tiny size shows what a Slice or a Min
 * only caps. The first axis is usually a batch, and may well have to be 1. */
static int64_t trial_size(int trial, int axis)
{
    static const int64_t sizes[TRIALS] = {224, 32, 2048, 2}, steps[TRIALS] = {0, 32, 64, 1};
    return axis == 0 ? 1 + trial * trial : sizes[trial] + steps[trial] * axis;
}

/* The first input dimension that has this one's name, so that the two get one size. */
static int first_axis_named_alike(const fv_graph *graph, const fv_value *input, int axis)
{
    const char *name = input->dim_names[axis];
    for (size_t i = 0; name && i < graph->input_count; i++)
        for (int other = 0; other < graph->inputs[i]->shape.rank; other++)
            if (graph->inputs[i]->dim_names[other] &&
                strcmp(graph->inputs[i]->dim_names[other], name) == 0)
                return other;
    return axis;
}

static bool outputs_are_small(const fv_node *node)
{
    for (size_t i = 0; i < node->output_count; i++)
        if (fv_shape_count(&node->outputs[i]->shape) > LARGEST_FOLDED)
            return false;
    return true;
}

/* Leaves the outputs open where the node cannot be inferred. */
static fv_status try_node(fv_node *node)
{
    for (size_t i = 0; i < node->output_count; i++)
        node->outputs[i]->shape.rank = -1;
    if (fv_node_check(node) || !fv_node_can_infer(node))
        return FV_OK;
    fv_status status = fv_node_infer(node);
    if (!status && fv_node_can_fold(node) && outputs_are_small(node)) {
        status = fv_node_fold(node);
    } else if (!status && (node->op->flags & FV_OPERATOR_SIZED_BY_DATA)) {
        for (size_t i = 0; i < node->output_count; i++)
            for (int axis = 0; axis < node->outputs[i]->shape.rank; axis++)
                node->outputs[i]->shape.dims[axis] = FV_DIM_ANY;
    }
    return status == FV_ERROR_MEMORY ? status : FV_OK;
}

static fv_status run_trial(const fv_graph *graph, int trial, fv_graph **result)
{
    FV_TRY(fv_graph_clone(graph, result));
    for (size_t i = 0; i < graph->input_count; i++) {
        fv_value *input = (*result)->inputs[i];
        for (int axis = 0; axis < input->shape.rank; axis++)
            if (input->shape.dims[axis] < 0)
                input->shape.dims[axis] =
                    trial_size(trial, first_axis_named_alike(graph, input, axis));
    }
    for (fv_node *node = (*result)->first; node; node = node->next)
        FV_TRY(try_node(node));
    return FV_OK;
}

/* What the trials found for one output. */
typedef struct findings {
    int count;
    const fv_graph *graphs[TRIALS];
    const fv_shape *shapes[TRIALS];
} findings;

static const char *name_that_moves_alike(const fv_graph *graph, const findings *found, int axis)
{
    for (size_t i = 0; i < graph->input_count; i++) {
        for (int other = 0; other < graph->inputs[i]->shape.rank; other++) {
            bool alike = graph->inputs[i]->dim_names[other] != NULL;
            for (int trial = 0; trial < found->count; trial++)
                alike &= found->graphs[trial]->inputs[i]->shape.dims[other] ==
                         found->shapes[trial]->dims[axis];
            if (alike)
                return graph->inputs[i]->dim_names[other];
        }
    }
    return NULL;
}

static void conclude(fv_value *output, const findings *found, int trial_count)
{
    if (output->shape.rank != found->shapes[0]->rank) {
        output->shape.rank = found->shapes[0]->rank;
        for (int axis = 0; axis < output->shape.rank; axis++)
            output->shape.dims[axis] = FV_DIM_ANY;
    }
    /* One trial of several shows nothing about what moves. */
    if (found->count == 1 && trial_count > 1)
        return;
    for (int axis = 0; axis < output->shape.rank; axis++) {
        bool fixed = true;
        for (int trial = 0; trial < found->count; trial++)
            fixed &= found->shapes[trial]->dims[axis] == found->shapes[0]->dims[axis];
        if (fixed && output->shape.dims[axis] < 0)
            output->shape.dims[axis] = found->shapes[0]->dims[axis];
        if (!fixed && !output->dim_names[axis])
            output->dim_names[axis] = name_that_moves_alike(output->graph, found, axis);
    }
}

static void describe_output(fv_graph *graph, size_t index, fv_graph *const *trials, int trial_count)
{
    fv_value *output = graph->outputs[index].value;
    findings found = {0};
    for (int trial = 0; output->producer && trial < trial_count; trial++) {
        const fv_value *tried = trials[trial]->outputs[index].value;
        if (tried->shape.rank < 0 || (found.count && tried->shape.rank != found.shapes[0]->rank))
            continue;
        output->type = tried->type;
        found.graphs[found.count] = trials[trial];
        found.shapes[found.count++] = &tried->shape;
    }
    if (found.count)
        conclude(output, &found, trial_count);
}

fv_status fv_probe_outputs(fv_graph *graph)
{
    bool declared = true, fixed_inputs = true;
    for (size_t i = 0; i < graph->output_count; i++)
        declared &= fv_value_is_concrete(graph->outputs[i].value);
    for (size_t i = 0; i < graph->input_count; i++)
        fixed_inputs &= fv_value_is_concrete(graph->inputs[i]);
    if (declared)
        return FV_OK;

    fv_graph *trials[TRIALS] = {NULL};
    int trial_count = fixed_inputs ? 1 : TRIALS;
    fv_status status = FV_OK;
    for (int trial = 0; !status && trial < trial_count; trial++)
        status = run_trial(graph, trial, &trials[trial]);
    for (size_t i = 0; !status && i < graph->output_count; i++)
        describe_output(graph, i, trials, trial_count);
    for (int trial = 0; trial < trial_count; trial++)
        fv_graph_free(trials[trial]);
    return status;
}
