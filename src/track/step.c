/* One frame in the life of the objects: they are predicted, matched, corrected, born and ended. */
#include "track/tracker.h"

#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "vision/boxes/geometry.h"

#include <string.h>

static const fv_sightings no_sightings = {.size = sizeof no_sightings};

void fv_sightings_init(fv_sightings *sightings, size_t size)
{
    fv_options_init(sightings, size, &no_sightings, sizeof no_sightings);
}

static void predict(const fv_tracker *tracker, fv_object *object)
{
    const fv_method *method = tracker->method;
    fv_motion *motion = &object->expected;
    *motion = object->motion;
    object->partner = FV_UNPAIRED;
    if (object->missed && method->freezes_lost_sizes)
        motion->axes[FV_AXIS_HEIGHT].velocity = 0;
    if (object->missed && method->freezes_lost_sizes && !method->follows_aspect)
        motion->axes[FV_AXIS_BREADTH].velocity = 0;
    if (!method->has_no_filter && (object->is_confirmed || !method->predicts_only_confirmed))
        fv_motion_predict(motion, &tracker->filter);
    object->expected_box = fv_motion_box(motion, &tracker->filter);
}

static void jump(fv_object *object, const fv_measurement *measured)
{
    for (int i = 0; i < FV_AXIS_COUNT; i++) {
        fv_axis *axis = &object->motion.axes[i];
        axis->velocity = (measured->values[i] - axis->position) / (double)(object->missed + 1);
        axis->position = measured->values[i];
    }
}

static bool gives_look(const fv_observation *observation)
{
    return observation->look && !observation->hides_look;
}

static fv_status reserve_look(const fv_tracker *tracker, fv_object *object)
{
    if (object->partner == FV_UNPAIRED || !gives_look(&tracker->observations[object->partner]))
        return FV_OK;
    return fv_gallery_reserve(&object->gallery, tracker->look_length,
                              (size_t)tracker->settings[FV_TRACK_BUDGET]);
}

static fv_status add_newcomer(fv_tracker *tracker, size_t index)
{
    fv_object *object = fv_tracker_add_object(tracker);
    if (!object)
        return FV_ERROR_MEMORY;
    object->partner = index;
    const char *const *labels = tracker->sightings->labels;
    const char *label = labels ? labels[tracker->observations[index].sighting] : NULL;
    if (label && label[fv_utf8_prefix(label, strlen(label))])
        return FV_FAIL(FV_ERROR_ARGUMENT, "the label of detection %zu is not UTF-8 text",
                       tracker->observations[index].sighting);
    object->label = label ? fv_string_copy(label) : NULL;
    return label && !object->label ? FV_ERROR_MEMORY : FV_OK;
}

/* Takes all the memory that the frame's conclusion needs, so that it cannot fail halfway. */
static fv_status make_room(fv_tracker *tracker)
{
    for (size_t i = 0; i < tracker->observation_count; i++)
        if (tracker->observations[i].partner == FV_UNPAIRED && !tracker->observations[i].is_dropped)
            FV_TRY(add_newcomer(tracker, i));
    for (size_t i = 0; i < tracker->object_count; i++)
        FV_TRY(reserve_look(tracker, &tracker->objects[i]));
    if (tracker->sightings->boxes3d)
        FV_TRY(FV_RESERVE(tracker->solids, tracker->solid_capacity, tracker->object_count));
    return FV_RESERVE(tracker->tracks, tracker->track_capacity, tracker->object_count);
}

static void record_hit(const fv_tracker *tracker, fv_object *object,
                       const fv_observation *observation)
{
    object->seen = observation->box;
    object->score = observation->score;
    object->missed = 0;
    object->is_confirmed |= (double)++object->hits >= tracker->settings[FV_TRACK_MIN_HITS];
    if (!gives_look(observation))
        return;
    object->look_age = 0;
    fv_gallery_add(&object->gallery, observation->look, tracker->look_length);
}

static void move_on(const fv_tracker *tracker, fv_object *object)
{
    object->motion = object->expected;
    object->age++;
    object->look_age++;
    if (object->partner == FV_UNPAIRED) {
        object->missed++;
        return;
    }
    const fv_observation *observation = &tracker->observations[object->partner];
    if (tracker->method->has_no_filter)
        jump(object, &observation->measured);
    else
        fv_motion_correct(&object->motion, &tracker->filter, observation->box);
    record_hit(tracker, object, observation);
}

static void start_object(fv_tracker *tracker, fv_object *object)
{
    const fv_observation *observation = &tracker->observations[object->partner];
    object->id = tracker->method->counts_unconfirmed ? ++tracker->state.last_id : 0;
    object->class_index = observation->class_index;
    object->motion = fv_motion_start(&tracker->filter, observation->box);
    object->is_confirmed = tracker->method->trusts_first_frame && !tracker->state.frame_count;
    record_hit(tracker, object, observation);
}

