/* Layers that work element by element: arithmetic, logic, activations and conversions. */
#include "formats/openvino/layer.h"

#include <math.h>

static bool is_float(const fv_ir_layer *layer)
{
    return fv_type_is_float(layer->input_ports[0].type);
}

static void check_broadcast(fv_ir_layer *layer)
{
    (void)FV_IR_CHOICE(layer, "auto_broadcast", "numpy", "none", "explicit");
}

static fv_value *apply(fv_ir_layer *layer, const char *operator_name)
{
    check_broadcast(layer);
    return fv_emit_node(layer->emitter, operator_name, layer->inputs, layer->input_count, 1);
}

static fv_value *direct(fv_ir_layer *layer)
{
    return apply(layer, layer->rule->operator_name);
}

/* OpenVINO also rounds integers, and ONNX does not. */
static fv_value *rounding(fv_ir_layer *layer)
{
    return is_float(layer) ? direct(layer) : layer->inputs[0];
}

static fv_value *round_nearest(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_value *x = layer->inputs[0], *even = rounding(layer);
    if (!FV_IR_CHOICE(layer, "mode", "half_to_even", "half_away_from_zero") || !is_float(layer))
        return even;
    fv_value *half = fv_ir_scalar(layer, 0.5);
    fv_value *distance = FV_EMIT(out, "Abs", FV_EMIT(out, "Sub", x, even));
    fv_value *is_tie = FV_EMIT(out, "Equal", distance, half);
    fv_value *away = FV_EMIT(out, "Add", x, FV_EMIT(out, "Mul", FV_EMIT(out, "Sign", x), half));
    return FV_EMIT(out, "Where", is_tie, away, even);
}

static fv_value *bitwise(fv_ir_layer *layer)
{
    bool logical = layer->input_ports[0].type == FV_TYPE_BOOL;
    return apply(layer, layer->rule->operator_name + (logical ? strlen("Bitwise") : 0));
}

static fv_value *negated(fv_ir_layer *layer)
{
    return FV_EMIT(layer->emitter, "Not", direct(layer));
}

static fv_value *multiply(fv_ir_layer *layer)
{
    fv_value *weights = fv_ir_dequantize(layer);
    return weights ? weights : direct(layer);
}

static fv_value *squared_difference(fv_ir_layer *layer)
{
    fv_value *difference = apply(layer, "Sub");
    return FV_EMIT(layer->emitter, "Mul", difference, difference);
}

/* Integers are divided as in Python, rounding down, unless the layer says otherwise. */
static fv_value *divide(fv_ir_layer *layer)
{
    if (is_float(layer) || !fv_ir_flag(layer, "m_pythondiv", true))
        return apply(layer, "Div");
    check_broadcast(layer);
    return fv_emit_floor_divide(layer->emitter, layer->inputs[0], layer->inputs[1], false);
}

static fv_value *truncated_remainder(fv_ir_layer *layer)
{
    fv_value *remainder = apply(layer, "Mod");
    fv_emit_int(layer->emitter, "fmod", 1);
    return remainder;
}

static fv_value *floored_remainder(fv_ir_layer *layer)
{
    check_broadcast(layer);
    return fv_emit_floor_modulo(layer->emitter, layer->inputs[0], layer->inputs[1],
                                is_float(layer));
}

static fv_value *is_infinite(fv_ir_layer *layer)
{
    fv_value *result = direct(layer);
    fv_emit_int(layer->emitter, "detect_negative", fv_ir_flag(layer, "detect_negative", true));
    fv_emit_int(layer->emitter, "detect_positive", fv_ir_flag(layer, "detect_positive", true));
    return result;
}

static fv_value *is_finite(fv_ir_layer *layer)
{
    fv_value *size = apply(layer, "Abs");
    return FV_EMIT(layer->emitter, "Less", size, fv_ir_scalar(layer, INFINITY));
}

