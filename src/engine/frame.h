/* A frame: what one request holds to run one program. */
#ifndef FV_ENGINE_FRAME_H
#define FV_ENGINE_FRAME_H

#include "engine/gpu_steps.h"
#include "engine/program.h"

#include <stdatomic.h>

/* What all of a request's frames share. Segments run one at a time, so one arena serves them. */
typedef struct fv_workspace {
    fv_threads *threads;
    char *arena;
    size_t arena_size;
    fv_view *views; /* the operands of the step in hand */
    size_t view_capacity;
    fv_gpu_workspace gpu;
    bool profiling;
    /* If set, it sees the outputs of each node's step, with the plan's strides, once written. */
    fv_status (*observe)(void *observer, const fv_step *step, const fv_view *outputs);
    void *observer;
    atomic_bool cancelled;
} fv_workspace;

static inline fv_status fv_workspace_check_cancelled(fv_workspace *workspace)
{
    return workspace->cancelled ? FV_FAIL(FV_ERROR_CANCELLED, "the run was cancelled") : FV_OK;
}

typedef struct fv_frame fv_frame;

struct fv_segment_state {
    fv_frame *frame;
    const fv_segment *segment;
    fv_tensor **inputs, **outputs;

    fv_plan *plan;    /* the latest, or NULL */
    fv_layer *layers; /* its steps', with this request's counters */
    size_t layer_capacity;
    size_t first_layer; /* its place among all the request's; those of its bodies follow */
    fv_gpu_replays replays;

    fv_frame **bodies; /* as in fv_segment */
    fv_tensor **spares;
    size_t spare_count;
};

struct fv_frame {
    const fv_program *program;
    fv_workspace *workspace;
    fv_arena *arena;
    fv_tensor **tensors; /* by value id, for the values that cross between segments */
    fv_tensor **body_inputs;
    fv_segment_state *states;
};

/* The frame lives in `arena`, which must be cleared before the program is freed. */
fv_status fv_frame_create(const fv_program *program, fv_workspace *workspace, fv_arena *arena,
                          fv_frame **frame);

/* In both, all tensors are dense, and the outputs are resized to fit. */
fv_status fv_frame_run(fv_frame *frame, fv_tensor *const *inputs, fv_tensor *const *outputs);

/* Gets the first segment ready to run; the others' sizes depend on data. */
fv_status fv_frame_prepare(fv_frame *frame, fv_tensor *const *inputs, fv_tensor *const *outputs);

/* Gets a plan for a flat segment's tensors, and the memory that it needs. */
fv_status fv_segment_prepare(fv_segment_state *state);

/* A step with this request's addresses, which go into `views`. A window has none, and
 * nor has what is on a GPU. */
fv_call fv_step_call(const fv_segment_state *state, const fv_step *step, fv_view *views);

/* Runs the chain that begins at `steps`. While profiling, it gives each one's share of the time. */
fv_status fv_chain_run(const fv_segment_state *state, const fv_step *steps, double *shares);

/* Runs the steps of a prepared segment. */
fv_status fv_segment_execute(fv_segment_state *state);

#endif
