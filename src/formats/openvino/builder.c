/* Takes one layer from a caller, and describes it to the importer as a file would. */
#include "fovea/openvino.h"

#include "formats/openvino/import.h"
#include "model/model.h"

static fv_status read_port(const fv_openvino_port *given, fv_ir_port *port)
{
    port->used = given->type != FV_TYPE_UNKNOWN;
    port->type = port->used ? given->type : FV_TYPE_F32;
    if (!fv_type_bits(port->type))
        return FV_FAIL(FV_ERROR_ARGUMENT, "%d is not an element type", given->type);
    FV_TRY(fv_port_shape(given->dims, given->rank, &port->shape));
    for (int axis = 0; port->shape.rank < 0 && axis < FV_MAX_RANK; axis++)
        port->shape.dims[axis] = FV_DIM_ANY;
    return FV_OK;
}

static fv_status read_input(fv_arena *arena, const fv_graph *graph, const fv_openvino_port *given,
                            fv_ir_tensor **input)
{
    fv_value *value = given->value;
    if (!value || value->graph != graph || given->type == FV_TYPE_UNKNOWN)
        return FV_FAIL(FV_ERROR_ARGUMENT, "an input needs a value of this model, and its type");
    fv_ir_node *source = fv_arena_allocate(arena, 1, sizeof *source);
    *input = fv_arena_allocate(arena, 1, sizeof **input);
    if (!source || !*input)
        return FV_ERROR_MEMORY;
    source->name = value->name;
    **input = (fv_ir_tensor){.node = source, .value = value, .constant = value->constant};
    FV_TRY(read_port(given, &(*input)->port));
    if (value->constant)
        (*input)->port = (fv_ir_port){value->type, value->shape, true};
    return FV_OK;
}

static fv_status read_ports(fv_arena *arena, const fv_graph *graph, const fv_openvino_port *inputs,
                            const fv_openvino_port *outputs, fv_ir_node *node)
{
    if (!node->output_count)
        return FV_FAIL(FV_ERROR_ARGUMENT, "a layer needs an output");
    node->inputs = fv_arena_allocate(arena, node->input_count, sizeof(fv_ir_tensor *));
    node->outputs = fv_arena_allocate(arena, node->output_count, sizeof *node->outputs);
    if (!node->inputs || !node->outputs)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < node->input_count; i++)
        FV_TRY(read_input(arena, graph, &inputs[i], &node->inputs[i]));
    for (size_t i = 0; i < node->output_count; i++) {
        node->outputs[i].node = node;
        FV_TRY(read_port(&outputs[i], &node->outputs[i].port));
    }
    return FV_OK;
}

fv_status fv_model_add_openvino_layer(fv_model *model, const char *type, int opset,
                                      const char *name, const char *const *attributes,
                                      const fv_openvino_port *inputs, size_t input_count,
                                      fv_openvino_port *outputs, size_t output_count)
{
    fv_graph *graph = model->graph;
    const fv_node *last = graph->last;
    fv_arena arena = {0};
    fv_xml data = {.name = "data", .attributes = (const char **)attributes};
    fv_ir_node node = {.name = name ? name : "",
                       .type = type,
                       .input_count = input_count,
                       .output_count = output_count};
    fv_status status = read_ports(&arena, graph, inputs, outputs, &node);
    if (!status)
        status = fv_ir_translate_alone(&arena, &node, opset, attributes ? &data : NULL, graph);
    for (size_t i = 0; i < output_count; i++)
        outputs[i].value = status ? NULL : node.outputs[i].value;
    fv_arena_clear(&arena);
    if (!status)
        return FV_OK;
    while (graph->last != last)
        fv_node_remove(graph->last);
    fv_error_prefix("layer '%s' (%s)", node.name, type);
    return status;
}
