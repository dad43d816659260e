/* A folder of expected values: NAME.npy, or the raw f32 files that tkDNN's exporters write. */
#include "tools/expected.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"
#include "base/text.h"
#include "tensor/tensor.h"
#include "tools/difference.h"

#include <string.h>

struct fv_expected {
    fv_arena arena;
    const char *folder;
    fv_map paths; /* by key */
    bool has_results;
};

/* A value's name may hold what a file's cannot, and then people write underscores, or let the
 * slashes make folders. A key is the same for all of these. NULL if out of memory. */
static char *key_of(fv_arena *arena, const char *name, size_t length)
{
    char *key = fv_arena_substring(arena, name, length);
    for (char *at = key; at && (at = strpbrk(at, "/:;")); at++)
        *at = '_';
    return key ? key + strspn(key, "_") : NULL;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && fv_is_word(text + strlen(text) - strlen(end), end);
}

static fv_status add_path(fv_expected *self, const char *name, const char *suffix, const char *path)
{
    const char *key = key_of(&self->arena, name, strlen(name) - strlen(suffix));
    char *copy = fv_arena_string(&self->arena, path);
    if (!key || !copy)
        return FV_ERROR_MEMORY;
    const char *earlier = fv_map_get(&self->paths, key);
    if (earlier)
        return FV_FAIL(FV_ERROR_FORMAT, "%s and %s are both for '%s'", earlier, path, key);
    self->has_results |= strcmp(key, "input") != 0;
    return fv_map_put(&self->paths, &self->arena, key, copy);
}

static fv_status add_file(void *user, const char *path, bool readable)
{
    fv_expected *self = user;
    const char *name = fv_path_name(path);
    if (!readable)
        return FV_FAIL(FV_ERROR_IO, "%s: cannot be read", path);
    if (ends_with(name, ".npy"))
        return add_path(self, path + strlen(self->folder), ".npy", path);
    if (ends_with(name, "_out.bin"))
        return add_path(self, name, "_out.bin", path);
    if (!strcmp(name, "input.bin") || !strcmp(name, "output.bin"))
        return add_path(self, name, ".bin", path);
    return FV_OK;
}

static fv_status find_files(fv_expected *self, const char *folder)
{
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    self->folder = fv_arena_substring(&self->arena, folder, length);
    const char *beside = fv_arena_format(&self->arena, "%s/../layers/input.bin", folder);
    if (!self->folder || !beside)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_folder_walk(self->folder, add_file, self));
    /* The folder may be tkDNN's debug/ itself. */
    if (!fv_map_get(&self->paths, "input") && fv_path_probe(beside) == FV_PATH_FILE)
        return add_path(self, "input", "", beside);
    return FV_OK;
}

fv_status fv_expected_open(const char *folder, fv_expected **expected)
{
    *expected = NULL;
    if (fv_path_probe(folder) != FV_PATH_FOLDER)
        return FV_OK;
    fv_expected *self = fv_allocate(1, sizeof *self);
    if (!self)
        return FV_ERROR_MEMORY;
    fv_status status = find_files(self, folder);
    if (status || !self->has_results)
        fv_expected_free(self);
    else
        *expected = self;
    return status;
}

void fv_expected_free(fv_expected *expected)
{
    if (expected)
        fv_arena_clear(&expected->arena);
    fv_free(expected);
}

static fv_status find_path(fv_expected *self, const char *name, const char **path)
{
    const char *key = key_of(&self->arena, name, strlen(name));
    *path = key ? fv_map_get(&self->paths, key) : NULL;
    return key ? FV_OK : FV_ERROR_MEMORY;
}

/* A port's file has its name, or is called after its place, as "output_1" or just "output". */
static fv_status find_port_path(fv_expected *self, const char *name, const char *kind, size_t index,
                                const char **path)
{
    fv_phrase numbered = {""};
    fv_phrase_append(&numbered, "%s_%zu", kind, index);
    FV_TRY(find_path(self, name, path));
    if (!*path)
        *path = fv_map_get(&self->paths, numbered.text);
    if (!*path && index == 0)
        *path = fv_map_get(&self->paths, kind);
    return FV_OK;
}

fv_status fv_expected_input(fv_expected *expected, const fv_model *model, size_t index,
                            const char **path)
{
    return find_port_path(expected, fv_model_input(model, index)->name, "input", index, path);
}

static fv_status read_partner(const char *path, fv_traced *value, fv_trace *files)
{
    const fv_shape *shape = &value->view.shape;
    fv_tensor *tensor = NULL;
    FV_TRY(ends_with(path, ".npy")
               ? fv_tensor_read_npy(path, &tensor)
               : fv_tensor_read_raw(path, FV_TYPE_F32, shape->dims, (size_t)shape->rank, &tensor));
    fv_status status =
        fv_trace_add(files, &files->layers, path, fv_tensor_view(tensor), &value->partner);
    fv_tensor_free(tensor);
    FV_TRY(status);
    fv_view lined_up;
    double distance;
    if (fv_line_up(&value->view, &value->partner->view, &lined_up, &distance))
        return FV_OK;
    return FV_FAIL(FV_ERROR_SHAPE, "%s: expected the shape of '%s', %s, found %s", path,
                   value->name, fv_shape_text(shape).text,
                   fv_shape_text(&value->partner->view.shape).text);
}

fv_status fv_expected_pair(fv_expected *expected, const fv_trace *trace, fv_trace *files)
{
    const char *path;
    for (size_t i = 0; i < trace->layers.count; i++) {
        fv_traced *layer = trace->layers.items[i];
        FV_TRY(find_path(expected, layer->name, &path));
        if (path && layer == fv_map_get(&trace->layers.by_name, layer->name))
            FV_TRY(read_partner(path, layer, files));
    }
    for (size_t i = 0; i < trace->outputs.count; i++) {
        fv_traced *output = trace->outputs.items[i];
        FV_TRY(find_port_path(expected, output->name, "output", i, &path));
        if (path)
            FV_TRY(read_partner(path, output, files));
    }
    if (files->layers.count)
        return FV_OK;
    return FV_FAIL(FV_ERROR_NOT_FOUND,
                   "%s: no file is named after an output or a layer of the model, such as '%s'",
                   expected->folder, trace->outputs.items[0]->name);
}
