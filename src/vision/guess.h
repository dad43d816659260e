/* Filling in what a recipe leaves open, so that the user can be told. */
#ifndef FV_VISION_GUESS_H
#define FV_VISION_GUESS_H

#include "image/stream/stream.h"
#include "model/model.h"
#include "recipe/recipe.h"

/* A copy of the model's recipe with `given`, which may be NULL, laid over it. The caller frees it,
 * after a failure too. */
fv_status fv_recipe_combine(const fv_model *model, const fv_recipe *given, fv_recipe **recipe);

/* The value of `size`, `resize` or `tile`; zeros if it is unset. */
static inline fv_size fv_recipe_size(const fv_recipe *recipe, fv_key key)
{
    const double *sides = recipe->settings[key].numbers;
    return (fv_size){(int64_t)sides[0], (int64_t)sides[1]};
}

/* Sets a key that is unset. */
fv_status fv_recipe_guess(fv_recipe *recipe, fv_key key, const char *value);

/* Sets a key that is unset to its default, which is no guess. */
fv_status fv_recipe_default(fv_recipe *recipe, fv_key key, const char *value);

/* Sets a key that is unset, or that only a preset has set: a preset does not know the model. */
fv_status fv_recipe_adapt(fv_recipe *recipe, fv_key key, const char *value);

/* Whether none of `scale`, `mean` and `std` is set. */
bool fv_recipe_levels_are_open(const fv_recipe *recipe);

/* Guesses a preset's preprocessing where it is open. Keys that belong together, such as `scale`,
 * `mean` and `std`, are guessed only if all of them are open. */
fv_status fv_recipe_guess_preset(fv_recipe *recipe, const fv_model *model, const char *preset);

/* Whether it is for a classifier of colour pictures, which most likely saw them as ImageNet's do.
 */
bool fv_recipe_is_like_imagenet(const fv_recipe *recipe);

/* Lists the guesses in one note, if there are any. */
void fv_recipe_report_guesses(const fv_recipe *recipe, const fv_model *model);

#endif
