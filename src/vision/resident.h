/* A predictor's run on a GPU: pictures are finished there, and a detector's outputs stay there. */
#ifndef FV_VISION_RESIDENT_H
#define FV_VISION_RESIDENT_H

#include "backend/gpu/picture.h"
#include "image/pipeline/pipeline.h"
#include "vision/head.h"

/* How one batch is run. It points into itself, and must not be copied. */
typedef struct fv_residence {
    fv_pipeline pipeline; /* the predictor's, perhaps with a finisher */
    fv_gpu_painter painter;
    bool keeps_outputs; /* for the head's `decode_on_gpu` */
} fv_residence;

/* For a network that has been begun. Whatever cannot stay on a GPU takes the usual way. */
fv_status fv_residence_plan(fv_network *network, const fv_head *head, const fv_pipeline *pipeline,
                            fv_residence *residence);

/* As fv_network_run. */
fv_status fv_residence_run(const fv_residence *residence, fv_network *network);

#endif
