/* Copying graphs. */
#include "graph/clone.h"

#include "base/memory.h"
#include "graph/attribute.h"

static fv_status copy_declaration(fv_value *copy, const fv_value *value)
{
    copy->type = value->type;
    copy->shape = value->shape;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        if (!value->dim_names[axis])
            continue;
        copy->dim_names[axis] = fv_arena_string(&copy->graph->arena, value->dim_names[axis]);
        if (!copy->dim_names[axis])
            return FV_ERROR_MEMORY;
    }
    return fv_value_set_name(copy, value->name);
}

fv_status fv_graph_copy_as_input(fv_graph *target, const fv_value *value, fv_value **copies)
{
    FV_TRY(fv_graph_add_input(target, NULL, value->type, NULL, &copies[value->id]));
    return copy_declaration(copies[value->id], value);
}

fv_status fv_graph_copy_constant(fv_graph *target, const fv_value *value, fv_value **copies)
{
    if (copies[value->id])
        return FV_OK;
    FV_TRY(fv_graph_add_constant(target, value->name, value->constant, &copies[value->id]));
    copies[value->id]->is_narrow_weights = value->is_narrow_weights;
    return FV_OK;
}

fv_status fv_graph_copy_node(fv_graph *target, const fv_node *node, fv_value **copies)
{
    fv_node *copy;
    FV_TRY(fv_graph_add_node(target, node->op, node->name, NULL, 0, node->output_count, &copy));
    /* From the last, so that room is made only once. */
    for (size_t slot = node->input_count; slot--;) {
        const fv_value *input = node->inputs[slot];
        if (input)
            FV_TRY(fv_graph_copy_constant(target, input, copies));
        FV_TRY(fv_node_set_input(copy, slot, input ? copies[input->id] : NULL));
    }
    copy->capture_count = node->capture_count;
    for (size_t i = 0; i < node->output_count; i++) {
        FV_TRY(copy_declaration(copy->outputs[i], node->outputs[i]));
        copies[node->outputs[i]->id] = copy->outputs[i];
    }
    FV_TRY(fv_node_copy_attributes(copy, node));
    copy->fused = node->fused ? fv_arena_string(&target->arena, node->fused) : NULL;
    return node->fused && !copy->fused ? FV_ERROR_MEMORY : FV_OK;
}

static fv_status copy_graph(fv_graph *target, const fv_graph *graph, fv_value **copies)
{
    for (size_t i = 0; i < graph->input_count; i++)
        FV_TRY(fv_graph_copy_as_input(target, graph->inputs[i], copies));
    for (const fv_node *node = graph->first; node; node = node->next)
        FV_TRY(fv_graph_copy_node(target, node, copies));
    for (size_t i = 0; i < graph->output_count; i++) {
        const fv_output *output = &graph->outputs[i];
        FV_TRY(fv_graph_copy_constant(target, output->value, copies));
        FV_TRY(fv_graph_add_output(target, output->name, copies[output->value->id]));
    }
    return FV_OK;
}

fv_status fv_graph_clone(const fv_graph *graph, fv_graph **clone)
{
    FV_TRY(fv_graph_create(clone));
    fv_value **copies = fv_allocate(graph->value_count, sizeof(fv_value *));
    fv_status status = copies ? copy_graph(*clone, graph, copies) : FV_ERROR_MEMORY;
    fv_free(copies);
    if (status) {
        fv_graph_free(*clone);
        *clone = NULL;
    }
    return status;
}
