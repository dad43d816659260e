/* Resize, by the reference code's own taps. */
#include "ops/resize.h"
#include "backend/gpu/device.h"

/* Bytes can be picked but not mixed. */
static bool read_node(const fv_call *call, fv_resize *resize)
{
    if (!fv_node_is(call->node, "Resize") || !fv_gpu_is_number(call->inputs[0].type) ||
        fv_resize_read(call, resize) || resize->crops)
        return false;
    int64_t changed = 0, entries = 0;
    for (const fv_resize_axis *axis = resize->axes; axis < resize->axes + resize->rank; axis++) {
        if (axis->taps > (call->inputs[0].type == FV_TYPE_F32 ? INT16_MAX : 1))
            return false;
        changed += !axis->unchanged;
        entries += axis->output * axis->taps;
    }
    return changed <= FV_GPU_RESIZED_AXES && entries <= FV_GPU_MOST_ELEMENTS;
}

static bool accepts_any(const fv_call *call)
{
    fv_resize resize;
    return read_node(call, &resize);
}

static bool accepts_map(const fv_call *call)
{
    fv_resize resize;
    return read_node(call, &resize) && resize.rank > 2 && resize.axes[1].unchanged;
}

typedef struct tap_table {
    fv_arena arena;
    fv_gpu_tap *taps;
    size_t count;
} tap_table;

static fv_status append_tap(tap_table *table, fv_gpu_tap tap)
{
    table->taps = fv_arena_extend(&table->arena, table->taps, table->count, sizeof tap);
    if (!table->taps)
        return FV_ERROR_MEMORY;
    table->taps[table->count++] = tap;
    return FV_OK;
}

static fv_status append_axis(tap_table *table, const fv_resize *resize, int axis, int64_t stride)
{
    size_t count = (size_t)(resize->axes[axis].output * resize->axes[axis].taps);
    fv_resize_tap *taps = fv_arena_allocate(&table->arena, count, sizeof *taps);
    if (!taps)
        return FV_ERROR_MEMORY;
    fv_resize_taps(resize, axis, taps);
    for (size_t i = 0; i < count; i++)
        FV_TRY(
            append_tap(table, (fv_gpu_tap){(int)(taps[i].source * stride), (float)taps[i].weight}));
    return FV_OK;
}

static fv_status add_job(fv_setup *setup, tap_table *table)
{
    const fv_view *input = setup->call->inputs, *output = setup->call->outputs;
    fv_resize resize;
    FV_TRY(fv_resize_read(setup->call, &resize));
    fv_view views[FV_GPU_WALKERS] = {*output};
    for (size_t i = 1; i < FV_GPU_WALKERS; i++)
        views[i].shape = output->shape;

    /* The first tap serves the walkers that have no axis. */
    fv_gpu_resize job = {.tap_counts = {1, 1, 1}};
    FV_TRY(append_tap(table, (fv_gpu_tap){0, 1}));
    for (int axis = 0, changed = 0; axis < resize.rank; axis++) {
        if (resize.axes[axis].unchanged) {
            views[1].strides[axis] = input->strides[axis];
            continue;
        }
        views[2 + changed].strides[axis] = job.tap_counts[changed] = (int)resize.axes[axis].taps;
        job.first_taps[changed++] = (int)table->count;
        FV_TRY(append_axis(table, &resize, axis, input->strides[axis]));
    }
    job.walk = fv_gpu_walk_of(views, FV_GPU_WALKERS);
    fv_gpu_argument arguments[FV_GPU_OPERANDS] = {fv_gpu_output(setup), fv_gpu_input(setup, 0)};
    FV_TRY(fv_gpu_constant(setup, table->taps, table->count * sizeof *table->taps, &arguments[2]));
    return fv_gpu_add_launch(setup, FV_GPU_RESIZE, job.walk.count, arguments, &job, sizeof job);
}

static fv_status prepare(fv_setup *setup)
{
    tap_table table = {0};
    fv_status status = add_job(setup, &table);
    fv_arena_clear(&table.arena);
    return status;
}

const fv_kernel fv_gpu_resize_map = {
    .name = "resize",
    .accepts = accepts_map,
    .inputs = {FV_LAYOUT_ANY, FV_LAYOUT_PACKED, FV_LAYOUT_PACKED, FV_LAYOUT_PACKED},
    .outputs = FV_LAYOUT_CHANNELS_LAST,
    .prepare = prepare,
};

const fv_kernel fv_gpu_resize_any = {
    .name = "resize",
    .accepts = accepts_any,
    .inputs = {FV_LAYOUT_ANY, FV_LAYOUT_PACKED, FV_LAYOUT_PACKED, FV_LAYOUT_PACKED},
    .outputs = FV_LAYOUT_ANY,
    .prepare = prepare,
};
