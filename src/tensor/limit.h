/* The limit on a tensor's bytes. */
#ifndef FV_TENSOR_LIMIT_H
#define FV_TENSOR_LIMIT_H

#include "tensor/shape.h"

/* Refuses a tensor of a checked shape that would be over FV_LIMIT_TENSOR_BYTES. */
fv_status fv_tensor_check_size(fv_type type, const fv_shape *shape);

#endif
