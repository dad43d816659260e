/* Einsum's equation, for the pass that makes a product of matrices of it. */
#ifndef FV_OPS_EINSUM_H
#define FV_OPS_EINSUM_H

#include "graph/operator.h"

/* Labels are ASCII letters, and small numbers for the axes of an ellipsis, 0 for its last. */
enum { FV_EINSUM_OPERANDS = 8, FV_EINSUM_LABELS = 128 };

typedef struct fv_term {
    int rank;
    int labels[FV_MAX_RANK];
} fv_term;

typedef struct fv_equation {
    fv_term inputs[FV_EINSUM_OPERANDS], output;
    int ellipsis_rank;
    int uses[FV_EINSUM_LABELS];
    int64_t lengths[FV_EINSUM_LABELS];
} fv_equation;

fv_status fv_equation_parse(const char *text, const fv_view *inputs, size_t count,
                            fv_equation *parsed);

#endif
