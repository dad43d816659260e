/* Reads tensors. Those whose bytes are in the file as they are in memory are used in place. */
#include "base/limits.h"
#include "formats/onnx/import.h"
#include "ops/cast.h"
#include "tensor/element.h"

#include <inttypes.h>

/* The rest of TensorProto.DataType. */
static const char *const lacking_types[] = {
    [8] = "strings",         [14] = "complex numbers", [15] = "complex numbers",
    [17] = "8-bit floats",   [18] = "8-bit floats",    [19] = "8-bit floats",
    [20] = "8-bit floats",   [23] = "4-bit floats",    [24] = "8-bit floats",
    [25] = "2-bit integers", [26] = "2-bit integers",  [27] = "6-bit floats",
    [28] = "6-bit floats",
};

fv_status fv_onnx_read_type(fv_onnx_import *import, int64_t number, fv_type *type)
{
    *type = fv_type_from_onnx(number);
    import->has_other_floats |= fv_type_is_float(*type) && *type != FV_TYPE_F32;
    if (*type != FV_TYPE_UNKNOWN)
        return FV_OK;
    if (number > 0 && number < (int64_t)FV_COUNT_OF(lacking_types))
        return fv_onnx_note_unsupported(import, lacking_types[number]);
    return FV_FAIL(FV_ERROR_FORMAT, "%" PRId64 " is not an element type of ONNX", number);
}

/* Where the values are listed, if they are not raw. */
static fv_proto_numbers listed_values(fv_proto message, fv_type type)
{
    if (type == FV_TYPE_F32)
        return (fv_proto_numbers){message, TENSOR_FLOATS, FV_PROTO_FIXED32};
    if (type == FV_TYPE_F64)
        return (fv_proto_numbers){message, TENSOR_DOUBLES, FV_PROTO_FIXED64};
    if (type == FV_TYPE_I64)
        return (fv_proto_numbers){message, TENSOR_INT64S, FV_PROTO_VARINT};
    if (type == FV_TYPE_U32 || type == FV_TYPE_U64)
        return (fv_proto_numbers){message, TENSOR_UINT64S, FV_PROTO_VARINT};
    return (fv_proto_numbers){message, TENSOR_INT32S, FV_PROTO_VARINT};
}

static fv_status read_shape(fv_arena *arena, fv_proto message, uint32_t field, fv_shape *shape)
{
    const int64_t *dims = NULL;
    size_t rank = 0;
    FV_TRY(fv_proto_ints(message, field, arena, &dims, &rank));
    return fv_shape_from(dims, rank, shape);
}

static fv_status fail_size(fv_type type, const fv_shape *shape, const char *unit, size_t expected,
                           size_t found)
{
    return FV_FAIL(FV_ERROR_FORMAT, "%s %s takes %s %s, but the file has %s", fv_type_name(type),
                   fv_shape_text(shape).text, fv_count_text(expected).text, unit,
                   fv_count_text(found).text);
}

/* Each number holds the bits of one element, or of two of 4 bits, in its low bytes. */
static fv_status read_listed(fv_proto_numbers numbers, fv_type type, const fv_shape *shape,
                             fv_tensor **tensor)
{
    size_t width = fv_type_bytes(type, 1);
    size_t expected = fv_type_bytes(type, fv_shape_count(shape)) / width;
    size_t found = fv_proto_count_numbers(numbers);
    if (found != expected)
        return fail_size(type, shape, "values", expected, found);

    FV_TRY(fv_tensor_zeros(type, shape, tensor));
    uint8_t *next = fv_tensor_data(*tensor);
    for (uint64_t bits; fv_proto_next_number(&numbers, &bits); next += width)
        memcpy(next, &bits, width);
    return FV_OK;
}

static fv_status read_data(fv_onnx_import *import, fv_proto message, fv_type type,
                           const fv_shape *shape, fv_tensor **tensor)
{
    size_t size = fv_type_bytes(type, fv_shape_count(shape));
    const fv_tensor *file = import->source->bytes;
    if (size == 0)
        return fv_tensor_zeros(type, shape, tensor);
    if (fv_proto_int(message, TENSOR_IS_EXTERNAL, 0)) {
        size_t offset = 0;
        FV_TRY(fv_onnx_find_external(import, message, size, &file, &offset));
        return fv_tensor_within(file, offset, type, shape, tensor);
    }

    fv_proto raw = fv_proto_bytes(message, TENSOR_RAW);
    fv_proto_numbers listed = listed_values(message, type);
    /* One packed list of floats is as good as raw bytes. */
    if (!raw.size && listed.kind != FV_PROTO_VARINT && fv_proto_count(message, listed.number) == 1)
        raw = fv_proto_bytes(message, listed.number);
    if (!raw.size)
        return read_listed(listed, type, shape, tensor);
    if (raw.size != size)
        return fail_size(type, shape, "bytes", size, raw.size);
    size_t offset = (size_t)(raw.data - (const uint8_t *)fv_tensor_data(file));
    return fv_tensor_within(file, offset, type, shape, tensor);
}

