/* Expanding wildcards. glob does that up to the first double star, which it does not know. The
 * files below that point are walked, and matched against the rest of the pattern. */
#include "base/pattern.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

typedef struct search {
    char *rest;         /* of the pattern */
    size_t root_length; /* of the folder that is being walked */
    fv_folder_visitor *visit;
    void *user;
} search;

bool fv_path_has_wildcards(const char *path)
{
    return strpbrk(path, "*?[") != NULL;
}

/* The first part that is just two stars, or the end of the pattern. */
static char *find_double_star(char *pattern)
{
    char *part = pattern;
    while (*part && !(strncmp(part, "**", 2) == 0 && (part[2] == '/' || !part[2]))) {
        part = strchrnul(part, '/');
        part += *part == '/';
    }
    return part;
}

/* Whether the pattern fits the path, or a folder at its start. The pattern is cut on the way, and
 * mended. */
static bool matches(char *pattern, const char *path)
{
    if (!*pattern)
        return true;
    char *end = strchrnul(pattern, '/');
    char *rest = end + (*end == '/');
    const char *slash = strchr(path, '/');
    if (find_double_star(pattern) == pattern)
        return matches(rest, path) || (slash && matches(pattern, slash + 1));

    char mark = *end;
    *end = '\0';
    bool fits = fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    *end = mark;
    return fits && (!mark || (slash && matches(rest, slash + 1)));
}

static fv_status visit_if_matching(void *context, const char *path, bool readable)
{
    const search *self = context;
    const char *below = path + self->root_length;
    if (readable && !matches(self->rest, below + (*below == '/')))
        return FV_OK;
    return self->visit(self->user, path, readable);
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* glob passes over a folder that it cannot open, which is right for any cause but this. */
static int ends_search(const char *folder, int error)
{
    (void)folder;
    return error == ENOMEM;
}

static fv_status walk_matches(search *self, const char *head)
{
    glob_t found = {0};
    fv_status status = FV_OK;
    /* glob's own order would depend on the locale. */
    int error = glob(head, GLOB_NOSORT, ends_search, &found);
    if (error == GLOB_NOSPACE || error == GLOB_ABORTED)
        status = FV_FAIL_MEMORY();
    else if (!error)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_paths);
    for (size_t i = 0; !status && i < found.gl_pathc; i++) {
        /* A star after a dot matches the names of this folder and of its parent too. */
        const char *path = found.gl_pathv[i], *name = fv_path_name(path);
        self->root_length = strlen(path);
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            status = fv_folder_walk(path, visit_if_matching, self);
    }
    globfree(&found);
    return status;
}

fv_status fv_pattern_walk(const char *pattern, fv_folder_visitor *visit, void *user)
{
    char *copy = fv_string_copy(pattern);
    if (!copy)
        return FV_ERROR_MEMORY;
    search self = {.rest = find_double_star(copy), .visit = visit, .user = user};
    char *head = fv_string_format("%.*s", (int)(self.rest - copy), copy);
    fv_status status = head ? walk_matches(&self, *head ? head : "./") : FV_ERROR_MEMORY;
    fv_free(head);
    fv_free(copy);
    return status;
}
