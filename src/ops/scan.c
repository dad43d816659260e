/* Scan: runs a body on each slice of some inputs, with state carried from one to the next. */
#include "base/limits.h"
#include "ops/indexing.h"

#include <inttypes.h>

typedef struct scan {
    const fv_control *control;
    const fv_graph *body;
    size_t state_count, input_count; /* the state comes first among inputs and among outputs */
    int64_t length;
    /* Each holds the state and then slices. A trip reads one and writes the other, and then they
     * change places. */
    fv_tensor **current, **next;
} scan;

/* The attributes that say how the scanned inputs, or the outputs, are walked. */
typedef struct side {
    const char *axes, *directions;
} side;

static const side input_side = {"scan_input_axes", "scan_input_directions"};
static const side output_side = {"scan_output_axes", "scan_output_directions"};

static fv_status check_side(const fv_node *node, const side *lists, size_t count)
{
    const char *names[] = {lists->axes, lists->directions};
    for (size_t i = 0; i < FV_COUNT_OF(names); i++) {
        const fv_attribute *list = fv_node_attribute(node, names[i]);
        if (list && list->count != count)
            return FV_FAIL(FV_ERROR_FORMAT, "%s: expected %zu numbers, found %zu", names[i], count,
                           list->count);
    }
    return FV_OK;
}

/* The setting for input or output number `slot`. */
static int64_t setting(const scan *state, const char *name, size_t slot)
{
    const fv_attribute *list = fv_node_attribute(state->control->node, name);
    return list ? list->ints[slot - state->state_count] : 0;
}

static fv_status find_axis(const scan *state, const side *lists, size_t slot, const fv_view *whole,
                           int *axis)
{
    if (fv_type_is_packed(whole->type))
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "the packed type %s cannot be scanned",
                       fv_type_name(whole->type));
    return fv_read_axis(setting(state, lists->axes, slot), whole->shape.rank, axis);
}

static fv_status find_slice(const scan *state, const side *lists, size_t slot, int64_t trip,
                            fv_view *view)
{
    int axis;
    FV_TRY(find_axis(state, lists, slot, view, &axis));
    bool backwards = setting(state, lists->directions, slot);
    *view = fv_view_narrow(view, axis, backwards ? state->length - 1 - trip : trip, 1);
    for (view->shape.rank--; axis < view->shape.rank; axis++) {
        view->shape.dims[axis] = view->shape.dims[axis + 1];
        view->strides[axis] = view->strides[axis + 1];
    }
    return FV_OK;
}

static fv_status take_input(scan *state, size_t slot)
{
    if (!state->control->inputs[slot])
        return FV_FAIL(FV_ERROR_FORMAT, "input %zu is missing", slot);
    const fv_view *input = fv_tensor_view(state->control->inputs[slot]);
    if (slot < state->state_count)
        return fv_tensor_assign(state->current[slot], input);
    int axis;
    FV_TRY(find_axis(state, &input_side, slot, input, &axis));
    if (slot > state->state_count && input->shape.dims[axis] != state->length)
        return FV_FAIL(FV_ERROR_SHAPE, "input %zu: expected %" PRId64 " slices, found %" PRId64,
                       slot, state->length, input->shape.dims[axis]);
    state->length = input->shape.dims[axis];
    return FV_OK;
}

