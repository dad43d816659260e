/* The default tracker: motion decides where it can, and appearance is computed only where it
 * cannot. docs/tracking.md has the reasons. */
#include "track/tracker.h"

#include "vision/boxes/geometry.h"

#include <math.h>

static const fv_track_default defaults[] = {
    {FV_TRACK_MIN_SCORE, 0.1},     {FV_TRACK_HIGH_SCORE, 0.5}, {FV_TRACK_NEW_SCORE, 0.6},
    {FV_TRACK_MIN_HITS, 2},        {FV_TRACK_MAX_AGE, 30},     {FV_TRACK_COAST, 1},
    {FV_TRACK_MATCH_COST, 0.85},   {FV_TRACK_WEAK_COST, 0.5},  {FV_TRACK_TENTATIVE_COST, 0.7},
    {FV_TRACK_DUPLICATE_IOU, 0.4}, {FV_TRACK_DOUBT, 0.5},      {FV_TRACK_LOOK_WEIGHT, 2},
    {FV_TRACK_REACH, 1},           {FV_TRACK_REFRESH, 10},     {FV_TRACK_BUDGET, 10},
    {FV_TRACK_KEEP_ASPECT, 0},     FV_ORIGINAL_NOISE,          FV_ANY_SHAPE,
    {FV_TRACK_KEY_COUNT},
};

enum { HALF_TRUST_FRAMES = 20 }; /* after so many misses a prediction counts half */
enum { HITS_FOR_SPEED = 5 };     /* after so many the filter has learnt most of a speed */

static const double hiding_share = 0.3;     /* of a box, behind a nearer one */
static const double tentative_buffer = 0.3; /* of a box's sides, all round */
static const double most_growth = 1.5;      /* in height, while an object is out of sight */

/* IoU, times the IoU of the heights alone: an object's height says how near it is, and changes less
 * than its width. */
static inline double overlap(fv_box a, fv_box b)
{
    fv_box common = fv_box_common(a, b);
    if (fv_box_is_empty(common))
        return 0;
    fv_box hull = fv_box_hull(a, b);
    return fv_box_iou(a, b) * ((double)common.y1 - common.y0) / ((double)hull.y1 - hull.y0);
}

static double motion_gain(const fv_tracker *tracker, const fv_object *object,
                          const fv_observation *observation)
{
    double gain = overlap(object->expected_box, observation->box) * observation->score -
                  (1 - tracker->settings[FV_TRACK_MATCH_COST]);
    return gain > 0 ? gain / (1 + (double)object->missed / HALF_TRUST_FRAMES) : 0;
}

static bool is_near(fv_box from, fv_box to, double reach)
{
    double width = (double)to.x1 - to.x0, height = (double)to.y1 - to.y0;
    double across = ((double)from.x0 + from.x1 - to.x0 - to.x1) / 2;
    double down = ((double)from.y0 + from.y1 - to.y0 - to.y1) / 2;
    double radius = reach * (width > height ? width : height);
    double growth = height / ((double)from.y1 - from.y0);
    return across * across + down * down <= radius * radius && growth < most_growth &&
           growth > 1 / most_growth;
}

/* An object may have gone on as predicted, or have stopped or turned where it was last seen. */
static bool can_reach(const fv_tracker *tracker, const fv_object *object, fv_box box)
{
    double reach = tracker->settings[FV_TRACK_REACH];
    return is_near(object->expected_box, box, reach) || is_near(object->seen, box, reach);
}

static double look_distance(const fv_tracker *tracker, const fv_object *object, const float *look)
{
    return fv_gallery_distance(&object->gallery, look, tracker->look_length, -INFINITY);
}

static double gain_of(const fv_tracker *tracker, const fv_object *object,
                      const fv_observation *observation)
{
    double gain = motion_gain(tracker, object, observation);
    if (!observation->look || !object->gallery.count ||
        (!gain && !can_reach(tracker, object, observation->box)))
        return gain;
    double distance = look_distance(tracker, object, observation->look);
    if (!gain && !fv_likeness_convinces(&tracker->likeness, distance))
        return 0;
    double evidence = fv_likeness_evidence(&tracker->likeness, distance);
    double total = gain + tracker->settings[FV_TRACK_LOOK_WEIGHT] * evidence;
    /* A strange look alone does not end an unbroken track: the object may just be turning. */
    return object->missed ? total : fmax(total, gain / 100);
}

static bool may_meet(const fv_object *object, const fv_observation *observation)
{
    return object->is_confirmed && object->class_index == observation->class_index;
}

