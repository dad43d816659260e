/* What the parts of the TensorFlow importer share.
 *
 * Every node is translated, in running order, and functions are inlined. What cannot be translated
 * becomes a stand-in node. A file holds much that inference never needs (savers, asserts, training
 * branches), so a stand-in is an error only if an output still depends on it in the end. */
#ifndef FV_FORMATS_TENSORFLOW_IMPORT_H
#define FV_FORMATS_TENSORFLOW_IMPORT_H

#include "base/map.h"
#include "formats/nhwc.h"
#include "formats/tensorflow/schema.h"
#include "formats/tensorflow/tensorflow.h"

typedef struct fv_tf_import {
    const fv_source *source;
    const char *model_name;
    fv_arena arena;
    fv_emitter emitter;
    fv_map functions; /* of fv_proto */
    int64_t producer; /* the version of the graph's format */
    fv_node *keeper;  /* uses each constant, which folding would free once it has no use */
    size_t depth, inlined_bytes, decoded_bytes; /* held against the limits */
} fv_tf_import;

/* Nodes as the file has them (scope.c). */

typedef struct fv_tf_node fv_tf_node;

typedef struct fv_tf_link {
    fv_tf_node *node;
    size_t output;
} fv_tf_link;

struct fv_tf_node {
    const char *name, *op;
    fv_proto message;
    fv_tf_link *links; /* its inputs, and then its control dependencies */
    size_t input_count, link_count;
    bool used;
    fv_tf_node **switches; /* of a LoopCond: one for each variable of its loop */
    size_t switch_count;
    size_t sorted_links; /* while sorting */
    enum { FV_TF_UNSORTED, FV_TF_SORTING, FV_TF_SORTED } state;

    /* The translation. On a branch that is not taken, an output is NULL and a node has none. */
    fv_value **outputs;
    size_t output_count;
};

/* The graph, or one call of a function. */
typedef struct fv_tf_scope {
    fv_tf_node *nodes; /* a function's arguments, and then the nodes in the file's order */
    size_t argument_count, node_count;
    fv_tf_node **order;
    fv_tf_link *results; /* of a function */
    size_t result_count;
    fv_map names;
} fv_tf_scope;

fv_status fv_tf_read_graph(fv_arena *arena, fv_proto graph, fv_tf_scope *scope);
fv_status fv_tf_read_function(fv_arena *arena, fv_proto function, fv_tf_scope *scope);

bool fv_tf_is(const fv_tf_node *node, const char *op);
fv_tf_link fv_tf_skip_identities(fv_tf_link link);

/* The NextIteration that a Merge takes, if it is a loop's variable; else NULL. */
fv_tf_node *fv_tf_back_edge(const fv_tf_node *merge);

/* The LoopCond that a Switch obeys, if it belongs to a loop's variable; else NULL. */
fv_tf_node *fv_tf_loop_of(const fv_tf_node *node);

/* Translating (translate.c). Failures go to the emitter. */

typedef struct fv_tf_call {
    fv_tf_import *import;
    fv_emitter *emitter;
    fv_tf_node *node;
    const char *ours; /* from the operator's table */
    fv_value **inputs;
    size_t input_count;
    uint64_t attributes_read; /* a bit for each, by its place in the node */
} fv_tf_call;

typedef struct fv_tf_operator {
    const char *name;
    size_t least_inputs;
    fv_value *(*translate)(fv_tf_call *call); /* gives the first output */
    const char *ours;                         /* tells apart those that share a function */
} fv_tf_operator;

/* The translation of an operator that only hands on its input. */
fv_value *fv_tf_first_input(fv_tf_call *call);

/* Each ends with a zeroed entry. */
extern const fv_tf_operator fv_tf_array_operators[], fv_tf_control_operators[],
    fv_tf_list_operators[], fv_tf_layer_operators[], fv_tf_math_operators[],
    fv_tf_source_operators[];

void fv_tf_translate(fv_tf_import *import, const fv_tf_scope *scope, const char *prefix);

/* NULL on a branch that is not taken. */
fv_value *fv_tf_value(fv_tf_import *import, fv_tf_link link);

/* Room for a translation with several outputs to put them in; NULL after a failure. */
fv_value **fv_tf_outputs(fv_tf_call *call, size_t count);

/* A copy of the latest node's outputs as the translation's. Gives the first. */
fv_value *fv_tf_adopt_outputs(fv_tf_call *call);

/* Fails the emitter, and yields NULL. What is unsupported goes on to become a stand-in. */
fv_value *fv_tf_fail(fv_tf_call *call, fv_status status);
#define FV_TF_FAIL(call, kind, ...)                                                                \
    fv_tf_fail(call, (call)->emitter->status ? FV_OK : FV_FAIL(kind, __VA_ARGS__))
#define FV_TF_REFUSE(call, ...) FV_TF_FAIL(call, FV_ERROR_UNSUPPORTED, __VA_ARGS__)

/* Operators of nodes that must be gone in the end. Such a node's name says what is lacking, or is
 * empty if another one says it. */
extern const fv_operator fv_tf_stand_in, fv_tf_empty_list, fv_tf_list_write;

fv_value *fv_tf_emit_stand_in(fv_emitter *emitter, const fv_operator *op, const char *what,
                              fv_value *const *inputs, size_t input_count);
bool fv_tf_is_stand_in(const fv_node *node);

/* Infers a node if it can, and folds it if its outputs are small. */
fv_status fv_tf_settle(fv_node *node);

/* Attributes (attribute.c). One that the translation does not read, and that matters, is refused.
 */

fv_proto fv_tf_attribute(fv_tf_call *call, const char *name);
int64_t fv_tf_int(fv_tf_call *call, const char *name, int64_t otherwise);
float fv_tf_float(fv_tf_call *call, const char *name, float otherwise);
bool fv_tf_bool(fv_tf_call *call, const char *name, bool otherwise);
fv_shape fv_tf_ints(fv_tf_call *call, const char *name);
fv_type fv_tf_type(fv_tf_call *call, const char *name, fv_type otherwise);

/* Which of `choices`, a list that ends with NULL, a string is. The first is the default. */
int fv_tf_choice(fv_tf_call *call, const char *name, const char *const *choices);

void fv_tf_refuse_unread_attributes(fv_tf_call *call);

/* Loops (loop.c). A body is translated once, in line, with a stand-in for each variable. */

typedef struct fv_tf_variable {
    fv_value *initial, *current, *next; /* all the same if it never changes */
} fv_tf_variable;

typedef struct fv_tf_loop {
    const fv_tf_variable *variables;
    size_t variable_count;
    fv_value *condition;
} fv_tf_loop;

/* A variable's value after the loop. */
fv_value *fv_tf_leave_loop(fv_tf_call *call, const fv_tf_loop *loop, size_t variable);

/* Constants of one element (sources.c). */

bool fv_tf_is_one_number(const fv_value *value);
double fv_tf_number(const fv_value *constant);
bool fv_tf_is_number(const fv_value *value, double number);

/* Operands (arrays.c). */

/* An input that is an integer or a list of them, as a vector of i64. */
fv_value *fv_tf_index_vector(fv_tf_call *call, size_t input);

/* An input that must be one constant integer. */
int64_t fv_tf_axis(fv_tf_call *call, size_t input);

/* Appends axes of size 1, so that the input's first lines up with `axis` of the other. */
fv_value *fv_tf_lead_axes(fv_emitter *emitter, fv_value *input, fv_value *other, int64_t axis);

/* Gives grouped convolutions their number of groups (groups.c). */
fv_status fv_tf_count_groups(fv_graph *graph);

#endif
