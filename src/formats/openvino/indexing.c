/* Slices, gathers, scatters, and the layers that give indices. */
#include "formats/openvino/layer.h"

static fv_value *slice(fv_ir_layer *layer)
{
    fv_value *starts = fv_ir_list(layer, 1), *ends = fv_ir_list(layer, 2);
    fv_value *steps = fv_ir_list(layer, 3), *axes = fv_ir_list(layer, 4);
    return FV_EMIT(layer->emitter, "Slice", layer->inputs[0], starts, ends, axes, steps);
}

/* What a StridedSlice's masks come to. The first four lists have an entry for each sliced axis. */
typedef struct slicing {
    fv_shape axes, entries;
    fv_shape open_start, open_end;
    fv_shape shrunk;            /* for each sliced axis, whether it takes one element */
    fv_shape dropped, inserted; /* axes of the input, and of the output */
} slicing;

static slicing read_masks(fv_ir_layer *layer, int count)
{
    fv_emitter *out = layer->emitter;
    fv_shape begin = fv_ir_ints(layer, "begin_mask"), end = fv_ir_ints(layer, "end_mask");
    fv_shape fresh = fv_ir_ints(layer, "new_axis_mask"), dots = fv_ir_ints(layer, "ellipsis_mask");
    fv_shape shrink = fv_ir_ints(layer, "shrink_axis_mask");
    int spanned = fv_ir_rank(layer, 0);
    for (int i = 0; i < count; i++)
        spanned -= !fresh.dims[i] && !dots.dims[i];

    slicing plan = {0};
    for (int i = 0, axis = 0; i < count; i++) {
        if (dots.dims[i]) {
            axis += spanned;
        } else if (fresh.dims[i]) {
            fv_ir_append(out, &plan.inserted, axis - plan.dropped.rank + plan.inserted.rank);
        } else {
            if (shrink.dims[i])
                fv_ir_append(out, &plan.dropped, axis);
            fv_ir_append(out, &plan.axes, axis++);
            fv_ir_append(out, &plan.entries, i);
            fv_ir_append(out, &plan.open_start, begin.dims[i]);
            fv_ir_append(out, &plan.open_end, end.dims[i]);
            fv_ir_append(out, &plan.shrunk, shrink.dims[i]);
        }
    }
    return plan;
}

static fv_value *where_set(fv_emitter *out, fv_shape mask, fv_value *set, fv_value *otherwise)
{
    fv_shape clear = fv_ir_repeat(0, mask.rank);
    if (fv_shape_equal(&mask, &clear))
        return otherwise;
    return FV_EMIT(out, "Where", fv_emit_cast(out, fv_emit_vector(out, mask), FV_TYPE_BOOL), set,
                   otherwise);
}

static fv_value *slice_by_plan(fv_ir_layer *layer, const slicing *plan)
{
    fv_emitter *out = layer->emitter;
    fv_shape strides =
        layer->inputs[3] ? fv_ir_constant_ints(layer, 3) : fv_ir_repeat(1, FV_MAX_RANK);
    fv_shape steps = plan->axes, first = plan->axes, last = plan->axes;
    for (int i = 0; i < steps.rank; i++) {
        steps.dims[i] = plan->shrunk.dims[i] ? 1 : strides.dims[plan->entries.dims[i]];
        first.dims[i] = steps.dims[i] < 0 ? -1 : 0;
        last.dims[i] = steps.dims[i] < 0 ? INT64_MIN : INT64_MAX;
    }
    fv_value *starts = fv_ir_pick(out, fv_ir_list(layer, 1), plan->entries);
    fv_value *ends = fv_ir_pick(out, fv_ir_list(layer, 2), plan->entries);
    starts = where_set(out, plan->open_start, fv_emit_vector(out, first), starts);
    ends = where_set(out, plan->open_end, fv_emit_vector(out, last), ends);
    if (plan->dropped.rank) {
        /* The element after -1 is not 0, but the end. */
        fv_value *next = FV_EMIT(out, "Add", starts, fv_emit_scalar(out, FV_TYPE_I64, 1));
        fv_value *wraps = FV_EMIT(out, "Equal", next, fv_emit_scalar(out, FV_TYPE_I64, 0));
        next = FV_EMIT(out, "Where", wraps, fv_emit_vector(out, last), next);
        ends = where_set(out, plan->shrunk, next, ends);
    }
    return FV_EMIT(out, "Slice", layer->inputs[0], starts, ends, fv_emit_vector(out, plan->axes),
                   fv_emit_vector(out, steps));
}