/* A bound of integers is rounded inwards, and kept within their type. */
static fv_value *clamp_bound(fv_ir_layer *layer, double bound, double (*inwards)(double))
{
    fv_type type = layer->input_ports[0].type;
    if (is_float(layer))
        return fv_ir_scalar(layer, bound);
    bool is_signed = fv_type_is_signed_integer(type);
    double end = ldexp(1, (int)fv_type_bits(type) - is_signed);
    return fv_ir_scalar(layer, fmin(fmax(inwards(bound), is_signed ? -end : 0), end - 1));
}

static fv_value *clamp(fv_ir_layer *layer)
{
    fv_value *low = clamp_bound(layer, fv_ir_real(layer, "min", -INFINITY), ceil);
    fv_value *high = clamp_bound(layer, fv_ir_real(layer, "max", INFINITY), floor);
    return FV_EMIT(layer->emitter, "Clip", layer->inputs[0], low, high);
}

static fv_value *elu(fv_ir_layer *layer)
{
    fv_value *result = direct(layer);
    fv_emit_float(layer->emitter, "alpha", (float)fv_ir_real(layer, "alpha", 1));
    return result;
}

static fv_value *with_two_numbers(fv_ir_layer *layer, double alpha, const char *name, double other)
{
    fv_value *result = FV_EMIT(layer->emitter, layer->rule->operator_name, layer->inputs[0]);
    fv_emit_float(layer->emitter, "alpha", (float)alpha);
    fv_emit_float(layer->emitter, name, (float)other);
    return result;
}

static fv_value *selu(fv_ir_layer *layer)
{
    return with_two_numbers(layer, fv_ir_constant_real(layer, 1), "gamma",
                            fv_ir_constant_real(layer, 2));
}

static fv_value *hard_sigmoid(fv_ir_layer *layer)
{
    if (layer->input_count == 1)
        return with_two_numbers(layer, 1.0 / 6, "beta", 0.5);
    return with_two_numbers(layer, fv_ir_constant_real(layer, 1), "beta",
                            fv_ir_constant_real(layer, 2));
}

static fv_value *gelu(fv_ir_layer *layer)
{
    fv_value *result = direct(layer);
    if (FV_IR_CHOICE(layer, "approximation_mode", "erf", "tanh"))
        fv_emit_string(layer->emitter, "approximate", "tanh");
    return result;
}

static fv_value *swish(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    fv_value *x = layer->inputs[0], *beta = layer->inputs[1];
    bool plain = !beta || (beta->constant && fv_ir_constant_real(layer, 1) == 1);
    fv_value *gate = FV_EMIT(out, "Sigmoid", plain ? x : FV_EMIT(out, "Mul", x, beta));
    return FV_EMIT(out, "Mul", x, gate);
}

/* A vector of slopes goes along the channels if it fits them, and else along the last axis. */
static fv_value *prelu(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    const fv_shape *shape = &layer->input_ports[0].shape, *slopes = &layer->input_ports[1].shape;
    fv_value *x = layer->inputs[0], *slope = layer->inputs[1];
    if (slope->constant && fv_shape_count(&slope->shape) == 1) {
        fv_value *result = FV_EMIT(out, "LeakyRelu", x);
        fv_emit_float(out, "alpha", (float)fv_ir_constant_real(layer, 1));
        return result;
    }
    if (fv_ir_rank(layer, 1) == 1 && fv_ir_rank(layer, 0) > 2 &&
        (shape->dims[1] == slopes->dims[0] || shape->dims[1] == FV_DIM_ANY))
        slope = fv_ir_unsqueeze(out, slope, fv_ir_sequence(1, shape->rank - 1));
    return FV_EMIT(out, "PRelu", x, slope);
}

static fv_value *convert(fv_ir_layer *layer)
{
    return fv_ir_as_output(layer, 0, layer->inputs[0], layer->input_ports[0].type);
}

static fv_value *convert_both(fv_ir_layer *layer)
{
    layer->outputs[1] = fv_ir_as_output(layer, 1, layer->inputs[1], layer->input_ports[1].type);
    return convert(layer);
}

