/* Loops that map a body over the first axis, as tf.map_fn writes them: a counter runs from 0 to the
 * size of a list, and each trip writes that item of the list. The body is applied to all items at
 * once where that is plainly the same, and otherwise becomes a Loop. */
#include "base/memory.h"
#include "formats/tensorflow/import.h"
#include "graph/clone.h"

enum { MOST_JOINED_CONDITIONS = 4 };
enum { WRITE_LIST, WRITE_INDEX, WRITE_ITEM };

/* What a value is to the loop. A node is in the body if an output of its is both. */
enum { VARIES = 1, NEEDED = 2 };

typedef struct map {
    fv_emitter *emitter;
    const fv_tf_loop *loop;
    fv_value *size, *item;
    uint8_t *roles;    /* by value */
    fv_value **copies; /* by value */
    fv_node **body;
    size_t body_count;
} map;

/* These treat each element alike, if their other operands are scalars. */
static const char *const elementwise[] = {
    "Abs", "Add", "Cast", "Clip", "Div",   "Exp",     "Floor", "Log", "Max",  "Min",
    "Mul", "Neg", "Pow",  "Relu", "Round", "Sigmoid", "Sqrt",  "Sub", "Tanh", NULL,
};

static const fv_tf_variable *changing_variable(const fv_tf_loop *loop, const fv_value *value)
{
    for (size_t i = 0; i < loop->variable_count; i++)
        if (loop->variables[i].current == value && loop->variables[i].initial != value)
            return &loop->variables[i];
    return NULL;
}

static bool is_counter(const fv_tf_loop *loop, const fv_value *value)
{
    const fv_tf_variable *variable = changing_variable(loop, value);
    const fv_node *step = variable ? variable->next->producer : NULL;
    return step && fv_node_is(step, "Add") && step->input_count == 2 && step->inputs[0] == value &&
           fv_tf_is_number(step->inputs[1], 1) && fv_tf_is_number(variable->initial, 0);
}

static bool counts_to(const fv_tf_loop *loop, const fv_value *condition, const fv_value *size,
                      int depth)
{
    const fv_node *node = condition->producer;
    if (!node || node->input_count != 2 || depth > MOST_JOINED_CONDITIONS)
        return false;
    if (fv_node_is(node, "And"))
        return counts_to(loop, node->inputs[0], size, depth + 1) &&
               counts_to(loop, node->inputs[1], size, depth + 1);
    return fv_node_is(node, "Less") && is_counter(loop, node->inputs[0]) &&
           (node->inputs[1] == size ||
            (fv_tf_is_one_number(size) && fv_tf_is_number(node->inputs[1], fv_tf_number(size))));
}

static bool fills_list(const fv_tf_loop *loop, const fv_tf_variable *variable)
{
    const fv_node *list = variable->initial->producer, *write = variable->next->producer;
    return list && list->op == &fv_tf_empty_list && write && write->op == &fv_tf_list_write &&
           write->inputs[WRITE_LIST] == variable->current &&
           is_counter(loop, write->inputs[WRITE_INDEX]) &&
           counts_to(loop, loop->condition, list->inputs[0], 0);
}

static bool any_has(const map *found, fv_value *const *values, size_t count, uint8_t role)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] && (found->roles[values[i]->id] & role) == role)
            return true;
    return false;
}

static void give_role(const map *found, fv_value *const *values, size_t count, uint8_t role)
{
    for (size_t i = 0; i < count; i++)
        if (values[i])
            found->roles[values[i]->id] |= role;
}