static fv_value *strided_slice(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    int64_t count = layer->input_ports[1].shape.dims[0];
    if (count < 0 || count > FV_MAX_RANK)
        return fv_ir_refuse(layer, "an open number of axes, or more than 8");
    slicing plan = read_masks(layer, (int)count);
    fv_value *x = plan.axes.rank ? slice_by_plan(layer, &plan) : layer->inputs[0];
    if (plan.dropped.rank)
        x = FV_EMIT(out, "Squeeze", x, fv_emit_vector(out, plan.dropped));
    return fv_ir_unsqueeze(out, x, plan.inserted);
}

static fv_value *gather(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    int rank = fv_ir_rank(layer, 0), index_rank = fv_ir_rank(layer, 1);
    int64_t stated = fv_ir_int(layer, "batch_dims", 0);
    if (stated == 0) {
        fv_value *result = FV_EMIT(out, "Gather", layer->inputs[0], fv_ir_indices(layer, 1));
        fv_emit_int(out, "axis", fv_ir_constant_ints(layer, 2).dims[0]);
        return result;
    }
    int axis = fv_ir_constant_axis(layer, 2);
    int batch = (int)(stated < 0 ? stated + index_rank : stated);
    if (batch < 0 || batch > axis || batch > index_rank)
        return fv_ir_malformed(layer, "batch_dims of at most the axis and the indices' rank");
    fv_value *x = fv_ir_move_axes(out, layer->inputs[0], rank, axis, 1, batch);
    x = FV_EMIT(out, "GatherND", x, fv_ir_unsqueeze(out, fv_ir_indices(layer, 1), FV_SHAPE(-1)));
    fv_emit_int(out, "batch_dims", batch);
    return fv_ir_move_axes(out, x, rank - 1 + index_rank - batch, batch, index_rank - batch, axis);
}

static fv_value *gather_elements(fv_ir_layer *layer)
{
    fv_value *result =
        FV_EMIT(layer->emitter, "GatherElements", layer->inputs[0], fv_ir_indices(layer, 1));
    fv_emit_int(layer->emitter, "axis", fv_ir_int(layer, "axis", 0));
    return result;
}

/* Before opset 8 the result has all batch axes in one. */
static fv_value *gather_nd(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    int batch = (int)fv_ir_int(layer, "batch_dims", 0);
    fv_value *x = FV_EMIT(out, "GatherND", layer->inputs[0], fv_ir_indices(layer, 1));
    fv_emit_int(out, "batch_dims", batch);
    if (layer->opset >= 8 || batch < 2)
        return x;
    fv_value *rest = fv_ir_dims(out, x, batch, FV_MAX_RANK);
    return FV_EMIT(out, "Reshape", x,
                   FV_EMIT_CONCAT(out, 0, fv_emit_vector(out, FV_SHAPE(-1)), rest));
}

static fv_value *scatter(fv_ir_layer *layer)
{
    static const char *const reductions[] = {NULL, "add", "mul", "min", "max"};
    fv_emitter *out = layer->emitter;
    int reduction = FV_IR_CHOICE(layer, "reduction", "none", "sum", "prod", "min", "max");
    if (reduction && !fv_ir_flag(layer, "use_init_val", true))
        return fv_ir_refuse(layer, "use_init_val=false");
    fv_value *result = FV_EMIT(out, layer->rule->operator_name, layer->inputs[0],
                               fv_ir_indices(layer, 1), layer->inputs[2]);
    if (layer->inputs[3])
        fv_emit_int(out, "axis", fv_ir_constant_ints(layer, 3).dims[0]);
    if (reduction)
        fv_emit_string(out, "reduction", reductions[reduction]);
    return result;
}

