/* Fovea's whole stable API.
 *
 * Conventions:
 * - Handles are opaque. Out-parameters come last and are NULL after a failure.
 * - A call that can fail returns fv_status; fv_last_error() then says why.
 * - fv_noun_free(NULL) does nothing. Other handle arguments must not be NULL unless it is said.
 * - Strings are UTF-8 and are copied where they are kept.
 * - An options struct is filled by its _init call. NULL in its place means all defaults.
 * - A struct that a function points to belongs to the handle and may gain fields at its end. Those
 *   that the caller may hold, and that have no `size`, never change: fv_box, fv_box3d, fv_color,
 *   fv_placement, fv_attribute_spec and fv_openvino_port. An enum may gain values.
 * - Calls that take a const handle may run at the same time on it. Any other call needs the handle
 *   to itself, unless its comment says otherwise. */
#ifndef FOVEA_FOVEA_H
#define FOVEA_FOVEA_H

#include "fovea/builder.h"
#include "fovea/device.h"
#include "fovea/draw.h"
#include "fovea/engine.h"
#include "fovea/image.h"
#include "fovea/limits.h"
#include "fovea/loader.h"
#include "fovea/model.h"
#include "fovea/openvino.h"
#include "fovea/operator.h"
#include "fovea/pipeline.h"
#include "fovea/predictor.h"
#include "fovea/recipe.h"
#include "fovea/request.h"
#include "fovea/results.h"
#include "fovea/status.h"
#include "fovea/tensor.h"
#include "fovea/threads.h"
#include "fovea/tracker.h"
#include "fovea/video.h"

#endif
