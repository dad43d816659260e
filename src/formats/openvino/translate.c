/* Translates one layer: finds its rule, applies it, and folds the small constants that it made. */
#include "formats/openvino/import.h"

#include "base/text.h"
#include "graph/evaluate.h"

#include <string.h>

enum {
    NEWEST_OPSET = 17,
    LARGEST_FOLDED = 8192 /* elements: enough for axes, sizes and ranges, and not for weights */
};

static const fv_ir_rule *const families[] = {
    fv_ir_detection_rules, fv_ir_elementwise_rules,   fv_ir_indexing_rules,
    fv_ir_matrix_rules,    fv_ir_normalization_rules, fv_ir_quantize_rules,
    fv_ir_rearrange_rules, fv_ir_recurrent_rules,     fv_ir_resize_rules,
    fv_ir_shape_rules,     fv_ir_window_rules,
};

/* These two need more of the file than their own layer. */
static const fv_ir_rule constant_rule = {"Const"}, if_rule = {"If", 1, SIZE_MAX};

/* As in OpenVINO, letter case does not count: files have both ReLU and Relu. */
static const fv_ir_rule *find_rule(const char *type)
{
    for (size_t i = 0; i < FV_COUNT_OF(families); i++)
        for (const fv_ir_rule *rule = families[i]; rule->type; rule++)
            if (fv_is_word(rule->type, type))
                return rule;
    if (!strcmp(type, if_rule.type))
        return &if_rule;
    return strcmp(type, constant_rule.type) ? NULL : &constant_rule;
}

/* 0 for an extension's layer, or one of a later opset, whose meaning may be another. */
static int64_t read_opset(const char *version)
{
    int64_t opset;
    if (strncmp(version, "opset", strlen("opset")) != 0)
        return 0;
    version += strlen("opset");
    return fv_parse_integer(&version, &opset) && opset > 0 && opset <= NEWEST_OPSET ? opset : 0;
}

fv_value *fv_ir_value(fv_emitter *emitter, const fv_ir_tensor *tensor)
{
    fv_value *value = tensor->value;
    if (tensor->constant && !emitter->status)
        emitter->status =
            fv_graph_add_constant(emitter->graph, tensor->node->name, tensor->constant, &value);
    return emitter->status ? NULL : value;
}

static fv_status gather_operands(fv_arena *arena, const fv_ir_node *node, fv_ir_layer *layer)
{
    size_t input_slots = node->input_count + FV_IR_SLOTS;
    size_t slots = input_slots + node->output_count + FV_IR_SLOTS;
    fv_value **values = fv_arena_allocate(arena, slots, sizeof(fv_value *));
    fv_ir_port *ports = fv_arena_allocate(arena, slots, sizeof *ports);
    if (!values || !ports)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < node->input_count; i++) {
        values[i] = fv_ir_value(layer->emitter, node->inputs[i]);
        ports[i] = node->inputs[i]->port;
    }
    for (size_t i = 0; i < node->output_count; i++)
        ports[input_slots + i] = node->outputs[i].port;
    layer->inputs = values;
    layer->input_ports = ports;
    layer->input_count = node->input_count;
    layer->outputs = values + input_slots;
    layer->output_ports = ports + input_slots;
    layer->output_count = node->output_count;
    return layer->emitter->status;
}

/* Quantised weights stay as they are, whatever their size. */
static bool is_worth_folding(const fv_node *node)
{
    if (strstr(node->op->name, "uantizeLinear"))
        return false;
    const fv_value *output = node->outputs[0];
    bool widens_bytes = fv_node_is(node, "Cast") && fv_type_is_integer(node->inputs[0]->type) &&
                        fv_type_bits(node->inputs[0]->type) <= 8 && fv_type_is_float(output->type);
    return !widens_bytes && fv_shape_count(&output->shape) <= LARGEST_FOLDED;
}

static bool is_output(const fv_ir_layer *layer, const fv_value *value)
{
    for (size_t i = 0; i < layer->output_count; i++)
        if (layer->outputs[i] == value)
            return true;
    return false;
}

/* Folding frees what it reads, so that may not be one of the layer's own outputs. */
static bool can_fold(const fv_ir_layer *layer, const fv_node *node)
{
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && (!node->inputs[i]->constant || is_output(layer, node->inputs[i])))
            return false;
    return fv_node_can_fold(node);
}

/* Later layers can then read as constants the axes and ranges that the file computes. */
static fv_status check_and_fold(const fv_ir_layer *layer, fv_node *first)
{
    for (fv_node *node = first; node; node = node->next) {
        FV_TRY(fv_node_check(node));
        if (!can_fold(layer, node))
            continue;
        FV_TRY(fv_node_infer(node));
        if (is_worth_folding(node))
            FV_TRY(fv_node_fold(node));
    }
    return FV_OK;
}

