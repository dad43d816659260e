/* Seeded tensors of any type. */
#ifndef FV_TESTS_GPU_CHECK_FILLS_H
#define FV_TESTS_GPU_CHECK_FILLS_H

#include "fovea/model.h"

/* Integers span their type and floats lie between -2 and 2, unless `name` begins with one of:
 *
 *     positive   from 1/4 to 2, for divisors and roots
 *     few        the whole numbers from -2 to 2, for ties and indices
 *     wide       up to 100 either way, where exp overflows
 *     special    NaN, infinities and zeros here and there
 *
 * At the precision f16, they are numbers that f16 holds exactly. */
void fill_by_name(fv_tensor *tensor, const char *name, uint64_t seed, fv_precision precision);

#endif
