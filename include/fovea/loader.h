/* Many pictures: lists of them, and loaders that turn those into batches ahead of their use. */
#ifndef FOVEA_LOADER_H
#define FOVEA_LOADER_H

#include "fovea/pipeline.h"
#include "fovea/threads.h"
#include "fovea/video.h"

/* Pictures in order: the paths of files, and pictures in the caller's memory. */
typedef struct fv_sources fv_sources;

/* An empty list. The caller frees it. */
FV_API fv_status fv_sources_create(fv_sources **sources);

FV_API void fv_sources_free(fv_sources *sources);

/* Adds a picture, the pictures in and below a folder, those that a text file names, or those that
 * match a pattern with wildcards. A picture that is missing or damaged is added too, and fails when
 * it is read. A folder, list or pattern without pictures is an error. A failure adds nothing. */
FV_API fv_status fv_sources_add(fv_sources *sources, const char *source);

/* Adds one path as it is, without looking at it. */
FV_API fv_status fv_sources_add_file(fv_sources *sources, const char *path);

/* These add a file's bytes, or an image, which must stay while the list is used. `name` stands for
 * the picture in messages. */
FV_API fv_status fv_sources_add_memory(fv_sources *sources, const char *name, const void *data,
                                       size_t size);
FV_API fv_status fv_sources_add_image(fv_sources *sources, const char *name, const fv_image *image);

/* Sorts the paths as a video's frames are numbered: 9.jpg comes before 10.jpg. */
FV_API void fv_sources_sort_by_number(fv_sources *sources);

FV_API size_t fv_sources_count(const fv_sources *sources);

/* The path, or the name of a picture in memory. It belongs to the list. NULL past the last. */
FV_API const char *fv_sources_path(const fv_sources *sources, size_t index);

/* One picture or frame among many. */
typedef struct fv_item {
    size_t index;   /* in the sources, or the frame's number */
    double seconds; /* the frame's time; 0 for a picture */
    fv_placement placement;
} fv_item;

typedef struct fv_loader fv_loader;
typedef struct fv_batch fv_batch;

/* Is told of each picture that fails, in order, inside fv_loader_next. `message` names the file and
 * holds during the call. True skips the picture, and false stops the run. */
typedef bool fv_skip_callback(void *user, size_t index, fv_status status, const char *message);

typedef struct fv_loader_options {
    size_t size;
    size_t batch_size; /* 1 by default */
    /* The most pictures that are prepared ahead. 0 is two batches or four for each thread,
     * whichever is more. */
    size_t prefetch;
    size_t thread_count;    /* of the loader's own pool, as in fv_threads_create */
    fv_threads *threads;    /* a pool to share in its place */
    fv_skip_callback *skip; /* NULL stops at the first picture that fails */
    void *user;
} fv_loader_options;

FV_API void fv_loader_options_init(fv_loader_options *options, size_t size);

/* The pool's idle threads start to work at once, and the caller joins them while it waits for a
 * batch. The sources and the pipeline must stay, unchanged, until the caller frees the loader. */
FV_API fv_status fv_loader_create(const fv_sources *sources, const fv_pipeline *pipeline,
                                  const fv_loader_options *options, fv_loader **loader);

/* The same for the frames that a video has left. Only the loader may read it meanwhile. Nothing is
 * read ahead of a live video. */
FV_API fv_status fv_loader_create_video(fv_video *video, const fv_pipeline *pipeline,
                                        const fv_loader_options *options, fv_loader **loader);

/* May be called in mid-run, and then waits for the pictures that are in work. A video's frames
 * that were read ahead are lost. */
FV_API void fv_loader_free(fv_loader *loader);

/* The number of batches if no picture is skipped; 0 for a video. */
FV_API size_t fv_loader_batch_count(const fv_loader *loader);

/* Gives the next batch, which the caller frees, or NULL after the last. Only the last batch is
 * short. A run that stops gives the pictures before the cause first, and then fails on every call.
 * Pictures of one batch that come out at different sizes always stop it. */
FV_API fv_status fv_loader_next(fv_loader *loader, fv_batch **batch);

/* Starts again at the first picture, from any state. Not for a video. */
FV_API fv_status fv_loader_rewind(fv_loader *loader);

/* Makes the call of fv_loader_next that is in progress, and all until a rewind, fail with
 * FV_ERROR_CANCELLED. Safe from any thread and from a signal handler. */
FV_API void fv_loader_cancel(fv_loader *loader);

/* A batch outlives later batches and the loader. */
FV_API size_t fv_batch_count(const fv_batch *batch);

/* Dense, with the items along its first axis. The reference is the batch's: retain it to keep it.
 */
FV_API fv_tensor *fv_batch_tensor(const fv_batch *batch);

/* It belongs to the batch. NULL past the last. */
FV_API const fv_item *fv_batch_item(const fv_batch *batch, size_t index);

FV_API void fv_batch_free(fv_batch *batch);

#endif
