/* How pictures become a model's first input. */
#ifndef FV_VISION_INPUT_H
#define FV_VISION_INPUT_H

#include "fovea/builder.h"
#include "fovea/pipeline.h"
#include "recipe/recipe.h"
#include "tensor/shape.h"

typedef struct fv_picture_input {
    fv_type type;
    fv_shape shape; /* at the recipe's size. The batch is the model's, and may be FV_DIM_ANY. */
    fv_picture_layout layout;
    fv_pipeline *pipeline;
} fv_picture_input;

/* Guesses the keys of preprocessing that the recipe leaves open, and checks them all against each
 * other and against the model. The guesses depend on the recipe's head, if it has one. The model
 * decides the options' type and layout. The caller clears the input, after a failure too. */
fv_status fv_picture_input_resolve(const fv_model *model, fv_recipe *recipe,
                                   const fv_pipeline_options *options, fv_picture_input *input);

void fv_picture_input_clear(fv_picture_input *input);

/* The part of that which needs no model. `value` is the graph's input that the pipeline will fill,
 * or NULL. The caller frees the pipeline, after a failure too. */
fv_status fv_pipeline_build(fv_recipe *recipe, const fv_value *value, fv_pipeline_options options,
                            fv_pipeline **pipeline);

#endif
