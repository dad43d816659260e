/* Spells newer operators and options with older ones. The result is still a graph of today, so it
 * can be folded. A spelling that lacks something it needs to know leaves the node alone. */
#include "formats/emit.h"
#include "formats/onnx/export/export.h"
#include "passes/rewrite.h"
#include "tensor/element.h"
#include "tensor/type.h"

#include <math.h>

/* Has `value` stand for one of the node's outputs. */
static void give(fv_node *node, size_t index, fv_value *value)
{
    if (!value || index >= node->output_count)
        return;
    fv_value *old = node->outputs[index];
    value->name = old->name;
    value->type = old->type;
    value->shape = old->shape;
    fv_value_replace(old, value);
}

static void set_input(fv_emitter *e, fv_node *node, size_t slot, fv_value *value)
{
    if (!e->status)
        fv_emit_check(e, fv_node_set_input(node, slot, value));
}

static fv_value *convert(fv_emitter *e, fv_value *value, fv_type from, fv_type to)
{
    return from == to ? value : fv_emit_cast(e, value, to);
}

static fv_value *times(fv_emitter *e, fv_value *value, fv_type type, float factor)
{
    return factor == 1 ? value : FV_EMIT(e, "Mul", value, fv_emit_scalar(e, type, factor));
}

static fv_value *filled(fv_emitter *e, fv_type type, int64_t count, double number)
{
    fv_value *vector = fv_emit_data(e, type, FV_SHAPE(count), NULL);
    for (int64_t i = 0; vector && i < count; i++)
        fv_store_real(fv_tensor_view(vector->constant), i, number);
    return vector;
}

static void spell_hard_swish(fv_emitter *e, fv_node *node)
{
    fv_value *gate = FV_EMIT(e, "HardSigmoid", node->inputs[0]);
    fv_emit_float(e, "alpha", 1.0F / 6);
    fv_emit_float(e, "beta", 0.5F);
    give(node, 0, FV_EMIT(e, "Mul", node->inputs[0], gate));
}

static void spell_mish(fv_emitter *e, fv_node *node)
{
    fv_value *x = node->inputs[0];
    give(node, 0, FV_EMIT(e, "Mul", x, FV_EMIT(e, "Tanh", FV_EMIT(e, "Softplus", x))));
}

static void spell_swish(fv_emitter *e, fv_node *node)
{
    fv_value *x = node->inputs[0];
    fv_value *scaled = times(e, x, x->type, fv_node_float(node, "alpha", 1));
    give(node, 0, FV_EMIT(e, "Mul", x, FV_EMIT(e, "Sigmoid", scaled)));
}

/* In the order of PyTorch's exporter, which other runtimes know how to fuse. */
static void spell_gelu(fv_emitter *e, fv_node *node)
{
    fv_value *x = node->inputs[0];
    fv_value *curve;
    if (!strcmp(fv_node_string(node, "approximate", "none"), "tanh")) {
        fv_value *cube = FV_EMIT(e, "Mul", x, FV_EMIT(e, "Mul", x, x));
        fv_value *bend = FV_EMIT(e, "Mul", cube, fv_emit_scalar(e, x->type, 0.044715));
        fv_value *slope = fv_emit_scalar(e, x->type, M_2_SQRTPI * M_SQRT1_2);
        curve = FV_EMIT(e, "Tanh", FV_EMIT(e, "Mul", FV_EMIT(e, "Add", x, bend), slope));
    } else {
        curve = FV_EMIT(e, "Erf", FV_EMIT(e, "Div", x, fv_emit_scalar(e, x->type, M_SQRT2)));
    }
    fv_value *gate = FV_EMIT(e, "Add", curve, fv_emit_scalar(e, x->type, 1));
    fv_value *twice = FV_EMIT(e, "Mul", x, gate);
    give(node, 0, FV_EMIT(e, "Mul", twice, fv_emit_scalar(e, x->type, 0.5)));
}