/* Pairs the confirmed objects anew with the first `strong` observations. */
static fv_status pair_strong(fv_tracker *tracker, size_t strong)
{
    for (size_t column = 0; column < strong; column++)
        tracker->observations[column].partner = FV_UNPAIRED;
    for (size_t row = 0; row < tracker->object_count; row++) {
        fv_object *object = &tracker->objects[row];
        object->partner = FV_UNPAIRED;
        for (size_t column = 0; column < strong; column++) {
            const fv_observation *observation = &tracker->observations[column];
            double gain = may_meet(object, observation) ? gain_of(tracker, object, observation) : 0;
            if (gain > 0)
                FV_TRY(fv_assignment_offer(&tracker->solver, row, column, gain));
        }
    }
    return fv_tracker_pair(tracker);
}

static bool could_lose(const fv_tracker *tracker, size_t column, double to_gain)
{
    const fv_observation *observation = &tracker->observations[column];
    return observation->partner != FV_UNPAIRED &&
           motion_gain(tracker, &tracker->objects[observation->partner], observation) <
               to_gain + tracker->settings[FV_TRACK_DOUBT];
}

/* A rival is a pair that was not made, and that motion likes nearly as well as one that was. */
static void count_rivals(fv_tracker *tracker, size_t strong)
{
    fv_observation *observations = tracker->observations;
    for (size_t row = 0; row < tracker->object_count; row++) {
        const fv_object *object = &tracker->objects[row];
        for (size_t column = 0; column < strong; column++) {
            if (column == object->partner || !may_meet(object, &observations[column]))
                continue;
            double gain = motion_gain(tracker, object, &observations[column]);
            if (!gain)
                continue;
            observations[column].rivals += could_lose(tracker, column, gain);
            if (object->partner != FV_UNPAIRED && could_lose(tracker, object->partner, gain)) {
                observations[object->partner].rivals++;
                observations[column].rivals++;
            }
        }
    }
}

/* Of two boxes on the ground, the one that reaches lower is in front. */
static bool is_hidden(const fv_tracker *tracker, fv_box box, size_t strong)
{
    double limit = hiding_share * fv_box_area(box);
    for (size_t i = 0; i < strong; i++) {
        fv_box other = tracker->observations[i].box;
        if (other.y1 > box.y1 && fv_box_area(fv_box_common(other, box)) > limit)
            return true;
    }
    return false;
}

/* Says whether any is newly wanted. */
static bool ask_for_looks(fv_tracker *tracker, size_t strong)
{
    bool asks = false;
    for (size_t i = 0; i < strong; i++) {
        fv_observation *observation = &tracker->observations[i];
        if (observation->wants_look)
            continue;
        const fv_object *object =
            observation->partner == FV_UNPAIRED ? NULL : &tracker->objects[observation->partner];
        bool is_in_doubt =
            !object || observation->rivals || object->missed || object->was_contested;
        /* A look from after the doubt has arisen would be too late to compare with. */
        bool is_due = object && (!object->gallery.count || (double)object->look_age + 1 >=
                                                               tracker->settings[FV_TRACK_REFRESH]);
        if (!is_in_doubt && !is_due)
            continue;
        observation->hides_look =
            object && object->gallery.count && is_hidden(tracker, observation->box, strong);
        observation->wants_look = is_in_doubt || !observation->hides_look;
        asks |= observation->wants_look;
    }
    return asks;
}

/* A look can overturn a pair, and so raise a doubt about another. Each round asks for at least one
 * more look, and two rounds are the rule. */
static fv_status match_strong(fv_tracker *tracker, size_t strong)
{
    FV_TRY(pair_strong(tracker, strong));
    if (!fv_frame_has_looks(tracker))
        return FV_OK;
    count_rivals(tracker, strong);
    while (ask_for_looks(tracker, strong)) {
        FV_TRY(fv_observations_look(tracker));
        FV_TRY(pair_strong(tracker, strong));
        count_rivals(tracker, strong);
    }
    return FV_OK;
}

static fv_box buffered(fv_box box, double share)
{
    float across = (float)((box.x1 - box.x0) * share), down = (float)((box.y1 - box.y0) * share);
    return (fv_box){box.x0 - across, box.y0 - down, box.x1 + across, box.y1 + down};
}

/* Weak detections carry on the objects that were just seen, and have looks that mislead. Strong
 * ones that are left confirm new objects, whose speed is not known yet. */
