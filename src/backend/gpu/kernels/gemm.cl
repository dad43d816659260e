/* Convolution and matrix products, as one tiled product. Its rows are the output's pixels, and are
 * gathered from under the window as they go into local memory, so there is no im2col buffer.
 *
 * A group makes one tile of the output, and each thread keeps a block of that in registers. While
 * one slab of the depth is multiplied, the loads of the next are under way. */

enum {
    TILE_ROWS = VARIANT_0,
    TILE_COLUMNS = VARIANT_1,
    BLOCK_ROWS = VARIANT_2,
    BLOCK_COLUMNS = VARIANT_3,
    SLAB = 16,

    THREADS_ACROSS = TILE_COLUMNS / BLOCK_COLUMNS,
    /* A thread's columns come in fours that are this far apart, so that neighbouring threads read
     * neighbouring banks. */
    FOURS_APART = 4 * THREADS_ACROSS,
    INPUT_PITCH = TILE_ROWS + 4, /* off a multiple of the banks, as the slab is stored transposed */

    /* Everything is loaded in fours: of the depth from the input, of columns from the weights. */
    ROWS_AT_ONCE = THREADS / (SLAB / 4),
    INPUT_LOADS = TILE_ROWS / ROWS_AT_ONCE,
    DEPTH_AT_ONCE = THREADS / (TILE_COLUMNS / 4),
    WEIGHT_LOADS = (SLAB + DEPTH_AT_ONCE - 1) / DEPTH_AT_ONCE
};

/* Where the window of one of the tile's rows begins. */
typedef struct window {
    int offset, y, x;
} window;

/* A place along the depth. */
typedef struct tap {
    int y, x, offset;
} tap;

/* So far outside that no tap brings it back. */
#define NOWHERE (-0x40000000)

INLINE window window_of(const fv_gpu_layer *layer, int row)
{
    pixel at = pixel_number(row, layer->y.output, layer->x.output);
    window found = {0, NOWHERE, 0};
    if (at.item < layer->items) {
        found.offset = at.item * layer->input.item;
        found.y = under_tap(layer->y, at.y, 0);
        found.x = under_tap(layer->x, at.x, 0);
    }
    return found;
}

INLINE tap tap_at(const fv_gpu_layer *layer, int depth)
{
    pixel at = pixel_number(depth, layer->x.taps, layer->channels);
    tap found = {at.item * layer->y.dilation, at.y * layer->x.dilation, at.x};
    if (at.item >= layer->y.taps)
        found.x = NOWHERE;
    return found;
}

/* False in the padding, and past the last row or the end of the depth. */
INLINE int locate(const fv_gpu_layer *layer, window from, tap by, int *offset)
{
    int y = from.y + by.y, x = from.x + by.x;
    int inside = lies_in(y, layer->y.input) && lies_in(x, layer->x.input);
    *offset = inside ? from.offset + offset_in(layer->input, 0, y, x) + by.offset : 0;
    return inside;
}

INLINE float gather_one(const fv_gpu_layer *layer, operand input, window from, tap by)
{
    int offset;
    return locate(layer, from, by, &offset) ? load_real(input, offset) : 0;
}

INLINE void gather(const fv_gpu_layer *layer, operand input, const window *windows, int depth,
                   float4 *values)
{
    tap first = tap_at(layer, depth);
    if (input.in_fours) {
#pragma unroll
        for (int i = 0; i < INPUT_LOADS; i++) {
            int offset;
            values[i] = FOUR(0.0F, 0.0F, 0.0F, 0.0F);
            if (locate(layer, windows[i], first, &offset))
                values[i] = load_four(input, offset);
        }
        return;
    }
    tap second = tap_at(layer, depth + 1), third = tap_at(layer, depth + 2);
    tap fourth = tap_at(layer, depth + 3);
#pragma unroll
    for (int i = 0; i < INPUT_LOADS; i++)
        values[i] = FOUR(gather_one(layer, input, windows[i], first),
                         gather_one(layer, input, windows[i], second),
                         gather_one(layer, input, windows[i], third),
                         gather_one(layer, input, windows[i], fourth));
}

