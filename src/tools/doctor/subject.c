/* A predictor, or the parts of one that come before the head. */
#include "tools/doctor/subject.h"

#include "image/codec.h"
#include "vision/guess.h"

#include <string.h>

typedef struct headless {
    fv_picture_input input;
    fv_network network;
} headless;

static void release_headless(void *object)
{
    headless *parts = object;
    fv_network_clear(&parts->network);
    fv_picture_input_clear(&parts->input);
}

static void release_predictor(void *predictor)
{
    fv_predictor_free(predictor);
}

static fv_status resolve(fv_arena *arena, const fv_model *model, const fv_recipe *given,
                         fv_recipe **recipe, fv_picture_input *input)
{
    FV_TRY(fv_arena_recipe(arena, fv_model_recipe(model), recipe));
    if (given)
        FV_TRY(fv_recipe_merge(*recipe, given));
    fv_status status = fv_head_guess(model, given, FV_TASK_ANY, *recipe);
    if (!status)
        status = fv_picture_input_resolve(model, *recipe, NULL, input);
    if (status)
        fv_error_prefix("%s", fv_model_name(model));
    return status;
}

fv_status fv_resolve_recipe(fv_arena *arena, const fv_model *model, const fv_recipe *given,
                            fv_recipe **recipe)
{
    fv_picture_input input = {0};
    fv_status status = resolve(arena, model, given, recipe, &input);
    fv_picture_input_clear(&input);
    return status;
}

static fv_status open_predictor(fv_arena *arena, const fv_model *model,
                                const fv_doctor_setup *setup, fv_subject *subject)
{
    fv_predictor_options options;
    fv_predictor_options_init(&options, sizeof options);
    options.recipe = setup->recipe;
    options.engine = setup->engine;
    options.image = setup->image;
    FV_TRY(fv_predictor_create(model, &options, &subject->predictor));
    subject->recipe = subject->predictor->recipe;
    subject->pipeline = subject->predictor->input.pipeline;
    subject->network = &subject->predictor->network;
    return fv_arena_defer(arena, release_predictor, subject->predictor);
}

/* A guessed head may turn out not to suit the model, which can still be examined without one. */
static bool does_without_head(const fv_recipe *recipe, fv_status status)
{
    return status != FV_ERROR_MEMORY && status != FV_ERROR_ARGUMENT &&
           !strcmp(recipe->settings[FV_KEY_HEAD].origin, FV_ORIGIN_GUESS);
}

fv_status fv_subject_open(fv_arena *arena, const fv_model *model, const fv_doctor_setup *setup,
                          fv_subject *subject)
{
    *subject = (fv_subject){0};
    headless *parts = fv_arena_allocate(arena, 1, sizeof *parts);
    if (!parts)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_arena_defer(arena, release_headless, parts));
    fv_recipe *recipe;
    FV_TRY(resolve(arena, model, setup->recipe, &recipe, &parts->input));
    FV_TRY(fv_image_options_read(setup->image, &subject->image));
    subject->image.apply_orientation = fv_recipe_is(recipe, FV_KEY_EXIF, FV_EXIF_APPLY);

    /* The predictor also has the words for a model of several inputs. */
    bool has_more_inputs = fv_model_input_count(model) > 1;
    if (fv_recipe_has(recipe, FV_KEY_HEAD) || has_more_inputs) {
        fv_status status = open_predictor(arena, model, setup, subject);
        if (!status || has_more_inputs || !does_without_head(recipe, status))
            return status;
        fv_log(FV_LOG_WARNING, "going on without a head: %s", fv_last_error());
    }
    subject->recipe = recipe;
    subject->pipeline = parts->input.pipeline;
    subject->network = &parts->network;
    return fv_network_build(&parts->network, model, &parts->input, setup->engine, 1);
}

static fv_status run_headless(const fv_subject *subject, const fv_image *image)
{
    fv_tensor *slot;
    FV_TRY(fv_batch_slot(subject->network->batch, 0, &slot));
    fv_status status = fv_pipeline_run(subject->pipeline, image, &slot, NULL);
    fv_tensor_free(slot);
    return status ? status : fv_network_run(subject->network);
}

fv_status fv_subject_run(fv_arena *arena, const fv_subject *subject, const fv_image *image,
                         const fv_results **results)
{
    *results = NULL;
    if (!subject->predictor)
        return run_headless(subject, image);
    subject->network->is_examined = true;
    fv_results *made;
    FV_TRY(fv_predictor_run(subject->predictor, image, &made));
    FV_TRY(fv_arena_keep_results(arena, made));
    *results = made;
    return FV_OK;
}

static void release_image(void *image)
{
    fv_image_free(image);
}

fv_status fv_arena_keep_image(fv_arena *arena, fv_image *image)
{
    return fv_arena_defer(arena, release_image, image);
}

fv_status fv_arena_read_image(fv_arena *arena, const char *path, const fv_image_options *options,
                              fv_image **image)
{
    FV_TRY(fv_image_read(path, options, image));
    return fv_arena_keep_image(arena, *image);
}
