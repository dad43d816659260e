/* What the parts of the ONNX importer share. */
#ifndef FV_FORMATS_ONNX_IMPORT_H
#define FV_FORMATS_ONNX_IMPORT_H

#include "formats/lacking.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/schema.h"
#include "graph/operator.h"

/* The reading of one file. */
typedef struct fv_onnx_import {
    const fv_source *source;
    fv_arena arena;    /* holds all that is needed only until the model is read */
    fv_map functions;  /* of fv_proto, by fv_onnx_function_key */
    fv_map side_files; /* of fv_tensor, by location */
    fv_lacking lacking;
    bool has_other_floats; /* a type such as f16 has been met */
    int depth;             /* of bodies and function calls */
    /* What lets a small file grow is counted, to be limited. */
    size_t node_count, inlined_bytes, sparse_bytes;
} fv_onnx_import;

/* The names of one graph, or of one call of a function. */
typedef struct fv_onnx_scope {
    fv_onnx_import *import;
    fv_graph *graph;
    int64_t opset;
    fv_map values;
    fv_map absent;      /* a function's inputs that the call leaves out */
    fv_map arguments;   /* the call's fv_attribute, by name */
    const char *prefix; /* of nodes' names: which call they belong to */
} fv_onnx_scope;

/* A set of names that keeps their order. */
typedef struct fv_onnx_names {
    const char **items;
    size_t count;
    fv_map index;
} fv_onnx_names;

/* A node on its way into the graph, which an upgrade can still rewrite. */
typedef struct fv_onnx_node {
    fv_onnx_scope *scope;
    const char *name;
    const char *operator_name;
    fv_value **inputs;
    size_t input_count;
    fv_value **captures;
    size_t capture_count;
    fv_attribute *attributes;
    size_t attribute_count;
    size_t output_count;
} fv_onnx_node;

/* model.c */

/* Notes something that Fovea lacks. Reading goes on, so that one error can list it all. */
fv_status fv_onnx_note_unsupported(fv_onnx_import *import, const char *what);

bool fv_onnx_is_standard_domain(fv_proto domain);

fv_status fv_onnx_refuse_opset(int64_t opset);

/* Finds the standard domain's version in a list of opsets; leaves `opset` alone if it is absent. */
fv_status fv_onnx_read_opset(fv_proto message, uint32_t field, int64_t *opset);

/* graph.c */

fv_status fv_onnx_define(fv_onnx_scope *scope, const char *name, fv_value *value);

/* Gives NULL for an input that is left out. */
fv_status fv_onnx_look_up(const fv_onnx_scope *scope, const char *name, fv_value **value);

fv_status fv_onnx_read_graph(fv_onnx_scope *scope, fv_proto graph);

/* Reads a graph that uses these names of the scope around it. It lives in the import's arena. */
fv_status fv_onnx_read_body(const fv_onnx_scope *outer, fv_proto graph, const fv_onnx_names *used,
                            const fv_graph **body);

/* order.c */

/* Reads the nodes in this field of a graph or a function, each after those that it needs. */
fv_status fv_onnx_read_nodes(fv_onnx_scope *scope, fv_proto message, uint32_t field);

/* node.c */

/* `used` are the outer names that its bodies use. */
fv_status fv_onnx_read_node(fv_onnx_scope *scope, fv_proto message, const fv_onnx_names *used);

/* Appends the node to the graph; `outputs` are its new values. */
fv_status fv_onnx_emit(const fv_onnx_node *node, fv_value ***outputs);

/* attribute.c */

/* Reads the attributes in this field of a node or a function. */
fv_status fv_onnx_read_attributes(fv_onnx_node *node, fv_proto message, uint32_t field,
                                  const fv_onnx_names *used);

/* A constant with an attribute's numbers or tensor. */
fv_status fv_onnx_constant_from(fv_graph *graph, const fv_attribute *attribute, fv_value **value);

/* function.c */

/* NULL if out of memory. */
const char *fv_onnx_function_key(fv_arena *arena, fv_proto domain, fv_proto name,
                                 fv_proto overload);

/* Appends the function's nodes in place of the call. */
fv_status fv_onnx_inline(const fv_onnx_node *call, fv_proto function, fv_value ***outputs);

/* upgrade.c */

/* Refuses a standard operator whose meaning in its opset Fovea does not know. */
fv_status fv_onnx_check_opset(const fv_onnx_node *node);

/* Rewrites a node of an older opset, perhaps appending others first, to mean the same today. */
fv_status fv_onnx_upgrade(fv_onnx_node *node);

/* microsoft.c */

/* The same for ONNX Runtime's quantised operators. Any other node is left alone. */
fv_status fv_onnx_spell_microsoft(fv_onnx_node *node);

/* tensor.c; the tensors belong to the import's arena */

/* A type that Fovea lacks is noted, and gives FV_TYPE_UNKNOWN. */
fv_status fv_onnx_read_type(fv_onnx_import *import, int64_t number, fv_type *type);

fv_status fv_onnx_read_tensor(fv_onnx_import *import, fv_proto message, const fv_tensor **tensor);
fv_status fv_onnx_read_sparse(fv_onnx_import *import, fv_proto message, const fv_tensor **tensor);

/* external.c */

/* Finds the side file that holds a tensor's `size` bytes, and where they begin. */
fv_status fv_onnx_find_external(fv_onnx_import *import, fv_proto tensor, size_t size,
                                const fv_tensor **file, size_t *offset);

#endif
