/* One picture's answers. Results do not change, so any number of threads may read them. What these
 * functions give belongs to the results. Coordinates are in the upright picture's own pixels. */
#ifndef FOVEA_RESULTS_H
#define FOVEA_RESULTS_H

#include "fovea/loader.h"

typedef struct fv_results fv_results;

typedef enum fv_task_kind {
    FV_TASK_ANY = 0,
    FV_TASK_CLASSIFY = 1,
    FV_TASK_DETECT = 2,
    FV_TASK_SEGMENT = 3,
    FV_TASK_DEPTH = 4,
    FV_TASK_EMBED = 5
} fv_task_kind;

typedef struct fv_class {
    size_t index;
    const char *label; /* the index as text where there are no labels */
    float score;
} fv_class;

/* (0, 0) is the outer corner of the first pixel. */
typedef struct fv_box {
    float x0, y0, x1, y1;
} fv_box;

/* In metres and radians, in the camera's frame: x to the right, y down and z ahead. */
typedef struct fv_box3d {
    float center[3];
    float height, width, length;
    float yaw; /* about y; at 0 the object heads along x */
    /* In the picture: around the bottom face, beginning with the two in front, then those above
     * them. NaN for a corner behind the camera. */
    float corners[8][2];
} fv_box3d;

typedef struct fv_detection {
    size_t index; /* of its class */
    const char *label;
    float score;
    fv_box box;            /* within the picture */
    const fv_box3d *box3d; /* or NULL */
    /* An x and a y, from the middle of the box to where that was in the previous frame. NULL unless
     * the network says so, as CenterTrack's does. */
    const float *displacement;
} fv_detection;

typedef enum fv_depth_kind {
    FV_DEPTH_INVERSE = 0,  /* disparity, in no unit: larger is nearer */
    FV_DEPTH_RELATIVE = 1, /* in no unit: larger is farther */
    FV_DEPTH_METERS = 2
} fv_depth_kind;

/* One picture's share of the time of the call that made it. */
typedef struct fv_timing {
    double before_seconds; /* decoding, where the predictor did it, and preprocessing */
    double network_seconds;
    double after_seconds;
} fv_timing;

FV_API fv_task_kind fv_results_task(const fv_results *results);

/* The number of answers, best first: classes, detections, embeddings, or the classes that a class
 * map shows, whose scores are their shares of it. 0 for NULL. */
FV_API size_t fv_results_count(const fv_results *results);

/* NULL past the last, or where the task gives something else. */
FV_API const fv_class *fv_results_class(const fv_results *results, size_t index);
FV_API const fv_detection *fv_results_detection(const fv_results *results, size_t index);

/* A class map as u8, or u16 for more than 256 classes, or a depth map as f32: [height, width] of
 * the picture. Embeddings are f32 [count, length]. NULL for other tasks. Retain it to keep it. */
FV_API fv_tensor *fv_results_tensor(const fv_results *results);

/* What a depth map's values are. */
FV_API fv_depth_kind fv_results_depth_kind(const fv_results *results);

FV_API const fv_timing *fv_results_timing(const fv_results *results);

/* Which picture they are for; the index is 0 for a run on one. */
FV_API const fv_item *fv_results_item(const fv_results *results);

/* NULL unless the run keeps pictures. */
FV_API const fv_image *fv_results_picture(const fv_results *results);

/* Answers that the caller has: stored ones, a selection, or another program's. Each array has an
 * entry for each of `count`. Those that the task has no use for must be NULL. */
typedef struct fv_answers {
    size_t size;
    fv_task_kind task; /* any but FV_TASK_EMBED */
    size_t count;      /* 0 for a depth map */
    const size_t *classes;
    const char *const *labels; /* NULL, or a NULL among them, stands for the class's index */
    const float *scores;
    const fv_box *boxes;
    const fv_box3d *boxes3d;    /* may be NULL */
    const float *displacements; /* an x and a y for each; may be NULL */
    const fv_tensor *map;       /* as fv_results_tensor gives one, with any strides */
    fv_depth_kind depth_kind;
} fv_answers;

FV_API void fv_answers_init(fv_answers *answers, size_t size);

/* Results with a copy of the answers, to draw or to track. They have no picture and no times. The
 * caller frees them. Thread-safe. */
FV_API fv_status fv_results_from_answers(const fv_answers *answers, fv_results **results);

FV_API void fv_results_free(fv_results *results);

#endif
