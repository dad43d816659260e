/* Arithmetic: on each element, along axes, and on matrices. */
#include "formats/tensorflow/import.h"
#include "tensor/type.h"

static fv_value *same(fv_tf_call *call)
{
    return fv_emit_node(call->emitter, call->ours, call->inputs, call->input_count, 1);
}

static fv_type element_type(fv_tf_call *call)
{
    return fv_tf_type(call, "T", FV_TYPE_F32);
}

static fv_value *number(fv_tf_call *call, double value)
{
    return fv_emit_scalar(call->emitter, element_type(call), value);
}

static fv_value *squared(fv_tf_call *call)
{
    fv_value *base = call->ours ? same(call) : call->inputs[0];
    return FV_EMIT(call->emitter, "Mul", base, base);
}

static fv_value *reciprocal_of(fv_tf_call *call)
{
    return FV_EMIT(call->emitter, "Reciprocal", same(call));
}

static fv_value *one_minus(fv_tf_call *call)
{
    return FV_EMIT(call->emitter, "Sub", number(call, 1), same(call));
}

static fv_value *log_of_one_plus(fv_tf_call *call)
{
    fv_value *sum = FV_EMIT(call->emitter, "Add", call->inputs[0], number(call, 1));
    return FV_EMIT(call->emitter, "Log", sum);
}

static fv_value *negation_of(fv_tf_call *call)
{
    return FV_EMIT(call->emitter, "Not", same(call));
}

static fv_value *relu6(fv_tf_call *call)
{
    return FV_EMIT(call->emitter, "Clip", call->inputs[0], number(call, 0), number(call, 6));
}

static fv_value *leaky_relu(fv_tf_call *call)
{
    fv_value *output = same(call);
    fv_emit_float(call->emitter, "alpha", fv_tf_float(call, "alpha", 0.2f));
    return output;
}

static fv_value *clip(fv_tf_call *call)
{
    fv_value *capped = FV_EMIT(call->emitter, "Min", call->inputs[0], call->inputs[2]);
    return FV_EMIT(call->emitter, "Max", capped, call->inputs[1]);
}

static fv_value *floor_divide(fv_tf_call *call)
{
    return fv_emit_floor_divide(call->emitter, call->inputs[0], call->inputs[1],
                                fv_type_is_float(element_type(call)));
}

static fv_value *floor_modulo(fv_tf_call *call)
{
    return fv_emit_floor_modulo(call->emitter, call->inputs[0], call->inputs[1],
                                fv_type_is_float(element_type(call)));
}

static fv_value *zero_where_second_is(fv_tf_call *call)
{
    fv_value *zero = number(call, 0);
    fv_value *is_zero = FV_EMIT(call->emitter, "Equal", call->inputs[1], zero);
    return FV_EMIT(call->emitter, "Where", is_zero, zero, same(call));
}

/* The condition of the first Select may be a vector, which then chooses whole rows. */
static fv_value *select_rows(fv_tf_call *call)
{
    fv_value *condition = fv_tf_lead_axes(call->emitter, call->inputs[0], call->inputs[1], 0);
    return FV_EMIT(call->emitter, "Where", condition, call->inputs[1], call->inputs[2]);
}

static fv_value *cast(fv_tf_call *call)
{
    if (fv_tf_bool(call, "Truncate", false))
        return FV_TF_REFUSE(call, "Truncate");
    return fv_emit_cast(call->emitter, call->inputs[0], fv_tf_type(call, "DstT", FV_TYPE_F32));
}

static fv_value *reduce_value(fv_tf_call *call, fv_value *input)
{
    fv_emitter *emitter = call->emitter;
    const fv_value *axes = call->inputs[1];
    fv_value *output = FV_EMIT(emitter, call->ours, input, fv_tf_index_vector(call, 1));
    fv_emit_int(emitter, "keepdims", fv_tf_bool(call, "keep_dims", false));
    if (!axes->constant || !fv_shape_count(&axes->shape))
        fv_emit_int(emitter, "noop_with_empty_axes", true);
    return output;
}

