/* Writing nodes in few words, for importers that spell one layer of theirs as several of ours.
 *
 * The first failure stays in `status`. Every call after it does nothing and gives NULL, so a
 * translation reads like a formula and is checked once. */
#ifndef FV_FORMATS_EMIT_H
#define FV_FORMATS_EMIT_H

#include "graph/attribute.h"

typedef struct fv_emitter {
    fv_graph *graph;
    const char *name; /* given to the nodes that follow: the layer that they come from */
    fv_node *node;    /* the latest */
    fv_status status;
} fv_emitter;

/* Keeps the first failure, and returns whether all is still well. */
bool fv_emit_check(fv_emitter *emitter, fv_status status);

/* Appends a node and returns its first output; `emitter->node` has the others. */
fv_value *fv_emit_node(fv_emitter *emitter, const char *operator_name, fv_value *const *inputs,
                       size_t input_count, size_t output_count);

/* FV_EMIT(emitter, "Conv", x, weights, bias) */
#define FV_EMIT(emitter, operator_name, ...)                                                       \
    fv_emit_node(emitter, operator_name, (fv_value *[]){__VA_ARGS__},                              \
                 sizeof((fv_value *[]){__VA_ARGS__}) / sizeof(fv_value *), 1)

/* These set an attribute of the latest node. */
void fv_emit_int(fv_emitter *emitter, const char *name, int64_t value);
void fv_emit_float(fv_emitter *emitter, const char *name, float value);
void fv_emit_string(fv_emitter *emitter, const char *name, const char *value);
void fv_emit_ints(fv_emitter *emitter, const char *name, fv_shape values);

/* Constants. The first copies `data`, or leaves zeros to be filled in if that is NULL. */
fv_value *fv_emit_data(fv_emitter *emitter, fv_type type, fv_shape shape, const void *data);
fv_value *fv_emit_scalar(fv_emitter *emitter, fv_type type, double value);
fv_value *fv_emit_vector(fv_emitter *emitter, fv_shape values); /* of i64 */

/* A constant that stays where it is in a mapped file. The range is checked. */
fv_value *fv_emit_weights(fv_emitter *emitter, const fv_tensor *bytes, size_t offset, fv_type type,
                          fv_shape shape);

/* The nodes that every importer needs. */
fv_value *fv_emit_transpose(fv_emitter *emitter, fv_value *input, fv_shape order);
fv_value *fv_emit_reshape(fv_emitter *emitter, fv_value *input, fv_shape dims);
fv_value *fv_emit_slice(fv_emitter *emitter, fv_value *input, int axis, int64_t begin, int64_t end);
fv_value *fv_emit_cast(fv_emitter *emitter, fv_value *input, fv_type type);

fv_value *fv_emit_concat(fv_emitter *emitter, int64_t axis, fv_value *const *parts, size_t count);
#define FV_EMIT_CONCAT(emitter, axis, ...)                                                         \
    fv_emit_concat(emitter, axis, (fv_value *[]){__VA_ARGS__},                                     \
                   sizeof((fv_value *[]){__VA_ARGS__}) / sizeof(fv_value *))

/* What several formats have and ONNX lacks (idioms.c). */

/* Both round the quotient down, as Python does. */
fv_value *fv_emit_floor_divide(fv_emitter *emitter, fv_value *a, fv_value *b, bool are_floats);
fv_value *fv_emit_floor_modulo(fv_emitter *emitter, fv_value *a, fv_value *b, bool are_floats);

/* The i64 lengths for a Split of this axis, where one that is -1 takes what the others leave. */
fv_value *fv_emit_split_lengths(fv_emitter *emitter, fv_value *input, int64_t axis,
                                fv_value *lengths);

/* Pads one axis with its mirror image, in which the edge is repeated. */
fv_value *fv_emit_symmetric_pad(fv_emitter *emitter, fv_value *input, int axis, int64_t before,
                                int64_t after);

#endif
