/* The host works out the same taps and the same table of levels as for its own streams. */
#include "backend/gpu/picture.h"

#include <stdlib.h>
#include <string.h>

enum { SPAN_INTS = sizeof(fv_gpu_span) / sizeof(int32_t) };

typedef struct table {
    int32_t *items;
    size_t count;
} table;

static int32_t bits_of(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static size_t ints_for(const fv_pass_plan *pass)
{
    size_t count = 0;
    for (int64_t i = 0; i < pass->count; i++)
        count += SPAN_INTS + (size_t)pass->taps[i].count;
    return count;
}

/* Picking a pixel is Pillow's arithmetic with one weight of 1. */
static int32_t weight_of(const fv_pass_plan *pass, bool picks, const fv_taps *taps, int64_t tap)
{
    if (picks)
        return 1 << FV_WEIGHT_BITS;
    return pass->arithmetic == FV_ARITHMETIC_FLOAT
               ? bits_of((float)taps->weights[tap])
               : fv_weight_fix(pass->arithmetic, taps->weights[tap]);
}

static int add_pass(table *all, const fv_pass_plan *pass, bool skipped)
{
    bool picks = skipped || pass->arithmetic == FV_ARITHMETIC_COPY;
    size_t spans = all->count;
    all->count += (size_t)pass->count * SPAN_INTS;
    for (int64_t i = 0; i < pass->count; i++) {
        const fv_taps *taps = &pass->taps[i];
        fv_gpu_span span = {(int)taps->first, (int)taps->count, (int)all->count};
        memcpy(all->items + spans + i * SPAN_INTS, &span, sizeof span);
        for (int64_t tap = 0; tap < taps->count; tap++)
            all->items[all->count++] = weight_of(pass, picks, taps, tap);
    }
    return (int)spans;
}

static void add_levels(table *all, const fv_last_steps *steps, fv_gpu_picture *job)
{
    const fv_destination *destination = steps->destination;
    for (size_t channel = 0; channel < (size_t)job->channels; channel++) {
        job->samples[channel] =
            (int)fv_destination_sample(destination, steps->source.form.format, channel);
        float fill = destination->fill[fv_rgb_place(destination->format, channel)];
        for (int level = 0; level <= FV_GPU_LEVELS; level++)
            all->items[all->count++] = bits_of(fv_destination_value(
                destination, channel, level < FV_GPU_LEVELS ? (float)level : fill));
    }
}

static fv_status describe(fv_arena *arena, const fv_last_steps *steps, const fv_view *pixels,
                          fv_gpu_picture *job, table *all)
{
    const fv_resampling *resize = steps->resampling;
    const fv_destination *destination = steps->destination;
    const int64_t *dims = destination->planes.shape.dims, *strides = destination->planes.strides;
    fv_arithmetic arithmetic = resize->across.arithmetic;
    *job = (fv_gpu_picture){
        .across = {0, (int)pixels->shape.dims[1], (int)pixels->strides[1], (int)destination->left,
                   (int)resize->across.count},
        .down = {0, (int)pixels->shape.dims[0], (int)pixels->strides[0], (int)destination->top,
                 (int)resize->down.count},
        .arithmetic = arithmetic == FV_ARITHMETIC_FLOAT    ? FV_GPU_IN_FLOATS
                      : arithmetic == FV_ARITHMETIC_OPENCV ? FV_GPU_AS_OPENCV
                                                           : FV_GPU_AS_PILLOW,
        .goes_down_first = resize->goes_down_first,
        .factor = resize->factor,
        .channels = (int)dims[0],
        .height = (int)dims[1],
        .width = (int)dims[2],
        .channel_stride = (int)strides[0],
        .row_stride = (int)strides[1],
        .column_stride = (int)strides[2],
    };
    size_t count = (size_t)job->channels * (FV_GPU_LEVELS + 1) + ints_for(&resize->across) +
                   ints_for(&resize->down);
    *all = (table){fv_arena_allocate(arena, count, sizeof *all->items)};
    if (!all->items)
        return FV_ERROR_MEMORY;
    add_levels(all, steps, job);
    job->across.spans = add_pass(all, &resize->across, resize->skips_across);
    job->down.spans = add_pass(all, &resize->down, resize->skips_down);
    return FV_OK;
}

/* The bytes from the lowest of a view's to the highest, and where the first is among them. */
static size_t extent_of(const fv_view *view, int64_t *first)
{
    int64_t size = 1;
    *first = 0;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        int64_t reach = (view->shape.dims[axis] - 1) * view->strides[axis];
        size += llabs(reach);
        *first -= reach < 0 ? reach : 0;
    }
    return (size_t)size;
}

/* A picture goes up as it lies, turned or not, unless it is a narrow part of a wide one. */
static fv_status gather_pixels(fv_arena *arena, fv_raster raster, fv_view *pixels)
{
    fv_shape shape = FV_SHAPE(raster.form.size.height, raster.form.size.width,
                              (int64_t)fv_pixel_channels(raster.form.format));
    *pixels =
        (fv_view){(void *)raster.corner, FV_TYPE_U8, shape, {raster.y_step, raster.x_step, 1}};
    int64_t first;
    size_t size = fv_view_bytes(pixels);
    if (extent_of(pixels, &first) <= 2 * size && llabs(raster.y_step) <= INT32_MAX)
        return FV_OK;
    fv_view dense = fv_view_dense(fv_arena_allocate(arena, size, 1), FV_TYPE_U8, &shape);
    if (!dense.data)
        return FV_ERROR_MEMORY;
    fv_view_copy(&dense, pixels);
    *pixels = dense;
    return FV_OK;
}

fv_status fv_gpu_finish_picture(void *painter, fv_arena *arena, const fv_last_steps *steps)
{
    const fv_gpu_painter *self = painter;
    const fv_gpu_driver *driver = self->gpu->driver;
    fv_view pixels;
    fv_gpu_picture job;
    table all;
    FV_TRY(gather_pixels(arena, steps->source, &pixels));
    FV_TRY(describe(arena, steps, &pixels, &job, &all));
    int64_t first, table_bytes = (int64_t)(all.count * sizeof *all.items);
    size_t size = extent_of(&pixels, &first);
    if ((size_t)table_bytes + size > self->staging->size)
        FV_TRY(driver->finish(self->queue));
    FV_TRY(fv_gpu_reserve_more(self->gpu, (size_t)table_bytes + size, self->staging));
    fv_gpu_address start = {self->staging->memory}, bytes = {start.memory, table_bytes};
    FV_TRY(driver->upload(self->queue, start, all.items, (size_t)table_bytes));
    FV_TRY(driver->upload(self->queue, bytes, (const uint8_t *)pixels.data - first, size));

    const fv_view *planes = &steps->destination->planes;
    fv_gpu_address target = self->twin;
    target.offset += (const char *)planes->data - (const char *)self->tensor;
    bytes.offset += first;
    fv_gpu_launch launch = {.parameters = &job, .parameter_bytes = sizeof job};
    fv_gpu_bind(&launch, 0, target, planes->type);
    fv_gpu_bind(&launch, 1, bytes, FV_TYPE_U8);
    fv_gpu_bind(&launch, 2, start, FV_TYPE_I32);
    return fv_gpu_run(self->gpu, self->queue, FV_GPU_PICTURE, fv_view_count(planes), &launch);
}
