/* Steps, fitted to one picture. Sizes are worked out from the first step to the last, and then the
 * region that each one needs from the last to the first, so that nothing else is computed. */
#ifndef FV_IMAGE_PIPELINE_PLAN_H
#define FV_IMAGE_PIPELINE_PLAN_H

#include "image/pipeline/pipeline.h"
#include "image/pipeline/source.h"

typedef struct fv_stage {
    const fv_pipeline_step *step;
    fv_size from;
    fv_rectangle frame; /* the size that it gives, and for a window where that is */
} fv_stage;

typedef struct fv_picture_plan {
    fv_arena *arena;
    const fv_pipeline *pipeline;
    fv_source source;
    fv_stage *stages;
    size_t count;
    fv_size size; /* after the last stage */
} fv_picture_plan;

/* Plans the pipeline's steps from `first` up to its end or to a callback, and adds what they do to
 * the placement. */
fv_status fv_picture_plan_make(fv_arena *arena, const fv_pipeline *pipeline, size_t first,
                               fv_source source, fv_placement *placement, fv_picture_plan *plan);

/* The stream of a region of what the first `count` stages give. */
fv_status fv_picture_plan_stream(const fv_picture_plan *plan, size_t count, fv_rectangle region,
                                 fv_stream **stream);

/* The same, but for a last resize, which is planned and left undone; if there is none, a copy is.
 * The stream is of the resampling's reach. */
fv_status fv_picture_plan_before_resize(const fv_picture_plan *plan, size_t count,
                                        fv_rectangle region, fv_resampling *resampling,
                                        fv_stream **stream);

/* Refuses a step's result that has too many pixels to be made. */
fv_status fv_picture_plan_check(const fv_picture_plan *plan, fv_size size);

void fv_placement_stretch(fv_placement *placement, fv_size from, fv_size to);

#endif
