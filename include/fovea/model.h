/* Models: a graph and its recipe, read from a file or built node by node (builder.h). */
#ifndef FOVEA_MODEL_H
#define FOVEA_MODEL_H

#include "fovea/recipe.h"
#include "fovea/tensor.h"

typedef struct fv_model fv_model;

/* A dimension that is not fixed, and the rank of a port of which even that is not known. */
#define FV_DIM_ANY (-1)
#define FV_RANK_ANY SIZE_MAX

/* An input or an output. */
typedef struct fv_port {
    const char *name;
    fv_type type;
    size_t rank;
    const int64_t *dims;
    const char *const *dim_names; /* for each dimension a name such as "batch", or NULL */
} fv_port;

typedef struct fv_model_options {
    size_t size;
    fv_progress_callback *progress; /* of downloads, in bytes */
    void *user;
    /* For Darknet and OpenVINO IR, whose weights are apart; by default they are found beside the
     * model. At most one of these three may be set, and other formats refuse them. */
    const char *weights;             /* a file, or tkDNN's layers/ folder */
    const fv_tensor *weights_memory; /* that file's bytes, kept as by fv_model_read_memory */
    bool random_weights;             /* seeded ones, to time or inspect a Darknet cfg alone */
} fv_model_options;

FV_API void fv_model_options_init(fv_model_options *options, size_t size);

/* Reads a model file, recognised by its content; a folder with one, or with a checkpoint; or
 * "hf:OWNER/NAME", which is downloaded once into a cache. Files are mapped and their weights used
 * in place, so they must not be overwritten while the model or an engine made from it lives. The
 * caller frees the model. */
FV_API fv_status fv_model_read(const char *source, const fv_model_options *options,
                               fv_model **model);

/* Reads a model from a file's bytes, given as a dense tensor (see fv_tensor_borrow). Weights are
 * used in place: the model keeps the memory alive, and the caller leaves it unchanged. */
FV_API fv_status fv_model_read_memory(const fv_tensor *bytes, const fv_model_options *options,
                                      fv_model **model);

/* A copy that is edited apart from the model, and shares its weights. The caller frees it. */
FV_API fv_status fv_model_clone(const fv_model *model, fv_model **clone);

/* Engines and predictors made from the model do not need it to stay. */
FV_API void fv_model_free(fv_model *model);

/* Everything that these point to belongs to the model, and holds until it is edited or freed. */
FV_API const char *fv_model_name(const fv_model *model);   /* for messages: usually its path */
FV_API const char *fv_model_format(const fv_model *model); /* "ONNX opset 17", "built", ... */
FV_API size_t fv_model_input_count(const fv_model *model);
FV_API size_t fv_model_output_count(const fv_model *model);
FV_API const fv_port *fv_model_input(const fv_model *model, size_t index);  /* NULL past the last */
FV_API const fv_port *fv_model_output(const fv_model *model, size_t index); /* NULL past the last */

/* The number of elements in the model's constants. */
FV_API uint64_t fv_model_parameter_count(const fv_model *model);

/* What the model says of itself. It belongs to the model, and may be edited. */
FV_API fv_recipe *fv_model_recipe(const fv_model *model);

/* Replaces an input's shape, for another batch or picture size; any dimension may be FV_DIM_ANY.
 * Whether the graph can run at that size shows when an engine plans for it. */
FV_API fv_status fv_model_set_input_shape(fv_model *model, size_t index, const int64_t *dims,
                                          size_t rank);

/* How the weights of convolutions and dense layers are kept. Sums are always f32. */
typedef enum fv_precision {
    FV_PRECISION_F32 = 0, /* the default: no weight is rounded */
    FV_PRECISION_F16 = 1  /* in half the bytes, with 11 significant bits */
} fv_precision;

typedef struct fv_model_write_options {
    size_t size;
    const fv_recipe *recipe; /* its keys win over the model's own */
    fv_precision precision;  /* weights that f16 cannot hold stay f32, with a warning */
} fv_model_write_options;

FV_API void fv_model_write_options_init(fv_model_write_options *options, size_t size);

/* What was written. Only the library makes one, so later releases may add fields. */
typedef struct fv_model_write_report {
    int64_t opset;
    const char *opset_reason; /* what needs that opset, if it is above 13; else NULL */
    size_t node_count;        /* those in bodies included */
    uint64_t file_bytes;
    /* The operators that standard ONNX lacks, as "DOMAIN.Name". Other runtimes cannot run them. */
    const char *const *custom_operators;
    size_t custom_operator_count;
} fv_model_write_report;

/* Writes the model as ONNX with its recipe, at the oldest opset that can hold it and 13 at least.
 * The file appears whole or not at all; one of over 2 GiB is refused. The model is only read, so
 * other threads may read it meanwhile. `report` may be NULL; else the caller frees the report. */
FV_API fv_status fv_model_write(const fv_model *model, const char *path,
                                const fv_model_write_options *options,
                                fv_model_write_report **report);

FV_API void fv_model_write_report_free(fv_model_write_report *report);

#endif
