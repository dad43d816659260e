/* Steps on a GPU are only queued. The host waits when it needs a result, and when it is timing or
 * watching each step. */
#include "backend/gpu/jobs.h"
#include "base/memory.h"
#include "engine/frame.h"

void fv_gpu_workspace_clear(fv_gpu_workspace *workspace)
{
    if (workspace->queue && !fv_gpu_is_inherited())
        workspace->gpu->driver->free_queue(workspace->queue);
    fv_gpu_release(workspace->gpu, &workspace->arena);
    fv_free(workspace->addresses);
}

void fv_gpu_replays_clear(const fv_gpu_workspace *workspace, fv_gpu_replays *replays)
{
    for (size_t i = 0; i < replays->count && !fv_gpu_is_inherited(); i++)
        if (replays->recordings[i])
            workspace->gpu->driver->free_recording(workspace->queue, replays->recordings[i]);
    fv_free(replays->recordings);
    *replays = (fv_gpu_replays){0};
}

fv_status fv_gpu_make_room(fv_segment_state *state)
{
    fv_gpu_workspace *workspace = &state->frame->workspace->gpu;
    const fv_gpu *gpu = workspace->gpu;
    const fv_plan *plan = state->plan;
    if (!workspace->queue) {
        fv_gpu_queue *queue;
        FV_TRY(gpu->driver->create_queue(gpu->context, gpu->replays, &queue));
        workspace->queue = queue;
    }
    FV_TRY(FV_RESERVE(workspace->addresses, workspace->address_capacity, plan->most_operands + 1));
    workspace->arenas_taken += !workspace->arena.memory || plan->gpu.size > workspace->arena.size;
    if (state->replays.arena != workspace->arenas_taken)
        fv_gpu_replays_clear(workspace, &state->replays);
    return fv_gpu_reserve(gpu, plan->gpu.size, &workspace->arena);
}

fv_gpu_address fv_gpu_address_of(const fv_gpu_workspace *workspace, const fv_operand *operand)
{
    const fv_buffer *buffer = operand->buffer;
    if (!buffer || !buffer->on_gpu)
        return (fv_gpu_address){0};
    if (buffer->kind == FV_BUFFER_CONSTANT)
        return (fv_gpu_address){buffer->memory, operand->offset};
    return (fv_gpu_address){workspace->arena.memory, (int64_t)buffer->where + operand->offset};
}

static fv_status transfer(const fv_segment_state *state, const fv_step *step)
{
    const fv_gpu_workspace *workspace = &state->frame->workspace->gpu;
    const fv_gpu_driver *driver = workspace->gpu->driver;
    fv_view views[2];
    fv_step_call(state, step, views);
    const fv_operand *source = step->operands, *target = source + 1;
    if (step->side == FV_UPLOAD) {
        if (source->buffer->kind == FV_BUFFER_INPUT &&
            state->inputs[source->buffer->where] == workspace->placed_input)
            return FV_OK;
        return driver->upload(workspace->queue, fv_gpu_address_of(workspace, target), views->data,
                              fv_view_bytes(views));
    }
    if (target->buffer->kind == FV_BUFFER_OUTPUT && workspace->keeps_outputs)
        return FV_OK;
    return driver->download(workspace->queue, fv_gpu_address_of(workspace, source), views[1].data,
                            fv_view_bytes(views));
}

static fv_status enqueue(const fv_segment_state *state, const fv_step *step)
{
    const fv_gpu_workspace *workspace = &state->frame->workspace->gpu;
    for (size_t i = 0; i < step->input_count + step->output_count; i++)
        workspace->addresses[i] = fv_gpu_address_of(workspace, &step->operands[i]);
    fv_gpu_address scratch = {workspace->arena.memory, (int64_t)state->plan->gpu.scratch_offset};
    fv_status status = fv_gpu_enqueue(workspace->gpu, workspace->queue, step->state,
                                      workspace->addresses, scratch);
    return step->node ? fv_node_blame(step->node, status) : status;
}

