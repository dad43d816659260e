/* Printing, writing and drawing each frame's tracks. */
#include "track_output.h"

#include "destination.h"
#include "detections.h"
#include "tracker_options.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *text_flag, *film_flag, *film_flag_name = "--draw";

const option track_output_options[] = {
    {"--output", "-o", .value = "OUT",
     .help = "MOT text as .txt, a drawing as .mp4, or a folder, which gets NAME.txt",
     .text = &text_flag},
    {"--draw", .value = "PATH", .help = "the drawing as .mp4, or a folder, which gets NAME.mp4",
     .text = &film_flag},
    {0},
};

outcome track_output_check(bool only_draws)
{
    const char *path = text_flag;
    if (path && (only_draws ? !has_extension(path, ".txt") : has_extension(path, ".mp4"))) {
        if (film_flag)
            return FAIL_USAGE("-o %s is a drawing, and so is --draw: give one of them", path);
        film_flag = path;
        film_flag_name = "-o";
        text_flag = NULL;
    }
    if (text_flag && !has_extension(path, ".txt") && looks_like_file(path))
        return FAIL_USAGE("-o takes a .txt, an .mp4 or a folder, not %s; for JSON lines, send "
                          "the output of --json to a file",
                          path);
    if (only_draws && (text_flag || !track_output_draws()))
        return FAIL_USAGE("--results are only drawn: give -o OUT.mp4 or --show");
    return SUCCESS;
}

bool track_output_draws(void)
{
    return film_flag || display_shows();
}

bool track_output_has_files(void)
{
    return text_flag || film_flag;
}

/* The state need not exist yet, so the check of the inputs would miss it. */
static outcome check_spares_state(const char *flag, const char *path)
{
    if (state_path && path && is_same_place(state_path, path))
        return FAIL_USAGE("%s and --state both name %s", flag, path);
    return SUCCESS;
}

outcome track_output_open(track_output *self, const session *work, const clip_list *all,
                          const clip *one, list inputs)
{
    if (text_flag)
        TRY(clip_output_path(all, one, work, inputs, "-o", text_flag, ".txt", &self->text_path));
    if (film_flag)
        TRY(clip_output_path(all, one, work, inputs, film_flag_name, film_flag, ".mp4",
                             &self->film_path));
    TRY(check_spares_state("-o", self->text_path));
    TRY(check_spares_state(film_flag_name, self->film_path));
    if (track_output_draws()) {
        display_plan plan = {self->film_path, .drawing_flag = film_flag_name};
        TRY(display_open(work, inputs, &plan, &self->shown));
    }
    return text_flag ? check(fv_mot_writer_open(self->text_path, &self->text)) : SUCCESS;
}

static json_t *track_to_json(const fv_track *track)
{
    json_t *entry = json_pack("{so}", "id", count_to_json(track->id));
    fv_detection found = {track->index, track->label, track->score, track->box, track->box3d};
    json_object_update_new(entry, detection_to_json(&found));
    json_object_update_new(entry,
                           json_pack("{so sb}", "velocity", floats_to_json(track->velocity, 2),
                                     "predicted", track->sighting == FV_NO_SIGHTING));
    return entry;
}

static void print_as_json(const frame *now, const fv_track *tracks, size_t count,
                          uint64_t embeddings)
{
    json_t *entries = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(entries, track_to_json(&tracks[i]));
    const fv_placement *size = &now->item.placement;
    print_json(json_pack("{so so so so* so* so so}", "source", text_to_json(now->source), "frame",
                         count_to_json(now->item.index), "seconds",
                         number_to_json(now->item.seconds), "width",
                         size->picture_width ? count_to_json(size->picture_width) : NULL, "height",
                         size->picture_width ? count_to_json(size->picture_height) : NULL, "tracks",
                         entries, "embeddings", count_to_json(embeddings)));
}

static void print_as_text(const frame *now, const fv_track *tracks, size_t count)
{
    printf("%s  frame %zu  %zu track%s\n", printable(now->source).text, now->item.index, count,
           count == 1 ? "" : "s");
    for (const fv_track *track = tracks; track < tracks + count; track++) {
        printf("  %5" PRIu64, track->id);
        print_detection(
            &(fv_detection){track->index, track->label, track->score, track->box, track->box3d});
    }
}

static outcome write_rows(fv_mot_writer *text, const frame *now, const fv_track *tracks,
                          size_t count)
{
    for (const fv_track *track = tracks; track < tracks + count; track++) {
        const fv_box *box = &track->box;
        fv_mot_row row = {
            now->item.index + 1,       (int64_t)track->id,        box->x0,      box->y0,
            (double)box->x1 - box->x0, (double)box->y1 - box->y0, track->score, {-1, -1, -1}};
        TRY(check(fv_mot_writer_add(text, &row, 0)));
    }
    return SUCCESS;
}

static outcome draw(display *shown, const frame *now, const fv_track *tracks, size_t count)
{
    fv_overlay *overlay = display_overlay(shown);
    for (const fv_track *track = tracks; track < tracks + count; track++)
        TRY(check(
            fv_overlay_add_track(overlay, track->id, &track->box, track->box3d, track->label)));
    return display_picture(shown, now->current, &now->item, now->picture);
}

outcome track_output_add(track_output *self, const frame *now, const fv_track *tracks, size_t count,
                         uint64_t embeddings)
{
    if (json_wanted)
        print_as_json(now, tracks, count, embeddings);
    else if (!self->text && !self->film_path)
        print_as_text(now, tracks, count);
    if (now->picture)
        fflush(stdout);
    if (self->text)
        TRY(write_rows(self->text, now, tracks, count));
    return self->shown && now->picture ? draw(self->shown, now, tracks, count) : SUCCESS;
}

outcome track_output_close(track_output *self, bool keep, outcome so_far)
{
    outcome result = self->text && keep ? check(fv_mot_writer_finish(self->text)) : SUCCESS;
    fv_mot_writer_free(self->text);
    if (self->shown)
        result = display_close(self->shown, result);
    free(self->text_path);
    free(self->film_path);
    return so_far ? so_far : result;
}
