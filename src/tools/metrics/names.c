/* A table of all endings of some paths: "a/b.jpg", "b.jpg", "a/b" and "b". */
#include "tools/metrics/names.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <string.h>

typedef struct owner {
    size_t place;
    const char *path;
    const char *rival; /* another path with as good a claim */
    bool is_whole;     /* the ending is all of the path, which wins over being a part of one */
} owner;

/* These say what kind of file is in them, not which picture. */
static bool is_plain_folder(const char *name, size_t length)
{
    static const char *const folders[] = {
        "", ".", "images", "labels", "masks", "annotations", "JPEGImages", "SegmentationClass"};
    for (size_t i = 0; i < FV_COUNT_OF(folders); i++)
        if (strlen(folders[i]) == length && fv_begin_alike(folders[i], name, length))
            return true;
    return false;
}

bool fv_number_in_name(const char *path, int64_t *number)
{
    const char *name = fv_path_name(path), *at = path + fv_path_stem_end(path);
    while (at > name && !strchr("0123456789", at[-1]))
        at--;
    const char *end = at;
    while (at > name && strchr("0123456789", at[-1]))
        at--;
    return at < end && fv_parse_integer(&at, number);
}

/* Gives the path as it is compared, and the same without its extension. */
static fv_status make_keys(fv_arena *arena, const char *path, char *keys[2])
{
    char *end = keys[0] = fv_arena_allocate(arena, strlen(path) + 1, 1);
    if (!end)
        return FV_ERROR_MEMORY;
    for (size_t length; path[length = strcspn(path, "/\\")]; path += length + 1) {
        if (!is_plain_folder(path, length)) {
            end = mempcpy(end, path, length);
            *end++ = '/';
        }
    }
    memcpy(end, path, strlen(path) + 1);
    keys[1] = fv_arena_substring(arena, keys[0], fv_path_stem_end(keys[0]));
    return keys[1] ? FV_OK : FV_ERROR_MEMORY;
}

static const char *without_first_folder(const char *key)
{
    const char *slash = strchr(key, '/');
    return slash ? slash + 1 : NULL;
}

static fv_phrase folder_of(const char *ending)
{
    fv_phrase folder = {""};
    fv_phrase_append(&folder, "%.*s", (int)(fv_path_name(ending) - ending), ending);
    return folder;
}

bool fv_folders_hold(const fv_map *folders, const char *ending)
{
    return fv_map_get(folders, folder_of(ending).text) != NULL;
}

fv_status fv_folders_add(fv_map *folders, fv_arena *arena, const char *ending)
{
    if (!strchr(ending, '/') || fv_folders_hold(folders, ending))
        return FV_OK;
    char *folder = fv_arena_string(arena, folder_of(ending).text);
    return folder ? fv_map_put(folders, arena, folder, folder) : FV_ERROR_MEMORY;
}

static fv_status claim(fv_names *names, fv_arena *arena, const char *ending, owner claimant)
{
    owner *known = fv_map_get(&names->endings, ending);
    if (!known) {
        known = fv_arena_copy(arena, &claimant, 1, sizeof claimant);
        return known ? fv_map_put(&names->endings, arena, ending, known) : FV_ERROR_MEMORY;
    }
    if (claimant.is_whole && !known->is_whole)
        *known = claimant;
    else if (claimant.is_whole == known->is_whole && claimant.place != known->place)
        known->rival = claimant.path;
    return FV_OK;
}

fv_status fv_names_add(fv_names *names, fv_arena *arena, const char *path)
{
    char *keys[2];
    FV_TRY(make_keys(arena, path, keys));
    for (size_t i = 0; i < FV_COUNT_OF(keys); i++)
        for (const char *ending = keys[i]; ending; ending = without_first_folder(ending))
            FV_TRY(
                claim(names, arena, ending, (owner){names->count, path, NULL, ending == keys[i]}));
    for (const char *ending = keys[0]; ending; ending = without_first_folder(ending))
        FV_TRY(fv_folders_add(&names->folders, arena, ending));
    names->paths = fv_arena_extend(arena, names->paths, names->count, sizeof path);
    if (!names->paths)
        return FV_ERROR_MEMORY;
    names->paths[names->count++] = path;
    return FV_OK;
}

