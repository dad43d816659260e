/* From a layer to jobs of gemm or grouped. */
#include "backend/gpu/layer.h"

#include "backend/gpu/library.h"
#include "base/checked.h"

_Static_assert((int)FV_GPU_GELU_TANH == FV_ACTIVATION_GELU_TANH &&
                   (int)FV_GPU_LAYER_RESIDUAL == FV_FUSED_RESIDUAL,
               "the kernels number activations and operands as the library does");

enum { LONGEST_REACH = 1 << 14, LEAST_TILED_FILTERS = 16 };

fv_gpu_map fv_gpu_map_of(const fv_view *view)
{
    int strides[4] = {0};
    for (int axis = 0; view && axis < view->shape.rank; axis++)
        if (view->shape.dims[axis] > 1)
            strides[axis == view->shape.rank - 1 ? 3 : axis] = (int)view->strides[axis];
    return (fv_gpu_map){strides[0], strides[2], strides[3]};
}

static bool read_axis(const fv_window_axis *axis, fv_gpu_axis *read)
{
    const int64_t numbers[] = {axis->kernel, axis->stride, axis->dilation, axis->pad_before,
                               axis->pad_after};
    for (size_t i = 0; i < FV_COUNT_OF(numbers); i++)
        if (numbers[i] < -LONGEST_REACH || numbers[i] > LONGEST_REACH)
            return false;
    *read = (fv_gpu_axis){(int)axis->input,  (int)axis->output,   (int)axis->kernel,
                          (int)axis->stride, (int)axis->dilation, (int)axis->pad_before};
    return true;
}

bool fv_gpu_read_window(const fv_window *window, fv_gpu_layer *layer)
{
    layer->y = (fv_gpu_axis){1, 1, 1, 1, 1};
    return (window->rank == 1 || (window->rank == 2 && read_axis(window->axes, &layer->y))) &&
           read_axis(&window->axes[window->rank - 1], &layer->x);
}

fv_gpu_epilogue fv_gpu_epilogue_of(const fv_node *node)
{
    fv_activation activation = fv_fused_activation(node);
    return (fv_gpu_epilogue){(int)activation.kind, activation.alpha, activation.beta,
                             fv_node_int(node, "residual_after", 0) != 0};
}

static bool is_in_fours(fv_gpu_map map)
{
    return (map.item | map.row | map.column) % 4 == 0;
}

static bool steps_in_fours(const fv_gpu_walk *walk, int walker)
{
    for (int axis = 0; axis < walk->rank; axis++)
        if (walk->dims[axis] > 1 && walk->strides[axis][walker] % 4)
            return false;
    return true;
}

static int64_t count_tiles(const fv_gpu_gemm *job, fv_gpu_program program)
{
    const int *tile = fv_gpu_facts_of(program)->variant;
    const fv_gpu_layer *layer = &job->layer;
    return fv_divide_up(layer->items * layer->y.output * layer->x.output, tile[0]) *
           fv_divide_up(layer->filters, tile[1]) * job->products.count;
}

/* A larger block does more multiply-adds for each load, but its tiles may be partly empty, or too
 * few to give each compute unit two. The weights here are estimates, not measurements. */
static int64_t cost_of(const fv_gpu *gpu, const fv_gpu_gemm *job, fv_gpu_program program)
{
    const int *block = fv_gpu_facts_of(program)->variant + 2;
    return fv_max(count_tiles(job, program), 2 * gpu->compute_units) *
           (block[0] * block[1] + 2 * (block[0] + block[1]));
}

fv_status fv_gpu_add_gemm(fv_setup *setup, fv_gpu_gemm *job, const fv_gpu_argument *arguments)
{
    const fv_gpu_layer *layer = &job->layer;
    job->input_in_fours = layer->channels % 4 == 0 && is_in_fours(layer->input) &&
                          steps_in_fours(&job->products, FV_GPU_PRODUCT_INPUT);
    job->weights_in_fours = (layer->filters | job->weight_pitch) % 4 == 0 &&
                            steps_in_fours(&job->products, FV_GPU_PRODUCT_WEIGHTS);
    job->output_in_fours = layer->filters % 4 == 0 && is_in_fours(layer->output) &&
                           is_in_fours(layer->residual) &&
                           steps_in_fours(&job->products, FV_GPU_PRODUCT_OUTPUT);

    fv_gpu_program best = FV_GPU_GEMM_LARGE;
    for (fv_gpu_program other = best + 1; other <= FV_GPU_GEMM_NARROW; other++)
        if (cost_of(setup->gpu, job, other) < cost_of(setup->gpu, job, best))
            best = other;
    const fv_gpu_program_facts *facts = fv_gpu_facts_of(best);
    setup->algorithm =
        fv_arena_format(setup->arena, "gemm %dx%d", facts->variant[0], facts->variant[1]);
    if (!setup->algorithm)
        return FV_ERROR_MEMORY;
    return fv_gpu_add_launch(setup, best, count_tiles(job, best) * facts->threads, arguments, job,
                             sizeof *job);
}

bool fv_gpu_has_small_groups(const fv_gpu_layer *layer)
{
    return layer->groups > 1 && layer->filters < LEAST_TILED_FILTERS;
}

fv_status fv_gpu_plan_grouped(fv_setup *setup, fv_gpu_problem *problem, bool transposed)
{
    const fv_shape order =
        FV_SHAPE(FV_GPU_TAP_ROW, FV_GPU_TAP_COLUMN, FV_GPU_CHANNEL, FV_GPU_GROUP, FV_GPU_FILTER);
    FV_TRY(fv_gpu_arrange_weights(setup, &order, problem));
    fv_gpu_grouped job = {problem->layer, transposed};
    setup->algorithm = job.layer.channels == 1 ? "depthwise" : "grouped";
    return fv_gpu_add_launch(setup, FV_GPU_GROUPED, fv_view_count(setup->call->outputs),
                             problem->arguments, &job, sizeof job);
}

fv_status fv_gpu_plan_layer(fv_setup *setup, fv_gpu_problem *problem)
{
    bool taken, dense = fv_node_is(setup->call->node, "fovea.FusedDense");
    FV_TRY((dense ? fv_gpu_offer_dense : fv_gpu_offer_convolution)(setup, problem, &taken));
    if (taken)
        return FV_OK;
    const fv_shape order =
        FV_SHAPE(FV_GPU_GROUP, FV_GPU_TAP_ROW, FV_GPU_TAP_COLUMN, FV_GPU_CHANNEL, FV_GPU_FILTER);
    FV_TRY(fv_gpu_arrange_weights(setup, &order, problem));
    const fv_gpu_layer *layer = &problem->layer;
    int group_weights = layer->y.taps * layer->x.taps * layer->channels * layer->filters;
    fv_gpu_gemm job = {
        .layer = *layer,
        .products = {1,
                     layer->groups,
                     {layer->groups},
                     {{[FV_GPU_PRODUCT_INPUT] = layer->channels,
                       [FV_GPU_PRODUCT_WEIGHTS] = group_weights,
                       [FV_GPU_PRODUCT_OUTPUT] = layer->filters}}},
        .weight_pitch = layer->filters,
    };
    return fv_gpu_add_gemm(setup, &job, problem->arguments);
}