static fv_status match_rest(fv_tracker *tracker, size_t strong)
{
    for (size_t row = 0; row < tracker->object_count; row++) {
        const fv_object *object = &tracker->objects[row];
        if (object->partner != FV_UNPAIRED || object->missed)
            continue;
        bool is_new = !object->is_confirmed;
        double buffer = is_new ? tentative_buffer : 0;
        double limit = tracker->settings[is_new ? FV_TRACK_TENTATIVE_COST : FV_TRACK_WEAK_COST];
        fv_box expected = buffered(object->expected_box, buffer);
        size_t end = is_new ? strong : tracker->observation_count;
        for (size_t column = is_new ? 0 : strong; column < end; column++) {
            const fv_observation *observation = &tracker->observations[column];
            if (fv_may_pair(object, observation))
                FV_TRY(fv_assignment_offer(
                    &tracker->solver, row, column,
                    limit - 1 + overlap(expected, buffered(observation->box, buffer))));
        }
    }
    return fv_tracker_pair(tracker);
}

/* While an object's speed is not known its prediction lags, and `overlap` counts a lag up or down
 * twice. So what is left is tried by plain IoU. */
static fv_status match_young(fv_tracker *tracker, size_t strong)
{
    for (size_t row = 0; row < tracker->object_count; row++) {
        const fv_object *object = &tracker->objects[row];
        if (object->partner != FV_UNPAIRED || object->missed || object->hits >= HITS_FOR_SPEED)
            continue;
        for (size_t column = 0; column < strong; column++) {
            const fv_observation *observation = &tracker->observations[column];
            if (!fv_may_pair(object, observation))
                continue;
            double cost =
                1 - fv_box_iou(object->expected_box, observation->box) * observation->score;
            FV_TRY(fv_assignment_offer(&tracker->solver, row, column,
                                       tracker->settings[FV_TRACK_MATCH_COST] - cost));
        }
    }
    return fv_tracker_pair(tracker);
}

static bool repeats_a_track(const fv_tracker *tracker, const fv_observation *observation)
{
    for (size_t i = 0; i < tracker->observation_count; i++) {
        const fv_observation *other = &tracker->observations[i];
        if (other->partner != FV_UNPAIRED && other->class_index == observation->class_index &&
            fv_box_iou(other->box, observation->box) > tracker->settings[FV_TRACK_DUPLICATE_IOU])
            return true;
    }
    return false;
}

/* The next of its class that this frame shows too. NULL if there is none. */
static const fv_object *bystander(const fv_tracker *tracker, size_t row, size_t count)
{
    for (size_t step = 1; step < count; step++) {
        const fv_object *other = &tracker->objects[(row + step) % count];
        if (other->partner != FV_UNPAIRED && other->gallery.count &&
            other->class_index == tracker->objects[row].class_index)
            return other;
    }
    return NULL;
}

static void learn_from(fv_tracker *tracker, size_t row, size_t count)
{
    fv_object *object = &tracker->objects[row];
    const fv_observation *observation =
        object->partner == FV_UNPAIRED ? NULL : &tracker->observations[object->partner];
    object->was_contested = observation && observation->rivals;
    if (!observation || !observation->look)
        return;
    const fv_object *other = bystander(tracker, row, count);
    if (other)
        fv_running_mean_add(&tracker->likeness.other,
                            look_distance(tracker, other, observation->look));
    if (object->gallery.count)
        fv_running_mean_add(&tracker->likeness.own,
                            look_distance(tracker, object, observation->look));
}

static void learn(fv_tracker *tracker, size_t known_count)
{
    for (size_t row = 0; row < known_count; row++)
        learn_from(tracker, row, known_count);
}

static fv_status match(fv_tracker *tracker)
{
    size_t strong = 0;
    while (strong < tracker->observation_count &&
           tracker->observations[strong].score >= fv_tracker_score(tracker, FV_TRACK_HIGH_SCORE))
        strong++;
    FV_TRY(match_strong(tracker, strong));
    FV_TRY(match_rest(tracker, strong));
    FV_TRY(match_young(tracker, strong));
    for (size_t i = 0; i < tracker->observation_count; i++) {
        fv_observation *observation = &tracker->observations[i];
        if (observation->partner == FV_UNPAIRED)
            observation->is_dropped =
                i >= strong || observation->score < fv_tracker_score(tracker, FV_TRACK_NEW_SCORE) ||
                repeats_a_track(tracker, observation);
    }
    return FV_OK;
}

const fv_method fv_auto_method = {
    .name = "auto",
    .defaults = defaults,
    .trusts_first_frame = true,
    .freezes_lost_sizes = true,
    .match = match,
    .learn = learn,
};
