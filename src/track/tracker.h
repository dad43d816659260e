/* The tracker, as the files of this folder share it.
 *
 * A frame has two phases. In the first, a method pairs the frame's observations with the objects,
 * and changes nothing that lasts. In the second, step.c moves all objects on, by the same rules for
 * every method. A new method is a file, and a line in tracker.c. */
#ifndef FV_TRACK_TRACKER_H
#define FV_TRACK_TRACKER_H

#include "fovea/tracker.h"
#include "track/assignment.h"
#include "track/gallery.h"
#include "track/kalman.h"
#include "track/keys.h"
#include "track/likeness.h"

enum {
    FV_MAX_SIGHTINGS = 100000,
    FV_MAX_FEATURES = 65536,
    FV_MAX_BUDGET = 1000000,
    FV_MAX_COORDINATE = 10000000 /* up to here a float still tells pixels apart */
};

/* What is followed, whether or not it is shown as a track. */
typedef struct fv_object {
    uint64_t id; /* 0 until it gets one */
    size_t class_index;
    char *label; /* or NULL */
    fv_motion motion;
    fv_box seen; /* its latest detection, and that one's score */
    float score;
    uint64_t age, hits;
    uint64_t missed;   /* frames since its latest detection */
    uint64_t look_age; /* and since its latest look */
    bool is_confirmed;
    bool was_contested; /* in the latest frame */
    fv_gallery gallery;

    /* For the frame in hand. */
    fv_motion expected;
    fv_box expected_box;
    size_t partner; /* an observation, or FV_UNPAIRED */
    bool has_ended;
} fv_object;

/* A detection of the frame in hand whose score reaches `min-score`. */
typedef struct fv_observation {
    size_t sighting;
    size_t class_index;
    float score;
    fv_box box; /* with sides above 0 */
    fv_measurement measured;
    float displacement[2];
    size_t partner; /* an object, or FV_UNPAIRED */
    bool is_dropped;
    bool wants_look, was_looked_at;
    const float *look; /* NULL without one */
    bool hides_look;   /* from its object's gallery, since the look may be of something else */
    size_t rivals;     /* other pairings, as a method counts them */
} fv_observation;

typedef struct fv_method {
    const char *name;
    const fv_track_default *defaults; /* a key that is not among them is 0 */
    bool follows_aspect;
    bool has_no_filter;      /* an object is where it was last seen */
    bool trusts_first_frame; /* what is in that needs no confirming */
    bool freezes_lost_sizes; /* a lost object stops growing */
    bool counts_unconfirmed; /* an object gets its id at once, as in the originals */
    bool predicts_only_confirmed;
    /* Sets partners. An observation that is left without one, and is not dropped, starts an object.
     */
    fv_status (*match)(fv_tracker *tracker);
    /* Optional. Sees the partners of the objects that were there before this frame, once nothing
     * can fail any more, and before those move on. */
    void (*learn)(fv_tracker *tracker, size_t known_count);
    /* Optional. Runs after the objects have moved on, and may end some. */
    void (*prune)(fv_tracker *tracker);
} fv_method;

extern const fv_method fv_auto_method, fv_deepsort_method, fv_bytetrack_method,
    fv_centertrack_method;

struct fv_tracker {
    const fv_method *method;
    double settings[FV_TRACK_KEY_COUNT];
    fv_tracker_state state;
    fv_object *objects; /* oldest first */
    size_t object_count, object_capacity;
    size_t look_length; /* 0 until a look has been seen */
    fv_likeness_scale likeness;
    fv_image *previous; /* the latest frame, for a detector that looks back */

    /* For the frame in hand. The memory stays, so that a frame rarely allocates. */
    const fv_sightings *sightings;
    fv_filter_model filter;
    fv_observation *observations; /* by falling score */
    size_t observation_count, observation_capacity;
    float *looks;
    size_t look_capacity;
    fv_box *boxes;
    size_t box_capacity;
    fv_assignment solver;

    fv_track *tracks;
    fv_box3d *solids;
    size_t track_count, track_capacity, solid_capacity;
};

/* Scores are floats, so 0.3 must count as 0.3. */
static inline float fv_tracker_score(const fv_tracker *tracker, fv_track_key key)
{
    return (float)tracker->settings[key];
}

/* Whether the two are still free, and of one class. */
static inline bool fv_may_pair(const fv_object *object, const fv_observation *observation)
{
    return observation->partner == FV_UNPAIRED && !observation->is_dropped &&
           object->class_index == observation->class_index;
}

/* Checks the sightings, and makes the observations. */
fv_status fv_observations_make(fv_tracker *tracker);

/* Gives the observations that want a look one, where the frame has appearance. */
fv_status fv_observations_look(fv_tracker *tracker);

bool fv_frame_has_looks(const fv_tracker *tracker);

/* Solves the offers, of objects as rows and observations as columns, and makes them partners. */
fv_status fv_tracker_pair(fv_tracker *tracker);

/* Adds a zeroed object, which holds until the next is added. NULL when memory runs out. */
fv_object *fv_tracker_add_object(fv_tracker *tracker);

void fv_object_clear(fv_object *object);

#endif
