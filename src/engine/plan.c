/* Making a plan, stage by stage. */
#include "engine/plan.h"

#include "base/checked.h"
#include "base/limits.h"
#include "base/memory.h"
#include "engine/chain.h"
#include "graph/clone.h"
#include "passes/pass.h"

#include <string.h>

/* An input that shapes depend on becomes a constant, and the plan is good for those elements only.
 */
static fv_status bind_input(fv_plan *plan, size_t index, const fv_tensor *tensor, bool keyed)
{
    fv_value *input = plan->graph->inputs[index];
    input->type = fv_tensor_type(tensor);
    input->shape = fv_tensor_view(tensor)->shape;
    plan->inputs[index] = fv_view_dense(NULL, input->type, &input->shape);
    if (!keyed)
        return FV_OK;
    fv_tensor *copy;
    FV_TRY(fv_tensor_clone(tensor, &copy));
    FV_TRY(fv_arena_keep_tensor(&plan->graph->arena, copy));
    plan->inputs[index].data = fv_tensor_data(copy);
    return fv_value_set_constant(input, copy);
}

static fv_status upload_constant(fv_plan *plan, fv_target *target, fv_buffer *buffer)
{
    if (!buffer->on_gpu || buffer->memory)
        return FV_OK;
    return fv_weights_upload(&target->weights, &(fv_weight_key){buffer->constant, NULL, "gpu"},
                             &(fv_packer){buffer->size}, &plan->graph->arena, &buffer->memory);
}

static fv_status prepare_step(fv_plan *plan, fv_target *target, fv_step *step, fv_view *views)
{
    for (size_t i = 0; i < step->input_count + step->output_count; i++) {
        const fv_operand *operand = &step->operands[i];
        views[i] = operand->view;
        if (operand->buffer && operand->buffer->kind == FV_BUFFER_CONSTANT) {
            views[i].data = (char *)operand->buffer->data + operand->offset;
            FV_TRY(upload_constant(plan, target, operand->buffer));
        }
    }
    fv_call call = {step->node, views, step->input_count, views + step->input_count,
                    step->output_count};
    fv_setup setup = {&call,
                      target->device.context,
                      target->threads,
                      step->chain ? 1 : (int64_t)fv_threads_count(target->threads),
                      &target->weights,
                      &plan->graph->arena,
                      target->favors_memory,
                      step->kernel ? step->kernel->name : "transfer",
                      NULL,
                      step->side == FV_ON_HOST ? step->scratch_size : 0,
                      &target->device.gpu};
    for (size_t i = 0; i < step->input_count && i < FV_KERNEL_INPUTS; i++)
        setup.input_offsets[i] = step->operands[i].offset;
    setup.output_offset = step->operands[step->input_count].offset;
    if (step->kernel && step->kernel->prepare)
        FV_TRY(step->kernel->prepare(&setup));
    step->state = setup.state;
    step->scratch_size = setup.scratch_size;

    const fv_view *output = &step->operands[step->input_count].view;
    step->layer.kernel = setup.algorithm;
    step->layer.on_gpu = step->side != FV_ON_HOST;
    step->layer.type = output->type;
    step->layer.rank = (size_t)output->shape.rank;
    step->layer.dims = output->shape.dims;
    if (step->node && step->node->op->multiply_adds)
        step->layer.multiply_adds = step->node->op->multiply_adds(&call);
    return FV_OK;
}

/* In a chain each thread has scratch memory of its own, as it may be at any link. */
static size_t scratch_size_of(const fv_step *step, const fv_target *target)
{
    fv_chain *chain = step->chain;
    if (!chain)
        return step->scratch_size;
    int64_t wanted =
        fv_round_up((int64_t)(chain->scratch_offset + step->scratch_size), FV_CACHE_LINE);
    chain->worker_bytes = (size_t)fv_max((int64_t)chain->worker_bytes, wanted);
    return chain->worker_bytes * fv_threads_count(target->threads);
}

static fv_status prepare_steps(fv_plan *plan, fv_target *target)
{
    fv_view *views = fv_arena_allocate(&plan->graph->arena, plan->most_operands, sizeof *views);
    if (!views)
        return FV_ERROR_MEMORY;
    size_t bytes_before = target->weights.bytes_handed_out;
    for (size_t i = 0; i < plan->step_count; i++) {
        fv_step *step = &plan->steps[i];
        fv_status status = prepare_step(plan, target, step, views);
        if (status)
            return step->node ? fv_node_blame(step->node, status) : status;
        fv_arena_layout *arena = step->side == FV_ON_HOST ? &plan->host : &plan->gpu;
        size_t end;
        if (!FV_ADD(arena->scratch_offset, scratch_size_of(step, target), &end))
            return FV_FAIL_MEMORY();
        arena->size = end > arena->size ? end : arena->size;
        plan->summary.multiply_adds += step->layer.multiply_adds;
        plan->summary.copies += !step->node && step->kernel;
    }
    plan->summary.weight_bytes = target->weights.bytes_handed_out - bytes_before;
    return FV_OK;
}

static fv_status build(fv_plan *plan, fv_target *target, const bool *keyed,
                       fv_tensor *const *inputs)
{
    fv_graph *graph = plan->graph;
    plan->inputs = fv_arena_allocate(&graph->arena, graph->input_count, sizeof *plan->inputs);
    if (!plan->inputs)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < graph->input_count; i++)
        FV_TRY(bind_input(plan, i, inputs[i], keyed[i]));

    FV_TRY(fv_passes_run_specialised(graph, target->skipped_passes));
    FV_TRY(fv_plan_schedule(plan, target));
    FV_TRY(fv_plan_assign_offsets(plan, false, &plan->host.scratch_offset));
    FV_TRY(fv_plan_assign_offsets(plan, true, &plan->gpu.scratch_offset));
    /* Before the weights are packed for a plan that no request could run. */
    FV_TRY(fv_budget_check(FV_LIMIT_MEMORY_BYTES, plan->host.scratch_offset));
    plan->host.size = plan->host.scratch_offset;
    plan->gpu.size = plan->gpu.scratch_offset;
    return prepare_steps(plan, target);
}

fv_status fv_plan_create(fv_target *target, const fv_graph *graph, const bool *keyed,
                         fv_tensor *const *inputs, fv_plan **plan)
{
    *plan = fv_allocate(1, sizeof **plan);
    if (!*plan)
        return FV_ERROR_MEMORY;
    fv_status status = fv_graph_clone(graph, &(*plan)->graph);
    if (!status)
        status = build(*plan, target, keyed, inputs);
    if (status) {
        fv_plan_free(*plan);
        *plan = NULL;
    }
    return status;
}

void fv_plan_free(fv_plan *plan)
{
    if (plan)
        fv_graph_free(plan->graph);
    fv_free(plan);
}

bool fv_plan_fits(const fv_plan *plan, fv_tensor *const *inputs)
{
    for (size_t i = 0; i < plan->graph->input_count; i++) {
        const fv_view *planned = &plan->inputs[i], *given = fv_tensor_view(inputs[i]);
        if (planned->type != given->type || !fv_shape_equal(&planned->shape, &given->shape))
            return false;
        if (planned->data && memcmp(planned->data, given->data, fv_view_bytes(given)) != 0)
            return false;
    }
    return true;
}
