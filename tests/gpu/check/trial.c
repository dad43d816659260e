/* Engines, examples, and the bounds on their difference. */
#include "trial.h"

#include "cases.h"
#include "close.h"
#include "engine/engine.h"
#include "fills.h"
#include "program.h"
#include "spy.h"

#include <string.h>

/* A vendor's library rounds a layer's sums to f16 before they are scaled and activated, and the
 * sums may be several times the largest result. */
enum { LIBRARY_ROUNDINGS = 8 };

static const char passes_that_rewrite[] = "dequantise,widen,transposes,simplify,lower,fuse";

static const char *device;

static struct {
    const char *name;
    atomic_long layers;
} libraries[] = {{"cudnn"}, {"cublaslt"}};

void trial_use_device(const char *name)
{
    device = name;
}

const char *trial_device(void)
{
    return device;
}

static fv_gpu *gpu_of(const fv_request *request)
{
    return &request->engine->planner.target.device.gpu;
}

fv_status trial_open(const trial *how, const fv_model *model, fv_request **request)
{
    fv_engine_options options = options_for(device, how->precision, 1);
    options.skip_passes = how->kernel ? passes_that_rewrite : NULL;
    FV_TRY(open_for_any_size(model, &options, request));
    spy_watch(gpu_of(*request));
    if (how->compute_units)
        gpu_of(*request)->compute_units = how->compute_units;
    return FV_OK;
}

static fv_status fill_example(fv_request *reference, uint64_t seed, fv_precision precision,
                              example *made)
{
    for (size_t i = 0; i < made->input_count; i++) {
        FV_TRY(fv_request_input(reference, i, &made->inputs[i]));
        FV_TRY(fv_arena_keep_tensor(&made->arena, fv_tensor_retain(made->inputs[i])));
        fill_by_name(made->inputs[i], fv_engine_input(reference->engine, i)->name,
                     seed * MOST_PORTS + i, precision);
    }
    FV_TRY(fv_request_run(reference));
    for (size_t i = 0; i < made->output_count; i++) {
        FV_TRY(fv_request_output(reference, i, &made->outputs[i]));
        FV_TRY(fv_arena_keep_tensor(&made->arena, fv_tensor_retain(made->outputs[i])));
    }
    return FV_OK;
}

fv_status example_make(const fv_model *model, uint64_t seed, fv_precision precision, example *made)
{
    *made = (example){.input_count = fv_model_input_count(model),
                      .output_count = fv_model_output_count(model)};
    if (made->input_count > MOST_PORTS || made->output_count > MOST_PORTS)
        return FV_FAIL(FV_ERROR_LIMIT, "the case has too many inputs or outputs");
    fv_engine_options options = options_for("reference", FV_PRECISION_F32, 1);
    fv_request *reference;
    FV_TRY(open_request(model, &options, &reference));
    fv_status status = fill_example(reference, seed, precision, made);
    fv_request_free(reference);
    return status;
}

fv_status example_bind(const example *given, fv_request *request)
{
    for (size_t i = 0; i < given->input_count; i++)
        FV_TRY(fv_request_set_input(request, i, given->inputs[i]));
    return FV_OK;
}

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* NULL if the kernel is one of our own. */
static atomic_long *count_of_library(const char *kernel)
{
    for (size_t i = 0; i < FV_COUNT_OF(libraries); i++)
        if (strstr(kernel, libraries[i].name))
            return &libraries[i].layers;
    return NULL;
}

long trial_layers_in(const char *library)
{
    const atomic_long *count = count_of_library(library);
    return count ? *count : 0;
}

static fv_status check_kernel(const trial *how, const fv_gpu *gpu, const fv_layer *layer)
{
    bool is_replaced = gpu->uses_libraries && count_of_library(layer->kernel);
    if (!is_replaced && !begins_with(layer->kernel, how->kernel))
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "it ran as %s, not as %s", layer->kernel, how->kernel);
    if (how->stores_halves && layer->type != FV_TYPE_F16)
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "it gave %s, not f16", fv_type_name(layer->type));
    return FV_OK;
}

static fv_status check_layers(const trial *how, const fv_request *request)
{
    const fv_layer *tested = NULL, *layer;
    size_t host_layers = 0, gpu_layers = 0;
    for (size_t i = 0; (layer = fv_request_layer(request, i)); i++) {
        if (strcmp(layer->operation, "Copy") == 0 || strcmp(layer->kernel, "transfer") == 0)
            continue;
        ++*(layer->on_gpu ? &gpu_layers : &host_layers);
        if (count_of_library(layer->kernel))
            ++*count_of_library(layer->kernel);
        if (layer->on_gpu && strcmp(layer->name, CASE_NODE) == 0)
            tested = layer;
    }
    if (host_layers != how->host_layers || !gpu_layers || (how->kernel && !tested))
        return FV_FAIL(FV_ERROR_UNSUPPORTED,
                       "%zu layers ran on the GPU, and %zu on the CPU, not %zu", gpu_layers,
                       host_layers, how->host_layers);
    return how->kernel ? check_kernel(how, gpu_of(request), tested) : FV_OK;
}

static double tolerance_of(const trial *how, const fv_gpu *gpu)
{
    int roundings = how->roundings + (gpu->uses_libraries ? LIBRARY_ROUNDINGS : 0);
    return SINGLE_TOLERANCE + (how->precision == FV_PRECISION_F16 ? roundings * HALF_ROUNDING : 0);
}

fv_status trial_check(const trial *how, const example *given, fv_request *request)
{
    FV_TRY(example_bind(given, request));
    FV_TRY(fv_request_run(request));
    FV_TRY(check_layers(how, request));
    for (size_t i = 0; i < given->output_count; i++) {
        fv_tensor *found;
        FV_TRY(fv_request_output(request, i, &found));
        FV_TRY(check_close(found, given->outputs[i], tolerance_of(how, gpu_of(request))));
    }
    return FV_OK;
}

/* A plan's second run is recorded, so only a third is nothing but a replay. */
static fv_status check_runs(const trial *how, const example examples[2], fv_request *request)
{
    bool replays = gpu_of(request)->replays;
    long replays_before = spied.replays;
    for (int run = 0; run < 2 + replays; run++) {
        fv_status status = trial_check(how, &examples[run % 2], request);
        if (status) {
            fv_error_prefix("run %d", run + 1);
            return status;
        }
    }
    if (replays && spied.replays == replays_before)
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "no run was replayed");
    return FV_OK;
}

fv_status trial_run(const trial *how, const fv_model *model)
{
    example examples[2] = {0};
    fv_request *request = NULL;
    fv_status status = trial_open(how, model, &request);
    for (size_t i = 0; !status && i < FV_COUNT_OF(examples); i++)
        status = example_make(model, i + 1, how->precision, &examples[i]);
    if (!status)
        status = check_runs(how, examples, request);
    fv_request_free(request);
    for (size_t i = 0; i < FV_COUNT_OF(examples); i++)
        fv_arena_clear(&examples[i].arena);
    return status;
}
