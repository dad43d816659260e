/* What the parts of the IR importer share, apart from the translation of layers. */
#ifndef FV_FORMATS_OPENVINO_IMPORT_H
#define FV_FORMATS_OPENVINO_IMPORT_H

#include "formats/format.h"
#include "formats/lacking.h"
#include "formats/openvino/layer.h"

typedef struct fv_ir_import {
    fv_arena arena;
    const fv_source *source;
    int64_t version;
    const fv_tensor *weights; /* NULL if the model has none */
    const char *weights_name;
    fv_lacking lacking;
    int depth; /* of the branch that is being read */
} fv_ir_import;

/* An output of a layer. */
typedef struct fv_ir_tensor {
    const fv_xml *element;
    struct fv_ir_node *node;
    fv_ir_port port;
    fv_value *value;
    /* Folding frees the constants that it has used up, so each reader gets a value of its own. */
    fv_tensor *constant;
} fv_ir_tensor;

/* A layer in the file's network. */
typedef struct fv_ir_node {
    const fv_xml *element;
    const char *name, *type;
    fv_ir_tensor **inputs;
    fv_ir_tensor *outputs;
    size_t input_count, output_count;
    /* For putting them in order. */
    struct fv_ir_node *reader;
    size_t inputs_visited;
    enum { FV_IR_UNSEEN, FV_IR_WAITING, FV_IR_DONE } state;
} fv_ir_node;

typedef struct fv_ir_network {
    fv_ir_node *nodes; /* in the file's order */
    size_t count;
} fv_ir_network;

/* Reads the layers and edges under `net`. Every input is then linked to an output. */
fv_status fv_ir_read_network(fv_arena *arena, const fv_xml *net, fv_ir_network *network);

/* Puts the layer before the error message, and returns `status`. */
fv_status fv_ir_blame(const fv_ir_node *node, fv_status status);

/* From either spelling, "f32" or "FP32". FV_TYPE_UNKNOWN for those that Fovea lacks. */
fv_type fv_ir_type(const char *name);
fv_type fv_ir_computed_type(fv_type stored);

fv_status fv_ir_read_graph(fv_ir_import *import, const fv_ir_network *network, fv_graph *graph);

/* Translates all that a Result needs, and adds it to the graph's outputs. */
fv_status fv_ir_add_output(fv_ir_import *import, fv_ir_node *node, fv_graph *graph);

fv_status fv_ir_if(fv_ir_import *import, const fv_xml *element, fv_ir_layer *layer);

/* Gives the layer's outputs their values. What Fovea lacks is noted, and is no failure. */
fv_status fv_ir_translate(fv_ir_import *import, fv_ir_node *node, fv_graph *graph);

/* The same for a layer that is in no file. What Fovea lacks is a failure here. */
fv_status fv_ir_translate_alone(fv_arena *arena, fv_ir_node *node, int64_t opset,
                                const fv_xml *data, fv_graph *graph);

/* The value that one reader of a translated tensor takes. */
fv_value *fv_ir_value(fv_emitter *emitter, const fv_ir_tensor *tensor);

/* Const layers, and the check that the weights are all there before any of them is read. */
fv_value *fv_ir_weights(const fv_ir_import *import, fv_ir_layer *layer);
fv_status fv_ir_open_weights(fv_ir_import *import, const fv_xml *net);

fv_status fv_ir_read_recipe(fv_ir_import *import, const fv_xml *net, const fv_ir_network *network,
                            fv_recipe *recipe);

#endif
