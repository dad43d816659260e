/* Whether a kernel's results are as close to the reference's as they must be. */
#ifndef FV_TESTS_KERNELS_CLOSE_H
#define FV_TESTS_KERNELS_CLOSE_H

#include "fovea/tensor.h"

/* For one layer in f32. Winograd's transforms take most of it. */
#define SINGLE_TOLERANCE 2e-5

/* Rounding to f16 moves a number by at most this share of it. */
#define HALF_ROUNDING 0x1p-11

/* Of dense tensors. The tolerance is a share of the largest finite number that is expected.
 * Integers, infinities and NaN must be the same. */
fv_status check_close(const fv_tensor *found, const fv_tensor *expected, double tolerance);

#endif
