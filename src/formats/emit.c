/* Writing nodes for importers. */
#include "formats/emit.h"

#include "base/limits.h"
#include "ops/cast.h"
#include "ops/registry.h"
#include "tensor/element.h"

bool fv_emit_check(fv_emitter *emitter, fv_status status)
{
    if (!emitter->status)
        emitter->status = status;
    return !emitter->status;
}

fv_value *fv_emit_node(fv_emitter *emitter, const char *operator_name, fv_value *const *inputs,
                       size_t input_count, size_t output_count)
{
    size_t count = emitter->graph->node_count + 1;
    if (emitter->status ||
        !fv_emit_check(emitter, fv_limit_check(FV_LIMIT_NODES, "the graph has at least", count)))
        return NULL;
    const fv_operator *op = fv_operator_find(operator_name);
    emitter->status =
        op ? fv_graph_add_node(emitter->graph, op, emitter->name, inputs, input_count, output_count,
                               &emitter->node)
           : FV_FAIL(FV_ERROR_UNSUPPORTED, "the operator %s is not implemented", operator_name);
    return emitter->status ? NULL : fv_node_output(emitter->node, 0);
}

void fv_emit_int(fv_emitter *emitter, const char *name, int64_t value)
{
    if (!emitter->status)
        emitter->status = fv_node_set_int(emitter->node, name, value);
}

void fv_emit_float(fv_emitter *emitter, const char *name, float value)
{
    if (!emitter->status)
        emitter->status = fv_node_set_float(emitter->node, name, value);
}

void fv_emit_string(fv_emitter *emitter, const char *name, const char *value)
{
    if (!emitter->status)
        emitter->status = fv_node_set_string(emitter->node, name, value);
}

void fv_emit_ints(fv_emitter *emitter, const char *name, fv_shape values)
{
    if (!emitter->status)
        emitter->status = fv_node_set_ints(emitter->node, name, values.dims, (size_t)values.rank);
}

fv_value *fv_emit_data(fv_emitter *emitter, fv_type type, fv_shape shape, const void *data)
{
    fv_value *value = NULL;
    if (!emitter->status)
        emitter->status = fv_graph_add_data(emitter->graph, type, &shape, data, &value);
    return emitter->status ? NULL : value;
}

fv_value *fv_emit_scalar(fv_emitter *emitter, fv_type type, double value)
{
    fv_value *scalar = fv_emit_data(emitter, type, (fv_shape){0}, NULL);
    if (scalar)
        fv_store_real(fv_tensor_view(scalar->constant), 0, value);
    return scalar;
}

fv_value *fv_emit_vector(fv_emitter *emitter, fv_shape values)
{
    return fv_emit_data(emitter, FV_TYPE_I64, FV_SHAPE(values.rank), values.dims);
}

fv_value *fv_emit_weights(fv_emitter *emitter, const fv_tensor *bytes, size_t offset, fv_type type,
                          fv_shape shape)
{
    fv_tensor *tensor = NULL;
    fv_value *value = NULL;
    if (!emitter->status)
        emitter->status = fv_tensor_within(bytes, offset, type, &shape, &tensor);
    if (!emitter->status)
        emitter->status = fv_graph_add_constant(emitter->graph, NULL, tensor, &value);
    fv_tensor_free(tensor);
    return emitter->status ? NULL : value;
}

fv_value *fv_emit_transpose(fv_emitter *emitter, fv_value *input, fv_shape order)
{
    fv_value *output = FV_EMIT(emitter, "Transpose", input);
    fv_emit_ints(emitter, "perm", order);
    return output;
}

fv_value *fv_emit_reshape(fv_emitter *emitter, fv_value *input, fv_shape dims)
{
    return FV_EMIT(emitter, "Reshape", input, fv_emit_vector(emitter, dims));
}

fv_value *fv_emit_slice(fv_emitter *emitter, fv_value *input, int axis, int64_t begin, int64_t end)
{
    fv_value *starts = fv_emit_vector(emitter, FV_SHAPE(begin));
    fv_value *ends = fv_emit_vector(emitter, FV_SHAPE(end));
    return FV_EMIT(emitter, "Slice", input, starts, ends, fv_emit_vector(emitter, FV_SHAPE(axis)));
}

fv_value *fv_emit_cast(fv_emitter *emitter, fv_value *input, fv_type type)
{
    fv_value *output = FV_EMIT(emitter, "Cast", input);
    fv_emit_int(emitter, "to", fv_type_to_onnx(type));
    return output;
}

fv_value *fv_emit_concat(fv_emitter *emitter, int64_t axis, fv_value *const *parts, size_t count)
{
    fv_value *whole = fv_emit_node(emitter, "Concat", parts, count, 1);
    fv_emit_int(emitter, "axis", axis);
    return whole;
}
