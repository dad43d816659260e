/* TensorFlow does not say that a convolution is grouped: its input just has a multiple of the
 * channels that its weights take. So the channels are found by inferring a copy of the graph. */
#include "formats/tensorflow/import.h"
#include "graph/clone.h"
#include "graph/evaluate.h"

/* For the dimensions that an input leaves open. */
enum { TRIAL_BATCH = 1, TRIAL_SIDE = 224, TRIAL_CHANNELS = 3 };

static fv_status count_groups(fv_node *conv, fv_node *trial)
{
    const fv_shape *input = &trial->inputs[0]->shape, *weights = &trial->inputs[1]->shape;
    if (input->rank != 4 || weights->rank != 4 || weights->dims[1] < 1 ||
        input->dims[1] <= weights->dims[1] || fv_node_int(conv, "group", 1) != 1)
        return FV_OK;
    FV_TRY(fv_node_set_int(conv, "group", input->dims[1] / weights->dims[1]));
    return fv_node_set_int(trial, "group", input->dims[1] / weights->dims[1]);
}

static fv_status follow_channels(fv_graph *graph, fv_graph *copy)
{
    bool are_made_up = false; /* the channels of a picture */
    for (size_t i = 0; i < copy->input_count; i++) {
        fv_shape *shape = &copy->inputs[i]->shape;
        if (shape->rank == 4 && shape->dims[3] < 0 && shape->dims[1] < 0) {
            shape->dims[3] = TRIAL_CHANNELS;
            are_made_up = true;
        }
        for (int axis = 0; axis < shape->rank; axis++)
            if (shape->dims[axis] < 0)
                shape->dims[axis] = axis ? TRIAL_SIDE : TRIAL_BATCH;
    }
    fv_node *node = graph->first;
    for (fv_node *trial = copy->first; trial; trial = trial->next, node = node->next) {
        if (fv_node_is(node, "Conv") &&
            !(are_made_up && trial->inputs[0]->shape.dims[1] == TRIAL_CHANNELS))
            FV_TRY(count_groups(node, trial));
        if (fv_tf_settle(trial) == FV_ERROR_MEMORY)
            return FV_ERROR_MEMORY;
    }
    return FV_OK;
}

fv_status fv_tf_count_groups(fv_graph *graph)
{
    fv_graph *copy = NULL;
    fv_status status = fv_graph_clone(graph, &copy);
    if (!status)
        status = follow_channels(graph, copy);
    fv_graph_free(copy);
    return status;
}
