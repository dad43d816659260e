/* Turning nodes into steps. Views and concatenations need none if their values are placed well. */
#include "engine/scheduler.h"
#include "passes/pass.h"

fv_status fv_add_step(fv_scheduler *self, const fv_step *step)
{
    fv_plan *plan = self->plan;
    plan->steps = fv_arena_extend(&plan->graph->arena, plan->steps, plan->step_count, sizeof *step);
    if (!plan->steps)
        return FV_ERROR_MEMORY;
    size_t operand_count = step->input_count + step->output_count;
    for (size_t i = 0; i < operand_count; i++)
        if (step->operands[i].buffer)
            step->operands[i].buffer->last_step = plan->step_count;
    if (operand_count > plan->most_operands)
        plan->most_operands = operand_count;
    plan->steps[plan->step_count] = *step;
    plan->steps[plan->step_count++].chain = self->chain;
    return FV_OK;
}

static const fv_view *input_to_follow(const fv_step *step, const fv_value *output)
{
    for (const fv_operand *input = step->operands; input < step->operands + step->input_count;
         input++)
        if (fv_has_own_order(input) && fv_shape_equal(&input->view.shape, &output->shape))
            return &input->view;
    return NULL;
}

/* An input that the step may write over, which spares a buffer and the traffic to it; or NULL. */
static const fv_operand *input_to_overwrite(const fv_scheduler *self, const fv_step *step,
                                            const fv_view *wish)
{
    for (size_t i = 0; self->placer.views && i < step->input_count && i < FV_KERNEL_INPUTS; i++) {
        const fv_operand *input = &step->operands[i];
        fv_buffer *buffer = input->buffer;
        bool free = (step->kernel->overwrites & FV_INPUT(i)) && buffer &&
                    buffer->kind == FV_BUFFER_ARENA && buffer->last_node == self->position &&
                    input->view.type == wish->type &&
                    fv_operand_equal(input, &(fv_operand){*wish, buffer});
        /* Earlier links of a chain may still have to read it. */
        free = free && (!self->chain || buffer->last_step < self->chain_start);
        for (size_t other = 0; other < step->input_count; other++)
            free &= other == i || step->operands[other].buffer != buffer;
        if (free)
            return input;
    }
    return NULL;
}

static fv_status new_window(fv_scheduler *self, const fv_value *value, fv_operand *operand)
{
    fv_view view = fv_layout_view(FV_LAYOUT_CHANNELS_LAST, value, NULL);
    FV_TRY(fv_new_operand(&self->placer, &view, false, operand));
    operand->buffer->kind = FV_BUFFER_WINDOW;
    fv_place(&self->placer, value, operand);
    return FV_OK;
}

static fv_status place_output(fv_scheduler *self, const fv_step *step, const fv_value *value,
                              fv_operand *operand)
{
    if (self->chain && self->plan->step_count + 1 < self->chain_start + self->chain->length)
        return new_window(self, value, operand);
    fv_layout layout = step->kernel->outputs;
    fv_view wish =
        fv_stored_view(&self->placer, layout, value, input_to_follow(step, value), self->on_gpu);
    FV_TRY(fv_find_home(&self->placer, value, &wish, operand));
    if (!operand->buffer || !fv_layout_holds(layout, &operand->view)) {
        const fv_operand *input =
            step->output_count == 1 ? input_to_overwrite(self, step, &wish) : NULL;
        if (input)
            *operand = (fv_operand){wish, input->buffer};
        else
            FV_TRY(fv_new_operand(&self->placer, &wish, self->on_gpu, operand));
    }
    fv_place(&self->placer, value, operand);
    return FV_OK;
}

static fv_status schedule_kernel(fv_scheduler *self, const fv_node *node)
{
    const fv_call *call = &self->placer.calls[node->id];
    size_t operand_count = node->input_count + node->output_count;
    const fv_device *device = &self->target->device;
    fv_step step = {
        .kernel =
            self->on_gpu ? fv_device_choose_on_gpu(device, call) : fv_device_choose(device, call),
        .side = self->on_gpu ? FV_ON_GPU : FV_ON_HOST,
        .node = node,
        .operands = fv_arena_allocate(&self->plan->graph->arena, operand_count, sizeof(fv_operand)),
        .input_count = node->input_count,
        .output_count = node->output_count,
        .scratch_size = call->scratch_size,
        .layer = {fv_node_label(node), node->fused ? node->fused : node->op->name},
    };
    if (!step.operands)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < node->input_count; i++) {
        fv_layout layout = i < FV_KERNEL_INPUTS ? step.kernel->inputs[i] : FV_LAYOUT_DENSE;
        if (node->inputs[i])
            FV_TRY(fv_fetch(self, node->inputs[i], layout, self->on_gpu, &step.operands[i]));
    }
    for (size_t i = 0; i < node->output_count; i++)
        FV_TRY(place_output(self, &step, node->outputs[i], &step.operands[node->input_count + i]));
    return fv_call_is_empty(call) ? FV_OK : fv_add_step(self, &step);
}

/* Whatever copies the links' other inputs need come first, so that the links are neighbours. */
static fv_status fetch_for_chain(fv_scheduler *self, const fv_chain *chain, const fv_node *node)
{
    for (size_t link = chain->copies; link < chain->length; link++, node = node->next) {
        const fv_kernel *kernel =
            fv_device_choose(&self->target->device, &self->placer.calls[node->id]);
        fv_operand operand;
        for (size_t i = link > 0; i < node->input_count; i++)
            if (node->inputs[i])
                FV_TRY(fv_fetch(self, node->inputs[i], kernel->inputs[i], false, &operand));
    }
    return FV_OK;
}

