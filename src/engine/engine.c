/* Engines. */
#include "engine/engine.h"

#include "base/cores.h"
#include "base/float_mode.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/options.h"
#include "graph/clone.h"
#include "graph/evaluate.h"
#include "model/model.h"
#include "passes/pass.h"

#include <string.h>

static const fv_engine_options defaults = {.device = "cpu"};

void fv_engine_options_init(fv_engine_options *options, size_t size)
{
    fv_options_init(options, size, &defaults, sizeof defaults);
}

static fv_status check_precision(fv_precision precision, const fv_device *device)
{
    FV_TRY(fv_precision_check(precision));
    if (precision != FV_PRECISION_F32 && !device->optimises)
        return FV_FAIL(
            FV_ERROR_ARGUMENT,
            "the device '%s' has no precision f16: it takes weights as the model has them",
            device->description);
    return FV_OK;
}

static fv_status open_target(const fv_engine_options *options, fv_target *target)
{
    FV_TRY(fv_device_open(options->device ? options->device : defaults.device, &target->device));
    FV_TRY(check_precision(options->precision, &target->device));
    FV_TRY(fv_passes_parse(options->skip_passes, &target->skipped_passes));
    if (!target->device.optimises)
        target->skipped_passes = FV_PASS_ALL;
    if (target->device.gpu.driver)
        target->skipped_passes |= FV_PASS_LEVELS | FV_PASS_INTEGERS | FV_PASS_CHAINS;
    target->weights.gpu = &target->device.gpu;
    target->favors_memory = options->favor_memory;
    target->cache_bytes = fv_core_cache_bytes();
    target->weights.device = target->device.description;
    target->weights.precision = options->precision;
    if (!options->threads)
        return fv_threads_create(options->thread_count, &target->threads);
    if (options->thread_count)
        return FV_FAIL(FV_ERROR_ARGUMENT, "give a thread count or a pool to share, not both");
    target->threads = fv_threads_retain(options->threads);
    return FV_OK;
}

static fv_status compile(fv_engine *engine, const fv_model *model)
{
    FV_TRY(fv_model_clone(model, &engine->model));
    if (!model->graph->output_count)
        return FV_FAIL(FV_ERROR_FORMAT, "the model has no outputs");
    fv_graph *graph;
    FV_TRY(fv_graph_clone(model->graph, &graph));
    fv_float_mode mode = fv_float_mode_enter();
    fv_status status = fv_program_create(&engine->planner, graph, &engine->program);
    fv_float_mode_set(mode);
    return status;
}

/* Inputs whose elements decide a shape would be zeros here, which need not be valid. */
static bool can_plan_now(const fv_engine *engine)
{
    const fv_program *program = engine->program;
    for (size_t i = 0; i < program->graph->input_count; i++)
        if (!fv_value_is_concrete(program->graph->inputs[i]))
            return false;
    return program->segment_count && program->segments[0].plans &&
           !fv_plan_cache_reads_inputs(program->segments[0].plans);
}

static fv_status plan_now(fv_engine *engine)
{
    fv_request *request;
    FV_TRY(fv_request_create(engine, &request));
    fv_status status = FV_OK;
    fv_tensor *zeros;
    for (size_t i = 0; !status && i < request->input_count; i++)
        status = fv_request_input(request, i, &zeros);
    /* Empty, so that they take memory only if the plan can be made. */
    for (size_t i = 0; !status && i < request->output_count; i++)
        status = fv_tensor_zeros(FV_TYPE_U8, &FV_SHAPE(0),
                                 &request->bindings[request->input_count + i].tensor);
    if (!status)
        status = fv_request_prepare(request);
    fv_request_free(request);
    return status;
}

static fv_status set_up(fv_engine *engine, const fv_model *model, const fv_engine_options *given)
{
    fv_engine_options options = defaults;
    FV_TRY(fv_options_read(&options, sizeof options, given));
    FV_TRY(open_target(&options, &engine->planner.target));
    if (options.cache && *options.cache) {
        engine->planner.target.weights.threads = engine->planner.target.threads;
        engine->planner.target.weights.folder = engine->cache = fv_string_copy(options.cache);
        if (!engine->cache)
            return FV_ERROR_MEMORY;
    }
    fv_status status = compile(engine, model);
    if (status) {
        fv_error_prefix("%s", model->name);
        return status;
    }
    return can_plan_now(engine) ? plan_now(engine) : FV_OK;
}

fv_status fv_engine_create(const fv_model *model, const fv_engine_options *options,
                           fv_engine **engine)
{
    *engine = NULL;
    fv_engine *created = fv_allocate(1, sizeof *created);
    if (!created)
        return FV_ERROR_MEMORY;
    created->references = 1;
    pthread_mutex_init(&created->planner.lock, NULL);
    fv_budget_open();
    fv_status status = fv_budget_close(set_up(created, model, options));
    if (status)
        fv_engine_free(created);
    else
        *engine = created;
    return status;
}

void fv_engine_free(fv_engine *engine)
{
    if (!engine || --engine->references)
        return;
    fv_program_free(engine->program);
    fv_model_free(engine->model);
    fv_free(engine->cache);
    fv_threads_free(engine->planner.target.threads);
    pthread_mutex_destroy(&engine->planner.lock);
    fv_free(engine);
}

size_t fv_engine_input_count(const fv_engine *engine)
{
    return fv_model_input_count(engine->model);
}

size_t fv_engine_output_count(const fv_engine *engine)
{
    return fv_model_output_count(engine->model);
}

const fv_port *fv_engine_input(const fv_engine *engine, size_t index)
{
    return fv_model_input(engine->model, index);
}

const fv_port *fv_engine_output(const fv_engine *engine, size_t index)
{
    return fv_model_output(engine->model, index);
}

static fv_status find_port(const fv_engine *engine, const char *kind, const fv_port *ports,
                           size_t count, const char *name, size_t *index)
{
    for (*index = 0; *index < count; ++*index)
        if (strcmp(ports[*index].name, name) == 0)
            return FV_OK;
    fv_phrase names = {""};
    for (size_t i = 0; i < count; i++)
        fv_phrase_append(&names, "%s'%s'", i ? ", " : "", ports[i].name);
    return FV_FAIL(FV_ERROR_NOT_FOUND, "%s: there is no %s '%s'; there %s %s", engine->model->name,
                   kind, name, count == 1 ? "is" : "are", count ? names.text : "none");
}

fv_status fv_engine_find_input(const fv_engine *engine, const char *name, size_t *index)
{
    return find_port(engine, "input", engine->model->inputs, fv_engine_input_count(engine), name,
                     index);
}

fv_status fv_engine_find_output(const fv_engine *engine, const char *name, size_t *index)
{
    return find_port(engine, "output", engine->model->outputs, fv_engine_output_count(engine), name,
                     index);
}

const char *fv_engine_device(const fv_engine *engine)
{
    return engine->planner.target.device.description;
}

fv_precision fv_engine_precision(const fv_engine *engine)
{
    return engine->planner.target.weights.precision;
}

size_t fv_engine_thread_count(const fv_engine *engine)
{
    return fv_threads_count(engine->planner.target.threads);
}
