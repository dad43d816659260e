/* From the common flags to a recipe, a model, an engine or a predictor. */
#include "session.h"

#include "interrupt.h"
#include "shapes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

common_flags flags;

const option engine_options[] = {
    {"--weights", .value = "PATH", .help = "of a Darknet or OpenVINO model, if not beside it",
     .text = &flags.weights},
    {"--device", .value = DEVICES, .help = "cpu unless given; `fovea devices` lists them",
     .choice = &flags.device},
    {"--threads", .value = "N", .help = "one for each usable core unless given",
     .count = &flags.threads},
    {"--batch", .value = "N", .help = "items in one inference", .count = &flags.batch},
    {"--shape", .value = "[NAME=]DIMS", .help = "an input's shape, such as 1x3x224x224",
     .values = &flags.shapes},
    {"--cache", .value = "DIR", .help = "keep packed weights there, to load faster next time",
     .text = &flags.cache},
    {"--favor-memory", .help = "use less memory for weights, and run slower",
     .flag = &flags.favor_memory},
    {"--precision", .value = PRECISIONS,
     .help = "f16 halves the weights' memory; for int8, see quantize", .choice = &flags.precision},
    {"--skip-passes", .value = "NAMES", .help = "optimisations to leave out, by commas, or all",
     .text = &flags.skip_passes},
    {0},
};

const option random_weights_options[] = {
    {"--random-weights", .help = "make up seeded weights for a Darknet cfg",
     .flag = &flags.random_weights},
    {0},
};

outcome check_flags(fv_status status)
{
    outcome result = check(status);
    return status == FV_ERROR_ARGUMENT ? WRONG_USAGE : result;
}

const char *flag_for_models(const char *const *allowed)
{
    for (const option *row = engine_options; row->name; row++)
        if (row->count != &flags.threads && option_is_given(row))
            return row->name;
    if (flags.recipe || flags.fast)
        return flags.recipe ? "--recipe" : "--fast";
    for (size_t i = 0; i < flags.recipe_settings.count; i += 2)
        if (!is_among(flags.recipe_settings.items[i], allowed))
            return flags.recipe_settings.items[i];
    return NULL;
}

fv_image_options image_settings(void)
{
    fv_image_options options;
    fv_image_options_init(&options, sizeof options);
    if (flags.max_pixels)
        options.max_pixels = flags.max_pixels;
    if (flags.max_file_mb)
        options.max_file_bytes = (uint64_t)fmin(round(flags.max_file_mb * 1e6), 0x1p63);
    return options;
}

outcome session_create_recipe(session *work)
{
    TRY(check(fv_recipe_create(&work->recipe)));
    if (flags.recipe)
        TRY(check_flags(fv_recipe_load(work->recipe, flags.recipe)));
    const list *settings = &flags.recipe_settings;
    for (size_t i = 0; i < settings->count; i += 2) {
        const char *flag = settings->items[i];
        TRY(check_flags(fv_recipe_set(work->recipe, flag + 2, settings->items[i + 1], flag)));
    }
    return SUCCESS;
}

fv_precision chosen_precision(void)
{
    return flags.precision && !strcmp(flags.precision, "f16") ? FV_PRECISION_F16 : FV_PRECISION_F32;
}

bool asks_for_integers(void)
{
    return flags.precision && !strcmp(flags.precision, "int8");
}

outcome refuse_integers(const char *source)
{
    return FAIL_USAGE(
        "--precision int8 cannot quantise %s, which takes calibration: `fovea quantize` "
        "writes a file that runs as integers without this flag",
        source);
}

outcome session_read_model(session *work, const char *source)
{
    if (asks_for_integers())
        return refuse_integers(source);
    if (flags.weights && flags.random_weights)
        return FAIL_USAGE("--weights and --random-weights exclude each other");
    TRY(session_create_recipe(work));
    fv_model_options options;
    fv_model_options_init(&options, sizeof options);
    options.progress = show_progress;
    options.weights = flags.weights;
    options.random_weights = flags.random_weights;
    fv_status status = fv_model_read(source, &options, &work->model);
    hide_progress();
    TRY(check(status));
    if (flags.random_weights)
        print_note("the weights are random, so the model's answers mean nothing");
    return interrupted() ? FAILURE : apply_shape_flags(work->model);
}

