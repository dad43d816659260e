/* What a reduction's fast kernels share with its reference code. */
#ifndef FV_OPS_REDUCE_H
#define FV_OPS_REDUCE_H

#include "graph/operator.h"

/* A bit for each axis to reduce, for a Reduce operator or a global pool. */
fv_status fv_read_reduced_axes(const fv_call *call, unsigned *reduced);

#endif
