/* Reads the file's layers and their ports, and links them along its edges. */
#include "formats/openvino/import.h"

#include "base/text.h"

#include <string.h>

fv_type fv_ir_type(const char *name)
{
    static const char *const precisions[] = {
        [FV_TYPE_F32] = "FP32",  [FV_TYPE_F16] = "FP16", [FV_TYPE_F64] = "FP64",
        [FV_TYPE_BOOL] = "BOOL", [FV_TYPE_U1] = "BIN",   [FV_TYPE_I4] = NULL,
    };
    for (fv_type type = FV_TYPE_F32; type < FV_COUNT_OF(precisions); type++)
        if (fv_is_word(name, fv_type_name(type)) ||
            (precisions[type] && fv_is_word(name, precisions[type])))
            return type;
    return FV_TYPE_UNKNOWN;
}

fv_type fv_ir_computed_type(fv_type stored)
{
    return stored == FV_TYPE_F16 || stored == FV_TYPE_BF16 ? FV_TYPE_F32 : stored;
}

fv_status fv_ir_blame(const fv_ir_node *node, fv_status status)
{
    if (status)
        fv_error_prefix("line %zu: layer '%s' (%s)", node->element->line, node->name, node->type);
    return status;
}

static fv_status read_port(const fv_xml *element, fv_ir_port *port)
{
    port->type = fv_ir_computed_type(fv_ir_type(fv_xml_attribute(element, "precision", "")));
    for (const fv_xml *dim = fv_xml_child(element, "dim"); dim; dim = fv_xml_next(dim)) {
        const char *cursor = dim->text;
        int64_t size;
        if (!fv_parse_integer(&cursor, &size) || size < -1 || size > FV_MAX_ELEMENTS)
            return FV_FAIL(FV_ERROR_FORMAT, "expected a dimension, found '%s'", dim->text);
        if (port->shape.rank == FV_MAX_RANK)
            return FV_FAIL(FV_ERROR_UNSUPPORTED, "it has more than %d axes", FV_MAX_RANK);
        port->shape.dims[port->shape.rank++] = size < 0 ? FV_DIM_ANY : size;
    }
    return FV_OK;
}

/* Both lead from "LAYER:PORT" to where that port is kept. */
typedef struct directory {
    fv_arena *arena;
    fv_map inputs, outputs;
} directory;

static fv_status enter(fv_arena *arena, fv_map *map, const fv_xml *port, void *place)
{
    const char *key =
        fv_arena_format(arena, "%s:%s", fv_xml_attribute(port->parent->parent, "id", ""),
                        fv_xml_attribute(port, "id", ""));
    if (!key)
        return FV_ERROR_MEMORY;
    if (fv_map_get(map, key))
        return FV_FAIL(FV_ERROR_FORMAT, "there are two of layer and port %s", key);
    return fv_map_put(map, arena, key, place);
}

static fv_status read_node(directory *ports, const fv_xml *element, fv_ir_node *node)
{
    const fv_xml *inputs = fv_xml_child(element, "input");
    const fv_xml *outputs = fv_xml_child(element, "output");
    *node = (fv_ir_node){element, fv_xml_attribute(element, "name", ""),
                         fv_xml_attribute(element, "type", "")};
    node->inputs =
        fv_arena_allocate(ports->arena, fv_xml_count(inputs, "port"), sizeof(fv_ir_tensor *));
    node->outputs =
        fv_arena_allocate(ports->arena, fv_xml_count(outputs, "port"), sizeof *node->outputs);
    if (!node->inputs || !node->outputs)
        return FV_ERROR_MEMORY;
    for (const fv_xml *port = fv_xml_child(inputs, "port"); port; port = fv_xml_next(port))
        FV_TRY(enter(ports->arena, &ports->inputs, port, &node->inputs[node->input_count++]));
    for (const fv_xml *port = fv_xml_child(outputs, "port"); port; port = fv_xml_next(port)) {
        fv_ir_tensor *output = &node->outputs[node->output_count++];
        *output = (fv_ir_tensor){port, node};
        FV_TRY(read_port(port, &output->port));
        FV_TRY(enter(ports->arena, &ports->outputs, port, output));
    }
    return FV_OK;
}

static fv_status read_edge(directory *ports, const fv_xml *edge)
{
    const char *from =
        fv_arena_format(ports->arena, "%s:%s", fv_xml_attribute(edge, "from-layer", ""),
                        fv_xml_attribute(edge, "from-port", ""));
    const char *to = fv_arena_format(ports->arena, "%s:%s", fv_xml_attribute(edge, "to-layer", ""),
                                     fv_xml_attribute(edge, "to-port", ""));
    if (!from || !to)
        return FV_ERROR_MEMORY;
    fv_ir_tensor *source = fv_map_get(&ports->outputs, from);
    fv_ir_tensor **target = fv_map_get(&ports->inputs, to);
    if (!source || !target)
        return FV_FAIL(FV_ERROR_FORMAT, "line %zu: an edge names layer and port %s, which is no %s",
                       edge->line, source ? to : from, source ? "input" : "output");
    source->port.used = true;
    *target = source;
    return FV_OK;
}

static fv_status check_linked(const fv_ir_node *node)
{
    for (size_t i = 0; i < node->input_count; i++)
        if (!node->inputs[i])
            return FV_FAIL(FV_ERROR_FORMAT, "no edge leads to its input %zu", i);
    return FV_OK;
}

fv_status fv_ir_read_network(fv_arena *arena, const fv_xml *net, fv_ir_network *network)
{
    const fv_xml *layers = fv_xml_child(net, "layers"), *edges = fv_xml_child(net, "edges");
    directory ports = {arena};
    network->count = fv_xml_count(layers, "layer");
    network->nodes = fv_arena_allocate(arena, network->count, sizeof *network->nodes);
    if (!network->nodes)
        return FV_ERROR_MEMORY;
    fv_ir_node *node = network->nodes;
    for (const fv_xml *layer = fv_xml_child(layers, "layer"); layer;
         layer = fv_xml_next(layer), node++)
        FV_TRY(fv_ir_blame(node, read_node(&ports, layer, node)));
    for (const fv_xml *edge = fv_xml_child(edges, "edge"); edge; edge = fv_xml_next(edge))
        FV_TRY(read_edge(&ports, edge));
    for (size_t i = 0; i < network->count; i++)
        FV_TRY(fv_ir_blame(&network->nodes[i], check_linked(&network->nodes[i])));
    return FV_OK;
}
