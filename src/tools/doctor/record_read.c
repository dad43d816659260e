/* Reading a stored record. Unknown members are passed over, so a later release may add some. */
#include "base/base64.h"
#include "recipe/json_text.h"
#include "recipe/keys.h"
#include "tools/doctor/record.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_TEXT = 1 << 20, DIGEST_DIGITS = 16 };

static bool read_digest(const json_t *value, uint64_t *digest)
{
    const char *text = json_string_value(value);
    if (!text || strspn(text, "0123456789abcdef") != DIGEST_DIGITS || text[DIGEST_DIGITS])
        return false;
    *digest = strtoull(text, NULL, 16);
    return true;
}

static bool read_count(const json_t *value, int64_t most, int64_t *count)
{
    *count = json_integer_value(value);
    return json_is_integer(value) && *count >= 0 && *count <= most;
}

/* The list's items from `first` to its end, of which there must be `count`. */
static bool read_reals(const json_t *list, size_t first, size_t count, double *numbers)
{
    bool good = json_array_size(list) == first + count;
    for (size_t i = 0; good && i < count; i++) {
        good = json_is_number(json_array_get(list, first + i));
        numbers[i] = json_number_value(json_array_get(list, first + i));
    }
    return good;
}

static bool read_length(const json_t *value, double *length)
{
    *length = json_number_value(value);
    return json_is_number(value) && *length >= 0;
}

static bool read_print(const json_t *object, fv_fingerprint *print)
{
    const json_t *shape = json_object_get(object, "shape");
    if (!json_is_array(shape) || json_array_size(shape) > FV_MAX_RANK)
        return false;
    print->shape.rank = (int)json_array_size(shape);
    for (int axis = 0; axis < print->shape.rank; axis++)
        if (!read_count(json_array_get(shape, (size_t)axis), INT64_MAX, &print->shape.dims[axis]))
            return false;
    print->sum_count = FV_MOST_SUMS;
    return read_digest(json_object_get(object, "digest"), &print->digest) &&
           read_count(json_object_get(object, "non_finite"), INT64_MAX, &print->non_finite) &&
           read_length(json_object_get(object, "length"), &print->length) &&
           read_reals(json_object_get(object, "sums"), 0, FV_MOST_SUMS, print->sums);
}

static bool read_layers(const json_t *list, fv_record *record)
{
    if (!json_is_array(list) || json_array_size(list) > FV_RECORD_LAYERS)
        return false;
    for (; record->layer_count < json_array_size(list); record->layer_count++) {
        const json_t *row = json_array_get(list, record->layer_count);
        fv_layer_record *layer = &record->layers[record->layer_count];
        int64_t id;
        if (!read_count(json_array_get(row, 0), UINT32_MAX, &id) ||
            !read_count(json_array_get(row, 1), INT64_MAX, &layer->print.non_finite) ||
            !read_length(json_array_get(row, 2), &layer->print.length) ||
            !read_reals(row, 3, FV_LAYER_SUMS, layer->print.sums))
            return false;
        layer->id = (uint32_t)id;
        layer->print.sum_count = FV_LAYER_SUMS;
    }
    return true;
}

static bool read_outputs(const json_t *list, fv_record *record)
{
    record->output_count = json_array_size(list);
    bool good = record->output_count && record->output_count <= FV_RECORD_OUTPUTS;
    for (size_t i = 0; good && i < record->output_count; i++)
        good = read_print(json_array_get(list, i), &record->outputs[i]);
    return good;
}

static bool read_answers(const json_t *list, fv_record *record)
{
    if (!json_is_array(list) || json_array_size(list) > FV_RECORD_ANSWERS)
        return false;
    for (; record->answer_count < json_array_size(list); record->answer_count++) {
        const json_t *row = json_array_get(list, record->answer_count);
        int64_t index;
        double rest[5] = {0};
        if (!read_count(json_array_get(row, 0), INT64_MAX, &index) ||
            !read_reals(row, 1, record->task == FV_TASK_DETECT ? 5 : 1, rest))
            return false;
        record->answers[record->answer_count] =
            (fv_answer_record){(uint64_t)index, rest[0], {rest[1], rest[2], rest[3], rest[4]}};
    }
    return true;
}

