/* fovea track: objects with steady ids, through each clip. */
#include "command.h"
#include "given_detections.h"
#include "interrupt.h"
#include "predict.h"
#include "track_models.h"
#include "track_output.h"
#include "tracker_options.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *detections_flag, *results_flag;

static const option options[] = {
    {"--detections", .value = "FILE",
     .help = "MOT text or Deep SORT's .npy; for a sequence, det/det.txt unless given",
     .text = &detections_flag},
    {"--results", .value = "FILE", .help = "draw the tracks of this MOT text",
     .text = &results_flag},
    {0},
};

/* What --detections or --results says, or NULL. */
static const char *given_rows(void)
{
    return results_flag ? results_flag : detections_flag;
}

/* One clip's. */
typedef struct tracking {
    session *work;
    const session *reid;
    fv_tracker *tracker;
    given_detections given;
    track_output output;
    fv_track *tracks;
    uint64_t detection_count, embeddings_before;
    bool has_shown_tracks;
    double tracker_seconds;
    bool has_broken; /* a frame could not be tracked or written */
    prediction job;
} tracking;

static outcome deliver(tracking *self, const frame *now, size_t count, uint64_t embeddings)
{
    self->has_broken = track_output_add(&self->output, now, self->tracks, count, embeddings) ||
                       (self->tracker && save_tracker(self->tracker, false));
    return self->has_broken ? FAILURE : SUCCESS;
}

/* `status` is that of the tracker's step, which began at `start`. */
static outcome conclude_frame(tracking *self, const frame *now, fv_status status, double start)
{
    self->tracker_seconds += clock_seconds() - start;
    self->has_broken = status;
    if (status)
        return FAIL("%s: frame %zu: %s", self->given.file ? self->given.file->path : now->source,
                    now->item.index + (self->given.file != NULL), fv_last_error());
    size_t count = fv_tracker_count(self->tracker);
    self->has_shown_tracks |= count > 0;
    self->tracks = reallocate(self->tracks, count + 1, sizeof *self->tracks);
    for (size_t i = 0; i < count; i++)
        self->tracks[i] = *fv_tracker_track(self->tracker, i);
    uint64_t before = self->embeddings_before;
    self->embeddings_before = fv_tracker_get_state(self->tracker)->embedding_count;
    return deliver(self, now, count, self->embeddings_before - before);
}

static outcome take_results(void *user, const reading *current, const fv_results *results)
{
    tracking *self = user;
    frame now = frame_of_results(current, results);
    self->detection_count += fv_results_count(results);
    double start = clock_seconds();
    fv_status status =
        fv_tracker_update_results(self->tracker, results, self->reid->predictor, NULL);
    return conclude_frame(self, &now, status, start);
}

/* A detector that looks back needs each frame's tracks first, so nothing can run ahead. */
static outcome take_picture(void *user, const frame *now)
{
    tracking *self = user;
    if (!now->picture)
        return SUCCESS;
    fv_results *results;
    double start = clock_seconds();
    fv_status status = fv_tracker_run(self->tracker, self->work->predictor, self->reid->predictor,
                                      now->picture, &results);
    if (!status) {
        const fv_timing *detector = fv_results_timing(results);
        start += detector->before_seconds + detector->network_seconds + detector->after_seconds;
        self->detection_count += fv_results_count(results);
    }
    fv_results_free(results);
    return conclude_frame(self, now, status, start);
}

static outcome take_detections(void *user, const frame *now)
{
    tracking *self = user;
    given_detections *given = &self->given;
    given_detections_look_up(given, now->item.index);
    self->detection_count += given->count;
    fv_sightings sightings = {sizeof sightings, given->count, given->boxes, given->scores};
    if (!self->reid->predictor) {
        sightings.features = given->features;
        sightings.feature_length = given->file->feature_length;
    } else if (now->picture) {
        sightings.embedder = self->reid->predictor;
        sightings.picture = now->picture;
    }
    double start = clock_seconds();
    return conclude_frame(self, now, fv_tracker_update(self->tracker, &sightings), start);
}

static outcome take_tracks(void *user, const frame *now)
{
    tracking *self = user;
    given_detections *given = &self->given;
    given_detections_look_up(given, now->item.index);
    self->tracks = reallocate(self->tracks, given->count + 1, sizeof *self->tracks);
    for (size_t i = 0; i < given->count; i++) {
        const fv_mot_row *row = &given->rows[i];
        self->has_broken = row->id < 0;
        if (row->id < 0)
            return FAIL("%s: line %zu has the id %" PRId64 ", so it is no track; detections go to "
                        "--detections",
                        given->file->path, row->line, row->id);
        self->tracks[i] = (fv_track){(uint64_t)row->id, .score = given->scores[i],
                                     .box = given->boxes[i], .sighting = i};
    }
    return deliver(self, now, given->count, 0);
}

static outcome choose_tracker(tracking *self)
{
    const fv_predictor *detector = self->work->predictor;
    TRY(open_tracker(detector && fv_predictor_looks_back(detector) ? "centertrack" : "auto",
                     &self->tracker));
    const fv_tracker_state *state = fv_tracker_get_state(self->tracker);
    const fv_mot_file *file = self->given.file;
    bool is_deepsort = !strcmp(state->kind, "deepsort"),
         has_features = file && file->feature_length;
    double budget;
    if (reid_flag && fv_tracker_get(self->tracker, "budget", &budget))
        return FAIL_USAGE("the tracker %s has no use for --reid", state->kind);
    if (is_deepsort && !reid_flag && !has_features)
        print_warning("without --reid or features, deepsort cannot find a track again once it is "
                      "missed");
    if (reid_flag && has_features)
        print_note("the features in %s give way to those of --reid", file->path);
    if (file)
        given_detections_judge(&self->given, setting_given(&flags.recipe_settings, "--scores"),
                               !is_deepsort);
    self->embeddings_before = state->embedding_count;
    return SUCCESS;
}

