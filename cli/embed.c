/* fovea embed: a vector of features for each picture, or for each of some boxes in it. */
#include "command.h"
#include "destination.h"
#include "embed_clips.h"
#include "given_boxes.h"
#include "predict.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHOWN_VALUES = 6 };

static const char *output;

static const option options[] = {
    {"--output", "-o", .value = "OUT", .help = "a .npy for one picture or sequence, or a folder",
     .text = &output},
    {0},
};

typedef struct embedding_run {
    const session *work;
    prediction job;
    given_boxes boxes;
    destination files;
} embedding_run;

static void print_as_json(const embedding_run *self, json_t *line, const fv_tensor *rows)
{
    size_t count = (size_t)fv_tensor_dims(rows)[0], length = (size_t)fv_tensor_dims(rows)[1];
    json_t *boxes = json_array(), *embeddings = json_array();
    for (size_t i = 0; i < self->boxes.count; i++) {
        const fv_box *box = &self->boxes.items[i];
        json_array_append_new(boxes,
                              floats_to_json((float[]){box->x0, box->y0, box->x1, box->y1}, 4));
    }
    for (size_t i = 0; i < count; i++)
        json_array_append_new(embeddings,
                              floats_to_json((float *)fv_tensor_data(rows) + i * length, length));
    json_object_update_new(line, json_pack("{so so* so}", "length", count_to_json(length), "boxes",
                                           boxes_are_given() ? json_incref(boxes) : NULL,
                                           "embeddings", embeddings));
    json_decref(boxes);
    print_json(line);
}

static void print_row(const float *values, size_t length)
{
    double squares = 0;
    for (size_t i = 0; i < length; i++)
        squares += (double)values[i] * values[i];
    printf("  norm %8.4f ", sqrt(squares));
    for (size_t i = 0; i < length && i < SHOWN_VALUES; i++)
        printf(" %7.4f", values[i]);
    puts(length > SHOWN_VALUES ? " ..." : "");
}

static void print_as_text(const embedding_run *self, const fv_tensor *rows)
{
    size_t count = (size_t)fv_tensor_dims(rows)[0], length = (size_t)fv_tensor_dims(rows)[1];
    printf("  %zu embedding%s of %zu\n", count, count == 1 ? "" : "s", length);
    for (size_t i = 0; i < count; i++) {
        if (i < self->boxes.count) {
            const fv_box *box = &self->boxes.items[i];
            printf("  %5.0f %5.0f %5.0f %5.0f", box->x0, box->y0, box->x1, box->y1);
        }
        print_row((float *)fv_tensor_data(rows) + i * length, length);
    }
}

static outcome deliver(embedding_run *self, const reading *current, const fv_item *item,
                       const fv_tensor *rows)
{
    if (json_wanted) {
        print_as_json(self, frame_to_json(current, item), rows);
    } else {
        print_item_name(current, item);
        print_as_text(self, rows);
    }
    if (!output)
        return SUCCESS;
    char *path = NULL;
    outcome result = destination_next_path(&self->files, current->from, item->index, &path);
    if (!result)
        result = check_file(fv_tensor_write_npy(rows, path), path);
    free(path);
    return result;
}

static outcome take_whole(void *self, const reading *current, const fv_results *results)
{
    return deliver(self, current, fv_results_item(results), fv_results_tensor(results));
}

static void pass_over(reading *current, const fv_item *item, const char *complaint)
{
    char *message = format_text("%s: %s", item_source(current, item), complaint);
    count_failure(current, message);
    free(message);
}

static outcome embed_boxes(embedding_run *self, reading *current, fv_item item,
                           const fv_image *image, double decoding_seconds)
{
    char *complaint = given_boxes_look_up(&self->boxes, current, &item);
    fv_results *results = NULL;
    if (complaint || fv_predictor_run_boxes(self->work->predictor, image, self->boxes.items,
                                            self->boxes.count, &results)) {
        pass_over(current, &item, complaint ? complaint : fv_last_error());
        free(complaint);
        return SUCCESS;
    }
    hide_progress();
    outcome result = deliver(self, current, &item, fv_results_tensor(results));
    fv_timing timing = *fv_results_timing(results);
    timing.before_seconds += decoding_seconds;
    if (!result)
        count_prediction(&self->job, current, &timing);
    fv_results_free(results);
    return result;
}

/* A run over many pictures would embed each whole one too, so this reads them itself. */
static outcome embed_source(void *user, reading *current)
{
    embedding_run *self = user;
    outcome result = SUCCESS;
    while (!result && reading_goes_on(current)) {
        double start = clock_seconds();
        fv_item item;
        fv_image *image = NULL;
        fv_status status = read_next_image(self->work, current, &item, &image);
        if (status && status != FV_ERROR_CANCELLED)
            count_failure(current, fv_last_error());
        if (image)
            result = embed_boxes(self, current, item, image, clock_seconds() - start);
        else if (!status || current->video)
            break;
        fv_image_free(image);
    }
    return result;
}

static outcome embed_all(embedding_run *self, session *work, const char *model, outputs *names)
{
    TRY(destination_check(&self->files, work));
    TRY(given_boxes_read(&self->boxes));
    TRY(destination_open(&self->files, work, names));
    TRY(session_open_predictor(work, model, FV_TASK_EMBED, "embed"));
    outcome result = boxes_are_given() ? read_sources(work, embed_source, self, &self->job.tally)
                                       : predict_sources(work, &self->job);
    if (!json_wanted)
        print_prediction_time(&self->job);
    return result;
}

static outcome embed_pictures(session *work, list operands)
{
    outcome listed = add_sources(work, operands.items + 1, operands.count - 1);
    if (!work->source_count)
        return listed;
    list inputs = {0};
    list_add(&inputs, boxes_file);
    for (size_t i = 0; i < operands.count; i++)
        list_add(&inputs, operands.items[i]);
    outputs *names = output ? outputs_create(work, inputs) : NULL;
    embedding_run self = {work, {take_whole, &self}, .files = {TO_FILES, "-o", output, ".npy"}};
    outcome result = embed_all(&self, work, operands.items[0], names);
    given_boxes_clear(&self.boxes);
    outputs_free(names);
    free(inputs.items);
    return result ? result : listed;
}

static outcome embed(session *work, list operands)
{
    clip_list all = {0};
    outcome result = clips_find(&all, (list){operands.items + 1, operands.count - 1});
    if (!result && boxes_are_given() && embed_detections_flag)
        result = FAIL_USAGE("--detections excludes --box and --boxes-from");
    if (!result)
        result = !boxes_are_given() && clips_have_detections(&all)
                     ? embed_clips(work, operands.items[0], &all, output)
                     : embed_pictures(work, operands);
    clips_clear(&all);
    return result;
}

const command embed_command = {
    .name = "embed",
    .operands = "MODEL SOURCE...",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .summary = "Turn each picture, or boxes in it, into a vector of features",
    .example = "osnet.onnx street.jpg --box 180,94,256,321 -o people.npy",
    .options = {options, given_box_options, embed_clip_options, json_options, picture_options,
                video_options, engine_options, recipe_options, head_options, embedding_options,
                limit_options},
    .run = embed,
};
