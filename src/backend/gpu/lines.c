/* Reductions, softmax and normalisations: each works along some axes, for each place on the rest.
 */
#include "backend/gpu/device.h"
#include "base/checked.h"
#include "ops/reduce.h"

#include <stdlib.h>

/* Lines are shared among more threads until there are about this many in all. */
enum { ENOUGH_THREADS = 1 << 15, LEAST_SHARE = 4, LINES_SIDE_BY_SIDE = 8 };

enum { INPUT, OUTPUT, SCALE, BIAS, VIEWS };

typedef enum axes_rule { LISTED, ONE_AXIS, FROM_AXIS, GROUPS } axes_rule;

typedef struct line_operator {
    const char *name;
    int operation;
    axes_rule axes;
    int default_axis;
} line_operator;

static const line_operator operators[] = {
    {"GlobalAveragePool", FV_GPU_MEAN},
    {"GlobalMaxPool", FV_GPU_GREATEST},
    {"ReduceL1", FV_GPU_SUM_OF_MAGNITUDES},
    {"ReduceL2", FV_GPU_LENGTH},
    {"ReduceMax", FV_GPU_GREATEST},
    {"ReduceMean", FV_GPU_MEAN},
    {"ReduceMin", FV_GPU_LEAST},
    {"ReduceSum", FV_GPU_SUM},
    {"ReduceSumSquare", FV_GPU_SUM_OF_SQUARES},
    {"ArgMax", FV_GPU_PLACE_OF_GREATEST, ONE_AXIS, 0},
    {"ArgMin", FV_GPU_PLACE_OF_LEAST, ONE_AXIS, 0},
    {"Softmax", FV_GPU_SOFTMAX, ONE_AXIS, -1},
    {"LogSoftmax", FV_GPU_LOG_SOFTMAX, ONE_AXIS, -1},
    {"LpNormalization", FV_GPU_UNIT_LENGTH, ONE_AXIS, -1},
    {"LayerNormalization", FV_GPU_STANDARDISE, FROM_AXIS, -1},
    {"RMSNormalization", FV_GPU_UNIT_MEAN_SQUARE, FROM_AXIS, -1},
    {"InstanceNormalization", FV_GPU_STANDARDISE, GROUPS},
    {"GroupNormalization", FV_GPU_STANDARDISE, GROUPS},
};

static const line_operator *operator_of(const fv_node *node)
{
    for (size_t i = 0; i < FV_COUNT_OF(operators); i++)
        if (fv_node_is(node, operators[i].name))
            return &operators[i];
    return NULL;
}

static bool accepts_reduction(const fv_call *call)
{
    const line_operator *op = operator_of(call->node);
    if (!op || op->operation >= FV_GPU_SOFTMAX)
        return false;
    fv_type type = call->inputs[0].type;
    return op->operation >= FV_GPU_GREATEST ? fv_gpu_is_number(type) : type == FV_TYPE_F32;
}

static bool accepts_normalisation(const fv_call *call)
{
    const line_operator *op = operator_of(call->node);
    bool suits = op && op->operation >= FV_GPU_SOFTMAX && call->output_count == 1 &&
                 call->inputs[0].shape.rank < FV_MAX_RANK && fv_node_int(call->node, "p", 2) == 2;
    for (size_t i = 0; suits && i < call->input_count; i++)
        suits = !fv_call_input(call, i) || call->inputs[i].type == FV_TYPE_F32;
    return suits;
}

static fv_status read_axes(const fv_call *call, const line_operator *op, unsigned *axes)
{
    if (op->axes == LISTED)
        return fv_read_reduced_axes(call, axes);
    int rank = call->inputs[0].shape.rank;
    int axis = op->axes == GROUPS ? 1 : (int)fv_node_int(call->node, "axis", op->default_axis);
    *axes = (op->axes == ONE_AXIS ? 1U : ~0U) << (axis < 0 ? axis + rank : axis);
    return FV_OK;
}

/* A reduction's output, repeated along the axes that it has lost. */
static fv_view spread_over(const fv_view *output, const fv_shape *input, unsigned axes)
{
    fv_view view = {NULL, output->type, *input};
    bool keeps_axes = output->shape.rank == input->rank;
    for (int axis = 0, own = 0; axis < input->rank; axis++) {
        bool lost = axes >> axis & 1;
        view.strides[axis] = lost ? 0 : output->strides[own];
        own += keeps_axes || !lost;
    }
    return view;
}

