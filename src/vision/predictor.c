/* The predictor, which joins preprocessing, a network and a head. */
#include "vision/predictor.h"

#include "base/memory.h"
#include "base/options.h"
#include "image/codec.h"
#include "vision/guess.h"
#include "vision/parts.h"

#include <string.h>

static const fv_predictor_options default_options = {
    .size = sizeof default_options,
    .max_batch = 1,
};

void fv_predictor_options_init(fv_predictor_options *options, size_t size)
{
    fv_options_init(options, size, &default_options, sizeof default_options);
}

/* The engine's messages begin with the model's name already. */
static fv_status blame_model(const fv_model *model, fv_status status)
{
    const char *name = fv_model_name(model);
    if (status && strncmp(fv_last_error(), name, strlen(name)) != 0)
        fv_error_prefix("%s", name);
    return status;
}

static fv_status check_one_input(const fv_model *model)
{
    if (fv_model_input_count(model) <= 1)
        return FV_OK;
    fv_phrase names = {0};
    for (size_t i = 0; i < fv_model_input_count(model); i++)
        fv_phrase_append(&names, "%s'%s'", i ? ", " : "", fv_model_input(model, i)->name);
    return FV_FAIL(
        FV_ERROR_UNSUPPORTED,
        "a picture fills one input, but the model has %zu: %s; run it on tensors instead",
        fv_model_input_count(model), names.text);
}

static fv_status resolve_input(fv_predictor *predictor, const fv_model *model,
                               const fv_predictor_options *options)
{
    fv_pipeline_options pipeline;
    fv_pipeline_options_init(&pipeline, sizeof pipeline);
    pipeline.fast = options->fast;
    pipeline.image = options->image;
    FV_TRY(fv_picture_input_resolve(model, predictor->recipe, &pipeline, &predictor->input));
    FV_TRY(fv_image_options_read(options->image, &predictor->image));
    predictor->image.apply_orientation =
        fv_recipe_is(predictor->recipe, FV_KEY_EXIF, FV_EXIF_APPLY);
    return FV_OK;
}

static fv_status build(fv_predictor *predictor, const fv_model *model,
                       const fv_predictor_options *options)
{
    if (!predictor->head->looks_back)
        FV_TRY(check_one_input(model));
    FV_TRY(resolve_input(predictor, model, options));
    FV_TRY(fv_tiles_resolve(predictor->recipe));

    fv_network *network = &predictor->network;
    FV_TRY(
        fv_network_build(network, model, &predictor->input, options->engine, options->max_batch));
    fv_head_setup setup = {model, network, predictor->recipe, options->max_results};
    FV_TRY(predictor->head->create(&predictor->arena, &setup, &predictor->head_state));
    fv_recipe_report_guesses(predictor->recipe, model);
    return FV_OK;
}

static fv_status assemble(fv_predictor *predictor, const fv_model *model,
                          const fv_predictor_options *options)
{
    FV_TRY(fv_recipe_combine(model, options->recipe, &predictor->recipe));
    FV_TRY(fv_head_guess(model, options->recipe, options->task, predictor->recipe));
    FV_TRY(fv_head_find(model, predictor->recipe, options->task, &predictor->head));
    fv_model *edited = NULL;
    fv_status status =
        predictor->head->edit ? predictor->head->edit(model, predictor->recipe, &edited) : FV_OK;
    if (!status)
        status = build(predictor, edited ? edited : model, options);
    fv_model_free(edited);
    return status;
}

fv_status fv_predictor_create(const fv_model *model, const fv_predictor_options *options,
                              fv_predictor **predictor)
{
    *predictor = NULL;
    fv_predictor_options chosen = default_options;
    FV_TRY(fv_options_read(&chosen, sizeof chosen, options));
    fv_predictor *made = fv_allocate(1, sizeof *made);
    if (!made)
        return FV_ERROR_MEMORY;
    fv_status status = assemble(made, model, &chosen);
    if (status)
        fv_predictor_free(made);
    else
        *predictor = made;
    return blame_model(model, status);
}

fv_status fv_predictor_open(const char *source, const fv_predictor_options *options,
                            fv_predictor **predictor)
{
    *predictor = NULL;
    fv_predictor_options chosen = default_options;
    FV_TRY(fv_options_read(&chosen, sizeof chosen, options));
    fv_model *model;
    FV_TRY(fv_model_read(source, chosen.model, &model));
    fv_status status = fv_predictor_create(model, &chosen, predictor);
    fv_model_free(model);
    return status;
}