static void spell_cast_like(fv_emitter *e, fv_node *node)
{
    give(node, 0, fv_emit_cast(e, node->inputs[0], node->inputs[1]->type));
}

static void spell_gemm(fv_emitter *e, fv_node *node)
{
    fv_value *a = node->inputs[0], *b = node->inputs[1], *c = fv_input_or_null(node, 2);
    if (fv_node_int(node, "transA", 0) || !fv_type_is_float(a->type))
        return;
    if (fv_node_int(node, "transB", 0))
        b = fv_emit_transpose(e, b, FV_SHAPE(1, 0));
    fv_value *y = times(e, FV_EMIT(e, "MatMul", a, b), a->type, fv_node_float(node, "alpha", 1));
    if (c)
        y = FV_EMIT(e, "Add", y, times(e, c, a->type, fv_node_float(node, "beta", 1)));
    give(node, 0, y);
}

/* RMSNormalization is LayerNormalization without the mean. */
static void spell_layer_normalization(fv_emitter *e, fv_node *node)
{
    fv_value *x = node->inputs[0], *scale = node->inputs[1], *bias = fv_input_or_null(node, 2);
    int64_t axis = fv_node_int(node, "axis", -1);
    int64_t count = axis < 0 ? -axis : x->shape.rank - axis;
    if (count < 1 || count > FV_MAX_RANK || fv_node_int(node, "stash_type", 1) != 1)
        return;
    fv_shape last = {(int)count};
    for (int i = 0; i < last.rank; i++)
        last.dims[i] = i - count;
    fv_value *axes = fv_emit_vector(e, last);

    fv_value *centred = convert(e, x, x->type, FV_TYPE_F32);
    if (fv_node_is(node, "LayerNormalization")) {
        fv_value *mean = FV_EMIT(e, "ReduceMean", centred, axes);
        centred = FV_EMIT(e, "Sub", centred, mean);
        give(node, 1, mean);
    }
    fv_value *squares = FV_EMIT(e, "Pow", centred, fv_emit_scalar(e, FV_TYPE_F32, 2));
    fv_value *variance = FV_EMIT(e, "ReduceMean", squares, axes);
    fv_value *epsilon = fv_emit_scalar(e, FV_TYPE_F32, fv_node_float(node, "epsilon", 1e-5F));
    fv_value *deviation = FV_EMIT(e, "Sqrt", FV_EMIT(e, "Add", variance, epsilon));
    fv_value *y = convert(e, FV_EMIT(e, "Div", centred, deviation), FV_TYPE_F32, scale->type);
    y = FV_EMIT(e, "Mul", y, scale);
    give(node, 0, bias ? FV_EMIT(e, "Add", y, bias) : y);
    give(node, 2, FV_EMIT(e, "Reciprocal", deviation));
}

static void spell_group_normalization(fv_emitter *e, fv_node *node)
{
    fv_value *x = node->inputs[0];
    int64_t count = fv_node_int(node, "num_groups", 0);
    if (count < 1 || x->shape.rank < 2)
        return;
    fv_value *groups = fv_emit_reshape(e, x, FV_SHAPE(0, count, -1));
    fv_value *ones = filled(e, x->type, count, 1);
    fv_value *y = FV_EMIT(e, "InstanceNormalization", groups, ones, filled(e, x->type, count, 0));
    fv_emit_float(e, "epsilon", fv_node_float(node, "epsilon", 1e-5F));
    y = FV_EMIT(e, "Reshape", y, FV_EMIT(e, "Shape", x));

    fv_shape column = FV_SHAPE(-1, 1, 1, 1, 1, 1, 1);
    column.rank = x->shape.rank - 1;
    y = FV_EMIT(e, "Mul", y, fv_emit_reshape(e, node->inputs[1], column));
    give(node, 0, FV_EMIT(e, "Add", y, fv_emit_reshape(e, node->inputs[2], column)));
}

