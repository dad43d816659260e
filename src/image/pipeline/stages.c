/* The backward half of a plan. Each stage asks those before it for the region that it needs, and
 * puts its own stream on top. */
#include "image/pipeline/plan.h"

#include "image/stream/resample.h"

typedef fv_status stage_opener(const fv_picture_plan *plan, size_t index, fv_rectangle region,
                               fv_stream **stream);

static bool is_first_resize(const fv_picture_plan *plan, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (plan->stages[i].step->kind == FV_STEP_RESIZE)
            return false;
    return true;
}

static fv_status open_reach(const fv_picture_plan *plan, size_t index, fv_rectangle region,
                            fv_resampling *resampling, fv_stream **stream)
{
    const fv_stage *stage = &plan->stages[index];
    fv_axis_change columns = {stage->from.width, stage->frame.width, region.x, region.width, 1};
    fv_axis_change rows = {stage->from.height, stage->frame.height, region.y, region.height, 1};
    if (is_first_resize(plan, index)) {
        columns.reduction = rows.reduction = plan->source.reduction;
        fv_source_leads(&plan->source, &columns.lead, &rows.lead);
    }
    FV_TRY(fv_resampling_plan(plan->arena, plan->pipeline->loops, stage->step->filter,
                              stage->step->sample, columns, rows, resampling));
    return fv_picture_plan_stream(plan, index, resampling->reach, stream);
}

static fv_status open_resize(const fv_picture_plan *plan, size_t index, fv_rectangle region,
                             fv_stream **stream)
{
    fv_resampling resampling;
    FV_TRY(open_reach(plan, index, region, &resampling, stream));
    return fv_stream_resample(plan->arena, &resampling, stream);
}

fv_status fv_picture_plan_before_resize(const fv_picture_plan *plan, size_t count,
                                        fv_rectangle region, fv_resampling *resampling,
                                        fv_stream **stream)
{
    if (count && plan->stages[count - 1].step->kind == FV_STEP_RESIZE)
        return open_reach(plan, count - 1, region, resampling, stream);
    FV_TRY(fv_resampling_plan(
        plan->arena, plan->pipeline->loops, FV_FILTER_NEAREST, FV_SAMPLE_LEVEL,
        (fv_axis_change){region.width, region.width, 0, region.width, 1},
        (fv_axis_change){region.height, region.height, 0, region.height, 1}, resampling));
    return fv_picture_plan_stream(plan, count, region, stream);
}

static int64_t wrap(int64_t index, int64_t period)
{
    return (index % period + period) % period;
}

/* The pixel that a border shows at `index`, of an axis of `length`. */
static int64_t find_pixel(fv_border border, int64_t index, int64_t length)
{
    if (index >= 0 && index < length)
        return index;
    if (border == FV_BORDER_CONSTANT)
        return FV_FILL;
    if (border == FV_BORDER_CIRCULAR)
        return wrap(index, length);
    if (border == FV_BORDER_REPLICATE || length == 1)
        return fv_clamp(index, 0, length - 1);
    int64_t period = 2 * (length - 1), folded = wrap(index, period);
    return fv_min(folded, period - folded);
}

/* An axis of a window or a flip. The caller gives the first five fields. */
typedef struct axis_window {
    int64_t length, start, count;
    fv_border border;
    bool reversed;
    fv_index_map map;
    int64_t begin, end; /* of what is read, which is a pixel at least */
} axis_window;

static fv_status map_axis(fv_arena *arena, axis_window *axis)
{
    int64_t *indices = fv_arena_allocate(arena, (size_t)axis->count, sizeof *indices);
    if (!indices)
        return FV_ERROR_MEMORY;
    int64_t least = axis->length - 1, greatest = 0;
    for (int64_t i = 0; i < axis->count; i++) {
        int64_t index = axis->reversed ? axis->length - 1 - (axis->start + i) : axis->start + i;
        indices[i] = find_pixel(axis->border, index, axis->length);
        if (indices[i] != FV_FILL) {
            least = fv_min(least, indices[i]);
            greatest = fv_max(greatest, indices[i]);
        }
    }
    axis->begin = fv_min(least, greatest);
    axis->end = greatest + 1;
    for (int64_t i = 0; i < axis->count; i++)
        indices[i] -= indices[i] == FV_FILL ? 0 : axis->begin;
    axis->map = (fv_index_map){indices, axis->count};
    return FV_OK;
}

static bool is_inside(const axis_window *axis)
{
    return !axis->reversed && axis->start >= 0 && axis->start + axis->count <= axis->length;
}

