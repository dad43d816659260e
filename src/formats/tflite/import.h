/* What the parts of the TFLite importer share. Each file names the fields of TFLite's schema.fbs
 * that it reads. */
#ifndef FV_FORMATS_TFLITE_IMPORT_H
#define FV_FORMATS_TFLITE_IMPORT_H

#include "base/file.h"
#include "formats/flatbuffer.h"
#include "formats/nhwc.h"
#include "formats/tflite/tflite.h"
#include "tensor/element.h"

typedef struct fv_tflite_import {
    const fv_source *source;
    fv_flat_buffer file;
    fv_flat_vector codes, subgraphs, buffers;
    fv_emitter emitter;
    fv_arena arena;
    bool lists_detections; /* it has TFLite_Detection_PostProcess */
} fv_tflite_import;

typedef struct fv_tflite_tensor {
    fv_flat_table table;
    const char *name;
    fv_type type;
    fv_shape shape;                     /* as declared: of rank 0 also where it is not known */
    fv_flat_vector scales, zero_points; /* no scales unless it is quantised */
    int axis;                           /* along which there are several scales */
    fv_value *stored;                   /* in the file's type; NULL until it is given or used */
    fv_value *real;                     /* `stored` dequantised, once that has been asked for */
} fv_tflite_tensor;

typedef struct fv_tflite_layer fv_tflite_layer;

/* Emits a layer's nodes and returns its first output. Failures stay in the emitter. */
typedef fv_value *fv_tflite_translation(fv_tflite_layer *layer);

typedef struct fv_tflite_rule {
    const char *name;
    fv_tflite_translation *translate; /* NULL if the operator is not implemented */
    const char *target;               /* our operator, where a translation serves several */
    bool keeps_integers;              /* it moves quantised data without computing on it */
} fv_tflite_rule;

/* One of the file's operators. */
struct fv_tflite_layer {
    fv_tflite_import *import;
    fv_emitter *emitter;
    const char *target;
    bool keeps_integers;
    fv_flat_table options;
    fv_flat_buffer custom_options;
    fv_tflite_tensor **inputs; /* NULL for an absent one */
    fv_tflite_tensor **outputs;
    size_t input_count, output_count; /* each at least 1, and the first of each is there */
};

/* Sets the emitter's status, unless it has failed already, and yields NULL. */
#define FV_TFLITE_FAIL(emitter, code, ...)                                                         \
    ((emitter)->status = (emitter)->status ? (emitter)->status : FV_FAIL(code, __VA_ARGS__),       \
     (fv_value *)NULL)

/* tensor.c */

/* The bytes of a buffer, which in large models lie past the FlatBuffer. */
fv_flat_vector fv_tflite_buffer(fv_tflite_import *import, int64_t index);
fv_status fv_tflite_read_tensor(fv_flat_table table, fv_tflite_tensor *tensor);
fv_status fv_tflite_add_input(fv_graph *graph, fv_tflite_tensor *tensor);
fv_value *fv_tflite_stored(fv_tflite_import *import, fv_tflite_tensor *tensor);

/* quantization.c */

fv_status fv_tflite_read_quantization(fv_flat_table table, fv_tflite_tensor *tensor);
fv_value *fv_tflite_zero_point(fv_emitter *emitter, const fv_tflite_tensor *tensor);
bool fv_tflite_quantized_alike(const fv_tflite_tensor *a, const fv_tflite_tensor *b);

/* Both give `value` back if the tensor is not quantised. `axis` is where the tensor's quantised
 * axis lies in `value`. */
fv_value *fv_tflite_dequantize(fv_emitter *emitter, const fv_tflite_tensor *tensor, fv_value *value,
                               int axis);
fv_value *fv_tflite_quantize(fv_emitter *emitter, const fv_tflite_tensor *tensor, fv_value *value);

/* sparse.c. `dense` holds zeros. */
fv_status fv_tflite_expand_sparse(fv_flat_table sparsity, const fv_view *values,
                                  const fv_view *dense);

/* archive.c. The member has no data if it is absent, empty or damaged. */
fv_status fv_tflite_find_member(fv_tflite_import *import, const char *name, fv_bytes *member);

/* metadata.c */
fv_status fv_tflite_read_metadata(fv_tflite_import *import, fv_flat_vector entries,
                                  fv_model *model);