static void spell_shape(fv_emitter *e, fv_node *node)
{
    give(node, 0,
         fv_emit_slice(e, FV_EMIT(e, "Shape", node->inputs[0]), 0, fv_node_int(node, "start", 0),
                       fv_node_int(node, "end", FV_MAX_RANK)));
}

/* Each part but the last is the size divided by their number, rounded up. */
static void spell_split(fv_emitter *e, fv_node *node)
{
    int64_t count = (int64_t)node->output_count;
    fv_value *axis = fv_emit_vector(e, FV_SHAPE(fv_node_int(node, "axis", 0)));
    fv_value *size = FV_EMIT(e, "Gather", FV_EMIT(e, "Shape", node->inputs[0]), axis);
    fv_value *others = fv_emit_vector(e, FV_SHAPE(count - 1));
    fv_value *raised = FV_EMIT(e, "Add", size, others);
    fv_value *part = FV_EMIT(e, "Div", raised, fv_emit_vector(e, FV_SHAPE(count)));
    fv_value *last = FV_EMIT(e, "Sub", size, FV_EMIT(e, "Mul", part, others));
    fv_value *parts = FV_EMIT(e, "Mul", part, filled(e, FV_TYPE_I64, count - 1, 1));
    set_input(e, node, 1, FV_EMIT_CONCAT(e, 0, parts, last));
}

/* Has an input that is for these axes cover them all. `defaults` has one or two `halves`, each
 * with an entry for every axis. */
static void spread(fv_emitter *e, fv_node *node, size_t slot, const fv_shape *axes,
                   fv_value *defaults, int64_t halves)
{
    int64_t rank = node->inputs[0]->shape.rank, places[2 * FV_MAX_RANK];
    for (int64_t i = 0; i < halves * rank; i++)
        places[i] = i;
    for (int64_t half = 0; half < halves; half++)
        for (int i = 0; i < axes->rank; i++)
            places[half * rank + (axes->dims[i] + rank) % rank] =
                halves * rank + half * axes->rank + i;
    fv_value *indices = fv_emit_data(e, FV_TYPE_I64, FV_SHAPE(halves * rank), places);
    set_input(e, node, slot,
              FV_EMIT(e, "Gather", FV_EMIT_CONCAT(e, 0, defaults, node->inputs[slot]), indices));
}

static bool are_axes_of(const fv_shape *axes, const fv_value *value)
{
    for (int i = 0; i < axes->rank; i++)
        if (axes->dims[i] < -value->shape.rank || axes->dims[i] >= value->shape.rank)
            return false;
    return value->shape.rank > 0;
}

static void spell_pad(fv_emitter *e, fv_node *node)
{
    fv_shape axes;
    if (!fv_onnx_read_list(fv_input_or_null(node, 3), &axes) || !are_axes_of(&axes, *node->inputs))
        return;
    int64_t rank = node->inputs[0]->shape.rank;
    spread(e, node, 1, &axes, filled(e, FV_TYPE_I64, 2 * rank, 0), 2);
    set_input(e, node, 3, NULL);
}

static void spell_resize(fv_emitter *e, fv_node *node)
{
    const fv_attribute *given = fv_node_attribute(node, "axes");
    if (!given || given->count > FV_MAX_RANK ||
        strcmp(fv_node_string(node, "keep_aspect_ratio_policy", "stretch"), "stretch") != 0)
        return;
    fv_shape axes = {(int)given->count};
    memcpy(axes.dims, given->ints, given->count * sizeof *given->ints);
    if (!are_axes_of(&axes, node->inputs[0]))
        return;
    int64_t rank = node->inputs[0]->shape.rank;
    const fv_value *region = fv_input_or_null(node, 1);
    if (region) {
        fv_value *starts = filled(e, region->type, rank, 0);
        spread(e, node, 1, &axes, FV_EMIT_CONCAT(e, 0, starts, filled(e, region->type, rank, 1)),
               2);
    }
    if (fv_input_or_null(node, 2))
        spread(e, node, 2, &axes, filled(e, FV_TYPE_F32, rank, 1), 1);
    if (fv_input_or_null(node, 3))
        spread(e, node, 3, &axes, FV_EMIT(e, "Shape", node->inputs[0]), 1);
    fv_onnx_remove_attribute(node, "axes");
}