static fv_status check_booleans(const fv_tensor *tensor)
{
    const uint8_t *bytes = fv_tensor_data(tensor);
    size_t count = fv_tensor_count(tensor);
    for (size_t i = 0; i < count; i++)
        if (bytes[i] > 1)
            return FV_FAIL(FV_ERROR_FORMAT, "expected a boolean of 0 or 1, found %d", bytes[i]);
    return FV_OK;
}

fv_status fv_onnx_read_tensor(fv_onnx_import *import, fv_proto message, const fv_tensor **tensor)
{
    int64_t number = fv_proto_int(message, TENSOR_TYPE, 0);
    fv_type type = FV_TYPE_UNKNOWN;
    fv_shape shape;
    FV_TRY(fv_onnx_read_type(import, number, &type));
    FV_TRY(read_shape(&import->arena, message, TENSOR_DIMS, &shape));

    fv_tensor *made = NULL;
    if (type == FV_TYPE_UNKNOWN) /* noted: this one only lets the reading go on */
        FV_TRY(fv_tensor_zeros(FV_TYPE_U8, &FV_SHAPE(0), &made));
    else
        FV_TRY(read_data(import, message, type, &shape, &made));
    FV_TRY(fv_arena_keep_tensor(&import->arena, made));
    *tensor = made;
    return type == FV_TYPE_BOOL ? check_booleans(made) : FV_OK;
}

/* Each value has one index into the flat tensor, or a row with one for each axis. */
static fv_status scatter(const fv_view *values, const fv_view *indices, const fv_view *dense)
{
    int64_t count = fv_view_count(values);
    fv_shape space = indices->shape.rank == 2 ? dense->shape : FV_SHAPE(fv_view_count(dense));
    if (fv_view_count(indices) != count * space.rank || !fv_type_is_integer(indices->type))
        return FV_FAIL(FV_ERROR_FORMAT, "%s indices of %s do not fit %" PRId64 " sparse values",
                       fv_shape_text(&indices->shape).text, fv_type_name(indices->type), count);
    for (int64_t i = 0; i < count; i++) {
        int64_t offset = 0;
        for (int axis = 0; axis < space.rank; axis++) {
            int64_t index = fv_load_integer(indices, i * space.rank + axis);
            if (index < 0 || index >= space.dims[axis])
                return FV_FAIL(FV_ERROR_FORMAT, "the sparse index %" PRId64 " is outside %s", index,
                               fv_shape_text(&dense->shape).text);
            offset = offset * space.dims[axis] + index;
        }
        fv_copy_element(dense, offset, values, i);
    }
    return FV_OK;
}

fv_status fv_onnx_read_sparse(fv_onnx_import *import, fv_proto message, const fv_tensor **tensor)
{
    const fv_tensor *values = NULL;
    const fv_tensor *indices = NULL;
    fv_shape shape;
    FV_TRY(fv_onnx_read_tensor(import, fv_proto_bytes(message, SPARSE_VALUES), &values));
    FV_TRY(read_shape(&import->arena, message, SPARSE_DIMS, &shape));
    import->sparse_bytes += fv_type_bytes(fv_tensor_type(values), fv_shape_count(&shape));
    FV_TRY(fv_limit_check(FV_LIMIT_TENSOR_BYTES, "the sparse weights fill at least",
                          import->sparse_bytes));

    fv_tensor *dense = NULL;
    FV_TRY(fv_tensor_zeros(fv_tensor_type(values), &shape, &dense));
    FV_TRY(fv_arena_keep_tensor(&import->arena, dense));
    *tensor = dense;
    if (fv_tensor_count(values) == 0)
        return FV_OK;
    FV_TRY(fv_onnx_read_tensor(import, fv_proto_bytes(message, SPARSE_INDICES), &indices));
    return scatter(fv_tensor_view(values), fv_tensor_view(indices), fv_tensor_view(dense));
}
