/* Passes: each turns a graph into one that gives the same results, and can be switched off. */
#ifndef FV_PASSES_PASS_H
#define FV_PASSES_PASS_H

#include "graph/graph.h"

/* Bits in a set of passes to skip. */
enum {
    FV_PASS_DEQUANTISE = 1 << 0,
    FV_PASS_SOFTMAXES = 1 << 1,
    FV_PASS_WIDEN = 1 << 2,
    FV_PASS_FOLD = 1 << 3,
    FV_PASS_TRANSPOSES = 1 << 4,
    FV_PASS_SIMPLIFY = 1 << 5,
    FV_PASS_LOWER = 1 << 6,
    FV_PASS_ATTENTION = 1 << 7,
    FV_PASS_LAYER_NORMS = 1 << 8,
    FV_PASS_CLAMPS = 1 << 9,
    FV_PASS_ACTIVATIONS = 1 << 10,
    FV_PASS_FUSE = 1 << 11,
    FV_PASS_CONCATS = 1 << 12,
    FV_PASS_LEVELS = 1 << 13,
    FV_PASS_INTEGERS = 1 << 14,
    FV_PASS_VIEWS = 1 << 15,  /* the planner's: views, and results written where they are wanted */
    FV_PASS_CHAINS = 1 << 16, /* the planner's too */
    FV_PASS_ALL = (1 << 17) - 1
};

/* Reads a list as in fv_engine_options.skip_passes, which may be NULL. */
fv_status fv_passes_parse(const char *names, unsigned *skipped);

/* What can be done once for a model, whatever shapes its inputs will have. */
fv_status fv_passes_run_general(fv_graph *graph, unsigned skipped);

/* For a graph without bodies whose inputs are concrete: infers every shape, then optimises. */
fv_status fv_passes_run_specialised(fv_graph *graph, unsigned skipped);

/* Sets `needed[id]` for each value whose elements a shape rule depends on. */
void fv_mark_shape_values(const fv_graph *graph, bool *needed);

/* The passes themselves. Those from fv_simplify on need every shape. */
void fv_prune(fv_graph *graph);
fv_status fv_specialise(fv_graph *graph);
fv_status fv_fold(fv_graph *graph);     /* leaves DequantizeLinear on weights alone */
fv_status fv_fold_all(fv_graph *graph); /* does not */
fv_status fv_fold_but(fv_graph *graph, bool (*stays)(const fv_node *node));
fv_status fv_dequantise(fv_graph *graph, bool keeps_levels);
fv_status fv_widen_weights(fv_graph *graph); /* lets layers read 16-bit weights in place */
fv_status fv_cancel_transposes(fv_graph *graph);
fv_status fv_simplify(fv_graph *graph);
fv_status fv_widen(fv_graph *graph);
fv_status fv_lower(fv_graph *graph);
/* A part of that. It leaves `*result` NULL where it does not apply. */
fv_status fv_lower_einsum(fv_node *node, fv_value **result);
fv_status fv_spell_attention(fv_graph *graph);
fv_status fv_join_softmaxes(fv_graph *graph);
fv_status fv_join_layer_norms(fv_graph *graph);
fv_status fv_join_clamps(fv_graph *graph);
fv_status fv_join_activations(fv_graph *graph);
fv_status fv_move_levels(fv_graph *graph);
fv_status fv_fuse(fv_graph *graph);
fv_status fv_make_tables(fv_graph *graph); /* a part of the next */
fv_status fv_make_integers(fv_graph *graph);
fv_status fv_nest_concats(fv_graph *graph);

#endif
