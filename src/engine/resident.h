/* Leaving a request's ports on its GPU, for a caller that makes or reads them there. Each of these
 * is about the plan of the latest prepare or run, and gives no memory where that cannot be done. */
#ifndef FV_ENGINE_RESIDENT_H
#define FV_ENGINE_RESIDENT_H

#include "engine/engine.h"

/* Where the next run, if `placed_input` names the bound tensor, takes this input from. */
fv_gpu_address fv_request_gpu_input(const fv_request *request, size_t index);

/* Where a run leaves this output, until the next prepare or run. With `keeps_outputs`, that is the
 * only place. */
fv_gpu_address fv_request_gpu_output(const fv_request *request, size_t index);

#endif
