/* Since which opset ONNX has had each operator, attribute, mode and type. What has no row was there
 * in opset 13. A test holds the table against the onnx package's own history. */
#include "formats/onnx/export/export.h"
#include "passes/rewrite.h"
#include "tensor/type.h"

#include <math.h>
#include <string.h>

enum {
    F16 = 1 << FV_TYPE_F16,
    BF16 = 1 << FV_TYPE_BF16,
    F64 = 1 << FV_TYPE_F64,
    I4 = 1 << FV_TYPE_I4,
    I8 = 1 << FV_TYPE_I8,
    I16 = 1 << FV_TYPE_I16,
    I32 = 1 << FV_TYPE_I32,
    I64 = 1 << FV_TYPE_I64,
    U4 = 1 << FV_TYPE_U4,
    U8 = 1 << FV_TYPE_U8,
    U16 = 1 << FV_TYPE_U16,
    BOOL = 1 << FV_TYPE_BOOL,
};

/* As `before`: no value of the attribute will do; or any will, with the older opsets' types. */
#define NONE ((float)INT32_MIN)
#define IGNORED NAN

/* Until then they were an attribute, and an empty list stood for all. */
static bool axes_need_an_input(const fv_node *node)
{
    fv_shape axes = {0};
    const fv_value *input = fv_input_or_null(node, 1);
    if (input && !fv_onnx_read_list(input, &axes))
        return true;
    return axes.rank == 0 && fv_node_int(node, "noop_with_empty_axes", 0);
}

static bool may_have_zero_dims(const fv_node *node)
{
    fv_shape dims;
    bool may = !fv_onnx_read_list(node->inputs[1], &dims);
    for (int axis = 0; !may && axis < dims.rank; axis++)
        may = dims.dims[axis] == 0;
    return may && fv_node_int(node, "allowzero", 0);
}

static bool may_split_unevenly(const fv_node *node)
{
    const fv_shape *shape = &node->inputs[0]->shape;
    int64_t axis = fv_node_int(node, "axis", 0);
    axis += axis < 0 ? shape->rank : 0;
    return !fv_input_or_null(node, 1) &&
           (axis < 0 || axis >= shape->rank || shape->dims[axis] < 0 ||
            shape->dims[axis] % (int64_t)node->output_count);
}

static bool aligns_half_pixels(const fv_node *node)
{
    return !strcmp(fv_node_string(node, "coordinate_transformation_mode", "half_pixel"),
                   "half_pixel");
}

static bool may_not_be_a_picture(const fv_node *node)
{
    return node->inputs[0]->shape.rank != 4 && node->inputs[1]->shape.rank != 4;
}

static int64_t item(const fv_node *node, const char *name, size_t index, int64_t otherwise)
{
    const fv_attribute *list = fv_node_attribute(node, name);
    return list && index < list->count ? list->ints[index] : otherwise;
}

/* Rounding up can add a window that starts past the input, which the older opsets kept. */
static bool may_drop_a_window(const fv_node *node)
{
    const fv_attribute *kernel = fv_node_attribute(node, "kernel_shape");
    const fv_shape *shape = &node->inputs[0]->shape;
    for (size_t i = 0; kernel && fv_node_int(node, "ceil_mode", 0) && i < kernel->count; i++) {
        /* In doubles, as these numbers have not been checked. */
        double stride = (double)item(node, "strides", i, 1);
        double extent = ((double)kernel->ints[i] - 1) * (double)item(node, "dilations", i, 1) + 1;
        double spare = (double)item(node, "pads", i + kernel->count, 0) - extent;
        bool known = shape->rank == (int)kernel->count + 2 && shape->dims[i + 2] >= 0;
        double end = known ? (double)shape->dims[i + 2] + (double)item(node, "pads", i, 0) : 0;
        if (known ? ceil((end + spare) / stride) * stride >= end : spare + stride > 0)
            return true;
    }
    return false;
}

static bool takes_no_matrix(const fv_node *node)
{
    return node->inputs[0]->shape.rank > 0 && node->inputs[0]->shape.rank != 2;
}

static bool floors_reals(const fv_node *node)
{
    return fv_type_is_float(node->inputs[0]->type) && !fv_node_int(node, "fmod", 0);
}

static bool has_mixed_inputs(const fv_node *node)
{
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i]->type != node->inputs[0]->type)
            return true;
    return false;
}

static bool scale_has_another_type(const fv_node *node)
{
    bool quantises = fv_node_is(node, "QuantizeLinear");
    fv_type real = quantises ? node->inputs[0]->type : node->outputs[0]->type;
    return fv_type_is_float(real) && real != node->inputs[1]->type;
}

