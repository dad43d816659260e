/* TensorFlow's and TFLite's operations on arrays of any rank. */
#include "formats/nhwc.h"

#include "tensor/element.h"

static bool is_integer_constant(const fv_value *value)
{
    return value && value->constant && fv_type_is_integer(value->type);
}

static int64_t item_of(const fv_value *constant, int64_t index)
{
    return fv_load_integer(fv_tensor_view(constant->constant), index);
}

fv_value *fv_nhwc_indices(fv_emitter *emitter, fv_value *value)
{
    if (!is_integer_constant(value))
        return fv_emit_cast(emitter, value, FV_TYPE_I64);
    fv_value *wide = fv_emit_data(emitter, FV_TYPE_I64, value->shape, NULL);
    for (int64_t i = 0; wide && i < fv_shape_count(&value->shape); i++)
        fv_store_integer(fv_tensor_view(wide->constant), i, item_of(value, i));
    return wide;
}

bool fv_nhwc_read_list(fv_emitter *emitter, const fv_value *value, const char *what, fv_shape *list)
{
    *list = (fv_shape){0};
    if (emitter->status)
        return false;
    if (!is_integer_constant(value) || fv_shape_count(&value->shape) > FV_MAX_RANK) {
        emitter->status =
            FV_FAIL(FV_ERROR_UNSUPPORTED, "%s must be a constant of at most %d integers", what,
                    FV_MAX_RANK);
        return false;
    }
    for (; list->rank < fv_shape_count(&value->shape); list->rank++)
        list->dims[list->rank] = item_of(value, list->rank);
    return true;
}

/* One number of a vector, as a vector of i64. */
static fv_value *bound(fv_emitter *emitter, fv_value *vector, int index)
{
    if (is_integer_constant(vector) && index < fv_shape_count(&vector->shape))
        return fv_emit_vector(emitter, FV_SHAPE(item_of(vector, index)));
    return fv_emit_slice(emitter, fv_nhwc_indices(emitter, vector), 0, index, index + 1);
}

/* An absent bound is the end of the axis that the step makes it. */
static fv_value *cut(fv_emitter *emitter, fv_value *input, int64_t axis, fv_value *begin,
                     fv_value *end, int64_t step)
{
    if (!begin && !end && step == 1)
        return input;
    if (!begin)
        begin = fv_emit_vector(emitter, FV_SHAPE(step < 0 ? -1 : 0));
    if (!end)
        end = fv_emit_vector(emitter, FV_SHAPE(step < 0 ? INT64_MIN : INT64_MAX));
    fv_value *axes = fv_emit_vector(emitter, FV_SHAPE(axis));
    return FV_EMIT(emitter, "Slice", input, begin, end, axes,
                   fv_emit_vector(emitter, FV_SHAPE(step)));
}

static fv_value *insert_axis(fv_emitter *emitter, fv_value *input, int64_t axis)
{
    return FV_EMIT(emitter, "Unsqueeze", input, fv_emit_vector(emitter, FV_SHAPE(axis)));
}

static fv_value *pick(fv_emitter *emitter, fv_value *input, int64_t axis, fv_value *index)
{
    fv_value *output = FV_EMIT(emitter, "Gather", input, index);
    fv_emit_int(emitter, "axis", axis);
    return output;
}

static bool has_bit(int64_t mask, int index)
{
    return (uint64_t)mask >> index & 1;
}

/* The entries are applied one at a time. Those after an ellipsis count their axes from the last, so
 * that the input's rank need not be known. */
