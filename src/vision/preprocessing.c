/* From a recipe to the pipeline that it describes, refusing what cannot be right. */
#include "vision/input.h"

#include "image/codec.h"
#include "image/pipeline/pipeline.h"
#include "vision/guess.h"
#include "vision/levels.h"

#include <math.h>

enum { IMAGENET_SIZE = 224, IMAGENET_RESIZE = 256 };

static fv_status guess_fit(fv_recipe *recipe, fv_size size)
{
    if (fv_recipe_has(recipe, FV_KEY_RESIZE))
        return fv_recipe_guess(recipe, FV_KEY_FIT, "crop");
    if (fv_recipe_has(recipe, FV_KEY_PAD))
        return fv_recipe_guess(recipe, FV_KEY_FIT, "letterbox");
    if (!fv_recipe_is_like_imagenet(recipe) || size.width != size.height)
        return fv_recipe_guess(recipe, FV_KEY_FIT, "stretch");
    fv_phrase resize = {0};
    fv_phrase_append(&resize, "%ld", lround((double)size.width * IMAGENET_RESIZE / IMAGENET_SIZE));
    FV_TRY(fv_recipe_guess(recipe, FV_KEY_FIT, "crop"));
    return fv_recipe_guess(recipe, FV_KEY_RESIZE, resize.text);
}

static fv_status check_belongs(const fv_recipe *recipe, fv_key key, bool is_used)
{
    if (!fv_recipe_has(recipe, key) || is_used)
        return FV_OK;
    return FV_FAIL(FV_ERROR_ARGUMENT, "%s has no meaning with %s", fv_recipe_cite(recipe, key).text,
                   fv_recipe_cite(recipe, FV_KEY_FIT).text);
}

static fv_status resolve_fit(fv_recipe *recipe)
{
    fv_size size = fv_recipe_size(recipe, FV_KEY_SIZE);
    if (!fv_recipe_has(recipe, FV_KEY_FIT))
        FV_TRY(guess_fit(recipe, size));
    fv_fit fit = recipe->settings[FV_KEY_FIT].choice;
    FV_TRY(check_belongs(recipe, FV_KEY_RESIZE, fit == FV_FIT_CROP));
    FV_TRY(check_belongs(recipe, FV_KEY_PAD, fv_fit_is_letterbox(fit)));
    if (fv_fit_is_letterbox(fit))
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_PAD, "114"));
    FV_TRY(fv_recipe_guess(recipe, FV_KEY_FILTER, "bilinear"));
    if (!fv_recipe_has(recipe, FV_KEY_RESIZE))
        return FV_OK;

    fv_size resize = fv_recipe_size(recipe, FV_KEY_RESIZE);
    if (resize.width < size.width || resize.height < size.height)
        return FV_FAIL(FV_ERROR_ARGUMENT, "%s is too small to crop %s from",
                       fv_recipe_cite(recipe, FV_KEY_RESIZE).text,
                       fv_recipe_cite(recipe, FV_KEY_SIZE).text);
    return FV_OK;
}

static fv_status append_fit(const fv_recipe *recipe, const float *pad, fv_pipeline *pipeline)
{
    fv_size size = fv_recipe_size(recipe, FV_KEY_SIZE),
            resize = fv_recipe_size(recipe, FV_KEY_RESIZE);
    size_t width = (size_t)size.width, height = (size_t)size.height;
    fv_filter filter = recipe->settings[FV_KEY_FILTER].choice;
    fv_fit fit = recipe->settings[FV_KEY_FIT].choice;
    if (fit == FV_FIT_STRETCH)
        return fv_pipeline_resize(pipeline, width, height, filter);
    if (fv_fit_is_letterbox(fit)) {
        fv_anchor anchor = fit == FV_FIT_LETTERBOX ? FV_ANCHOR_CENTER : FV_ANCHOR_TOP_LEFT;
        return fv_pipeline_letterbox(pipeline, width, height, filter, anchor, pad);
    }
    if (!fv_recipe_has(recipe, FV_KEY_RESIZE))
        return fv_pipeline_resized_crop(pipeline, width, height, filter);
    if (recipe->settings[FV_KEY_RESIZE].count == 1)
        FV_TRY(fv_pipeline_resize_short_side(pipeline, (size_t)resize.width, filter));
    else
        FV_TRY(fv_pipeline_resize(pipeline, (size_t)resize.width, (size_t)resize.height, filter));
    return fv_pipeline_center_crop(pipeline, width, height);
}

fv_status fv_pipeline_build(fv_recipe *recipe, const fv_value *value, fv_pipeline_options options,
                            fv_pipeline **pipeline)
{
    fv_image_options image;
    FV_TRY(fv_image_options_read(options.image, &image));
    FV_TRY(fv_recipe_default(recipe, FV_KEY_EXIF, image.apply_orientation ? "apply" : "ignore"));
    image.apply_orientation = fv_recipe_is(recipe, FV_KEY_EXIF, FV_EXIF_APPLY);
    options.image = &image;
    if (fv_recipe_has(recipe, FV_KEY_LAYOUT))
        options.layout = recipe->settings[FV_KEY_LAYOUT].choice;
    FV_TRY(fv_recipe_guess(recipe, FV_KEY_COLOR, "rgb"));
    FV_TRY(resolve_fit(recipe));
    fv_levels levels;
    FV_TRY(fv_levels_resolve(recipe, options.type, value, &levels));

    fv_pixel_format color = recipe->settings[FV_KEY_COLOR].choice;
    FV_TRY(fv_pipeline_create(&options, pipeline));
    FV_TRY(fv_pipeline_color(*pipeline, color));
    FV_TRY(append_fit(recipe, levels.pad, *pipeline));
    if (levels.raw)
        return FV_OK;
    return fv_pipeline_normalize(*pipeline, levels.scale, levels.mean, levels.deviation,
                                 fv_pixel_channels(color));
}

fv_status fv_pipeline_from_recipe(const fv_recipe *recipe, const fv_pipeline_options *options,
                                  fv_pipeline **pipeline)
{
    *pipeline = NULL;
    fv_pipeline_options chosen;
    FV_TRY(fv_pipeline_options_read(options, &chosen));
    if (!fv_recipe_has(recipe, FV_KEY_SIZE))
        return FV_FAIL(FV_ERROR_ARGUMENT, "the recipe must give a size");
    fv_recipe completed = {0};
    fv_status status = fv_recipe_merge(&completed, recipe);
    if (!status)
        status = fv_pipeline_build(&completed, NULL, chosen, pipeline);
    if (status) {
        fv_pipeline_free(*pipeline);
        *pipeline = NULL;
    }
    fv_arena_clear(&completed.arena);
    return status;
}