static bool has_no_zero_point(const fv_node *node)
{
    return !fv_input_or_null(node, 2) && node->outputs[0]->type != FV_TYPE_U8;
}

/* A row with nothing after its opset is about the operators themselves. */
static const struct novelty {
    const char *operators; /* NULL for all */
    int64_t opset;
    const char *attribute; /* a new one, or with `mode` an old one's new value */
    const char *mode;
    float before; /* the attribute's value that means what the older opsets did */
    const char *text_before;
    size_t input;   /* a new one, or with `types` the one whose types are new */
    unsigned types; /* of any input or output */
    /* Decides in place of the above; `what` then puts it in words. */
    bool (*applies)(const fv_node *node);
    const char *what;
} novelties[] = {
    {"HardSwish Trilu", 14},
    {"Add Div Mul Sub", 14, .types = I8 | I16 | U8 | U16},
    {"BatchNormalization", 14, "training_mode"},
    {"BatchNormalization", 14, .types = BF16},
    {"CumSum", 14, .types = F16 | BF16},
    {"GRU LSTM RNN", 14, "layout"},
    {"Relu", 14, .types = I8 | I16 | I32 | I64},
    {"Reshape", 14, "allowzero", .applies = may_have_zero_dims, .what = "allowzero"},

    {"CastLike", 15},
    {"BatchNormalization", 15, .applies = has_mixed_inputs, .what = "inputs of several types"},
    {"Pow", 15, .input = 1, .types = BF16},
    {"Shape", 15, "start"},
    {"Shape", 15, "end", .before = NONE},

    {"GridSample", 16},
    {"GreaterOrEqual If LeakyRelu LessOrEqual Loop PRelu Scan Where", 16, .types = BF16},
    {"RoiAlign", 16, "coordinate_transformation_mode", .applies = aligns_half_pixels,
     .what = "half_pixel"},
    {"ScatterElements ScatterND", 16, "reduction", .text_before = "none"},

    {"LayerNormalization", 17},

    {"BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CenterCropPad Col2Im Mish", 18},
    {"LpPool", 18, "ceil_mode"},
    {"LpPool", 18, "dilations", .before = 1},
    {"Pad", 18, .input = 3},
    {FV_ONNX_LATE_REDUCTIONS, 18, "noop_with_empty_axes", .input = 1, .applies = axes_need_an_input,
     .what = "axes that are computed or empty"},
    {"Resize", 18, "antialias"},
    {"Resize", 18, "axes", .before = NONE},
    {"Resize", 18, "keep_aspect_ratio_policy", .text_before = "stretch"},
    {"ScatterElements ScatterND", 18, "reduction", "max"},
    {"ScatterElements ScatterND", 18, "reduction", "min"},
    {"Split", 18, "num_outputs", .applies = may_split_unevenly, .what = "uneven parts"},

    {"DeformConv", 19},
    {"AveragePool", 19, "dilations", .before = 1},
    {"Cast CastLike QuantizeLinear", 19, "saturate", .before = IGNORED},
    {"DequantizeLinear QuantizeLinear", 19, .types = F16 | BF16},
    {"Pad", 19, "mode", "wrap"},
    {"QuantizeLinear", 19, .input = 1, .types = I32},
    {"Resize", 19, "coordinate_transformation_mode", "half_pixel_symmetric"},

    {"AffineGrid Gelu", 20},
    {"ConstantOfShape", 20, .types = BF16},
    {"GridSample", 20, .applies = may_not_be_a_picture, .what = "other than two axes"},
    {"IsInf", 20, .types = F16 | BF16},
    {"ReduceMax ReduceMin", 20, .types = BOOL},

    /* GroupNormalization came in 18, with a scale for each group. */
    {"GroupNormalization", 21},
    {NULL, 21, .types = I4 | U4},
    {"DequantizeLinear QuantizeLinear", 21, "block_size"},
    {"DequantizeLinear QuantizeLinear", 21, .types = I16 | U16},
    {"QLinearMatMul", 21, .types = F16 | BF16},
    {"QuantizeLinear", 21, "output_dtype", .applies = has_no_zero_point, .what = "output_dtype"},

    {"Acos Acosh Asin Asinh Atan Atanh AveragePool Conv ConvTranspose Cos Cosh DeformConv Det "
     "Dropout Elu EyeLike GRU GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample HardSigmoid "
     "HardSwish InstanceNormalization LSTM LpNormalization LpPool MaxPool MaxRoiPool MaxUnpool "
     "Mish RNN RoiAlign Round Selu Sin Sinh Softplus Softsign Tan "
     "ThresholdedRelu",
     22, .types = BF16},
    {"AveragePool MaxPool", 22, .applies = may_drop_a_window,
     .what = "a window that starts in the padding"},

    {"Attention RMSNormalization RotaryEmbedding", 23},
    {"DequantizeLinear", 23, "output_dtype", .before = IGNORED},
    {"DequantizeLinear QuantizeLinear", 23, .applies = scale_has_another_type,
     .what = "a scale of another type"},
    {"QuantizeLinear", 23, "precision"},

    {"Swish TensorScatter", 24},
    {"Attention", 24, .input = 6},
    {"Cast CastLike", 24, "round_mode", .before = IGNORED},
    {"TopK", 24, .types = BF16},

    {"Attention", 25, "left_window_size", .before = -1},
    {"Attention", 25, "right_window_size", .before = -1},

    {"BitCast CumProd", 26},

    {"Range", 27, "stash_type", .before = IGNORED},
    {"Range", 27, .types = F16 | BF16},

    {"SwiGLU", 28},
    {"BitShift", 28, .types = I8 | I16 | I32 | I64},
    {"Celu", 28, .types = F16 | BF16 | F64},
    {"Compress Einsum OneHot ReverseSequence Unique", 28, .types = BF16},
    {"Mod", 28, .applies = floors_reals, .what = "reals and fmod 0"},
    {"SpaceToDepth", 28, "mode", .text_before = "DCR"},

    {"Expm1 GeGLU Log1p LogCumSumExp", 29},
    {"GatherND ScatterND", 29, .input = 1, .types = I32},
    {"MeanVarianceNormalization", 29, "epsilon", .before = 1e-9F},
    {"Gemm", 29, .applies = takes_no_matrix, .what = "an input that is no matrix"},
    {"ScatterElements ScatterND", 29, "reduction", "mean"},
};