/* Every kernel has one output. It may have gaps, which come along. */
static fv_status show_to_observer(fv_workspace *workspace, const fv_step *step)
{
    const fv_operand *output = &step->operands[step->input_count];
    fv_view view = output->view;
    int64_t last[FV_MAX_RANK];
    for (int axis = 0; axis < view.shape.rank; axis++)
        last[axis] = view.shape.dims[axis] - 1;
    size_t size = fv_type_bytes(view.type, fv_view_offset(&view, last) + 1);
    view.data = fv_allocate_aligned(size);
    if (!view.data)
        return FV_ERROR_MEMORY;
    const fv_gpu_workspace *own = &workspace->gpu;
    fv_status status =
        own->gpu->driver->download(own->queue, fv_gpu_address_of(own, output), view.data, size);
    if (!status)
        status = workspace->observe(workspace->observer, step, &view);
    fv_free(view.data);
    return fv_node_blame(step->node, status);
}

static fv_status record(const fv_segment_state *state, const fv_step *steps, size_t count,
                        fv_gpu_recording **recording)
{
    const fv_gpu_workspace *workspace = &state->frame->workspace->gpu;
    const fv_gpu_driver *driver = workspace->gpu->driver;
    FV_TRY(driver->begin_recording(workspace->queue));
    fv_status status = FV_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = enqueue(state, &steps[i]);
    fv_gpu_recording *made;
    if (!status) {
        FV_TRY(driver->end_recording(workspace->queue, &made));
        *recording = made;
        return FV_OK;
    }
    fv_saved_error cause = fv_error_save();
    if (!driver->end_recording(workspace->queue, &made))
        driver->free_recording(workspace->queue, made);
    return FV_FAIL(status, "%s", cause.text);
}

static fv_status replay(fv_segment_state *state, const fv_step *step, size_t *count)
{
    const fv_gpu_workspace *workspace = &state->frame->workspace->gpu;
    const fv_plan *plan = state->plan;
    while (step + *count < plan->steps + plan->step_count && step[*count].side == FV_ON_GPU)
        ++*count;
    fv_gpu_recording **recording = &state->replays.recordings[step - plan->steps];
    if (!*recording)
        FV_TRY(record(state, step, *count, recording));
    return workspace->gpu->driver->replay(workspace->queue, *recording);
}

fv_status fv_gpu_run_steps(fv_segment_state *state, const fv_step *step, size_t *count)
{
    fv_workspace *workspace = state->frame->workspace;
    *count = 1;
    if (step->side == FV_ON_GPU && state->replays.count && !workspace->profiling &&
        !workspace->observe)
        return replay(state, step, count);
    FV_TRY(step->side == FV_ON_GPU ? enqueue(state, step) : transfer(state, step));
    if (workspace->profiling)
        FV_TRY(workspace->gpu.gpu->driver->finish(workspace->gpu.queue));
    return workspace->observe && step->node ? show_to_observer(workspace, step) : FV_OK;
}

fv_status fv_gpu_end_segment(fv_segment_state *state, fv_status status)
{
    const fv_gpu_workspace *workspace = &state->frame->workspace->gpu;
    if (status) {
        fv_saved_error cause = fv_error_save();
        (void)workspace->gpu->driver->finish(workspace->queue);
        return FV_FAIL(status, "%s", cause.text);
    }
    FV_TRY(workspace->gpu->driver->finish(workspace->queue));
    /* Recording begins with a plan's second run: the first lets libraries set themselves up. */
    if (!workspace->gpu->replays || state->replays.recordings)
        return FV_OK;
    size_t count = state->plan->step_count;
    fv_gpu_recording **recordings = fv_allocate(count, sizeof(fv_gpu_recording *));
    if (!recordings)
        return FV_ERROR_MEMORY;
    state->replays = (fv_gpu_replays){recordings, count, workspace->arenas_taken};
    return FV_OK;
}
