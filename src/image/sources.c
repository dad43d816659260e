/* Lists of pictures, from single files, folders, list files, patterns and memory. */
#include "image/supply.h"

#include "base/field.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/pattern.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* One of the two is set. */
typedef struct held_picture {
    const fv_image *image;
    fv_bytes file;
} held_picture;

typedef struct entry {
    const char *path;
    const held_picture *held; /* NULL for a file, which keeps long lists of those small */
} entry;

struct fv_sources {
    fv_arena arena;
    entry *entries;
    size_t count;
    size_t capacity;
};

/* Some kinds that cannot be decoded are here too, so that they are reported and not passed over. */
static const char *const picture_extensions[] = {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png",  ".webp", ".tif", ".tiff", ".bmp", ".pnm",
    ".ppm", ".pgm",  ".pbm", ".heic", ".heif", ".avif", ".jxl", ".jp2",  NULL,
};
static const char *const list_extensions[] = {".txt", ".list", ".lst", NULL};

static bool has_extension(const char *path, const char *const *extensions)
{
    while (*extensions && !fv_path_has_extension(path, *extensions))
        extensions++;
    return *extensions != NULL;
}

static fv_status add_entry(fv_sources *sources, const char *path, const held_picture *held)
{
    FV_TRY(FV_RESERVE(sources->entries, sources->capacity, sources->count + 1));
    const char *copy = fv_arena_string(&sources->arena, path);
    if (!copy)
        return FV_ERROR_MEMORY;
    sources->entries[sources->count++] = (entry){copy, held};
    return FV_OK;
}

fv_status fv_sources_add_file(fv_sources *sources, const char *path)
{
    return add_entry(sources, path, NULL);
}

static fv_status add_held(fv_sources *sources, const char *name, held_picture picture)
{
    if (!name || (!picture.image && !picture.file.data))
        return FV_FAIL(FV_ERROR_ARGUMENT, "the picture or its name is NULL");
    held_picture *held = fv_arena_allocate(&sources->arena, 1, sizeof *held);
    if (!held)
        return FV_ERROR_MEMORY;
    *held = picture;
    return add_entry(sources, name, held);
}

fv_status fv_sources_add_memory(fv_sources *sources, const char *name, const void *data,
                                size_t size)
{
    return add_held(sources, name, (held_picture){.file = {size ? data : "", size}});
}

fv_status fv_sources_add_image(fv_sources *sources, const char *name, const fv_image *image)
{
    return add_held(sources, name, (held_picture){.image = image});
}

/* A folder that cannot be entered may hold pictures, so it fails later as one of them would. */
static fv_status add_from_folder(void *sources, const char *path, bool readable)
{
    if (readable && !has_extension(path, picture_extensions))
        return FV_OK;
    return fv_sources_add_file(sources, path);
}

/* Lists are written both ways: relative to themselves, and to where the command is run. */
static fv_status add_from_list(fv_sources *sources, const char *list, const char *name)
{
    if (name[0] == '/')
        return fv_sources_add_file(sources, name);
    char *beside = fv_path_beside(list, name);
    if (!beside)
        return FV_ERROR_MEMORY;
    bool as_given =
        fv_path_probe(beside) == FV_PATH_MISSING && fv_path_probe(name) != FV_PATH_MISSING;
    fv_status status = fv_sources_add_file(sources, as_given ? name : beside);
    fv_free(beside);
    return status;
}

static fv_status add_list(fv_sources *sources, const char *path)
{
    fv_arena arena = {0};
    fv_lines lines = {0};
    fv_status status = fv_lines_read(&arena, path, &lines);
    for (size_t i = 0; !status && i < lines.count; i++) {
        const char *name = fv_field_unquote(fv_field_trim(lines.items[i].text));
        bool is_comment = name[0] == '#' && !has_extension(name, picture_extensions);
        if (name[0] && !is_comment)
            status = add_from_list(sources, path, name);
    }
    fv_arena_clear(&arena);
    return status;
}

/* Where the name does not tell, text is a list. */
static bool is_list(const char *path)
{
    if (has_extension(path, list_extensions))
        return true;
    fv_mapping file = {0};
    if (has_extension(path, picture_extensions) || fv_file_map(path, &file))
        return false;
    bool is_text = fv_utf8_prefix(file.data, file.size) == file.size;
    fv_file_unmap(&file);
    return is_text;
}

fv_status fv_sources_add(fv_sources *sources, const char *source)
{
    size_t before = sources->count;
    fv_path_kind kind = fv_path_probe(source);
    bool is_pattern = kind == FV_PATH_MISSING && fv_path_has_wildcards(source);
    fv_status status;
    if (is_pattern)
        status = fv_pattern_walk(source, add_from_folder, sources);
    else if (kind == FV_PATH_FOLDER)
        status = fv_folder_walk(source, add_from_folder, sources);
    else
        status = is_list(source) ? add_list(sources, source) : fv_sources_add_file(sources, source);

    if (status)
        sources->count = before;
    else if (sources->count == before)
        status = FV_FAIL(FV_ERROR_NOT_FOUND, "%s: %s", source,
                         is_pattern ? "matches no pictures" : "has no pictures in it");
    return status;
}

fv_status fv_sources_create(fv_sources **sources)
{
    *sources = fv_allocate(1, sizeof **sources);
    return *sources ? FV_OK : FV_ERROR_MEMORY;
}

void fv_sources_free(fv_sources *sources)
{
    if (!sources)
        return;
    fv_arena_clear(&sources->arena);
    fv_free(sources->entries);
    fv_free(sources);
}

static int by_number(const void *first, const void *second)
{
    return strverscmp(((const entry *)first)->path, ((const entry *)second)->path);
}

void fv_sources_sort_by_number(fv_sources *sources)
{
    if (sources->count)
        qsort(sources->entries, sources->count, sizeof *sources->entries, by_number);
}

size_t fv_sources_count(const fv_sources *sources)
{
    return sources->count;
}

const char *fv_sources_path(const fv_sources *sources, size_t index)
{
    return index < sources->count ? sources->entries[index].path : NULL;
}

bool fv_sources_get(const fv_sources *sources, size_t index, fv_picture *picture)
{
    if (index >= sources->count)
        return false;
    const entry *found = &sources->entries[index];
    picture->item.index = index;
    picture->path = found->path;
    if (found->held) {
        picture->image = found->held->image;
        picture->file = found->held->file;
    }
    return true;
}
