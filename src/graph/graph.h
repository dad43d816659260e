/* The graph: values, and nodes in running order. It has the meaning of current ONNX.
 *
 * Everything in a graph lives in its arena. Read the structs freely; change links only through the
 * functions here, which keep each value's list of uses right. */
#ifndef FV_GRAPH_GRAPH_H
#define FV_GRAPH_GRAPH_H

#include "fovea/builder.h"
#include "tensor/tensor.h"

#include <string.h>

typedef struct fv_graph fv_graph;
typedef struct fv_operator fv_operator;
typedef struct fv_attribute fv_attribute;

/* One input of one node. */
typedef struct fv_use {
    fv_node *node;
    size_t slot;
    struct fv_use *previous, *next;
} fv_use;

struct fv_value {
    fv_graph *graph;
    size_t id;        /* below graph->value_count, to index side tables */
    const char *name; /* for people: may be empty, and need not be unique */

    /* Until a graph is specialised for its inputs' shapes, these are only what was declared: the
     * type may be unknown, the rank -1, and a dimension FV_DIM_ANY, with or without a name. */
    fv_type type;
    fv_shape shape;
    const char *dim_names[FV_MAX_RANK];

    /* Dense. A large one may be misaligned: see fv_value_align. */
    fv_tensor *constant;
    bool is_narrow_weights; /* a 16-bit constant that a layer may take in place of f32 weights */
    fv_node *producer;      /* NULL for an input or a constant */
    fv_use *uses;
    size_t output_uses;  /* how many of the graph's outputs it is */
    size_t first_output; /* none of those comes earlier, so a search may begin here */
};

struct fv_node {
    fv_graph *graph;
    fv_node *previous, *next;
    size_t id; /* below graph->node_count, to index side tables */
    const fv_operator *op;
    const char *name;
    const char *fused; /* the operators that it stands for, as "Conv+Relu"; NULL if just its own */

    fv_value **inputs; /* NULL for an optional one that is absent */
    fv_use *uses;
    size_t input_count, input_capacity;
    /* Outer values that the node's bodies read. They are its last inputs and each body's last
     * inputs, so a body refers to nothing outside itself and passes need not look into it. */
    size_t capture_count;

    fv_value **outputs; /* never NULL, though perhaps unused */
    size_t output_count;

    fv_attribute *attributes;
    size_t attribute_count;
};

typedef struct fv_output {
    const char *name;
    fv_value *value; /* may also be an input, a constant or another output */
} fv_output;

struct fv_graph {
    fv_arena arena;
    fv_node *first, *last;
    fv_value **inputs;
    size_t input_count;
    fv_output *outputs;
    size_t output_count;
    fv_value **values; /* by id: all that were ever made */
    size_t value_count;
    size_t node_count; /* of all that were ever made */
};

fv_status fv_graph_create(fv_graph **graph);
void fv_graph_free(fv_graph *graph);

/* Gives a graph to an arena. On failure it is freed at once. */
fv_status fv_arena_keep_graph(fv_arena *arena, fv_graph *graph);

/* Names are copied, and may be NULL. A NULL shape is of unknown rank. */
fv_status fv_graph_add_input(fv_graph *graph, const char *name, fv_type type, const fv_shape *shape,
                             fv_value **value);
fv_status fv_graph_add_output(fv_graph *graph, const char *name, fv_value *value);

/* Shares the tensor's memory; the caller keeps its own reference. */
fv_status fv_graph_add_constant(fv_graph *graph, const char *name, const fv_tensor *tensor,
                                fv_value **value);

/* A constant with a copy of `data`, or of zeros to be filled in if that is NULL. */
fv_status fv_graph_add_data(fv_graph *graph, fv_type type, const fv_shape *shape, const void *data,
                            fv_value **value);

/* Appends a node with new output values. It is checked later, by fv_node_check. */
fv_status fv_graph_add_node(fv_graph *graph, const fv_operator *op, const char *name,
                            fv_value *const *inputs, size_t input_count, size_t output_count,
                            fv_node **node);

/* Moves a node to just before another. The caller keeps the order valid. */
void fv_node_move_before(fv_node *node, fv_node *before);

/* Takes a node out. Its outputs must be unused, or have become constants. */
void fv_node_remove(fv_node *node);

/* Sets an input, or clears it with NULL. A slot past the last adds inputs. */
fv_status fv_node_set_input(fv_node *node, size_t slot, fv_value *value);

/* Whether the node's operator has this name. False for NULL. */
static inline bool fv_node_is(const fv_node *node, const char *operator_name)
{
    return node && strcmp(fv_node_operator(node), operator_name) == 0;
}

/* The same for a list of names that ends with NULL. */
static inline bool fv_node_is_among(const fv_node *node, const char *const *names)
{
    while (*names && !fv_node_is(node, *names))
        names++;
    return *names != NULL;
}

/* The node's name or, as many exporters leave that out, its first output's. */
const char *fv_node_label(const fv_node *node);

/* Puts "node 'NAME' (OPERATOR): " before the error message, and returns `status`. */
fv_status fv_node_blame(const fv_node *node, fv_status status);

fv_status fv_value_set_name(fv_value *value, const char *name);

/* Makes an existing value a constant, which shares the tensor's memory. */
fv_status fv_value_set_constant(fv_value *value, const fv_tensor *tensor);

/* Replaces a misaligned constant by a copy. Other values are left alone. */
fv_status fv_value_align(fv_value *value);

/* Points every use of `value`, the graph's outputs included, at `replacement`. */
void fv_value_replace(fv_value *value, fv_value *replacement);

/* Frees a constant's tensor if nothing uses it any more. Takes NULL too. */
void fv_value_drop_if_unused(fv_value *value);

/* The one node that reads the value once, if nothing else does and it is no output; else NULL. */
fv_node *fv_value_sole_user(const fv_value *value);

static inline bool fv_value_is_used(const fv_value *value)
{
    return value->uses || value->output_uses;
}

#endif