/* The older mode, and then its channels in the other order. */
static void spell_space_to_depth(fv_emitter *e, fv_node *node)
{
    int64_t side = fv_node_int(node, "blocksize", 0);
    if (side < 1 || side > INT32_MAX)
        return;
    fv_value *y = FV_EMIT(e, "SpaceToDepth", node->inputs[0]);
    fv_emit_int(e, "blocksize", side);
    fv_value *second = fv_emit_vector(e, FV_SHAPE(1));
    y = fv_emit_reshape(e, FV_EMIT(e, "Unsqueeze", y, second), FV_SHAPE(0, side * side, -1, 0, 0));
    y = fv_emit_transpose(e, y, FV_SHAPE(0, 2, 1, 3, 4));
    give(node, 0, FV_EMIT(e, "Squeeze", fv_emit_reshape(e, y, FV_SHAPE(0, 1, -1, 0, 0)), second));
}

/* A zero point can say what output_dtype says. */
static void spell_quantize(fv_emitter *e, fv_node *node)
{
    const fv_value *scale = node->inputs[1];
    if (!fv_input_or_null(node, 2) && scale->constant)
        set_input(e, node, 2, fv_emit_data(e, node->outputs[0]->type, scale->shape, NULL));
}

static const struct spelling {
    const char *operators;
    void (*spell)(fv_emitter *e, fv_node *node);
} spellings[] = {
    {"CastLike", spell_cast_like},
    {"Gelu", spell_gelu},
    {"Gemm", spell_gemm},
    {"GroupNormalization", spell_group_normalization},
    {"HardSwish", spell_hard_swish},
    {"LayerNormalization RMSNormalization", spell_layer_normalization},
    {"Mish", spell_mish},
    {"Pad", spell_pad},
    {"QuantizeLinear", spell_quantize},
    {"Resize", spell_resize},
    {"Shape", spell_shape},
    {"SpaceToDepth", spell_space_to_depth},
    {"Split", spell_split},
    {"Swish", spell_swish},
};

/* Fovea takes sizes, axes and indices of any integer type, where ONNX wants i64. */
static void widen_integers(fv_emitter *e, fv_node *node)
{
    if (fv_onnx_is_one_of(node, "OneHot Range") || strchr(node->op->name, '.'))
        return;
    for (size_t i = 0; i < node->input_count; i++) {
        fv_value *input = node->inputs[i];
        bool indexes = i == 1 && fv_onnx_is_one_of(node, "GatherND ScatterND");
        if (!input || !fv_type_is_integer(input->type) || input->type == FV_TYPE_I64 ||
            !(indexes || fv_operator_reads_value(node->op, i)))
            continue;
        set_input(e, node, i, fv_emit_cast(e, input, FV_TYPE_I64));
    }
}

static fv_status spell_graph(fv_graph *graph, void *opset)
{
    for (fv_node *node = graph->first; node; node = node->next) {
        const fv_node *last = graph->last;
        fv_emitter emitter = {graph, fv_node_label(node)};
        fv_phrase reason;
        widen_integers(&emitter, node);
        for (size_t i = 0; i < FV_COUNT_OF(spellings); i++)
            if (fv_onnx_is_one_of(node, spellings[i].operators) &&
                fv_onnx_node_opset(node, &reason) > *(int64_t *)opset)
                spellings[i].spell(&emitter, node);
        FV_TRY(fv_node_blame(node, emitter.status));
        while (last->next)
            fv_node_move_before(last->next, node);
    }
    return FV_OK;
}

fv_status fv_onnx_spell(fv_graph *graph, int64_t opset)
{
    return fv_onnx_each_graph(graph, spell_graph, &opset);
}
