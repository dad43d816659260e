/* Reading a saved tracker, which may be damaged. */
#include "track/state.h"

#include "base/base64.h"
#include "base/memory.h"
#include "recipe/json_text.h"
#include "track/tracker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { OBJECT_KEYS = 12 }; /* without the label */

#define DAMAGED(...) FV_FAIL(FV_ERROR_FORMAT, "the saved tracker is damaged: " __VA_ARGS__)

static fv_status refuse_unpacked(const char *what, const json_error_t *error)
{
    if (json_error_code(error) == json_error_out_of_memory)
        return FV_FAIL_MEMORY();
    return DAMAGED("%s%s", what, error->text);
}

static fv_status read_motion(json_t *axes, fv_motion *motion)
{
    json_error_t error;
    for (size_t i = 0; i < FV_AXIS_COUNT; i++) {
        fv_axis *axis = &motion->axes[i];
        if (json_unpack_ex(json_array_get(axes, i), &error, JSON_STRICT, "[FFFFF]", &axis->position,
                           &axis->velocity, &axis->variance, &axis->covariance,
                           &axis->velocity_variance))
            return refuse_unpacked("a motion: ", &error);
    }
    return FV_OK;
}

static fv_status read_look(const char *text, size_t length, fv_arena *arena, fv_gallery *gallery)
{
    fv_bytes bytes;
    FV_TRY(fv_base64_decode(arena, text ? text : "", &bytes));
    if (!length || bytes.size != length * sizeof(float))
        return DAMAGED("a look has %zu bytes for %zu features", bytes.size, length);
    if (!(fabsf(fv_look_distance(bytes.data, bytes.data, length)) < 0.01F))
        return DAMAGED("a look is not of unit length");
    FV_TRY(fv_gallery_reserve(gallery, length, FV_MAX_BUDGET));
    fv_gallery_add(gallery, bytes.data, length);
    return FV_OK;
}

static fv_status read_looks(json_t *looks, size_t length, fv_gallery *gallery)
{
    fv_arena arena = {0};
    fv_status status = json_is_array(looks) ? FV_OK : DAMAGED("the looks are no list");
    for (size_t i = 0; i < json_array_size(looks) && !status; i++)
        status = read_look(json_string_value(json_array_get(looks, i)), length, &arena, gallery);
    fv_arena_clear(&arena);
    return status;
}

static fv_status read_object(json_t *saved, fv_tracker *tracker)
{
    json_int_t id, class_index, age, hits, missed, look_age;
    int is_confirmed, was_contested;
    const char *label = NULL;
    double score, x0, y0, x1, y1;
    json_t *motion, *looks;
    json_error_t error;
    if (json_unpack_ex(saved, &error, 0, "{sI sI s?s sb sb sI sI sI sI sF s[FFFF] so so}", "id",
                       &id, "class", &class_index, "label", &label, "confirmed", &is_confirmed,
                       "contested", &was_contested, "age", &age, "hits", &hits, "missed", &missed,
                       "look_age", &look_age, "score", &score, "seen", &x0, &y0, &x1, &y1, "motion",
                       &motion, "looks", &looks))
        return refuse_unpacked("an object: ", &error);
    /* JSON_STRICT would blame a key when it lacks the memory to note it. */
    if (json_object_size(saved) != (size_t)OBJECT_KEYS + (label != NULL))
        return DAMAGED("an object has a key that does not belong there");
    if (id < 0 || (uint64_t)id > tracker->state.last_id)
        return DAMAGED("an object has the id %jd, which was never given", (intmax_t)id);
    if (hits < 1 || missed < 0 || age < missed || look_age < 0)
        return DAMAGED("the object %jd has counts that cannot be", (intmax_t)id);
    fv_object *object = fv_tracker_add_object(tracker);
    if (!object)
        return FV_ERROR_MEMORY;
    *object = (fv_object){
        .id = (uint64_t)id,
        .class_index = (size_t)class_index,
        .label = label ? fv_string_copy(label) : NULL,
        .seen = {(float)x0, (float)y0, (float)x1, (float)y1},
        .score = (float)score,
        .age = (uint64_t)age,
        .hits = (uint64_t)hits,
        .missed = (uint64_t)missed,
        .look_age = (uint64_t)look_age,
        .is_confirmed = is_confirmed,
        .was_contested = was_contested,
    };
    if (label && !object->label)
        return FV_ERROR_MEMORY;
    FV_TRY(read_motion(motion, &object->motion));
    return read_looks(looks, tracker->look_length, &object->gallery);
}

static int by_rising_id(const void *first, const void *second)
{
    uint64_t left = *(const uint64_t *)first, right = *(const uint64_t *)second;
    return (left > right) - (left < right);
}

