/* Operators that make arrays, rearrange them or tell their shapes. */
#include "formats/tensorflow/import.h"

enum { MOST_OUTPUTS = 1 << 16 };

fv_value *fv_tf_index_vector(fv_tf_call *call, size_t input)
{
    fv_value *indices = fv_nhwc_indices(call->emitter, call->inputs[input]);
    return fv_emit_reshape(call->emitter, indices, FV_SHAPE(-1));
}

int64_t fv_tf_axis(fv_tf_call *call, size_t input)
{
    fv_shape list;
    if (fv_nhwc_read_list(call->emitter, call->inputs[input], "the axis", &list) && list.rank != 1)
        FV_TF_FAIL(call, FV_ERROR_FORMAT, "expected one axis, found %d", list.rank);
    return list.dims[0];
}

static fv_value *rank_of(fv_emitter *emitter, fv_value *input)
{
    return FV_EMIT(emitter, "Shape", FV_EMIT(emitter, "Shape", input));
}

fv_value *fv_tf_lead_axes(fv_emitter *emitter, fv_value *input, fv_value *other, int64_t axis)
{
    fv_value *last = fv_emit_vector(emitter, FV_SHAPE(axis));
    fv_value *taken = FV_EMIT(emitter, "Add", rank_of(emitter, input), last);
    fv_value *missing = FV_EMIT(emitter, "Sub", rank_of(emitter, other), taken);
    fv_value *ones = FV_EMIT(emitter, "Expand", fv_emit_scalar(emitter, FV_TYPE_I64, 1), missing);
    fv_value *dims = FV_EMIT_CONCAT(emitter, 0, FV_EMIT(emitter, "Shape", input), ones);
    return FV_EMIT(emitter, "Reshape", input, dims);
}

static fv_value *with_indices(fv_tf_call *call)
{
    return FV_EMIT(call->emitter, call->ours, call->inputs[0], fv_tf_index_vector(call, 1));
}

static fv_value *measure(fv_tf_call *call)
{
    fv_value *result = FV_EMIT(call->emitter, call->ours, call->inputs[0]);
    return fv_emit_cast(call->emitter, result, fv_tf_type(call, "out_type", FV_TYPE_I32));
}

static fv_value *rank(fv_tf_call *call)
{
    fv_value *count = FV_EMIT(call->emitter, "Squeeze", rank_of(call->emitter, call->inputs[0]));
    return fv_emit_cast(call->emitter, count, FV_TYPE_I32);
}

static fv_value *ensure_shape(fv_tf_call *call)
{
    fv_tf_attribute(call, "shape");
    return call->inputs[0];
}

static fv_value *squeeze(fv_tf_call *call)
{
    fv_shape axes = fv_tf_ints(call, "squeeze_dims");
    if (!axes.rank)
        return FV_EMIT(call->emitter, "Squeeze", call->inputs[0]);
    return FV_EMIT(call->emitter, "Squeeze", call->inputs[0], fv_emit_vector(call->emitter, axes));
}

static fv_value *transpose(fv_tf_call *call)
{
    fv_shape order;
    fv_nhwc_read_list(call->emitter, call->inputs[1], "the order", &order);
    for (int i = 0; i < order.rank; i++)
        order.dims[i] += order.dims[i] < 0 ? order.rank : 0;
    return fv_emit_transpose(call->emitter, call->inputs[0], order);
}

static fv_value *reverse(fv_tf_call *call)
{
    fv_emitter *emitter = call->emitter;
    fv_shape axes;
    fv_nhwc_read_list(emitter, call->inputs[1], "the axes", &axes);
    fv_value *output = call->inputs[0];
    for (int i = 0; i < axes.rank; i++) {
        fv_value *back = fv_emit_vector(emitter, FV_SHAPE(-1));
        fv_value *end = fv_emit_vector(emitter, FV_SHAPE(INT64_MIN));
        output = FV_EMIT(emitter, "Slice", output, back, end,
                         fv_emit_vector(emitter, FV_SHAPE(axes.dims[i])), back);
    }
    return output;
}

static fv_value *concat_axis_first(fv_tf_call *call)
{
    return fv_emit_concat(call->emitter, fv_tf_axis(call, 0), call->inputs + 1,
                          call->input_count - 1);
}

static fv_value *concat_axis_last(fv_tf_call *call)
{
    size_t count = call->input_count - 1;
    return fv_emit_concat(call->emitter, fv_tf_axis(call, count), call->inputs, count);
}

static size_t read_output_count(fv_tf_call *call, const char *attribute)
{
    int64_t count = fv_tf_int(call, attribute, 0);
    if (count < 1 || count > MOST_OUTPUTS)
        FV_TF_FAIL(call, FV_ERROR_FORMAT, "%s must be from 1 to %d", attribute, MOST_OUTPUTS);
    return call->emitter->status ? 0 : (size_t)count;
}

static fv_value *split_evenly(fv_tf_call *call)
{
    size_t count = read_output_count(call, "num_split");
    int64_t axis = fv_tf_axis(call, 0);
    fv_emit_node(call->emitter, "Split", call->inputs + 1, 1, count);
    fv_emit_int(call->emitter, "axis", axis);
    fv_emit_int(call->emitter, "num_outputs", (int64_t)count);
    return fv_tf_adopt_outputs(call);
}