fv_engine_options engine_settings(size_t thread_count)
{
    fv_engine_options options;
    fv_engine_options_init(&options, sizeof options);
    if (flags.device)
        options.device = flags.device;
    options.thread_count = thread_count;
    options.skip_passes = flags.skip_passes;
    options.cache = flags.cache;
    options.favor_memory = flags.favor_memory;
    options.precision = chosen_precision();
    return options;
}

outcome session_create_request(session *work, size_t thread_count)
{
    fv_engine_options options = engine_settings(thread_count);
    TRY(check_flags(fv_engine_create(work->model, &options, &work->engine)));
    TRY(check(fv_request_create(work->engine, &work->request)));
    cancel_on_interrupt(work->request);
    return interrupted() ? FAILURE : SUCCESS;
}

outcome session_create_predictor(session *work, fv_task_kind task, size_t max_results)
{
    fv_engine_options engine = engine_settings(work->shared_threads ? 0 : flags.threads);
    engine.threads = work->shared_threads;
    fv_image_options image = image_settings();
    fv_predictor_options options;
    fv_predictor_options_init(&options, sizeof options);
    options.recipe = work->recipe;
    options.engine = &engine;
    options.max_batch = flags.batch ? flags.batch : 1;
    options.task = task;
    options.max_results = max_results;
    options.fast = flags.fast;
    options.image = &image;
    TRY(check_flags(fv_predictor_create(work->model, &options, &work->predictor)));
    TRY(check_size_agrees(work->model, fv_predictor_recipe(work->predictor)));
    return interrupted() ? FAILURE : SUCCESS;
}

outcome session_open_predictor(session *work, const char *model, fv_task_kind task,
                               const char *head)
{
    TRY(session_read_model(work, model));
    if (fv_recipe_value(work->recipe, "outputs") && !fv_recipe_value(work->recipe, "head"))
        TRY(check(fv_recipe_set(work->recipe, "head", head, "the command")));
    return session_create_predictor(work, task, 0);
}

bool session_try_predictor(session *work)
{
    fv_engine_options engine;
    fv_engine_options_init(&engine, sizeof engine);
    engine.device = "reference"; /* packs no weights */
    engine.thread_count = 1;
    fv_predictor_options options;
    fv_predictor_options_init(&options, sizeof options);
    options.recipe = work->recipe;
    options.engine = &engine;
    show_library_notes(false);
    fv_status status = fv_predictor_create(work->model, &options, &work->predictor);
    show_library_notes(true);
    if (status)
        print_note("this model gives no answers from pictures: %s", fv_last_error());
    return !status;
}

outcome prepare_request(const session *work, fv_request *request)
{
    for (size_t i = 0; i < fv_engine_input_count(work->engine); i++) {
        fv_tensor *input = NULL;
        TRY(check(fv_request_input(request, i, &input)));
    }
    return check_file(fv_request_prepare(request), fv_model_name(work->model));
}

bool session_turns_pictures(const session *work)
{
    const char *exif = work->recipe ? fv_recipe_value(work->recipe, "exif")
                                    : setting_given(&flags.recipe_settings, "--exif");
    if (!exif && work->model)
        exif = fv_recipe_value(fv_model_recipe(work->model), "exif");
    return !exif || strcmp(exif, "ignore") != 0;
}

void session_drop_sources(session *work)
{
    for (; work->source_count; work->source_count--)
        fv_sources_free(work->sources[work->source_count - 1].pictures);
    free(work->sources);
    work->sources = NULL;
}

void session_clear(session *work)
{
    cancel_on_interrupt(NULL);
    session_drop_sources(work);
    fv_predictor_free(work->predictor);
    fv_request_free(work->request);
    fv_engine_free(work->engine);
    fv_model_free(work->model);
    fv_recipe_free(work->recipe);
    *work = (session){0};
}
