/* Statuses, and a digest of results. */
#include "outcome.h"

#include "base/file.h"

#include <string.h>

fv_status note_status(outcome *result, fv_status status, bool is_repeatable)
{
    result->status = status;
    result->is_repeatable = is_repeatable;
    result->cause = (fv_phrase){""};
    size_t length = strlen(fv_last_error()), room = sizeof result->cause.text - 1;
    fv_phrase_append(&result->cause, "%s", fv_last_error() + (length > room ? length - room : 0));
    /* So that a failure without a message cannot show an earlier one. */
    fv_error_set("%s", "");
    return status;
}

void note_bytes(outcome *result, const void *data, size_t size)
{
    for (size_t i = 0; i < size && !result->status; i++)
        result->digest = (result->digest + ((const uint8_t *)data)[i] + 1) * 0x100000001b3;
}

void note_text(outcome *result, const char *text)
{
    note_bytes(result, text ? text : "", text ? strlen(text) + 1 : 0);
}

void note_tensor(outcome *result, const fv_tensor *tensor)
{
    if (result->status || !tensor)
        return;
    note_bytes(result, fv_tensor_dims(tensor), fv_tensor_rank(tensor) * sizeof(int64_t));
    note_bytes(result, fv_tensor_data(tensor), fv_tensor_byte_size(tensor));
}

void note_recipe(outcome *result, const fv_recipe *recipe)
{
    if (result->status)
        return;
    for (size_t i = 0; fv_recipe_key(i); i++)
        note_text(result, fv_recipe_value(recipe, fv_recipe_key(i)));
    for (size_t i = 0; i < fv_recipe_label_count(recipe); i++)
        note_text(result, fv_recipe_label(recipe, i));
}

void note_file(outcome *result, const char *path)
{
    fv_mapping file = {0};
    STEP(result, fv_file_map(path, &file));
    note_bytes(result, file.data, file.size);
    fv_file_unmap(&file);
}

static void note_answer(outcome *result, const char *label, float score)
{
    note_text(result, label);
    note_bytes(result, &score, sizeof score);
}

void take_results(outcome *result, fv_results **results)
{
    if (!*results)
        return;
    note_tensor(result, fv_results_tensor(*results));
    for (size_t i = 0; i < fv_results_count(*results); i++) {
        const fv_class *answer = fv_results_class(*results, i);
        const fv_detection *found = fv_results_detection(*results, i);
        if (answer)
            note_answer(result, answer->label, answer->score);
        if (found) {
            note_answer(result, found->label, found->score);
            note_bytes(result, &found->box, sizeof found->box);
        }
    }
    fv_results_free(*results);
    *results = NULL;
}
