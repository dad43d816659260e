/* Operations that several formats have, and that ONNX spells in several nodes. */
#include "formats/emit.h"

fv_value *fv_emit_floor_divide(fv_emitter *emitter, fv_value *a, fv_value *b, bool are_floats)
{
    if (are_floats)
        return FV_EMIT(emitter, "Floor", FV_EMIT(emitter, "Div", a, b));
    return FV_EMIT(emitter, "Div", FV_EMIT(emitter, "Sub", a, FV_EMIT(emitter, "Mod", a, b)), b);
}

fv_value *fv_emit_floor_modulo(fv_emitter *emitter, fv_value *a, fv_value *b, bool are_floats)
{
    if (!are_floats)
        return FV_EMIT(emitter, "Mod", a, b);
    fv_value *quotient = fv_emit_floor_divide(emitter, a, b, true);
    return FV_EMIT(emitter, "Sub", a, FV_EMIT(emitter, "Mul", quotient, b));
}

fv_value *fv_emit_split_lengths(fv_emitter *emitter, fv_value *input, int64_t axis,
                                fv_value *lengths)
{
    fv_value *zero = fv_emit_scalar(emitter, FV_TYPE_I64, 0),
             *dims = FV_EMIT(emitter, "Shape", input);
    fv_value *whole = FV_EMIT(emitter, "Gather", dims, fv_emit_vector(emitter, FV_SHAPE(axis)));
    fv_value *taken = FV_EMIT(emitter, "ReduceSum", FV_EMIT(emitter, "Max", lengths, zero));
    fv_value *rest = FV_EMIT(emitter, "Sub", whole, taken);
    return FV_EMIT(emitter, "Where", FV_EMIT(emitter, "Less", lengths, zero), rest, lengths);
}

fv_value *fv_emit_symmetric_pad(fv_emitter *emitter, fv_value *input, int axis, int64_t before,
                                int64_t after)
{
    if (before <= 0 && after <= 0)
        return input;
    fv_value *back = fv_emit_vector(emitter, FV_SHAPE(-1));
    fv_value *past_start = fv_emit_vector(emitter, FV_SHAPE(INT64_MIN));
    fv_value *mirror = FV_EMIT(emitter, "Slice", input, back, past_start,
                               fv_emit_vector(emitter, FV_SHAPE(axis)), back);
    fv_value *parts[3];
    size_t count = 0;
    if (before > 0)
        parts[count++] = fv_emit_slice(emitter, mirror, axis, -before, INT64_MAX);
    parts[count++] = input;
    if (after > 0)
        parts[count++] = fv_emit_slice(emitter, mirror, axis, 0, after);
    return fv_emit_concat(emitter, axis, parts, count);
}
