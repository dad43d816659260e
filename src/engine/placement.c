/* Where values live. */
#include "engine/placement.h"

#include "graph/evaluate.h"
#include "passes/pass.h"

/* How many nodes ahead a home is looked for. It bounds the recursion. */
enum { LOOKAHEAD = 64 };

static fv_status new_buffer(fv_placer *placer, fv_buffer buffer, const fv_view *view,
                            fv_operand *operand)
{
    buffer.size = fv_view_bytes(view);
    *operand = (fv_operand){*view, fv_arena_copy(&placer->graph->arena, &buffer, 1, sizeof buffer)};
    return operand->buffer ? FV_OK : FV_ERROR_MEMORY;
}

static fv_status dense_buffer(fv_placer *placer, fv_buffer buffer, const fv_value *value,
                              fv_operand *operand)
{
    fv_view view = fv_layout_view(FV_LAYOUT_DENSE, value, NULL);
    return new_buffer(placer, buffer, &view, operand);
}

fv_status fv_new_operand(fv_placer *placer, const fv_view *view, bool on_gpu, fv_operand *operand)
{
    return new_buffer(placer, (fv_buffer){FV_BUFFER_ARENA, .on_gpu = on_gpu}, view, operand);
}

void fv_place(fv_placer *placer, const fv_value *value, const fv_operand *operand)
{
    fv_placed_value *placed = &placer->values[value->id];
    placed->operand = *operand;
    if (placed->last_node > operand->buffer->last_node)
        operand->buffer->last_node = placed->last_node;
}

fv_status fv_place_constant(fv_placer *placer, fv_value *value, bool in_place, bool on_gpu)
{
    /* An earlier step may hold the misaligned address, which must outlive the aligned copy. */
    if (in_place || on_gpu)
        FV_TRY(fv_arena_keep_tensor(&placer->graph->arena, fv_tensor_retain(value->constant)));
    else
        FV_TRY(fv_value_align(value));
    fv_buffer buffer = {FV_BUFFER_CONSTANT, .data = fv_tensor_data(value->constant),
                        .on_gpu = on_gpu, .constant = value->constant};
    return dense_buffer(placer, buffer, value, &placer->values[value->id].operand);
}

fv_status fv_output_operand(fv_placer *placer, size_t index, fv_operand *operand)
{
    return dense_buffer(placer, (fv_buffer){FV_BUFFER_OUTPUT, index},
                        placer->graph->outputs[index].value, operand);
}

static fv_status place_ports(fv_placer *placer)
{
    const fv_graph *graph = placer->graph;
    for (size_t i = 0; i < graph->input_count; i++)
        FV_TRY(dense_buffer(placer, (fv_buffer){FV_BUFFER_INPUT, i}, graph->inputs[i],
                            &placer->values[graph->inputs[i]->id].operand));
    for (size_t i = 0; i < graph->output_count; i++) {
        const fv_value *value = graph->outputs[i].value;
        fv_placed_value *placed = &placer->values[value->id];
        placed->last_node = SIZE_MAX;
        placed->output = placed->output ? placed->output : &placer->outputs[i];
        fv_buffer twin = {FV_BUFFER_ARENA, .on_gpu = true, .last_node = SIZE_MAX};
        FV_TRY(fv_is_made_on_gpu(placer, value)
                   ? dense_buffer(placer, twin, value, &placer->outputs[i])
                   : fv_output_operand(placer, i, &placer->outputs[i]));
    }
    return FV_OK;
}

fv_status fv_placer_start(fv_placer *placer, fv_graph *graph, const fv_target *target)
{
    *placer = (fv_placer){graph, !(target->skipped_passes & FV_PASS_VIEWS)};
    fv_arena *scratch = &placer->scratch;
    placer->calls = fv_arena_allocate(scratch, graph->node_count, sizeof(fv_call));
    placer->values = fv_arena_allocate(scratch, graph->value_count, sizeof(fv_placed_value));
    placer->outputs = fv_arena_allocate(scratch, graph->output_count, sizeof(fv_operand));
    placer->on_gpu = fv_arena_allocate(scratch, graph->node_count, sizeof(bool));
    if (!placer->calls || !placer->values || !placer->outputs || !placer->on_gpu)
        return FV_ERROR_MEMORY;

    size_t position = 0;
    for (const fv_node *node = graph->first; node; node = node->next, position++) {
        FV_TRY(fv_node_call(node, scratch, &placer->calls[node->id]));
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                placer->values[node->inputs[i]->id].last_node = position;
    }
    if (target->device.gpu.driver)
        fv_placer_use_gpu(placer, target);
    return place_ports(placer);
}

