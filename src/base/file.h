/* Files and paths. Every error message here begins with the path. */
#ifndef FV_BASE_FILE_H
#define FV_BASE_FILE_H

#include "base/error.h"

typedef enum fv_path_kind {
    FV_PATH_MISSING,
    FV_PATH_FILE,
    FV_PATH_FOLDER,
    FV_PATH_OTHER
} fv_path_kind;

fv_path_kind fv_path_probe(const char *path);

/* The part after the last slash. */
const char *fv_path_name(const char *path);

/* The length of a path without its extension. */
size_t fv_path_stem_end(const char *path);

/* Whether the path ends in `extension`, such as ".png", in any letter case. */
bool fv_path_has_extension(const char *path, const char *extension);

/* `name` in the folder that holds `path`. The caller frees it with fv_free. */
char *fv_path_beside(const char *path, const char *name);

/* Makes a folder and those above it, where they are missing. */
fv_status fv_folder_create(const char *path);

/* A regular file's content, mapped read-only. `data` is never NULL, even for an empty file. */
typedef struct fv_mapping {
    const uint8_t *data;
    size_t size;
} fv_mapping;

fv_status fv_file_map(const char *path, fv_mapping *mapping);

/* Takes a zeroed mapping too. */
void fv_file_unmap(fv_mapping *mapping);

typedef struct fv_bytes {
    const void *data;
    size_t size;
} fv_bytes;

/* A copy of a file's content, for one that others may rewrite meanwhile, which would kill the
 * reader of a mapping. The caller frees `data`. It is NULL, and only the size is given, past
 * `most`. */
fv_status fv_file_read(const char *path, uint64_t most, fv_bytes *content);

/* Writes all of it, or returns false and leaves errno. */
bool fv_descriptor_write(int descriptor, fv_bytes part);

/* Drops the pages under part of a mapping. They come back from the file when next read. */
void fv_file_evict(fv_bytes part);

/* A file that is written beside its path, and gets that name only when it is whole. */
typedef struct fv_draft {
    char *path, *partial_path;
    int descriptor;
    bool is_kept;
} fv_draft;

/* The draft is to be closed, after a failure too. */
fv_status fv_draft_open(const char *path, fv_draft *draft);

/* Syncs the file and gives it its name. */
fv_status fv_draft_publish(fv_draft *draft);

/* For content that is of use even in part: from now on the partial file is never removed. */
void fv_draft_keep(fv_draft *draft);

/* A file that was neither published nor kept is removed. Takes a zeroed draft too. */
void fv_draft_close(fv_draft *draft);

/* Writes the parts one after another. The file appears whole under its name, or not at all. */
fv_status fv_file_write(const char *path, const fv_bytes *parts, size_t count);

/* The same for a file that is meant to be read and then replaced, such as a cache's. */
fv_status fv_file_update(const char *path, const fv_bytes *parts, size_t count);

#endif
