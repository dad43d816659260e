/* Takes each node to its operator's translation, and folds the constants that come of it. */
#include "formats/tensorflow/import.h"
#include "graph/evaluate.h"

/* Sizes, axes and flags are wanted while importing. Weights are left to the passes. */
enum { LARGEST_FOLDED = 1024 };

const fv_operator fv_tf_stand_in = {"a stand-in"};
const fv_operator fv_tf_empty_list = {"an empty list"};
const fv_operator fv_tf_list_write = {"a write to a list"};

static const fv_tf_operator *const families[] = {
    fv_tf_source_operators, fv_tf_control_operators, fv_tf_list_operators,
    fv_tf_layer_operators,  fv_tf_math_operators,    fv_tf_array_operators,
};

static const fv_tf_operator *find_operator(const fv_tf_node *node)
{
    for (size_t i = 0; i < FV_COUNT_OF(families); i++)
        for (const fv_tf_operator *op = families[i]; op->name; op++)
            if (fv_tf_is(node, op->name))
                return op;
    return NULL;
}

fv_value *fv_tf_fail(fv_tf_call *call, fv_status status)
{
    fv_emit_check(call->emitter, status);
    return NULL;
}

bool fv_tf_is_stand_in(const fv_node *node)
{
    return node && (node->op == &fv_tf_stand_in || node->op == &fv_tf_empty_list ||
                    node->op == &fv_tf_list_write);
}

fv_value *fv_tf_emit_stand_in(fv_emitter *emitter, const fv_operator *op, const char *what,
                              fv_value *const *inputs, size_t input_count)
{
    if (!emitter->status)
        emitter->status = what ? fv_graph_add_node(emitter->graph, op, what, inputs, input_count, 1,
                                                   &emitter->node)
                               : FV_ERROR_MEMORY;
    return emitter->status ? NULL : emitter->node->outputs[0];
}

fv_value *fv_tf_value(fv_tf_import *import, fv_tf_link link)
{
    const fv_tf_node *node = link.node;
    if (!node->outputs)
        return NULL;
    if (link.output < node->output_count)
        return node->outputs[link.output];
    if (node->outputs[0] && fv_tf_is_stand_in(node->outputs[0]->producer))
        return node->outputs[0];
    const char *what = fv_arena_format(&import->arena, "output %zu of %s", link.output, node->op);
    return fv_tf_emit_stand_in(&import->emitter, &fv_tf_stand_in, what, node->outputs, 1);
}

fv_value **fv_tf_outputs(fv_tf_call *call, size_t count)
{
    fv_tf_node *node = call->node;
    if (call->emitter->status)
        return NULL;
    node->outputs = fv_arena_allocate(&call->import->arena, count + 1, sizeof(fv_value *));
    node->output_count = node->outputs ? count : 0;
    fv_emit_check(call->emitter, node->outputs ? FV_OK : FV_ERROR_MEMORY);
    return node->outputs;
}

fv_value *fv_tf_adopt_outputs(fv_tf_call *call)
{
    const fv_node *latest = call->emitter->node;
    fv_value **outputs = call->emitter->status ? NULL : fv_tf_outputs(call, latest->output_count);
    for (size_t i = 0; outputs && i < latest->output_count; i++)
        outputs[i] = latest->outputs[i];
    return outputs ? outputs[0] : NULL;
}

fv_status fv_tf_settle(fv_node *node)
{
    if (!fv_node_can_infer(node))
        return FV_OK;
    FV_TRY(fv_node_infer(node));
    for (size_t i = 0; i < node->output_count; i++)
        if (fv_shape_count(&node->outputs[i]->shape) > LARGEST_FOLDED)
            return FV_OK;
    return fv_node_can_fold(node) ? fv_node_fold(node) : FV_OK;
}

/* Nothing is inferred from an input's shape, which the user may yet change. */
static bool reads_graph_input(const fv_node *node)
{
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->producer && !node->inputs[i]->constant)
            return true;
    return false;
}

