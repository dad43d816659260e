/* Embedding the detections of clips, with the crops that the tracker deepsort would cut. */
#include "embed_clips.h"

#include "frames.h"
#include "given_detections.h"

#include <stdio.h>
#include <stdlib.h>

const char *embed_detections_flag;

const option embed_clip_options[] = {
    {"--detections", .value = "FILE",
     .help = "write Deep SORT's .npy for this MOT text; for a sequence, det/det.txt unless given",
     .text = &embed_detections_flag},
    {0},
};

typedef struct clip_embedding {
    session *work;
    const char *model, *output;
    fv_tracker *cropper;
    /* Of the clip in hand. */
    given_detections given;
    char *path;
    fv_mot_writer *writer;
    size_t row_count, length;
    tally total;
} clip_embedding;

bool clips_have_detections(const clip_list *all)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].sequence && all->items[i].sequence->detections)
            return true;
    return embed_detections_flag;
}

static outcome take(void *user, const frame *now)
{
    clip_embedding *self = user;
    given_detections *given = &self->given;
    given_detections_look_up(given, now->item.index);
    if (!now->picture)
        return SUCCESS;
    fv_results *results;
    TRY(check_file(fv_tracker_embed(self->cropper, self->work->predictor, now->picture,
                                    given->boxes, given->count, &results),
                   now->source));
    const fv_tensor *features = fv_results_tensor(results);
    self->length = (size_t)fv_tensor_dims(features)[1];
    outcome result = SUCCESS;
    for (size_t i = 0; i < given->count && !result; i++, self->row_count++) {
        fv_mot_row row = given->rows[i];
        row.features = (const float *)fv_tensor_data(features) + i * self->length;
        result = check(fv_mot_writer_add(self->writer, &row, self->length));
    }
    fv_results_free(results);
    return result;
}

static outcome embed_clip(clip_embedding *self, const clip_list *all, const clip *one)
{
    TRY(clip_read_rows(all, one, "--detections", embed_detections_flag, &self->given.file));
    TRY(frames_open(self->work, one, true));
    const char *inputs[] = {self->model, self->given.file->path};
    TRY(clip_output_path(all, one, self->work, (list){inputs, COUNT_OF(inputs)}, "-o", self->output,
                         ".npy", &self->path));
    TRY(check(fv_mot_writer_open(self->path, &self->writer)));
    TRY(frames_read(self->work, one, self->given.file, take, self, &self->total));
    TRY(check(fv_mot_writer_finish(self->writer)));
    if (json_wanted)
        print_json(json_pack("{so so so so}", "source", text_to_json(one->name), "output",
                             text_to_json(self->path), "count", count_to_json(self->row_count),
                             "length", count_to_json(self->length)));
    else
        printf("%s  %zu embeddings of %zu\n", printable(self->path).text, self->row_count,
               self->length);
    return SUCCESS;
}

outcome embed_clips(session *work, const char *model, const clip_list *all, const char *output)
{
    if (!output)
        return FAIL_USAGE("the features of detections go to a file: give -o OUT.npy, or a folder");
    TRY(clips_check_names(all));
    TRY(session_open_predictor(work, model, FV_TASK_EMBED, "embed"));
    fv_tracker *cropper;
    TRY(check(fv_tracker_create("deepsort", &cropper)));
    outcome result = SUCCESS;
    bool stops = false;
    for (size_t i = 0; i < all->count && !stops; i++) {
        clip_embedding self = {work, model, output, cropper};
        outcome embedded = embed_clip(&self, all, &all->items[i]);
        result = embedded ? embedded : result;
        stops = clips_must_stop(embedded, &self.total);
        fv_mot_writer_free(self.writer);
        given_detections_clear(&self.given);
        free(self.path);
    }
    fv_tracker_free(cropper);
    return result;
}
