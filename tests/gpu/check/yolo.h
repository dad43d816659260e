/* YOLOv4's layers (CSPDarknet53, SPP and PAN) with seeded weights, up to its three heads. */
#ifndef FV_TESTS_GPU_CHECK_YOLO_H
#define FV_TESTS_GPU_CHECK_YOLO_H

#include "fovea/model.h"

enum { YOLO_OUTPUTS = 3 };

/* The model takes one picture of this size, a multiple of 32. All layers but the last have their
 * filters divided by `thinning`, which is 1 for the real network. */
fv_status yolo_build(int64_t height, int64_t width, int64_t thinning, fv_model **model);

#endif
