/* Finds what each node needs, through its bodies too, and reads the nodes in an order that runs.
 * ONNX asks for that order, but tools that edit graphs often break it. */
#include "base/limits.h"
#include "formats/onnx/import.h"

enum { MAX_DEPTH = 32 };

typedef struct pending {
    fv_proto message;
    const char *const *inputs;
    size_t input_count;
    fv_onnx_names used; /* the outer names that its bodies use */
    size_t needs_met;   /* of the inputs and then those names */
    struct pending *waiting;
    enum { UNSEEN, STARTED, READ } state;
} pending;

static fv_status add_name(fv_arena *arena, fv_onnx_names *names, const char *name)
{
    if (!*name || fv_map_get(&names->index, name))
        return FV_OK;
    names->items = fv_arena_extend(arena, names->items, names->count, sizeof *names->items);
    if (!names->items)
        return FV_ERROR_MEMORY;
    names->items[names->count++] = name;
    return fv_map_put(&names->index, arena, name, names);
}

/* Adds the strings in one field of a message. */
static fv_status add_names(fv_arena *arena, fv_onnx_names *names, fv_proto message, uint32_t field)
{
    for (fv_proto string; fv_proto_next(&message, field, &string);) {
        const char *name = fv_proto_text(string, arena);
        FV_TRY(name ? add_name(arena, names, name) : FV_ERROR_MEMORY);
    }
    return FV_OK;
}

static fv_status add_used_by_bodies(fv_arena *arena, fv_onnx_names *used, fv_proto node);

/* Adds the names that a graph reads and does not define. */
static fv_status add_free_names(fv_arena *arena, fv_onnx_names *used, fv_proto graph)
{
    fv_onnx_names defined = {0};
    fv_onnx_names needed = {0};
    fv_proto item;
    for (fv_proto rest = graph; fv_proto_next(&rest, GRAPH_INPUT, &item);)
        FV_TRY(add_names(arena, &defined, item, PORT_NAME));
    for (fv_proto rest = graph; fv_proto_next(&rest, GRAPH_INITIALIZER, &item);)
        FV_TRY(add_names(arena, &defined, item, TENSOR_NAME));
    for (fv_proto rest = graph; fv_proto_next(&rest, GRAPH_SPARSE_INITIALIZER, &item);)
        FV_TRY(add_names(arena, &defined, fv_proto_bytes(item, SPARSE_VALUES), TENSOR_NAME));
    for (fv_proto rest = graph; fv_proto_next(&rest, GRAPH_NODE, &item);) {
        FV_TRY(add_names(arena, &defined, item, NODE_OUTPUT));
        FV_TRY(add_names(arena, &needed, item, NODE_INPUT));
        FV_TRY(add_used_by_bodies(arena, &needed, item));
    }
    for (fv_proto rest = graph; fv_proto_next(&rest, GRAPH_OUTPUT, &item);)
        FV_TRY(add_names(arena, &needed, item, PORT_NAME));

    for (size_t i = 0; i < needed.count; i++)
        if (!fv_map_get(&defined.index, needed.items[i]))
            FV_TRY(add_name(arena, used, needed.items[i]));
    return FV_OK;
}

static fv_status add_used_by_bodies(fv_arena *arena, fv_onnx_names *used, fv_proto node)
{
    for (fv_proto attribute; fv_proto_next(&node, NODE_ATTRIBUTE, &attribute);)
        FV_TRY(add_free_names(arena, used, fv_proto_bytes(attribute, ATTRIBUTE_GRAPH)));
    return FV_OK;
}

static fv_status survey(fv_arena *arena, pending *node, fv_map *producers)
{
    FV_TRY(fv_proto_texts(node->message, NODE_INPUT, arena, &node->inputs, &node->input_count));
    FV_TRY(add_used_by_bodies(arena, &node->used, node->message));
    const char *const *outputs = NULL;
    size_t count = 0;
    FV_TRY(fv_proto_texts(node->message, NODE_OUTPUT, arena, &outputs, &count));
    for (size_t i = 0; i < count; i++)
        if (*outputs[i])
            FV_TRY(fv_map_put(producers, arena, outputs[i], node));
    return FV_OK;
}

/* Depth first, with the stack linked through `waiting`, since a chain can be of any length. */
static fv_status read_with_needs(fv_onnx_scope *scope, pending *node, const fv_map *producers)
{
    while (node) {
        node->state = STARTED;
        if (node->needs_met == node->input_count + node->used.count) {
            FV_TRY(fv_onnx_read_node(scope, node->message, &node->used));
            node->state = READ;
            node = node->waiting;
            continue;
        }
        size_t need = node->needs_met++;
        const char *name = need < node->input_count ? node->inputs[need]
                                                    : node->used.items[need - node->input_count];
        pending *producer = fv_map_get(producers, name);
        if (!producer || producer->state == READ)
            continue;
        if (producer->state == STARTED)
            return FV_FAIL(FV_ERROR_FORMAT, "the graph has a cycle: '%s' depends on itself", name);
        producer->waiting = node;
        node = producer;
    }
    return FV_OK;
}

fv_status fv_onnx_read_nodes(fv_onnx_scope *scope, fv_proto message, uint32_t field)
{
    if (scope->import->depth > MAX_DEPTH)
        return FV_FAIL(FV_ERROR_LIMIT, "bodies and functions are nested more than %d deep",
                       MAX_DEPTH);
    fv_arena *arena = &scope->import->arena;
    size_t count = fv_proto_count(message, field);
    scope->import->node_count += count;
    FV_TRY(fv_limit_check(FV_LIMIT_NODES, "the graph has at least", scope->import->node_count));
    pending *nodes = fv_arena_allocate(arena, count, sizeof *nodes);
    if (!nodes)
        return FV_ERROR_MEMORY;
    fv_map producers = {0};
    for (size_t i = 0; i < count && fv_proto_next(&message, field, &nodes[i].message); i++)
        FV_TRY(survey(arena, &nodes[i], &producers));
    for (size_t i = 0; i < count; i++)
        if (nodes[i].state == UNSEEN)
            FV_TRY(read_with_needs(scope, &nodes[i], &producers));
    return FV_OK;
}
