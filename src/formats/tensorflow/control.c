/* Control flow in both of TensorFlow's styles: Switch and Merge, or calls of functions. */
#include "formats/tensorflow/import.h"
#include "tensor/element.h"

enum { MOST_NESTED_CALLS = 32, MOST_INLINED_BYTES = 1 << 26 };

static const char runtime_condition[] = "on a condition that is known only at run time";

fv_value *fv_tf_first_input(fv_tf_call *call)
{
    return call->inputs[0];
}

static fv_value *all_inputs(fv_tf_call *call)
{
    fv_value **outputs = fv_tf_outputs(call, call->input_count);
    for (size_t i = 0; outputs && i < call->input_count; i++)
        outputs[i] = call->inputs[i];
    return call->inputs[0];
}

static fv_value *switch_branch(fv_tf_call *call)
{
    bool in_loop = fv_tf_loop_of(call->node);
    if (!in_loop && !fv_tf_is_one_number(call->inputs[1]))
        return FV_TF_REFUSE(call, "%s", runtime_condition);
    bool taken = !fv_tf_is_number(call->inputs[1], false);
    fv_value **outputs = fv_tf_outputs(call, 2);
    if (!outputs)
        return NULL;
    outputs[false] = in_loop || !taken ? call->inputs[0] : NULL;
    outputs[true] = in_loop || taken ? call->inputs[0] : NULL;
    return outputs[0];
}

/* What a variable that changes holds during a trip. */
static fv_value *current_value(fv_tf_call *call, fv_value *initial)
{
    return fv_tf_emit_stand_in(call->emitter, &fv_tf_stand_in, "", &initial, 1);
}

static fv_value *merge(fv_tf_call *call)
{
    fv_value *taken = NULL;
    for (size_t i = 0; i < call->input_count; i++) {
        if (taken && call->inputs[i])
            return FV_TF_REFUSE(call, "%s", runtime_condition);
        taken = taken ? taken : call->inputs[i];
    }
    const fv_tf_node *back_edge = fv_tf_back_edge(call->node);
    if (!back_edge)
        return taken;
    const fv_tf_node *source = fv_tf_skip_identities(back_edge->links[0]).node;
    bool unchanged = fv_tf_loop_of(source) && source->links[0].node == call->node;
    return unchanged ? taken : current_value(call, taken);
}

static fv_value *exit_loop(fv_tf_call *call)
{
    fv_tf_import *import = call->import;
    fv_tf_node *own = call->node->links[0].node, *condition = fv_tf_loop_of(own);
    if (!condition)
        return FV_TF_FAIL(call, FV_ERROR_FORMAT, "it belongs to no loop");
    fv_tf_variable *variables =
        fv_arena_allocate(&import->arena, condition->switch_count, sizeof *variables);
    if (!variables)
        return fv_tf_fail(call, FV_ERROR_MEMORY);
    size_t index = 0;
    for (size_t i = 0; i < condition->switch_count; i++) {
        fv_tf_node *head = condition->switches[i]->links[0].node, *tail = fv_tf_back_edge(head);
        variables[i] = (fv_tf_variable){
            fv_tf_value(import, head->links[head->links[0].node == tail]),
            fv_tf_value(import, (fv_tf_link){head}), fv_tf_value(import, (fv_tf_link){tail})};
        if (!variables[i].initial || !variables[i].current || !variables[i].next)
            return FV_TF_FAIL(call, FV_ERROR_FORMAT, "its loop never sets '%s'", head->name);
        index = condition->switches[i] == own ? i : index;
    }
    fv_tf_loop loop = {variables, condition->switch_count,
                       fv_tf_value(import, (fv_tf_link){condition})};
    return fv_tf_leave_loop(call, &loop, index);
}

static fv_status read_function(fv_tf_call *call, const char *attribute, size_t argument_count,
                               fv_tf_scope *scope)
{
    fv_tf_import *import = call->import;
    fv_proto reference = fv_proto_bytes(fv_tf_attribute(call, attribute), VALUE_FUNCTION);
    const char *name = fv_proto_text(fv_proto_bytes(reference, NAME), &import->arena);
    if (!name)
        return FV_ERROR_MEMORY;
    const fv_proto *function = fv_map_get(&import->functions, name);
    if (!function)
        return FV_FAIL(FV_ERROR_FORMAT, "the function '%s' is missing", name);
    import->inlined_bytes += function->size;
    if (import->depth == MOST_NESTED_CALLS ||
        import->inlined_bytes > fv_tensor_count(import->source->bytes) + MOST_INLINED_BYTES)
        return FV_FAIL(FV_ERROR_LIMIT, "calls nest over %d deep, or add over %d MiB to the graph",
                       MOST_NESTED_CALLS, MOST_INLINED_BYTES >> 20);
    FV_TRY(fv_tf_read_function(&import->arena, *function, scope));
    if (scope->argument_count != argument_count)
        return FV_FAIL(FV_ERROR_FORMAT, "the function '%s' takes %zu arguments, and is given %zu",
                       name, scope->argument_count, argument_count);
    return FV_OK;
}

