/* Finding the truth's files in a folder, and making a picture of each. */
#include "base/file.h"

#include "base/folder.h"
#include "base/text.h"
#include "tools/metrics/box_set.h"

#include <string.h>

typedef struct listing {
    const char **paths;
    size_t count;
} listing;

/* By falling rank: the first kind that a folder has is its truth. */
enum { XML, TEXT_IN_LABELS, OTHER_TEXT, NAMES, KIND_COUNT };

typedef struct search {
    fv_arena *arena;
    size_t root_length;
    listing kinds[KIND_COUNT];
} search;

static int kind_of(const search *self, const char *path)
{
    const char *name = fv_path_name(path), *below = path + self->root_length;
    if (fv_path_has_extension(path, ".xml"))
        return XML;
    if (!strcmp(name, "classes.txt"))
        return NAMES;
    if (!fv_path_has_extension(path, ".txt") || fv_begin_alike(name, "readme", strlen("readme")))
        return KIND_COUNT;
    /* Beside labels/ lie the lists of pictures. */
    bool in_labels = !strncmp(below, "labels/", strlen("labels/")) || strstr(below, "/labels/");
    return in_labels ? TEXT_IN_LABELS : OTHER_TEXT;
}

static fv_status visit(void *user, const char *path, bool readable)
{
    search *self = user;
    if (!readable)
        return FV_FAIL(FV_ERROR_IO, "%s: the folder cannot be read", path);
    int kind = kind_of(self, path);
    if (kind == KIND_COUNT)
        return FV_OK;
    listing *list = &self->kinds[kind];
    list->paths = fv_arena_extend(self->arena, list->paths, list->count, sizeof *list->paths);
    const char *copy = list->paths ? fv_arena_string(self->arena, path) : NULL;
    if (!copy)
        return FV_ERROR_MEMORY;
    list->paths[list->count++] = copy;
    return FV_OK;
}

/* `fovea detect --coco` and Darknet take the number in a picture's name for its id. */
static fv_status index_numbers(fv_box_set *set)
{
    for (size_t i = 0; i < set->picture_count; i++) {
        int64_t number;
        if (!fv_number_in_name(set->pictures[i].name, &number))
            continue;
        const char *id = fv_arena_string(&set->arena, fv_numbered_name(number, NULL).text);
        if (!id)
            return FV_ERROR_MEMORY;
        if (fv_map_get(&set->ids, id)) {
            set->ids = (fv_map){0};
            return FV_OK;
        }
        FV_TRY(fv_map_put(&set->ids, &set->arena, id, &set->pictures[i]));
    }
    return FV_OK;
}

static fv_status add_pictures(fv_box_set *set, size_t root_length)
{
    for (size_t i = 0; i < set->file_count; i++) {
        const char *path = set->files[i];
        const char *below = path[root_length] ? path + root_length : fv_path_name(path);
        below += *below == '/';
        const char *id = fv_arena_substring(&set->arena, below, fv_path_stem_end(below));
        FV_TRY(fv_box_set_add_picture(set, (fv_scene){.id = id, .name = path}));
        FV_TRY(fv_names_add(&set->names, &set->arena, path));
    }
    return index_numbers(set);
}

fv_status fv_read_truth_folder(fv_box_set *set)
{
    search self = {&set->arena, strlen(set->path)};
    FV_TRY(fv_folder_walk(set->path, visit, &self));
    int kind = XML;
    while (kind < NAMES && !self.kinds[kind].count)
        kind++;
    if (kind == NAMES)
        return FV_FAIL(FV_ERROR_NOT_FOUND,
                       "%s: has neither VOC's .xml files nor Darknet's .txt files; for COCO's "
                       "annotations, name the JSON file itself",
                       set->path);
    set->files = self.kinds[kind].paths;
    set->file_count = self.kinds[kind].count;
    FV_TRY(add_pictures(set, self.root_length));
    if (kind == XML) {
        if (self.kinds[TEXT_IN_LABELS].count)
            fv_log(FV_LOG_NOTE, "%s: the XML files are read, not those in labels/", set->path);
        return fv_read_voc_truth(set);
    }
    if (!set->options.truth_labels && self.kinds[NAMES].count) {
        set->options.truth_labels = self.kinds[NAMES].paths[0];
        fv_log(FV_LOG_NOTE, "the truth's classes are named by %s", set->options.truth_labels);
    }
    return fv_read_darknet_truth(set);
}
