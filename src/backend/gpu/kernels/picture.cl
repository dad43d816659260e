/* Resizes, pads and normalises a picture's bytes into a network's input, to the bits that
 * image/stream/ gives. The operands are the output, the picture and the table.
 *
 * A thread makes one sample, and redoes the first pass for each tap of the second. That spares a
 * launch and a buffer, and is still little beside a network. */

typedef struct taps {
    int first, count;
    GLOBAL const int *weights; /* fixed point, or the bits of floats */
    int length, step;
} taps;

INLINE taps taps_of(fv_gpu_pass pass, GLOBAL const int *table, int position)
{
    fv_gpu_span span = ((GLOBAL const fv_gpu_span *)(table + pass.spans))[position - pass.start];
    taps found = {span.first, span.count, table + span.weights, pass.length, pass.step};
    return found;
}

INLINE long source_of(taps pass, int tap)
{
    return (long)min(max(pass.first + tap, 0), pass.length - 1) * pass.step;
}

INLINE int to_level(int value)
{
    return min(max(value, 0), FV_GPU_LEVELS - 1);
}

INLINE int fixed_sum(GLOBAL const unsigned char *line, taps pass)
{
    int sum = 0;
    for (int i = 0; i < pass.count; i++)
        sum += line[source_of(pass, i)] * pass.weights[i];
    return sum;
}

/* Weights have 22 bits, and each pass rounds to levels. */
INLINE int as_pillow(GLOBAL const unsigned char *samples, taps first, taps second)
{
    const int bits = 22, half_a_level = 1 << 21;
    int sum = half_a_level;
    for (int i = 0; i < second.count; i++)
        sum += to_level((fixed_sum(samples + source_of(second, i), first) + half_a_level) >> bits) *
               second.weights[i];
    return to_level(sum >> bits);
}

/* Weights have 11 bits, and each product is truncated to two more than a level has. */
INLINE int as_opencv(GLOBAL const unsigned char *samples, taps first, taps second)
{
    int sum = 2;
    for (int i = 0; i < second.count; i++)
        sum += (fixed_sum(samples + source_of(second, i), first) >> 4) * second.weights[i] >> 16;
    return to_level(sum >> 2);
}

INLINE int in_floats(GLOBAL const unsigned char *samples, taps first, taps second, float factor)
{
    float sum = 0;
    for (int i = 0; i < second.count; i++) {
        GLOBAL const unsigned char *line = samples + source_of(second, i);
        float part = 0;
        for (int j = 0; j < first.count; j++)
            part += (float)line[source_of(first, j)] * ((GLOBAL const float *)first.weights)[j];
        sum += part * ((GLOBAL const float *)second.weights)[i];
    }
    return to_level((int)rint(sum * factor));
}

INLINE int level_at(const fv_gpu_picture *job, GLOBAL const unsigned char *samples,
                    GLOBAL const int *table, int y, int x)
{
    if (!lies_in(y - job->down.start, job->down.size) ||
        !lies_in(x - job->across.start, job->across.size))
        return FV_GPU_LEVELS;
    taps across = taps_of(job->across, table, x), down = taps_of(job->down, table, y);
    if (job->arithmetic == FV_GPU_AS_OPENCV)
        return as_opencv(samples, across, down);
    if (job->arithmetic == FV_GPU_IN_FLOATS)
        return in_floats(samples, across, down, job->factor);
    return job->goes_down_first ? as_pillow(samples, down, across)
                                : as_pillow(samples, across, down);
}

KERNEL(picture, fv_gpu_picture job)
{
    pixel at = pixel_number(ELEMENT, job.height, job.width);
    int channel = at.item;
    if (channel >= job.channels)
        return;
    GLOBAL const int *table = AT(const int, OPERAND(2), 0);
    int sample = channel == 0 ? job.samples[0] : channel == 1 ? job.samples[1] : job.samples[2];
    int level = level_at(&job, AT(const unsigned char, OPERAND(1), sample), table, at.y, at.x);
    store_number(OPERAND(0),
                 channel * job.channel_stride + at.y * job.row_stride + at.x * job.column_stride,
                 ((GLOBAL const float *)table)[channel * (FV_GPU_LEVELS + 1) + level]);
}
