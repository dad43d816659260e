/* Det: the determinant of each matrix. */
#include "ops/operands.h"

#include <math.h>

static fv_status infer_determinant(fv_call *call)
{
    FV_TRY(fv_expect_type(call, 0, FV_TYPES_FLOAT));
    FV_TRY(fv_expect_rank(call, 0, 2, FV_MAX_RANK));
    fv_shape shape = call->inputs[0].shape;
    int64_t size = shape.dims[shape.rank - 1] = shape.dims[shape.rank - 2];
    FV_TRY(fv_expect_shape(call, 0, &shape));
    call->scratch_size = fv_shape_count(&shape) ? (size_t)(size * size) * sizeof(double) : 0;
    shape.rank -= 2;
    fv_set_output(call, 0, call->inputs[0].type, &shape);
    return FV_OK;
}

/* Gaussian elimination with partial pivoting, in place. */
static double determinant(double *matrix, int64_t size)
{
    double product = 1;
    for (int64_t k = 0; k < size; k++) {
        double *top = matrix + k * size, *pivot = top, *end = matrix + size * size;
        for (double *row = top + size; row < end; row += size)
            if (fabs(row[k]) > fabs(pivot[k]) || isnan(row[k]))
                pivot = row;
        product *= pivot == top ? pivot[k] : -pivot[k];
        if (pivot[k] == 0)
            break;
        for (int64_t column = k; column < size; column++) {
            double moved = top[column];
            top[column] = pivot[column];
            pivot[column] = moved;
        }
        for (double *row = top + size; row < end; row += size)
            for (int64_t column = k + 1; column < size; column++)
                row[column] -= row[k] / top[k] * top[column];
    }
    return product;
}

static fv_status run_determinant(const fv_call *call)
{
    double *matrix = call->scratch;
    int64_t size = call->inputs[0].shape.dims[call->inputs[0].shape.rank - 1];
    for (int64_t i = 0, count = fv_view_count(call->outputs); i < count; i++) {
        for (int64_t j = 0; j < size * size; j++)
            matrix[j] = fv_load_real(call->inputs, i * size * size + j);
        fv_store_real(call->outputs, i, determinant(matrix, size));
    }
    return FV_OK;
}

const fv_operator fv_determinant_operators[] = {
    {"Det", 1, 1, 1, 1, .infer = infer_determinant, .run = run_determinant},
    {0},
};
