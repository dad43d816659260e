/* fovea eval classify: a classifier's accuracy on labelled pictures. */
#include "command.h"
#include "interrupt.h"
#include "predict.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { IMAGENET_CLASSES = 1000, MAX_NAMED_PICTURES = 5 };

static const char *truth_path;
static const char *truth_offset;

static const option options[] = {
    {"--truth", .value = "FILE", .help = "a picture's name and its class index on each line",
     .required = true, .text = &truth_path},
    {"--truth-offset", .value = "-1|0|1", .help = "added to those indices to give the model's",
     .choice = &truth_offset},
    {0},
};

typedef struct evaluation {
    fv_truth *truth;
    int offset;
    size_t without_truth;
    fv_sources *labelled; /* the other pictures */
    size_t *classes;      /* the model's, for each of those */
    fv_accuracy accuracy;
} evaluation;

/* The number of scores for one picture, or 0 where neither the labels nor the shapes say. */
static size_t count_classes(const fv_model *model, const fv_recipe *recipe)
{
    const fv_port *scores = fv_model_output(model, 0);
    size_t labels = fv_recipe_label_count(recipe);
    if (labels || fv_model_output_count(model) != 1 || scores->rank == FV_RANK_ANY)
        return labels;
    size_t count = 1;
    for (size_t axis = scores->rank > 1; axis < scores->rank; axis++)
        count *= scores->dims[axis] > 0 ? (size_t)scores->dims[axis] : 0;
    return count;
}

/* TensorFlow's models put a background class before ImageNet's thousand; truth files do not. */
static int choose_offset(const evaluation *self, size_t classes, const fv_recipe *recipe)
{
    if (truth_offset)
        return (int)strtol(truth_offset, NULL, 10);
    const char *last_label = fv_recipe_label(recipe, IMAGENET_CLASSES);
    if (classes != IMAGENET_CLASSES + 1 || (last_label && strcasestr(last_label, "background")) ||
        fv_truth_highest_class(self->truth) >= IMAGENET_CLASSES)
        return 0;
    print_note("the first of the model's 1,001 classes is taken for the background, so 1 is added "
               "to the truth's indices; --truth-offset 0 leaves them as they are");
    return 1;
}

static outcome find_labelled(evaluation *self, const fv_sources *pictures, size_t classes)
{
    size_t count = fv_sources_count(pictures);
    self->classes = allocate(count, sizeof *self->classes);
    TRY(check(fv_sources_create(&self->labelled)));
    for (size_t i = 0; i < count; i++) {
        const char *path = fv_sources_path(pictures, i);
        size_t index = 0;
        if (!fv_truth_class(self->truth, i, &index)) {
            if (self->without_truth++ < MAX_NAMED_PICTURES)
                print_warning("%s has no class in %s", path, truth_path);
            continue;
        }
        int64_t wanted = (int64_t)index + self->offset;
        if (wanted < 0)
            return FAIL("%s: %s has class 0, which --truth-offset -1 cannot lower", truth_path,
                        path);
        if (classes && (size_t)wanted >= classes)
            return FAIL("%s: %s has class %zu, but the model's are 0 to %zu; if the file counts "
                        "from 1, give --truth-offset -1",
                        truth_path, path, (size_t)wanted, classes - 1);
        self->classes[fv_sources_count(self->labelled)] = (size_t)wanted;
        TRY(check(fv_sources_add_file(self->labelled, path)));
    }
    if (self->without_truth)
        print_warning("%zu of %zu pictures have no class and are left out", self->without_truth,
                      count);
    return SUCCESS;
}

static outcome score(void *user, const reading *current, const fv_results *results)
{
    (void)current;
    evaluation *self = user;
    fv_accuracy_add(&self->accuracy, results, self->classes[fv_results_item(results)->index]);
    return SUCCESS;
}

static void report(const evaluation *self, const prediction *job)
{
    fv_accuracy found = self->accuracy;
    double top1 = (double)found.top1 / (double)found.count;
    double top5 = (double)found.top5 / (double)found.count;
    if (json_wanted) {
        print_json(json_pack("{sf sf so so so}", "top1", top1, "top5", top5, "count",
                             count_to_json(found.count), "failed", count_to_json(job->tally.failed),
                             "without_truth", count_to_json(self->without_truth)));
        return;
    }
    printf("top1  %.4f  (%zu of %zu)\n", top1, found.top1, found.count);
    printf("top5  %.4f  (%zu of %zu)\n", top5, found.top5, found.count);
    print_prediction_time(job);
}

static outcome measure(evaluation *self, session *work, const char *model)
{
    TRY(session_read_model(work, model));
    TRY(session_create_predictor(work, FV_TASK_CLASSIFY, 5));
    const fv_recipe *recipe = fv_predictor_recipe(work->predictor);
    size_t classes = count_classes(work->model, recipe);
    self->offset = choose_offset(self, classes, recipe);
    fv_sources *all = work->sources->pictures;
    TRY(find_labelled(self, all, classes));
    work->sources->pictures = self->labelled;
    self->labelled = NULL;
    fv_sources_free(all);

    prediction job = {.take = score, .user = self};
    outcome result = predict_sources(work, &job);
    if (job.tally.done && !interrupted())
        report(self, &job);
    return result;
}

static outcome evaluate(session *work, list operands)
{
    evaluation self = {0};
    TRY(add_sources(work, operands.items + 1, operands.count - 1));
    for (size_t i = 0; i < work->source_count; i++)
        if (work->sources[i].video)
            return FAIL_USAGE("a truth file names pictures, so no SOURCE can be a video");
    TRY(check(fv_truth_read(truth_path, work->sources->pictures, &self.truth)));
    outcome result = measure(&self, work, operands.items[0]);
    fv_truth_free(self.truth);
    fv_sources_free(self.labelled);
    free(self.classes);
    return result;
}

const command eval_classify_command = {
    .name = "eval classify",
    .operands = "MODEL SOURCE... --truth FILE",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .summary = "Measure a classifier's top-1 and top-5 accuracy",
    .example = "mobilenet.onnx images/ --truth labels.txt --recipe imagenet",
    .options = {options, json_options, picture_options, engine_options, recipe_options,
                head_options, limit_options},
    .run = evaluate,
};
