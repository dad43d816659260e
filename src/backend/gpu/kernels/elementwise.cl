/* Arithmetic with broadcasting, activations, and quantising, in any layout. */

#if VARIANT_0

INLINE float compute(int operation, float a, float b, float c, int output_type)
{
    switch (operation) {
    case FV_GPU_POWER:
        return b == 2 ? a * a : pow(a, b);
    case FV_GPU_LOG:
        return log(a);
    case FV_GPU_SOFTPLUS:
        return fmax(a, 0.0F) + log1p(exp(-fabs(a)));
    case FV_GPU_ERF:
        return erf(a);
    case FV_GPU_SIN:
        return sin(a);
    case FV_GPU_COS:
        return cos(a);
    default:
        return atan(a);
    }
}

#else

/* NaN gives the lowest level. */
INLINE float quantise(float steps, float zero_point, int type)
{
    float lowest = type == FV_GPU_I8 ? -128.0F : 0.0F;
    return fmin(fmax(rint(steps) + zero_point, lowest), lowest + 255);
}

INLINE float compute(int operation, float a, float b, float c, int output_type)
{
    switch (operation) {
    case FV_GPU_SCALE_AND_SHIFT:
        return fma(a, b, c);
    case FV_GPU_ADD:
        return a + b;
    case FV_GPU_SUBTRACT:
        return a - b;
    case FV_GPU_MULTIPLY:
        return a * b;
    case FV_GPU_DIVIDE:
        return a / b;
    case FV_GPU_MAXIMUM:
        return greater(a, b);
    case FV_GPU_MINIMUM:
        return -greater(-a, -b);
    case FV_GPU_PRELU:
        return a < 0 ? a * b : a;
    case FV_GPU_CLIP:
        return between(a, b, c);
    case FV_GPU_QUANTISE:
        return quantise(a / b, c, output_type);
    case FV_GPU_DEQUANTISE:
        return (a - c) * b;
    case FV_GPU_EQUAL:
        return a == b ? 1 : 0;
    case FV_GPU_LESS:
        return a < b ? 1 : 0;
    case FV_GPU_LESS_OR_EQUAL:
        return a <= b ? 1 : 0;
    case FV_GPU_GREATER:
        return a > b ? 1 : 0;
    case FV_GPU_GREATER_OR_EQUAL:
        return a >= b ? 1 : 0;
    case FV_GPU_WHERE:
        return a != 0 ? b : c;
    case FV_GPU_NOT:
        return 1 - a;
    case FV_GPU_NEGATE:
        return -a;
    case FV_GPU_MAGNITUDE:
        return fabs(a);
    case FV_GPU_RECIPROCAL:
        return 1 / a;
    case FV_GPU_SQUARE_ROOT:
        return sqrt(a);
    case FV_GPU_FLOOR:
        return floor(a);
    case FV_GPU_CEIL:
        return ceil(a);
    case FV_GPU_ROUND:
        return rint(a);
    case FV_GPU_EXP:
        return exp(a);
    default:
        return a;
    }
}

#endif

INLINE float number_or(operand from, int index, float otherwise)
{
    return from.type == FV_GPU_ABSENT ? otherwise : load_number(from, index);
}

KERNEL(elementwise, fv_gpu_elementwise job)
{
    if (ELEMENT >= job.walk.count)
        return;
    places own = walk_to(&job.walk, ELEMENT);
    operand output = OPERAND(0);
    int clips = job.operation == FV_GPU_CLIP;
    float y = compute(job.operation, load_number(OPERAND(1), own.at[1]),
                      number_or(OPERAND(2), own.at[2], clips ? -INFINITY : 1),
                      number_or(OPERAND(3), own.at[3], clips ? INFINITY : 0), output.type);
    store_number(output, own.at[0], finish(job.epilogue, y, load_or(OPERAND(4), own.at[4], -0.0F)));
}
