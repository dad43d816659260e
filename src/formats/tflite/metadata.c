/* Fills the recipe from TFLite's metadata: a FlatBuffer inside the model's, which names files in a
 * zip archive that is appended to it. */
#include "formats/tflite/import.h"
#include "formats/ultralytics.h"

enum { ENTRY_NAME, ENTRY_BUFFER };
enum { METADATA_SUBGRAPHS = 3 };
enum { DESCRIBED_INPUTS = 2, DESCRIBED_OUTPUTS };
enum { DESCRIPTION_STEPS = 4, DESCRIPTION_FILES = 6 };
enum { STEP_KIND, STEP_OPTIONS, KIND_NORMALIZATION = 1 };
enum { NORMALIZATION_MEAN, NORMALIZATION_STD };
enum { FILE_NAME, FILE_KIND = 2, KIND_AXIS_LABELS = 2, KIND_VALUE_LABELS };

static const char origin[] = "the model's metadata";

static fv_status set_numbers(fv_recipe *recipe, const char *key, fv_flat_vector numbers)
{
    fv_phrase text = {""};
    for (size_t i = 0; i < numbers.count; i++)
        fv_phrase_append(&text, "%s%s", i ? "," : "",
                         fv_float_text(fv_flat_float_at(numbers, i)).text);
    return fv_recipe_set(recipe, key, text.text, origin);
}

static fv_status read_normalization(fv_flat_table input, fv_recipe *recipe)
{
    fv_flat_vector steps = fv_flat_tables(input, DESCRIPTION_STEPS);
    for (size_t i = 0; i < steps.count; i++) {
        fv_flat_table step = fv_flat_table_at(steps, i);
        if (fv_flat_int(step, STEP_KIND, 1, 0) != KIND_NORMALIZATION)
            continue;
        fv_flat_table options = fv_flat_child(step, STEP_OPTIONS);
        FV_TRY(set_numbers(recipe, "mean", fv_flat_numbers(options, NORMALIZATION_MEAN, 4)));
        FV_TRY(set_numbers(recipe, "std", fv_flat_numbers(options, NORMALIZATION_STD, 4)));
        return fv_recipe_set(recipe, "scale", "1", origin);
    }
    return FV_OK;
}

/* The first is in the model's own language. NULL if there is none. */
static const char *label_file_name(fv_flat_vector outputs)
{
    for (size_t i = 0; i < outputs.count; i++) {
        fv_flat_vector files = fv_flat_tables(fv_flat_table_at(outputs, i), DESCRIPTION_FILES);
        for (size_t j = 0; j < files.count; j++) {
            int64_t kind = fv_flat_int(fv_flat_table_at(files, j), FILE_KIND, 1, 0);
            if (kind == KIND_AXIS_LABELS || kind == KIND_VALUE_LABELS)
                return fv_flat_string(fv_flat_table_at(files, j), FILE_NAME);
        }
    }
    return NULL;
}

/* A line's number is its class, so only the blank lines at the end are dropped. */
static fv_status read_labels(fv_tflite_import *import, const char *name, fv_model *model)
{
    fv_bytes member;
    FV_TRY(fv_tflite_find_member(import, name, &member));
    const char *text = member.data;
    size_t size = member.size;
    if (!text) {
        fv_log(FV_LOG_NOTE, "the model's label file '%s' is missing from it, or damaged", name);
        return FV_OK;
    }
    /* Ultralytics gives all its notes as the label file. */
    if (text[0] == '{')
        return fv_ultralytics_read(text, size, origin, model);
    fv_lines lines;
    FV_TRY(fv_lines_split(&import->arena, text, size, &lines));
    while (lines.count && !lines.items[lines.count - 1].text[0])
        lines.count--;
    const char **labels = fv_arena_allocate(&import->arena, lines.count, sizeof *labels);
    if (!labels)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < lines.count; i++)
        labels[i] = lines.items[i].text;
    return lines.count ? fv_recipe_set_labels(model->recipe, labels, lines.count, origin) : FV_OK;
}

static fv_status read_description(fv_tflite_import *import, fv_flat_buffer *buffer, fv_model *model)
{
    fv_flat_vector subgraphs = fv_flat_tables(fv_flat_root(buffer), METADATA_SUBGRAPHS);
    if (!subgraphs.count)
        return FV_OK;
    fv_flat_table subgraph = fv_flat_table_at(subgraphs, 0);
    fv_flat_vector inputs = fv_flat_tables(subgraph, DESCRIBED_INPUTS);
    /* For a quantised input the numbers only say what its own scale and zero point do. */
    if (inputs.count && model->graph->input_count &&
        fv_type_is_float(model->graph->inputs[0]->type))
        FV_TRY(read_normalization(fv_flat_table_at(inputs, 0), model->recipe));
    const char *labels = label_file_name(fv_flat_tables(subgraph, DESCRIBED_OUTPUTS));
    return labels ? read_labels(import, labels, model) : FV_OK;
}

fv_status fv_tflite_read_metadata(fv_tflite_import *import, fv_flat_vector entries, fv_model *model)
{
    for (size_t i = 0; i < entries.count; i++) {
        fv_flat_table entry = fv_flat_table_at(entries, i);
        if (strcmp(fv_flat_string(entry, ENTRY_NAME), "TFLITE_METADATA") != 0)
            continue;
        fv_flat_buffer buffer =
            fv_flat_nested(fv_tflite_buffer(import, fv_flat_int(entry, ENTRY_BUFFER, 4, 0)));
        fv_status status = read_description(import, &buffer, model);
        import->file.damaged |= buffer.damaged;
        if (status)
            fv_error_prefix("its metadata");
        return status;
    }
    /* Later releases of Ultralytics append their notes, and nothing that refers to them. */
    fv_bytes notes;
    FV_TRY(fv_tflite_find_member(import, "metadata.json", &notes));
    return notes.data ? fv_ultralytics_read(notes.data, notes.size, origin, model) : FV_OK;
}
