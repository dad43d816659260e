/* Rounding weights to fixed point, as Pillow and OpenCV do. */
#include "image/stream/passes.h"

#include <math.h>

int32_t fv_weight_fix(fv_arithmetic arithmetic, double weight)
{
    if (arithmetic == FV_ARITHMETIC_OPENCV)
        return (int32_t)lrint(weight * (1 << FV_SHORT_WEIGHT_BITS));
    return (int32_t)(weight * (1 << FV_WEIGHT_BITS) + copysign(0.5, weight));
}

static void store_weight(fv_arithmetic arithmetic, double weight, fv_weight_pair *pair, size_t side)
{
    const int32_t split = 1 << FV_SHORT_WEIGHT_BITS, fixed = fv_weight_fix(arithmetic, weight);
    if (arithmetic == FV_ARITHMETIC_OPENCV) {
        pair->high[side] = (int16_t)fixed;
        return;
    }
    /* Both halves take the weight's sign, so neither one's sum outgrows the whole. */
    pair->high[side] = (int16_t)(fixed / split);
    pair->low[side] = (int16_t)(fixed % split);
}

const fv_fixed_taps *fv_taps_fix(fv_arena *arena, const fv_pass_plan *pass)
{
    size_t total = 0;
    for (int64_t i = 0; i < pass->count; i++)
        total += (size_t)fv_divide_up(pass->taps[i].count, 2);
    fv_fixed_taps *fixed = fv_arena_allocate(arena, (size_t)pass->count, sizeof *fixed);
    fv_weight_pair *pairs = fv_arena_allocate(arena, total, sizeof *pairs);
    if (!fixed || !pairs)
        return NULL;
    for (int64_t i = 0; i < pass->count; i++) {
        const fv_taps *taps = &pass->taps[i];
        fixed[i] =
            (fv_fixed_taps){(size_t)taps->first, (size_t)fv_divide_up(taps->count, 2), pairs};
        for (size_t k = 0; k < (size_t)taps->count; k++)
            store_weight(pass->arithmetic, taps->weights[k], &pairs[k / 2], k % 2);
        pairs += fixed[i].pair_count;
    }
    return fixed;
}
