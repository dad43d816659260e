/* What importers and the engine know of a model. */
#ifndef FV_MODEL_MODEL_H
#define FV_MODEL_MODEL_H

#include "graph/graph.h"

struct fv_model {
    fv_graph *graph; /* its arena holds the strings and ports below */
    fv_recipe *recipe;
    const char *name;
    const char *format;
    fv_port *inputs;
    fv_port *outputs;
    /* The inputs' shapes before fv_model_set_input_shape first changed one, as text; else NULL. */
    const char *original_shapes;
    /* The text of the file's self-check, or NULL. Clones are made to be changed, and lack it. */
    const char *self_check;
};

/* Brings the ports up to date with the graph. An importer that works on the graph directly calls
 * it last. What the output values do not declare is worked out where it can be. */
fv_status fv_model_update_ports(fv_model *model);

/* Describes a value as a port, with all that it points to copied into `arena`. */
fv_status fv_port_from_value(fv_arena *arena, const char *name, const fv_value *value,
                             fv_port *port);

fv_status fv_port_copy(fv_arena *arena, const fv_port *port, fv_port *copy);

/* A shape from the caller's numbers, among which FV_DIM_ANY and FV_RANK_ANY are allowed. */
fv_status fv_port_shape(const int64_t *dims, size_t rank, fv_shape *shape);

/* "f32 batchx3x224x224" is hard to read, so this gives "f32 [batch, 3, 224, 224]". */
fv_phrase fv_port_text(const fv_port *port);

/* Refuses a number from a caller that is none of the enumeration's. */
fv_status fv_precision_check(fv_precision precision);

#endif