/* Returns false if the item depends on anything that earlier trips leave, a counter aside. */
static bool find_body(map *found)
{
    const fv_graph *graph = found->emitter->graph;
    for (fv_node *node = graph->first; node; node = node->next)
        if (changing_variable(found->loop, node->outputs[0]) ||
            any_has(found, node->inputs, node->input_count, VARIES))
            give_role(found, node->outputs, node->output_count, VARIES);
    give_role(found, &found->item, 1, NEEDED);
    for (fv_node *node = graph->last; node; node = node->previous)
        if (any_has(found, node->outputs, node->output_count, VARIES | NEEDED))
            give_role(found, node->inputs, node->input_count, NEEDED);

    for (fv_node *node = graph->first; node; node = node->next) {
        if (!any_has(found, node->outputs, node->output_count, VARIES | NEEDED) ||
            is_counter(found->loop, node->outputs[0]))
            continue;
        if (changing_variable(found->loop, node->outputs[0]))
            return false;
        found->body[found->body_count++] = node;
    }
    return true;
}

static bool varies(const map *found, const fv_value *value)
{
    return value && (found->roles[value->id] & VARIES);
}

static bool reads_item(const map *found, const fv_node *node)
{
    return fv_node_is(node, "Gather") && fv_node_int(node, "axis", 0) == 0 &&
           !varies(found, node->inputs[0]) && is_counter(found->loop, node->inputs[1]);
}

static bool slices_one_axis(const map *found, const fv_node *node)
{
    return fv_node_is(node, "Slice") && node->input_count == 5 &&
           fv_tf_is_one_number(node->inputs[3]) && !any_has(found, node->inputs + 1, 4, VARIES);
}

static bool is_elementwise(const map *found, const fv_node *node)
{
    size_t others = 0;
    for (size_t i = 0; i < node->input_count; i++)
        others +=
            node->inputs[i] && (varies(found, node->inputs[i]) || node->inputs[i]->shape.rank);
    return others == 1 && fv_node_is_among(node, elementwise);
}

static bool suits_whole_batch(const map *found)
{
    for (size_t i = 0; i < found->body_count; i++) {
        const fv_node *node = found->body[i];
        if (reads_item(found, node))
            continue;
        for (size_t slot = 0; slot < node->input_count; slot++)
            if (is_counter(found->loop, node->inputs[slot]))
                return false;
        if (!slices_one_axis(found, node) && !is_elementwise(found, node))
            return false;
    }
    return found->body_count > 0;
}

static fv_value *apply_to_whole_batch(const map *found)
{
    fv_emitter *emitter = found->emitter;
    fv_value *zero = fv_emit_vector(emitter, FV_SHAPE(0));
    fv_value *end = fv_emit_reshape(emitter, fv_nhwc_indices(emitter, found->size), FV_SHAPE(1));
    for (size_t i = 0; i < found->body_count && !emitter->status; i++) {
        const fv_node *node = found->body[i];
        if (reads_item(found, node)) {
            found->copies[node->outputs[0]->id] =
                FV_EMIT(emitter, "Slice", node->inputs[0], zero, end);
            continue;
        }
        for (size_t slot = 0; slot < node->input_count; slot++)
            if (node->inputs[slot] && !varies(found, node->inputs[slot]))
                found->copies[node->inputs[slot]->id] = node->inputs[slot];
        if (slices_one_axis(found, node)) {
            int64_t axis = (int64_t)fv_tf_number(node->inputs[3]);
            found->copies[node->inputs[3]->id] =
                fv_emit_vector(emitter, FV_SHAPE(axis < 0 ? axis : axis + 1));
        }
        if (!emitter->status)
            emitter->status = fv_graph_copy_node(emitter->graph, node, found->copies);
    }
    return emitter->status ? NULL : found->copies[found->item->id];
}

/* Makes a value from outside the body available in it. */
static fv_status capture(const map *found, fv_value *value, fv_graph *body, fv_node *loop)
{
    if (!value || found->copies[value->id])
        return FV_OK;
    if (value->constant)
        return fv_graph_copy_constant(body, value, found->copies);
    loop->capture_count++;
    FV_TRY(fv_node_set_input(loop, loop->input_count, value));
    return fv_graph_add_input(body, value->name, value->type, NULL, &found->copies[value->id]);
}

