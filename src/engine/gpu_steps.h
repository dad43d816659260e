/* What a request holds on a GPU, and running a plan's steps there. */
#ifndef FV_ENGINE_GPU_STEPS_H
#define FV_ENGINE_GPU_STEPS_H

#include "engine/plan.h"

typedef struct fv_segment_state fv_segment_state;

typedef struct fv_gpu_workspace {
    const fv_gpu *gpu; /* NULL for an engine without one */
    fv_gpu_queue *queue;
    fv_gpu_buffer arena;
    size_t arenas_taken;       /* so far; a recording holds addresses in one of them */
    fv_gpu_address *addresses; /* of the operands of the step in hand */
    size_t address_capacity;
    /* While set, the first segment leaves out the upload of this tensor, which is in place already,
     * or the downloads of its outputs. See resident.h. */
    const fv_tensor *placed_input;
    bool keeps_outputs;
} fv_gpu_workspace;

/* A segment's runs of steps on the GPU, as recorded to be replayed. */
typedef struct fv_gpu_replays {
    fv_gpu_recording **recordings; /* by the first step */
    size_t count;
    size_t arena; /* the value of `arenas_taken` that they are for */
} fv_gpu_replays;

void fv_gpu_workspace_clear(fv_gpu_workspace *workspace);
void fv_gpu_replays_clear(const fv_gpu_workspace *workspace, fv_gpu_replays *replays);

/* Gets the queue and the memory that the segment's plan needs. */
fv_status fv_gpu_make_room(fv_segment_state *state);

fv_gpu_address fv_gpu_address_of(const fv_gpu_workspace *workspace, const fv_operand *operand);

/* Queues a step that is not on the host, and perhaps some after it: `*count` in all. */
fv_status fv_gpu_run_steps(fv_segment_state *state, const fv_step *step, size_t *count);

/* Waits for what the segment has queued. `status` is its result so far, which a failure keeps. */
fv_status fv_gpu_end_segment(fv_segment_state *state, fv_status status);

#endif
