/* Reads a graph's weights, inputs and outputs, and keeps track of what each name stands for. */
#include "formats/onnx/import.h"

fv_status fv_onnx_define(fv_onnx_scope *scope, const char *name, fv_value *value)
{
    if (fv_map_get(&scope->values, name))
        return FV_FAIL(FV_ERROR_FORMAT, "the value '%s' is defined twice", name);
    return fv_map_put(&scope->values, &scope->import->arena, name, value);
}

fv_status fv_onnx_look_up(const fv_onnx_scope *scope, const char *name, fv_value **value)
{
    *value = *name ? fv_map_get(&scope->values, name) : NULL;
    if (*value || !*name || fv_map_get(&scope->absent, name))
        return FV_OK;
    return FV_FAIL(FV_ERROR_FORMAT, "no input, weight or node gives the value '%s'", name);
}

static fv_status blame(const char *role, const char *name, fv_status status)
{
    if (status)
        fv_error_prefix("%s '%s'", role, name);
    return status;
}

static fv_status read_initializer(fv_onnx_scope *scope, fv_proto message, bool sparse)
{
    fv_onnx_import *import = scope->import;
    fv_proto named = sparse ? fv_proto_bytes(message, SPARSE_VALUES) : message;
    const char *name = fv_proto_text(fv_proto_bytes(named, TENSOR_NAME), &import->arena);
    if (!name)
        return FV_ERROR_MEMORY;
    const fv_tensor *tensor = NULL;
    fv_value *value = NULL;
    FV_TRY(blame("weight", name,
                 sparse ? fv_onnx_read_sparse(import, message, &tensor)
                        : fv_onnx_read_tensor(import, message, &tensor)));
    FV_TRY(fv_graph_add_constant(scope->graph, name, tensor, &value));
    return fv_onnx_define(scope, name, value);
}

static fv_status declare_shape(fv_value *value, fv_proto message)
{
    size_t rank = fv_proto_count(message, SHAPE_DIM);
    if (rank > FV_MAX_RANK)
        return FV_FAIL(FV_ERROR_LIMIT, "it has %zu dimensions, and the limit is %d", rank,
                       FV_MAX_RANK);
    fv_shape least = {(int)rank};
    value->shape.rank = (int)rank;
    fv_proto dim;
    for (int axis = 0; fv_proto_next(&message, SHAPE_DIM, &dim); axis++) {
        /* Some exporters write -1 for a dimension that is not fixed. */
        int64_t size = fv_proto_int(dim, DIM_VALUE, FV_DIM_ANY);
        fv_proto name = fv_proto_bytes(dim, DIM_NAME);
        value->shape.dims[axis] = size < 0 ? FV_DIM_ANY : size;
        least.dims[axis] = size < 0 ? 1 : size;
        if (size < 0 && name.size) {
            value->dim_names[axis] = fv_proto_text(name, &value->graph->arena);
            if (!value->dim_names[axis])
                return FV_ERROR_MEMORY;
        }
    }
    return fv_shape_check(&least);
}

/* Gives a value the type that its port declares, and the shape if `with_shape`. */
static fv_status declare(fv_onnx_import *import, fv_value *value, fv_proto port, bool with_shape)
{
    fv_proto type = fv_proto_bytes(port, PORT_TYPE);
    fv_proto tensor = fv_proto_bytes(type, TYPE_TENSOR);
    if (type.size && !tensor.data)
        return fv_onnx_note_unsupported(import, "sequences, maps and optionals");
    int64_t element = fv_proto_int(tensor, TENSOR_TYPE_ELEMENT, 0);
    if (element)
        FV_TRY(fv_onnx_read_type(import, element, &value->type));
    fv_proto shape = fv_proto_bytes(tensor, TENSOR_TYPE_SHAPE);
    return with_shape && shape.data ? declare_shape(value, shape) : FV_OK;
}

