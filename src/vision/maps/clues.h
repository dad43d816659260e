/* What the first and last nodes of a graph tell of a model that says nothing of itself. */
#ifndef FV_VISION_MAPS_CLUES_H
#define FV_VISION_MAPS_CLUES_H

#include "image/stream/stream.h"
#include "model/model.h"

bool fv_model_has_operator(const fv_model *model, const char *name);

/* The first input of a node that is no weight, or NULL. */
fv_value *fv_node_data(const fv_node *node);

/* The last node that does more to a value than move, convert or resize it; or NULL. */
const fv_node *fv_value_maker(const fv_value *value);

/* Whether a node adds, subtracts, multiplies by or divides by a constant. */
bool fv_node_is_affine(const fv_node *node);

/* Whether a node is a convolution or a dense layer. */
bool fv_node_is_layer(const fv_node *node);

/* Whether it makes or takes quantised values. */
bool fv_node_is_quantised(const fv_node *node);

/* An integer stands for (integer - zero_point) * scale. */
typedef struct fv_units {
    double scale, zero_point;
} fv_units;

/* Of a QuantizeLinear or a DequantizeLinear. False for NULL, and unless each is one constant. */
bool fv_node_units(const fv_node *node, fv_units *units);

/* The QuantizeLinear that gives a value's integers with one scale for all, or NULL. */
const fv_node *fv_value_quantiser(const fv_value *value);

/* The first convolution or dense layer, or NULL. */
const fv_node *fv_first_layer(const fv_model *model);

typedef struct fv_declared_input {
    fv_size size; /* either side may be FV_DIM_ANY */
    bool channels_last;
    int64_t channels, batch;
} fv_declared_input;

fv_declared_input fv_model_declared_input(const fv_model *model);

/* The pixels that a graph expects, by the arithmetic that it does before its first layer. */
typedef enum fv_pixel_range {
    FV_RANGE_UNKNOWN, /* it does none */
    FV_RANGE_UNIT,    /* 0 to 1 */
    FV_RANGE_BYTE     /* 0 to 255 */
} fv_pixel_range;

fv_pixel_range fv_model_pixel_range(const fv_model *model);

/* Whether the graph begins by reversing the order of its input's channels. */
bool fv_model_reverses_channels(const fv_model *model);

#endif