void fv_predictor_free(fv_predictor *predictor)
{
    if (!predictor)
        return;
    fv_networks_free(predictor->crew, predictor->crew_count);
    fv_network_clear(&predictor->network);
    fv_picture_input_clear(&predictor->input);
    fv_recipe_free(predictor->recipe);
    fv_arena_clear(&predictor->arena);
    fv_free(predictor);
}

const fv_recipe *fv_predictor_recipe(const fv_predictor *predictor)
{
    return predictor->recipe;
}

fv_task_kind fv_predictor_task(const fv_predictor *predictor)
{
    return predictor->head->task;
}

void fv_predictor_cancel(fv_predictor *predictor)
{
    atomic_store(&predictor->cancelled, true);
    fv_request_cancel(predictor->network.request);
}

static fv_status run_all(fv_predictor *predictor, fv_query *queries, size_t count,
                         fv_results **results)
{
    atomic_store(&predictor->cancelled, false);
    fv_answer(&(fv_runner){predictor, &predictor->network, &predictor->cancelled}, queries, count);
    fv_status status = FV_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = fv_picture_check(&queries[i].picture);
    for (size_t i = 0; i < count; i++) {
        results[i] = NULL;
        if (!status)
            status = fv_query_take(&queries[i], &results[i]);
        fv_query_clear(&queries[i]);
    }
    return status;
}

fv_status fv_predictor_run_batch(fv_predictor *predictor, const fv_image *const *images,
                                 size_t count, fv_results **results)
{
    for (size_t i = 0; i < count; i++)
        results[i] = NULL;
    fv_query *queries = fv_allocate(count, sizeof *queries);
    if (!queries)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        queries[i].picture = (fv_picture){.item.index = i, .image = images[i]};
    fv_status status = run_all(predictor, queries, count, results);
    fv_free(queries);
    return status;
}

fv_status fv_predictor_run(fv_predictor *predictor, const fv_image *image, fv_results **results)
{
    return run_all(predictor, &(fv_query){.picture.image = image}, 1, results);
}

fv_status fv_predictor_run_file(fv_predictor *predictor, const char *path, fv_results **results)
{
    return run_all(predictor, &(fv_query){.picture.path = path}, 1, results);
}

fv_status fv_predictor_run_memory(fv_predictor *predictor, const void *data, size_t size,
                                  fv_results **results)
{
    return run_all(predictor, &(fv_query){.picture.file = {data, size}}, 1, results);
}

fv_status fv_predictor_run_boxes(fv_predictor *predictor, const fv_image *image,
                                 const fv_box *boxes, size_t count, fv_results **results)
{
    *results = NULL;
    if (predictor->head->task != FV_TASK_EMBED)
        return FV_FAIL(FV_ERROR_ARGUMENT, "boxes are for embeddings, and the head is %s",
                       predictor->head->name);
    atomic_store(&predictor->cancelled, false);
    if (count > 1 && !predictor->crew)
        FV_TRY(fv_network_copy(&predictor->network, &predictor->crew, &predictor->crew_count));
    fv_runner runner = {predictor, &predictor->network, &predictor->cancelled, predictor->crew};
    return fv_answer_boxes(&runner, image, boxes, count, results);
}

bool fv_predictor_looks_back(const fv_predictor *predictor)
{
    return predictor->head->looks_back;
}

fv_status fv_predictor_run_after(fv_predictor *predictor, const fv_image *image,
                                 const fv_image *previous, const fv_box *boxes, size_t count,
                                 fv_results **results)
{
    *results = NULL;
    if (!predictor->head->looks_back)
        return FV_FAIL(FV_ERROR_ARGUMENT, "the head %s has no use for a previous frame",
                       predictor->head->name);
    fv_query query = {.picture.image = image, .past = {previous, boxes, count}};
    return run_all(predictor, &query, 1, results);
}

fv_status fv_pipeline_from_model(const fv_model *model, const fv_recipe *recipe,
                                 const fv_pipeline_options *options, fv_pipeline **pipeline)
{
    fv_picture_input input = {0};
    fv_recipe *combined;
    fv_status status = fv_recipe_combine(model, recipe, &combined);
    if (!status)
        status = fv_head_guess(model, recipe, FV_TASK_ANY, combined);
    if (!status)
        status = fv_picture_input_resolve(model, combined, options, &input);
    if (status)
        fv_picture_input_clear(&input);
    else
        fv_recipe_report_guesses(combined, model);
    *pipeline = input.pipeline;
    fv_recipe_free(combined);
    return blame_model(model, status);
}
