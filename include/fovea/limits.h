/* Limits on what a file can make Fovea do. They describe the machine rather than a model, so they
 * hold for the whole process. Past one, a call fails with FV_ERROR_LIMIT. docs/limits.md has the
 * defaults; those on pictures are in fv_image_options. */
#ifndef FOVEA_LIMITS_H
#define FOVEA_LIMITS_H

#include "fovea/status.h"

/* "A call" is one that reads a model, makes an engine, or prepares or runs a request. Later
 * releases may add limits. */
typedef enum fv_limit {
    FV_LIMIT_TENSOR_BYTES = 0,  /* of a tensor that Fovea makes or computes */
    FV_LIMIT_MEMORY_BYTES = 1,  /* that a call takes and holds at a time, mapped files aside */
    FV_LIMIT_NODES = 2,         /* of a graph that is read, with its functions inlined */
    FV_LIMIT_FOLDING_STEPS = 3, /* that a call spends on computing constants */
    FV_LIMIT_LOOP_TRIPS = 4     /* of all loops in a run together */
} fv_limit;

/* UINT64_MAX lifts a limit. Thread-safe; calls that are in progress may use either value. */
FV_API fv_status fv_limit_set(fv_limit limit, uint64_t value);

/* 0 for a limit that this release does not have. Thread-safe. */
FV_API uint64_t fv_limit_get(fv_limit limit);

#endif