static fv_status apply_rule(fv_ir_import *import, const fv_ir_node *node, fv_ir_layer *layer)
{
    const fv_ir_rule *rule = layer->rule;
    if (layer->input_count < rule->min_inputs || layer->input_count > rule->max_inputs)
        return FV_FAIL(FV_ERROR_FORMAT, "expected %s %zu inputs, found %zu",
                       layer->input_count < rule->min_inputs ? "at least" : "at most",
                       layer->input_count < rule->min_inputs ? rule->min_inputs : rule->max_inputs,
                       layer->input_count);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i].port.type == FV_TYPE_UNKNOWN)
            return FV_FAIL(FV_ERROR_UNSUPPORTED, "the precision '%s'",
                           fv_xml_attribute(node->outputs[i].element, "precision", ""));
    if (rule == &if_rule)
        return fv_ir_if(import, node->element, layer);
    layer->outputs[0] = rule->translate ? rule->translate(layer) : fv_ir_weights(import, layer);
    FV_TRY(layer->emitter->status);
    for (size_t i = 0; i < layer->output_count; i++)
        if (layer->output_ports[i].used && !layer->outputs[i])
            return FV_FAIL(FV_ERROR_UNSUPPORTED, "its output %zu in use", i);
    return FV_OK;
}

static fv_status keep_output(fv_arena *arena, fv_ir_tensor *tensor, fv_value *value)
{
    tensor->value = value;
    if (!value || !value->constant)
        return value && !*value->name ? fv_value_set_name(value, tensor->node->name) : FV_OK;
    tensor->port.type = value->type;
    tensor->port.shape = value->shape;
    FV_TRY(fv_tensor_within(value->constant, 0, value->type, &value->shape, &tensor->constant));
    return fv_arena_keep_tensor(arena, tensor->constant);
}

/* Stand-ins for its outputs let the rest be read, so that one error lists all that is lacking. */
static fv_status note_lacking(fv_ir_import *import, fv_ir_node *node, fv_graph *graph,
                              const char *what)
{
    FV_TRY(fv_lacking_note(&import->lacking, &import->arena, what));
    for (size_t i = 0; i < node->output_count; i++)
        FV_TRY(fv_graph_add_input(graph, NULL, FV_TYPE_UNKNOWN, NULL, &node->outputs[i].value));
    return FV_OK;
}

static fv_status translate(fv_ir_import *import, fv_ir_node *node, fv_ir_layer *layer,
                           fv_arena *scratch)
{
    fv_graph *graph = layer->emitter->graph;
    fv_node *last = graph->last;
    FV_TRY(gather_operands(scratch, node, layer));
    fv_status status = apply_rule(import, node, layer);
    if (status == FV_ERROR_UNSUPPORTED)
        return note_lacking(
            import, node, graph,
            fv_arena_format(&import->arena, "%s with %s", node->type, fv_last_error()));
    FV_TRY(status);
    FV_TRY(check_and_fold(layer, last ? last->next : graph->first));
    for (size_t i = 0; i < node->output_count; i++)
        FV_TRY(keep_output(&import->arena, &node->outputs[i], layer->outputs[i]));
    return FV_OK;
}

fv_status fv_ir_translate(fv_ir_import *import, fv_ir_node *node, fv_graph *graph)
{
    const char *version = fv_xml_attribute(node->element, "version", "opset1");
    fv_emitter emitter = {graph, node->name};
    fv_ir_layer layer = {&emitter, find_rule(node->type), fv_xml_child(node->element, "data"),
                         read_opset(version)};
    if (!layer.rule)
        return note_lacking(import, node, graph, node->type);
    if (!layer.opset)
        return note_lacking(import, node, graph,
                            fv_arena_format(&import->arena, "%s of %s", node->type, version));
    fv_arena scratch = {0};
    fv_status status = translate(import, node, &layer, &scratch);
    fv_arena_clear(&scratch);
    return status;
}

fv_status fv_ir_translate_alone(fv_arena *arena, fv_ir_node *node, int64_t opset,
                                const fv_xml *data, fv_graph *graph)
{
    fv_emitter emitter = {graph, node->name};
    fv_ir_layer layer = {&emitter, find_rule(node->type), data, opset};
    if (!layer.rule || !layer.rule->translate || opset < 1 || opset > NEWEST_OPSET)
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "Fovea has no such layer of opset %d", (int)opset);
    fv_node *last = graph->last;
    FV_TRY(gather_operands(arena, node, &layer));
    fv_status status = apply_rule(NULL, node, &layer);
    if (status == FV_ERROR_UNSUPPORTED)
        fv_error_set("it is not implemented with %s", fv_last_error());
    FV_TRY(status);
    FV_TRY(check_and_fold(&layer, last ? last->next : graph->first));
    for (size_t i = 0; i < node->output_count; i++)
        FV_TRY(keep_output(arena, &node->outputs[i], layer.outputs[i]));
    return FV_OK;
}
