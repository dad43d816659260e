/* What check_gpu and time_yolo share: arguments, CUDA's opt-ins, and making requests. */
#ifndef FV_TESTS_GPU_CHECK_PROGRAM_H
#define FV_TESTS_GPU_CHECK_PROGRAM_H

#include "backend/gpu/gpu.h"
#include "fovea/request.h"

typedef enum opt_in { PLAINLY, WITH_GRAPHS, WITH_LIBRARIES, WITH_BOTH, OPT_INS } opt_in;

/* As FOVEA_CUDA has them. */
const char *opt_in_words(opt_in which);

/* Opens the device without any opt-in, or prints why it cannot. */
bool open_plainly(const char *device, fv_gpu *gpu);

/* For the engines that follow. False if the device has no opt-ins, or if it lacks a library for
 * this one, which is then printed. */
bool opt_into(const char *device, opt_in which);

/* Reads a whole argument as a number of at least 1. */
bool read_positive(const char *text, double *number);

fv_engine_options options_for(const char *device, fv_precision precision, size_t thread_count);

/* The request holds the engine. */
fv_status open_request(const fv_model *model, const fv_engine_options *options,
                       fv_request **request);

/* The same with a first input that takes any sizes, so that nothing is planned yet. */
fv_status open_for_any_size(const fv_model *model, const fv_engine_options *options,
                            fv_request **request);

#endif
