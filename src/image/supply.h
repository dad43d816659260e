/* Pictures on their way to a pipeline, and the lists and videos that they come from. */
#ifndef FV_IMAGE_SUPPLY_H
#define FV_IMAGE_SUPPLY_H

#include "base/file.h"
#include "fovea/loader.h"

#include <stdatomic.h>

typedef struct fv_picture {
    fv_item item;
    /* The first of these three that is set is what a pipeline reads. A path also names it. */
    const fv_image *image;
    fv_bytes file;
    const char *path;
    fv_image *owned;     /* `image`, where the picture must free it */
    double read_seconds; /* that a frame took to decode */
    /* Its failure, which another thread may have to report. */
    fv_status status;
    char *message;
    bool is_last; /* it stands for a video that broke */
} fv_picture;

static inline bool fv_picture_is_on_disk(const fv_picture *picture)
{
    return !picture->image && !picture->file.data && picture->path;
}

/* Fills a zeroed picture with one of the list's, or returns false past the last. */
bool fv_sources_get(const fv_sources *sources, size_t index, fv_picture *picture);

/* Runs a pipeline as fv_pipeline_run does, and sets the placement. */
fv_status fv_picture_prepare(fv_picture *picture, const fv_pipeline *pipeline, fv_tensor **tensor);

/* Keeps a failure of this thread, with the path in front. FV_OK changes nothing. */
void fv_picture_fail(fv_picture *picture, fv_status status);

/* Makes the picture's failure, if it has one, this thread's. */
fv_status fv_picture_check(const fv_picture *picture);

void fv_picture_clear(fv_picture *picture);

/* A view of one item of a batch, for a pipeline to write into. The caller frees it. */
fv_status fv_batch_slot(const fv_tensor *batch, size_t index, fv_tensor **view);

typedef struct fv_supply {
    const fv_sources *sources;
    fv_video *video; /* where there are no sources */
    size_t frames_read;
    bool ended;
    atomic_bool cancelled;
} fv_supply;

/* The number of pictures; SIZE_MAX for a video. */
size_t fv_supply_count(const fv_supply *supply);

bool fv_supply_is_live(const fv_supply *supply);

/* Fills a zeroed picture with the one of this number, or returns false at the end and once
 * cancelled. A video's are asked for in order. */
bool fv_supply_read(fv_supply *supply, size_t number, fv_picture *picture);

/* Safe from a signal handler. */
void fv_supply_cancel(fv_supply *supply);

fv_status fv_supply_check_cancelled(const fv_supply *supply);

#endif
