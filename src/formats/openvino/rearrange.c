/* Layers that pad a tensor, or move its elements about in a fixed pattern. */
#include "formats/openvino/layer.h"

static fv_value *pad_symmetrically(fv_ir_layer *layer)
{
    fv_shape before = fv_ir_constant_ints(layer, 1), after = fv_ir_constant_ints(layer, 2);
    fv_value *x = layer->inputs[0];
    for (int axis = 0; axis < before.rank; axis++) {
        if (before.dims[axis] < 0 || after.dims[axis] < 0)
            return fv_ir_refuse(layer, "negative symmetric padding");
        x = fv_emit_symmetric_pad(layer->emitter, x, axis, before.dims[axis], after.dims[axis]);
    }
    return x;
}

static fv_value *pad(fv_ir_layer *layer)
{
    static const char *const modes[] = {"constant", "edge", "reflect", "symmetric", NULL};
    fv_emitter *out = layer->emitter;
    const char *mode = modes[fv_ir_choice(layer, "pad_mode", modes)];
    if (!strcmp(mode, "symmetric"))
        return pad_symmetrically(layer);
    fv_value *before = fv_ir_list(layer, 1);
    fv_value *pads = FV_EMIT_CONCAT(out, 0, before, fv_ir_list(layer, 2));
    fv_value *result =
        FV_EMIT(out, "Pad", layer->inputs[0], pads, mode == modes[0] ? layer->inputs[3] : NULL);
    fv_emit_string(out, "mode", mode);
    return result;
}

/* Sees an axis as a matrix of the given shape, and transposes that. */
static fv_value *shuffle(fv_ir_layer *layer, fv_value *x, int axis, fv_shape matrix)
{
    fv_emitter *out = layer->emitter;
    fv_value *shape = FV_EMIT(out, "Shape", x);
    fv_value *outer = fv_emit_slice(out, shape, 0, 0, axis);
    fv_value *inner = fv_emit_slice(out, shape, 0, axis + 1, FV_MAX_RANK);
    x = FV_EMIT(out, "Reshape", x,
                FV_EMIT_CONCAT(out, 0, outer, fv_emit_vector(out, matrix), inner));
    x = fv_ir_move_axes(out, x, fv_ir_rank(layer, 0) + 1, axis, 1, axis + 1);
    return FV_EMIT(out, "Reshape", x, shape);
}

static fv_value *shuffle_channels(fv_ir_layer *layer)
{
    int axis = fv_ir_axis(layer, fv_ir_int(layer, "axis", 1));
    return shuffle(layer, layer->inputs[0], axis, FV_SHAPE(fv_ir_int(layer, "group", 1), -1));
}

static fv_value *depth_and_space(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    if (fv_ir_rank(layer, 0) != 4)
        return fv_ir_refuse(layer, "other than two spatial axes");
    int64_t block = fv_ir_int(layer, "block_size", 1);
    fv_value *result = FV_EMIT(out, layer->rule->type, layer->inputs[0]);
    fv_emit_int(out, "blocksize", block);
    if (!FV_IR_CHOICE(layer, "mode", "blocks_first", "depth_first"))
        return result;
    if (!strcmp(layer->rule->type, "SpaceToDepth"))
        return shuffle(layer, result, 1, FV_SHAPE(block * block, -1));
    fv_emit_string(out, "mode", "CRD");
    return result;
}

/* Each axis in turn, from the last, gives its blocks to the front of the batch. */
static fv_value *space_to_batch(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_shape blocks = fv_ir_constant_ints(layer, 1);
    fv_value *before = fv_ir_list(layer, 2);
    fv_value *x =
        FV_EMIT(out, "Pad", layer->inputs[0], FV_EMIT_CONCAT(out, 0, before, fv_ir_list(layer, 3)));
    for (int axis = blocks.rank - 1; axis > 0; axis--) {
        if (blocks.dims[axis] == 1)
            continue;
        fv_value *outer = fv_ir_dims(out, x, 0, axis),
                 *inner = fv_ir_dims(out, x, axis + 1, FV_MAX_RANK);
        fv_value *parts = fv_emit_vector(out, FV_SHAPE(-1, blocks.dims[axis]));
        x = FV_EMIT(out, "Reshape", x, FV_EMIT_CONCAT(out, 0, outer, parts, inner));
        x = fv_ir_move_axes(out, x, blocks.rank + 1, axis + 1, 1, 0);
        fv_value *rest = fv_ir_dims(out, x, 2, FV_MAX_RANK);
        x = FV_EMIT(out, "Reshape", x,
                    FV_EMIT_CONCAT(out, 0, fv_emit_vector(out, FV_SHAPE(-1)), rest));
    }
    return x;
}