static bool has_unit_stride(const fv_view *view, int axis)
{
    return view->shape.dims[axis] == 1 || view->strides[axis] == 1;
}

bool fv_layout_holds(fv_layout layout, const fv_view *view)
{
    if (layout == FV_LAYOUT_CHANNELS_LAST)
        return has_unit_stride(view, 1);
    if (layout == FV_LAYOUT_ROWS)
        return has_unit_stride(view, view->shape.rank - 1);
    return layout == FV_LAYOUT_ANY || fv_view_is_dense(view);
}

/* On a tie a dimension of 1 goes inside, so a map of one channel still reads as channels-last. */
static bool lies_outside(const fv_view *view, int axis, int other)
{
    if (view->strides[axis] != view->strides[other])
        return view->strides[axis] > view->strides[other];
    bool single = view->shape.dims[axis] == 1, other_single = view->shape.dims[other] == 1;
    return single == other_single ? axis < other : other_single;
}

fv_view fv_layout_view(fv_layout layout, const fv_value *value, const fv_view *like)
{
    fv_view view = fv_view_dense(NULL, value->type, &value->shape);
    fv_view order = layout == FV_LAYOUT_ANY && like ? *like : view;
    if (layout == FV_LAYOUT_CHANNELS_LAST)
        order.strides[1] = 0;
    if (!fv_view_count(&view))
        return view;
    for (int axis = 0; axis < view.shape.rank; axis++) {
        view.strides[axis] = 1;
        for (int other = 0; other < view.shape.rank; other++)
            if (other != axis && lies_outside(&order, axis, other))
                view.strides[axis] *= view.shape.dims[other];
    }
    return view;
}

fv_view fv_stored_view(const fv_placer *placer, fv_layout layout, const fv_value *value,
                       const fv_view *like, bool on_gpu)
{
    fv_view view = fv_layout_view(layout, value, like);
    if (on_gpu && view.type == FV_TYPE_F32 && placer->values[value->id].is_halved)
        view.type = FV_TYPE_F16;
    return view;
}

bool fv_operand_equal(const fv_operand *a, const fv_operand *b)
{
    bool equal = a->buffer == b->buffer && a->offset == b->offset &&
                 fv_shape_equal(&a->view.shape, &b->view.shape);
    for (int axis = 0; equal && axis < a->view.shape.rank; axis++)
        equal = a->view.shape.dims[axis] == 1 || a->view.strides[axis] == b->view.strides[axis];
    return equal;
}

bool fv_apply_alias(const fv_placer *placer, const fv_node *node, size_t output,
                    const fv_operand *input, fv_operand *alias)
{
    /* The call's views are this placer's own, and only this function reads their strides. */
    const fv_call *call = &placer->calls[node->id];
    fv_view *source = (fv_view *)&call->inputs[0];
    fv_view dense = *source;
    *source = input->view;

    int64_t offset = 0;
    *alias = (fv_operand){call->outputs[output], input->buffer};
    alias->view.type = input->view.type;
    bool possible = node->op->alias(call, output, alias->view.strides, &offset);
    alias->offset = input->offset + offset * (int64_t)fv_type_bytes(source->type, 1);
    *source = dense;
    return possible;
}

/* Finds the input that a reshape or a transpose would turn into `output`. */
static bool undo_alias(const fv_placer *placer, const fv_node *node, const fv_operand *output,
                       fv_operand *input)
{
    *input = (fv_operand){placer->calls[node->id].inputs[0], output->buffer, output->offset};
    input->view.data = NULL;
    input->view.type = output->view.type;
    if (node->op->flags & FV_OPERATOR_RESHAPES)
        return fv_view_reshape(&output->view, &input->view.shape, input->view.strides);

    /* Given each axis's number as its stride, a transpose shows where the axes go. */
    fv_operand numbered = *input, permuted;
    for (int axis = 0; axis < numbered.view.shape.rank; axis++)
        numbered.view.strides[axis] = axis;
    fv_apply_alias(placer, node, 0, &numbered, &permuted);
    for (int axis = 0; axis < numbered.view.shape.rank; axis++)
        input->view.strides[permuted.view.strides[axis]] = output->view.strides[axis];
    return true;
}

static bool can_be_strided(const fv_value *value)
{
    return !fv_type_is_packed(value->type) && fv_shape_count(&value->shape);
}

bool fv_is_placed_alias(const fv_placer *placer, const fv_node *node)
{
    return placer->views && node->op->alias && !fv_type_is_packed(node->inputs[0]->type);
}

