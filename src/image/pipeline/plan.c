/* The forward half of a plan: sizes, the placement, and how far a JPEG may shrink. */
#include "image/pipeline/plan.h"

#include "base/text.h"
#include "image/stream/resample.h"

#include <inttypes.h>

/* Also the limit for a side that is never made whole, as when a thin strip is scaled and cropped.
 */
enum { MAX_STEP_PIXELS = 1 << 28 };

static fv_status refuse_size(fv_size size, uint64_t limit)
{
    return FV_FAIL(FV_ERROR_LIMIT,
                   "a transform would give %" PRId64 "x%" PRId64 ", over the limit of %s pixels",
                   size.width, size.height, fv_count_text(limit).text);
}

fv_status fv_picture_plan_check(const fv_picture_plan *plan, fv_size size)
{
    uint64_t raised = plan->pipeline->image.max_pixels;
    uint64_t limit = raised > MAX_STEP_PIXELS ? raised : MAX_STEP_PIXELS;
    return (uint64_t)(size.width * size.height) > limit ? refuse_size(size, limit) : FV_OK;
}

void fv_placement_stretch(fv_placement *placement, fv_size from, fv_size to)
{
    placement->x_scale *= (double)from.width / (double)to.width;
    placement->y_scale *= (double)from.height / (double)to.height;
}

static void place(const fv_stage *stage, fv_placement *placement)
{
    const fv_pipeline_step *step = stage->step;
    fv_rectangle frame = stage->frame;
    if (step->kind == FV_STEP_RESIZE)
        fv_placement_stretch(placement, stage->from, (fv_size){frame.width, frame.height});
    placement->x_offset += (double)frame.x * placement->x_scale;
    placement->y_offset += (double)frame.y * placement->y_scale;
    if (step->kind == FV_STEP_FLIP && step->flip == FV_FLIP_HORIZONTAL) {
        placement->x_offset += (double)frame.width * placement->x_scale;
        placement->x_scale = -placement->x_scale;
    } else if (step->kind == FV_STEP_FLIP) {
        placement->y_offset += (double)frame.height * placement->y_scale;
        placement->y_scale = -placement->y_scale;
    }
}

/* A JPEG may shrink if a resize is the first step to care where pixels are, and no further than to
 * that resize's result. A nearest filter promises the picture's own values, which that would break.
 */
static int64_t choose_reduction(const fv_picture_plan *plan)
{
    const fv_stage *stage = plan->stages, *end = stage + plan->count;
    while (stage < end && !stage->step->framing && stage->step->kind != FV_STEP_FLIP &&
           stage->step->kind != FV_STEP_CONTRAST)
        stage++;
    if (stage == end || stage->step->kind != FV_STEP_RESIZE ||
        fv_filter_is_nearest(stage->step->filter))
        return 1;
    int64_t reduction = FV_MAX_JPEG_REDUCTION;
    while (reduction > 1 && (stage->from.width < reduction * stage->frame.width ||
                             stage->from.height < reduction * stage->frame.height))
        reduction /= 2;
    return reduction;
}

fv_status fv_picture_plan_make(fv_arena *arena, const fv_pipeline *pipeline, size_t first,
                               fv_source source, fv_placement *placement, fv_picture_plan *plan)
{
    *plan = (fv_picture_plan){arena, pipeline, source, .size = source.size};
    plan->stages = fv_arena_allocate(arena, pipeline->count - first, sizeof *plan->stages);
    if (!plan->stages)
        return FV_ERROR_MEMORY;
    for (size_t i = first; i < pipeline->count && pipeline->steps[i].kind != FV_STEP_CALLBACK;
         i++) {
        const fv_pipeline_step *step = &pipeline->steps[i];
        fv_stage *stage = &plan->stages[plan->count++];
        *stage = (fv_stage){step, plan->size, {0, 0, plan->size.width, plan->size.height}};
        if (step->framing)
            stage->frame = step->framing(step->given, plan->size);
        plan->size = (fv_size){stage->frame.width, stage->frame.height};
        if (fv_max(plan->size.width, plan->size.height) > MAX_STEP_PIXELS)
            return refuse_size(plan->size, MAX_STEP_PIXELS);
        place(stage, placement);
    }
    if (pipeline->fast && source.jpeg)
        plan->source.reduction = choose_reduction(plan);
    return FV_OK;
}