const fv_ir_rule fv_ir_elementwise_rules[] = {
    {"Abs", 1, 1, direct, "Abs"},
    {"Acos", 1, 1, direct, "Acos"},
    {"Acosh", 1, 1, direct, "Acosh"},
    {"Add", 2, 2, direct, "Add"},
    {"Asin", 1, 1, direct, "Asin"},
    {"Asinh", 1, 1, direct, "Asinh"},
    {"Atan", 1, 1, direct, "Atan"},
    {"Atanh", 1, 1, direct, "Atanh"},
    {"BitwiseAnd", 2, 2, bitwise, "BitwiseAnd"},
    {"BitwiseNot", 1, 1, bitwise, "BitwiseNot"},
    {"BitwiseOr", 2, 2, bitwise, "BitwiseOr"},
    {"BitwiseXor", 2, 2, bitwise, "BitwiseXor"},
    {"Ceiling", 1, 1, rounding, "Ceil"},
    {"Clamp", 1, 1, clamp},
    {"Convert", 1, 1, convert},
    {"ConvertLike", 2, 2, convert},
    {"ConvertPromoteTypes", 2, 2, convert_both},
    {"Cos", 1, 1, direct, "Cos"},
    {"Cosh", 1, 1, direct, "Cosh"},
    {"Divide", 2, 2, divide},
    {"Elu", 1, 1, elu, "Elu"},
    {"Equal", 2, 2, direct, "Equal"},
    {"Erf", 1, 1, direct, "Erf"},
    {"Exp", 1, 1, direct, "Exp"},
    {"Floor", 1, 1, rounding, "Floor"},
    {"FloorMod", 2, 2, floored_remainder},
    {"Gelu", 1, 1, gelu, "Gelu"},
    {"Greater", 2, 2, direct, "Greater"},
    {"GreaterEqual", 2, 2, direct, "GreaterOrEqual"},
    {"HardSigmoid", 3, 3, hard_sigmoid, "HardSigmoid"},
    {"HSigmoid", 1, 1, hard_sigmoid, "HardSigmoid"},
    {"HSwish", 1, 1, direct, "HardSwish"},
    {"Identity", 1, 1, direct, "Identity"},
    {"IsFinite", 1, 1, is_finite},
    {"IsInf", 1, 1, is_infinite, "IsInf"},
    {"IsNaN", 1, 1, direct, "IsNaN"},
    {"Less", 2, 2, direct, "Less"},
    {"LessEqual", 2, 2, direct, "LessOrEqual"},
    {"Log", 1, 1, direct, "Log"},
    {"LogicalAnd", 2, 2, direct, "And"},
    {"LogicalNot", 1, 1, direct, "Not"},
    {"LogicalOr", 2, 2, direct, "Or"},
    {"LogicalXor", 2, 2, direct, "Xor"},
    {"Maximum", 2, 2, direct, "Max"},
    {"Minimum", 2, 2, direct, "Min"},
    {"Mish", 1, 1, direct, "Mish"},
    {"Mod", 2, 2, truncated_remainder},
    {"Multiply", 2, 2, multiply, "Mul"},
    {"Negative", 1, 1, direct, "Neg"},
    {"NotEqual", 2, 2, negated, "Equal"},
    {"Power", 2, 2, direct, "Pow"},
    {"PReLU", 2, 2, prelu},
    {"ReLU", 1, 1, direct, "Relu"},
    {"Round", 1, 1, round_nearest, "Round"},
    {"Select", 3, 3, direct, "Where"},
    {"Selu", 3, 3, selu, "Selu"},
    {"Sigmoid", 1, 1, direct, "Sigmoid"},
    {"Sign", 1, 1, direct, "Sign"},
    {"Sin", 1, 1, direct, "Sin"},
    {"Sinh", 1, 1, direct, "Sinh"},
    {"SoftPlus", 1, 1, direct, "Softplus"},
    {"SoftSign", 1, 1, direct, "Softsign"},
    {"Sqrt", 1, 1, direct, "Sqrt"},
    {"SquaredDifference", 2, 2, squared_difference},
    {"Subtract", 2, 2, direct, "Sub"},
    {"Swish", 1, 2, swish},
    {"Tan", 1, 1, direct, "Tan"},
    {"Tanh", 1, 1, direct, "Tanh"},
    {0},
};