/* Translates a function in line. Gives its results, or NULL after a failure. */
static fv_value **inline_function(fv_tf_call *call, const fv_tf_scope *scope, fv_value **arguments)
{
    fv_tf_import *import = call->import;
    const char *name = call->emitter->name;
    const char *prefix = fv_arena_format(&import->arena, "%s/", call->node->name);
    fv_value **results = fv_arena_allocate(&import->arena, scope->result_count, sizeof(fv_value *));
    if (!prefix || !results) {
        fv_emit_check(call->emitter, FV_ERROR_MEMORY);
        return NULL;
    }
    for (size_t i = 0; i < scope->argument_count; i++) {
        scope->nodes[i].outputs = &arguments[i];
        scope->nodes[i].output_count = 1;
    }
    import->depth++;
    fv_tf_translate(import, scope, prefix);
    import->depth--;
    call->emitter->name = name;
    for (size_t i = 0; i < scope->result_count; i++) {
        results[i] = fv_tf_value(import, scope->results[i]);
        if (!results[i])
            FV_TF_FAIL(call, FV_ERROR_FORMAT, "the function never sets its result %zu", i);
    }
    return call->emitter->status ? NULL : results;
}

static fv_value *call_function(fv_tf_call *call, const char *attribute, size_t first_argument)
{
    fv_tf_scope scope = {0};
    size_t count = call->input_count - first_argument;
    if (!fv_emit_check(call->emitter, read_function(call, attribute, count, &scope)))
        return NULL;
    fv_value **results = inline_function(call, &scope, call->inputs + first_argument);
    fv_value **outputs = results ? fv_tf_outputs(call, scope.result_count) : NULL;
    for (size_t i = 0; outputs && i < scope.result_count; i++)
        outputs[i] = results[i];
    return outputs ? outputs[0] : NULL;
}

static fv_value *plain_call(fv_tf_call *call)
{
    return call_function(call, "f", 0);
}

static fv_value *if_call(fv_tf_call *call)
{
    static const char *const branches[] = {"else_branch", "then_branch"};
    if (!fv_tf_is_one_number(call->inputs[0]))
        return FV_TF_REFUSE(call, "%s", runtime_condition);
    bool taken = !fv_tf_is_number(call->inputs[0], false);
    fv_tf_attribute(call, branches[!taken]);
    return call_function(call, branches[taken], 1);
}

static fv_status read_loop(fv_tf_call *call, fv_tf_scope *condition, fv_tf_scope *body)
{
    FV_TRY(read_function(call, "cond", call->input_count, condition));
    FV_TRY(read_function(call, "body", call->input_count, body));
    if (condition->result_count != 1 || body->result_count != call->input_count)
        return FV_FAIL(FV_ERROR_FORMAT,
                       "expected 1 result of its condition and %zu of its body, found %zu and %zu",
                       call->input_count, condition->result_count, body->result_count);
    return FV_OK;
}

static fv_value *while_call(fv_tf_call *call)
{
    fv_tf_scope condition = {0}, body = {0};
    size_t count = call->input_count;
    fv_value **current = fv_arena_allocate(&call->import->arena, count, sizeof(fv_value *));
    fv_tf_variable *variables = fv_arena_allocate(&call->import->arena, count, sizeof *variables);
    if (!current || !variables)
        return fv_tf_fail(call, FV_ERROR_MEMORY);
    if (!fv_emit_check(call->emitter, read_loop(call, &condition, &body)))
        return NULL;
    for (size_t i = 0; i < body.result_count; i++) {
        bool unchanged = fv_tf_skip_identities(body.results[i]).node == &body.nodes[i];
        current[i] = unchanged ? call->inputs[i] : current_value(call, call->inputs[i]);
    }
    fv_value **going = inline_function(call, &condition, current);
    fv_value **next = inline_function(call, &body, current);
    fv_value **outputs = fv_tf_outputs(call, count);
    if (!going || !next || !outputs)
        return NULL;
    for (size_t i = 0; i < count; i++)
        variables[i] = (fv_tf_variable){call->inputs[i], current[i], next[i]};
    for (size_t i = 0; i < count; i++)
        outputs[i] = fv_tf_leave_loop(call, &(fv_tf_loop){variables, count, going[0]}, i);
    return outputs[0];
}

const fv_tf_operator fv_tf_control_operators[] = {
    {"CheckNumerics", 1, fv_tf_first_input},
    {"Enter", 1, fv_tf_first_input},
    {"Exit", 1, exit_loop},
    {"Identity", 1, fv_tf_first_input},
    {"IdentityN", 1, all_inputs},
    {"If", 1, if_call},
    {"LoopCond", 1, fv_tf_first_input},
    {"Merge", 1, merge},
    {"NextIteration", 1, fv_tf_first_input},
    {"PartitionedCall", 0, plain_call},
    {"PreventGradient", 1, fv_tf_first_input},
    {"ReadVariableOp", 1, fv_tf_first_input},
    {"Snapshot", 1, fv_tf_first_input},
    {"StatefulPartitionedCall", 0, plain_call},
    {"StatelessIf", 1, if_call},
    {"StatelessWhile", 1, while_call},
    {"StopGradient", 1, fv_tf_first_input},
    {"Switch", 2, switch_branch},
    {"While", 1, while_call},
    {0},
};
