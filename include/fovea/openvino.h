/* Building a model from OpenVINO's layers. Each becomes the nodes that it would become in an IR
 * file; docs/formats/openvino.md lists them. */
#ifndef FOVEA_OPENVINO_H
#define FOVEA_OPENVINO_H

#include "fovea/builder.h"

/* A value, and what an IR file would declare of it. */
typedef struct fv_openvino_port {
    fv_value *value;
    fv_type type;
    size_t rank;         /* may be FV_RANK_ANY, which a layer refuses if it needs the rank */
    const int64_t *dims; /* may hold FV_DIM_ANY */
} fv_openvino_port;

/* Appends the nodes for a layer, such as "Convolution" of opset 1, and sets each output's `value`.
 * `attributes` has names and values in turn, as text in IR's spelling, and then NULL. An output of
 * unknown type is not wanted, and its value may be NULL. Others are converted to their type only
 * where the layer leaves that open, as Convert and TopK do. `name` and `attributes` may be NULL. A
 * failure adds no node. Parameter, Const, Result and If are the business of builder.h. */
FV_API fv_status fv_model_add_openvino_layer(fv_model *model, const char *type, int opset,
                                             const char *name, const char *const *attributes,
                                             const fv_openvino_port *inputs, size_t input_count,
                                             fv_openvino_port *outputs, size_t output_count);

#endif