/* Leaves `*node` at the last that it took. */
static fv_status schedule_kernels(fv_scheduler *self, const fv_node **node)
{
    fv_chain chain = {0};
    if (!(self->target->skipped_passes & FV_PASS_CHAINS))
        chain = fv_chain_find(self->target, &self->placer, *node);
    if (!chain.length)
        return schedule_kernel(self, *node);

    FV_TRY(fetch_for_chain(self, &chain, *node));
    self->chain_start = self->plan->step_count;
    self->chain = fv_arena_copy(&self->plan->graph->arena, &chain, 1, sizeof chain);
    if (!self->chain)
        return FV_ERROR_MEMORY;
    if (chain.copies) {
        const fv_value *input = (*node)->inputs[0];
        fv_operand source = self->placer.values[input->id].operand, window;
        FV_TRY(new_window(self, input, &window));
        FV_TRY(fv_add_copy(self, input, &source, &window));
    }
    FV_TRY(schedule_kernel(self, *node));
    for (size_t link = chain.copies + 1U; link < chain.length; link++) {
        *node = (*node)->next;
        self->position++;
        FV_TRY(schedule_kernel(self, *node));
    }
    self->chain = NULL;
    return FV_OK;
}

/* Whether the input's adjacent elements become channels of a feature map, as in a channel shuffle.
 */
static bool becomes_channels(const fv_view *input, const fv_shape *output)
{
    for (int axis = 0; output->rank == 4 && axis < input->shape.rank; axis++) {
        int64_t inner = fv_shape_span(&input->shape, axis + 1, input->shape.rank);
        if (input->shape.dims[axis] > 1 && input->strides[axis] == 1)
            return inner >= fv_shape_span(output, 2, 4) && inner < fv_shape_span(output, 1, 4);
    }
    return false;
}

/* A reshape that these strides do not allow: the input is copied to where the output goes. */
static fv_status reshape_by_copy(fv_scheduler *self, const fv_node *node, const fv_operand *input,
                                 fv_operand *output)
{
    const fv_value *result = node->outputs[0];
    fv_operand target = *input;
    fv_layout layout =
        becomes_channels(&input->view, &result->shape) ? FV_LAYOUT_CHANNELS_LAST : FV_LAYOUT_DENSE;
    fv_view wish = fv_stored_view(&self->placer, layout, result, NULL, self->on_gpu);
    if (!fv_view_reshape(&wish, &input->view.shape, target.view.strides))
        wish = fv_stored_view(&self->placer, FV_LAYOUT_DENSE, result, NULL, self->on_gpu);
    FV_TRY(fv_find_home(&self->placer, result, &wish, output));
    if (!output->buffer ||
        !fv_view_reshape(&output->view, &input->view.shape, target.view.strides)) {
        FV_TRY(fv_new_operand(&self->placer, &wish, self->on_gpu, output));
        fv_view_reshape(&wish, &input->view.shape, target.view.strides);
    }
    target.view.type = output->view.type;
    target.buffer = output->buffer;
    target.offset = output->offset;
    return fv_add_copy(self, node->inputs[0], input, &target);
}

static fv_status schedule_alias(fv_scheduler *self, const fv_node *node)
{
    fv_placer *placer = &self->placer;
    fv_operand input, output;
    FV_TRY(fv_fetch(self, node->inputs[0], FV_LAYOUT_ANY, self->on_gpu, &input));
    for (size_t i = 0; i < node->output_count; i++) {
        const fv_view *view = &placer->calls[node->id].outputs[i];
        if (!fv_view_count(view))
            FV_TRY(fv_new_operand(placer, view, self->on_gpu, &output));
        else if (!fv_apply_alias(placer, node, i, &input, &output))
            FV_TRY(reshape_by_copy(self, node, &input, &output));
        fv_place(placer, node->outputs[i], &output);
    }
    return FV_OK;
}

static fv_status schedule_concat(fv_scheduler *self, const fv_node *node)
{
    fv_operand input, largest = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        FV_TRY(fv_fetch(self, node->inputs[i], FV_LAYOUT_ANY, self->on_gpu, &input));
        if (fv_has_own_order(&input) &&
            (!largest.buffer || fv_view_count(&input.view) > fv_view_count(&largest.view)))
            largest = input;
    }
    FV_TRY(fv_place_concat(&self->placer, node, largest.buffer ? &largest.view : NULL));
    for (size_t i = 0; i < node->input_count; i++) {
        FV_TRY(fv_fetch(self, node->inputs[i], FV_LAYOUT_ANY, self->on_gpu, &input));
        fv_operand slice = fv_concat_slice(&self->placer, node, i);
        FV_TRY(fv_add_copy(self, node->inputs[i], &input, &slice));
    }
    return FV_OK;
}

static fv_status schedule(fv_scheduler *self)
{
    FV_TRY(fv_upload_inputs(self));
    for (const fv_node *node = self->plan->graph->first; node;
         node = node->next, self->position++) {
        self->on_gpu = self->placer.on_gpu[node->id];
        if (fv_is_placed_alias(&self->placer, node))
            FV_TRY(schedule_alias(self, node));
        else if (fv_is_placed_concat(&self->placer, node))
            FV_TRY(schedule_concat(self, node));
        else
            FV_TRY(schedule_kernels(self, &node));
    }
    return fv_deliver_outputs(self);
}

fv_status fv_plan_schedule(fv_plan *plan, const fv_target *target)
{
    fv_scheduler self = {plan, target};
    fv_status status = fv_placer_start(&self.placer, plan->graph, target);
    if (!status)
        status = schedule(&self);
    fv_arena_clear(&self.placer.scratch);
    return status;
}
