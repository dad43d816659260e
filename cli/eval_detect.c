/* fovea eval detect: a detector's average precision, from a model or from saved results. */
#include "box_report.h"
#include "command.h"

#include <stdlib.h>
#include <string.h>

enum { COCO_DETECTIONS = 100, COCO_POINTS = 101 };

static const char *truth_path, *results_path, *saved_path, *curves_path, *plot_path;
static const char *protocol, *points, *threshold;
static double match_iou;
static size_t max_detections;
static fv_box_set_options settings;

static const option options[] = {
    {"--truth", .value = "PATH",
     .help = "COCO's JSON, or a folder of VOC's XML or Darknet's labels", .required = true,
     .text = &truth_path},
    {"--results", .value = "FILE", .help = "COCO results or `detect --json` lines, for no model",
     .text = &results_path},
    {"--truth-labels", .value = "FILE", .help = "the names of Darknet's or VOC's classes",
     .text = &settings.truth_labels},
    {"--class-map", .value = "RULE",
     .help = "labels, order, order-1, id, id+1, id-1, or CLASS=CATEGORY,...",
     .text = &settings.class_map},
    {"--categories", .value = "LIST", .help = "score only these, by name or id",
     .text = &settings.categories},
    {"--protocol", .value = "coco|voc|darknet", .help = "the truth's own unless given",
     .choice = &protocol},
    {"--points", .value = "11|101|all", .help = "of recall: all for voc and else 101, unless given",
     .choice = &points},
    {"--match-iou", .value = "X", .help = "for map, the counts and the curves: 0.5 unless given",
     .amount = &match_iou},
    {"--threshold", .value = "X", .help = "the least score for the counts: 0.25 unless given",
     .text = &threshold},
    {"--max-detections", .value = "N", .help = "from the model in a picture: 100 unless given",
     .count = &max_detections},
    {"--save-results", .value = "FILE", .help = "write the detections as COCO results",
     .text = &saved_path},
    {"--curves", .value = "FILE.csv", .help = "write precision and recall at each score",
     .text = &curves_path},
    {"--plot", .value = "FILE.svg", .help = "draw them", .text = &plot_path},
    {0},
};

typedef struct evaluation {
    fv_box_set *set;
    size_t *places; /* in the truth, for each picture */
    prediction job;
} evaluation;

static outcome read_flags(fv_scoring *scoring)
{
    char *end = NULL;
    scoring->threshold = strtod(threshold ? threshold : "0.25", &end);
    if (*end || !(scoring->threshold >= 0 && scoring->threshold <= 1))
        return FAIL_USAGE("--threshold takes a number from 0 to 1, not \"%s\"", threshold);
    if (match_iou > 1)
        return FAIL_USAGE("--match-iou takes a number above 0 and up to 1, not %g", match_iou);
    scoring->match_iou = match_iou ? match_iou : 0.5;
    if (results_path && max_detections)
        return FAIL_USAGE("--max-detections is for a model, and with --results none runs");
    if (plot_path && !has_extension(plot_path, ".svg"))
        return FAIL_USAGE("--plot draws SVG, so its file must end in .svg");
    return SUCCESS;
}

static void choose_protocol(const fv_box_set *set, fv_scoring *scoring)
{
    scoring->protocol = fv_box_set_protocol(set);
    for (fv_protocol named = 0; protocol && named < COUNT_OF(protocol_names); named++)
        if (!strcmp(protocol, protocol_names[named]))
            scoring->protocol = named;
    size_t usual = scoring->protocol == FV_PROTOCOL_VOC ? 0 : COCO_POINTS;
    scoring->recall_points = points ? strtoul(points, NULL, 10) : usual;
}

static outcome check_outputs(const session *work, list operands, const fv_box_set *set)
{
    const char *const paths[] = {saved_path, curves_path, plot_path};
    list inputs = {0};
    for (size_t i = 0; i < operands.count; i++)
        list_add(&inputs, operands.items[i]);
    for (size_t i = 0; fv_box_set_file(set, i); i++)
        list_add(&inputs, fv_box_set_file(set, i));
    list_add(&inputs, results_path);
    list_add(&inputs, settings.truth_labels);
    outcome result = protect_from_outputs(work, inputs, paths, COUNT_OF(paths));
    free(inputs.items);
    return result;
}

