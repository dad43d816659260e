/* The one place that adds the copies and the transfers that a plan cannot do without. */
#include "engine/scheduler.h"

static fv_side side_of_copy(const fv_buffer *source, const fv_buffer *target)
{
    if (source->on_gpu != target->on_gpu)
        return target->on_gpu ? FV_UPLOAD : FV_DOWNLOAD;
    return target->on_gpu ? FV_ON_GPU : FV_ON_HOST;
}

fv_status fv_add_copy(fv_scheduler *self, const fv_value *value, const fv_operand *source,
                      const fv_operand *target)
{
    if (!fv_view_count(&source->view) || fv_operand_equal(source, target))
        return FV_OK;
    fv_operand both[] = {*source, *target};
    fv_operand *operands = fv_arena_copy(&self->plan->graph->arena, both, 2, sizeof *both);
    if (!operands)
        return FV_ERROR_MEMORY;
    static const char *const operations[] = {"Copy", "Copy", "Upload", "Download"};
    const fv_kernel *kernels[] = {self->target->device.copy, self->target->device.gpu_copy, NULL,
                                  NULL};
    fv_side side = side_of_copy(source->buffer, target->buffer);
    return fv_add_step(self, &(fv_step){kernels[side], NULL, operands, 1, 1,
                                        .layer = {value->name, operations[side]}, .side = side});
}

bool fv_has_own_order(const fv_operand *operand)
{
    for (int axis = 0; axis < operand->view.shape.rank; axis++)
        if (operand->view.shape.dims[axis] > 1 && operand->view.strides[axis] <= 0)
            return false;
    return operand->buffer && operand->buffer->kind != FV_BUFFER_CONSTANT;
}

/* Replaces `*operand` by a copy with this view, in a buffer that later readers may share. */
static fv_status copy_anew(fv_scheduler *self, const fv_value *value, const fv_view *view,
                           bool on_gpu, const fv_operand **operand)
{
    fv_operand *copy = fv_arena_allocate(&self->placer.scratch, 1, sizeof *copy);
    if (!copy)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_new_operand(&self->placer, view, on_gpu, copy));
    copy->buffer->last_node = self->placer.values[value->id].last_node;
    FV_TRY(fv_add_copy(self, value, *operand, copy));
    *operand = copy;
    return FV_OK;
}

/* Only a block without gaps, and of the value's own type, goes between the host and a GPU. */
static fv_status transfer(fv_scheduler *self, const fv_value *value, const fv_operand **operand)
{
    const fv_operand *source = *operand;
    bool on_gpu = source->buffer->on_gpu;
    fv_view block =
        fv_layout_view(FV_LAYOUT_ANY, value, fv_has_own_order(source) ? &source->view : NULL);
    if (block.type != source->view.type ||
        !fv_operand_equal(source, &(fv_operand){block, source->buffer, source->offset}))
        FV_TRY(copy_anew(self, value, &block, on_gpu, &source));
    FV_TRY(copy_anew(self, value, &block, !on_gpu, &source));
    *operand = source;
    return FV_OK;
}

fv_status fv_fetch(fv_scheduler *self, fv_value *value, fv_layout layout, bool on_gpu,
                   fv_operand *operand)
{
    fv_placed_value *placed = &self->placer.values[value->id];
    on_gpu &= layout != FV_LAYOUT_PACKED;
    if (value->constant)
        FV_TRY(fv_place_constant(&self->placer, value, layout == FV_LAYOUT_PACKED, on_gpu));
    const fv_operand *found = &placed->operand;
    if (found->buffer->on_gpu != on_gpu) {
        if (!placed->transferred) {
            FV_TRY(transfer(self, value, &found));
            placed->transferred = found;
        }
        found = placed->transferred;
    }
    const fv_operand **copy = &placed->copies[on_gpu][layout];
    if (*copy) {
        found = *copy;
    } else if (!fv_layout_holds(layout, &found->view)) {
        fv_view view = fv_stored_view(&self->placer, layout, value, NULL, on_gpu);
        FV_TRY(copy_anew(self, value, &view, on_gpu, &found));
        *copy = found;
    }
    *operand = *found;
    return FV_OK;
}

fv_status fv_upload_inputs(fv_scheduler *self)
{
    const fv_graph *graph = self->plan->graph;
    fv_operand uploaded;
    for (size_t i = 0; i < graph->input_count; i++)
        if (!graph->inputs[i]->constant && fv_is_read_on_gpu(&self->placer, graph->inputs[i]))
            FV_TRY(fv_fetch(self, graph->inputs[i], FV_LAYOUT_ANY, true, &uploaded));
    self->plan->uploaded_inputs = self->plan->step_count;
    return FV_OK;
}

fv_status fv_deliver_outputs(fv_scheduler *self)
{
    const fv_graph *graph = self->plan->graph;
    const fv_operand *homes = self->placer.outputs;
    fv_operand result;
    for (size_t i = 0; i < graph->output_count; i++) {
        FV_TRY(fv_fetch(self, graph->outputs[i].value, FV_LAYOUT_ANY, homes[i].buffer->on_gpu,
                        &result));
        FV_TRY(fv_add_copy(self, graph->outputs[i].value, &result, &homes[i]));
    }
    for (size_t i = 0; i < graph->output_count; i++) {
        if (!homes[i].buffer->on_gpu)
            continue;
        FV_TRY(fv_output_operand(&self->placer, i, &result));
        FV_TRY(fv_add_copy(self, graph->outputs[i].value, &homes[i], &result));
    }
    return FV_OK;
}
