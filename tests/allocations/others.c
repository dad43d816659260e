/* The scenarios that need no model. */
#include "scenarios.h"

#include "fovea/tools/metrics.h"
#include "fovea/tools/mot.h"

enum { FEATURE_LENGTH = 2, MOST_BOXES = 4 };

static void read_batches(outcome *result, fv_loader *loader)
{
    for (bool has_more = true; has_more;) {
        fv_batch *batch = NULL;
        STEP(result, fv_loader_next(loader, &batch));
        has_more = batch;
        if (batch)
            note_tensor(result, fv_batch_tensor(batch));
        fv_batch_free(batch);
    }
}

/* On two threads, so that failures have to find their way from a worker. */
void load_pictures(outcome *result, char **arguments)
{
    fv_recipe *recipe = NULL;
    fv_pipeline *pipeline = NULL;
    fv_sources *sources = NULL;
    fv_loader *loader = NULL;
    fv_loader_options options;
    fv_loader_options_init(&options, sizeof options);
    options.batch_size = options.thread_count = 2;
    STEP(result, fv_recipe_create(&recipe));
    STEP(result, fv_recipe_load(recipe, arguments[0]));
    STEP(result, fv_pipeline_from_recipe(recipe, NULL, &pipeline));
    STEP(result, fv_sources_create(&sources));
    for (char **source = arguments + 1; *source; source++)
        REPEATABLE(result, fv_sources_add(sources, *source));
    STEP(result, fv_loader_create(sources, pipeline, &options, &loader));
    read_batches(result, loader);
    fv_loader_free(loader);
    fv_sources_free(sources);
    fv_pipeline_free(pipeline);
    fv_recipe_free(recipe);
}

void copy_recipe(outcome *result, char **arguments)
{
    fv_recipe *recipe = NULL;
    STEP(result, fv_recipe_create(&recipe));
    REPEATABLE(result, fv_recipe_load(recipe, "imagenet"));
    REPEATABLE(result, fv_recipe_load(recipe, arguments[0]));
    REPEATABLE(result, fv_recipe_set(recipe, "confidence", "0.3", "a flag"));
    note_recipe(result, recipe);
    REPEATABLE(result, fv_recipe_write(recipe, arguments[1]));
    note_file(result, arguments[1]);
    fv_recipe_free(recipe);
}

void copy_picture(outcome *result, char **arguments)
{
    fv_image *image = NULL;
    STEP(result, fv_image_read(arguments[0], NULL, &image));
    for (char **path = arguments + 1; *path; path++) {
        STEP(result, fv_image_write(image, *path, NULL));
        note_file(result, *path);
    }
    fv_image_free(image);
}

static void track_frame(outcome *result, fv_tracker *tracker, const fv_mot_file *detections,
                        uint64_t frame, fv_mot_writer *writer)
{
    fv_box boxes[MOST_BOXES];
    float features[MOST_BOXES][FEATURE_LENGTH];
    fv_sightings sightings = {sizeof sightings, .boxes = boxes, .features = features[0],
                              .feature_length = FEATURE_LENGTH};
    size_t count;
    const fv_mot_row *row = fv_mot_file_frame(detections, frame, &count);
    for (size_t i = 0; i < count && i < MOST_BOXES; i++, row++, sightings.count++) {
        boxes[i] = (fv_box){(float)row->left, (float)row->top, (float)(row->left + row->width),
                            (float)(row->top + row->height)};
        features[i][0] = (float)row->width;
        features[i][1] = (float)row->height;
    }
    REPEATABLE(result, fv_tracker_update(tracker, &sightings));
    for (size_t i = 0; !result->status && i < fv_tracker_count(tracker); i++) {
        const fv_track *one = fv_tracker_track(tracker, i);
        fv_mot_row written = {frame, (int64_t)one->id, one->box.x0, one->box.y0, 1, 1, one->score};
        STEP(result, fv_mot_writer_add(writer, &written, 0));
    }
}

/* Halfway, it goes on from a saved state. */
void track(outcome *result, char **arguments)
{
    const char *state = arguments[2];
    fv_tracker *tracker = NULL;
    fv_mot_file *detections = NULL;
    fv_mot_writer *writer = NULL;
    STEP(result, fv_tracker_create(arguments[0], &tracker));
    STEP(result, fv_mot_file_read(arguments[1], &detections));
    STEP(result, fv_mot_writer_open(arguments[3], &writer));
    for (uint64_t frame = 1; !result->status && frame <= detections->last_frame; frame++) {
        track_frame(result, tracker, detections, frame, writer);
        if (frame != detections->last_frame / 2)
            continue;
        REPEATABLE(result, fv_tracker_write(tracker, state));
        note_file(result, state);
        fv_tracker_free(tracker);
        tracker = NULL;
        STEP(result, fv_tracker_read(state, &tracker));
    }
    STEP(result, fv_mot_writer_finish(writer));
    note_file(result, arguments[3]);
    fv_mot_writer_free(writer);
    fv_mot_file_free(detections);
    fv_tracker_free(tracker);
}

void score_boxes(outcome *result, char **arguments)
{
    fv_box_set *set = NULL;
    fv_box_scores scores;
    STEP(result, fv_box_set_read(arguments[0], &(fv_box_set_options){0}, &set));
    STEP(result, fv_box_set_read_results(set, arguments[1]));
    STEP(result, fv_box_set_finish(set));
    STEP(result, fv_box_set_score(set, &(fv_scoring){FV_PROTOCOL_COCO, 101, 0.5, 0.25}, &scores));
    STEP(result, fv_box_set_write_results(set, arguments[2]));
    STEP(result, fv_box_scores_write_curves(&scores, arguments[3]));
    STEP(result, fv_box_scores_write_plot(&scores, arguments[4]));
    for (char **path = arguments + 2; *path; path++)
        note_file(result, *path);
    fv_box_set_free(set);
}