static outcome take(void *user, const reading *current, const fv_results *results)
{
    (void)current;
    evaluation *self = user;
    return check(fv_box_set_add(self->set, self->places[fv_results_item(results)->index], results));
}

/* A recipe's own threshold is for showing boxes, and would cut the curves short. */
static outcome lower_confidence(session *work)
{
    for (size_t i = 0; i < flags.recipe_settings.count; i += 2)
        if (!strcmp(flags.recipe_settings.items[i], "--confidence"))
            return SUCCESS;
    return check(fv_recipe_set(work->recipe, "confidence", "0.001", "eval detect"));
}

static outcome start_model(evaluation *self, session *work, const char *model)
{
    const fv_sources *pictures = work->sources->pictures;
    self->places = allocate(fv_sources_count(pictures), sizeof *self->places);
    TRY(check(fv_box_set_find_pictures(self->set, pictures, self->places)));
    TRY(keep_placed_pictures(work, self->places));
    TRY(session_read_model(work, model));
    TRY(lower_confidence(work));
    TRY(session_create_predictor(work, FV_TASK_DETECT,
                                 max_detections ? max_detections : COCO_DETECTIONS));
    const fv_recipe *recipe = fv_predictor_recipe(work->predictor);
    if (fv_recipe_value(recipe, "classes") && !settings.categories)
        print_warning("the classes that the model drops still count as missed; --categories leaves "
                      "them out of the score");
    return check_flags(fv_box_set_expect(self->set, recipe));
}

static outcome read_results(evaluation *self, const session *work)
{
    if (fv_recipe_label_count(work->recipe))
        TRY(check_flags(fv_box_set_expect(self->set, work->recipe)));
    return check(fv_box_set_read_results(self->set, results_path));
}

static outcome conclude(evaluation *self, const fv_scoring *scoring)
{
    fv_box_scores scores;
    TRY(check_flags(fv_box_set_finish(self->set)));
    TRY(check(fv_box_set_score(self->set, scoring, &scores)));
    report_box_scores(&scores, self->job.tally.failed);
    if (!json_wanted)
        print_prediction_time(&self->job);
    if (saved_path)
        TRY(check(fv_box_set_write_results(self->set, saved_path)));
    if (curves_path)
        TRY(check(fv_box_scores_write_curves(&scores, curves_path)));
    return plot_path ? check(fv_box_scores_write_plot(&scores, plot_path)) : SUCCESS;
}

static outcome measure(evaluation *self, session *work, list operands, fv_scoring *scoring)
{
    choose_protocol(self->set, scoring);
    TRY(check_outputs(work, operands, self->set));
    if (results_path) {
        TRY(read_results(self, work));
        return conclude(self, scoring);
    }
    TRY(start_model(self, work, operands.items[0]));
    self->job = (prediction){.take = take, .user = self};
    outcome result = predict_sources(work, &self->job);
    if (!stopped_early(work, &self->job.tally))
        TRY(conclude(self, scoring));
    return result;
}

static outcome evaluate(session *work, list operands)
{
    evaluation self = {0};
    fv_scoring scoring = {0};
    TRY(read_flags(&scoring));
    TRY(begin_evaluation(work, operands, results_path));
    TRY(check_flags(fv_box_set_read(truth_path, &settings, &self.set)));
    outcome result = measure(&self, work, operands, &scoring);
    fv_box_set_free(self.set);
    free(self.places);
    return result;
}

const command eval_detect_command = {
    .name = "eval detect",
    .operands = "(MODEL SOURCE... | --results FILE) --truth PATH",
    .max_operands = SIZE_MAX,
    .summary = "Measure a detector's average precision, as COCO, VOC or Darknet does",
    .example = "yolov4.cfg val2017/ --truth instances_val2017.json --plot curves.svg",
    .options = {options, json_options, picture_options, engine_options, recipe_options,
                head_options, box_options, tile_options, limit_options},
    .run = evaluate,
};
