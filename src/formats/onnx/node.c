/* Reads one node, and adds it to the graph as a constant, a function's nodes or an operator. */
#include "formats/onnx/import.h"
#include "ops/registry.h"

#include <string.h>

/* Stands in for what Fovea lacks, so that the rest of the graph can still be read. */
static const fv_operator placeholder = {.name = "unsupported"};

static fv_status set_attributes(const fv_onnx_node *node, fv_node *made)
{
    fv_onnx_import *import = node->scope->import;
    for (size_t i = 0; i < node->attribute_count; i++) {
        const fv_attribute *attribute = &node->attributes[i];
        if (fv_operator_attribute(made->op, attribute->name)) {
            FV_TRY(fv_node_set_attribute(made, attribute));
            continue;
        }
        const char *what = fv_arena_format(&import->arena, "the attribute '%s' of %s",
                                           attribute->name, node->operator_name);
        FV_TRY(fv_onnx_note_unsupported(import, what));
    }
    return FV_OK;
}

fv_status fv_onnx_emit(const fv_onnx_node *node, fv_value ***outputs)
{
    fv_onnx_import *import = node->scope->import;
    const fv_operator *op = fv_operator_find(node->operator_name);
    fv_node *made = NULL;
    FV_TRY(fv_graph_add_node(node->scope->graph, op ? op : &placeholder, node->name, node->inputs,
                             node->input_count, node->output_count, &made));
    *outputs = made->outputs;
    if (!op)
        return fv_onnx_note_unsupported(import, node->operator_name);
    for (size_t i = 0; i < node->capture_count; i++)
        FV_TRY(fv_node_capture(made, node->captures[i]));
    FV_TRY(set_attributes(node, made));
    /* Past the first thing that is lacking, a failed check may be just its consequence. */
    return import->lacking.seen.count ? FV_OK : fv_node_check(made);
}

static fv_status emit_constant(const fv_onnx_node *node, fv_value ***outputs)
{
    fv_onnx_import *import = node->scope->import;
    if (node->attribute_count != 1 || node->input_count != 0 || node->output_count != 1)
        return FV_FAIL(FV_ERROR_FORMAT, "expected one attribute, no input and one output");
    *outputs = fv_arena_allocate(&import->arena, 1, sizeof(fv_value *));
    if (!*outputs)
        return FV_ERROR_MEMORY;
    return fv_onnx_constant_from(node->scope->graph, node->attributes, *outputs);
}

static fv_status read_inputs(fv_onnx_node *node, fv_proto message, const fv_onnx_names *used)
{
    fv_arena *arena = &node->scope->import->arena;
    const char *const *names = NULL;
    FV_TRY(fv_proto_texts(message, NODE_INPUT, arena, &names, &node->input_count));
    node->inputs = fv_arena_allocate(arena, node->input_count, sizeof(fv_value *));
    node->captures = fv_arena_allocate(arena, used->count, sizeof(fv_value *));
    if (!node->inputs || !node->captures)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < node->input_count; i++)
        FV_TRY(fv_onnx_look_up(node->scope, names[i], &node->inputs[i]));
    for (size_t i = 0; i < used->count; i++) {
        fv_value *value = NULL;
        FV_TRY(fv_onnx_look_up(node->scope, used->items[i], &value));
        if (value && !value->constant)
            node->captures[node->capture_count++] = value;
    }
    return FV_OK;
}

/* An empty name at the end is as good as none, unless the count itself has a meaning. */
static void trim(fv_onnx_node *node, const char *const *output_names)
{
    const fv_operator *op = fv_operator_find(node->operator_name);
    if (op && op->max_inputs != FV_ANY_COUNT)
        while (node->input_count && !node->inputs[node->input_count - 1])
            node->input_count--;
    if (op && op->max_outputs != FV_ANY_COUNT)
        while (node->output_count > op->min_outputs && !*output_names[node->output_count - 1])
            node->output_count--;
}

static fv_status name_node(fv_onnx_node *node, fv_proto message, const char *first_output)
{
    fv_arena *arena = &node->scope->import->arena;
    fv_proto domain = fv_proto_bytes(message, NODE_DOMAIN);
    const char *name = fv_proto_text(fv_proto_bytes(message, NODE_NAME), arena);
    const char *type = fv_proto_text(fv_proto_bytes(message, NODE_OPERATOR), arena);
    const char *domain_text = fv_proto_text(domain, arena);
    if (!name || !type || !domain_text)
        return FV_ERROR_MEMORY;
    node->name = fv_arena_format(arena, "%s%s", node->scope->prefix, *name ? name : first_output);
    node->operator_name = fv_onnx_is_standard_domain(domain)
                              ? type
                              : fv_arena_format(arena, "%s.%s", domain_text, type);
    return node->name && node->operator_name ? FV_OK : FV_ERROR_MEMORY;
}

static fv_status blame(const fv_onnx_node *node, fv_status status)
{
    /* A limit is the whole file's, and the path down to where it was met would bury the cause. */
    if (status && status != FV_ERROR_LIMIT)
        fv_error_prefix("node '%s' (%s)", node->name, node->operator_name);
    return status;
}

static fv_status add_to_graph(fv_onnx_node *node, fv_proto message, const char *const *output_names,
                              fv_value ***outputs)
{
    fv_onnx_import *import = node->scope->import;
    fv_proto domain = fv_proto_bytes(message, NODE_DOMAIN);
    const char *key =
        fv_onnx_function_key(&import->arena, domain, fv_proto_bytes(message, NODE_OPERATOR),
                             fv_proto_bytes(message, NODE_OVERLOAD));
    if (!key)
        return FV_ERROR_MEMORY;
    const fv_proto *function = fv_map_get(&import->functions, key);
    if (function)
        return fv_onnx_inline(node, *function, outputs);
    if (fv_onnx_is_standard_domain(domain))
        FV_TRY(fv_onnx_check_opset(node));
    if (!strcmp(node->operator_name, "Constant"))
        return blame(node, emit_constant(node, outputs));
    trim(node, output_names);
    fv_onnx_node original = *node;
    FV_TRY(blame(&original, fv_onnx_upgrade(node)));
    FV_TRY(blame(&original, fv_onnx_spell_microsoft(node)));
    return fv_onnx_emit(node, outputs);
}

fv_status fv_onnx_read_node(fv_onnx_scope *scope, fv_proto message, const fv_onnx_names *used)
{
    fv_onnx_node node = {.scope = scope};
    const char *const *names = NULL;
    FV_TRY(fv_proto_texts(message, NODE_OUTPUT, &scope->import->arena, &names, &node.output_count));
    FV_TRY(name_node(&node, message, node.output_count ? names[0] : ""));
    FV_TRY(blame(&node, read_inputs(&node, message, used)));
    FV_TRY(blame(&node, fv_onnx_read_attributes(&node, message, NODE_ATTRIBUTE, used)));

    size_t first_new_id = scope->graph->value_count;
    fv_value **outputs = NULL;
    FV_TRY(add_to_graph(&node, message, names, &outputs));
    for (size_t i = 0; i < node.output_count; i++) {
        if (!*names[i])
            continue;
        FV_TRY(blame(&node, fv_onnx_define(scope, names[i], outputs[i])));
        /* A function may hand back one of its inputs, which keeps its name. */
        if (outputs[i]->id >= first_new_id)
            FV_TRY(fv_value_set_name(outputs[i], names[i]));
    }
    return FV_OK;
}
