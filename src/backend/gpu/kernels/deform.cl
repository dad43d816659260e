/* Samples what lies under a deformable convolution's taps. The operands are the input, the offsets,
 * the mask and the samples. */

INLINE float corner(const fv_gpu_layer *layer, operand input, int plane, int y, int x, float weight)
{
    if (!lies_in(y, layer->y.input) || !lies_in(x, layer->x.input))
        return 0;
    return weight * load_real(input, plane + offset_in(layer->input, 0, y, x));
}

INLINE float sample(const fv_gpu_layer *layer, operand input, int plane, float y, float x)
{
    /* Also for NaN, and for what an int cannot hold. */
    if (!(y > -1 && y < (float)layer->y.input && x > -1 && x < (float)layer->x.input))
        return 0;
    int top = (int)floor(y), left = (int)floor(x);
    float lower = y - (float)top, right = x - (float)left;
    return corner(layer, input, plane, top, left, (1 - lower) * (1 - right)) +
           corner(layer, input, plane, top, left + 1, (1 - lower) * right) +
           corner(layer, input, plane, top + 1, left, lower * (1 - right)) +
           corner(layer, input, plane, top + 1, left + 1, lower * right);
}

KERNEL(deform, fv_gpu_deform job)
{
    const fv_gpu_layer *layer = &job.layer;
    int taps = layer->y.taps * layer->x.taps, depth = layer->groups * taps * layer->channels;
    pixel at = pixel_number(ELEMENT / depth, layer->y.output, layer->x.output);
    if (at.item >= layer->items)
        return;
    pixel within = pixel_number(ELEMENT % depth, taps, layer->channels);
    int tap = within.y, channel = within.item * layer->channels + within.x;
    int own = channel / job.offset_channels * taps + tap;

    int offsets = offset_in(job.offsets, at.item, at.y, at.x) + 2 * own;
    float y =
        (float)under_tap(layer->y, at.y, tap / layer->x.taps) + load_real(OPERAND(1), offsets);
    float x =
        (float)under_tap(layer->x, at.x, tap % layer->x.taps) + load_real(OPERAND(1), offsets + 1);
    float share = load_or(OPERAND(2), offset_in(job.mask, at.item, at.y, at.x) + own, 1);
    store_real(OPERAND(3), ELEMENT,
               share * sample(layer, OPERAND(0), at.item * layer->input.item + channel, y, x));
}
