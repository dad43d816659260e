/* A layer as the jobs around a routine of the vendor's: a copy of an input that is not dense, the
 * routine, and an elementwise job for the scale, bias, residual and activation.
 *
 * The sums go to scratch memory unless they are the result. So the output may be a slice of a
 * concatenation, or lie where the residual does. */
#include "backend/gpu/library.h"

#include "backend/gpu/libraries.h"

/* Packed f16 weights reach 1, so their sums could overflow an f16 where the layer's result does
 * not. Weights this many bits smaller give sums of about the input's size. */
enum { HEADROOM_BITS = 5 };

static int alignment_of(const fv_setup *setup, fv_gpu_argument argument, int64_t step)
{
    int64_t bits = argument.address.offset | FV_GPU_ALIGNMENT;
    if (argument.origin == FV_GPU_IN_OPERAND)
        bits |= argument.operand < setup->call->input_count ? setup->input_offsets[argument.operand]
                                                            : setup->output_offset;
    bits |= step * (int64_t)fv_type_bytes(argument.type, 1);
    return (int)(bits & -bits);
}

static fv_view view_of(fv_type type, const fv_shape *shape, fv_gpu_map map)
{
    return (fv_view){NULL, type, *shape, {map.item, map.row, map.column, 1}};
}

static fv_view input_of(const fv_gpu_problem *problem)
{
    const fv_gpu_layer *layer = &problem->layer;
    fv_shape shape = FV_SHAPE(layer->items, layer->y.input, layer->x.input, layer->channels);
    return view_of(problem->arguments[FV_GPU_LAYER_INPUT].type, &shape, layer->input);
}

static fv_view output_of(const fv_gpu_problem *problem)
{
    const fv_gpu_layer *layer = &problem->layer;
    fv_shape shape = FV_SHAPE(layer->items, layer->y.output, layer->x.output, layer->filters);
    return view_of(problem->arguments[FV_GPU_LAYER_OUTPUT].type, &shape, layer->output);
}

static bool serves_as_it_is(const fv_setup *setup, fv_gpu_argument argument, const fv_view *view)
{
    return fv_view_is_dense(view) &&
           alignment_of(setup, argument, 0) >= FV_GPU_CONVOLUTION_ALIGNMENT;
}

static fv_status call_routine(const fv_gpu *gpu, fv_gpu_queue *queue, const fv_gpu_launch *launch)
{
    (void)gpu;
    const fv_gpu_routine *routine = *(const fv_gpu_routine *const *)launch->parameters;
    return routine->run(routine, queue, launch);
}

/* The plan's arena frees it. */
static fv_status keep(fv_setup *setup, fv_gpu_routine *routine, bool *taken)
{
    *taken = routine != NULL;
    return routine ? fv_arena_defer(setup->arena, routine->free, routine) : FV_OK;
}

static fv_status add_routine(fv_setup *setup, const fv_gpu_routine *routine, fv_gpu_argument input,
                             fv_gpu_argument weights, fv_gpu_argument output)
{
    fv_gpu_job job = {
        .arguments = {[FV_GPU_PRODUCT_INPUT] = input,
                      [FV_GPU_PRODUCT_WEIGHTS] = weights,
                      [FV_GPU_PRODUCT_OUTPUT] = output},
        .launch = {.parameters = &routine, .parameter_bytes = sizeof routine},
        .call = call_routine,
    };
    if (routine->workspace_size)
        job.arguments[FV_GPU_ROUTINE_WORKSPACE] =
            fv_gpu_scratch(setup, FV_TYPE_U8, (int64_t)routine->workspace_size);
    setup->algorithm = routine->name;
    return fv_gpu_add_job(setup, &job);
}

static bool has_ending(const fv_gpu_problem *problem)
{
    const fv_gpu_argument *arguments = problem->arguments;
    return arguments[FV_GPU_LAYER_SCALE].type || arguments[FV_GPU_LAYER_BIAS].type ||
           arguments[FV_GPU_LAYER_RESIDUAL].type ||
           problem->layer.epilogue.activation != FV_GPU_LINEAR;
}

