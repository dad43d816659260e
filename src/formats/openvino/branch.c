/* The If layer, whose branches are networks of their own. Each captures all of the layer's inputs.
 */
#include "formats/openvino/import.h"

enum { DEEPEST_NESTING = 16 };

/* -1 if it is missing. */
static int64_t outer_port(const fv_xml *entry)
{
    const char *text = fv_xml_attribute(entry, "external_port_id", "");
    int64_t port;
    return fv_parse_integer(&text, &port) ? port : -1;
}

/* The layer of this type that an entry of a port map names; else NULL. */
static fv_ir_node *inner_layer(const fv_ir_network *network, const fv_xml *entry, const char *type)
{
    const char *id = fv_xml_attribute(entry, "internal_layer_id", "");
    for (fv_ir_node *node = network->nodes; node < network->nodes + network->count; node++)
        if (!strcmp(fv_xml_attribute(node->element, "id", ""), id) && !strcmp(node->type, type))
            return node;
    return NULL;
}

static fv_status link_inputs(const fv_ir_network *network, const fv_xml *map, fv_graph *graph)
{
    for (const fv_xml *entry = fv_xml_child(map, "input"); entry; entry = fv_xml_next(entry)) {
        fv_ir_node *node = inner_layer(network, entry, "Parameter");
        if (!node || node->output_count != 1 || (uint64_t)outer_port(entry) >= graph->input_count)
            return FV_FAIL(FV_ERROR_FORMAT, "line %zu: expected an input and a Parameter",
                           entry->line);
        node->outputs->value = graph->inputs[outer_port(entry)];
        node->state = FV_IR_DONE;
    }
    return FV_OK;
}

/* Writers differ in where they begin to number the outputs, so only the order counts. */
static const fv_xml *output_after(const fv_xml *map, int64_t port)
{
    const fv_xml *next = NULL;
    for (const fv_xml *entry = fv_xml_child(map, "output"); entry; entry = fv_xml_next(entry))
        if (outer_port(entry) > port && (!next || outer_port(entry) < outer_port(next)))
            next = entry;
    return next;
}

static fv_status read_branch(fv_ir_import *import, const fv_ir_layer *layer, const fv_xml *body,
                             const fv_xml *map, fv_graph *graph)
{
    fv_ir_network network;
    fv_value *input;
    FV_TRY(fv_ir_read_network(&import->arena, body, &network));
    for (size_t i = 0; i < layer->input_count; i++)
        FV_TRY(fv_graph_add_input(graph, NULL, FV_TYPE_UNKNOWN, NULL, &input));
    FV_TRY(link_inputs(&network, map, graph));
    const fv_xml *entry = NULL;
    for (size_t i = 0; i < layer->output_count; i++) {
        entry = output_after(map, outer_port(entry));
        fv_ir_node *result = entry ? inner_layer(&network, entry, "Result") : NULL;
        if (!result)
            return FV_FAIL(FV_ERROR_FORMAT, "a branch has no Result for output %zu", i);
        FV_TRY(fv_ir_add_output(import, result, graph));
    }
    return FV_OK;
}

static fv_status set_branch(fv_ir_import *import, const fv_ir_layer *layer, const fv_xml *body,
                            const fv_xml *map, const char *name)
{
    if (import->depth == DEEPEST_NESTING)
        return FV_FAIL(FV_ERROR_LIMIT, "branches are nested more than %d deep", DEEPEST_NESTING);
    fv_graph *graph = NULL;
    FV_TRY(fv_graph_create(&graph));
    import->depth++;
    fv_status status = read_branch(import, layer, body, map, graph);
    import->depth--;
    if (!status)
        status = fv_node_set_attribute(
            layer->emitter->node, &(fv_attribute){name, FV_ATTRIBUTE_GRAPH, 1, .graph = graph});
    fv_graph_free(graph);
    return status;
}

fv_status fv_ir_if(fv_ir_import *import, const fv_xml *element, fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    if (!fv_emit_node(out, "If", layer->inputs, 1, layer->output_count))
        return out->status;
    for (size_t i = 0; i < layer->input_count; i++)
        FV_TRY(fv_node_capture(out->node, layer->inputs[i]));
    for (size_t i = 0; i < layer->output_count; i++)
        layer->outputs[i] = out->node->outputs[i];
    FV_TRY(set_branch(import, layer, fv_xml_child(element, "then_body"),
                      fv_xml_child(element, "then_port_map"), "then_branch"));
    return set_branch(import, layer, fv_xml_child(element, "else_body"),
                      fv_xml_child(element, "else_port_map"), "else_branch");
}