/* The first `count` of four neighbours, and `otherwise` for the rest. */
INLINE float4 load_some(operand from, int index, int count, float otherwise)
{
    if (from.type == FV_GPU_ABSENT || count <= 0)
        return FOUR(otherwise, otherwise, otherwise, otherwise);
    if (from.in_fours)
        return load_four(from, index);
    return FOUR(load_real(from, index), count > 1 ? load_real(from, index + 1) : otherwise,
                count > 2 ? load_real(from, index + 2) : otherwise,
                count > 3 ? load_real(from, index + 3) : otherwise);
}

INLINE void store_some(operand to, int index, int count, float4 values)
{
    if (to.in_fours) {
        store_four(to, index, values);
        return;
    }
    store_real(to, index, values.x);
    if (count > 1)
        store_real(to, index + 1, values.y);
    if (count > 2)
        store_real(to, index + 2, values.z);
    if (count > 3)
        store_real(to, index + 3, values.w);
}

INLINE operand shifted(operand whole, int elements, int in_fours)
{
    whole.data += (long)elements * (whole.type == FV_GPU_F16 ? 2 : 4);
    whole.in_fours = whole.in_fours && in_fours;
    return whole;
}

typedef struct slab {
    float4 input[INPUT_LOADS], weights[WEIGHT_LOADS];
} slab;

INLINE void fetch_slab(const fv_gpu_gemm *job, operand input, const window *windows,
                       operand weights, int first_column, int start, slab *next)
{
    const fv_gpu_layer *layer = &job->layer;
    gather(layer, input, windows, start + THREAD % (SLAB / 4) * 4, next->input);
    int column = first_column + THREAD % (TILE_COLUMNS / 4) * 4;
    int end = min(start + SLAB, layer->y.taps * layer->x.taps * layer->channels);
#pragma unroll
    for (int i = 0; i < WEIGHT_LOADS; i++) {
        int depth = start + THREAD / (TILE_COLUMNS / 4) + i * DEPTH_AT_ONCE;
        next->weights[i] = load_some(weights, min(depth, end) * job->weight_pitch + column,
                                     depth < end ? layer->filters - column : 0, 0);
    }
}

INLINE void share_slab(const slab *next, LOCAL float *inputs, LOCAL float *weights)
{
#pragma unroll
    for (int i = 0; i < INPUT_LOADS; i++) {
        LOCAL float *at =
            inputs + THREAD % (SLAB / 4) * 4 * INPUT_PITCH + THREAD / (SLAB / 4) + i * ROWS_AT_ONCE;
        at[0] = next->input[i].x;
        at[INPUT_PITCH] = next->input[i].y;
        at[2 * INPUT_PITCH] = next->input[i].z;
        at[3 * INPUT_PITCH] = next->input[i].w;
    }
#pragma unroll
    for (int i = 0; i < WEIGHT_LOADS; i++)
        if (THREAD + i * THREADS < SLAB * TILE_COLUMNS / 4)
            ((LOCAL float4 *)weights)[THREAD + i * THREADS] = next->weights[i];
}

typedef struct block {
    float4 sums[BLOCK_ROWS][BLOCK_COLUMNS / 4];
} block;

INLINE float4 add_product(float a, float4 b, float4 sums)
{
    return FOUR(fma(a, b.x, sums.x), fma(a, b.y, sums.y), fma(a, b.z, sums.z), fma(a, b.w, sums.w));
}

INLINE void multiply_slab(LOCAL const float *inputs, LOCAL const float *weights, block *own)
{
    inputs += THREAD / THREADS_ACROSS * BLOCK_ROWS;
    weights += THREAD % THREADS_ACROSS * 4;
#pragma unroll 4
    for (int depth = 0; depth < SLAB; depth++) {
#pragma unroll
        for (int j = 0; j < BLOCK_COLUMNS / 4; j++) {
            float4 four = *(LOCAL const float4 *)(weights + depth * TILE_COLUMNS + j * FOURS_APART);
#pragma unroll
            for (int i = 0; i < BLOCK_ROWS; i++)
                own->sums[i][j] =
                    add_product(inputs[depth * INPUT_PITCH + i], four, own->sums[i][j]);
        }
    }
}

/* Gives the block's first four sums, and moves the others up. A loop that indexed them would take
 * them out of registers, and an unrolled one would repeat every activation for each of them. */
INLINE float4 pop(block *own)
{
    float4 first = own->sums[0][0];
#pragma unroll
    for (int n = 1; n < BLOCK_ROWS * BLOCK_COLUMNS / 4; n++)
        own->sums[(n - 1) / (BLOCK_COLUMNS / 4)][(n - 1) % (BLOCK_COLUMNS / 4)] =
            own->sums[n / (BLOCK_COLUMNS / 4)][n % (BLOCK_COLUMNS / 4)];
    return first;
}