static fv_status add_ending(fv_setup *setup, const fv_gpu_problem *problem, fv_gpu_argument sums)
{
    const fv_gpu_argument *layer = problem->arguments;
    fv_view output = output_of(problem);
    fv_view by_channel = view_of(FV_TYPE_F32, &output.shape, (fv_gpu_map){0});
    fv_view views[FV_GPU_WALKERS] = {output, fv_view_dense(NULL, sums.type, &output.shape),
                                     by_channel, by_channel,
                                     view_of(output.type, &output.shape, problem->layer.residual)};
    const fv_gpu_argument arguments[FV_GPU_OPERANDS] = {
        layer[FV_GPU_LAYER_OUTPUT], sums, layer[FV_GPU_LAYER_SCALE], layer[FV_GPU_LAYER_BIAS],
        layer[FV_GPU_LAYER_RESIDUAL]};
    fv_gpu_elementwise job = {fv_gpu_walk_of(views, FV_GPU_WALKERS), FV_GPU_SCALE_AND_SHIFT,
                              problem->layer.epilogue};
    return fv_gpu_add_launch(setup, FV_GPU_ARITHMETIC, job.walk.count, arguments, &job, sizeof job);
}

/* The weights have been arranged. The routine takes dense maps that are aligned as a convolution's.
 */
static fv_status add_layer(fv_setup *setup, const fv_gpu_problem *problem,
                           const fv_gpu_routine *routine, fv_type sum_type)
{
    fv_gpu_argument input = problem->arguments[FV_GPU_LAYER_INPUT];
    fv_view given = input_of(problem), wanted = output_of(problem);
    if (!serves_as_it_is(setup, input, &given)) {
        fv_view dense = fv_view_dense(NULL, given.type, &given.shape);
        fv_gpu_argument copy = fv_gpu_scratch(setup, given.type, fv_view_count(&given));
        FV_TRY(fv_gpu_add_copy(setup, copy, &dense, input, &given));
        input = copy;
    }
    fv_gpu_argument sums = problem->arguments[FV_GPU_LAYER_OUTPUT];
    bool ends =
        has_ending(problem) || sums.type != sum_type || !serves_as_it_is(setup, sums, &wanted);
    if (ends)
        sums = fv_gpu_scratch(setup, sum_type, fv_view_count(&wanted));
    FV_TRY(add_routine(setup, routine, input, problem->arguments[FV_GPU_LAYER_WEIGHTS], sums));
    return ends ? add_ending(setup, problem, sums) : FV_OK;
}

/* Whether the same padding on both sides gives this axis. Padding that no window reaches, as after
 * a stride of 2, makes no difference. */
static bool is_even(fv_gpu_axis axis)
{
    int64_t room =
        (int64_t)axis.input + 2 * axis.pad - (int64_t)axis.dilation * (axis.taps - 1) - 1;
    return axis.pad >= 0 && axis.dilation > 0 && room >= 0 && room / axis.stride + 1 == axis.output;
}

fv_status fv_gpu_offer_convolution(fv_setup *setup, fv_gpu_problem *problem, bool *taken)
{
    *taken = false;
    const fv_gpu *gpu = setup->gpu;
    const fv_gpu_layer *layer = &problem->layer;
    fv_type type = problem->arguments[FV_GPU_LAYER_INPUT].type;
    if (!gpu->uses_libraries || layer->groups != 1 || !is_even(layer->y) || !is_even(layer->x) ||
        fv_gpu_weight_type(setup, problem) != type ||
        problem->arguments[FV_GPU_LAYER_OUTPUT].type != type)
        return FV_OK;
    fv_gpu_routine *routine;
    FV_TRY(gpu->driver->libraries->plan_convolution(gpu->context, layer, (int)type, &routine));
    FV_TRY(keep(setup, routine, taken));
    if (!*taken)
        return FV_OK;
    const fv_shape order =
        FV_SHAPE(FV_GPU_GROUP, FV_GPU_FILTER, FV_GPU_TAP_ROW, FV_GPU_TAP_COLUMN, FV_GPU_CHANNEL);
    problem->headroom_bits = HEADROOM_BITS;
    FV_TRY(fv_gpu_arrange_weights(setup, &order, problem));
    return add_layer(setup, problem, routine, type);
}

