/* Maximum and average pooling over a window. The global kinds are reductions: see lines.c. */
#include "backend/gpu/layer.h"

static bool read_node(const fv_call *call, fv_window *window, fv_gpu_pool *job)
{
    *job = (fv_gpu_pool){.averages = fv_node_is(call->node, "AveragePool")};
    return (job->averages || fv_node_is(call->node, "MaxPool")) && call->output_count == 1 &&
           !fv_window_read(call->node, &call->inputs[0].shape, NULL, window) &&
           fv_gpu_read_window(window, &job->layer);
}

static bool accepts(const fv_call *call)
{
    fv_window window;
    fv_gpu_pool job;
    return read_node(call, &window, &job) && fv_gpu_is_number(call->inputs[0].type);
}

/* The rule is that of ops/pool.c. */
static void find_counted(const fv_node *node, const fv_window_axis *axis, bool dilated, int *range)
{
    bool counts_padding = fv_node_int(node, "count_include_pad", 0);
    range[0] = counts_padding ? INT32_MIN : 0;
    range[1] = (int)(axis->input + (counts_padding ? axis->pad_after : 0));
    if (counts_padding && dilated)
        range[1] = INT32_MAX;
}

static fv_status prepare(fv_setup *setup)
{
    const fv_call *call = setup->call;
    fv_window window = {0};
    fv_gpu_pool job;
    read_node(call, &window, &job);
    job.layer.items = (int)call->inputs[0].shape.dims[0];
    job.layer.channels = (int)call->inputs[0].shape.dims[1];
    job.layer.input = fv_gpu_map_of(call->inputs);
    job.layer.output = fv_gpu_map_of(call->outputs);
    bool dilated = job.layer.y.dilation > 1 || job.layer.x.dilation > 1;
    job.counted_rows[1] = 1;
    if (window.rank == 2)
        find_counted(call->node, &window.axes[0], dilated, job.counted_rows);
    find_counted(call->node, &window.axes[window.rank == 2], dilated, job.counted_columns);
    fv_gpu_argument arguments[FV_GPU_OPERANDS] = {fv_gpu_input(setup, 0), fv_gpu_output(setup)};
    return fv_gpu_add_launch(setup, FV_GPU_POOL, fv_view_count(call->outputs), arguments, &job,
                             sizeof job);
}

const fv_kernel fv_gpu_pooling = {
    .name = "pool",
    .accepts = accepts,
    .inputs = {FV_LAYOUT_CHANNELS_LAST},
    .outputs = FV_LAYOUT_CHANNELS_LAST,
    .prepare = prepare,
};