static void remove_ended(fv_tracker *tracker)
{
    size_t kept = 0;
    for (size_t i = 0; i < tracker->object_count; i++) {
        fv_object *object = &tracker->objects[i];
        double patience = object->is_confirmed ? tracker->settings[FV_TRACK_MAX_AGE] : 0;
        if (object->has_ended || (double)object->missed > patience)
            fv_object_clear(object);
        else if (kept++ < i)
            tracker->objects[kept - 1] = *object;
    }
    tracker->object_count = kept;
}

static bool is_shown(const fv_tracker *tracker, const fv_object *object, fv_box box)
{
    const double *settings = tracker->settings;
    double width = (double)box.x1 - box.x0, height = (double)box.y1 - box.y0;
    /* What leaves the picture shrinks against its edge, and is predicted to turn inside out. */
    if (object->missed && fv_box_is_empty(box))
        return false;
    return object->is_confirmed && (double)object->missed <= settings[FV_TRACK_COAST] &&
           (!settings[FV_TRACK_MIN_AREA] || width * height > settings[FV_TRACK_MIN_AREA]) &&
           (!settings[FV_TRACK_MAX_ASPECT] || width <= height * settings[FV_TRACK_MAX_ASPECT]);
}

static void show(fv_tracker *tracker, fv_object *object)
{
    fv_box box = fv_motion_box(&object->motion, &tracker->filter);
    if (!is_shown(tracker, object, box))
        return;
    if (!object->id)
        object->id = ++tracker->state.last_id;
    const fv_axis *axes = object->motion.axes;
    size_t place = tracker->track_count++;
    fv_track *track = &tracker->tracks[place];
    *track = (fv_track){
        .id = object->id,
        .index = object->class_index,
        .label = object->label,
        .score = object->score,
        .box = box,
        .velocity = {(float)axes[FV_AXIS_X].velocity, (float)axes[FV_AXIS_Y].velocity},
        .sighting = FV_NO_SIGHTING,
        .age = object->age,
    };
    if (object->missed)
        return;
    track->sighting = tracker->observations[object->partner].sighting;
    if (tracker->sightings->boxes3d) {
        tracker->solids[place] = tracker->sightings->boxes3d[track->sighting];
        track->box3d = &tracker->solids[place];
    }
}

/* The objects from `known_count` on are newcomers. */
static void conclude(fv_tracker *tracker, size_t known_count)
{
    if (tracker->method->learn)
        tracker->method->learn(tracker, known_count);
    for (size_t i = 0; i < known_count; i++)
        move_on(tracker, &tracker->objects[i]);
    for (size_t i = known_count; i < tracker->object_count; i++)
        start_object(tracker, &tracker->objects[i]);
    for (size_t i = 0; i < tracker->observation_count; i++)
        tracker->state.embedding_count += tracker->observations[i].was_looked_at;
    tracker->state.frame_count++;
    if (tracker->method->prune)
        tracker->method->prune(tracker);
    remove_ended(tracker);
    for (size_t i = 0; i < tracker->object_count; i++)
        show(tracker, &tracker->objects[i]);
}

static fv_status prepare(fv_tracker *tracker)
{
    const double *settings = tracker->settings;
    tracker->filter =
        (fv_filter_model){tracker->method->follows_aspect, settings[FV_TRACK_POSITION_NOISE],
                          settings[FV_TRACK_VELOCITY_NOISE], settings[FV_TRACK_MEASUREMENT_NOISE]};
    FV_TRY(fv_observations_make(tracker));
    for (size_t i = 0; i < tracker->object_count; i++)
        predict(tracker, &tracker->objects[i]);
    fv_assignment_begin(&tracker->solver);
    FV_TRY(tracker->method->match(tracker));
    return make_room(tracker);
}

static fv_status step(fv_tracker *tracker)
{
    size_t known_count = tracker->object_count, look_length = tracker->look_length;
    fv_status status = prepare(tracker);
    if (!status) {
        conclude(tracker, known_count);
        return FV_OK;
    }
    while (tracker->object_count > known_count)
        fv_object_clear(&tracker->objects[--tracker->object_count]);
    tracker->look_length = look_length;
    return status;
}

fv_status fv_tracker_update(fv_tracker *tracker, const fv_sightings *sightings)
{
    tracker->track_count = 0;
    fv_sightings given = no_sightings;
    FV_TRY(fv_options_read(&given, sizeof given, sightings));
    tracker->sightings = &given;
    fv_status status = step(tracker);
    tracker->sightings = NULL;
    return status;
}
