/* Deciding where each value lives while a plan is scheduled: in which buffer, with which strides.
 */
#ifndef FV_ENGINE_PLACEMENT_H
#define FV_ENGINE_PLACEMENT_H

#include "engine/plan.h"

typedef struct fv_placed_value {
    fv_operand operand; /* without a buffer until it is placed */
    size_t last_node;   /* the position of its last reader; SIZE_MAX for an output of the graph */
    /* For later readers to share: on the other side, and on the host and the GPU in each layout. */
    const fv_operand *transferred, *copies[2][FV_LAYOUT_COUNT];
    const fv_operand *output;       /* the first of the graph's outputs that it is, or NULL */
    const int64_t *slice_starts;    /* of a placed concatenation, along its axis */
    bool leads_to_layer, is_halved; /* for f16 on a GPU */
} fv_placed_value;

typedef struct fv_placer {
    fv_graph *graph;
    bool views; /* whether values may share buffers */
    fv_arena scratch;
    fv_call *calls;          /* by node id, with dense views */
    fv_placed_value *values; /* by value id */
    bool *on_gpu;            /* by node id */
    /* The caller's tensors; or, for what a GPU makes, their twins there. */
    fv_operand *outputs;
} fv_placer;

/* Places the graph's inputs and outputs. The caller clears `scratch`, also after a failure. */
fv_status fv_placer_start(fv_placer *placer, fv_graph *graph, const fv_target *target);

/* A part of that, which fills in `on_gpu` and `is_halved`. */
void fv_placer_use_gpu(fv_placer *placer, const fv_target *target);

static inline bool fv_is_made_on_gpu(const fv_placer *placer, const fv_value *value)
{
    return value->producer && placer->on_gpu[value->producer->id];
}

bool fv_is_read_on_gpu(const fv_placer *placer, const fv_value *value);

/* One of the caller's tensors. */
fv_status fv_output_operand(fv_placer *placer, size_t index, fv_operand *operand);

bool fv_layout_holds(fv_layout layout, const fv_view *view);

/* The value's type and shape without gaps, in this layout. For FV_LAYOUT_ANY, its axes are ordered
 * as those of `like`, a view of the same rank. */
fv_view fv_layout_view(fv_layout layout, const fv_value *value, const fv_view *like);

/* The same in the type that it is stored as on that side. */
fv_view fv_stored_view(const fv_placer *placer, fv_layout layout, const fv_value *value,
                       const fv_view *like, bool on_gpu);

bool fv_operand_equal(const fv_operand *a, const fv_operand *b);

/* Records that the value is there. */
void fv_place(fv_placer *placer, const fv_value *value, const fv_operand *operand);

/* Places a constant where it lies; for `in_place` or a GPU, even if that is misaligned. */
fv_status fv_place_constant(fv_placer *placer, fv_value *value, bool in_place, bool on_gpu);

/* A new buffer in that side's arena for a view without gaps. */
fv_status fv_new_operand(fv_placer *placer, const fv_view *view, bool on_gpu, fv_operand *operand);

/* Finds where the value is wanted later on: in an output, or in its slice of a concatenation, even
 * behind reshapes and transposes. Written there, it needs no copy. `wish` is the layout that its
 * producer would choose. `home` comes back without a buffer if there is no place that suits. */
fv_status fv_find_home(fv_placer *placer, const fv_value *value, const fv_view *wish,
                       fv_operand *home);

/* Whether the planner makes this node's outputs views of its input, with no kernel. */
bool fv_is_placed_alias(const fv_placer *placer, const fv_node *node);

/* Whether the planner joins this node's inputs by placing and copying them, with no kernel. */
bool fv_is_placed_concat(const fv_placer *placer, const fv_node *node);

/* Places a concatenation's output, unless one of its inputs' producers has done so already. */
fv_status fv_place_concat(fv_placer *placer, const fv_node *concat, const fv_view *like);

/* The part of a placed concatenation's output that an input goes to. */
fv_operand fv_concat_slice(const fv_placer *placer, const fv_node *concat, size_t slot);

/* Applies a node's `alias` to an input with these strides. False if that would take a copy. */
bool fv_apply_alias(const fv_placer *placer, const fv_node *node, size_t output,
                    const fv_operand *input, fv_operand *alias);

#endif