static fv_view parameter_view(const fv_call *call, size_t input, const line_operator *op)
{
    const fv_view *given = op->operation >= FV_GPU_SOFTMAX ? fv_call_input(call, input) : NULL;
    fv_view view = {.shape = call->inputs[0].shape};
    if (given && op->axes != GROUPS)
        return fv_view_broadcast(given, &view.shape);
    view.strides[1] = given ? given->strides[0] : 0;
    return view;
}

/* Makes the groups a new last axis, and leaves a group's channels on axis 1. */
static void split_groups(const fv_node *node, fv_view *views, unsigned *axes)
{
    int64_t channels = views->shape.dims[1], groups = fv_node_int(node, "num_groups", channels);
    *axes &= ~(1U << views->shape.rank);
    for (fv_view *view = views; view < views + VIEWS; view++) {
        view->shape.dims[1] = channels / groups;
        view->strides[view->shape.rank] = view->strides[1] * view->shape.dims[1];
        view->shape.dims[view->shape.rank++] = groups;
    }
}

static fv_gpu_walk walk_along(const fv_view *views, unsigned axes)
{
    fv_view parts[VIEWS];
    for (size_t i = 0; i < VIEWS; i++) {
        parts[i] = views[i];
        for (int axis = 0; axis < parts[i].shape.rank; axis++)
            parts[i].shape.dims[axis] = axes >> axis & 1 ? parts[i].shape.dims[axis] : 1;
    }
    return fv_gpu_walk_of(parts, VIEWS);
}

/* Whichever of the two lie closer in memory go to adjacent threads: elements, or lines. */
static void share_lines(fv_gpu_lines *job)
{
    job->lanes_adjacent = job->starts.count == 1 ||
                          abs(job->along.strides[0][INPUT]) < abs(job->starts.strides[0][INPUT]);
    int most = fv_gpu_facts_of(FV_GPU_LINES)->threads;
    if (!job->lanes_adjacent)
        most = (int)fv_min(most / fv_min(job->starts.count, LINES_SIDE_BY_SIDE),
                           ENOUGH_THREADS / job->starts.count);
    for (job->lanes = 1; 2 * job->lanes <= fv_min(most, job->along.count / LEAST_SHARE);)
        job->lanes *= 2;
}

static fv_status prepare(fv_setup *setup)
{
    const fv_call *call = setup->call;
    const line_operator *op = operator_of(call->node);
    unsigned axes;
    FV_TRY(read_axes(call, op, &axes));
    bool reduces = op->operation < FV_GPU_SOFTMAX;
    fv_view views[VIEWS] = {call->inputs[0],
                            spread_over(call->outputs, &call->inputs[0].shape, reduces ? axes : 0),
                            parameter_view(call, 1, op), parameter_view(call, 2, op)};
    if (op->axes == GROUPS)
        split_groups(call->node, views, &axes);

    fv_gpu_lines job = {walk_along(views, ~axes), walk_along(views, axes), op->operation,
                        .prefers_last = fv_node_int(call->node, "select_last_index", 0) != 0,
                        .epsilon = fv_node_float(call->node, "epsilon", 1e-5F)};
    share_lines(&job);
    fv_gpu_argument arguments[FV_GPU_OPERANDS] = {fv_gpu_input(setup, 0), fv_gpu_output(setup)};
    for (size_t i = SCALE; !reduces && i <= BIAS; i++)
        arguments[i] = fv_gpu_input(setup, i - 1);
    return fv_gpu_add_launch(setup, FV_GPU_LINES, (int64_t)job.starts.count * job.lanes, arguments,
                             &job, sizeof job);
}

const fv_kernel fv_gpu_reduce = {
    .name = "lines",
    .accepts = accepts_reduction,
    .inputs = {FV_LAYOUT_ANY, FV_LAYOUT_PACKED},
    .outputs = FV_LAYOUT_ANY,
    .prepare = prepare,
};

const fv_kernel fv_gpu_normalise = {
    .name = "lines",
    .accepts = accepts_normalisation,
    .inputs = {FV_LAYOUT_ANY, FV_LAYOUT_ANY, FV_LAYOUT_ANY},
    .outputs = FV_LAYOUT_ANY,
    .overwrites = FV_INPUT(0),
    .prepare = prepare,
};