static bool is_uniform(const float *places)
{
    return places[0] == places[1] && places[1] == places[2];
}

/* A colour picture may be streaming as grey, which will not do for numbers that differ by channel.
 */
static fv_status give_channels(const fv_picture_plan *plan, fv_stream **stream)
{
    if ((*stream)->form.format != FV_PIXEL_GRAY)
        return FV_OK;
    return fv_stream_convert(plan->arena, plan->pipeline->loops, FV_PIXEL_RGB, stream);
}

static fv_status open_window(const fv_picture_plan *plan, size_t index, fv_rectangle region,
                             fv_stream **stream)
{
    const fv_stage *stage = &plan->stages[index];
    const fv_pipeline_step *step = stage->step;
    bool flips = step->kind == FV_STEP_FLIP;
    region.x += stage->frame.x;
    region.y += stage->frame.y;
    axis_window columns = {stage->from.width, region.x, region.width, step->border,
                           flips && step->flip == FV_FLIP_HORIZONTAL};
    axis_window rows = {stage->from.height, region.y, region.height, step->border,
                        flips && step->flip == FV_FLIP_VERTICAL};
    if (is_inside(&columns) && is_inside(&rows))
        return fv_picture_plan_stream(plan, index, region, stream);
    FV_TRY(map_axis(plan->arena, &columns));
    FV_TRY(map_axis(plan->arena, &rows));
    fv_rectangle reach = {columns.begin, rows.begin, columns.end - columns.begin,
                          rows.end - rows.begin};
    FV_TRY(fv_picture_plan_stream(plan, index, reach, stream));
    if (!is_uniform(step->fill))
        FV_TRY(give_channels(plan, stream));
    return fv_stream_gather(plan->arena, columns.map, rows.map, step->fill, stream);
}

static fv_status open_gray(const fv_picture_plan *plan, size_t index, fv_rectangle region,
                           fv_stream **stream)
{
    FV_TRY(fv_picture_plan_stream(plan, index, region, stream));
    return fv_stream_convert(plan->arena, plan->pipeline->loops, FV_PIXEL_GRAY, stream);
}

static fv_status open_brightness(const fv_picture_plan *plan, size_t index, fv_rectangle region,
                                 fv_stream **stream)
{
    FV_TRY(fv_picture_plan_stream(plan, index, region, stream));
    return fv_stream_amplify(plan->arena, 0, plan->stages[index].step->factor, stream);
}

/* The mean is the whole picture's, whatever part of it is wanted. */
static fv_status open_contrast(const fv_picture_plan *plan, size_t index, fv_rectangle region,
                               fv_stream **stream)
{
    const fv_stage *stage = &plan->stages[index];
    fv_raster whole;
    float mean;
    FV_TRY(fv_picture_plan_stream(plan, index, stage->frame, stream));
    FV_TRY(fv_stream_hold(plan->arena, *stream, &whole));
    FV_TRY(fv_raster_mean(plan->arena, plan->pipeline->loops, whole, &mean));
    FV_TRY(fv_raster_stream(plan->arena, fv_raster_crop(whole, region), stream));
    return fv_stream_amplify(plan->arena, mean, stage->step->factor, stream);
}

static fv_status open_normalize(const fv_picture_plan *plan, size_t index, fv_rectangle region,
                                fv_stream **stream)
{
    const fv_normalization *how = &plan->stages[index].step->normalization;
    FV_TRY(fv_picture_plan_stream(plan, index, region, stream));
    if (!is_uniform(how->mean) || !is_uniform(how->deviation))
        FV_TRY(give_channels(plan, stream));
    return fv_stream_normalize(plan->arena, how, stream);
}

static stage_opener *const openers[] = {
    [FV_STEP_RESIZE] = open_resize,         [FV_STEP_WINDOW] = open_window,
    [FV_STEP_FLIP] = open_window,           [FV_STEP_GRAY] = open_gray,
    [FV_STEP_BRIGHTNESS] = open_brightness, [FV_STEP_CONTRAST] = open_contrast,
    [FV_STEP_NORMALIZE] = open_normalize,
};

fv_status fv_picture_plan_stream(const fv_picture_plan *plan, size_t count, fv_rectangle region,
                                 fv_stream **stream)
{
    if (!count)
        return fv_source_stream(plan->arena, &plan->source, region, stream);
    FV_TRY(fv_picture_plan_check(plan, (fv_size){region.width, region.height}));
    return openers[plan->stages[count - 1].step->kind](plan, count - 1, region, stream);
}