/* A key that this release lacks keeps the model itself from loading, unless it was a guess. */
static bool read_settings(json_t *object, fv_record *record)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        fv_key key = fv_key_from_name(json_object_iter_key(at));
        const char *text = json_string_value(json_object_iter_value(at));
        if (!text)
            return false;
        if (key < FV_KEY_COUNT)
            record->settings[key] = text;
    }
    return json_is_object(object);
}

static fv_status require(bool good, const char *member)
{
    return good ? FV_OK
                : FV_FAIL(FV_ERROR_FORMAT, "the self-check is damaged: '%s' is missing or wrong",
                          member);
}

static fv_status read_picture(fv_arena *arena, const json_t *root, fv_record *record)
{
    uint64_t digest;
    const char *text = json_string_value(json_object_get(root, "picture"));
    FV_TRY(
        require(read_digest(json_object_get(root, "picture_digest"), &digest), "picture_digest"));
    FV_TRY(fv_base64_decode(arena, text ? text : "", &record->picture));
    return require(fv_digest(record->picture) == digest, "picture");
}

static fv_status read_members(const json_t *root, fv_record *record)
{
    record->release = json_string_value(json_object_get(root, "fovea"));
    record->device = json_string_value(json_object_get(root, "device"));
    FV_TRY(require(record->release, "fovea"));
    FV_TRY(require(record->device, "device"));
    FV_TRY(require(read_settings(json_object_get(root, "recipe"), record), "recipe"));
    FV_TRY(require(read_digest(json_object_get(root, "weights"), &record->weights), "weights"));
    FV_TRY(require(read_print(json_object_get(root, "pixels"), &record->pixels), "pixels"));
    FV_TRY(require(read_print(json_object_get(root, "input"), &record->input), "input"));
    FV_TRY(require(read_layers(json_object_get(root, "layers"), record), "layers"));
    FV_TRY(require(read_outputs(json_object_get(root, "outputs"), record), "outputs"));
    int64_t task;
    FV_TRY(require(read_count(json_object_get(root, "task"), UINT8_MAX, &task), "task"));
    record->task = (fv_task_kind)task;
    FV_TRY(require(read_answers(json_object_get(root, "answers"), record), "answers"));
    FV_TRY(require(read_digest(json_object_get(root, "answers_digest"), &record->answers_digest),
                   "answers_digest"));
    const json_t *map = json_object_get(root, "map");
    return require(json_is_null(map) || read_print(map, &record->map), "map");
}

static void release_json(void *root)
{
    json_decref(root);
}

fv_status fv_record_from_text(fv_arena *arena, const char *text, fv_record *record)
{
    *record =
        (fv_record){.layers = fv_arena_allocate(arena, FV_RECORD_LAYERS, sizeof *record->layers)};
    if (!record->layers)
        return FV_ERROR_MEMORY;
    if (strlen(text) > LONGEST_TEXT)
        return FV_FAIL(FV_ERROR_LIMIT, "the self-check is damaged: it is over 1 MiB long");
    json_t *root;
    fv_status status = fv_json_parse(text, strlen(text), JSON_REJECT_DUPLICATES, &root);
    if (status == FV_ERROR_FORMAT)
        fv_error_prefix("the self-check is damaged");
    if (status)
        return status;
    FV_TRY(fv_arena_defer(arena, release_json, root));
    int64_t version;
    FV_TRY(require(read_count(json_object_get(root, "version"), INT32_MAX, &version) && version,
                   "version"));
    if (version > FV_RECORD_VERSION)
        return FV_FAIL(FV_ERROR_UNSUPPORTED,
                       "the self-check is of version %d, and Fovea %s reads %d", (int)version,
                       FV_VERSION, FV_RECORD_VERSION);
    FV_TRY(read_picture(arena, root, record));
    return read_members(root, record);
}