bool fv_is_placed_concat(const fv_placer *placer, const fv_node *node)
{
    return placer->views && fv_node_is(node, "Concat") && can_be_strided(node->outputs[0]);
}

static int axis_of(const fv_node *concat)
{
    int rank = concat->outputs[0]->shape.rank;
    return (int)(fv_node_int(concat, "axis", 0) + rank) % rank;
}

static fv_status find_slice_starts(fv_placer *placer, const fv_node *concat)
{
    int64_t *starts = fv_arena_allocate(&placer->scratch, concat->input_count, sizeof *starts);
    if (!starts)
        return FV_ERROR_MEMORY;
    int axis = axis_of(concat);
    for (size_t i = 1; i < concat->input_count; i++)
        starts[i] = starts[i - 1] + concat->inputs[i - 1]->shape.dims[axis];
    placer->values[concat->outputs[0]->id].slice_starts = starts;
    return FV_OK;
}

fv_operand fv_concat_slice(const fv_placer *placer, const fv_node *concat, size_t slot)
{
    const fv_placed_value *whole = &placer->values[concat->outputs[0]->id];
    fv_operand slice = whole->operand;
    int axis = axis_of(concat);
    int64_t begin = whole->slice_starts[slot];
    slice.view.shape = concat->inputs[slot]->shape;
    slice.offset += begin * slice.view.strides[axis] * (int64_t)fv_type_bytes(slice.view.type, 1);
    return slice;
}

/* Whether the elements that the producer would write side by side are so in `home` too. */
static bool suits(const fv_view *home, const fv_view *wish)
{
    for (int axis = 0; axis < wish->shape.rank; axis++)
        if (wish->strides[axis] == 1 && !has_unit_stride(home, axis))
            return false;
    return true;
}

static fv_status find_home(fv_placer *placer, const fv_value *value, const fv_view *wish, int depth,
                           fv_operand *home);

static fv_status place_concat(fv_placer *placer, const fv_node *concat, const fv_view *like,
                              int depth)
{
    const fv_value *output = concat->outputs[0];
    if (placer->values[output->id].operand.buffer)
        return FV_OK;
    bool on_gpu = placer->on_gpu[concat->id];
    fv_view wish = fv_stored_view(placer, FV_LAYOUT_ANY, output, like, on_gpu);
    fv_operand home;
    FV_TRY(find_home(placer, output, &wish, depth, &home));
    if (!home.buffer)
        FV_TRY(fv_new_operand(placer, &wish, on_gpu, &home));
    fv_place(placer, output, &home);
    return find_slice_starts(placer, concat);
}

static fv_status find_home_through(fv_placer *placer, const fv_use *use, const fv_view *wish,
                                   int depth, fv_operand *home)
{
    const fv_node *node = use->node;
    if (fv_is_placed_concat(placer, node)) {
        FV_TRY(place_concat(placer, node, wish, depth));
        *home = fv_concat_slice(placer, node, use->slot);
        return FV_OK;
    }
    fv_operand onward, outer;
    bool reversible = node->op->flags & (FV_OPERATOR_RESHAPES | FV_OPERATOR_PERMUTES);
    if (!reversible || use->slot || !fv_apply_alias(placer, node, 0, &(fv_operand){*wish}, &onward))
        return FV_OK;
    FV_TRY(find_home(placer, node->outputs[0], &onward.view, depth, &outer));
    if (outer.buffer && !undo_alias(placer, node, &outer, home))
        home->buffer = NULL;
    return FV_OK;
}

static fv_status find_home(fv_placer *placer, const fv_value *value, const fv_view *wish, int depth,
                           fv_operand *home)
{
    const fv_operand *output = placer->values[value->id].output;
    if (output && (!can_be_strided(value) || suits(&output->view, wish))) {
        *home = *output;
        return FV_OK;
    }
    bool looks_ahead = placer->views && can_be_strided(value) && depth < LOOKAHEAD;
    for (const fv_use *use = value->uses; use && looks_ahead; use = use->next) {
        home->buffer = NULL;
        if (placer->on_gpu[use->node->id] == fv_is_made_on_gpu(placer, value))
            FV_TRY(find_home_through(placer, use, wish, depth + 1, home));
        if (home->buffer && suits(&home->view, wish))
            return FV_OK;
    }
    home->buffer = NULL;
    return FV_OK;
}

fv_status fv_find_home(fv_placer *placer, const fv_value *value, const fv_view *wish,
                       fv_operand *home)
{
    return find_home(placer, value, wish, 0, home);
}

fv_status fv_place_concat(fv_placer *placer, const fv_node *concat, const fv_view *like)
{
    return place_concat(placer, concat, like, 0);
}