static fv_status check_ids_differ(const fv_tracker *tracker)
{
    uint64_t *ids = fv_allocate(tracker->object_count, sizeof *ids), repeated = 0;
    if (!ids)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < tracker->object_count; i++)
        ids[i] = tracker->objects[i].id;
    qsort(ids, tracker->object_count, sizeof *ids, by_rising_id);
    for (size_t i = 1; i < tracker->object_count && !repeated; i++)
        repeated = ids[i] == ids[i - 1] ? ids[i] : 0;
    fv_free(ids);
    return repeated ? DAMAGED("two objects have the id %ju", (uintmax_t)repeated) : FV_OK;
}

static fv_status read_parameters(json_t *parameters, fv_tracker *tracker)
{
    if (!json_is_object(parameters))
        return DAMAGED("the parameters are no object");
    for (void *at = json_object_iter(parameters); at; at = json_object_iter_next(parameters, at)) {
        const json_t *value = json_object_iter_value(at);
        if (fv_tracker_set(tracker, json_object_iter_key(at),
                           json_is_number(value) ? json_number_value(value) : NAN))
            return DAMAGED("%s", fv_last_error());
    }
    return FV_OK;
}

static fv_status read_picture(const json_t *saved, fv_image **picture)
{
    if (json_is_null(saved))
        return FV_OK;
    fv_arena arena = {0};
    fv_bytes png;
    fv_status status =
        fv_base64_decode(&arena, json_is_string(saved) ? json_string_value(saved) : "", &png);
    if (!status && (status = fv_image_read_memory(png.data, png.size, NULL, picture)))
        fv_error_prefix("the saved tracker's previous frame");
    fv_arena_clear(&arena);
    return status;
}

static fv_status check_version(json_t *root)
{
    const char *format = json_string_value(json_object_get(root, "format"));
    json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (!format || strcmp(format, FV_STATE_FORMAT) != 0 || version < 1)
        return FV_FAIL(FV_ERROR_FORMAT, "this JSON is not a saved tracker");
    if (version > FV_STATE_VERSION)
        return FV_FAIL(FV_ERROR_UNSUPPORTED,
                       "the tracker was saved in version %jd, and Fovea %s reads up to %d",
                       (intmax_t)version, FV_VERSION, FV_STATE_VERSION);
    return FV_OK;
}

/* Leaves in `*made` what the caller frees, after a failure too. */
static fv_status read_tracker(json_t *root, fv_tracker **made)
{
    FV_TRY(check_version(root));
    const char *kind;
    json_int_t frames, last_id, embeddings, look_length, own_count, other_count;
    double own, other;
    json_t *parameters, *objects, *previous;
    json_error_t error;
    if (json_unpack_ex(root, &error, 0, "{ss so sI sI sI sI s[FI] s[FI] so so}", "kind", &kind,
                       "parameters", &parameters, "frames", &frames, "last_id", &last_id,
                       "embeddings", &embeddings, "look_length", &look_length, "own_distance", &own,
                       &own_count, "other_distance", &other, &other_count, "objects", &objects,
                       "previous_frame", &previous))
        return refuse_unpacked("", &error);
    if ((frames | last_id | embeddings | look_length | own_count | other_count) < 0 ||
        look_length > FV_MAX_FEATURES || !json_is_array(objects))
        return DAMAGED("it has counts that cannot be");
    fv_status status = fv_tracker_create(kind, made);
    if (status)
        return status == FV_ERROR_ARGUMENT ? FV_FAIL(FV_ERROR_UNSUPPORTED, "%s", fv_last_error())
                                           : status;
    fv_tracker *tracker = *made;
    tracker->state = (fv_tracker_state){tracker->state.kind, (uint64_t)frames, (uint64_t)last_id,
                                        (uint64_t)embeddings};
    tracker->look_length = (size_t)look_length;
    tracker->likeness =
        (fv_likeness_scale){{own, (uint64_t)own_count}, {other, (uint64_t)other_count}};
    FV_TRY(read_parameters(parameters, tracker));
    for (size_t i = 0; i < json_array_size(objects); i++)
        FV_TRY(read_object(json_array_get(objects, i), tracker));
    FV_TRY(check_ids_differ(tracker));
    return read_picture(previous, &tracker->previous);
}

fv_status fv_tracker_read_memory(const void *data, size_t size, fv_tracker **tracker)
{
    *tracker = NULL;
    json_t *root;
    fv_status status = fv_json_parse(data, size, JSON_REJECT_DUPLICATES, &root);
    if (status == FV_ERROR_FORMAT)
        fv_error_prefix("this is not a saved tracker, or not all of one");
    if (!status)
        status = read_tracker(root, tracker);
    json_decref(root);
    if (status) {
        fv_tracker_free(*tracker);
        *tracker = NULL;
    }
    return status;
}

fv_status fv_tracker_read(const char *path, fv_tracker **tracker)
{
    *tracker = NULL;
    fv_mapping file;
    FV_TRY(fv_file_map(path, &file));
    fv_status status = fv_tracker_read_memory(file.data, file.size, tracker);
    fv_file_unmap(&file);
    if (status)
        fv_error_prefix("%s", path);
    return status;
}
