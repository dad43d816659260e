/* What the library knows of a pipeline beyond the public API.
 *
 * The order of colours is no step. Pixels stay in the order that they came in, and grey ones stay
 * grey, until the tensor is written or a step tells the channels apart. */
#ifndef FV_IMAGE_PIPELINE_PIPELINE_H
#define FV_IMAGE_PIPELINE_PIPELINE_H

#include "fovea/pipeline.h"
#include "image/pipeline/geometry.h"
#include "image/stream/write.h"

/* Each step is a level of recursion in a run. */
enum { FV_MAX_STEPS = 256 };

typedef enum fv_step_kind {
    FV_STEP_RESIZE,
    FV_STEP_WINDOW, /* crops and pads */
    FV_STEP_FLIP,
    FV_STEP_GRAY,
    FV_STEP_BRIGHTNESS,
    FV_STEP_CONTRAST,
    FV_STEP_NORMALIZE,
    FV_STEP_CALLBACK
} fv_step_kind;

typedef struct fv_pipeline_step {
    fv_step_kind kind;
    fv_pixel_format format; /* of the picture that the step takes, as the user sees it */
    fv_sample sample;
    fv_framing *framing; /* NULL for a step that keeps the size */
    fv_rectangle given;
    fv_filter filter;
    fv_border border;
    float fill[3]; /* in the order of RGB */
    fv_flip flip;
    float factor;
    fv_normalization normalization;
    fv_transform_callback *transform;
    void *user;
} fv_pipeline_step;

struct fv_pipeline {
    fv_type type;
    fv_picture_layout layout;
    bool fast;
    fv_image_options image;
    const fv_pixel_loops *loops;
    fv_pipeline_step *steps;
    size_t count, capacity;
    fv_pixel_format format; /* after the last step */
    fv_sample sample;
    fv_finisher
        finisher; /* optional, and only for a recipe's steps: they leave levels to the end */
};

/* The caller's options, which may be NULL, over the defaults. */
fv_status fv_pipeline_options_read(const fv_pipeline_options *given, fv_pipeline_options *chosen);

#endif
