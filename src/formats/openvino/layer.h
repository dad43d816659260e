/* One layer of an IR file, as the functions that translate it see it.
 *
 * All failures go to the layer's emitter. After one, the functions here give harmless defaults or
 * NULL, so a translation checks only where it is about to look into a value. */
#ifndef FV_FORMATS_OPENVINO_LAYER_H
#define FV_FORMATS_OPENVINO_LAYER_H

#include "base/checked.h"
#include "base/xml.h"
#include "formats/emit.h"
#include "tensor/element.h"

/* What the file declares of a tensor. Translations rely on its type and rank, and on a weight's
 * dimensions. They take other sizes from the graph, so that the model can be reshaped. Only Squeeze
 * goes by the declared ones, since its rank depends on them. */
typedef struct fv_ir_port {
    fv_type type;   /* f32 in place of the narrower floats */
    fv_shape shape; /* FV_DIM_ANY where it is open */
    bool used;
} fv_ir_port;

/* Lists of a layer's inputs and outputs have at least this many entries: zeros, past its own. */
enum { FV_IR_SLOTS = 8 };

typedef struct fv_ir_layer {
    fv_emitter *emitter;
    const struct fv_ir_rule *rule;
    const fv_xml *data; /* holds the attributes */
    int64_t opset;
    fv_value **inputs, **outputs;
    const fv_ir_port *input_ports, *output_ports;
    size_t input_count, output_count;
} fv_ir_layer;

typedef struct fv_ir_rule {
    const char *type;
    size_t min_inputs, max_inputs;
    /* Returns the first output, and leaves any others in `outputs`. */
    fv_value *(*translate)(fv_ir_layer *layer);
    const char *operator_name; /* ours, for rules that share their function */
} fv_ir_rule;

/* Each ends with a zeroed entry. */
extern const fv_ir_rule fv_ir_detection_rules[], fv_ir_elementwise_rules[], fv_ir_indexing_rules[],
    fv_ir_matrix_rules[], fv_ir_normalization_rules[], fv_ir_quantize_rules[],
    fv_ir_rearrange_rules[], fv_ir_recurrent_rules[], fv_ir_resize_rules[], fv_ir_shape_rules[],
    fv_ir_window_rules[];

/* Both give NULL. What is refused completes "TYPE with ..." in the list of what Fovea lacks. */
fv_value *fv_ir_refuse(fv_ir_layer *layer, const char *what);
fv_value *fv_ir_malformed(fv_ir_layer *layer, const char *expected);

/* Attributes. Words match in any letter case. */
int64_t fv_ir_int(fv_ir_layer *layer, const char *name, int64_t otherwise);
double fv_ir_real(fv_ir_layer *layer, const char *name, double otherwise);
bool fv_ir_flag(fv_ir_layer *layer, const char *name, bool otherwise);

/* The first of the choices is the default, and any other word is refused. */
int fv_ir_choice(fv_ir_layer *layer, const char *name, const char *const *choices);
#define FV_IR_CHOICE(layer, name, ...)                                                             \
    fv_ir_choice(layer, name, (const char *[]){__VA_ARGS__, NULL})

/* Lists, which are empty if the attribute is absent. The integers fit in 32 bits. */
typedef struct fv_ir_reals {
    int count;
    double items[128];
} fv_ir_reals;
fv_ir_reals fv_ir_read_reals(fv_ir_layer *layer, const char *name);
fv_shape fv_ir_ints(fv_ir_layer *layer, const char *name);

/* Inputs that must be constant. An absent list is empty. */
fv_shape fv_ir_constant_ints(fv_ir_layer *layer, size_t input);
double fv_ir_constant_real(fv_ir_layer *layer, size_t input);

/* Checks axes of input 0, and makes them count from the front. */
int fv_ir_axis(fv_ir_layer *layer, int64_t axis);
int fv_ir_constant_axis(fv_ir_layer *layer, size_t input);
fv_shape fv_ir_constant_axes(fv_ir_layer *layer, size_t input);

/* An input of any integer type as i64: of its own shape, or as a vector. NULL if it is absent. */
fv_value *fv_ir_indices(fv_ir_layer *layer, size_t input);
fv_value *fv_ir_list(fv_ir_layer *layer, size_t input);

/* A value of type `type` as the type that the file declares for an output. */
fv_value *fv_ir_as_output(fv_ir_layer *layer, size_t output, fv_value *value, fv_type type);

/* A constant of input 0's type. */
fv_value *fv_ir_scalar(fv_ir_layer *layer, double value);

/* A file always gives a rank, but a caller who builds a model may not know it. */
static inline int fv_ir_rank(fv_ir_layer *layer, size_t input)
{
    int rank = layer->input_ports[input].shape.rank;
    if (rank < 0)
        fv_ir_refuse(layer, "an input of unknown rank");
    return rank < 0 ? 0 : rank;
}

/* Small pieces of graph. */
fv_value *fv_ir_dims(fv_emitter *emitter, fv_value *input, int first, int end);
fv_value *fv_ir_dim(fv_emitter *emitter, fv_value *input, int axis); /* a scalar */
fv_value *fv_ir_count_to(fv_emitter *emitter, fv_value *end);        /* of an i64 scalar */
fv_value *fv_ir_pick(fv_emitter *emitter, fv_value *vector, fv_shape positions);
fv_value *fv_ir_unsqueeze(fv_emitter *emitter, fv_value *input, fv_shape axes);

/* Moves `count` neighbouring axes, which begin at `from`, so that they begin at `to`. */
fv_value *fv_ir_move_axes(fv_emitter *emitter, fv_value *input, int rank, int from, int count,
                          int to);

/* Lists of integers. More than FV_MAX_RANK are a failure. */
void fv_ir_append(fv_emitter *emitter, fv_shape *list, int64_t item);
fv_shape fv_ir_sequence(int first, int end);
fv_shape fv_ir_repeat(int64_t item, int count);

/* A Multiply that restores integer weights, as DequantizeLinear; NULL if it is any other. */
fv_value *fv_ir_dequantize(fv_ir_layer *layer);

#endif
