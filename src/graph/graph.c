/* Building and editing graphs. */
#include "graph/graph.h"

#include "base/memory.h"
#include "graph/operator.h"

#include <string.h>

/* Constants up to this size are always aligned, so passes can read them as they are. */
enum { SMALL_CONSTANT_BYTES = 4096 };

fv_status fv_graph_create(fv_graph **graph)
{
    *graph = fv_allocate(1, sizeof **graph);
    return *graph ? FV_OK : FV_ERROR_MEMORY;
}

void fv_graph_free(fv_graph *graph)
{
    if (!graph)
        return;
    for (size_t id = 0; id < graph->value_count; id++)
        fv_tensor_free(graph->values[id]->constant);
    fv_arena_clear(&graph->arena);
    fv_free(graph);
}

static void release_graph(void *graph)
{
    fv_graph_free(graph);
}

fv_status fv_arena_keep_graph(fv_arena *arena, fv_graph *graph)
{
    return fv_arena_defer(arena, release_graph, graph);
}

static const char *copy_name(fv_graph *graph, const char *name)
{
    return name && *name ? fv_arena_string(&graph->arena, name) : "";
}

static fv_status append_value(fv_graph *graph, fv_value ***list, size_t *count, fv_value *value)
{
    fv_value **longer = fv_arena_extend(&graph->arena, *list, *count, sizeof(fv_value *));
    if (!longer)
        return FV_ERROR_MEMORY;
    longer[(*count)++] = value;
    *list = longer;
    return FV_OK;
}

static fv_status add_value(fv_graph *graph, const char *name, fv_value **value)
{
    fv_value *added = fv_arena_allocate(&graph->arena, 1, sizeof *added);
    if (!added)
        return FV_ERROR_MEMORY;
    *added = (fv_value){graph, graph->value_count, .shape.rank = -1};
    FV_TRY(fv_value_set_name(added, name));
    FV_TRY(append_value(graph, &graph->values, &graph->value_count, added));
    *value = added;
    return FV_OK;
}

fv_status fv_graph_add_input(fv_graph *graph, const char *name, fv_type type, const fv_shape *shape,
                             fv_value **value)
{
    FV_TRY(add_value(graph, name, value));
    (*value)->type = type;
    if (shape)
        (*value)->shape = *shape;
    return append_value(graph, &graph->inputs, &graph->input_count, *value);
}

static void count_output(fv_value *value, size_t index)
{
    if (!value->output_uses++ || index < value->first_output)
        value->first_output = index;
}

fv_status fv_graph_add_output(fv_graph *graph, const char *name, fv_value *value)
{
    fv_output output = {copy_name(graph, name), value};
    fv_output *outputs =
        fv_arena_extend(&graph->arena, graph->outputs, graph->output_count, sizeof output);
    if (!output.name || !outputs)
        return FV_ERROR_MEMORY;
    count_output(value, graph->output_count);
    outputs[graph->output_count++] = output;
    graph->outputs = outputs;
    return FV_OK;
}

fv_status fv_graph_add_constant(fv_graph *graph, const char *name, const fv_tensor *tensor,
                                fv_value **value)
{
    FV_TRY(add_value(graph, name, value));
    return fv_value_set_constant(*value, tensor);
}

fv_status fv_graph_add_data(fv_graph *graph, fv_type type, const fv_shape *shape, const void *data,
                            fv_value **value)
{
    fv_tensor *tensor;
    FV_TRY(fv_tensor_zeros(type, shape, &tensor));
    if (data)
        memcpy(fv_tensor_data(tensor), data, fv_tensor_byte_size(tensor));
    fv_status status = fv_graph_add_constant(graph, NULL, tensor, value);
    fv_tensor_free(tensor);
    return status;
}

static void link_node(fv_node *node, fv_node *before)
{
    fv_graph *graph = node->graph;
    node->next = before;
    node->previous = before ? before->previous : graph->last;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(before ? &before->previous : &graph->last) = node;
}

/* The node keeps its own links, so that a walk can go on from a node that it has just removed. */
static void unlink_node(fv_node *node)
{
    *(node->previous ? &node->previous->next : &node->graph->first) = node->next;
    *(node->next ? &node->next->previous : &node->graph->last) = node->previous;
}

static void connect(fv_node *node, size_t slot, fv_value *value)
{
    fv_use *use = &node->uses[slot];
    fv_value *old = node->inputs[slot];
    if (old) {
        *(use->previous ? &use->previous->next : &old->uses) = use->next;
        if (use->next)
            use->next->previous = use->previous;
    }
    node->inputs[slot] = value;
    if (value) {
        *use = (fv_use){node, slot, NULL, value->uses};
        if (value->uses)
            value->uses->previous = use;
        value->uses = use;
    }
}

