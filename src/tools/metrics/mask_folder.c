/* Listing masks, and pairing them with pictures by their stems. */
#include "tools/metrics/mask_folder.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"

#include <string.h>

/* What data sets put after a stem. Of a folder's files, only those with the first of these that a
 * quarter have are masks: the others are pictures, or other views of the same truth. */
static const char *const suffixes[] = {
    "_gtFine_labelTrainIds", "_gtFine_labelIds", "_mask", "-mask", "_label", "_gt", "_pred",
    "_leftImg8bit"};

enum { NO_SUFFIX = FV_COUNT_OF(suffixes) };

static size_t suffix_of(const char *path)
{
    size_t end = fv_path_stem_end(path), stem_length = end - (size_t)(fv_path_name(path) - path);
    for (size_t i = 0; i < NO_SUFFIX; i++) {
        size_t length = strlen(suffixes[i]);
        if (length < stem_length && fv_begin_alike(path + end - length, suffixes[i], length))
            return i;
    }
    return NO_SUFFIX;
}

/* The path without its suffix, and with an extension that is the same for all. */
static const char *plain_name(fv_arena *arena, const char *path)
{
    size_t suffix = suffix_of(path);
    size_t length = fv_path_stem_end(path) - (suffix < NO_SUFFIX ? strlen(suffixes[suffix]) : 0);
    return fv_arena_format(arena, "%.*s.*", (int)length, path);
}

typedef struct search {
    fv_sources *masks; /* NULL in the first pass */
    size_t counts[NO_SUFFIX + 1];
    size_t suffix;
} search;

static fv_status visit(void *user, const char *path, bool readable)
{
    search *self = user;
    if (!readable)
        return FV_FAIL(FV_ERROR_IO, "%s: the folder cannot be read", path);
    if (!fv_path_has_extension(path, ".png") && !fv_path_has_extension(path, ".bmp"))
        return FV_OK;
    size_t suffix = suffix_of(path);
    self->counts[suffix] += !self->masks;
    bool is_mask = self->masks && (self->suffix == NO_SUFFIX || suffix == self->suffix);
    return is_mask ? fv_sources_add_file(self->masks, path) : FV_OK;
}

fv_status fv_sources_add_masks(fv_sources *sources, const char *folder)
{
    if (fv_path_probe(folder) == FV_PATH_MISSING)
        return fv_fail_errno(folder);
    search self = {0};
    FV_TRY(fv_folder_walk(folder, visit, &self));
    size_t total = 0;
    for (size_t i = 0; i <= NO_SUFFIX; i++)
        total += self.counts[i];
    if (!total)
        return FV_FAIL(FV_ERROR_NOT_FOUND, "%s: has no masks, which are PNG or BMP files", folder);
    /* A few names may end so by chance. Cityscapes has four files for each picture. */
    while (self.suffix < NO_SUFFIX && self.counts[self.suffix] * 4 < total)
        self.suffix++;
    if (self.suffix < NO_SUFFIX && self.counts[self.suffix] < total)
        fv_log(FV_LOG_NOTE, "%s: only the files whose names end in %s are taken for masks", folder,
               suffixes[self.suffix]);
    self.masks = sources;
    return fv_folder_walk(folder, visit, &self);
}

static void free_sources(void *sources)
{
    fv_sources_free(sources);
}

fv_status fv_mask_folder_open(fv_arena *arena, const char *path, fv_mask_folder *folder)
{
    *folder = (fv_mask_folder){fv_arena_string(arena, path)};
    if (!folder->path)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_sources_create(&folder->masks));
    FV_TRY(fv_arena_defer(arena, free_sources, folder->masks));
    FV_TRY(fv_sources_add_masks(folder->masks, path));
    for (size_t i = 0; i < fv_sources_count(folder->masks); i++) {
        const char *name = plain_name(arena, fv_sources_path(folder->masks, i));
        FV_TRY(name ? fv_names_add(&folder->names, arena, name) : FV_ERROR_MEMORY);
    }
    return FV_OK;
}

/* Pictures and their masks may share a folder. */
static fv_status is_mask_itself(const fv_mask_folder *folder, const char *path, const char *name,
                                bool *is_mask)
{
    size_t place;
    FV_TRY(fv_names_find(&folder->names, name, &place));
    *is_mask = place != FV_NO_PICTURE && suffix_of(path) != NO_SUFFIX &&
               !strcmp(fv_path_name(path), fv_path_name(fv_sources_path(folder->masks, place)));
    return FV_OK;
}

fv_status fv_mask_folder_pair(const fv_mask_folder *folder, fv_arena *arena,
                              const fv_sources *sources, bool are_pictures, size_t *places)
{
    size_t count = fv_sources_count(sources), picture_count = 0;
    const char **names = fv_arena_allocate(arena, count, sizeof *names);
    if (!names)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const char *path = fv_sources_path(sources, i), *name = plain_name(arena, path);
        bool is_mask = false;
        if (!name)
            return FV_ERROR_MEMORY;
        if (are_pictures)
            FV_TRY(is_mask_itself(folder, path, name, &is_mask));
        names[i] = is_mask ? NULL : name;
        picture_count += !is_mask;
    }
    FV_TRY(fv_names_pair(&folder->names, names, count, places));
    FV_TRY(fv_names_report_unpaired(&folder->names, folder->path, places, count));
    fv_strays strays = {0};
    for (size_t i = 0; i < count; i++)
        if (names[i] && places[i] == FV_NO_PICTURE)
            fv_strays_add(&strays, fv_sources_path(sources, i));
    fv_strays_report(strays, picture_count, "pictures have no truth and are left out");
    return FV_OK;
}
