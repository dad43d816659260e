/* Copies between any strides, which also convert and gather. Equal types keep their bits. */

INLINE int width_of(int type)
{
    switch (type) {
    case FV_GPU_I8:
    case FV_GPU_U8:
    case FV_GPU_BOOL:
        return 1;
    case FV_GPU_F16:
    case FV_GPU_BF16:
    case FV_GPU_I16:
    case FV_GPU_U16:
        return 2;
    case FV_GPU_F32:
    case FV_GPU_I32:
    case FV_GPU_U32:
        return 4;
    default:
        return 8;
    }
}

INLINE long load_bits(operand from, int index)
{
    int is_signed = from.type >= FV_GPU_I8 && from.type <= FV_GPU_I64;
    switch (width_of(from.type)) {
    case 1:
        return is_signed ? (long)*AT(signed char, from, index) : *AT(unsigned char, from, index);
    case 2:
        return is_signed ? (long)*AT(short, from, index) : *AT(unsigned short, from, index);
    case 4:
        return is_signed ? (long)*AT(int, from, index) : *AT(unsigned, from, index);
    default:
        return *AT(long, from, index);
    }
}

INLINE void store_bits(operand to, int index, long bits)
{
    switch (width_of(to.type)) {
    case 1:
        *AT(unsigned char, to, index) = to.type == FV_GPU_BOOL ? bits != 0 : (unsigned char)bits;
        break;
    case 2:
        *AT(unsigned short, to, index) = (unsigned short)bits;
        break;
    case 4:
        *AT(unsigned, to, index) = (unsigned)bits;
        break;
    default:
        *AT(long, to, index) = bits;
    }
}

/* Truncated and saturated, and NaN is 0. */
INLINE long to_integer(float x)
{
    const long greatest = 0x7fffffffffffffffL;
    if (fabs(x) < (float)greatest)
        return (long)x;
    return x != x ? 0 : x > 0 ? greatest : -greatest - 1;
}

KERNEL(copy, fv_gpu_copy job)
{
    if (ELEMENT >= job.walk.count)
        return;
    places own = walk_to(&job.walk, ELEMENT);
    operand target = OPERAND(0), source = OPERAND(1), table = OPERAND(2);
    int from = own.at[1] + (table.type == FV_GPU_ABSENT ? 0 : *AT(int, table, own.at[2]));
    int from_real = source.type <= FV_GPU_F16, to_real = target.type <= FV_GPU_F16;
    if (source.type == target.type || (!from_real && !to_real)) {
        store_bits(target, own.at[0], load_bits(source, from));
        return;
    }
    float value = from_real ? load_real(source, from) : (float)load_bits(source, from);
    if (to_real)
        store_real(target, own.at[0], value);
    else
        store_bits(target, own.at[0], target.type == FV_GPU_BOOL ? value != 0 : to_integer(value));
}
