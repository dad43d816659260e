/* Where values come from: constants and placeholders. */
#include "base/limits.h"
#include "formats/tensorflow/import.h"
#include "tensor/element.h"

#include <string.h>

/* Up to this version of the format, a placeholder of unknown rank was written as a scalar. */
enum { LAST_AMBIGUOUS_PRODUCER = 21 };

double fv_tf_number(const fv_value *constant)
{
    return fv_load_real(fv_tensor_view(constant->constant), 0);
}

bool fv_tf_is_one_number(const fv_value *value)
{
    return value->constant && fv_shape_count(&value->shape) == 1;
}

bool fv_tf_is_number(const fv_value *value, double number)
{
    return fv_tf_is_one_number(value) && fv_tf_number(value) == number;
}

/* The rank may be -1, and a dimension FV_DIM_ANY. */
static fv_shape read_shape(fv_tf_call *call, fv_proto message)
{
    int64_t dims[FV_MAX_RANK] = {0};
    size_t rank = 0;
    fv_proto rest = message;
    for (fv_proto dim; fv_proto_next(&rest, SHAPE_DIM, &dim); rank++)
        if (rank < FV_MAX_RANK)
            dims[rank] = fv_proto_int(dim, DIM_SIZE, 0);
    if (fv_proto_int(message, SHAPE_UNKNOWN_RANK, false))
        rank = FV_RANK_ANY;
    fv_shape shape = {0};
    if (!call->emitter->status)
        call->emitter->status = fv_port_shape(dims, rank, &shape);
    return shape;
}

static fv_proto_numbers listed_elements(fv_proto tensor, fv_type type)
{
    static const uint32_t fields[] = {
        [FV_TYPE_F16] = TENSOR_HALVES,  [FV_TYPE_BF16] = TENSOR_HALVES,
        [FV_TYPE_I64] = TENSOR_INT64S,  [FV_TYPE_U32] = TENSOR_UINT32S,
        [FV_TYPE_U64] = TENSOR_UINT64S, [FV_TYPE_BOOL] = TENSOR_BOOLS,
    };
    if (type == FV_TYPE_F32)
        return (fv_proto_numbers){tensor, TENSOR_FLOATS, FV_PROTO_FIXED32};
    if (type == FV_TYPE_F64)
        return (fv_proto_numbers){tensor, TENSOR_DOUBLES, FV_PROTO_FIXED64};
    return (fv_proto_numbers){tensor, fields[type] ? fields[type] : TENSOR_INTS, FV_PROTO_VARINT};
}

/* A list that is too short goes on with its last element, and an empty one stands for zeros. */
static fv_value *decode(fv_tf_call *call, fv_proto tensor, fv_type type, fv_shape shape)
{
    size_t size = fv_type_bytes(type, fv_shape_count(&shape)), width = fv_type_bytes(type, 1);
    /* A few bytes in the file can ask for a constant of any size. */
    call->import->decoded_bytes += size;
    if (!fv_emit_check(call->emitter, fv_limit_check(FV_LIMIT_TENSOR_BYTES,
                                                     "the constants given as lists take at least",
                                                     call->import->decoded_bytes)))
        return NULL;
    fv_value *constant = fv_emit_data(call->emitter, type, shape, NULL);
    fv_proto_numbers numbers = listed_elements(tensor, type);
    uint64_t element = 0, bits;
    for (size_t offset = 0; constant && offset < size; offset += width) {
        if (fv_proto_next_number(&numbers, &bits))
            element = type == FV_TYPE_BOOL ? bits != 0 : bits;
        else
            numbers.rest.size = 0;
        memcpy((char *)fv_tensor_data(constant->constant) + offset, &element, width);
    }
    if (fv_proto_next_number(&numbers, &bits))
        return FV_TF_FAIL(call, FV_ERROR_FORMAT, "it has more elements than its shape, %s",
                          fv_shape_text(&shape).text);
    return constant;
}

static fv_value *constant(fv_tf_call *call)
{
    fv_type type = fv_tf_type(call, "dtype", FV_TYPE_F32);
    fv_proto tensor = fv_proto_bytes(fv_tf_attribute(call, "value"), VALUE_TENSOR);
    fv_shape shape = read_shape(call, fv_proto_bytes(tensor, TENSOR_SHAPE));
    if (!tensor.data || shape.rank < 0)
        return FV_TF_FAIL(call, FV_ERROR_FORMAT, "it has no value");
    if (call->emitter->status || !fv_emit_check(call->emitter, fv_shape_check(&shape)))
        return NULL;
    fv_proto content = fv_proto_bytes(tensor, TENSOR_CONTENT);
    if (!content.size)
        return decode(call, tensor, type, shape);

    size_t size = fv_type_bytes(type, fv_shape_count(&shape));
    if (content.size != size)
        return FV_TF_FAIL(call, FV_ERROR_FORMAT, "expected %zu bytes for %s %s, found %zu", size,
                          fv_type_name(type), fv_shape_text(&shape).text, content.size);
    const fv_tensor *file = call->import->source->bytes;
    size_t offset = (size_t)(content.data - (const uint8_t *)fv_tensor_data(file));
    return fv_emit_weights(call->emitter, file, offset, type, shape);
}

static fv_value *training_flag(fv_tf_call *call)
{
    if (call->node->used)
        fv_log(FV_LOG_NOTE, "%s: '%s' is taken for a training flag, and set to false",
               call->import->model_name, call->node->name);
    return fv_emit_scalar(call->emitter, FV_TYPE_BOOL, false);
}

/* A default is used, unless it is a constant in the place of a picture. */
static fv_value *placeholder(fv_tf_call *call)
{
    fv_proto declared = fv_proto_bytes(fv_tf_attribute(call, "shape"), VALUE_SHAPE);
    fv_shape shape = read_shape(call, declared);
    fv_type type = fv_tf_type(call, "dtype", FV_TYPE_F32);
    if (!declared.data || (shape.rank == 0 && call->import->producer <= LAST_AMBIGUOUS_PRODUCER))
        shape.rank = -1;
    if (type == FV_TYPE_BOOL && shape.rank <= 0)
        return training_flag(call);
    if (call->input_count && !(call->inputs[0]->constant && shape.rank >= 3))
        return call->inputs[0];

    fv_value *input = NULL;
    if (!call->emitter->status)
        call->emitter->status =
            fv_graph_add_input(call->emitter->graph, call->node->name, type, &shape, &input);
    if (input && shape.rank > 1 && shape.dims[0] == FV_DIM_ANY)
        input->dim_names[0] = "batch";
    return input;
}

const fv_tf_operator fv_tf_source_operators[] = {
    {"Const", 0, constant},
    {"Placeholder", 0, placeholder},
    {"PlaceholderV2", 0, placeholder},
    {"PlaceholderWithDefault", 1, placeholder},
    {0},
};
