/* What every kernel begins with: its arguments, operands of any type, walks and activations.
 *
 * An operand's type is a parameter. All threads take the same branch on it, which costs next to
 * nothing beside the load, and so one kernel serves every mix of f32, f16 and levels. */

#define KERNEL(name, parameters)                                                                   \
    ENTRY name(GLOBAL char *memory_0, GLOBAL char *memory_1, GLOBAL char *memory_2,                \
               GLOBAL char *memory_3, GLOBAL char *memory_4, GLOBAL char *memory_5,                \
               const fv_gpu_operands operands, const parameters)

/* `index` is a constant. */
#define OPERAND(index)                                                                             \
    operand_at((index) == 0   ? memory_0                                                           \
               : (index) == 1 ? memory_1                                                           \
               : (index) == 2 ? memory_2                                                           \
               : (index) == 3 ? memory_3                                                           \
               : (index) == 4 ? memory_4                                                           \
                              : memory_5,                                                          \
               operands.offsets[index], operands.types[index])

/* For kernels in which each thread has one element. */
#define ELEMENT (GROUP * THREADS + THREAD)

typedef struct operand {
    GLOBAL char *data;
    int type;
    int in_fours; /* its first element is aligned for load_four */
} operand;

INLINE operand operand_at(GLOBAL char *memory, long offset, int type)
{
    operand made = {memory + offset, type, offset % (type == FV_GPU_F16 ? 8 : 16) == 0};
    return made;
}

#define AT(element_type, from, index) ((GLOBAL element_type *)(from).data + (index))

/* These take f32 and f16. */
INLINE float load_real(operand from, int index)
{
    return from.type == FV_GPU_F32 ? *AT(float, from, index)
                                   : load_half(AT(unsigned short, from, index));
}

INLINE void store_real(operand to, int index, float value)
{
    if (to.type == FV_GPU_F32)
        *AT(float, to, index) = value;
    else
        store_half(AT(unsigned short, to, index), value);
}

INLINE float4 load_four(operand from, int index)
{
    if (from.type == FV_GPU_F32)
        return *(GLOBAL const float4 *)AT(float, from, index);
    return load_four_halves(AT(unsigned short, from, index));
}

INLINE void store_four(operand to, int index, float4 values)
{
    if (to.type == FV_GPU_F32)
        *(GLOBAL float4 *)AT(float, to, index) = values;
    else
        store_four_halves(AT(unsigned short, to, index), values);
}

INLINE float load_or(operand from, int index, float otherwise)
{
    return from.type == FV_GPU_ABSENT ? otherwise : load_real(from, index);
}

/* These also take the bytes: u8, i8 and booleans. What is stored as one must fit it. */
INLINE float load_number(operand from, int index)
{
    if (from.type <= FV_GPU_F16)
        return load_real(from, index);
    return from.type == FV_GPU_I8 ? (float)*AT(signed char, from, index)
                                  : (float)*AT(unsigned char, from, index);
}

INLINE void store_number(operand to, int index, float value)
{
    if (to.type <= FV_GPU_F16)
        store_real(to, index, value);
    else
        *AT(unsigned char, to, index) = (unsigned char)(int)value;
}

typedef struct places {
    int at[FV_GPU_WALKERS];
} places;

INLINE void advance(places *found, const int *strides, int steps)
{
#pragma unroll
    for (int i = 0; i < FV_GPU_WALKERS; i++)
        found->at[i] += steps * strides[i];
}

/* Where each walker is at a step of the walk. Unrolled, it reads the parameters in place. */
INLINE places walk_to(const fv_gpu_walk *walk, int step)
{
    places found = {{0}};
#pragma unroll
    for (int axis = 0; axis < FV_GPU_RANK; axis++) {
        if (axis + 1 < walk->rank) {
            int rest = (int)((unsigned)step / (unsigned)walk->dims[axis]);
            advance(&found, walk->strides[axis], step - rest * walk->dims[axis]);
            step = rest;
        } else if (axis + 1 == walk->rank) {
            advance(&found, walk->strides[axis], step);
        }
    }
    return found;
}

typedef struct pixel {
    int item, y, x;
} pixel;

INLINE pixel pixel_number(int number, int height, int width)
{
    int row = (int)((unsigned)number / (unsigned)width);
    int item = (int)((unsigned)row / (unsigned)height);
    pixel found = {item, row - item * height, number - row * width};
    return found;
}

INLINE int offset_in(fv_gpu_map map, int item, int y, int x)
{
    return item * map.item + y * map.row + x * map.column;
}

INLINE int under_tap(fv_gpu_axis axis, int position, int tap)
{
    return position * axis.stride + tap * axis.dilation - axis.pad;
}

INLINE int lies_in(int coordinate, int length)
{
    return (unsigned)coordinate < (unsigned)length;
}

/* NaN stays NaN, and the upper bound wins if the two cross. */
INLINE float between(float x, float low, float high)
{
    x = x < low ? low : x;
    return x > high ? high : x;
}

INLINE float greater(float a, float b)
{
    return a < b || b != b ? b : a;
}

INLINE float sigmoid(float x)
{
    return 1 / (1 + exp(-x));
}

/* tanh(log(1 + e)) is n / (n + 2) with n = e (e + 2). Past 20 that is 1, and would overflow. */
INLINE float mish(float x)
{
    float e = exp(fmin(x, 20.0F)), n = e * (e + 2);
    return x * (n / (n + 2));
}

INLINE float activate(fv_gpu_epilogue how, float x)
{
    switch (how.activation) {
    case FV_GPU_CLAMP:
        return between(x, how.alpha, how.beta);
    case FV_GPU_LEAKY_RELU:
        return x < 0 ? how.alpha * x : x;
    case FV_GPU_HARD_SIGMOID:
        return between(fma(how.alpha, x, how.beta), 0, 1);
    case FV_GPU_HARD_SWISH:
        return x * between(fma(how.alpha, x, how.beta), 0, 1);
    case FV_GPU_SIGMOID:
        return sigmoid(x);
    case FV_GPU_SWISH:
        return x * sigmoid(how.alpha * x);
    case FV_GPU_MISH:
        return mish(x);
    case FV_GPU_ELU:
        return x < 0 ? how.alpha * expm1(x) : x;
    case FV_GPU_TANH:
        return tanh(x);
    case FV_GPU_GELU:
        return 0.5F * x * erfc(-0.70710678F * x);
    case FV_GPU_GELU_TANH:
        return x * sigmoid(1.59576912F * fma(0.044715F * x * x, x, x));
    default:
        return x;
    }
}

/* Without a residual, pass -0, the one number whose addition changes nothing. */
INLINE float finish(fv_gpu_epilogue how, float x, float residual)
{
    float y = activate(how, how.residual_after ? x : x + residual);
    return how.residual_after ? y + residual : y;
}
