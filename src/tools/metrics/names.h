/* Finding the truth that belongs to a picture, by the ends of their paths. A zeroed fv_names is
 * empty. */
#ifndef FV_TOOLS_METRICS_NAMES_H
#define FV_TOOLS_METRICS_NAMES_H

#include "fovea/tools/metrics.h"

#include "base/map.h"

typedef struct fv_names {
    fv_map endings, folders;
    const char **paths;
    size_t count;
} fv_names;

/* The path, which must stay, has the number of those before it as its place. */
fv_status fv_names_add(fv_names *names, fv_arena *arena, const char *path);

/* The place of the name that ends most like `path`, or FV_NO_PICTURE. Extensions may differ, and
 * folders such as images/ and labels/ do not count. It is an error if several fit equally. */
fv_status fv_names_find(const fv_names *names, const char *path, size_t *place);

/* The same for many, of which any may be NULL. No two get one place: the closer wins. */
fv_status fv_names_pair(const fv_names *names, const char *const *paths, size_t count,
                        size_t *places);

/* Warns of the names whose place is not among these. If that is all of them, it is an error. */
fv_status fv_names_report_unpaired(const fv_names *names, const char *truth, const size_t *places,
                                   size_t count);

/* A set of the folders of endings, "a/" for "a/b.jpg". A file that is absent from a folder that is
 * known must not be taken for its namesake in another. */
fv_status fv_folders_add(fv_map *folders, fv_arena *arena, const char *ending);
bool fv_folders_hold(const fv_map *folders, const char *ending);

/* The last run of digits before the extension, as 42 in "val2014_0042.jpg". */
bool fv_number_in_name(const char *path, int64_t *number);

/* Things that are reported together. Start from zeros. */
typedef struct fv_strays {
    size_t count;
    const char *first;
} fv_strays;

static inline void fv_strays_add(fv_strays *strays, const char *name)
{
    if (!strays->count++)
        strays->first = name;
}

/* Warns "3 of 20 WHAT; the first is a.jpg", if there are any. */
void fv_strays_report(fv_strays strays, size_t total, const char *what);

#endif
