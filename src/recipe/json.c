/* Recipes as JSON: an object with "version" and the keys that are set. */
#include "recipe/recipe.h"

#include "base/file.h"
#include "base/memory.h"
#include "recipe/camera.h"
#include "recipe/json_text.h"
#include "recipe/keys.h"
#include "recipe/labels.h"

#include <math.h>
#include <string.h>

enum {
    VERSION = 1,
    MAX_FILE_BYTES = 64 << 20,
    /* Any decimal of this many digits comes back from a double as it was typed. */
    REAL_DIGITS = 15
};

typedef struct json_source {
    const char *origin;
    const char *path; /* NULL for text in memory */
} json_source;

/* The text is NULL after a failure. */
static char *dump(fv_arena *arena, const json_t *value, size_t flags)
{
    flags |= JSON_ENCODE_ANY | JSON_REAL_PRECISION(REAL_DIGITS);
    size_t size = json_dumpb(value, NULL, 0, flags);
    char *text = fv_arena_allocate(arena, size + 1, 1);
    if (text && (!size || json_dumpb(value, text, size, flags) != size)) {
        fv_error_set("out of memory");
        return NULL;
    }
    return text;
}

static fv_status read_label_list(fv_recipe *recipe, const json_t *list, const char *origin)
{
    size_t count = json_array_size(list);
    const char **labels = fv_arena_allocate(&recipe->arena, count, sizeof *labels);
    if (!labels)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        labels[i] = json_string_value(json_array_get(list, i));
    return fv_recipe_set_labels(recipe, labels, count, origin);
}

static fv_status read_file_beside(fv_recipe *recipe, fv_key key, const char *name,
                                  const json_source *source)
{
    char *path = name[0] == '/' ? fv_string_copy(name) : fv_path_beside(source->path, name);
    fv_status status =
        path ? fv_recipe_set(recipe, fv_recipe_key(key), path, path) : FV_ERROR_MEMORY;
    fv_free(path);
    return status;
}

static fv_status read_labels(fv_recipe *recipe, const json_t *value, const json_source *source)
{
    if (json_is_array(value))
        return read_label_list(recipe, value, source->origin);
    const char *name = json_string_value(value);
    if (!name || !source->path)
        return FV_FAIL(FV_ERROR_FORMAT, "labels: expected a list of strings%s",
                       source->path ? " or a file's name" : "");
    if (fv_labels_are_built_in(name))
        return fv_recipe_set(recipe, "labels", name, source->origin);
    return read_file_beside(recipe, FV_KEY_LABELS, name, source);
}

static fv_status read_member(fv_recipe *recipe, const char *name, const json_t *value,
                             const json_source *source)
{
    fv_key key;
    FV_TRY(fv_key_find(name, &key));
    if (fv_recipe_has(recipe, key))
        return FV_FAIL(FV_ERROR_FORMAT, "the key '%s' is given twice", fv_recipe_key(key));
    if (json_is_null(value))
        return FV_FAIL(FV_ERROR_FORMAT, "%s: null is no value; leave the key out", name);
    if (key == FV_KEY_LABELS)
        return read_labels(recipe, value, source);
    const char *string = json_string_value(value);
    if (key == FV_KEY_CAMERA && string && !fv_camera_is_numbers(string))
        return source->path ? read_file_beside(recipe, key, string, source)
                            : FV_FAIL(FV_ERROR_FORMAT, "camera: expected a list of numbers");
    /* Numbers and lists of them are spelt as on the command line, so one parser reads both. */
    const char *text = string ? string : dump(&recipe->arena, value, 0);
    return text ? fv_recipe_set(recipe, name, text, source->origin) : FV_ERROR_MEMORY;
}

static fv_status read_object(fv_recipe *recipe, json_t *object, const json_source *source)
{
    if (!json_is_object(object))
        return FV_FAIL(FV_ERROR_FORMAT, "expected a JSON object, found a list");
    const json_t *version = json_object_get(object, "version");
    if (version && json_number_value(version) > VERSION)
        return FV_FAIL(FV_ERROR_UNSUPPORTED,
                       "this recipe is of version %.0f, and Fovea %s reads %d",
                       ceil(json_number_value(version)), FV_VERSION, VERSION);
    if (version && json_number_value(version) != VERSION)
        return FV_FAIL(FV_ERROR_FORMAT, "version: expected the number %d", VERSION);

    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const json_t *value = json_object_iter_value(at);
        if (value == version)
            continue;
        fv_status status = read_member(recipe, json_object_iter_key(at), value, source);
        if (status)
            return status == FV_ERROR_ARGUMENT ? FV_ERROR_FORMAT : status;
    }
    return FV_OK;
}

static fv_status read_text(fv_recipe *recipe, const char *text, size_t size,
                           const json_source *source)
{
    if (size > MAX_FILE_BYTES)
        return FV_FAIL(FV_ERROR_LIMIT, "%s bytes are too many for a recipe; the limit is 64 MiB",
                       fv_count_text(size).text);
    json_t *root;
    FV_TRY(fv_json_parse(text, size, JSON_REJECT_DUPLICATES, &root));
    fv_recipe loaded = {0};
    fv_status status = read_object(&loaded, root, source);
    if (!status)
        status = fv_recipe_merge(recipe, &loaded);
    fv_arena_clear(&loaded.arena);
    json_decref(root);
    return status;
}

fv_status fv_recipe_from_json(fv_recipe *recipe, const char *text, size_t size, const char *origin)
{
    return read_text(recipe, text, size, &(json_source){origin, NULL});
}

fv_status fv_recipe_read(fv_recipe *recipe, const char *path)
{
    fv_mapping file;
    FV_TRY(fv_file_map(path, &file));
    fv_status status =
        read_text(recipe, (const char *)file.data, file.size, &(json_source){path, path});
    if (status)
        fv_error_prefix("%s", path);
    fv_file_unmap(&file);
    return status;
}

/* NULL when memory runs out. */
static json_t *setting_to_json(fv_key key, const fv_setting *setting)
{
    if (key != FV_KEY_LABELS && !fv_key_is_numeric(key))
        return json_string(setting->text);
    if (key != FV_KEY_LABELS && setting->count == 1)
        return json_real(setting->numbers[0]);
    json_t *list = json_array();
    for (size_t i = 0; i < setting->count; i++) {
        json_t *item =
            key == FV_KEY_LABELS ? json_string(setting->labels[i]) : json_real(setting->numbers[i]);
        if (json_array_append_new(list, item)) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

fv_status fv_recipe_to_json(const fv_recipe *recipe, char **text)
{
    json_t *root = json_object();
    int failed = json_object_set_new(root, "version", json_integer(VERSION));
    for (fv_key key = 0; key < FV_KEY_COUNT && !failed; key++)
        if (fv_recipe_has(recipe, key))
            failed = json_object_set_new(root, fv_recipe_key(key),
                                         setting_to_json(key, &recipe->settings[key]));
    fv_arena arena = {0};
    const char *dumped = failed ? NULL : dump(&arena, root, JSON_INDENT(2));
    *text = dumped ? fv_string_format("%s\n", dumped) : NULL;
    fv_arena_clear(&arena);
    json_decref(root);
    return *text ? FV_OK : FV_FAIL_MEMORY();
}

fv_status fv_recipe_write(const fv_recipe *recipe, const char *path)
{
    char *text;
    FV_TRY(fv_recipe_to_json(recipe, &text));
    fv_status status = fv_file_write(path, &(fv_bytes){text, strlen(text)}, 1);
    fv_free(text);
    return status;
}