static fv_status write_body(const map *found, fv_graph *body, fv_node *loop)
{
    fv_emitter emitter = {body, loop->name};
    fv_value *trip, *going;
    FV_TRY(fv_graph_add_input(body, "trip", FV_TYPE_I64, &(fv_shape){0}, &trip));
    FV_TRY(fv_graph_add_input(body, "going", FV_TYPE_BOOL, &(fv_shape){0}, &going));
    for (size_t i = 0; i < found->loop->variable_count; i++) {
        const fv_tf_variable *variable = &found->loop->variables[i];
        if (is_counter(found->loop, variable->current))
            found->copies[variable->current->id] =
                fv_emit_cast(&emitter, trip, variable->initial->type);
    }
    fv_value *still_going = FV_EMIT(&emitter, "Identity", going);
    FV_TRY(emitter.status);
    for (size_t i = 0; i < found->body_count; i++) {
        for (size_t slot = 0; slot < found->body[i]->input_count; slot++)
            FV_TRY(capture(found, found->body[i]->inputs[slot], body, loop));
        FV_TRY(fv_graph_copy_node(body, found->body[i], found->copies));
    }
    FV_TRY(capture(found, found->item, body, loop));
    FV_TRY(fv_graph_add_output(body, "still_going", still_going));
    FV_TRY(fv_graph_add_output(body, "item", found->copies[found->item->id]));
    return fv_node_set_attribute(loop,
                                 &(fv_attribute){"body", FV_ATTRIBUTE_GRAPH, 1, .graph = body});
}

static fv_value *apply_to_each_item(const map *found)
{
    fv_emitter *emitter = found->emitter;
    fv_value *trips = fv_nhwc_indices(emitter, found->size);
    fv_value *stack = FV_EMIT(emitter, "Loop", trips, fv_emit_scalar(emitter, FV_TYPE_BOOL, true));
    fv_graph *body = NULL;
    if (stack && fv_emit_check(emitter, fv_graph_create(&body)))
        emitter->status = write_body(found, body, emitter->node);
    fv_graph_free(body);
    return stack;
}

static fv_value *refuse(fv_tf_call *call, const fv_tf_loop *loop)
{
    const char *what =
        fv_arena_format(&call->import->arena,
                        "the loop at '%s' (it is not a map over the first axis)", call->node->name);
    return fv_tf_emit_stand_in(call->emitter, &fv_tf_stand_in, what, &loop->condition, 1);
}

static fv_value *translate_map(fv_tf_call *call, map *found)
{
    if (!find_body(found))
        return refuse(call, found->loop);
    /* What the body lacks is reported if it stays where it is. */
    for (size_t i = 0; i < found->body_count; i++)
        if (fv_tf_is_stand_in(found->body[i]))
            return found->item;
    return suits_whole_batch(found) ? apply_to_whole_batch(found) : apply_to_each_item(found);
}

fv_value *fv_tf_leave_loop(fv_tf_call *call, const fv_tf_loop *loop, size_t variable)
{
    const fv_tf_variable *own = &loop->variables[variable];
    if (call->emitter->status || own->next == own->current)
        return own->initial;
    if (!fills_list(loop, own))
        return refuse(call, loop);

    const fv_graph *graph = call->emitter->graph;
    map found = {call->emitter,
                 loop,
                 own->initial->producer->inputs[0],
                 own->next->producer->inputs[WRITE_ITEM],
                 fv_allocate(graph->value_count, sizeof *found.roles),
                 fv_allocate(graph->value_count, sizeof(fv_value *)),
                 fv_allocate(graph->node_count, sizeof(fv_node *))};
    fv_value *result = found.roles && found.copies && found.body
                           ? translate_map(call, &found)
                           : fv_tf_fail(call, FV_ERROR_MEMORY);
    fv_free(found.roles);
    fv_free(found.copies);
    fv_free(found.body);
    return result;
}
