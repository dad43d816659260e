/* Jobs: what a GPU's kernel makes of a step while it is planned. They are the step's state, and are
 * queued as they are in each run. */
#ifndef FV_BACKEND_GPU_JOBS_H
#define FV_BACKEND_GPU_JOBS_H

#include "backend/backend.h"

typedef enum fv_gpu_origin {
    FV_GPU_FIXED, /* absent, too */
    FV_GPU_IN_OPERAND,
    FV_GPU_IN_SCRATCH
} fv_gpu_origin;

/* A zeroed one is absent. */
typedef struct fv_gpu_argument {
    fv_type type;
    fv_gpu_origin origin;
    size_t operand;         /* of the step: its inputs, then its outputs */
    fv_gpu_address address; /* unless it is fixed, only the offset counts */
} fv_gpu_argument;

typedef struct fv_gpu_job {
    struct fv_gpu_job *next;
    fv_gpu_argument arguments[FV_GPU_OPERANDS];
    fv_gpu_launch launch; /* without its memories and operands */
    /* Optional: runs in the launch's place, on its parameters. */
    fv_status (*call)(const fv_gpu *gpu, fv_gpu_queue *queue, const fv_gpu_launch *launch);
} fv_gpu_job;

fv_gpu_argument fv_gpu_input(const fv_setup *setup, size_t index);
fv_gpu_argument fv_gpu_output(const fv_setup *setup);

/* More working memory for this step. */
fv_gpu_argument fv_gpu_scratch(fv_setup *setup, fv_type type, int64_t count);

/* A copy of these bytes that lives in the plan. */
fv_status fv_gpu_constant(fv_setup *setup, const void *data, size_t size,
                          fv_gpu_argument *argument);

fv_gpu_argument fv_gpu_advance(fv_gpu_argument argument, int64_t elements);

/* Appends a copy of the job, and of its parameters. */
fv_status fv_gpu_add_job(fv_setup *setup, const fv_gpu_job *job);

/* The same for a launch of at least `threads` threads, with FV_GPU_OPERANDS arguments. */
fv_status fv_gpu_add_launch(fv_setup *setup, fv_gpu_program program, int64_t threads,
                            const fv_gpu_argument *arguments, const void *parameters, size_t size);

/* Of views of one shape, in the order of the first one's strides. It simplifies them. */
fv_gpu_walk fv_gpu_walk_of(fv_view *views, size_t count);

fv_status fv_gpu_enqueue(const fv_gpu *gpu, fv_gpu_queue *queue, const fv_gpu_job *jobs,
                         const fv_gpu_address *operands, fv_gpu_address scratch);

#endif