static fv_gpu_matrices dense_matrix(fv_type type, int rows, int columns)
{
    return (fv_gpu_matrices){(int)type, rows, columns, columns, 0, FV_GPU_CONVOLUTION_ALIGNMENT};
}

fv_status fv_gpu_offer_dense(fv_setup *setup, fv_gpu_problem *problem, bool *taken)
{
    *taken = false;
    const fv_gpu *gpu = setup->gpu;
    const fv_gpu_layer *layer = &problem->layer;
    fv_type type = problem->arguments[FV_GPU_LAYER_INPUT].type;
    if (!gpu->uses_libraries || fv_gpu_weight_type(setup, problem) != type)
        return FV_OK;
    int rows = layer->items * layer->y.output * layer->x.output;
    const fv_gpu_matrices matrices[] = {
        [FV_GPU_PRODUCT_INPUT] = dense_matrix(type, rows, layer->channels),
        [FV_GPU_PRODUCT_WEIGHTS] = dense_matrix(type, layer->channels, layer->filters),
        [FV_GPU_PRODUCT_OUTPUT] = dense_matrix(FV_TYPE_F32, rows, layer->filters),
    };
    fv_gpu_routine *routine;
    FV_TRY(gpu->driver->libraries->plan_product(gpu->context, matrices, 1, &routine));
    FV_TRY(keep(setup, routine, taken));
    if (!*taken)
        return FV_OK;
    const fv_shape order =
        FV_SHAPE(FV_GPU_GROUP, FV_GPU_TAP_ROW, FV_GPU_TAP_COLUMN, FV_GPU_CHANNEL, FV_GPU_FILTER);
    FV_TRY(fv_gpu_arrange_weights(setup, &order, problem));
    return add_layer(setup, problem, routine, FV_TYPE_F32);
}

/* False if its rows overlap, or it runs backwards. */
static bool read_stack(const fv_setup *setup, fv_gpu_argument argument, int step,
                       fv_gpu_matrices *stack)
{
    stack->type = (int)argument.type;
    stack->pitch = stack->rows > 1 ? stack->pitch : stack->columns;
    stack->step = step;
    stack->alignment = alignment_of(setup, argument, step);
    return stack->pitch >= stack->columns && step >= 0;
}

fv_status fv_gpu_offer_matmul(fv_setup *setup, const fv_gpu_gemm *job,
                              const fv_gpu_argument *arguments, bool *taken)
{
    *taken = false;
    const fv_gpu *gpu = setup->gpu;
    const fv_gpu_layer *layer = &job->layer;
    fv_gpu_argument left = arguments[FV_GPU_LAYER_INPUT], right = arguments[FV_GPU_LAYER_WEIGHTS];
    const fv_gpu_argument operands[] = {left, right, arguments[FV_GPU_LAYER_OUTPUT]};
    fv_gpu_matrices matrices[] = {
        {.rows = layer->x.output, layer->channels, layer->input.column},
        {.rows = layer->channels, layer->filters, job->weight_pitch},
        {.rows = layer->x.output, layer->filters, layer->output.column},
    };
    bool narrows = left.type == FV_TYPE_F32 && operands[FV_GPU_PRODUCT_OUTPUT].type == FV_TYPE_F16;
    bool fits =
        gpu->uses_libraries && job->products.rank <= 1 && left.type == right.type && !narrows;
    for (size_t i = 0; fits && i < FV_COUNT_OF(matrices); i++)
        fits = read_stack(setup, operands[i],
                          job->products.count > 1 ? job->products.strides[0][i] : 0, &matrices[i]);
    if (!fits)
        return FV_OK;
    fv_gpu_routine *routine;
    FV_TRY(gpu->driver->libraries->plan_product(gpu->context, matrices, job->products.count,
                                                &routine));
    FV_TRY(keep(setup, routine, taken));
    return *taken ? add_routine(setup, routine, left, right, operands[FV_GPU_PRODUCT_OUTPUT])
                  : FV_OK;
}
