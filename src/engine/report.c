/* What a request tells about its plans: layers, counters and totals. */
#include "engine/engine.h"

/* Visits each segment that has a plan, those in bodies too, until the visitor returns false. */
static bool visit(const fv_frame *frame,
                  bool (*visitor)(const fv_segment_state *state, void *context), void *context)
{
    for (size_t i = 0; i < frame->program->segment_count; i++) {
        const fv_segment_state *state = &frame->states[i];
        const fv_node *control = state->segment->control;
        if (state->plan && !visitor(state, context))
            return false;
        for (size_t body = 0; control && body < control->attribute_count; body++)
            if (state->bodies[body] && !visit(state->bodies[body], visitor, context))
                return false;
    }
    return true;
}

static bool add_to_summary(const fv_segment_state *state, void *context)
{
    fv_plan_summary *total = context;
    total->multiply_adds += state->plan->summary.multiply_adds;
    total->copies += state->plan->summary.copies;
    total->weight_bytes += state->plan->summary.weight_bytes;
    return true;
}

void fv_request_summarise(fv_request *request)
{
    request->summary = (fv_plan_summary){.segments = request->frame->program->segment_count,
                                         .arena_bytes = request->workspace.arena_size +
                                                        request->workspace.gpu.arena.size};
    visit(request->frame, add_to_summary, &request->summary);
}

const fv_plan_summary *fv_request_summary(const fv_request *request)
{
    return &request->summary;
}

static bool clear_counters(const fv_segment_state *state, void *context)
{
    (void)context;
    for (size_t i = 0; i < state->plan->step_count; i++)
        state->layers[i] = state->plan->steps[i].layer;
    return true;
}

void fv_request_set_profiling(fv_request *request, bool on)
{
    request->workspace.profiling = on;
    if (on)
        visit(request->frame, clear_counters, NULL);
}

typedef struct layer_search {
    size_t wanted, passed;
    const fv_layer *found;
} layer_search;

static bool look_for_layer(const fv_segment_state *state, void *context)
{
    layer_search *search = context;
    if (search->wanted - search->passed < state->plan->step_count)
        search->found = &state->layers[search->wanted - search->passed];
    search->passed += state->plan->step_count;
    return !search->found;
}

size_t fv_request_layer_count(const fv_request *request)
{
    layer_search search = {.wanted = SIZE_MAX};
    visit(request->frame, look_for_layer, &search);
    return search.passed;
}

const fv_layer *fv_request_layer(const fv_request *request, size_t index)
{
    layer_search search = {.wanted = index};
    visit(request->frame, look_for_layer, &search);
    return search.found;
}