static void summarise(const tracking *self, const clip *one, fv_tracker_state before)
{
    const fv_tracker_state *after = fv_tracker_get_state(self->tracker);
    uint64_t frames = after->frame_count - before.frame_count;
    if (self->detection_count && !self->has_shown_tracks)
        explain_no_tracks(self->tracker, one->name);
    if (json_wanted || !frames)
        return;
    fflush(stdout);
    fprintf(stderr,
            "%s: %" PRIu64 " frames, %" PRIu64 " detections, %" PRIu64
            " embeddings; %.3f ms a frame "
            "in the tracker %s\n",
            printable(one->name).text, frames, self->detection_count,
            after->embedding_count - before.embedding_count,
            self->tracker_seconds * 1e3 / (double)frames, after->kind);
    if (self->job.predictor)
        print_prediction_time(&self->job);
}

static outcome follow(tracking *self, const clip *one)
{
    session *work = self->work;
    tally *total = &self->job.tally;
    if (results_flag)
        return frames_read(work, one, self->given.file, take_tracks, self, total);
    fv_tracker_state before = *fv_tracker_get_state(self->tracker);
    /* At once too, so that a place where it cannot be saved is known before the work is done. */
    TRY(save_tracker(self->tracker, true));
    outcome result;
    if (work->predictor && !fv_predictor_looks_back(work->predictor)) {
        self->job = (prediction){take_results, self, reid_flag || track_output_draws()};
        result = predict_sources(work, &self->job);
    } else {
        result = frames_read(work, one, self->given.file,
                             work->predictor ? take_picture : take_detections, self, total);
    }
    outcome saved = save_tracker(self->tracker, true);
    summarise(self, one, before);
    return result ? result : saved;
}

static outcome prepare(tracking *self, const clip_list *all, const clip *one)
{
    if (!detector_flag)
        TRY(clip_read_rows(all, one, results_flag ? "--results" : "--detections", given_rows(),
                           &self->given.file));
    TRY(frames_open(self->work, one, detector_flag || reid_flag || track_output_draws()));
    if (!results_flag)
        TRY(choose_tracker(self));
    const char *inputs[] = {detector_flag,
                            reid_flag,
                            reid_recipe_flag,
                            self->given.file ? self->given.file->path : NULL,
                            one->words.count ? one->words.items[0] : NULL,
                            state_path};
    return track_output_open(&self->output, self->work, all, one, (list){inputs, COUNT_OF(inputs)});
}

/* Sets `*stops` if the clips after it are not to be tried. */
static outcome track_clip(session *work, const session *reid, const clip_list *all, const clip *one,
                          bool *stops)
{
    tracking self = {work, reid};
    outcome result = prepare(&self, all, one);
    if (!result)
        result = follow(&self, one);
    const tally *total = &self.job.tally;
    bool is_whole = !self.has_broken && (total->done || !result);
    result = track_output_close(&self.output, is_whole, result);
    *stops = clips_must_stop(result, total);
    fv_tracker_free(self.tracker);
    given_detections_clear(&self.given);
    free(self.tracks);
    return result;
}

static outcome check_usage(const clip_list *all)
{
    if (!!detector_flag + !!detections_flag + !!results_flag > 1)
        return FAIL_USAGE("--detector, --detections and --results exclude each other");
    const clip *first = all->items;
    if (!detector_flag && !given_rows() && !first->sequence)
        return FAIL_USAGE("%s%sgive --detector MODEL or --detections FILE",
                          first->words.count == 1 ? first->words.items[0] : "",
                          first->words.count == 1 ? " is no sequence, so " : "");
    const char *unused = reid_flag ? "--reid" : given_tracker_flag();
    if (!unused && flags.recipe_settings.count)
        unused = flags.recipe_settings.items[0];
    if (results_flag && unused)
        return FAIL_USAGE("%s is for tracking, and --results are only drawn", unused);
    if (state_path && all->is_collection)
        return FAIL_USAGE(
            "--state holds one tracker, and each source has its own: give one source");
    const char *scores = setting_given(&flags.recipe_settings, "--scores");
    if (scores && strcmp(scores, "logits") != 0 && strcmp(scores, "probabilities") != 0)
        return FAIL_USAGE("--scores takes logits or probabilities, not \"%s\"", scores);
    if (track_output_has_files() || (given_rows() && is_folder(given_rows())))
        TRY(clips_check_names(all));
    TRY(check_model_flags());
    return track_output_check(results_flag);
}

static outcome track(session *work, list operands)
{
    clip_list all = {0};
    session reid = {0};
    outcome result = clips_find(&all, operands);
    if (!result)
        result = check_usage(&all);
    if (!result)
        result = open_track_models(work, &reid);
    if (track_output_has_files() || state_path)
        outlive_closed_pipe();
    bool stops = result;
    for (size_t i = 0; i < all.count && !stops; i++) {
        outcome tracked = track_clip(work, &reid, &all, &all.items[i], &stops);
        result = tracked ? tracked : result;
    }
    session_clear(&reid);
    clips_clear(&all);
    return result;
}

const command track_command = {
    .name = "track",
    .operands = "[SOURCE]...",
    .max_operands = SIZE_MAX,
    .summary = "Follow objects through a video, a sequence or a folder of sequences",
    .example = "street.mp4 --detector yolox_nano.onnx --reid osnet.onnx -o out.mp4",
    .options = {track_model_options, options, track_output_options, show_options, json_options,
                tracker_options, picture_options, video_options, engine_options, recipe_options,
                head_options, box_options, tile_options, limit_options},
    .run = track,
};