static fv_value *reduce(fv_tf_call *call)
{
    return reduce_value(call, call->inputs[0]);
}

static fv_value *reduce_booleans(fv_tf_call *call)
{
    fv_value *numbers = fv_emit_cast(call->emitter, call->inputs[0], FV_TYPE_I32);
    return fv_emit_cast(call->emitter, reduce_value(call, numbers), FV_TYPE_BOOL);
}

static fv_value *find_extreme(fv_tf_call *call)
{
    int64_t axis = fv_tf_axis(call, 1);
    fv_value *index = FV_EMIT(call->emitter, call->ours, call->inputs[0]);
    fv_emit_int(call->emitter, "axis", axis);
    fv_emit_int(call->emitter, "keepdims", false);
    return fv_emit_cast(call->emitter, index, fv_tf_type(call, "output_type", FV_TYPE_I64));
}

static fv_value *top_k(fv_tf_call *call)
{
    fv_emit_node(call->emitter, "TopK",
                 (fv_value *[]){call->inputs[0], fv_tf_index_vector(call, 1)}, 2, 2);
    fv_value *values = fv_tf_adopt_outputs(call);
    if (values)
        call->node->outputs[1] = fv_emit_cast(call->emitter, call->node->outputs[1],
                                              fv_tf_type(call, "index_type", FV_TYPE_I32));
    return values;
}

static fv_value *cumulative_sum(fv_tf_call *call)
{
    fv_value *output = same(call);
    fv_emit_int(call->emitter, "exclusive", fv_tf_bool(call, "exclusive", false));
    fv_emit_int(call->emitter, "reverse", fv_tf_bool(call, "reverse", false));
    return output;
}

static fv_value *multiply_matrices(fv_tf_call *call)
{
    fv_value *output = same(call);
    fv_emit_int(call->emitter, "transA", fv_tf_bool(call, "transpose_a", false));
    fv_emit_int(call->emitter, "transB", fv_tf_bool(call, "transpose_b", false));
    return output;
}

/* Einsum can swap the last two axes without knowing how many there are. */
static fv_value *adjoint_if(fv_tf_call *call, const char *attribute, fv_value *input)
{
    if (!fv_tf_bool(call, attribute, false))
        return input;
    fv_value *output = FV_EMIT(call->emitter, "Einsum", input);
    fv_emit_string(call->emitter, "equation", "...ij->...ji");
    return output;
}

static fv_value *multiply_batches(fv_tf_call *call)
{
    fv_value *left = adjoint_if(call, "adj_x", call->inputs[0]);
    return FV_EMIT(call->emitter, "MatMul", left, adjoint_if(call, "adj_y", call->inputs[1]));
}

static fv_value *einsum(fv_tf_call *call)
{
    fv_proto text = fv_proto_bytes(fv_tf_attribute(call, "equation"), VALUE_STRING);
    const char *equation = fv_proto_text(text, &call->import->arena);
    fv_emit_check(call->emitter, equation ? FV_OK : FV_ERROR_MEMORY);
    fv_value *output = same(call);
    fv_emit_string(call->emitter, "equation", equation);
    return output;
}

