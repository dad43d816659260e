/* Running one flat segment by its plan. */
#include "base/clock.h"
#include "base/memory.h"
#include "engine/chain.h"
#include "engine/frame.h"

static fv_status make_room(fv_segment_state *state, const fv_plan *plan)
{
    fv_workspace *workspace = state->frame->workspace;
    fv_view *views =
        fv_grow(workspace->views, &workspace->view_capacity, plan->most_operands, sizeof *views);
    if (!views)
        return FV_ERROR_MEMORY;
    workspace->views = views;
    fv_layer *layers =
        fv_grow(state->layers, &state->layer_capacity, plan->step_count, sizeof *layers);
    if (!layers)
        return FV_ERROR_MEMORY;
    state->layers = layers;

    if (workspace->arena && plan->host.size <= workspace->arena_size)
        return FV_OK;
    char *arena = fv_allocate_aligned(plan->host.size);
    if (!arena)
        return FV_ERROR_MEMORY;
    fv_free(workspace->arena);
    workspace->arena = arena;
    workspace->arena_size = plan->host.size;
    return FV_OK;
}

static fv_status change_plan(fv_segment_state *state)
{
    fv_plan_cache *plans = state->segment->plans;
    fv_plan *plan;
    FV_TRY(fv_plan_acquire(plans, state->inputs, &plan));
    fv_status status = make_room(state, plan);
    fv_gpu_replays_clear(&state->frame->workspace->gpu, &state->replays);
    fv_plan_release(plans, status ? plan : state->plan);
    if (status)
        return status;
    state->plan = plan;
    for (size_t i = 0; i < plan->step_count; i++)
        state->layers[i] = plan->steps[i].layer;
    return FV_OK;
}

fv_status fv_segment_prepare(fv_segment_state *state)
{
    if (!state->plan || !fv_plan_fits(state->plan, state->inputs))
        FV_TRY(change_plan(state));
    if (state->frame->workspace->gpu.gpu)
        FV_TRY(fv_gpu_make_room(state));
    const fv_graph *graph = state->plan->graph;
    for (size_t i = 0; i < graph->output_count; i++) {
        const fv_value *output = graph->outputs[i].value;
        fv_status status = fv_tensor_resize(state->outputs[i], output->type, &output->shape);
        if (status) {
            fv_error_prefix("output '%s'", graph->outputs[i].name);
            return status;
        }
    }
    return FV_OK;
}

static char *buffer_address(const fv_segment_state *state, const fv_buffer *buffer)
{
    switch (buffer->kind) {
    case FV_BUFFER_ARENA:
        return state->frame->workspace->arena + buffer->where;
    case FV_BUFFER_INPUT:
        return fv_tensor_data(state->inputs[buffer->where]);
    case FV_BUFFER_OUTPUT:
        return fv_tensor_data(state->outputs[buffer->where]);
    default:
        return buffer->data;
    }
}

/* Such a node is always the last to touch its outputs in a segment, and writes them in place. */
static fv_status take_actual_sizes(const fv_segment_state *state, const fv_step *step,
                                   const fv_view *results)
{
    for (size_t i = 0; i < step->output_count; i++) {
        const fv_buffer *buffer = step->operands[step->input_count + i].buffer;
        if (buffer->kind == FV_BUFFER_OUTPUT)
            FV_TRY(fv_tensor_resize(state->outputs[buffer->where], results[i].type,
                                    &results[i].shape));
    }
    return FV_OK;
}

fv_call fv_step_call(const fv_segment_state *state, const fv_step *step, fv_view *views)
{
    for (size_t i = 0; i < step->input_count + step->output_count; i++) {
        const fv_operand *operand = &step->operands[i];
        views[i] = operand->view;
        if (operand->buffer && operand->buffer->kind != FV_BUFFER_WINDOW &&
            !operand->buffer->on_gpu)
            views[i].data = buffer_address(state, operand->buffer) + operand->offset;
    }
    return (fv_call){step->node,
                     views,
                     step->input_count,
                     views + step->input_count,
                     step->output_count,
                     step->scratch_size,
                     state->frame->workspace->arena + state->plan->host.scratch_offset};
}

static fv_status run_step(const fv_segment_state *state, const fv_step *step)
{
    fv_workspace *workspace = state->frame->workspace;
    fv_call call = fv_step_call(state, step, workspace->views);
    fv_status status = step->kernel->run(&call, step->state, workspace->threads);
    if (!step->node)
        return status;
    if (!status && (step->node->op->flags & FV_OPERATOR_SIZED_BY_DATA))
        status = take_actual_sizes(state, step, call.outputs);
    if (!status && workspace->observe)
        status = workspace->observe(workspace->observer, step, call.outputs);
    return fv_node_blame(step->node, status);
}

static fv_status run_steps(fv_segment_state *state)
{
    fv_workspace *workspace = state->frame->workspace;
    for (size_t i = 0, count; i < state->plan->step_count; i += count) {
        FV_TRY(fv_workspace_check_cancelled(workspace));
        const fv_step *step = &state->plan->steps[i];
        double shares[FV_MOST_LINKS] = {1}, start = workspace->profiling ? fv_clock_seconds() : 0;
        count = step->chain ? step->chain->length : 1;
        if (step->side == FV_ON_HOST)
            FV_TRY(step->chain ? fv_chain_run(state, step, shares) : run_step(state, step));
        else
            FV_TRY(fv_gpu_run_steps(state, step, &count));
        double seconds = workspace->profiling ? fv_clock_seconds() - start : 0;
        for (size_t link = 0; workspace->profiling && link < count; link++) {
            state->layers[i + link].seconds += seconds * shares[link];
            state->layers[i + link].runs++;
        }
    }
    return FV_OK;
}

fv_status fv_segment_execute(fv_segment_state *state)
{
    fv_workspace *workspace = state->frame->workspace;
    fv_status status = run_steps(state);
    if (!workspace->gpu.gpu)
        return status;
    FV_TRY(fv_gpu_end_segment(state, status));
    return fv_workspace_check_cancelled(workspace);
}