static bool is_about(const struct novelty *row, const fv_node *node)
{
    return row->operators ? fv_onnx_is_one_of(node, row->operators) : !strchr(node->op->name, '.');
}

static bool uses_attribute(const struct novelty *row, const fv_node *node)
{
    const fv_attribute *attribute = fv_node_attribute(node, row->attribute);
    if (!attribute || isnan(row->before))
        return false;
    if (attribute->kind == FV_ATTRIBUTE_STRING)
        return row->mode ? !strcmp(*attribute->strings, row->mode)
                         : strcmp(*attribute->strings, row->text_before) != 0;
    if (attribute->kind == FV_ATTRIBUTE_FLOAT)
        return *attribute->floats != row->before;
    for (size_t i = 0; i < attribute->count; i++)
        if (attribute->ints[i] != (int64_t)row->before)
            return true;
    return false;
}

/* FV_TYPE_UNKNOWN if the node has none of the row's types. */
static fv_type used_type(const struct novelty *row, const fv_node *node)
{
    for (size_t i = 0; i < node->input_count - node->capture_count; i++)
        if (node->inputs[i] && (!row->input || row->input == i) &&
            (row->types >> node->inputs[i]->type & 1))
            return node->inputs[i]->type;
    for (size_t i = 0; !row->input && i < node->output_count; i++)
        if (row->types >> node->outputs[i]->type & 1)
            return node->outputs[i]->type;
    return FV_TYPE_UNKNOWN;
}

/* Whether the node has the novelty. Adds to `reason` what that is. */
static bool uses(const struct novelty *row, const fv_node *node, fv_phrase *reason)
{
    if (row->applies) {
        fv_phrase_append(reason, " with %s", row->what);
        return row->applies(node);
    }
    if (row->attribute) {
        fv_phrase_append(reason, " with %s", row->mode ? row->mode : row->attribute);
        return uses_attribute(row, node);
    }
    if (row->types) {
        fv_phrase_append(reason, " of %s", fv_type_name(used_type(row, node)));
        return used_type(row, node) != FV_TYPE_UNKNOWN;
    }
    if (row->input)
        fv_phrase_append(reason, " with %zu inputs", row->input + 1);
    return !row->input || fv_input_or_null(node, row->input);
}

int64_t fv_onnx_node_opset(const fv_node *node, fv_phrase *reason)
{
    for (size_t i = FV_COUNT_OF(novelties); i--;) {
        if (!is_about(&novelties[i], node))
            continue;
        *reason = (fv_phrase){""};
        fv_phrase_append(reason, "%s", node->op->name);
        if (uses(&novelties[i], node, reason))
            return novelties[i].opset;
    }
    return FV_ONNX_OLDEST_WRITTEN;
}

void fv_onnx_remove_later_attributes(fv_node *node, int64_t opset)
{
    for (const struct novelty *row = novelties; row < novelties + FV_COUNT_OF(novelties); row++)
        if (row->opset > opset && row->attribute && !row->mode && is_about(row, node))
            fv_onnx_remove_attribute(node, row->attribute);
}
