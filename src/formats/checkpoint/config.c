/* The JSON files of a checkpoint. */
#include "formats/checkpoint/config.h"

#include "base/file.h"
#include "recipe/json_text.h"

#include <string.h>

/* The limit that safetensors sets for its header. */
enum { MAX_JSON_BYTES = 100000000 };

static bool begins_with(const void *data, size_t size, const char *text)
{
    return size >= strlen(text) && memcmp(data, text, strlen(text)) == 0;
}

fv_status fv_refuse_lfs_pointer(const void *data, size_t size)
{
    if (begins_with(data, size, "version https://git-lfs"))
        return FV_FAIL(FV_ERROR_FORMAT, "this is a Git LFS pointer, not the file itself; run "
                                        "'git lfs pull' in its folder");
    return FV_OK;
}

static void release_json(void *json)
{
    json_decref(json);
}

fv_status fv_config_parse(fv_arena *arena, const void *text, size_t size, json_t **object)
{
    if (size > MAX_JSON_BYTES)
        return FV_FAIL(FV_ERROR_LIMIT, "%zu bytes of JSON are past the limit of 100 MB", size);
    json_t *json;
    FV_TRY(fv_json_parse(text, size, JSON_REJECT_DUPLICATES, &json));
    FV_TRY(fv_arena_defer(arena, release_json, json));
    if (!json_is_object(json))
        return FV_FAIL(FV_ERROR_FORMAT, "expected a JSON object, found a list");
    *object = json;
    return FV_OK;
}

fv_status fv_config_read(fv_arena *arena, const char *folder, const char *name, json_t **object)
{
    *object = NULL;
    const char *path = fv_arena_format(arena, "%s/%s", folder, name);
    if (!path)
        return FV_ERROR_MEMORY;
    if (fv_path_probe(path) == FV_PATH_MISSING)
        return FV_OK;
    fv_mapping file;
    FV_TRY(fv_file_map(path, &file));
    fv_status status = fv_refuse_lfs_pointer(file.data, file.size);
    if (!status)
        status = fv_config_parse(arena, file.data, file.size, object);
    fv_file_unmap(&file);
    return fv_config_blame(name, status);
}

fv_status fv_config_refuse(fv_status status, const char *key, const json_t *value,
                           const char *expected)
{
    char text[80] = "";
    size_t length = json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY);
    const char *found = length < sizeof text ? text : "something else";
    return FV_FAIL(status, "%s is %s: expected %s", key, value ? found : "missing", expected);
}

json_t *fv_config_get(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

fv_status fv_config_flag(const json_t *object, const char *key, bool *value)
{
    const json_t *found = fv_config_get(object, key);
    if (!found)
        return FV_OK;
    if (!json_is_boolean(found))
        return fv_config_refuse(FV_ERROR_FORMAT, key, found, "true or false");
    *value = json_is_true(found);
    return FV_OK;
}

fv_status fv_config_text(const json_t *object, const char *key, const char **value)
{
    const json_t *found = fv_config_get(object, key);
    if (!found)
        return FV_OK;
    if (!json_is_string(found))
        return fv_config_refuse(FV_ERROR_FORMAT, key, found, "a string");
    *value = json_string_value(found);
    return FV_OK;
}

fv_status fv_config_positive(const json_t *object, const char *key, double *value)
{
    const json_t *found = fv_config_get(object, key);
    if (!found)
        return FV_OK;
    if (json_number_value(found) <= 0)
        return fv_config_refuse(FV_ERROR_FORMAT, key, found, "a positive number");
    *value = json_number_value(found);
    return FV_OK;
}

fv_status fv_config_object(const json_t *object, const char *key, json_t **value)
{
    json_t *found = fv_config_get(object, key);
    if (!found)
        return FV_OK;
    if (!json_is_object(found))
        return fv_config_refuse(FV_ERROR_FORMAT, key, found, "an object");
    *value = found;
    return FV_OK;
}
