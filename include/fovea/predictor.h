/* Predictors: pictures in, answers out. A predictor is used by one thread at a time. */
#ifndef FOVEA_PREDICTOR_H
#define FOVEA_PREDICTOR_H

#include "fovea/engine.h"
#include "fovea/results.h"

typedef struct fv_predictor fv_predictor;

typedef struct fv_predictor_options {
    size_t size;
    const fv_recipe *recipe;         /* its keys win over what the model says of itself */
    const fv_model_options *model;   /* for fv_predictor_open */
    const fv_engine_options *engine; /* device and threads */
    size_t max_batch;                /* the most pictures in one inference; 1 by default */
    size_t max_results; /* for one picture; 0 is the head's default, such as five classes */
    bool fast;          /* as in fv_pipeline_options */
    const fv_image_options *image; /* for the pictures that it decodes; the recipe's `exif` wins */
    /* Narrows the guess of a head; a recipe with a head for another task is then refused. But
     * FV_TASK_EMBED takes a classifier, and gives the features before its last layer. */
    fv_task_kind task;
} fv_predictor_options;

FV_API void fv_predictor_options_init(fv_predictor_options *options, size_t size);

/* Reads a model as fv_model_read does and compiles it. What the recipe leaves open is guessed and
 * reported in one note. The caller frees the predictor. */
FV_API fv_status fv_predictor_open(const char *source, const fv_predictor_options *options,
                                   fv_predictor **predictor);

/* The same for a model in hand, which is left as it is and need not stay. */
FV_API fv_status fv_predictor_create(const fv_model *model, const fv_predictor_options *options,
                                     fv_predictor **predictor);

FV_API void fv_predictor_free(fv_predictor *predictor);

/* The recipe in force, guesses included. It belongs to the predictor. */
FV_API const fv_recipe *fv_predictor_recipe(const fv_predictor *predictor);

FV_API fv_task_kind fv_predictor_task(const fv_predictor *predictor);

/* Results are the caller's to free, and outlive later runs and the predictor. */
FV_API fv_status fv_predictor_run(fv_predictor *predictor, const fv_image *image,
                                  fv_results **results);
FV_API fv_status fv_predictor_run_file(fv_predictor *predictor, const char *path,
                                       fv_results **results);
FV_API fv_status fv_predictor_run_memory(fv_predictor *predictor, const void *data, size_t size,
                                         fv_results **results);

/* Fills `results[0..count)`, for any count; after a failure all are NULL. */
FV_API fv_status fv_predictor_run_batch(fv_predictor *predictor, const fv_image *const *images,
                                        size_t count, fv_results **results);

/* Embeds parts of a picture, in batches that are spread over the threads: row i of the results'
 * tensor is for `boxes[i]`. A box is clipped to the picture and truncated to whole pixels; one that
 * is then empty gets zeros. */
FV_API fv_status fv_predictor_run_boxes(fv_predictor *predictor, const fv_image *image,
                                        const fv_box *boxes, size_t count, fv_results **results);

/* Whether its network also takes the previous frame, as CenterTrack's does. Every run but the next
 * treats each picture as a first frame: its own predecessor, with no tracks. */
FV_API bool fv_predictor_looks_back(const fv_predictor *predictor);

/* Runs a frame after `previous`, or after itself if that is NULL. `boxes` are the tracks in that
 * earlier frame, in its pixels; a network that takes no heat map of them does without. Nothing is
 * kept for the next call. It is an error if the predictor does not look back. */
FV_API fv_status fv_predictor_run_after(fv_predictor *predictor, const fv_image *image,
                                        const fv_image *previous, const fv_box *boxes, size_t count,
                                        fv_results **results);

/* As fv_request_cancel, though boxes that other threads are embedding are finished first. Safe from
 * any thread. */
FV_API void fv_predictor_cancel(fv_predictor *predictor);

/* A run over many pictures, which uses the engine's threads and no others for decoding too. */
typedef struct fv_predictions fv_predictions;

typedef struct fv_predictions_options {
    size_t size;
    /* Decodes each picture whole, also in fast mode, and leaves it with its results. One that
     * came as an image stays the caller's, and is not kept. */
    bool keep_pictures;
} fv_predictions_options;

FV_API void fv_predictions_options_init(fv_predictions_options *options, size_t size);

/* Idle threads start to work at once, and the caller joins them while it waits for results. The
 * predictor and the sources must stay, the sources unchanged, until the caller frees the run. The
 * predictor may do other runs meanwhile. */
FV_API fv_status fv_predictor_start(const fv_predictor *predictor, const fv_sources *sources,
                                    const fv_predictions_options *options,
                                    fv_predictions **predictions);

/* The same for the frames that a video has left. Only the run may read it meanwhile. Nothing is
 * read ahead of a live video. */
FV_API fv_status fv_predictor_start_video(const fv_predictor *predictor, fv_video *video,
                                          const fv_predictions_options *options,
                                          fv_predictions **predictions);

/* Each call is for the next picture: it gives its results, which the caller frees, or fails as that
 * picture did. The caller may go on after a failure. After the last picture it gives NULL. A video
 * that breaks fails one call, and ends. */
FV_API fv_status fv_predictions_next(fv_predictions *predictions, fv_results **results);

/* Makes the call of fv_predictions_next that is in progress, and all later ones, fail with
 * FV_ERROR_CANCELLED. Safe from any thread and from a signal handler. */
FV_API void fv_predictions_cancel(fv_predictions *predictions);

/* May be called in mid-run. A video's frames that were read ahead are then lost. */
FV_API void fv_predictions_free(fv_predictions *predictions);

/* The pipeline that a predictor would run for a model's first input, without compiling the model.
 * `recipe` wins over the model's own and may be NULL. The model decides the options' type and
 * layout. The caller frees the pipeline. */
FV_API fv_status fv_pipeline_from_model(const fv_model *model, const fv_recipe *recipe,
                                        const fv_pipeline_options *options, fv_pipeline **pipeline);

#endif
