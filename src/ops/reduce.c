/* Reductions over a set of axes: the Reduce operators and global pooling. */
#include "ops/reduce.h"

#include "ops/operands.h"
#include "simd/scalar_math.h"

#include <math.h>

/* The elements that go into one output: those from `first` along the reduced axes. */
typedef struct group {
    const fv_node *node;
    fv_view elements; /* the input's data and strides, with the reduced axes alone */
    int64_t first, count;
} group;

/* An operator's detail. */
typedef struct reduction {
    fv_types types;
    void (*reduce)(const group *from, const fv_view *output, int64_t target);
} reduction;

typedef enum term { TERM_PLAIN, TERM_MAGNITUDE, TERM_SQUARE } term;

/* The offset in the input of the group's element number `n`. */
static int64_t member(const group *from, int64_t n)
{
    const fv_view *view = &from->elements;
    int64_t offset = from->first;
    for (int axis = view->shape.rank - 1; axis >= 0; n /= view->shape.dims[axis--])
        offset += n % view->shape.dims[axis] * view->strides[axis];
    return offset;
}

static double real_at(const group *from, int64_t n)
{
    return fv_load_real(&from->elements, member(from, n));
}

static int64_t integer_at(const group *from, int64_t n)
{
    return fv_load_integer(&from->elements, member(from, n));
}

static double real_sum(const group *from, term kind)
{
    double sum = 0;
    for (int64_t n = 0; n < from->count; n++) {
        double x = real_at(from, n);
        sum += kind == TERM_SQUARE ? x * x : kind == TERM_MAGNITUDE ? fabs(x) : x;
    }
    return sum;
}

static int64_t integer_sum(const group *from, term kind)
{
    uint64_t sum = 0;
    for (int64_t n = 0; n < from->count; n++) {
        int64_t value = integer_at(from, n);
        bool negate = kind == TERM_MAGNITUDE && fv_integer_less(value, 0, from->elements.type);
        uint64_t x = (uint64_t)value;
        sum += kind == TERM_SQUARE ? x * x : negate ? -x : x;
    }
    return (int64_t)sum;
}

static void store_sum(const group *from, term kind, const fv_view *output, int64_t target)
{
    if (fv_type_is_float(output->type))
        fv_store_real(output, target, real_sum(from, kind));
    else
        fv_store_integer(output, target, integer_sum(from, kind));
}

static void reduce_sum(const group *from, const fv_view *output, int64_t target)
{
    store_sum(from, TERM_PLAIN, output, target);
}

static void reduce_l1(const group *from, const fv_view *output, int64_t target)
{
    store_sum(from, TERM_MAGNITUDE, output, target);
}

static void reduce_sum_square(const group *from, const fv_view *output, int64_t target)
{
    store_sum(from, TERM_SQUARE, output, target);
}

static void reduce_l2(const group *from, const fv_view *output, int64_t target)
{
    fv_store_real(output, target, sqrt(real_sum(from, TERM_SQUARE)));
}

static void reduce_lp(const group *from, const fv_view *output, int64_t target)
{
    double p = (double)fv_node_int(from->node, "p", 2), sum = 0;
    for (int64_t n = 0; n < from->count; n++)
        sum += fv_pow(fabs(real_at(from, n)), p);
    fv_store_real(output, target, fv_pow(sum, 1 / p));
}

/* The mean of nothing is NaN, or 0 for integers. */
static void reduce_mean(const group *from, const fv_view *output, int64_t target)
{
    if (fv_type_is_float(output->type) || from->count == 0) {
        fv_store_real(output, target,
                      from->count ? real_sum(from, TERM_PLAIN) / (double)from->count : NAN);
        return;
    }
    int64_t sum = integer_sum(from, TERM_PLAIN);
    fv_store_integer(output, target, fv_integer_divide(sum, from->count, output->type));
}

static void reduce_product(const group *from, const fv_view *output, int64_t target)
{
    if (fv_type_is_float(output->type)) {
        double product = 1;
        for (int64_t n = 0; n < from->count; n++)
            product *= real_at(from, n);
        fv_store_real(output, target, product);
        return;
    }
    uint64_t product = 1;
    for (int64_t n = 0; n < from->count; n++)
        product *= (uint64_t)integer_at(from, n);
    fv_store_integer(output, target, (int64_t)product);
}

static void reduce_log_sum(const group *from, const fv_view *output, int64_t target)
{
    fv_store_real(output, target, fv_ln(real_sum(from, TERM_PLAIN)));
}

static void reduce_log_sum_exp(const group *from, const fv_view *output, int64_t target)
{
    double shift = -INFINITY, sum = 0;
    for (int64_t n = 0; n < from->count; n++)
        shift = fmax(shift, real_at(from, n));
    if (isinf(shift))
        shift = 0;
    for (int64_t n = 0; n < from->count; n++)
        sum += fv_exp(real_at(from, n) - shift);
    fv_store_real(output, target, fv_ln(sum) + shift);
}

