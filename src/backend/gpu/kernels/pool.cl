/* Maximum and average pooling. The operands are the input and the output. */

INLINE int count_taps(fv_gpu_axis axis, int position, int first, int end)
{
    int count = 0;
    for (int tap = 0; tap < axis.taps; tap++)
        count += under_tap(axis, position, tap) >= first && under_tap(axis, position, tap) < end;
    return count;
}

INLINE float lowest(int type)
{
    return type == FV_GPU_U8 ? 0 : type == FV_GPU_I8 ? -128 : -INFINITY;
}

KERNEL(pool, fv_gpu_pool job)
{
    const fv_gpu_layer *layer = &job.layer;
    int channel = ELEMENT % layer->channels;
    pixel at = pixel_number(ELEMENT / layer->channels, layer->y.output, layer->x.output);
    if (at.item >= layer->items)
        return;

    operand input = OPERAND(0);
    float result = job.averages ? 0 : lowest(input.type);
    for (int i = 0; i < layer->y.taps; i++) {
        int y = under_tap(layer->y, at.y, i);
        for (int j = 0; j < layer->x.taps && lies_in(y, layer->y.input); j++) {
            int x = under_tap(layer->x, at.x, j);
            if (!lies_in(x, layer->x.input))
                continue;
            float value = load_number(input, offset_in(layer->input, at.item, y, x) + channel);
            result = job.averages ? result + value : greater(result, value);
        }
    }
    if (job.averages)
        result /= (float)max(
            count_taps(layer->y, at.y, job.counted_rows[0], job.counted_rows[1]) *
                count_taps(layer->x, at.x, job.counted_columns[0], job.counted_columns[1]),
            1);
    store_number(OPERAND(1), offset_in(layer->output, at.item, at.y, at.x) + channel, result);
}