static fv_status keep(fv_tf_import *import, const fv_tf_node *source)
{
    for (size_t i = 0; source->outputs && i < source->output_count; i++)
        FV_TRY(fv_node_set_input(import->keeper, import->keeper->input_count, source->outputs[i]));
    return FV_OK;
}

/* A node that cannot be inferred is left for the plan to meet, if anything needs it. */
static fv_status settle_from(fv_node *first)
{
    for (fv_node *node = first; node; node = node->next) {
        if (fv_tf_is_stand_in(node) || reads_graph_input(node) || fv_node_check(node))
            continue;
        if (fv_tf_settle(node) == FV_ERROR_MEMORY)
            return FV_ERROR_MEMORY;
    }
    return FV_OK;
}

/* Returns whether the node is on a branch that is taken. A Merge needs only one of its inputs. */
static bool gather_inputs(fv_tf_call *call)
{
    const fv_tf_node *node = call->node;
    size_t alive = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        call->inputs[i] = fv_tf_value(call->import, node->links[i]);
        alive += call->inputs[i] != NULL;
    }
    if (fv_tf_is(node, "Merge"))
        return alive > 0;
    for (size_t i = node->input_count; i < node->link_count; i++)
        alive += node->links[i].node->outputs != NULL;
    return alive == node->link_count;
}

/* A refusal that may only follow from an earlier one is not worth a mention. */
static fv_value *stand_in_for(fv_tf_call *call)
{
    const char *what =
        fv_arena_format(&call->import->arena, "%s (%s)", call->node->op, fv_last_error());
    for (size_t i = 0; i < call->input_count; i++) {
        const fv_node *source = call->inputs[i] ? call->inputs[i]->producer : NULL;
        if (source && source->op == &fv_tf_stand_in && *source->name)
            what = "";
    }
    call->emitter->status = FV_OK;
    call->node->outputs = NULL;
    call->node->output_count = 0;
    return fv_tf_emit_stand_in(call->emitter, &fv_tf_stand_in, what, call->inputs,
                               call->input_count);
}

static fv_value *apply_operator(fv_tf_call *call)
{
    const fv_tf_operator *op = find_operator(call->node);
    if (!op)
        return fv_tf_emit_stand_in(call->emitter, &fv_tf_stand_in, call->node->op, call->inputs,
                                   call->input_count);
    if (call->input_count < op->least_inputs)
        return FV_TF_FAIL(call, FV_ERROR_FORMAT, "expected %zu inputs, found %zu", op->least_inputs,
                          call->input_count);
    call->ours = op->ours;
    fv_value *output = op->translate(call);
    fv_tf_refuse_unread_attributes(call);
    return call->emitter->status == FV_ERROR_UNSUPPORTED ? stand_in_for(call) : output;
}

static void translate_node(fv_tf_import *import, fv_tf_node *node, const char *prefix)
{
    fv_emitter *emitter = &import->emitter;
    fv_tf_call call = {import, emitter, node, .input_count = node->input_count};
    call.inputs = fv_arena_allocate(&import->arena, node->input_count, sizeof(fv_value *));
    const char *name = fv_arena_format(&import->arena, "%s%s", prefix, node->name);
    if (!call.inputs || !name) {
        emitter->status = FV_ERROR_MEMORY;
        return;
    }
    const fv_node *before = emitter->graph->last;
    emitter->name = name;
    if (!gather_inputs(&call) || emitter->status)
        return;
    fv_value *output = apply_operator(&call);
    fv_value **only = node->outputs ? NULL : fv_tf_outputs(&call, 1);
    if (only)
        *only = output;
    if (!emitter->status && fv_emit_check(emitter, keep(import, node)))
        emitter->status = settle_from(before->next);
    if (emitter->status && !import->depth)
        fv_error_prefix("node '%s' (%s)", emitter->name, node->op);
}

void fv_tf_translate(fv_tf_import *import, const fv_tf_scope *scope, const char *prefix)
{
    for (size_t i = 0; i < scope->node_count && !import->emitter.status; i++)
        if (scope->order[i] >= scope->nodes + scope->argument_count)
            translate_node(import, scope->order[i], prefix);
}
