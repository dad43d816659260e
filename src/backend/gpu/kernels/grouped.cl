/* Depthwise convolution, and groups too small to fill a tile. A thread makes one output, and its
 * neighbours the next channels. */

/* The coordinate in the input that a tap joins to this position; outside it if there is none. */
INLINE int source_of(fv_gpu_axis axis, int transposed, int position, int tap)
{
    if (!transposed)
        return under_tap(axis, position, tap);
    int distance = position + axis.pad - tap * axis.dilation;
    return distance % axis.stride ? -1 : distance / axis.stride;
}

KERNEL(grouped, fv_gpu_grouped job)
{
    const fv_gpu_layer *layer = &job.layer;
    fv_gpu_axis down = layer->y, across = layer->x;
    int reversed = job.transposed, filters = layer->groups * layer->filters;
    int height = reversed ? down.output : down.input,
        width = reversed ? across.output : across.input;
    int filter = ELEMENT % filters;
    pixel at = pixel_number(ELEMENT / filters, reversed ? down.input : down.output,
                            reversed ? across.input : across.output);
    if (at.item >= layer->items)
        return;

    operand input = OPERAND(FV_GPU_LAYER_INPUT), weights = OPERAND(FV_GPU_LAYER_WEIGHTS);
    int first_channel = filter / layer->filters * layer->channels;
    float sum = 0;
    for (int i = 0; i < down.taps; i++) {
        int y = source_of(down, reversed, at.y, i);
        for (int j = 0; j < across.taps && lies_in(y, height); j++) {
            int x = source_of(across, reversed, at.x, j);
            if (!lies_in(x, width))
                continue;
            int source = offset_in(layer->input, at.item, y, x) + first_channel;
            int weight = (i * across.taps + j) * layer->channels * filters + filter;
            for (int channel = 0; channel < layer->channels; channel++)
                sum = fma(load_real(input, source + channel),
                          load_real(weights, weight + channel * filters), sum);
        }
    }
    sum = fma(sum, load_or(OPERAND(FV_GPU_LAYER_SCALE), filter, 1),
              load_or(OPERAND(FV_GPU_LAYER_BIAS), filter, 0));
    float residual = load_or(OPERAND(FV_GPU_LAYER_RESIDUAL),
                             offset_in(layer->residual, at.item, at.y, at.x) + filter, -0.0F);
    store_real(OPERAND(FV_GPU_LAYER_OUTPUT), offset_in(layer->output, at.item, at.y, at.x) + filter,
               finish(layer->epilogue, sum, residual));
}
