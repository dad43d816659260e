/* Operators on the diagonals of matrices: EyeLike and Trilu. */
#include "ops/cast.h"
#include "ops/operands.h"

/* The diagonal that an element lies on: 0 is the main one, and those above it are positive. */
static int64_t diagonal_of(const fv_shape *shape, int64_t offset)
{
    int64_t rows = shape->dims[shape->rank - 2], columns = shape->dims[shape->rank - 1];
    return offset % columns - offset / columns % rows;
}

static fv_status infer_eye(fv_call *call)
{
    FV_TRY(fv_expect_rank(call, 0, 2, 2));
    call->outputs[0].shape = call->inputs[0].shape;
    return fv_read_type(call->node, "dtype", call->inputs[0].type, &call->outputs[0].type);
}

static fv_status run_eye(const fv_call *call)
{
    int64_t diagonal = fv_node_int(call->node, "k", 0);
    for (int64_t i = 0, count = fv_view_count(call->outputs); i < count; i++)
        fv_store_real(call->outputs, i, diagonal_of(&call->outputs[0].shape, i) == diagonal);
    return FV_OK;
}

static fv_status infer_triangle(fv_call *call)
{
    FV_TRY(fv_expect_rank(call, 0, 2, FV_MAX_RANK));
    FV_TRY(fv_expect_type(call, 1, FV_TYPES_INTEGER));
    fv_set_output(call, 0, call->inputs[0].type, &call->inputs[0].shape);
    return fv_expect_scalar(call, 1);
}

static fv_status run_triangle(const fv_call *call)
{
    const fv_view *given = fv_call_input(call, 1);
    int64_t edge = given ? fv_load_integer(given, 0) : 0;
    bool upper = fv_node_int(call->node, "upper", 1);
    memset(call->outputs[0].data, 0, fv_view_bytes(call->outputs));
    for (int64_t i = 0, count = fv_view_count(call->outputs); i < count; i++) {
        int64_t diagonal = diagonal_of(&call->outputs[0].shape, i);
        if (upper ? diagonal >= edge : diagonal <= edge)
            fv_copy_element(call->outputs, i, call->inputs, i);
    }
    return FV_OK;
}

static const fv_attribute_rule eye_attributes[] = {
    {"dtype", FV_ATTRIBUTE_INT}, {"k", FV_ATTRIBUTE_INT}, {0}};
static const fv_attribute_rule triangle_attributes[] = {{"upper", FV_ATTRIBUTE_INT}, {0}};

const fv_operator fv_diagonal_operators[] = {
    {"EyeLike", 1, 1, 1, 1, eye_attributes, .flags = FV_OPERATOR_READS_SHAPES, .infer = infer_eye,
     .run = run_eye},
    {"Trilu", 1, 2, 1, 1, triangle_attributes, .infer = infer_triangle, .run = run_triangle},
    {0},
};
