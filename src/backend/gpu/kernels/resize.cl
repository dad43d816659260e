/* Resizing along up to three axes, by taps that the host has worked out. The operands are the
 * output, the input and the table of taps. */

KERNEL(resize, fv_gpu_resize job)
{
    if (ELEMENT >= job.walk.count)
        return;
    places own = walk_to(&job.walk, ELEMENT);
    operand input = OPERAND(1);
    GLOBAL const fv_gpu_tap *table = AT(const fv_gpu_tap, OPERAND(2), 0);
    float sum = -0.0F;
    for (int i = 0; i < job.tap_counts[0]; i++) {
        fv_gpu_tap first = table[job.first_taps[0] + own.at[2] + i];
        for (int j = 0; j < job.tap_counts[1]; j++) {
            fv_gpu_tap second = table[job.first_taps[1] + own.at[3] + j];
            for (int k = 0; k < job.tap_counts[2]; k++) {
                fv_gpu_tap third = table[job.first_taps[2] + own.at[4] + k];
                sum =
                    fma(first.weight * second.weight * third.weight,
                        load_number(input, own.at[1] + first.offset + second.offset + third.offset),
                        sum);
            }
        }
    }
    store_number(OPERAND(0), own.at[0], sum);
}
