/* Bringing a layer's weights into the order in which a kernel reads them. */
#include "backend/gpu/layer.h"

#include "base/checked.h"
#include "tensor/element.h"

#include <math.h>

enum { FILTERS_TOGETHER = 32 };

typedef struct packing {
    fv_view source, target;
    const fv_view *scale; /* the layer's, or NULL */
    float *factors;       /* for f16: the scale that takes its place */
    size_t factors_offset;
    fv_threads *threads;
    int headroom_bits;
} packing;

static fv_view in_order(fv_type type, const fv_shape *shape, const fv_shape *order)
{
    fv_view view = {NULL, type, *shape};
    int64_t stride = 1;
    for (int i = order->rank - 1; i >= 0; stride *= shape->dims[order->dims[i--]])
        view.strides[order->dims[i]] = stride;
    return view;
}

static fv_view filter_of(const fv_view *view, int64_t group, int64_t filter)
{
    fv_view own = fv_view_narrow(view, FV_GPU_GROUP, group, 1);
    return fv_view_narrow(&own, FV_GPU_FILTER, filter, 1);
}

/* Brings a filter's largest weight near 1, so that in f16 none overflows or fades away. */
static int exponent_of(const fv_view *filter)
{
    double largest = 0;
    int64_t index[FV_MAX_RANK] = {0};
    do
        largest = fmax(largest, fabs(fv_load_real(filter, fv_view_offset(filter, index))));
    while (fv_shape_next(&filter->shape, index));
    int exponent = 0;
    if (isfinite(largest))
        (void)frexp(largest, &exponent);
    return (int)fv_clamp(exponent, -100, 100);
}

static void pack_block(void *context, int64_t number, size_t worker)
{
    (void)worker;
    const packing *job = context;
    int64_t filters = job->source.shape.dims[FV_GPU_FILTER];
    int64_t blocks = fv_divide_up(filters, FILTERS_TOGETHER), group = number / blocks;
    int64_t first = number % blocks * FILTERS_TOGETHER;
    int64_t count = fv_min(filters - first, FILTERS_TOGETHER);

    double gains[FILTERS_TOGETHER];
    for (int64_t i = 0; i < count; i++) {
        fv_view filter = filter_of(&job->source, group, first + i);
        gains[i] = job->factors ? ldexp(1, -exponent_of(&filter) - job->headroom_bits) : 1;
        int64_t own = group * filters + first + i;
        if (job->factors)
            job->factors[own] =
                (float)((job->scale ? fv_load_real(job->scale, own) : 1) / gains[i]);
    }
    fv_view from = filter_of(&job->source, group, first);
    fv_view to = filter_of(&job->target, group, first);
    int64_t index[FV_MAX_RANK] = {0};
    do {
        int64_t source = fv_view_offset(&from, index), target = fv_view_offset(&to, index);
        for (int64_t i = 0; i < count; i++)
            fv_store_real(&to, target + i * to.strides[FV_GPU_FILTER],
                          gains[i] * fv_load_real(&from, source + i * from.strides[FV_GPU_FILTER]));
    } while (fv_shape_next(&from.shape, index));
}

static void pack(const void *context, void *data)
{
    packing job = *(const packing *)context;
    job.target.data = data;
    if (job.target.type == FV_TYPE_F16) {
        size_t used = fv_view_bytes(&job.target);
        memset((char *)data + used, 0, job.factors_offset - used);
        job.factors = (float *)((char *)data + job.factors_offset);
    }
    const int64_t *dims = job.source.shape.dims;
    fv_threads_run(job.threads,
                   dims[FV_GPU_GROUP] * fv_divide_up(dims[FV_GPU_FILTER], FILTERS_TOGETHER),
                   pack_block, &job);
}

