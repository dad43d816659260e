/* Turning a model into 8-bit integers, judged without labels. docs/quantize.md has the method.
 *
 * UNSTABLE: any release may change or remove what is here, and fovea.h leaves it out. The commands
 * are a promise; these functions are not. fovea.h's conventions hold. */
#ifndef FOVEA_TOOLS_QUANTIZE_H
#define FOVEA_TOOLS_QUANTIZE_H

#include "fovea/predictor.h"

/* How the range of a value's levels is chosen from what the pictures gave. */
typedef enum fv_calibration_method {
    FV_CALIBRATE_MSE,
    FV_CALIBRATE_MINMAX,
    FV_CALIBRATE_PERCENTILE,
    FV_CALIBRATE_ENTROPY
} fv_calibration_method;

/* Zeros are the defaults. */
typedef struct fv_quantize_options {
    const fv_recipe *recipe; /* its keys win over the model's own */
    fv_calibration_method method;
    double max_loss; /* a fraction of 1; the default depends on the task */
    size_t thread_count;
    fv_progress_callback *progress;
    void *user;
} fv_quantize_options;

typedef struct fv_float_layer {
    const char *name;
    double share; /* of the model's multiply-adds */
} fv_float_layer;

typedef struct fv_quantize_report {
    size_t calibration_count, held_out_count; /* of pictures */

    /* On the held-out pictures. FV_TASK_ANY stands for raw outputs. */
    fv_task_kind task;
    double loss, max_loss;
    double same_first_class; /* only for a classifier */

    size_t layer_count;                 /* of those that could be quantised */
    const fv_float_layer *float_layers; /* those that were not, the most harmful first */
    size_t float_layer_count;
    double quantised_share; /* of the multiply-adds, by the file */
    double integer_share;   /* of those that this machine's kernels do in integers */

    uint64_t float_bytes; /* of the model's weights */
    uint64_t file_bytes;
    double float_seconds, integer_seconds; /* the median inference */
    size_t thread_count;
} fv_quantize_report;

/* Writes the model as QDQ ONNX with its recipe. The same arguments give the same bytes. The model
 * is only read. `options` may be NULL. The caller frees the report. */
FV_API fv_status fv_quantize(const fv_model *model, const fv_sources *pictures, const char *path,
                             const fv_quantize_options *options, fv_quantize_report **report);

FV_API void fv_quantize_report_free(fv_quantize_report *report);

#endif
