/* fovea classify: the likeliest classes of each picture. */
#include "command.h"
#include "predict.h"

#include <stdio.h>

static size_t top = 5;

static const option options[] = {
    {"--top", .value = "N", .help = "classes to show: 5 unless given", .count = &top},
    {0},
};

static outcome print_as_json(void *unused, const reading *current, const fv_results *results)
{
    (void)unused;
    json_t *classes = json_array();
    for (size_t i = 0; i < fv_results_count(results); i++) {
        const fv_class *answer = fv_results_class(results, i);
        json_array_append_new(classes,
                              json_pack("{so so so}", "index", count_to_json(answer->index),
                                        "label", text_to_json(answer->label), "score",
                                        number_to_json(answer->score)));
    }
    json_t *line = item_to_json(current, fv_results_item(results));
    json_object_set_new(line, "classes", classes);
    print_json(line);
    return SUCCESS;
}

static outcome print_as_text(void *unused, const reading *current, const fv_results *results)
{
    (void)unused;
    print_item_name(current, fv_results_item(results));
    putchar('\n');
    for (size_t i = 0; i < fv_results_count(results); i++) {
        const fv_class *answer = fv_results_class(results, i);
        printf("  %.4f  %4zu  %s\n", answer->score, answer->index, printable(answer->label).text);
    }
    return SUCCESS;
}

static outcome classify(session *work, list operands)
{
    /* Sources first: a mistyped folder should not wait for a download. */
    outcome listed = add_sources(work, operands.items + 1, operands.count - 1);
    if (!work->source_count)
        return listed;
    TRY(session_read_model(work, operands.items[0]));
    TRY(session_create_predictor(work, FV_TASK_CLASSIFY, top));

    prediction job = {.take = json_wanted ? print_as_json : print_as_text};
    outcome predicted = predict_sources(work, &job);
    if (!json_wanted)
        print_prediction_time(&job);
    return predicted ? predicted : listed;
}

const command classify_command = {
    .name = "classify",
    .operands = "MODEL SOURCE...",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .summary = "Name what each picture or frame shows",
    .example = "hf:microsoft/resnet-50 photo.jpg",
    .options = {options, json_options, picture_options, video_options, engine_options,
                recipe_options, head_options, limit_options},
    .run = classify,
};