/* One size may be -1, for what the others leave. */
static fv_value *split_by_sizes(fv_tf_call *call)
{
    fv_emitter *emitter = call->emitter;
    size_t count = read_output_count(call, "num_split");
    int64_t axis = fv_tf_axis(call, 2);
    fv_value *sizes =
        fv_emit_split_lengths(emitter, call->inputs[0], axis, fv_tf_index_vector(call, 1));
    fv_emit_node(emitter, "Split", (fv_value *[]){call->inputs[0], sizes}, 2, count);
    fv_emit_int(emitter, "axis", axis);
    return fv_tf_adopt_outputs(call);
}

static fv_value *pack(fv_tf_call *call)
{
    return fv_nhwc_pack(call->emitter, call->inputs, call->input_count, fv_tf_int(call, "axis", 0));
}

static fv_value *unpack(fv_tf_call *call)
{
    size_t count = read_output_count(call, "num");
    int64_t axis = fv_tf_int(call, "axis", 0);
    fv_value **outputs = fv_tf_outputs(call, count);
    for (size_t i = 0; outputs && i < count; i++)
        outputs[i] = fv_nhwc_unpack(call->emitter, call->inputs[0], axis, (int64_t)i);
    return outputs ? outputs[0] : NULL;
}

static fv_value *slice(fv_tf_call *call)
{
    return fv_nhwc_slice(call->emitter, call->inputs[0], call->inputs[1], call->inputs[2]);
}

static fv_value *strided_slice(fv_tf_call *call)
{
    fv_nhwc_masks masks = {fv_tf_int(call, "begin_mask", 0), fv_tf_int(call, "end_mask", 0),
                           fv_tf_int(call, "ellipsis_mask", 0), fv_tf_int(call, "new_axis_mask", 0),
                           fv_tf_int(call, "shrink_axis_mask", 0)};
    return fv_nhwc_strided_slice(call->emitter, call->inputs[0], call->inputs[1], call->inputs[2],
                                 call->inputs[3], &masks);
}

static fv_value *gather(fv_tf_call *call)
{
    if (fv_tf_int(call, "batch_dims", 0))
        return FV_TF_REFUSE(call, "batch_dims");
    int64_t axis = call->input_count > 2 ? fv_tf_axis(call, 2) : 0;
    fv_value *output = FV_EMIT(call->emitter, "Gather", call->inputs[0], call->inputs[1]);
    fv_emit_int(call->emitter, "axis", axis);
    return output;
}

static fv_value *gather_points(fv_tf_call *call)
{
    fv_tf_choice(call, "bad_indices_policy", (const char *const[]){"DEFAULT", "ERROR", NULL});
    fv_value *indices = fv_nhwc_indices(call->emitter, call->inputs[1]);
    return FV_EMIT(call->emitter, "GatherND", call->inputs[0], indices);
}

static fv_value *where_true(fv_tf_call *call)
{
    fv_value *columns = FV_EMIT(call->emitter, "NonZero", call->inputs[0]);
    return fv_emit_transpose(call->emitter, columns, FV_SHAPE(1, 0));
}

static fv_value *pad(fv_tf_call *call)
{
    fv_value *filler = call->input_count > 2 ? call->inputs[2] : NULL;
    return fv_nhwc_pad(call->emitter, call->inputs[0], call->inputs[1], filler);
}

static fv_value *mirror_pad(fv_tf_call *call)
{
    bool symmetric =
        fv_tf_choice(call, "mode", (const char *const[]){"REFLECT", "SYMMETRIC", NULL});
    return fv_nhwc_mirror_pad(call->emitter, call->inputs[0], call->inputs[1], symmetric);
}

static fv_value *fill(fv_tf_call *call)
{
    return FV_EMIT(call->emitter, "Expand", call->inputs[1], fv_tf_index_vector(call, 0));
}

static fv_value *fill_like(fv_tf_call *call)
{
    fv_emitter *emitter = call->emitter;
    fv_value *filler = fv_emit_scalar(emitter, fv_tf_type(call, "T", FV_TYPE_F32),
                                      fv_tf_is(call->node, "OnesLike"));
    return FV_EMIT(emitter, "Expand", filler, FV_EMIT(emitter, "Shape", call->inputs[0]));
}

const fv_tf_operator fv_tf_array_operators[] = {
    {"BroadcastTo", 2, with_indices, "Expand"},
    {"Concat", 2, concat_axis_first},
    {"ConcatV2", 2, concat_axis_last},
    {"EnsureShape", 1, ensure_shape},
    {"ExpandDims", 2, with_indices, "Unsqueeze"},
    {"Fill", 2, fill},
    {"Gather", 2, gather},
    {"GatherNd", 2, gather_points},
    {"GatherV2", 3, gather},
    {"MirrorPad", 2, mirror_pad},
    {"OnesLike", 1, fill_like},
    {"Pack", 1, pack},
    {"Pad", 2, pad},
    {"PadV2", 3, pad},
    {"Rank", 1, rank},
    {"Reshape", 2, with_indices, "Reshape"},
    {"ReverseV2", 2, reverse},
    {"Shape", 1, measure, "Shape"},
    {"Size", 1, measure, "Size"},
    {"Slice", 3, slice},
    {"Split", 2, split_evenly},
    {"SplitV", 3, split_by_sizes},
    {"Squeeze", 1, squeeze},
    {"StridedSlice", 4, strided_slice},
    {"Tile", 2, with_indices, "Tile"},
    {"Transpose", 2, transpose},
    {"Unpack", 1, unpack},
    {"Where", 1, where_true},
    {"ZerosLike", 1, fill_like},
    {0},
};