static fv_value *batch_to_space(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_shape blocks = fv_ir_constant_ints(layer, 1);
    fv_value *x = layer->inputs[0];
    for (int axis = 1; axis < blocks.rank; axis++) {
        if (blocks.dims[axis] == 1)
            continue;
        fv_value *parts = fv_emit_vector(out, FV_SHAPE(blocks.dims[axis], -1));
        x = FV_EMIT(out, "Reshape", x,
                    FV_EMIT_CONCAT(out, 0, parts, fv_ir_dims(out, x, 1, FV_MAX_RANK)));
        x = fv_ir_move_axes(out, x, blocks.rank + 1, 0, 1, axis + 1);
        fv_value *outer = fv_ir_dims(out, x, 0, axis),
                 *inner = fv_ir_dims(out, x, axis + 2, FV_MAX_RANK);
        x = FV_EMIT(out, "Reshape", x,
                    FV_EMIT_CONCAT(out, 0, outer, fv_emit_vector(out, FV_SHAPE(-1)), inner));
    }
    fv_value *before = fv_ir_list(layer, 2);
    fv_value *crops = FV_EMIT_CONCAT(out, 0, before, fv_ir_list(layer, 3));
    return FV_EMIT(out, "Pad", x, FV_EMIT(out, "Neg", crops));
}

/* Darknet's reorg, which reads its input as if it had fewer channels and more pixels. */
static fv_value *reorg_yolo(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    int64_t stride = fv_ir_ints(layer, "stride").dims[0];
    if (stride < 1)
        return fv_ir_malformed(layer, "a positive stride");
    fv_value *shape = FV_EMIT(out, "Shape", layer->inputs[0]);
    fv_value *seen = FV_EMIT_CONCAT(out, 0, shape, fv_emit_vector(out, FV_SHAPE(-1, stride)));
    fv_value *x = FV_EMIT(out, "Reshape", layer->inputs[0],
                          fv_ir_pick(out, seen, FV_SHAPE(0, 4, 2, 5, 3, 5)));
    x = fv_emit_transpose(out, x, FV_SHAPE(0, 3, 5, 1, 2, 4));
    shape = FV_EMIT(out, "Mul", shape, fv_emit_vector(out, FV_SHAPE(1, stride * stride, 1, 1)));
    shape = FV_EMIT(out, "Div", shape, fv_emit_vector(out, FV_SHAPE(1, 1, stride, stride)));
    return FV_EMIT(out, "Reshape", x, shape);
}

static fv_value *roll(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_shape axes = fv_ir_constant_axes(layer, 2);
    fv_value *x = layer->inputs[0], *shifts = FV_EMIT(out, "Neg", fv_ir_list(layer, 1));
    shifts = FV_EMIT(out, "Expand", shifts, fv_emit_vector(out, FV_SHAPE(axes.rank)));
    for (int i = 0; i < axes.rank; i++) {
        int axis = (int)axes.dims[i];
        fv_value *length = fv_ir_dims(out, x, axis, axis + 1);
        fv_value *cut = FV_EMIT(out, "Mod", fv_ir_pick(out, shifts, FV_SHAPE(i)), length);
        fv_value *along = fv_emit_vector(out, FV_SHAPE(axis));
        fv_value *tail = FV_EMIT(out, "Slice", x, cut, length, along);
        fv_value *head = FV_EMIT(out, "Slice", x, fv_emit_vector(out, FV_SHAPE(0)), cut, along);
        x = FV_EMIT_CONCAT(out, axis, tail, head);
    }
    return x;
}

const fv_ir_rule fv_ir_rearrange_rules[] = {
    {"BatchToSpace", 4, 4, batch_to_space},
    {"DepthToSpace", 1, 1, depth_and_space},
    {"Pad", 3, 4, pad},
    {"ReorgYolo", 1, 1, reorg_yolo},
    {"Roll", 3, 3, roll},
    {"ShuffleChannels", 1, 1, shuffle_channels},
    {"SpaceToBatch", 4, 4, space_to_batch},
    {"SpaceToDepth", 1, 1, depth_and_space},
    {0},
};
