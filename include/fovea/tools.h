/* What the `fovea` command is made of beyond the stable API: previews, metrics and comparisons.
 *
 * UNSTABLE: any release may change or remove what is here, and fovea.h leaves it out. The commands
 * are a promise; these functions are not. fovea.h's conventions hold. */
#ifndef FOVEA_TOOLS_H
#define FOVEA_TOOLS_H

#include "fovea/predictor.h"
#include "fovea/request.h"

/* From now on, in the whole process, writing fails where it would replace a file that the library
 * has read, other than a video, a cache or a tracker's state. It takes some 80 bytes a file. */
FV_API void fv_files_protect_inputs(void);

/* Removes the `.part` files that are being written, but for a video's, which plays as it is. Only
 * for a signal handler that then ends the process. */
FV_API void fv_files_remove_unfinished(void);

/* What a batch of one from this pipeline shows, with the normalisation undone. The caller frees the
 * image. */
FV_API fv_status fv_pipeline_preview(const fv_pipeline *pipeline, const fv_tensor *tensor,
                                     fv_image **image);

/* The right class of each picture in a list. */
typedef struct fv_truth fv_truth;

/* Reads a file with a picture's name and its class index on each line. A name goes to the picture
 * whose path ends most like it. Names without a picture are reported in a warning; if no name has
 * one, that is an error. The caller frees the truth, which does not need the list to stay. */
FV_API fv_status fv_truth_read(const char *path, const fv_sources *sources, fv_truth **truth);

FV_API void fv_truth_free(fv_truth *truth);

/* Whether the file gives a class for the picture at this place in the list, and which. */
FV_API bool fv_truth_class(const fv_truth *truth, size_t picture_index, size_t *index);

/* The highest class index in the file, whether or not its picture is in the list. */
FV_API size_t fv_truth_highest_class(const fv_truth *truth);

/* Counts of pictures. Start from zeros. */
typedef struct fv_accuracy {
    size_t count;
    size_t top1; /* the right class came first */
    size_t top5; /* it was among the first five */
} fv_accuracy;

/* Counts one picture, whose right class has this index. */
FV_API void fv_accuracy_add(fv_accuracy *accuracy, const fv_results *results, size_t index);

/* Two runs agree when no output's relative error is past their tolerance. With this tolerance, rows
 * of scores must have the same top answers, and other values a cosine error of at most 0.05. */
#define FV_TOLERANCE_TOP_ANSWERS (-1.0)
/* The same where rows are embeddings, which have no top answer. Both are for quantised models. */
#define FV_TOLERANCE_COSINE (-2.0)

/* What the precision of two models allows. `other` may be NULL. */
FV_API double fv_default_tolerance(const fv_model *model, const fv_model *other,
                                   bool seeded_weights);

/* That tolerance, or a wider one if the engine rounds its weights. */
FV_API double fv_engine_tolerance(const fv_engine *engine, double of_models);

/* How a value differs from its counterpart. Without one, the errors are infinite. */
typedef struct fv_difference {
    const char *name;
    const char *other_name;         /* NULL without a counterpart */
    const char *operation, *kernel; /* as in fv_layer; NULL for an output */
    size_t rank;
    const int64_t *dims;
    double absolute; /* the largest difference */
    double relative; /* that, as a share of the counterpart's largest value */
    double cosine;   /* 1 minus the cosine of the angle between the two */
    bool agrees;
} fv_difference;

typedef struct fv_comparison {
    fv_difference *outputs, *layers; /* the layers that have a counterpart, in running order */
    size_t output_count, layer_count;
    size_t layers_run;
    const fv_difference *first_divergence; /* among the layers; or NULL */
    double seconds, other_seconds;         /* of one inference; 0 for files */
    bool agrees;
} fv_comparison;

/* Runs a request whose inputs are bound, and `other` on those inputs, brought into its layout and
 * type. Layers are looked at as the plans compute them, so fusion and kernels are as in any run.
 * The caller frees the comparison. */
FV_API fv_status fv_compare_requests(fv_request *request, fv_request *other, double tolerance,
                                     fv_comparison **result);

FV_API void fv_comparison_free(fv_comparison *report);

/* The files in and below a folder that hold a model's inputs and what it should compute. */
typedef struct fv_expected fv_expected;

/* Gives NULL, and no error, for a path that is no folder or holds no such values. The caller frees
 * the result. */
FV_API fv_status fv_expected_open(const char *folder, fv_expected **expected);

FV_API void fv_expected_free(fv_expected *expected);

/* The file for a model's input, or NULL. The path belongs to `expected`. */
FV_API fv_status fv_expected_input(fv_expected *expected, const fv_model *model, size_t index,
                                   const char **path);

/* As fv_compare_requests. Here the layers too must agree, and outputs without a file are left out.
 */
FV_API fv_status fv_compare_expected(fv_request *request, fv_expected *expected, double tolerance,
                                     fv_comparison **result);

/* The most multiply-adds that the engine's device and threads do in a second, measured now; 0 for
 * the reference device. */
FV_API double fv_engine_measure_limit(const fv_engine *engine);

#endif
