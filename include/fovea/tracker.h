/* Trackers: each frame's detections in, objects with steady ids out. All state is in the tracker.
 * docs/tracking.md has the kinds and their keys. */
#ifndef FOVEA_TRACKER_H
#define FOVEA_TRACKER_H

#include "fovea/predictor.h"

typedef struct fv_tracker fv_tracker;

/* `kind` is "auto", "deepsort", "bytetrack" or "centertrack"; NULL is "auto". The caller frees the
 * tracker. */
FV_API fv_status fv_tracker_create(const char *kind, fv_tracker **tracker);

FV_API void fv_tracker_free(fv_tracker *tracker);

/* The names of all kinds, and of the keys that this tracker has. Static; NULL past the last. */
FV_API const char *fv_tracker_kind(size_t index);
FV_API const char *fv_tracker_key(const fv_tracker *tracker, size_t index);

/* Sets a parameter, such as "max-age", before or between frames. A switch is 0 or 1. */
FV_API fv_status fv_tracker_set(fv_tracker *tracker, const char *key, double value);
FV_API fv_status fv_tracker_get(const fv_tracker *tracker, const char *key, double *value);

/* One frame's detections, as arrays with an entry for each. Only `boxes` is needed. */
typedef struct fv_sightings {
    size_t size;
    size_t count;
    const fv_box *boxes;
    const float *scores;        /* from 0 to 1; NULL makes them 1 */
    const size_t *classes;      /* a track keeps to one; NULL makes them 0 */
    const char *const *labels;  /* of those classes */
    const fv_box3d *boxes3d;    /* are handed on to the tracks */
    const float *displacements; /* an x and a y for each, as in fv_detection */

    /* Appearance is either given, as a row of features for each, or is computed from the picture
     * where the tracker needs it. A row of zeros, or one that is not finite, stands for none. */
    const float *features;
    size_t feature_length;
    fv_predictor *embedder;
    const fv_image *picture;
} fv_sightings;

FV_API void fv_sightings_init(fv_sightings *sightings, size_t size);

/* The three calls that follow each move on by one frame, and keep none of their arguments. Call one
 * for every frame, also where nothing was found. A frame that fails, for whatever cause,
 * leaves the tracker as it was, with no tracks to show. */

/* NULL is a frame without detections. */
FV_API fv_status fv_tracker_update(fv_tracker *tracker, const fv_sightings *sightings);

/* Takes a detector's results. `embedder` may be NULL. So may `picture`, which is then the one that
 * the results have kept. */
FV_API fv_status fv_tracker_update_results(fv_tracker *tracker, const fv_results *results,
                                           fv_predictor *embedder, const fv_image *picture);

/* Runs the detector too, whose `confidence` should be the tracker's "min-score". One that looks
 * back is fed the previous frame and its tracks. `embedder` may be NULL. So may `results`, which
 * else gets the detections, for the caller to free. */
FV_API fv_status fv_tracker_run(fv_tracker *tracker, fv_predictor *detector, fv_predictor *embedder,
                                const fv_image *picture, fv_results **results);

#define FV_NO_SIGHTING SIZE_MAX

typedef struct fv_track {
    uint64_t id;       /* from 1, and never given twice */
    size_t index;      /* of its class */
    const char *label; /* or NULL */
    float score;       /* of its latest detection */
    fv_box box;        /* may reach past the picture */
    float velocity[2]; /* of the box's middle, in pixels a frame */
    /* Its detection's place in this frame, or FV_NO_SIGHTING if the box is only predicted. */
    size_t sighting;
    const fv_box3d *box3d; /* of that detection; or NULL */
    uint64_t age;          /* frames since it was first seen */
} fv_track;

/* The tracks that the latest frame shows, oldest first; NULL past the last. They hold until the
 * next frame. */
FV_API size_t fv_tracker_count(const fv_tracker *tracker);
FV_API const fv_track *fv_tracker_track(const fv_tracker *tracker, size_t index);

typedef struct fv_tracker_state {
    const char *kind;
    uint64_t frame_count;
    uint64_t last_id;         /* the highest that has been given */
    uint64_t embedding_count; /* of the detections whose appearance it has asked for */
} fv_tracker_state;

FV_API const fv_tracker_state *fv_tracker_get_state(const fv_tracker *tracker);

/* The features that the tracker would get for these boxes, as fv_predictor_run_boxes gives them but
 * cropped by its own rule. */
FV_API fv_status fv_tracker_embed(const fv_tracker *tracker, fv_predictor *embedder,
                                  const fv_image *picture, const fv_box *boxes, size_t count,
                                  fv_results **results);

/* Saves the kind, the parameters and all state, in a form that every later release reads. The write
 * is atomic. The bytes are a u8 vector that the caller frees. */
FV_API fv_status fv_tracker_write(const fv_tracker *tracker, const char *path);
FV_API fv_status fv_tracker_encode(const fv_tracker *tracker, fv_tensor **bytes);

/* Gives a tracker that goes on exactly as the saved one would have. It shows no tracks before its
 * next frame. The caller frees it. */
FV_API fv_status fv_tracker_read(const char *path, fv_tracker **tracker);
FV_API fv_status fv_tracker_read_memory(const void *data, size_t size, fv_tracker **tracker);

#endif
