/* fovea eval segment: how well class maps agree with true masks, from a model or from files. */
#include "command.h"
#include "evaluation.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *truth_path, *results_path;
static fv_mask_set_options settings;

static const option options[] = {
    {"--truth", .value = "DIR", .help = "a mask for each picture, under its name", .required = true,
     .text = &truth_path},
    {"--results", .value = "DIR", .help = "predicted masks, for no model", .text = &results_path},
    {"--ignore", .value = "LIST",
     .help = "true values that are not scored, or none: 255 unless given",
     .text = &settings.ignored},
    {"--truth-map", .value = "FROM=TO,...", .help = "turns true values into classes, as in 255=1",
     .text = &settings.truth_map},
    {"--class-map", .value = "FROM=TO,...", .help = "the same for the predicted values",
     .text = &settings.class_map},
    {"--palette", .value = "FILE", .help = "red, green and blue of each class, for masks in colour",
     .text = &settings.palette},
    {0},
};

typedef struct evaluation {
    fv_mask_set *set;
    size_t *places; /* in the truth, for each picture */
    prediction job;
} evaluation;

/* The model's labels are for its own indices. */
static const char *name_of(const fv_recipe *recipe, const fv_mask_figures *row)
{
    return settings.class_map ? NULL : fv_recipe_label(recipe, row->index);
}

static void print_as_json(const fv_mask_scores *scores, const fv_recipe *recipe, size_t failed)
{
    json_t *classes = json_array();
    for (size_t i = 0; i < scores->class_count; i++) {
        const fv_mask_figures *row = &scores->classes[i];
        json_array_append_new(
            classes, json_pack("{so so sf sf so so}", "index", count_to_json(row->index), "label",
                               text_to_json(name_of(recipe, row)), "iou", row->iou, "accuracy",
                               row->accuracy, "pixels", count_to_json(row->true_pixels),
                               "predicted_pixels", count_to_json(row->predicted_pixels)));
    }
    print_json(json_pack("{sf sf sf so so so so so}", "miou", scores->miou, "pixel_accuracy",
                         scores->pixel_accuracy, "mean_accuracy", scores->mean_accuracy, "count",
                         count_to_json(scores->picture_count), "failed", count_to_json(failed),
                         "pixels", count_to_json(scores->pixels), "ignored_pixels",
                         count_to_json(scores->ignored_pixels), "classes", classes));
}

static void print_as_table(const fv_mask_scores *scores, const fv_recipe *recipe)
{
    printf("class      pixels   predicted     iou accuracy\n");
    for (size_t i = 0; i < scores->class_count; i++) {
        const fv_mask_figures *row = &scores->classes[i];
        const char *name = name_of(recipe, row);
        printf("%5zu%12" PRIu64 "%12" PRIu64 "%8.4f ", row->index, row->true_pixels,
               row->predicted_pixels, row->iou);
        print_figure(row->accuracy);
        printf("%s%s\n", name ? "  " : "", printable(name ? name : "").text);
    }
    printf("\n%zu pictures, %" PRIu64 " pixels, %" PRIu64 " more ignored\n\nmiou          ",
           scores->picture_count, scores->pixels, scores->ignored_pixels);
    print_figure(scores->miou);
    printf("\npixel_accuracy");
    print_figure(scores->pixel_accuracy);
    printf("\nmean_accuracy ");
    print_figure(scores->mean_accuracy);
    putchar('\n');
}

static void warn_of_unknown_class(const fv_mask_scores *scores, const fv_recipe *recipe)
{
    size_t known = settings.class_map ? 0 : fv_recipe_label_count(recipe);
    for (size_t i = 0; known && i < scores->class_count; i++) {
        if (scores->classes[i].index >= known && scores->classes[i].true_pixels) {
            print_warning("%s has the value %zu, but the classes are 0 to %zu; see --ignore and "
                          "--truth-map",
                          truth_path, scores->classes[i].index, known - 1);
            return;
        }
    }
}

static outcome conclude(evaluation *self, const fv_recipe *recipe)
{
    fv_mask_scores scores;
    TRY(check(fv_mask_set_score(self->set, &scores)));
    warn_of_unknown_class(&scores, recipe);
    if (json_wanted) {
        print_as_json(&scores, recipe, self->job.tally.failed);
        return SUCCESS;
    }
    print_as_table(&scores, recipe);
    if (!results_path)
        print_prediction_time(&self->job);
    return SUCCESS;
}

static outcome take(void *user, const reading *current, const fv_results *results)
{
    (void)current;
    evaluation *self = user;
    size_t place = self->places[fv_results_item(results)->index];
    return check(fv_mask_set_add(self->set, place, fv_results_tensor(results)));
}

static outcome read_masks(void *user, reading *current)
{
    evaluation *self = user;
    const fv_sources *masks = current->from->pictures;
    for (size_t i = 0; i < fv_sources_count(masks) && reading_goes_on(current); i++) {
        if (fv_mask_set_add_file(self->set, self->places[i], fv_sources_path(masks, i)))
            count_failure(current, fv_last_error());
        else
            count_success(current);
    }
    return SUCCESS;
}

static outcome add_predicted_masks(session *work)
{
    work->sources = allocate(1, sizeof *work->sources);
    work->source_count = 1;
    TRY(check(fv_sources_create(&work->sources->pictures)));
    return check(fv_sources_add_masks(work->sources->pictures, results_path));
}

static outcome measure(evaluation *self, session *work, list operands)
{
    if (results_path)
        TRY(add_predicted_masks(work));
    const fv_sources *pictures = work->sources->pictures;
    self->places = allocate(fv_sources_count(pictures), sizeof *self->places);
    TRY(check(fv_mask_set_find_pictures(self->set, pictures, !results_path, self->places)));
    TRY(keep_placed_pictures(work, self->places));
    if (!results_path) {
        TRY(session_read_model(work, operands.items[0]));
        TRY(session_create_predictor(work, FV_TASK_SEGMENT, 0));
    }
    self->job = (prediction){.take = take, .user = self};
    outcome result = results_path ? read_sources(work, read_masks, self, &self->job.tally)
                                  : predict_sources(work, &self->job);
    if (!stopped_early(work, &self->job.tally))
        TRY(conclude(self, results_path ? work->recipe : fv_predictor_recipe(work->predictor)));
    return result;
}

static outcome evaluate(session *work, list operands)
{
    evaluation self = {0};
    TRY(begin_evaluation(work, operands, results_path));
    fv_image_options image = image_settings();
    fv_mask_set_options chosen = settings;
    chosen.image = &image;
    TRY(check_flags(fv_mask_set_open(truth_path, &chosen, &self.set)));
    outcome result = measure(&self, work, operands);
    fv_mask_set_free(self.set);
    free(self.places);
    return result;
}

const command eval_segment_command = {
    .name = "eval segment",
    .operands = "(MODEL SOURCE... | --results DIR) --truth DIR",
    .max_operands = SIZE_MAX,
    .summary = "Measure a segmenter's mean IoU and pixel accuracy",
    .example = "deeplab.tflite JPEGImages/ --truth SegmentationClass/",
    .options = {options, json_options, picture_options, engine_options, recipe_options,
                head_options, tile_options, limit_options},
    .run = evaluate,
};