typedef struct match {
    const owner *found;
    size_t closeness; /* the characters that agree */
    size_t seeker;
} match;

static match look_up(const fv_names *names, char *const keys[2])
{
    for (const char *ending = keys[0]; ending; ending = without_first_folder(ending)) {
        for (size_t i = 0; i < 2; i++) {
            const char *key = keys[i] + (ending - keys[0]);
            const owner *found = fv_map_get(&names->endings, key);
            if (found)
                return (match){found, strlen(key) + 1};
        }
        if (fv_folders_hold(&names->folders, ending))
            break;
    }
    return (match){0};
}

static fv_status find_match(const fv_names *names, const char *path, match *best)
{
    fv_arena scratch = {0};
    char *keys[2];
    fv_status status = make_keys(&scratch, path, keys);
    *best = status ? (match){0} : look_up(names, keys);
    fv_arena_clear(&scratch);
    if (best->found && best->found->rival)
        return FV_FAIL(FV_ERROR_FORMAT, "%s may be %s or %s of the truth", path, best->found->path,
                       best->found->rival);
    return status;
}

fv_status fv_names_find(const fv_names *names, const char *path, size_t *place)
{
    match best;
    FV_TRY(find_match(names, path, &best));
    *place = best.found ? best.found->place : FV_NO_PICTURE;
    return FV_OK;
}

static fv_status pair(const fv_names *names, const char *const *paths, size_t count, match *offers,
                      match *winners)
{
    for (size_t i = 0; i < count; i++) {
        if (paths[i])
            FV_TRY(find_match(names, paths[i], &offers[i]));
        offers[i].seeker = i;
        if (offers[i].found && offers[i].closeness > winners[offers[i].found->place].closeness)
            winners[offers[i].found->place] = offers[i];
    }
    for (size_t i = 0; i < count; i++) {
        const match *winner = offers[i].found ? &winners[offers[i].found->place] : NULL;
        if (!winner || winner->seeker == i)
            continue;
        if (winner->closeness == offers[i].closeness)
            return FV_FAIL(FV_ERROR_FORMAT, "both %s and %s may be %s of the truth",
                           paths[winner->seeker], paths[i], winner->found->path);
        offers[i].found = NULL;
    }
    return FV_OK;
}

fv_status fv_names_pair(const fv_names *names, const char *const *paths, size_t count,
                        size_t *places)
{
    match *offers = fv_allocate(count + names->count, sizeof *offers);
    fv_status status = offers ? pair(names, paths, count, offers, offers + count) : FV_ERROR_MEMORY;
    for (size_t i = 0; i < count && !status; i++)
        places[i] = offers[i].found ? offers[i].found->place : FV_NO_PICTURE;
    fv_free(offers);
    return status;
}

fv_status fv_names_report_unpaired(const fv_names *names, const char *truth, const size_t *places,
                                   size_t count)
{
    bool *is_paired = fv_allocate(names->count, sizeof *is_paired);
    if (!is_paired)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        if (places[i] != FV_NO_PICTURE)
            is_paired[places[i]] = true;
    fv_strays strays = {0};
    for (size_t i = 0; i < names->count; i++)
        if (!is_paired[i])
            fv_strays_add(&strays, names->paths[i]);
    fv_free(is_paired);
    if (strays.count == names->count)
        return FV_FAIL(FV_ERROR_NOT_FOUND, "%s: is for none of these pictures; its first is %s",
                       truth, strays.first);
    fv_strays_report(strays, names->count, "pictures of the truth were not given and are left out");
    return FV_OK;
}

void fv_strays_report(fv_strays strays, size_t total, const char *what)
{
    if (strays.count)
        fv_log(FV_LOG_WARNING, "%s of %s %s; the first is %s", fv_count_text(strays.count).text,
               fv_count_text(total).text, what, strays.first);
}