/* Uses are linked by address, so moving them means connecting each input anew. */
static fv_status reserve_inputs(fv_node *node, size_t capacity)
{
    fv_value **inputs = fv_arena_allocate(&node->graph->arena, capacity, sizeof(fv_value *));
    fv_use *uses = fv_arena_allocate(&node->graph->arena, capacity, sizeof *uses);
    if (!inputs || !uses)
        return FV_ERROR_MEMORY;
    for (size_t slot = 0; slot < node->input_count; slot++) {
        inputs[slot] = node->inputs[slot];
        connect(node, slot, NULL);
    }
    node->inputs = inputs;
    node->uses = uses;
    node->input_capacity = capacity;
    for (size_t slot = 0; slot < node->input_count; slot++) {
        fv_value *value = inputs[slot];
        inputs[slot] = NULL;
        connect(node, slot, value);
    }
    return FV_OK;
}

fv_status fv_graph_add_node(fv_graph *graph, const fv_operator *op, const char *name,
                            fv_value *const *inputs, size_t input_count, size_t output_count,
                            fv_node **node)
{
    *node = NULL;
    fv_node *added = fv_arena_allocate(&graph->arena, 1, sizeof *added);
    if (!added)
        return FV_ERROR_MEMORY;
    *added = (fv_node){graph, .id = graph->node_count, .op = op, .name = copy_name(graph, name)};
    added->outputs = fv_arena_allocate(&graph->arena, output_count, sizeof(fv_value *));
    if (!added->name || !added->outputs)
        return FV_ERROR_MEMORY;
    for (; added->output_count < output_count; added->output_count++) {
        FV_TRY(add_value(graph, NULL, &added->outputs[added->output_count]));
        added->outputs[added->output_count]->producer = added;
    }
    FV_TRY(reserve_inputs(added, input_count));
    for (; added->input_count < input_count; added->input_count++)
        connect(added, added->input_count, inputs[added->input_count]);
    link_node(added, NULL);
    graph->node_count++;
    *node = added;
    return FV_OK;
}

void fv_node_move_before(fv_node *node, fv_node *before)
{
    unlink_node(node);
    link_node(node, before);
}

void fv_node_remove(fv_node *node)
{
    for (size_t slot = 0; slot < node->input_count; slot++)
        connect(node, slot, NULL);
    for (size_t i = 0; i < node->output_count; i++)
        node->outputs[i]->producer = NULL;
    unlink_node(node);
}

fv_status fv_node_set_input(fv_node *node, size_t slot, fv_value *value)
{
    if (slot >= node->input_capacity)
        FV_TRY(reserve_inputs(node, 2 * slot + 1));
    if (slot >= node->input_count)
        node->input_count = slot + 1;
    connect(node, slot, value);
    return FV_OK;
}

const char *fv_node_operator(const fv_node *node)
{
    return node->op->name;
}

const char *fv_node_label(const fv_node *node)
{
    return *node->name || !node->output_count ? node->name : node->outputs[0]->name;
}

fv_status fv_node_blame(const fv_node *node, fv_status status)
{
    const char *operation = node->fused ? node->fused : node->op->name;
    if (status && *fv_node_label(node))
        fv_error_prefix("node '%s' (%s)", fv_node_label(node), operation);
    else if (status)
        fv_error_prefix("a node without a name (%s)", operation);
    return status;
}

fv_status fv_value_set_name(fv_value *value, const char *name)
{
    const char *copy = copy_name(value->graph, name);
    if (!copy)
        return FV_ERROR_MEMORY;
    value->name = copy;
    return FV_OK;
}

fv_status fv_value_set_constant(fv_value *value, const fv_tensor *tensor)
{
    /* A handle of its own, since the caller may reshape theirs. */
    const fv_view *view = fv_tensor_view(tensor);
    bool small = fv_view_bytes(view) <= SMALL_CONSTANT_BYTES;
    fv_tensor *own;
    if (!fv_view_is_dense(view) || (small && !fv_tensor_is_aligned(tensor)))
        FV_TRY(fv_tensor_clone(tensor, &own));
    else
        FV_TRY(fv_tensor_within(tensor, 0, view->type, &view->shape, &own));
    value->type = view->type;
    value->shape = view->shape;
    fv_tensor_free(value->constant);
    value->constant = own;
    return FV_OK;
}

fv_status fv_value_align(fv_value *value)
{
    if (!value->constant || fv_tensor_is_aligned(value->constant))
        return FV_OK;
    fv_tensor *aligned;
    FV_TRY(fv_tensor_clone(value->constant, &aligned));
    fv_tensor_free(value->constant);
    value->constant = aligned;
    return FV_OK;
}

void fv_value_replace(fv_value *value, fv_value *replacement)
{
    if (value == replacement)
        return;
    while (value->uses)
        connect(value->uses->node, value->uses->slot, replacement);
    fv_output *outputs = value->graph->outputs;
    for (size_t i = value->first_output; value->output_uses; i++) {
        if (outputs[i].value == value) {
            outputs[i].value = replacement;
            value->output_uses--;
            count_output(replacement, i);
        }
    }
}

void fv_value_drop_if_unused(fv_value *value)
{
    if (value && !fv_value_is_used(value)) {
        fv_tensor_free(value->constant);
        value->constant = NULL;
    }
}

fv_node *fv_value_sole_user(const fv_value *value)
{
    return value->uses && !value->uses->next && !value->output_uses ? value->uses->node : NULL;
}
