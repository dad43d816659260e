/* Files and paths. */
#include "base/file.h"

#include "base/inputs.h"
#include "base/leftovers.h"
#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

fv_path_kind fv_path_probe(const char *path)
{
    struct stat info;
    if (stat(path, &info))
        return FV_PATH_MISSING;
    if (S_ISREG(info.st_mode))
        return FV_PATH_FILE;
    return S_ISDIR(info.st_mode) ? FV_PATH_FOLDER : FV_PATH_OTHER;
}

const char *fv_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

size_t fv_path_stem_end(const char *path)
{
    const char *dot = strrchr(fv_path_name(path), '.');
    return dot ? (size_t)(dot - path) : strlen(path);
}

bool fv_path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(fv_path_name(path), '.');
    return dot && fv_is_word(dot, extension);
}

char *fv_path_beside(const char *path, const char *name)
{
    return fv_string_format("%.*s%s", (int)(fv_path_name(path) - path), path, name);
}

fv_status fv_folder_create(const char *path)
{
    char *prefix = fv_string_format("%s/", path);
    if (!prefix)
        return FV_ERROR_MEMORY;
    fv_status status = FV_OK;
    for (char *slash = prefix; !status && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(prefix, 0777) && errno != EEXIST)
            status = fv_fail_errno(prefix);
        else if (fv_path_probe(prefix) != FV_PATH_FOLDER)
            status = FV_FAIL(FV_ERROR_IO, "%s: exists, and is not a folder", prefix);
        *slash = '/';
    }
    fv_free(prefix);
    return status;
}

static int open_to_read(const char *path)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static fv_status measure_input(int file, const char *path, size_t *size)
{
    struct stat info;
    if (fstat(file, &info))
        return fv_fail_errno(path);
    if (!S_ISREG(info.st_mode))
        return FV_FAIL(FV_ERROR_IO, "%s: is %s, not a file", path,
                       S_ISDIR(info.st_mode) ? "a folder" : "a pipe or a device");
    *size = (size_t)info.st_size;
    return fv_inputs_note(&info);
}

static fv_status map_descriptor(int file, const char *path, fv_mapping *mapping)
{
    size_t size = 0;
    FV_TRY(measure_input(file, path, &size));
    const void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : "";
    if (data == MAP_FAILED)
        return fv_fail_errno(path);
    *mapping = (fv_mapping){data, size};
    return FV_OK;
}

fv_status fv_file_map(const char *path, fv_mapping *mapping)
{
    *mapping = (fv_mapping){0};
    int file = open_to_read(path);
    if (file < 0)
        return fv_fail_errno(path);
    fv_status status = map_descriptor(file, path, mapping);
    close(file);
    return status;
}

void fv_file_unmap(fv_mapping *mapping)
{
    if (mapping->size)
        munmap((void *)mapping->data, mapping->size);
    *mapping = (fv_mapping){0};
}

static fv_status copy_descriptor(int file, const char *path, uint64_t most, fv_bytes *content)
{
    FV_TRY(measure_input(file, path, &content->size));
    if (content->size > most)
        return FV_OK;
    char *copy = fv_allocate_aligned(content->size);
    if (!copy)
        return FV_ERROR_MEMORY;
    size_t done = 0;
    for (ssize_t count = 1; count && done < content->size;) {
        count = read(file, copy + done, content->size - done);
        if (count < 0 && errno != EINTR) {
            fv_status status = fv_fail_errno(path);
            fv_free(copy);
            return status;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    *content = (fv_bytes){copy, done};
    return FV_OK;
}

fv_status fv_file_read(const char *path, uint64_t most, fv_bytes *content)
{
    *content = (fv_bytes){0};
    int file = open_to_read(path);
    if (file < 0)
        return fv_fail_errno(path);
    fv_status status = copy_descriptor(file, path, most, content);
    close(file);
    return status;
}

void fv_file_evict(fv_bytes part)
{
    size_t into_page = (uintptr_t)part.data % (size_t)sysconf(_SC_PAGESIZE);
    if (part.size)
        (void)madvise((char *)part.data - into_page, into_page + part.size, MADV_DONTNEED);
}

bool fv_descriptor_write(int descriptor, fv_bytes part)
{
    for (size_t done = 0; done < part.size;) {
        ssize_t written = write(descriptor, (const char *)part.data + done, part.size - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* mkstemp would not leave the permissions to the umask. A name may be taken by what a killed run
 * left, since a container's process has the same number each time. */
static fv_status create_part(fv_draft *draft)
{
    static atomic_uint serial;
    do {
        fv_free(draft->partial_path);
        draft->partial_path =
            fv_string_format("%s.%ld-%u.part", draft->path, (long)getpid(), serial++);
        if (!draft->partial_path)
            return FV_ERROR_MEMORY;
        draft->descriptor =
            open(draft->partial_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (draft->descriptor < 0 && errno == EEXIST);
    if (draft->descriptor < 0)
        return fv_fail_errno(draft->path);
    fv_leftovers_add(draft->partial_path);
    return FV_OK;
}

fv_status fv_draft_open(const char *path, fv_draft *draft)
{
    *draft = (fv_draft){0};
    struct stat old, link;
    bool exists = !stat(path, &old);
    /* Renaming over a device or a pipe would replace it. */
    if (exists && !S_ISREG(old.st_mode))
        return FV_FAIL(FV_ERROR_IO, "%s: exists, and is not a regular file", path);
    FV_TRY(fv_inputs_check(path));

    /* As if the file were written in place: a link stays a link, and a private file private. */
    char target[PATH_MAX];
    bool is_link = exists && !lstat(path, &link) && S_ISLNK(link.st_mode) && realpath(path, target);
    draft->descriptor = -1;
    draft->path = fv_string_copy(is_link ? target : path);
    FV_TRY(draft->path ? create_part(draft) : FV_ERROR_MEMORY);
    if (exists)
        (void)fchmod(draft->descriptor, old.st_mode & ACCESSPERMS); /* FAT has no such bits */
    return FV_OK;
}

fv_status fv_draft_publish(fv_draft *draft)
{
    /* Again, for a file that was read while the draft was written. */
    FV_TRY(fv_inputs_check(draft->path));
    if (fsync(draft->descriptor) || rename(draft->partial_path, draft->path))
        return fv_fail_errno(draft->path);
    fv_leftovers_withdraw(draft->partial_path);
    fv_free(draft->partial_path);
    draft->partial_path = NULL;
    return FV_OK;
}

void fv_draft_keep(fv_draft *draft)
{
    draft->is_kept = true;
    fv_leftovers_withdraw(draft->partial_path);
}

void fv_draft_close(fv_draft *draft)
{
    if (draft->path && draft->descriptor >= 0) {
        close(draft->descriptor);
        if (draft->partial_path && !draft->is_kept)
            unlink(draft->partial_path);
    }
    fv_leftovers_withdraw(draft->partial_path);
    fv_free(draft->path);
    fv_free(draft->partial_path);
    *draft = (fv_draft){0};
}

fv_status fv_file_write(const char *path, const fv_bytes *parts, size_t count)
{
    fv_draft draft;
    fv_status status = fv_draft_open(path, &draft);
    for (size_t i = 0; i < count && !status; i++)
        if (!fv_descriptor_write(draft.descriptor, parts[i]))
            status = fv_fail_errno(path);
    if (!status)
        status = fv_draft_publish(&draft);
    fv_draft_close(&draft);
    return status;
}

fv_status fv_file_update(const char *path, const fv_bytes *parts, size_t count)
{
    fv_inputs_forget(path);
    return fv_file_write(path, parts, count);
}
