/* The folder, and the stand-ins for the library's mapping of files that the linker puts in. */
#include "folder.h"

#include "base/arena.h"
#include "base/file.h"
#include "base/memory.h"
#include "target.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char folder[PATH_MAX];
static fv_arena paths;

static void remove_folder(void)
{
    fuzz_folder_clear();
    remove(folder);
}

const char *fuzz_folder(void)
{
    if (!*folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/fovea-fuzz-XXXXXX", parent ? parent : P_tmpdir);
        fuzz_require(mkdtemp(folder) && !atexit(remove_folder), "a folder can be made");
    }
    return folder;
}

const char *fuzz_folder_path(const char *name)
{
    const char *path = fv_arena_format(&paths, "%s/%s", fuzz_folder(), name);
    fuzz_require(path, "there is memory");
    return path;
}

/* Unlike fv_file_write, it does not wait for the disk. */
const char *fuzz_folder_write(const char *name, const void *data, size_t size)
{
    const char *path = fuzz_folder_path(name);
    FILE *file = fopen(path, "wb");
    bool is_whole = file && fwrite(data, 1, size, file) == size;
    fuzz_require(file && !fclose(file) && is_whole, "a file can be written");
    return path;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *position)
{
    (void)info, (void)kind;
    return position->level ? remove(path) : 0;
}

void fuzz_folder_clear(void)
{
    fuzz_require(!nftw(fuzz_folder(), remove_entry, 4, FTW_DEPTH | FTW_PHYS), "files can go");
    fv_arena_clear(&paths);
}

static bool is_inside(const char *path)
{
    size_t length = strlen(fuzz_folder());
    return strncmp(path, folder, length) == 0 && path[length] == '/' && !strstr(path, "/..");
}

// NOLINTBEGIN(bugprone-reserved-identifier)
fv_status __real_fv_file_map(const char *path, fv_mapping *mapping);
void __real_fv_file_unmap(fv_mapping *mapping);
fv_status __wrap_fv_file_map(const char *path, fv_mapping *mapping);
void __wrap_fv_file_unmap(fv_mapping *mapping);
void __wrap_fv_file_evict(fv_bytes part);

/* A copy on the heap, since AddressSanitizer cannot see a read past the end of a mapped file. */
fv_status __wrap_fv_file_map(const char *path, fv_mapping *mapping)
{
    *mapping = (fv_mapping){0};
    if (!is_inside(path))
        return FV_FAIL(FV_ERROR_NOT_FOUND, "%s: is outside the fuzzer's folder", path);
    fv_mapping file;
    FV_TRY(__real_fv_file_map(path, &file));
    void *copy = NULL;
    fuzz_require(!posix_memalign(&copy, FV_CACHE_LINE, file.size), "there is memory");
    *mapping = (fv_mapping){memcpy(copy, file.data, file.size), file.size};
    __real_fv_file_unmap(&file);
    return FV_OK;
}

void __wrap_fv_file_unmap(fv_mapping *mapping)
{
    free((void *)mapping->data);
    *mapping = (fv_mapping){0};
}

void __wrap_fv_file_evict(fv_bytes part)
{
    (void)part;
}
// NOLINTEND(bugprone-reserved-identifier)
