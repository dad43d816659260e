/* What the two halves of scheduling share: schedule.c turns nodes into steps, and copies.c brings
 * values to where those steps want them. */
#ifndef FV_ENGINE_SCHEDULER_H
#define FV_ENGINE_SCHEDULER_H

#include "engine/chain.h"

typedef struct fv_scheduler {
    fv_plan *plan;
    const fv_target *target;
    fv_placer placer;
    size_t position; /* of the node in hand */
    bool on_gpu;     /* likewise */
    fv_chain *chain; /* that steps are being added to, or NULL */
    size_t chain_start;
} fv_scheduler;

fv_status fv_add_step(fv_scheduler *self, const fv_step *step);

/* Adds a copy, an upload or a download, unless the two are one place. */
fv_status fv_add_copy(fv_scheduler *self, const fv_value *value, const fv_operand *source,
                      const fv_operand *target);

/* Gives the value in this layout, and on this side. */
fv_status fv_fetch(fv_scheduler *self, fv_value *value, fv_layout layout, bool on_gpu,
                   fv_operand *operand);

/* The inputs go up before any kernel runs, and the outputs come down after the last. So their
 * places on a GPU also hold before a run and after it. */
fv_status fv_upload_inputs(fv_scheduler *self);
fv_status fv_deliver_outputs(fv_scheduler *self);

/* Whether the view could show another value how to order its axes: it repeats nothing. */
bool fv_has_own_order(const fv_operand *operand);

#endif
