/* Slices, concatenations and products that change no number. */
#include "setting.h"

#include "fovea/builder.h"

#include <inttypes.h>

fv_phrase setting_text(const setting *around)
{
    fv_phrase text = {""};
    fv_phrase_append(&text, "%s%s", around->precision == FV_PRECISION_F16 ? "f16" : "f32",
                     around->channels_last ? ", channels last" : "");
    if (around->margin)
        fv_phrase_append(&text, ", slices at %" PRId64 " by %" PRId64, around->margin,
                         around->step);
    return text;
}

fv_value *through_layer(fv_emitter *net, fv_value *value)
{
    fv_value *shape = FV_EMIT(net, "Shape", value);
    fv_value *column = fv_emit_reshape(net, value, FV_SHAPE(-1, 1));
    fv_value *one = fv_emit_data(net, FV_TYPE_F32, FV_SHAPE(1, 1), (float[]){1});
    return FV_EMIT(net, "Reshape", FV_EMIT(net, "MatMul", column, one), shape);
}

/* The axes of a value of this rank, in the order in which the model's ports have them. */
static fv_shape stored_order(const setting *around, int rank)
{
    fv_shape order = {rank};
    for (int i = 1; i < rank; i++)
        order.dims[i] = around->channels_last ? i % (rank - 1) + 1 : i;
    return order;
}

static fv_value *add_port(const setting *around, fv_model *model, fv_emitter *net, const char *name,
                          fv_type type, fv_shape shape)
{
    fv_shape order = stored_order(around, shape.rank), stored = shape, back = order;
    for (int i = 0; i < shape.rank; i++) {
        stored.dims[i] = shape.dims[order.dims[i]];
        back.dims[order.dims[i]] = i;
    }
    fv_phrase unique = {""};
    fv_phrase_append(&unique, "%s %zu", name, fv_model_input_count(model));
    fv_value *value = NULL;
    fv_emit_check(
        net, fv_model_add_input(model, unique.text, type, stored.dims, (size_t)shape.rank, &value));
    if (around->precision == FV_PRECISION_F16 && type == FV_TYPE_F32)
        value = through_layer(net, value);
    return fv_emit_transpose(net, value, back);
}

static fv_value *take_steps(fv_emitter *net, fv_value *value, int64_t axis, int64_t step)
{
    return FV_EMIT(net, "Slice", value, fv_emit_vector(net, FV_SHAPE(step < 0 ? -1 : 0)),
                   fv_emit_vector(net, FV_SHAPE(step < 0 ? INT64_MIN : INT64_MAX)),
                   fv_emit_vector(net, FV_SHAPE(axis)), fv_emit_vector(net, FV_SHAPE(step)));
}

fv_value *setting_input(const setting *around, fv_model *model, fv_emitter *net, const char *name,
                        fv_type type, fv_shape shape)
{
    if (!around->margin)
        return add_port(around, model, net, name, type, shape);
    fv_shape order = stored_order(around, shape.rank), whole = shape;
    int64_t inner = order.dims[shape.rank - 1];
    int64_t next = shape.rank > 1 ? order.dims[shape.rank - 2] : -1;
    /* The margins add up to a multiple of four, so a slice can be aligned in all but its start. */
    whole.dims[inner] += 4 * around->margin;
    if (next >= 0)
        whole.dims[next] *= imaxabs(around->step);
    fv_value *value = fv_emit_slice(net, add_port(around, model, net, name, type, whole),
                                    (int)inner, around->margin, around->margin + shape.dims[inner]);
    return next >= 0 ? take_steps(net, value, next, around->step) : value;
}

fv_value *setting_neighbour(const setting *around, fv_model *model, fv_emitter *net, fv_shape shape)
{
    if (!around->margin || !shape.rank)
        return NULL;
    shape.dims[stored_order(around, shape.rank).dims[shape.rank - 1]] = around->margin;
    return FV_EMIT(net, "Neg", add_port(around, model, net, "neighbour", FV_TYPE_F32, shape));
}

fv_value *setting_output(const setting *around, fv_emitter *net, fv_value *value, int rank,
                         fv_value *const neighbours[2])
{
    fv_shape order = stored_order(around, rank);
    if (neighbours[0]) {
        value = FV_EMIT(net, "Concat", neighbours[0], value, neighbours[1]);
        fv_emit_int(net, "axis", order.dims[rank - 1]);
    }
    if (rank)
        value = fv_emit_transpose(net, value, order);
    return around->precision == FV_PRECISION_F16 ? through_layer(net, value) : value;
}