static fv_status set_up(const fv_control *control, scan *state)
{
    const fv_node *node = control->node;
    const fv_graph *body = fv_node_attribute(node, "body")->graph;
    size_t inputs = node->input_count - node->capture_count, outputs = node->output_count;
    FV_TRY(fv_expect_attribute(node, "num_scan_inputs", 1, (int64_t)inputs));
    size_t carried = inputs - (size_t)fv_node_int(node, "num_scan_inputs", 1);
    if (body->input_count != node->input_count || body->output_count != outputs ||
        outputs < carried)
        return FV_FAIL(FV_ERROR_FORMAT,
                       "a body of %zu inputs and %zu outputs does not suit %zu inputs, %zu of them "
                       "state, and %zu outputs",
                       body->input_count - node->capture_count, body->output_count, inputs, carried,
                       outputs);
    FV_TRY(check_side(node, &input_side, inputs - carried));
    FV_TRY(check_side(node, &output_side, outputs - carried));

    size_t bank = inputs > outputs ? inputs : outputs;
    fv_tensor **spares;
    FV_TRY(control->spare_tensors(control, 2 * bank, &spares));
    *state = (scan){control, body, carried, inputs, .current = spares, .next = spares + bank};
    for (size_t slot = 0; slot < inputs; slot++)
        FV_TRY(take_input(state, slot));
    return FV_OK;
}

static fv_status size_output(const scan *state, size_t slot, const fv_view *slice)
{
    int axis;
    fv_shape shape;
    FV_TRY(fv_read_axis(setting(state, output_side.axes, slot), slice->shape.rank + 1, &axis));
    FV_TRY(fv_shape_insert(&slice->shape, axis, state->length, &shape));
    return fv_tensor_resize(state->control->outputs[slot], slice->type, &shape);
}

static fv_status store_slice(const scan *state, size_t slot, int64_t trip)
{
    const fv_view *slice = fv_tensor_view(state->next[slot]);
    if (trip == 0)
        FV_TRY(size_output(state, slot, slice));
    fv_view place = *fv_tensor_view(state->control->outputs[slot]);
    FV_TRY(find_slice(state, &output_side, slot, trip, &place));
    FV_TRY(fv_expect_like_slice(slice, &place, slot));
    fv_view_copy(&place, slice);
    return FV_OK;
}

static fv_status run_trip(scan *state, int64_t trip)
{
    const fv_control *control = state->control;
    for (size_t slot = state->state_count; slot < state->input_count; slot++) {
        fv_view slice = *fv_tensor_view(control->inputs[slot]);
        FV_TRY(find_slice(state, &input_side, slot, trip, &slice));
        FV_TRY(fv_tensor_assign(state->current[slot], &slice));
    }
    FV_TRY(control->run_body(control, "body", state->current, state->next));
    for (size_t slot = state->state_count; slot < control->node->output_count; slot++)
        FV_TRY(store_slice(state, slot, trip));
    fv_tensor **written = state->next;
    state->next = state->current;
    state->current = written;
    return FV_OK;
}

static fv_status control_scan(const fv_control *control)
{
    scan state;
    FV_TRY(set_up(control, &state));
    FV_TRY(fv_budget_spend(FV_LIMIT_LOOP_TRIPS, (uint64_t)state.length));
    for (int64_t trip = 0; trip < state.length; trip++)
        FV_TRY(run_trip(&state, trip));
    for (size_t slot = 0; slot < control->node->output_count; slot++) {
        if (slot < state.state_count) {
            FV_TRY(fv_tensor_assign(control->outputs[slot], fv_tensor_view(state.current[slot])));
        } else if (state.length == 0) {
            fv_view slice = fv_declared_view(state.body->outputs[slot].value);
            FV_TRY(size_output(&state, slot, &slice));
        }
    }
    return FV_OK;
}

static const fv_attribute_rule attributes[] = {
    {"body", FV_ATTRIBUTE_GRAPH, true},
    {"num_scan_inputs", FV_ATTRIBUTE_INT, true},
    {"scan_input_axes", FV_ATTRIBUTE_INTS},
    {"scan_input_directions", FV_ATTRIBUTE_INTS},
    {"scan_output_axes", FV_ATTRIBUTE_INTS},
    {"scan_output_directions", FV_ATTRIBUTE_INTS},
    {0},
};

const fv_operator fv_scan_operators[] = {
    {"Scan", 1, FV_ANY_COUNT, 1, FV_ANY_COUNT, attributes, .control = control_scan},
    {0},
};
