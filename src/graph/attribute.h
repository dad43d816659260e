/* Nodes' attributes. The setters for plain kinds are public: see fovea/builder.h. */
#ifndef FV_GRAPH_ATTRIBUTE_H
#define FV_GRAPH_ATTRIBUTE_H

#include "fovea/operator.h"
#include "graph/graph.h"

/* A single number or string is held as a list of one. */
struct fv_attribute {
    const char *name;
    fv_attribute_kind kind;
    size_t count;
    union {
        const int64_t *ints;
        const float *floats;
        const char *const *strings;
        const fv_tensor *tensor; /* dense and aligned */
        const fv_graph *graph;
    };
};

/* Sets or replaces an attribute with a deep copy. One that the operator does not list, or lists as
 * another kind, is refused by name. */
fv_status fv_node_set_attribute(fv_node *node, const fv_attribute *attribute);

/* Sets all that `source` has. */
fv_status fv_node_copy_attributes(fv_node *node, const fv_node *source);

/* NULL if it is not set. */
const fv_attribute *fv_node_attribute(const fv_node *node, const char *name);

int64_t fv_node_int(const fv_node *node, const char *name, int64_t otherwise);
float fv_node_float(const fv_node *node, const char *name, float otherwise);
const char *fv_node_string(const fv_node *node, const char *name, const char *otherwise);

/* Which of `choices`, a list that ends with NULL, a string attribute is. The first is the default.
 * Any other text is refused. */
fv_status fv_node_choice(const fv_node *node, const char *name, const char *const *choices,
                         int *choice);

#endif