static void store_best(const group *from, bool greatest, const fv_view *output, int64_t target)
{
    int64_t best = from->first;
    for (int64_t n = 1; n < from->count; n++)
        if (fv_element_beats(&from->elements, member(from, n), best, greatest))
            best = member(from, n);
    if (from->count)
        fv_copy_element(output, target, &from->elements, best);
    else
        fv_store_extreme(output, target, !greatest);
}

static void reduce_max(const group *from, const fv_view *output, int64_t target)
{
    store_best(from, true, output, target);
}

static void reduce_min(const group *from, const fv_view *output, int64_t target)
{
    store_best(from, false, output, target);
}

/* Global pooling is the kind that takes no list of axes. */
fv_status fv_read_reduced_axes(const fv_call *call, unsigned *reduced)
{
    int rank = call->inputs[0].shape.rank;
    unsigned all = (1U << rank) - 1;
    if (call->node->op->max_inputs == 1) {
        *reduced = all & ~3U;
        return fv_expect_rank(call, 0, 2, FV_MAX_RANK);
    }
    fv_list axes;
    FV_TRY(fv_read_list(call, 1, &axes));
    FV_TRY(fv_resolve_axes(&axes, rank, reduced));
    if (axes.count == 0 && !fv_node_int(call->node, "noop_with_empty_axes", 0))
        *reduced = all;
    return FV_OK;
}

static fv_status infer_reduction(fv_call *call)
{
    const reduction *kind = call->node->op->detail;
    unsigned reduced;
    FV_TRY(fv_expect_type(call, 0, kind->types));
    FV_TRY(fv_expect_attribute(call->node, "p", 1, INT32_MAX));
    FV_TRY(fv_read_reduced_axes(call, &reduced));
    fv_shape shape =
        fv_shape_reduced(&call->inputs[0].shape, reduced, fv_node_int(call->node, "keepdims", 1));
    fv_set_output(call, 0, call->inputs[0].type, &shape);
    return FV_OK;
}

static fv_status run_reduction(const fv_call *call)
{
    const reduction *kind = call->node->op->detail;
    const fv_view *input = call->inputs;
    unsigned reduced;
    FV_TRY(fv_read_reduced_axes(call, &reduced));
    group from = {call->node, {input->data, input->type}};
    for (int axis = 0; axis < input->shape.rank; axis++) {
        if (reduced & 1U << axis) {
            from.elements.strides[from.elements.shape.rank] = input->strides[axis];
            from.elements.shape.dims[from.elements.shape.rank++] = input->shape.dims[axis];
        }
    }
    from.count = fv_view_count(&from.elements);
    fv_shape kept = fv_shape_reduced(&input->shape, reduced, true);
    int64_t index[FV_MAX_RANK] = {0}, target = 0;
    do {
        from.first = fv_view_offset(input, index);
        kind->reduce(&from, call->outputs, target++);
    } while (fv_shape_next(&kept, index));
    return FV_OK;
}

static const fv_attribute_rule reduce_attributes[] = {
    {"keepdims", FV_ATTRIBUTE_INT}, {"noop_with_empty_axes", FV_ATTRIBUTE_INT}, {0}};
static const fv_attribute_rule lp_attributes[] = {{"p", FV_ATTRIBUTE_INT}, {0}};

#define GLOBAL_POOL(name, attributes, reduce)                                                      \
    {                                                                                              \
        name, 1, 1, 1, 1, attributes, .detail = &(const reduction){FV_TYPES_FLOAT, reduce},        \
                                      .infer = infer_reduction, .run = run_reduction               \
    }
#define REDUCE(name, types, reduce)                                                                \
    {                                                                                              \
        name, 1, 2, 1, 1, reduce_attributes, FV_INPUT(1),                                          \
            .detail = &(const reduction){types, reduce}, .infer = infer_reduction,                 \
            .run = run_reduction                                                                   \
    }

const fv_operator fv_reduce_operators[] = {
    GLOBAL_POOL("GlobalAveragePool", NULL, reduce_mean),
    GLOBAL_POOL("GlobalLpPool", lp_attributes, reduce_lp),
    GLOBAL_POOL("GlobalMaxPool", NULL, reduce_max),
    REDUCE("ReduceL1", FV_TYPES_NUMBER, reduce_l1),
    REDUCE("ReduceL2", FV_TYPES_NUMBER, reduce_l2),
    REDUCE("ReduceLogSum", FV_TYPES_NUMBER, reduce_log_sum),
    REDUCE("ReduceLogSumExp", FV_TYPES_NUMBER, reduce_log_sum_exp),
    REDUCE("ReduceMax", FV_TYPES_UNPACKED, reduce_max),
    REDUCE("ReduceMean", FV_TYPES_NUMBER, reduce_mean),
    REDUCE("ReduceMin", FV_TYPES_UNPACKED, reduce_min),
    REDUCE("ReduceProd", FV_TYPES_NUMBER, reduce_product),
    REDUCE("ReduceSum", FV_TYPES_NUMBER, reduce_sum),
    REDUCE("ReduceSumSquare", FV_TYPES_NUMBER, reduce_sum_square),
    {0},
};
