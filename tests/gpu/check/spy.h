/* A driver that stands before the real one, to see what an engine does and to refuse it memory. */
#ifndef FV_TESTS_GPU_CHECK_SPY_H
#define FV_TESTS_GPU_CHECK_SPY_H

#include "backend/gpu/gpu.h"

#include <stdatomic.h>

typedef struct sightings {
    atomic_long replays;
    atomic_long allocations, releases;
    atomic_long refused_allocation; /* fails when `allocations` has come to this; -1 for none */
} sightings;

extern sightings spied;

/* All GPUs that are watched must have the same driver. */
void spy_watch(fv_gpu *gpu);

/* How often the GPUs that are watched have launched the program. */
long spy_launches(fv_gpu_program program);

#endif
