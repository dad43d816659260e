/* Seeded weights for a cfg that has none, with which no layer's values vanish or overflow. */
#include "formats/darknet/weights.h"

#include <math.h>

/* Evenly spread. SplitMix64's mixing of a number's position, so that there is no state to keep. */
static void fill_randomly(float *numbers, size_t count, uint64_t first, float centre, float reach)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = (first + i + 1) * UINT64_C(0x9e3779b97f4a7c15);
        bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
        bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
        numbers[i] = centre + reach * ((float)(int32_t)(bits >> 40) * 0x1p-23F - 1);
    }
}

/* The kernel gives its layer a mean square near 1, and the other parts leave it so. */
fv_value *fv_darknet_make_up(const fv_darknet_weights *weights, fv_emitter *emit,
                             fv_darknet_part part, fv_shape shape)
{
    const fv_darknet_need *need = &weights->latest;
    size_t count = (size_t)fv_shape_count(&shape);
    bool is_factor =
        part == FV_PART_SCALE || part == FV_PART_VARIANCE || need->kind == FV_STORED_SHORTCUT;
    double reach = 0.25, fan_in = (double)count / (double)need->count;
    if (part == FV_PART_KERNEL && !is_factor)
        reach = sqrt(3 / (fan_in * need->input_power));
    fv_value *value = fv_emit_data(emit, FV_TYPE_F32, shape, NULL);
    if (value)
        fill_randomly(fv_tensor_data(value->constant), count, weights->offset, is_factor,
                      (float)reach);
    return value;
}
