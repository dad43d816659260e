/* A diagnosis as text and as JSON. */
#include "diagnosis.h"

#include "json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { ANSWERS_SHOWN = 5 };

static const char *const match_names[] = {[FV_MATCH_NONE] = "none",
                                          [FV_MATCH_NEAR] = "near",
                                          [FV_MATCH_CLOSE] = "close",
                                          [FV_MATCH_EXACT] = "exact"};

/* A class is a detection without a box. False for what is neither. */
static bool read_answer(const fv_results *results, size_t index, fv_detection *answer)
{
    const fv_class *named = fv_results_class(results, index);
    const fv_detection *found = fv_results_detection(results, index);
    if (named || found)
        *answer = found ? *found : (fv_detection){named->index, named->label, named->score};
    return named || found;
}

static void print_answers(const char *title, const fv_results *results)
{
    fv_detection answer;
    size_t count = fv_results_count(results);
    if (!results || (!read_answer(results, 0, &answer) && fv_results_tensor(results)))
        return;
    printf("\n%s:%s\n", title, count ? "" : " none");
    for (size_t i = 0; i < ANSWERS_SHOWN && read_answer(results, i, &answer); i++) {
        printf("  %.4f  %s", answer.score, printable(answer.label).text);
        if (fv_results_task(results) == FV_TASK_DETECT)
            printf("  at %.0f,%.0f to %.0f,%.0f", answer.box.x0, answer.box.y0, answer.box.x1,
                   answer.box.y1);
        putchar('\n');
    }
    if (count > ANSWERS_SHOWN)
        printf("  and %zu more\n", count - ANSWERS_SHOWN);
}

static void print_list(const char *title, const fv_findings *findings)
{
    if (findings->count)
        printf("\n%s:\n", title);
    for (const fv_finding *item = findings->items; item && item < findings->items + findings->count;
         item++)
        printf("  %-11s %s\n", item->key, printable(item->message).text);
}

static void print_match(const patient *files, const fv_diagnosis *diagnosis)
{
    static const char *const manners[] = {
        [FV_MATCH_NEAR] = "is the nearest, but does not reproduce the tensor",
        [FV_MATCH_CLOSE] = "reproduces the tensor closely, as with another decoder or rounding",
        [FV_MATCH_EXACT] = "reproduces the tensor exactly"};
    if (!diagnosis->found) {
        printf("No recipe makes %s from %s.\n", printable(files->tensor).text,
               printable(files->picture).text);
        return;
    }
    printf("%s %s.\n", diagnosis->flags ? "The found recipe" : "The recipe in force",
           manners[diagnosis->match]);
    printf("Error in levels of 255: %.3f on average (rms), %.2f at most.", diagnosis->error.rms,
           diagnosis->error.largest);
    if (diagnosis->flags && !isnan(diagnosis->current_error.rms))
        printf(" The recipe in force: %.3f and %.2f.", diagnosis->current_error.rms,
               diagnosis->current_error.largest);
    putchar('\n');
}

static void print_stages(const fv_diagnosis *diagnosis)
{
    printf("Self-check, on %s:\n", diagnosis->device);
    for (size_t i = 0; i < diagnosis->stage_count; i++) {
        const fv_stage *stage = &diagnosis->stages[i];
        printf("  %-11s %-8s ", stage->name, stage->agrees ? "agrees" : "DIFFERS");
        if (stage->identical)
            printf("the same bits\n");
        else
            printf("other bits: an error of %.2g, where %g is allowed\n", stage->error,
                   stage->tolerance);
    }
}

static void print_next_steps(const patient *files, const fv_diagnosis *diagnosis)
{
    const char *picture = files->picture ? files->picture : "PICTURE";
    printf("\nThis does not show that the recipe is the one that the model was trained with. For "
           "that,\nsave the input that the training code makes of a picture with numpy.save, and "
           "run\n  fovea doctor %s %s --tensor FILE.npy\n",
           printable(files->model).text, printable(picture).text);
    if (!diagnosis->stage_count)
        printf("To store a self-check that another machine can replay, run\n"
               "  fovea convert %s --check %s -o OUT.onnx\n",
               printable(files->model).text, printable(picture).text);
}

void print_diagnosis(const patient *files, const fv_diagnosis *diagnosis)
{
    if (files->tensor)
        print_match(files, diagnosis);
    else if (diagnosis->stage_count)
        print_stages(diagnosis);
    else
        printf("%s has no self-check. It was tried on %s.\n", printable(files->model).text,
               diagnosis->device);
    print_list("Findings", &diagnosis->findings);
    if (!diagnosis->findings.count)
        printf("No findings.\n");
    if (diagnosis->flags)
        printf("\nFlags to add:\n  %s\n", printable(diagnosis->flags).text);
    print_list("Notes", &diagnosis->notes);
    if (diagnosis->cost)
        printf("\nWhat it costs on this picture:\n  %s\n", printable(diagnosis->cost).text);
    if (files->picture)
        print_answers("Answers under the recipe in force", diagnosis->answers);
    print_answers("Answers under the found recipe", diagnosis->found_answers);
    if (!files->tensor && (files->picture || !diagnosis->stage_count))
        print_next_steps(files, diagnosis);
}