static fv_status read_input(fv_onnx_scope *scope, fv_proto port)
{
    fv_onnx_import *import = scope->import;
    const char *name = fv_proto_text(fv_proto_bytes(port, PORT_NAME), &import->arena);
    if (!name)
        return FV_ERROR_MEMORY;
    /* Before IR version 4 every weight had to be listed as an input too. */
    fv_value *value = fv_map_get(&scope->values, name);
    if (value && value->constant)
        return FV_OK;

    /* A body's inputs take their shapes from its node, and a loop may change them as it goes. */
    bool is_model_input = import->depth == 0;
    FV_TRY(fv_graph_add_input(scope->graph, name, FV_TYPE_UNKNOWN, NULL, &value));
    FV_TRY(blame("input", name, declare(import, value, port, is_model_input)));
    if (is_model_input && value->type == FV_TYPE_UNKNOWN && !import->lacking.seen.count)
        return FV_FAIL(FV_ERROR_FORMAT, "input '%s' has no element type", name);
    return fv_onnx_define(scope, name, value);
}

static fv_status read_output(fv_onnx_scope *scope, fv_proto port)
{
    const char *name = fv_proto_text(fv_proto_bytes(port, PORT_NAME), &scope->import->arena);
    if (!name)
        return FV_ERROR_MEMORY;
    fv_value *value = fv_map_get(&scope->values, name);
    if (!value)
        return FV_FAIL(FV_ERROR_FORMAT, "no input, weight or node gives the output '%s'", name);
    if (value->producer)
        FV_TRY(blame("output", name, declare(scope->import, value, port, true)));
    return fv_graph_add_output(scope->graph, name, value);
}

static fv_status read_sources(fv_onnx_scope *scope, fv_proto graph)
{
    fv_proto item;
    for (fv_proto rest = graph; fv_proto_next(&rest, GRAPH_INITIALIZER, &item);)
        FV_TRY(read_initializer(scope, item, false));
    for (fv_proto rest = graph; fv_proto_next(&rest, GRAPH_SPARSE_INITIALIZER, &item);)
        FV_TRY(read_initializer(scope, item, true));
    for (fv_proto rest = graph; fv_proto_next(&rest, GRAPH_INPUT, &item);)
        FV_TRY(read_input(scope, item));
    return FV_OK;
}

static fv_status read_results(fv_onnx_scope *scope, fv_proto graph)
{
    FV_TRY(fv_onnx_read_nodes(scope, graph, GRAPH_NODE));
    for (fv_proto port; fv_proto_next(&graph, GRAPH_OUTPUT, &port);)
        FV_TRY(read_output(scope, port));
    return FV_OK;
}

fv_status fv_onnx_read_graph(fv_onnx_scope *scope, fv_proto graph)
{
    FV_TRY(read_sources(scope, graph));
    return read_results(scope, graph);
}

/* An outer constant becomes the body's own, so that it can be folded and packed there. Any other
 * value is captured: each of the node's bodies gets an input for it, needed or not. */
static fv_status bring_in(fv_onnx_scope *scope, const fv_onnx_scope *outer, const char *name)
{
    fv_value *source = NULL;
    fv_value *value = NULL;
    FV_TRY(fv_onnx_look_up(outer, name, &source));
    if (!source)
        return fv_map_put(&scope->absent, &scope->import->arena, name, scope);
    if (!source->constant)
        FV_TRY(fv_graph_add_input(scope->graph, name, FV_TYPE_UNKNOWN, NULL, &value));
    if (fv_map_get(&scope->values, name))
        return FV_OK;
    if (source->constant)
        FV_TRY(fv_graph_add_constant(scope->graph, name, source->constant, &value));
    return fv_onnx_define(scope, name, value);
}

fv_status fv_onnx_read_body(const fv_onnx_scope *outer, fv_proto graph, const fv_onnx_names *used,
                            const fv_graph **body)
{
    fv_onnx_scope scope = {outer->import, .opset = outer->opset, .arguments = outer->arguments,
                           .prefix = outer->prefix};
    FV_TRY(fv_graph_create(&scope.graph));
    FV_TRY(fv_arena_keep_graph(&scope.import->arena, scope.graph));
    *body = scope.graph;

    scope.import->depth++;
    FV_TRY(read_sources(&scope, graph));
    for (size_t i = 0; i < used->count; i++)
        FV_TRY(bring_in(&scope, outer, used->items[i]));
    FV_TRY(read_results(&scope, graph));
    scope.import->depth--;
    return FV_OK;
}
