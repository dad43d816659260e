/* Running a program: handing tensors from segment to segment, and into bodies. */
#include "engine/frame.h"

#include "base/memory.h"

#include <string.h>

static fv_status new_tensor(fv_arena *arena, fv_tensor **tensor)
{
    FV_TRY(fv_tensor_zeros(FV_TYPE_U8, &FV_SHAPE(0), tensor));
    return fv_arena_keep_tensor(arena, *tensor);
}

static void release_state(void *object)
{
    fv_segment_state *state = object;
    fv_gpu_replays_clear(&state->frame->workspace->gpu, &state->replays);
    fv_plan_release(state->segment->plans, state->plan);
    fv_free(state->layers);
}

/* Whether the segment that computes this value can write it straight into the caller's output. The
 * upper bound of a size that depends on data might not fit there. */
static bool goes_to_caller(const fv_value *value)
{
    return value->output_uses && value->producer &&
           !(value->producer->op->flags & FV_OPERATOR_SIZED_BY_DATA);
}

static fv_status create_state(fv_frame *frame, const fv_segment *segment, fv_segment_state *state)
{
    fv_arena *arena = frame->arena;
    size_t attribute_count = segment->control ? segment->control->attribute_count : 0;
    *state = (fv_segment_state){
        .frame = frame,
        .segment = segment,
        .inputs = fv_arena_allocate(arena, segment->input_count, sizeof(fv_tensor *)),
        .outputs = fv_arena_allocate(arena, segment->output_count, sizeof(fv_tensor *)),
        .bodies = fv_arena_allocate(arena, attribute_count, sizeof(fv_frame *)),
    };
    if (!state->inputs || !state->outputs || !state->bodies)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < segment->output_count; i++)
        if (!goes_to_caller(segment->outputs[i]))
            FV_TRY(new_tensor(arena, &frame->tensors[segment->outputs[i]->id]));
    for (size_t i = 0; i < attribute_count; i++)
        if (segment->bodies[i])
            FV_TRY(fv_frame_create(segment->bodies[i], frame->workspace, arena, &state->bodies[i]));
    return fv_arena_defer(arena, release_state, state);
}

fv_status fv_frame_create(const fv_program *program, fv_workspace *workspace, fv_arena *arena,
                          fv_frame **frame)
{
    const fv_graph *graph = program->graph;
    fv_frame made = {
        .program = program,
        .workspace = workspace,
        .arena = arena,
        .tensors = fv_arena_allocate(arena, graph->value_count, sizeof(fv_tensor *)),
        .body_inputs = fv_arena_allocate(arena, graph->input_count, sizeof(fv_tensor *)),
        .states = fv_arena_allocate(arena, program->segment_count, sizeof(fv_segment_state)),
    };
    *frame = fv_arena_copy(arena, &made, 1, sizeof made);
    if (!*frame || !made.tensors || !made.body_inputs || !made.states)
        return FV_ERROR_MEMORY;
    for (size_t id = 0; id < graph->value_count; id++)
        made.tensors[id] = graph->values[id]->constant;
    for (size_t i = 0; i < program->segment_count; i++)
        FV_TRY(create_state(*frame, &program->segments[i], &made.states[i]));
    return FV_OK;
}

static void bind_frame(fv_frame *frame, fv_tensor *const *inputs, fv_tensor *const *outputs)
{
    const fv_graph *graph = frame->program->graph;
    for (size_t i = 0; i < graph->input_count; i++)
        frame->tensors[graph->inputs[i]->id] = inputs[i];
    for (size_t i = 0; i < graph->output_count; i++)
        if (goes_to_caller(graph->outputs[i].value))
            frame->tensors[graph->outputs[i].value->id] = outputs[i];
}

static void bind_segment(fv_segment_state *state)
{
    const fv_segment *segment = state->segment;
    fv_tensor **tensors = state->frame->tensors;
    for (size_t i = 0; i < segment->input_count; i++)
        state->inputs[i] = segment->inputs[i] ? tensors[segment->inputs[i]->id] : NULL;
    for (size_t i = 0; i < segment->output_count; i++)
        state->outputs[i] = tensors[segment->outputs[i]->id];
}

static fv_status run_body(const fv_control *control, const char *attribute,
                          fv_tensor *const *inputs, fv_tensor *const *outputs)
{
    const fv_node *node = control->node;
    const fv_segment_state *state = control->engine;
    fv_frame *body = state->bodies[fv_node_attribute(node, attribute) - node->attributes];
    size_t count = body->program->graph->input_count, own = count - node->capture_count;
    for (size_t i = 0; i < count; i++)
        body->body_inputs[i] =
            i < own ? inputs[i] : control->inputs[node->input_count - (count - i)];
    return fv_frame_run(body, body->body_inputs, outputs);
}

static fv_status spare_tensors(const fv_control *control, size_t count, fv_tensor ***tensors)
{
    fv_segment_state *state = control->engine;
    fv_arena *arena = state->frame->arena;
    for (; state->spare_count < count; state->spare_count++) {
        fv_tensor **longer =
            fv_arena_extend(arena, state->spares, state->spare_count, sizeof(fv_tensor *));
        if (!longer)
            return FV_ERROR_MEMORY;
        state->spares = longer;
        FV_TRY(new_tensor(arena, &longer[state->spare_count]));
    }
    *tensors = state->spares;
    return FV_OK;
}

static fv_status run_segment(fv_segment_state *state)
{
    bind_segment(state);
    const fv_node *node = state->segment->control;
    if (node) {
        fv_control control = {node, state->inputs, state->outputs, run_body, spare_tensors, state};
        return fv_node_blame(node, node->op->control(&control));
    }
    FV_TRY(fv_segment_prepare(state));
    return fv_segment_execute(state);
}

fv_status fv_frame_run(fv_frame *frame, fv_tensor *const *inputs, fv_tensor *const *outputs)
{
    /* A loop's body may have no step at which to notice. */
    FV_TRY(fv_workspace_check_cancelled(frame->workspace));
    bind_frame(frame, inputs, outputs);
    for (size_t i = 0; i < frame->program->segment_count; i++)
        FV_TRY(run_segment(&frame->states[i]));

    const fv_graph *graph = frame->program->graph;
    for (size_t i = 0; i < graph->output_count; i++) {
        const fv_tensor *result = frame->tensors[graph->outputs[i].value->id];
        if (result != outputs[i])
            FV_TRY(fv_tensor_assign(outputs[i], fv_tensor_view(result)));
    }
    return FV_OK;
}

fv_status fv_frame_prepare(fv_frame *frame, fv_tensor *const *inputs, fv_tensor *const *outputs)
{
    if (!frame->program->segment_count || frame->program->segments[0].control)
        return FV_OK;
    bind_frame(frame, inputs, outputs);
    bind_segment(&frame->states[0]);
    return fv_segment_prepare(&frame->states[0]);
}