static json_t *answers_to_json(const fv_results *results)
{
    if (!results)
        return json_null();
    json_t *array = json_array();
    fv_detection answer;
    for (size_t i = 0; read_answer(results, i, &answer); i++) {
        json_t *item = json_pack("{so so so}", "index", count_to_json(answer.index), "label",
                                 text_to_json(answer.label), "score", number_to_json(answer.score));
        const fv_box *box = &answer.box;
        if (fv_results_task(results) == FV_TASK_DETECT)
            json_object_set_new(item, "box",
                                floats_to_json((float[]){box->x0, box->y0, box->x1, box->y1}, 4));
        json_array_append_new(array, item);
    }
    return array;
}

static json_t *findings_to_json(const fv_findings *findings, bool has_values)
{
    json_t *array = json_array();
    for (size_t i = 0; i < findings->count; i++) {
        const fv_finding *item = &findings->items[i];
        json_t *object = json_pack("{ss}", "key", item->key);
        if (has_values) {
            json_object_set_new(object, "current", text_to_json(item->current));
            json_object_set_new(object, "origin", text_to_json(item->origin));
            json_object_set_new(object, "expected", text_to_json(item->expected));
        }
        json_object_set_new(object, "message", text_to_json(item->message));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *recipe_to_json(const fv_recipe *recipe)
{
    if (!recipe)
        return json_null();
    json_t *object = json_object();
    for (size_t i = 0; fv_recipe_key(i); i++) {
        const char *key = fv_recipe_key(i), *value = fv_recipe_value(recipe, key);
        if (value && strcmp(key, "labels") != 0)
            json_object_set_new(object, key, text_to_json(value));
    }
    return object;
}

static json_t *error_to_json(fv_level_error error)
{
    if (isnan(error.rms))
        return json_null();
    return json_pack("{so so}", "rms", number_to_json(error.rms), "max",
                     number_to_json(error.largest));
}

static void add_match(json_t *line, const fv_diagnosis *diagnosis)
{
    json_object_set_new(line, "match", json_string(match_names[diagnosis->match]));
    json_object_set_new(line, "recipe", recipe_to_json(diagnosis->found));
    json_object_set_new(line, "flags", text_to_json(diagnosis->flags));
    json_object_set_new(line, "error", error_to_json(diagnosis->error));
    json_object_set_new(line, "current_error", error_to_json(diagnosis->current_error));
    json_t *cost = json_null();
    if (diagnosis->cost)
        cost = json_pack("{so so so so}", "message", text_to_json(diagnosis->cost), "output_error",
                         number_to_json(diagnosis->output_error), "current_answers",
                         answers_to_json(diagnosis->answers), "answers",
                         answers_to_json(diagnosis->found_answers));
    json_object_set_new(line, "cost", cost);
}

static void add_stages(json_t *line, const fv_diagnosis *diagnosis)
{
    json_t *stages = json_array();
    const char *first = NULL;
    bool identical = true;
    for (size_t i = 0; i < diagnosis->stage_count; i++) {
        const fv_stage *stage = &diagnosis->stages[i];
        json_array_append_new(stages, json_pack("{ss sb sb so so}", "name", stage->name, "agrees",
                                                stage->agrees, "identical", stage->identical,
                                                "error", number_to_json(stage->error), "tolerance",
                                                number_to_json(stage->tolerance)));
        first = first || stage->agrees ? first : stage->name;
        identical &= stage->identical;
    }
    json_object_set_new(line, "device", text_to_json(diagnosis->device));
    json_object_set_new(line, "stages", stages);
    json_object_set_new(line, "identical",
                        diagnosis->stage_count ? json_boolean(identical) : json_null());
    json_object_set_new(line, "first_stage", text_to_json(first));
    json_object_set_new(line, "first_layer", text_to_json(diagnosis->first_layer));
    json_object_set_new(line, "answers", answers_to_json(diagnosis->answers));
}

void print_diagnosis_as_json(const patient *files, const fv_diagnosis *diagnosis)
{
    json_t *line = json_pack("{so so sb so so so}", "model", text_to_json(files->model), "source",
                             text_to_json(files->picture), "agrees", !diagnosis->findings.count,
                             "findings", findings_to_json(&diagnosis->findings, true), "notes",
                             findings_to_json(&diagnosis->notes, false), "current_recipe",
                             recipe_to_json(diagnosis->current));
    (files->tensor ? add_match : add_stages)(line, diagnosis);
    print_json(line);
}