fv_type fv_gpu_weight_type(const fv_setup *setup, const fv_gpu_problem *problem)
{
    const fv_node *node = setup->call->node;
    if (!node->inputs[FV_FUSED_WEIGHTS]->constant)
        return problem->weights.type;
    bool scaled = problem->arguments[FV_GPU_LAYER_SCALE].type != FV_TYPE_UNKNOWN;
    /* The same layers as on the CPU stay f32. */
    bool halves = setup->weights->precision == FV_PRECISION_F16 &&
                  (!scaled || node->inputs[FV_FUSED_SCALE]->constant) &&
                  fv_view_count(&problem->weights) >= FV_LEAST_HALVED_WEIGHTS &&
                  !fv_gpu_has_small_groups(&problem->layer);
    return halves ? FV_TYPE_F16 : FV_TYPE_F32;
}

static fv_status pack_constant(fv_setup *setup, const fv_shape *order, fv_gpu_problem *problem)
{
    const fv_node *node = setup->call->node;
    const fv_view *weights = &problem->weights;
    bool scaled = problem->arguments[FV_GPU_LAYER_SCALE].type != FV_TYPE_UNKNOWN;
    fv_tensor *scale = scaled ? node->inputs[FV_FUSED_SCALE]->constant : NULL;
    bool halves = fv_gpu_weight_type(setup, problem) == FV_TYPE_F16;
    packing job = {*weights, in_order(halves ? FV_TYPE_F16 : FV_TYPE_F32, &weights->shape, order),
                   scale ? fv_tensor_view(scale) : NULL, .threads = setup->threads,
                   problem->headroom_bits};
    job.source.data = (char *)setup->call->inputs[FV_FUSED_WEIGHTS].data +
                      fv_type_bytes(weights->type, problem->first_weight);
    size_t size = fv_view_bytes(&job.target);
    if (halves) {
        job.factors_offset = (size_t)fv_round_up((int64_t)size, FV_GPU_ALIGNMENT);
        size = job.factors_offset + (size_t)fv_shape_span(&weights->shape, 0, 2) * sizeof(float);
    }

    fv_weight_key key = {node->inputs[FV_FUSED_WEIGHTS]->constant, halves ? scale : NULL,
                         halves ? "gpu f16" : "gpu f32"};
    /* The shape follows from the constant's, these strides and the first weight. */
    const int64_t *strides = weights->strides;
    const int64_t variant[] = {
        (problem->headroom_bits * FV_MAX_RANK + order->dims[0]) * FV_MAX_RANK + order->dims[1],
        problem->first_weight,
        weights->shape.dims[FV_GPU_GROUP],
        strides[FV_GPU_FILTER],
        strides[FV_GPU_CHANNEL],
        strides[FV_GPU_TAP_ROW],
        strides[FV_GPU_TAP_COLUMN]};
    memcpy(key.variant, variant, sizeof key.variant);
    fv_gpu_memory *memory;
    FV_TRY(fv_weights_upload(setup->weights, &key, &(fv_packer){size, pack, &job}, setup->arena,
                             &memory));
    problem->arguments[FV_GPU_LAYER_WEIGHTS] =
        (fv_gpu_argument){job.target.type, .address = {memory}};
    if (halves)
        problem->arguments[FV_GPU_LAYER_SCALE] =
            (fv_gpu_argument){FV_TYPE_F32, .address = {memory, (int64_t)job.factors_offset}};
    return FV_OK;
}

fv_status fv_gpu_arrange_weights(fv_setup *setup, const fv_shape *order, fv_gpu_problem *problem)
{
    if (setup->call->node->inputs[FV_FUSED_WEIGHTS]->constant)
        return pack_constant(setup, order, problem);
    const fv_view *weights = &problem->weights;
    fv_view target = in_order(weights->type, &weights->shape, order);
    fv_gpu_argument *packed = &problem->arguments[FV_GPU_LAYER_WEIGHTS];
    *packed = fv_gpu_scratch(setup, target.type, fv_view_count(&target));
    return fv_gpu_add_copy(
        setup, *packed, &target,
        fv_gpu_advance(fv_gpu_input(setup, FV_FUSED_WEIGHTS), problem->first_weight), weights);
}
