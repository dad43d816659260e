/* The scenarios that begin with a model. */
#include "scenarios.h"

#include "base/file.h"

#include <ftw.h>
#include <stdio.h>

/* More threads would change the order of the allocations from one attempt to the next. */
static fv_engine_options engine_options(const char *device)
{
    fv_engine_options options;
    fv_engine_options_init(&options, sizeof options);
    options.device = device;
    options.thread_count = 1;
    return options;
}

static fv_model *open_model(outcome *result, const char *source)
{
    fv_model *model = NULL;
    STEP(result, fv_model_read(source, NULL, &model));
    if (model)
        note_recipe(result, fv_model_recipe(model));
    return model;
}

void read_model(outcome *result, char **arguments)
{
    fv_model_free(open_model(result, arguments[0]));
}

static void run_on(outcome *result, fv_request *request, size_t output_count, const char *path)
{
    fv_tensor *input = NULL, *output = NULL;
    STEP(result, fv_tensor_read_npy(path, &input));
    REPEATABLE(result, fv_request_set_input(request, 0, input));
    REPEATABLE(result, fv_request_run(request));
    for (size_t i = 0; i < output_count; i++) {
        REPEATABLE(result, fv_request_output(request, i, &output));
        note_tensor(result, output);
    }
    fv_tensor_free(input);
}

static void run_model(outcome *result, const char *source, const fv_engine_options *options,
                      char **inputs)
{
    fv_model *model = open_model(result, source);
    fv_engine *engine = NULL;
    fv_request *request = NULL;
    STEP(result, fv_engine_create(model, options, &engine));
    STEP(result, fv_request_create(engine, &request));
    for (; *inputs && !result->status; inputs++)
        run_on(result, request, fv_engine_output_count(engine), *inputs);
    fv_request_free(request);
    fv_engine_free(engine);
    fv_model_free(model);
}

void run_network(outcome *result, char **arguments)
{
    fv_engine_options options = engine_options(arguments[1]);
    run_model(result, arguments[0], &options, arguments + 2);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *position)
{
    (void)info, (void)kind, (void)position;
    return remove(path);
}

/* Once to fill it, and once to read it. */
void use_cache(outcome *result, char **arguments)
{
    fv_engine_options options = engine_options("cpu");
    options.cache = arguments[1];
    for (int turn = 0; turn < 2; turn++)
        run_model(result, arguments[0], &options, arguments + 2);
    while (nftw(options.cache, remove_entry, 4, FTW_DEPTH | FTW_PHYS) &&
           fv_path_probe(options.cache) != FV_PATH_MISSING)
        continue; /* the allocation that failed was nftw's own */
}

static void predict_many(outcome *result, const fv_predictor *predictor, char **pictures)
{
    fv_sources *sources = NULL;
    fv_predictions *run = NULL;
    fv_results *results = NULL;
    STEP(result, fv_sources_create(&sources));
    for (char **picture = pictures; *picture; picture++)
        REPEATABLE(result, fv_sources_add_file(sources, *picture));
    STEP(result, fv_predictor_start(predictor, sources, NULL, &run));
    for (char **picture = pictures; *picture; picture++) {
        STEP(result, fv_predictions_next(run, &results));
        take_results(result, &results);
    }
    fv_predictions_free(run);
    fv_sources_free(sources);
}

void predict(outcome *result, char **arguments)
{
    fv_recipe *recipe = NULL;
    fv_predictor *predictor = NULL;
    fv_results *results = NULL;
    STEP(result, fv_recipe_create(&recipe));
    STEP(result, fv_recipe_load(recipe, arguments[1]));
    fv_engine_options engine = engine_options("cpu");
    fv_predictor_options options;
    fv_predictor_options_init(&options, sizeof options);
    options.recipe = recipe;
    options.engine = &engine;
    STEP(result, fv_predictor_open(arguments[0], &options, &predictor));
    for (char **picture = arguments + 2; *picture; picture++) {
        REPEATABLE(result, fv_predictor_run_file(predictor, *picture, &results));
        take_results(result, &results);
    }
    predict_many(result, predictor, arguments + 2);
    fv_predictor_free(predictor);
    fv_recipe_free(recipe);
}

void write_model(outcome *result, char **arguments)
{
    fv_model *model = open_model(result, arguments[0]);
    fv_model_write_report *report = NULL;
    STEP(result, fv_model_write(model, arguments[1], NULL, &report));
    note_file(result, arguments[1]);
    fv_model_write_report_free(report);
    fv_model_free(model);
}
