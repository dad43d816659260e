/* fovea detect: the objects in each picture or frame. */
#include "coco_output.h"
#include "command.h"
#include "detections.h"
#include "display.h"
#include "predict.h"

#include <stdio.h>

static size_t max_detections;

static const option options[] = {
    {"--max-detections", .value = "N", .help = "in a picture: 300 unless given",
     .count = &max_detections},
    {0},
};

static void print_as_json(const reading *current, const fv_results *results)
{
    json_t *detections = json_array();
    for (size_t i = 0; i < fv_results_count(results); i++)
        json_array_append_new(detections, detection_to_json(fv_results_detection(results, i)));
    json_t *line = frame_to_json(current, fv_results_item(results));
    json_object_set_new(line, "detections", detections);
    print_json(line);
}

static void print_as_text(const reading *current, const fv_results *results)
{
    size_t count = fv_results_count(results);
    print_item_name(current, fv_results_item(results));
    printf("  %zu object%s\n", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++)
        print_detection(fv_results_detection(results, i));
}

typedef struct destinations {
    display *shown;
    fv_coco_writer *coco;
    bool coco_failed;
} destinations;

static outcome take(void *user, const reading *current, const fv_results *results)
{
    destinations *to = user;
    (json_wanted ? print_as_json : print_as_text)(current, results);
    to->coco_failed = coco_output_add(to->coco, current, results) != SUCCESS;
    return to->coco_failed ? FAILURE : display_take(to->shown, current, results);
}

static outcome detect_all(session *work, list operands, display *shown)
{
    TRY(session_read_model(work, operands.items[0]));
    TRY(session_create_predictor(work, FV_TASK_DETECT, max_detections));
    destinations to = {.shown = shown};
    TRY(coco_output_open(work, operands, &to.coco));
    prediction job = {.take = take, .user = &to, .keeps_pictures = display_draws(shown)};
    outcome result = predict_sources(work, &job);
    outcome closed = coco_output_close(to.coco, job.tally.done && !to.coco_failed);
    if (!json_wanted)
        print_prediction_time(&job);
    return result ? result : closed;
}

static outcome detect(session *work, list operands)
{
    outcome listed = add_sources(work, operands.items + 1, operands.count - 1);
    if (!work->source_count)
        return listed;
    display *shown = NULL;
    TRY(display_open(work, operands, &(display_plan){.drawings = output_flag}, &shown));
    TRY(display_close(shown, detect_all(work, operands, shown)));
    return listed;
}

const command detect_command = {
    .name = "detect",
    .operands = "MODEL SOURCE...",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .summary = "Find the objects in each picture or frame",
    .example = "yolov4.cfg street.mp4 -o out.mp4",
    .options = {output_options, show_options, coco_options, options, json_options, picture_options,
                video_options, engine_options, recipe_options, head_options, box_options,
                tile_options, limit_options},
    .run = detect,
};
