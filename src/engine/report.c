/* What a request tells about its plans: layers, counters and totals. */
#include "engine/engine.h"

static size_t body_count(const fv_segment_state *state)
{
    return state->segment->control ? state->segment->control->attribute_count : 0;
}

/* Visits each segment, and after it those of its bodies. */
static void visit(const fv_frame *frame, void (*visitor)(fv_segment_state *state, void *context),
                  void *context)
{
    for (size_t i = 0; i < frame->program->segment_count; i++) {
        fv_segment_state *state = &frame->states[i];
        visitor(state, context);
        for (size_t body = 0; body < body_count(state); body++)
            if (state->bodies[body])
                visit(state->bodies[body], visitor, context);
    }
}

static void add_to_summary(fv_segment_state *state, void *context)
{
    fv_request *request = context;
    state->first_layer = request->layer_count;
    if (!state->plan)
        return;
    request->layer_count += state->plan->step_count;
    request->summary.multiply_adds += state->plan->summary.multiply_adds;
    request->summary.copies += state->plan->summary.copies;
    request->summary.weight_bytes += state->plan->summary.weight_bytes;
}

void fv_request_summarise(fv_request *request)
{
    request->layer_count = 0;
    request->summary = (fv_plan_summary){.segments = request->frame->program->segment_count,
                                         .arena_bytes = request->workspace.arena_size +
                                                        request->workspace.gpu.arena.size};
    visit(request->frame, add_to_summary, request);
}

const fv_plan_summary *fv_request_summary(const fv_request *request)
{
    return &request->summary;
}

static void clear_counters(fv_segment_state *state, void *context)
{
    (void)context;
    for (size_t i = 0; state->plan && i < state->plan->step_count; i++)
        state->layers[i] = state->plan->steps[i].layer;
}

void fv_request_set_profiling(fv_request *request, bool on)
{
    request->workspace.profiling = on;
    if (on)
        visit(request->frame, clear_counters, NULL);
}

size_t fv_request_layer_count(const fv_request *request)
{
    return request->layer_count;
}

/* By bisection, since callers ask for each layer in turn and there may be thousands of segments. */
static const fv_layer *find_layer(const fv_frame *frame, size_t index)
{
    size_t begin = 0, end = frame->program->segment_count;
    while (begin < end) {
        size_t middle = begin + (end - begin) / 2;
        if (frame->states[middle].first_layer <= index)
            begin = middle + 1;
        else
            end = middle;
    }
    if (!begin)
        return NULL;
    const fv_segment_state *state = &frame->states[begin - 1];
    if (state->plan && index - state->first_layer < state->plan->step_count)
        return &state->layers[index - state->first_layer];
    const fv_layer *found = NULL;
    for (size_t body = 0; !found && body < body_count(state); body++)
        found = state->bodies[body] ? find_layer(state->bodies[body], index) : NULL;
    return found;
}

const fv_layer *fv_request_layer(const fv_request *request, size_t index)
{
    return index < request->layer_count ? find_layer(request->frame, index) : NULL;
}
