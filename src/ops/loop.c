/* Loop: runs a body for a number of trips or while a condition holds. */
#include "base/limits.h"
#include "ops/indexing.h"

/* The node's inputs and the body's begin with these two. The body's outputs lack the first. */
enum { COUNTER, CONDITION, FIRST_CARRIED };

typedef struct loop {
    const fv_control *control;
    const fv_graph *body;
    size_t carried_count, scan_count;
    /* Each holds the counter, the condition, the carried values and one slice of each scan output.
     * A trip reads one and writes the other, and then they change places. */
    fv_tensor **current, **next;
    fv_tensor **stacks; /* the bytes of each scan output so far */
} loop;

static fv_status set_up(const fv_control *control, loop *state)
{
    const fv_node *node = control->node;
    const fv_graph *body = fv_node_attribute(node, "body")->graph;
    size_t inputs = node->input_count - node->capture_count;
    size_t carried = inputs > FIRST_CARRIED ? inputs - FIRST_CARRIED : 0;
    if (body->input_count != FIRST_CARRIED + carried + node->capture_count ||
        body->output_count != 1 + node->output_count || node->output_count < carried)
        return FV_FAIL(FV_ERROR_FORMAT,
                       "a body of %zu inputs and %zu outputs does not suit %zu carried values and "
                       "%zu outputs",
                       body->input_count - node->capture_count, body->output_count, carried,
                       node->output_count);

    size_t bank = FIRST_CARRIED + node->output_count, scans = node->output_count - carried;
    fv_tensor **spares;
    FV_TRY(control->spare_tensors(control, 2 * bank + scans, &spares));
    *state = (loop){control, body, carried, scans, spares, spares + bank, spares + 2 * bank};
    for (size_t i = FIRST_CARRIED; i < inputs; i++) {
        if (!control->inputs[i])
            return FV_FAIL(FV_ERROR_FORMAT, "input %zu is missing", i);
        FV_TRY(fv_tensor_assign(state->current[i], fv_tensor_view(control->inputs[i])));
    }
    return FV_OK;
}

/* NULL if it is absent. */
static const fv_tensor *optional_input(const fv_control *control, size_t input)
{
    const fv_node *node = control->node;
    return input < node->input_count - node->capture_count ? control->inputs[input] : NULL;
}

/* Leaves `value` alone if the tensor is NULL. */
static fv_status read_scalar(const fv_tensor *tensor, fv_type type, const char *what,
                             int64_t *value)
{
    if (!tensor)
        return FV_OK;
    const fv_view *view = fv_tensor_view(tensor);
    if (view->type != type || fv_view_count(view) != 1)
        return FV_FAIL(FV_ERROR_SHAPE, "expected one %s as the %s, found %s of shape %s",
                       fv_type_name(type), what, fv_type_name(view->type),
                       fv_shape_text(&view->shape).text);
    *value = fv_load_integer(view, 0);
    return FV_OK;
}

static fv_status write_scalar(fv_tensor *tensor, fv_type type, int64_t value)
{
    FV_TRY(fv_tensor_resize(tensor, type, &(fv_shape){0}));
    fv_store_integer(fv_tensor_view(tensor), 0, value);
    return FV_OK;
}

static fv_status push_slice(const loop *state, size_t scan, int64_t trip)
{
    size_t slot = FIRST_CARRIED + state->carried_count + scan;
    const fv_view *slice = fv_tensor_view(state->next[slot]);
    if (trip)
        FV_TRY(fv_expect_like_slice(slice, fv_tensor_view(state->current[slot]),
                                    slot - FIRST_CARRIED));
    if (fv_type_is_packed(slice->type))
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "scan output %zu has the packed type %s", scan,
                       fv_type_name(slice->type));

    /* Doubling keeps the copying linear in the trips. */
    fv_tensor *stack = state->stacks[scan];
    int64_t size = (int64_t)fv_view_bytes(slice), end = (trip + 1) * size;
    if (end > fv_view_count(fv_tensor_view(stack)))
        FV_TRY(fv_tensor_reshape(stack, &(int64_t){2 * end}, 1));
    memcpy((char *)fv_tensor_data(stack) + trip * size, slice->data, (size_t)size);
    return FV_OK;
}

static fv_status run_trip(loop *state, int64_t trip)
{
    FV_TRY(fv_budget_spend(FV_LIMIT_LOOP_TRIPS, 1));
    FV_TRY(write_scalar(state->current[COUNTER], FV_TYPE_I64, trip));
    FV_TRY(write_scalar(state->current[CONDITION], FV_TYPE_BOOL, true));
    FV_TRY(
        state->control->run_body(state->control, "body", state->current, state->next + CONDITION));
    for (size_t scan = 0; scan < state->scan_count; scan++)
        FV_TRY(push_slice(state, scan, trip));
    fv_tensor **written = state->next;
    state->next = state->current;
    state->current = written;
    return FV_OK;
}

static fv_status write_scan_output(const loop *state, size_t scan, int64_t trips)
{
    size_t output = state->carried_count + scan;
    fv_view slice = trips ? *fv_tensor_view(state->current[FIRST_CARRIED + output])
                          : fv_declared_view(state->body->outputs[1 + output].value);
    fv_shape shape;
    FV_TRY(fv_shape_insert(&slice.shape, 0, trips, &shape));
    fv_view stacked = fv_view_dense(fv_tensor_data(state->stacks[scan]), slice.type, &shape);
    return fv_tensor_assign(state->control->outputs[output], &stacked);
}

static fv_status control_loop(const fv_control *control)
{
    loop state;
    int64_t limit = INT64_MAX, going = true, trips = 0;
    const fv_tensor *condition = optional_input(control, CONDITION);
    FV_TRY(set_up(control, &state));
    FV_TRY(read_scalar(optional_input(control, COUNTER), FV_TYPE_I64, "trip count", &limit));
    FV_TRY(read_scalar(condition, FV_TYPE_BOOL, "condition", &going));
    for (; going && trips < limit; trips++) {
        FV_TRY(run_trip(&state, trips));
        /* A loop that starts without a condition ignores the body's. */
        if (condition)
            FV_TRY(read_scalar(state.current[CONDITION], FV_TYPE_BOOL, "condition", &going));
    }
    for (size_t i = 0; i < state.carried_count; i++)
        FV_TRY(fv_tensor_assign(control->outputs[i],
                                fv_tensor_view(state.current[FIRST_CARRIED + i])));
    for (size_t scan = 0; scan < state.scan_count; scan++)
        FV_TRY(write_scan_output(&state, scan, trips));
    return FV_OK;
}

static const fv_attribute_rule attributes[] = {{"body", FV_ATTRIBUTE_GRAPH, true}, {0}};

const fv_operator fv_loop_operators[] = {
    {"Loop", 0, FV_ANY_COUNT, 1, FV_ANY_COUNT, attributes, .control = control_loop},
    {0},
};
