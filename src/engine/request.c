/* Requests: their life, and their runs. */
#include "engine/engine.h"

#include "base/float_mode.h"
#include "base/limits.h"
#include "base/memory.h"
#include "model/model.h"

static fv_status set_up(fv_request *request)
{
    fv_engine *engine = request->engine;
    size_t count = fv_engine_input_count(engine) + fv_engine_output_count(engine);
    request->bindings = fv_arena_allocate(&request->arena, count, sizeof *request->bindings);
    request->dense = fv_arena_allocate(&request->arena, count, sizeof(fv_tensor *));
    if (!request->bindings || !request->dense)
        return FV_ERROR_MEMORY;
    request->input_count = fv_engine_input_count(engine);
    request->output_count = fv_engine_output_count(engine);
    request->workspace.threads = engine->planner.target.threads;
    const fv_gpu *gpu = &engine->planner.target.device.gpu;
    request->workspace.gpu.gpu = gpu->driver ? gpu : NULL;
    return fv_frame_create(engine->program, &request->workspace, &request->arena, &request->frame);
}

fv_status fv_request_create(fv_engine *engine, fv_request **request)
{
    *request = NULL;
    fv_request *created = fv_allocate(1, sizeof *created);
    if (!created)
        return FV_ERROR_MEMORY;
    engine->references++;
    created->engine = engine;
    fv_status status = set_up(created);
    if (status)
        fv_request_free(created);
    else
        *request = created;
    return status;
}

void fv_request_free(fv_request *request)
{
    if (!request)
        return;
    for (size_t i = 0; i < request->input_count + request->output_count; i++) {
        fv_binding_clear(&request->bindings[i]);
        fv_tensor_free(request->bindings[i].staging);
        fv_free(request->bindings[i].items);
    }
    fv_arena_clear(&request->arena);
    fv_gpu_workspace_clear(&request->workspace.gpu);
    fv_free(request->workspace.arena);
    fv_free(request->workspace.views);
    fv_engine_free(request->engine);
    fv_free(request);
}

/* A graph that does not fit its inputs has often frozen the size that it was exported at. */
static void explain_shapes(const fv_request *request)
{
    fv_phrase shapes = {""};
    for (size_t i = 0; i < request->input_count; i++)
        fv_phrase_append(&shapes, "%s%s", i ? ", " : "",
                         fv_shape_text(&fv_tensor_view(request->dense[i])->shape).text);
    const char *original = request->engine->model->original_shapes;
    if (original)
        fv_error_set("%s. The input is %s, but the model was exported for %s", fv_last_error(),
                     shapes.text, original);
    else if (request->input_count)
        fv_error_set("%s. The input is %s", fv_last_error(), shapes.text);
}

static fv_status advance(fv_request *request, bool runs)
{
    if (request->workspace.gpu.gpu)
        FV_TRY(fv_gpu_check_process());
    FV_TRY(fv_request_stage(request));
    fv_tensor **inputs = request->dense, **outputs = inputs + request->input_count;
    fv_float_mode mode = fv_float_mode_enter();
    fv_status status = runs ? fv_frame_run(request->frame, inputs, outputs)
                            : fv_frame_prepare(request->frame, inputs, outputs);
    fv_float_mode_set(mode);
    fv_request_summarise(request);
    if (status == FV_ERROR_SHAPE)
        explain_shapes(request);
    return !status && runs ? fv_request_deliver(request) : status;
}

static fv_status advance_within_limits(fv_request *request, bool runs)
{
    fv_budget_open();
    fv_status status = fv_budget_close(advance(request, runs));
    if (status)
        fv_error_prefix("%s", request->engine->model->name);
    return status;
}

fv_status fv_request_prepare(fv_request *request)
{
    return advance_within_limits(request, false);
}

fv_status fv_request_run(fv_request *request)
{
    request->workspace.cancelled = false;
    return advance_within_limits(request, true);
}

void fv_request_cancel(fv_request *request)
{
    request->workspace.cancelled = true;
}