/* operators.c. An operator that is not implemented has no translation, and perhaps no name. */
fv_tflite_rule fv_tflite_find_rule(int64_t code, const char *custom_name);

/* layer.c: a layer's operands and options. */

/* An input as the translation works on it: dequantised, unless the layer keeps integers. */
fv_value *fv_tflite_input(fv_tflite_layer *layer, size_t index);
fv_value *fv_tflite_optional_input(fv_tflite_layer *layer, size_t index);
fv_value **fv_tflite_all_inputs(fv_tflite_layer *layer);

/* An input with its axes reordered. They are reordered first, so that quantised weights reach their
 * operator straight from a DequantizeLinear. */
fv_value *fv_tflite_permuted_input(fv_tflite_layer *layer, size_t index, fv_shape order);

/* An input of sizes or indices as i64; a constant one as a list; and one that is a single axis. */
fv_value *fv_tflite_indices(fv_tflite_layer *layer, size_t index);
fv_shape fv_tflite_list(fv_tflite_layer *layer, size_t index, const char *what);
int64_t fv_tflite_axis(fv_tflite_layer *layer, size_t index);

/* An input's declared shape, which is checked to have `rank` axes unless that is negative. */
fv_shape fv_tflite_shape(fv_tflite_layer *layer, size_t index, int rank);

/* The type in which the first output is computed, and a constant of that type. */
fv_type fv_tflite_real_type(const fv_tflite_layer *layer);
fv_value *fv_tflite_scalar(fv_tflite_layer *layer, double value);

/* Gives an output its value, which is quantised here if need be. */
void fv_tflite_set_output(fv_tflite_layer *layer, size_t index, fv_value *value);

/* Options of 32 bits, and of 8: booleans and enumerations. */
int64_t fv_tflite_int(const fv_tflite_layer *layer, int field);
int64_t fv_tflite_byte(const fv_tflite_layer *layer, int field);

/* Applies the fused activation that an option names. */
fv_value *fv_tflite_activate(fv_tflite_layer *layer, fv_value *value, int field);

/* The translations, by file. */

/* arithmetic.c */
fv_tflite_translation fv_tflite_plain, fv_tflite_binary, fv_tflite_relu6, fv_tflite_relu_0_to_1,
    fv_tflite_relu_n1_to_1, fv_tflite_leaky_relu, fv_tflite_gelu, fv_tflite_softmax,
    fv_tflite_square, fv_tflite_squared_difference, fv_tflite_rsqrt, fv_tflite_floor_div,
    fv_tflite_floor_mod, fv_tflite_not_equal, fv_tflite_select, fv_tflite_cast, fv_tflite_convert,
    fv_tflite_reduce, fv_tflite_reduce_booleans, fv_tflite_arg, fv_tflite_top_k, fv_tflite_cumsum;

/* arrays.c */
fv_tflite_translation fv_tflite_with_indices, fv_tflite_reshape, fv_tflite_squeeze,
    fv_tflite_expand_dims, fv_tflite_transpose, fv_tflite_concatenation, fv_tflite_pack,
    fv_tflite_unpack, fv_tflite_split, fv_tflite_split_v, fv_tflite_slice, fv_tflite_strided_slice,
    fv_tflite_reverse, fv_tflite_pad, fv_tflite_mirror_pad, fv_tflite_gather,
    fv_tflite_embedding_lookup, fv_tflite_dimensions, fv_tflite_fill, fv_tflite_zeros_like,
    fv_tflite_where;

/* network.c */
fv_tflite_translation fv_tflite_conv, fv_tflite_depthwise_conv, fv_tflite_transpose_conv,
    fv_tflite_transpose_conv_bias, fv_tflite_pool, fv_tflite_fully_connected,
    fv_tflite_batch_matmul, fv_tflite_resize_bilinear, fv_tflite_resize_nearest,
    fv_tflite_move_blocks, fv_tflite_space_to_batch, fv_tflite_batch_to_space,
    fv_tflite_l2_normalization, fv_tflite_local_response_normalization;

/* detection.c */
fv_tflite_translation fv_tflite_detection_postprocess, fv_tflite_non_max_suppression;

/* model.c */
fv_tflite_translation fv_tflite_composite;

#endif
