/* Saving a tracker as JSON. Its numbers have the digits to read back exactly. */
#include "track/state.h"

#include "base/base64.h"
#include "tensor/tensor.h"
#include "track/tracker.h"

#include <jansson.h>

/* Each function that makes a value gives NULL when it cannot, and so then does its caller. */

static json_t *appended(json_t *array, json_t *value)
{
    if (!json_array_append_new(array, value))
        return array;
    json_decref(array);
    return NULL;
}

static json_t *bytes_to_json(fv_bytes bytes)
{
    fv_arena arena = {0};
    json_t *value = json_string_nocheck(fv_base64_encode(&arena, bytes));
    fv_arena_clear(&arena);
    return value;
}

static json_t *object_to_json(const fv_object *object, size_t look_length)
{
    json_t *motion = json_array(), *looks = json_array();
    for (int i = 0; i < FV_AXIS_COUNT; i++) {
        const fv_axis *axis = &object->motion.axes[i];
        motion =
            appended(motion, json_pack("[fffff]", axis->position, axis->velocity, axis->variance,
                                       axis->covariance, axis->velocity_variance));
    }
    for (size_t i = 0; i < object->gallery.count; i++) {
        const float *look = fv_gallery_look(&object->gallery, i, look_length);
        looks = appended(looks, bytes_to_json((fv_bytes){look, look_length * sizeof *look}));
    }
    const fv_box *seen = &object->seen;
    return json_pack("{sI sI ss* sb sb sI sI sI sI sf s[ffff] so so}", "id", (json_int_t)object->id,
                     "class", (json_int_t)object->class_index, "label", object->label, "confirmed",
                     object->is_confirmed, "contested", object->was_contested, "age",
                     (json_int_t)object->age, "hits", (json_int_t)object->hits, "missed",
                     (json_int_t)object->missed, "look_age", (json_int_t)object->look_age, "score",
                     object->score, "seen", seen->x0, seen->y0, seen->x1, seen->y1, "motion",
                     motion, "looks", looks);
}

static json_t *parameters_to_json(const fv_tracker *tracker)
{
    json_t *parameters = json_object();
    const char *key;
    double value;
    for (size_t i = 0; (key = fv_tracker_key(tracker, i)); i++) {
        if (fv_tracker_get(tracker, key, &value) ||
            json_object_set_new(parameters, key, json_real(value))) {
            json_decref(parameters);
            return NULL;
        }
    }
    return parameters;
}

static json_t *picture_to_json(const fv_image *picture)
{
    fv_tensor *png = NULL;
    if (!picture || fv_image_encode(picture, FV_ENCODING_PNG, NULL, &png))
        return picture ? NULL : json_null();
    json_t *value = bytes_to_json((fv_bytes){fv_tensor_data(png), fv_tensor_byte_size(png)});
    fv_tensor_free(png);
    return value;
}

static json_t *tracker_to_json(const fv_tracker *tracker)
{
    json_t *objects = json_array();
    for (size_t i = 0; i < tracker->object_count; i++)
        objects = appended(objects, object_to_json(&tracker->objects[i], tracker->look_length));
    const fv_tracker_state *state = &tracker->state;
    const fv_running_mean *own = &tracker->likeness.own, *other = &tracker->likeness.other;
    return json_pack(
        "{ss si ss so sI sI sI sI s[fI] s[fI] so so}", "format", FV_STATE_FORMAT, "version",
        FV_STATE_VERSION, "kind", state->kind, "parameters", parameters_to_json(tracker), "frames",
        (json_int_t)state->frame_count, "last_id", (json_int_t)state->last_id, "embeddings",
        (json_int_t)state->embedding_count, "look_length", (json_int_t)tracker->look_length,
        "own_distance", own->mean, (json_int_t)own->count, "other_distance", other->mean,
        (json_int_t)other->count, "objects", objects, "previous_frame",
        picture_to_json(tracker->previous));
}

fv_status fv_tracker_encode(const fv_tracker *tracker, fv_tensor **bytes)
{
    *bytes = NULL;
    json_t *root = tracker_to_json(tracker);
    size_t size = root ? json_dumpb(root, NULL, 0, JSON_COMPACT) : 0;
    fv_status status =
        size ? fv_tensor_zeros(FV_TYPE_U8, &FV_SHAPE((int64_t)size), bytes) : FV_FAIL_MEMORY();
    if (!status && json_dumpb(root, fv_tensor_data(*bytes), size, JSON_COMPACT) != size) {
        fv_tensor_free(*bytes);
        *bytes = NULL;
        status = FV_FAIL_MEMORY();
    }
    json_decref(root);
    return status;
}

fv_status fv_tracker_write(const fv_tracker *tracker, const char *path)
{
    fv_tensor *bytes;
    FV_TRY(fv_tracker_encode(tracker, &bytes));
    fv_status status =
        fv_file_update(path, &(fv_bytes){fv_tensor_data(bytes), fv_tensor_byte_size(bytes)}, 1);
    fv_tensor_free(bytes);
    return status;
}
