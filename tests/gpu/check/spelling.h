/* Cases of one node, which are spelled as a line of text: the operator, its inputs, and then its
 * attributes.
 *
 *     Conv 2x8x9x7 const:12x8x3x2 pads=[0,1,2,0] auto_pad=NOTSET
 *
 *     2x8x9x7            an input of the model, f32
 *     u8:2x8, wide:2x8   one of another type, or with the numbers that fills.h has by that name
 *     const:12x8         a seeded constant
 *     [2,3], (2)         a constant vector and a scalar: i64, or f32 if they have a point
 *     -                  an input that is left out
 */
#ifndef FV_TESTS_GPU_CHECK_SPELLING_H
#define FV_TESTS_GPU_CHECK_SPELLING_H

#include "base/error.h"

/* Checks that the GPU runs the node by this kernel, and rightly: in f32 and in f16, and each on
 * whole tensors and on slices. */
void check_node(const char *kernel, const char *format, ...) FV_PRINTF(2);

#endif
