/* Inlines the functions that a model defines. */
#include "formats/onnx/import.h"

enum { MAX_INLINED_BYTES = 1 << 30 };

const char *fv_onnx_function_key(fv_arena *arena, fv_proto domain, fv_proto name, fv_proto overload)
{
    const char *parts[] = {fv_onnx_is_standard_domain(domain) ? "" : fv_proto_text(domain, arena),
                           fv_proto_text(name, arena), fv_proto_text(overload, arena)};
    if (!parts[0] || !parts[1] || !parts[2])
        return NULL;
    return fv_arena_format(arena, "%s\n%s\n%s", parts[0], parts[1], parts[2]);
}

static fv_status bind_inputs(fv_onnx_scope *scope, const fv_onnx_node *call, fv_proto function)
{
    fv_arena *arena = &scope->import->arena;
    const char *const *names = NULL;
    size_t count = 0;
    FV_TRY(fv_proto_texts(function, FUNCTION_INPUT, arena, &names, &count));
    if (call->input_count > count)
        return FV_FAIL(FV_ERROR_FORMAT, "node '%s' gives %zu inputs to %s, which takes %zu",
                       call->name, call->input_count, call->operator_name, count);
    for (size_t i = 0; i < count; i++) {
        if (i < call->input_count && call->inputs[i])
            FV_TRY(fv_onnx_define(scope, names[i], call->inputs[i]));
        else
            FV_TRY(fv_map_put(&scope->absent, arena, names[i], scope));
    }
    return FV_OK;
}

static fv_status bind_attributes(fv_onnx_scope *scope, const fv_onnx_node *node)
{
    for (size_t i = 0; i < node->attribute_count; i++) {
        fv_attribute *attribute = &node->attributes[i];
        if (attribute->kind == FV_ATTRIBUTE_GRAPH)
            return FV_FAIL(FV_ERROR_UNSUPPORTED,
                           "Fovea does not implement a graph as a function's attribute ('%s')",
                           attribute->name);
        FV_TRY(fv_map_put(&scope->arguments, &scope->import->arena, attribute->name, attribute));
    }
    return FV_OK;
}

static fv_status find_outputs(const fv_onnx_scope *scope, const fv_onnx_node *call,
                              fv_proto function, fv_value ***outputs)
{
    fv_arena *arena = &scope->import->arena;
    const char *const *names = NULL;
    size_t count = 0;
    FV_TRY(fv_proto_texts(function, FUNCTION_OUTPUT, arena, &names, &count));
    *outputs = fv_arena_allocate(arena, call->output_count, sizeof(fv_value *));
    if (!*outputs)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < call->output_count; i++) {
        (*outputs)[i] = i < count ? fv_map_get(&scope->values, names[i]) : NULL;
        if (!(*outputs)[i])
            return FV_FAIL(FV_ERROR_FORMAT, "node '%s' takes output %zu of %s, which has none",
                           call->name, i, call->operator_name);
    }
    return FV_OK;
}

fv_status fv_onnx_inline(const fv_onnx_node *call, fv_proto function, fv_value ***outputs)
{
    fv_onnx_import *import = call->scope->import;
    import->inlined_bytes += function.size;
    if (import->inlined_bytes > MAX_INLINED_BYTES)
        return FV_FAIL(FV_ERROR_LIMIT, "its functions expand to more than 1 GiB");

    fv_onnx_scope scope = {import, call->scope->graph, call->scope->opset};
    scope.prefix = fv_arena_format(&import->arena, "%.200s/", call->name);
    if (!scope.prefix)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_onnx_read_opset(function, FUNCTION_OPSET, &scope.opset));
    FV_TRY(bind_inputs(&scope, call, function));

    import->depth++;
    fv_onnx_node defaults = {.scope = &scope};
    FV_TRY(fv_onnx_read_attributes(&defaults, function, FUNCTION_DEFAULT, &(fv_onnx_names){0}));
    FV_TRY(bind_attributes(&scope, &defaults));
    FV_TRY(bind_attributes(&scope, call));
    FV_TRY(fv_onnx_read_nodes(&scope, function, FUNCTION_NODE));
    import->depth--;
    return find_outputs(&scope, call, function, outputs);
}
