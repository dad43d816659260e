/* A detector's input: its size, and the pixels that it probably expects. */
#ifndef FV_VISION_BOXES_INPUT_H
#define FV_VISION_BOXES_INPUT_H

#include "image/pipeline/pipeline.h"
#include "model/model.h"

/* The input's own, or else what the model says of itself. Sides that neither gives are below 1. */
fv_size fv_expected_size(const fv_model *model);

/* Guesses a family's preprocessing, but for what the graph is seen to do itself. */
fv_status fv_guess_detector_input(fv_recipe *recipe, const fv_model *model, const char *preset);

#endif
