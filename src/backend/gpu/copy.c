/* Moving data: the planner's copies, Cast, Gather by constant indices, and Tile. */
#include "backend/gpu/device.h"
#include "base/memory.h"
#include "tensor/element.h"

static fv_status add_job(fv_setup *setup, const fv_gpu_argument *arguments, fv_view *views,
                         size_t count)
{
    fv_gpu_copy job = {fv_gpu_walk_of(views, count)};
    return fv_gpu_add_launch(setup, FV_GPU_COPY, job.walk.count, arguments, &job, sizeof job);
}

fv_status fv_gpu_add_copy(fv_setup *setup, fv_gpu_argument target, const fv_view *to,
                          fv_gpu_argument source, const fv_view *from)
{
    return add_job(setup, (fv_gpu_argument[FV_GPU_OPERANDS]){target, source},
                   (fv_view[]){*to, *from}, 2);
}

static fv_status prepare_copy(fv_setup *setup)
{
    return fv_gpu_add_copy(setup, fv_gpu_output(setup), setup->call->outputs,
                           fv_gpu_input(setup, 0), setup->call->inputs);
}

static bool converts(fv_type type)
{
    return type != FV_TYPE_BF16 && type != FV_TYPE_F64 && type != FV_TYPE_U64;
}

static bool accepts_cast(const fv_call *call)
{
    return fv_node_is(call->node, "Cast") && converts(call->inputs[0].type) &&
           converts(call->outputs[0].type);
}

static int gathered_axis(const fv_call *call)
{
    int rank = call->inputs[0].shape.rank;
    return (int)(fv_node_int(call->node, "axis", 0) + rank) % rank;
}

/* A kernel could not report an index that is out of range, so computed ones stay on the CPU. */
static bool accepts_gather(const fv_call *call)
{
    if (!fv_node_is(call->node, "Gather") || !call->node->inputs[1]->constant ||
        call->inputs[1].type == FV_TYPE_U64)
        return false;
    int64_t length = call->inputs[0].shape.dims[gathered_axis(call)];
    for (int64_t i = 0; i < fv_view_count(&call->inputs[1]); i++) {
        int64_t index = fv_load_integer(&call->inputs[1], i);
        if (index < -length || index >= length)
            return false;
    }
    return true;
}

static fv_status upload_offsets(fv_setup *setup, int axis, fv_gpu_argument *table)
{
    const fv_view *data = setup->call->inputs, *indices = data + 1;
    size_t count = (size_t)fv_view_count(indices);
    int *offsets = fv_allocate(count, sizeof *offsets);
    if (!offsets)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        int64_t index = fv_load_integer(indices, (int64_t)i);
        offsets[i] =
            (int)((index < 0 ? index + data->shape.dims[axis] : index) * data->strides[axis]);
    }
    fv_status status = fv_gpu_constant(setup, offsets, count * sizeof *offsets, table);
    fv_free(offsets);
    return status;
}

static fv_status prepare_gather(fv_setup *setup)
{
    const fv_view *data = setup->call->inputs, *indices = data + 1, *output = setup->call->outputs;
    int axis = gathered_axis(setup->call), end = axis + indices->shape.rank;
    fv_view views[] = {*output, {.shape = output->shape}, {.shape = output->shape}};
    for (int i = 0; i < output->shape.rank; i++) {
        if (i >= axis && i < end)
            views[2].strides[i] = indices->strides[i - axis];
        else
            views[1].strides[i] = data->strides[i < axis ? i : i - end + axis + 1];
    }
    fv_gpu_argument arguments[FV_GPU_OPERANDS] = {fv_gpu_output(setup), fv_gpu_input(setup, 0)};
    FV_TRY(upload_offsets(setup, axis, &arguments[2]));
    return add_job(setup, arguments, views, FV_COUNT_OF(views));
}

/* Splits each axis of the output into its repeats and the input's. False if that makes too many. */
static bool split_tiles(const fv_call *call, fv_view *to, fv_view *from)
{
    const fv_view *input = call->inputs, *output = call->outputs;
    *to = *from = (fv_view){0};
    for (int half = 0; half < 2 * input->shape.rank; half++) {
        int axis = half / 2, next = to->shape.rank;
        int64_t own = input->shape.dims[axis];
        int64_t length = half % 2 ? own : output->shape.dims[axis] / own;
        if (length == 1)
            continue;
        if (next == FV_MAX_RANK)
            return false;
        to->strides[next] = output->strides[axis] * (half % 2 ? 1 : own);
        from->strides[next] = half % 2 ? input->strides[axis] : 0;
        to->shape.dims[to->shape.rank++] = length;
    }
    from->shape = to->shape;
    return true;
}

static bool accepts_tile(const fv_call *call)
{
    fv_view to, from;
    return fv_node_is(call->node, "Tile") && split_tiles(call, &to, &from);
}

static fv_status prepare_tile(fv_setup *setup)
{
    fv_view to, from;
    split_tiles(setup->call, &to, &from);
    return fv_gpu_add_copy(setup, fv_gpu_output(setup), &to, fv_gpu_input(setup, 0), &from);
}

const fv_kernel fv_gpu_move = {"copy", .prepare = prepare_copy};

const fv_kernel fv_gpu_cast = {
    .name = "convert",
    .accepts = accepts_cast,
    .inputs = {FV_LAYOUT_ANY},
    .outputs = FV_LAYOUT_ANY,
    .prepare = prepare_copy,
};

const fv_kernel fv_gpu_gather = {
    .name = "gather",
    .accepts = accepts_gather,
    .inputs = {FV_LAYOUT_ANY, FV_LAYOUT_PACKED},
    .outputs = FV_LAYOUT_ANY,
    .prepare = prepare_gather,
};

const fv_kernel fv_gpu_tile = {
    .name = "tile",
    .accepts = accepts_tile,
    .inputs = {FV_LAYOUT_ANY, FV_LAYOUT_PACKED},
    .outputs = FV_LAYOUT_ANY,
    .prepare = prepare_tile,
};
