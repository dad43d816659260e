/* Settles the recipe, and parts the pictures into those to learn from and those to judge by. */
#include "tools/quantize/study.h"

#include "image/supply.h"
#include "vision/guess.h"
#include "vision/head.h"

enum { FEWEST_PICTURES = 8, HELD_OUT_ONE_IN = 4, MOST_HELD_OUT = 64 };

/* Those held out are spread over the list, since neighbours in it tend to be alike. */
static fv_status part_pictures(fv_study *study, const fv_sources *pictures)
{
    size_t count = fv_sources_count(pictures);
    if (count < FEWEST_PICTURES)
        return FV_FAIL(FV_ERROR_ARGUMENT,
                       "too few pictures to calibrate on and to judge by: %zu, where it takes %d "
                       "and 100 would be better",
                       count, FEWEST_PICTURES);
    size_t held = count / HELD_OUT_ONE_IN < MOST_HELD_OUT ? count / HELD_OUT_ONE_IN : MOST_HELD_OUT;
    study->held_out.items = fv_arena_allocate(&study->arena, held, sizeof(char *));
    study->calibration.items = fv_arena_allocate(&study->arena, count - held, sizeof(char *));
    if (!study->held_out.items || !study->calibration.items)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        bool is_held = (i + 1) * held / count > study->held_out.count;
        fv_paths *part = is_held ? &study->held_out : &study->calibration;
        part->items[part->count++] = fv_sources_path(pictures, i);
    }
    return FV_OK;
}

static bool asks_for_head(const fv_recipe *recipe)
{
    fv_key key = FV_KEY_HEAD;
    while (key < FV_KEY_COUNT && !fv_recipe_has(recipe, key))
        key++;
    return key < FV_KEY_COUNT;
}

static fv_status settle_recipe(fv_study *study)
{
    FV_TRY(fv_recipe_combine(study->model, study->options.recipe, &study->recipe));
    fv_predictor_options options;
    fv_predictor_options_init(&options, sizeof options);
    options.recipe = study->options.recipe;
    options.engine = &study->engine;
    fv_predictor *predictor;
    fv_status status = fv_predictor_create(study->model, &options, &predictor);
    if (status == FV_ERROR_MEMORY || (status && asks_for_head(study->recipe)))
        return status;
    if (status) {
        fv_log(FV_LOG_NOTE, "%s; so the raw outputs are compared", fv_last_error());
        return FV_OK;
    }
    study->task = fv_predictor_task(predictor);
    fv_recipe_free(study->recipe);
    status = fv_recipe_create(&study->recipe);
    if (!status)
        status = fv_recipe_merge(study->recipe, fv_predictor_recipe(predictor));
    fv_predictor_free(predictor);
    return status;
}

fv_status fv_study_open(fv_study *study, const fv_model *model, const fv_sources *pictures,
                        const fv_quantize_options *options)
{
    *study = (fv_study){.model = model, .options = options ? *options : (fv_quantize_options){0}};
    if (fv_model_input_count(model) != 1)
        return FV_FAIL(FV_ERROR_UNSUPPORTED,
                       "pictures can calibrate a model of one input, and this has %zu: %s",
                       fv_model_input_count(model), fv_inputs_text(model).text);
    FV_TRY(part_pictures(study, pictures));
    fv_engine_options_init(&study->engine, sizeof study->engine);
    FV_TRY(fv_threads_create(study->options.thread_count, &study->engine.threads));
    FV_TRY(settle_recipe(study));
    FV_TRY(fv_picture_input_resolve(model, study->recipe, NULL, &study->input));
    if (study->task == FV_TASK_ANY)
        fv_recipe_report_guesses(study->recipe, model);
    return FV_OK;
}

void fv_study_clear(fv_study *study)
{
    fv_picture_input_clear(&study->input);
    fv_recipe_free(study->recipe);
    fv_threads_free(study->engine.threads);
    fv_arena_clear(&study->arena);
}

fv_status fv_study_compile(const fv_study *study, const fv_model *model, fv_network *network)
{
    return fv_network_build(network, model, &study->input, &study->engine, 1);
}

fv_status fv_study_run(const fv_study *study, fv_network *network, const char *path)
{
    fv_tensor *slot;
    FV_TRY(fv_batch_slot(network->batch, 0, &slot));
    fv_status status = fv_pipeline_run_file(study->input.pipeline, path, &slot, NULL);
    fv_tensor_free(slot);
    return status ? status : fv_network_run(network);
}

fv_status fv_study_progress(const fv_study *study, const char *what, size_t done, size_t total)
{
    const fv_quantize_options *options = &study->options;
    if (options->progress && !options->progress(options->user, what, done, total))
        return FV_FAIL(FV_ERROR_CANCELLED, "quantising was cancelled");
    return FV_OK;
}