fv_value *fv_nhwc_strided_slice(fv_emitter *emitter, fv_value *input, fv_value *begin,
                                fv_value *end, fv_value *strides, const fv_nhwc_masks *masks)
{
    fv_shape steps;
    fv_nhwc_read_list(emitter, strides, "the strides", &steps);
    int64_t axis = 0;
    for (int i = 0; i < steps.rank; i++) {
        if (has_bit(masks->ellipsis, i)) {
            axis = 0;
            for (int later = i + 1; later < steps.rank; later++)
                axis -= !has_bit(masks->new_axis, later);
        } else if (has_bit(masks->new_axis, i)) {
            bool from_last = masks->ellipsis & ((1 << i) - 1);
            input = insert_axis(emitter, input, from_last ? axis - 1 : axis);
            axis += !from_last;
        } else if (has_bit(masks->shrink_axis, i)) {
            fv_value *index = FV_EMIT(emitter, "Squeeze", bound(emitter, begin, i));
            input = pick(emitter, input, axis, index);
            axis += axis < 0;
        } else {
            fv_value *first = has_bit(masks->begin, i) ? NULL : bound(emitter, begin, i);
            fv_value *past = has_bit(masks->end, i) ? NULL : bound(emitter, end, i);
            input = cut(emitter, input, axis++, first, past, steps.dims[i]);
        }
    }
    return emitter->status ? NULL : input;
}

fv_value *fv_nhwc_slice(fv_emitter *emitter, fv_value *input, fv_value *begin, fv_value *size)
{
    fv_value *starts = fv_nhwc_indices(emitter, begin);
    fv_value *sizes = fv_nhwc_indices(emitter, size);
    fv_value *to_the_end = FV_EMIT(emitter, "Less", sizes, fv_emit_vector(emitter, FV_SHAPE(0)));
    fv_value *last = fv_emit_vector(emitter, FV_SHAPE(INT64_MAX));
    fv_value *ends =
        FV_EMIT(emitter, "Where", to_the_end, last, FV_EMIT(emitter, "Add", starts, sizes));
    return FV_EMIT(emitter, "Slice", input, starts, ends);
}

fv_value *fv_nhwc_pack(fv_emitter *emitter, fv_value *const *inputs, size_t count, int64_t axis)
{
    fv_value **parts = fv_arena_allocate(&emitter->graph->arena, count, sizeof *parts);
    if (!parts) {
        fv_emit_check(emitter, FV_ERROR_MEMORY);
        return NULL;
    }
    for (size_t i = 0; i < count; i++)
        parts[i] = insert_axis(emitter, inputs[i], axis);
    return fv_emit_concat(emitter, axis, parts, count);
}

fv_value *fv_nhwc_unpack(fv_emitter *emitter, fv_value *input, int64_t axis, int64_t index)
{
    return pick(emitter, input, axis, fv_emit_data(emitter, FV_TYPE_I64, (fv_shape){0}, &index));
}

/* Our Pad takes all the amounts before, and then all those after. */
static fv_value *amounts_of(fv_emitter *emitter, fv_value *table)
{
    fv_value *columns = fv_emit_transpose(emitter, fv_nhwc_indices(emitter, table), FV_SHAPE(1, 0));
    return fv_emit_reshape(emitter, columns, FV_SHAPE(-1));
}

fv_value *fv_nhwc_pad(fv_emitter *emitter, fv_value *input, fv_value *table, fv_value *filler)
{
    fv_value *inputs[] = {input, amounts_of(emitter, table), filler};
    return fv_emit_node(emitter, "Pad", inputs, filler ? 3 : 2, 1);
}

fv_value *fv_nhwc_mirror_pad(fv_emitter *emitter, fv_value *input, fv_value *table, bool symmetric)
{
    if (!symmetric) {
        fv_value *output = fv_nhwc_pad(emitter, input, table, NULL);
        fv_emit_string(emitter, "mode", "reflect");
        return output;
    }
    if (!emitter->status &&
        (!is_integer_constant(table) || fv_shape_count(&table->shape) / 2 > FV_MAX_RANK))
        emitter->status =
            FV_FAIL(FV_ERROR_UNSUPPORTED,
                    "symmetric padding needs a constant table with a row for each axis");
    for (int64_t row = 0; !emitter->status && row < fv_shape_count(&table->shape) / 2; row++)
        input = fv_emit_symmetric_pad(emitter, input, (int)row, item_of(table, 2 * row),
                                      item_of(table, 2 * row + 1));
    return emitter->status ? NULL : input;
}