const fv_tf_operator fv_tf_math_operators[] = {
    {"Abs", 1, same, "Abs"},
    {"Acos", 1, same, "Acos"},
    {"Add", 2, same, "Add"},
    {"AddN", 1, same, "Sum"},
    {"AddV2", 2, same, "Add"},
    {"All", 2, reduce_booleans, "ReduceMin"},
    {"Any", 2, reduce_booleans, "ReduceMax"},
    {"ArgMax", 2, find_extreme, "ArgMax"},
    {"ArgMin", 2, find_extreme, "ArgMin"},
    {"Asin", 1, same, "Asin"},
    {"Atan", 1, same, "Atan"},
    {"BatchMatMul", 2, multiply_batches},
    {"BatchMatMulV2", 2, multiply_batches},
    {"Cast", 1, cast},
    {"Ceil", 1, same, "Ceil"},
    {"ClipByValue", 3, clip},
    {"Cos", 1, same, "Cos"},
    {"Cosh", 1, same, "Cosh"},
    {"Cumsum", 2, cumulative_sum, "CumSum"},
    {"Div", 2, same, "Div"},
    {"DivNoNan", 2, zero_where_second_is, "Div"},
    {"Einsum", 1, einsum, "Einsum"},
    {"Elu", 1, same, "Elu"},
    {"Equal", 2, same, "Equal"},
    {"Erf", 1, same, "Erf"},
    {"Erfc", 1, one_minus, "Erf"},
    {"Exp", 1, same, "Exp"},
    {"Floor", 1, same, "Floor"},
    {"FloorDiv", 2, floor_divide},
    {"FloorMod", 2, floor_modulo, "Mod"},
    {"Greater", 2, same, "Greater"},
    {"GreaterEqual", 2, same, "GreaterOrEqual"},
    {"Inv", 1, same, "Reciprocal"},
    {"IsInf", 1, same, "IsInf"},
    {"IsNan", 1, same, "IsNaN"},
    {"LeakyRelu", 1, leaky_relu, "LeakyRelu"},
    {"Less", 2, same, "Less"},
    {"LessEqual", 2, same, "LessOrEqual"},
    {"Log", 1, same, "Log"},
    {"Log1p", 1, log_of_one_plus},
    {"LogSoftmax", 1, same, "LogSoftmax"},
    {"LogicalAnd", 2, same, "And"},
    {"LogicalNot", 1, same, "Not"},
    {"LogicalOr", 2, same, "Or"},
    {"MatMul", 2, multiply_matrices, "Gemm"},
    {"Max", 2, reduce, "ReduceMax"},
    {"Maximum", 2, same, "Max"},
    {"Mean", 2, reduce, "ReduceMean"},
    {"Min", 2, reduce, "ReduceMin"},
    {"Minimum", 2, same, "Min"},
    {"Mul", 2, same, "Mul"},
    {"MulNoNan", 2, zero_where_second_is, "Mul"},
    {"Neg", 1, same, "Neg"},
    {"NotEqual", 2, negation_of, "Equal"},
    {"Pow", 2, same, "Pow"},
    {"Prod", 2, reduce, "ReduceProd"},
    {"Range", 3, same, "Range"},
    {"RealDiv", 2, same, "Div"},
    {"Reciprocal", 1, same, "Reciprocal"},
    {"Relu", 1, same, "Relu"},
    {"Relu6", 1, relu6},
    {"Rint", 1, same, "Round"},
    {"Round", 1, same, "Round"},
    {"Rsqrt", 1, reciprocal_of, "Sqrt"},
    {"Select", 3, select_rows},
    {"SelectV2", 3, same, "Where"},
    {"Selu", 1, same, "Selu"},
    {"Sigmoid", 1, same, "Sigmoid"},
    {"Sign", 1, same, "Sign"},
    {"Sin", 1, same, "Sin"},
    {"Sinh", 1, same, "Sinh"},
    {"Softmax", 1, same, "Softmax"},
    {"Softplus", 1, same, "Softplus"},
    {"Softsign", 1, same, "Softsign"},
    {"Sqrt", 1, same, "Sqrt"},
    {"Square", 1, squared},
    {"SquaredDifference", 2, squared, "Sub"},
    {"Sub", 2, same, "Sub"},
    {"Sum", 2, reduce, "ReduceSum"},
    {"Tan", 1, same, "Tan"},
    {"Tanh", 1, same, "Tanh"},
    {"TopKV2", 2, top_k},
    {0},
};