/* The reverse of a Gather. */
static fv_value *scatter_update(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    int rank = fv_ir_rank(layer, 0), axis = fv_ir_constant_axis(layer, 3);
    fv_value *x = fv_ir_move_axes(out, layer->inputs[0], rank, axis, 1, 0);
    fv_value *indices = fv_ir_unsqueeze(out, fv_ir_indices(layer, 1), FV_SHAPE(-1));
    fv_value *updates =
        fv_ir_move_axes(out, layer->inputs[2], fv_ir_rank(layer, 2), axis, fv_ir_rank(layer, 1), 0);
    return fv_ir_move_axes(out, FV_EMIT(out, "ScatterND", x, indices, updates), rank, 0, 1, axis);
}

/* The same slice of a tensor that holds each element's position says where the updates go. */
static fv_value *slice_scatter(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_value *x = layer->inputs[0], *shape = FV_EMIT(out, "Shape", x);
    fv_value *places = FV_EMIT(out, "Reshape", fv_ir_count_to(out, FV_EMIT(out, "Size", x)), shape);
    fv_value *starts = fv_ir_list(layer, 2), *ends = fv_ir_list(layer, 3);
    fv_value *steps = fv_ir_list(layer, 4), *axes = fv_ir_list(layer, 5);
    places = fv_emit_reshape(out, FV_EMIT(out, "Slice", places, starts, ends, axes, steps),
                             FV_SHAPE(-1));
    fv_value *updates = fv_emit_reshape(out, layer->inputs[1], FV_SHAPE(-1));
    x = FV_EMIT(out, "ScatterElements", fv_emit_reshape(out, x, FV_SHAPE(-1)), places, updates);
    return FV_EMIT(out, "Reshape", x, shape);
}

static fv_value *emit_top(fv_emitter *out, fv_value *x, fv_value *count, int axis, bool largest,
                          fv_value **indices)
{
    fv_value *values = fv_emit_node(out, "TopK", (fv_value *[]){x, count}, 2, 2);
    fv_emit_int(out, "axis", axis);
    fv_emit_int(out, "largest", largest);
    *indices = out->status ? NULL : out->node->outputs[1];
    return values;
}

static fv_value *top_k(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    int axis = (int)fv_ir_int(layer, "axis", 0);
    bool largest = !FV_IR_CHOICE(layer, "mode", "max", "min");
    fv_value *x = layer->inputs[0], *indices, *unused;
    fv_value *count = fv_ir_list(layer, 1);
    count = FV_EMIT(out, "Min", count, fv_ir_dim(out, x, axis));
    fv_value *values = emit_top(out, x, count, axis, largest, &indices);
    if (FV_IR_CHOICE(layer, "sort", "value", "none", "index") == 2) {
        indices = emit_top(out, indices, count, axis, false, &unused);
        values = FV_EMIT(out, "GatherElements", x, indices);
        fv_emit_int(out, "axis", axis);
    }
    layer->outputs[1] = fv_ir_as_output(layer, 1, indices, FV_TYPE_I64);
    return values;
}

static fv_value *nonzero(fv_ir_layer *layer)
{
    return fv_ir_as_output(layer, 0, FV_EMIT(layer->emitter, "NonZero", layer->inputs[0]),
                           FV_TYPE_I64);
}

const fv_ir_rule fv_ir_indexing_rules[] = {
    {"Gather", 3, 3, gather},
    {"GatherElements", 2, 2, gather_elements},
    {"GatherND", 2, 2, gather_nd},
    {"NonZero", 1, 1, nonzero},
    {"ScatterElementsUpdate", 4, 4, scatter, "ScatterElements"},
    {"ScatterNDUpdate", 3, 3, scatter, "ScatterND"},
    {"ScatterUpdate", 4, 4, scatter_update},
    {"Slice", 4, 5, slice},
    {"SliceScatter", 5, 6, slice_scatter},
    {"StridedSlice", 3, 4, strided_slice},
    {"TopK", 2, 2, top_k},
    {0},
};