typedef struct ending {
    operand bias, scale, residual, output;
} ending;

INLINE void write_four(const fv_gpu_layer *layer, const ending *to, int row, int column,
                       float4 sums)
{
    pixel at = pixel_number(row, layer->y.output, layer->x.output);
    int count = layer->filters - column;
    if (at.item >= layer->items || count <= 0)
        return;
    float4 bias = load_some(to->bias, column, count, 0);
    float4 scale = load_some(to->scale, column, count, 1);
    float4 residual = load_some(
        to->residual, offset_in(layer->residual, at.item, at.y, at.x) + column, count, -0.0F);
    fv_gpu_epilogue how = layer->epilogue;
    store_some(to->output, offset_in(layer->output, at.item, at.y, at.x) + column, count,
               FOUR(finish(how, fma(sums.x, scale.x, bias.x), residual.x),
                    finish(how, fma(sums.y, scale.y, bias.y), residual.y),
                    finish(how, fma(sums.z, scale.z, bias.z), residual.z),
                    finish(how, fma(sums.w, scale.w, bias.w), residual.w)));
}

KERNEL(gemm, fv_gpu_gemm job)
{
    SHARED float shared_inputs[SLAB * INPUT_PITCH];
    SHARED float shared_weights[SLAB * TILE_COLUMNS];
    const fv_gpu_layer *layer = &job.layer;
    int rows = layer->items * layer->y.output * layer->x.output;
    pixel tile = pixel_number(GROUP, (rows + TILE_ROWS - 1) / TILE_ROWS,
                              (layer->filters + TILE_COLUMNS - 1) / TILE_COLUMNS);
    int first_row = tile.y * TILE_ROWS, first_column = tile.x * TILE_COLUMNS;
    places product = walk_to(&job.products, tile.item);
    operand input =
        shifted(OPERAND(FV_GPU_LAYER_INPUT), product.at[FV_GPU_PRODUCT_INPUT], job.input_in_fours);
    operand weights = shifted(OPERAND(FV_GPU_LAYER_WEIGHTS), product.at[FV_GPU_PRODUCT_WEIGHTS],
                              job.weights_in_fours);

    window windows[INPUT_LOADS];
#pragma unroll
    for (int i = 0; i < INPUT_LOADS; i++)
        windows[i] = window_of(layer, first_row + THREAD / (SLAB / 4) + i * ROWS_AT_ONCE);
    block own;
#pragma unroll
    for (int n = 0; n < BLOCK_ROWS * BLOCK_COLUMNS / 4; n++)
        own.sums[n / (BLOCK_COLUMNS / 4)][n % (BLOCK_COLUMNS / 4)] = FOUR(0.0F, 0.0F, 0.0F, 0.0F);

    slab next;
    fetch_slab(&job, input, windows, weights, first_column, 0, &next);
    for (int start = 0; start < layer->y.taps * layer->x.taps * layer->channels; start += SLAB) {
        share_slab(&next, shared_inputs, shared_weights);
        BARRIER();
        fetch_slab(&job, input, windows, weights, first_column, start + SLAB, &next);
        multiply_slab(shared_inputs, shared_weights, &own);
        BARRIER();
    }

    /* Only groups have a bias, a scale or a residual, and theirs move as the output does. */
    int shift = product.at[FV_GPU_PRODUCT_OUTPUT];
    ending to = {shifted(OPERAND(FV_GPU_LAYER_BIAS), shift, job.output_in_fours),
                 shifted(OPERAND(FV_GPU_LAYER_SCALE), shift, job.output_in_fours),
                 shifted(OPERAND(FV_GPU_LAYER_RESIDUAL), shift, job.output_in_fours),
                 shifted(OPERAND(FV_GPU_LAYER_OUTPUT), shift, job.output_in_fours)};
#pragma unroll 1
    for (int n = 0; n < BLOCK_ROWS * BLOCK_COLUMNS / 4; n++)
        write_four(
            layer, &to, first_row + THREAD / THREADS_ACROSS * BLOCK_ROWS + n / (BLOCK_COLUMNS / 4),
            first_column + THREAD % THREADS_ACROSS * 4 + n % (BLOCK_COLUMNS / 4) * FOURS_APART,
            pop(&own));
}
