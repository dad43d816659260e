/* Downloading to files, through the download module. */
#include "base/download.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/module.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum { MAX_ATTEMPTS = 5, LOCK_POLL_NANOSECONDS = 50000000 };

typedef struct transfer {
    const fv_download *download;
    fv_http_response response;
    const char *path;
    int file;
    uint64_t size;    /* of the file so far */
    bool receiving;   /* whether this attempt's content has begun */
    fv_status status; /* why we stopped it */
} transfer;

static fv_status report(const fv_download *download, const char *what, uint64_t done,
                        uint64_t total)
{
    if (download->progress && !download->progress(download->user, what, done, total))
        return FV_FAIL(FV_ERROR_CANCELLED, "the download was cancelled");
    return FV_OK;
}

/* 0 if nobody has said. */
static uint64_t expected_size(const fv_http_response *response)
{
    return response->linked_size ? response->linked_size : response->size;
}

static bool tick(void *user)
{
    transfer *self = user;
    if (!self->status)
        self->status = report(self->download, self->download->name, self->size,
                              self->receiving ? expected_size(&self->response) : 0);
    return !self->status;
}

static fv_status start_over(transfer *self)
{
    self->size = 0;
    return ftruncate(self->file, 0) == 0 ? FV_OK : fv_fail_errno(self->path);
}

static fv_status append(transfer *self, const char *data, size_t size)
{
    if (!self->receiving && self->response.start == 0)
        FV_TRY(start_over(self));
    if (!self->receiving && self->response.start != self->size)
        return FV_FAIL(FV_ERROR_IO, "the server sent another part than the one asked for");
    self->receiving = true;
    fv_status status =
        fv_descriptor_write(self->file, (fv_bytes){data, size}) ? FV_OK : fv_fail_errno(self->path);
    /* What a failed write did leave is resumed from too. */
    self->size = (uint64_t)lseek(self->file, 0, SEEK_END);
    return status;
}

static bool receive(void *user, const void *data, size_t size)
{
    transfer *self = user;
    if (!self->status)
        self->status = append(self, data, size);
    return tick(self);
}

static fv_status attempt(transfer *self, bool with_content)
{
    const void *table = NULL;
    FV_TRY(fv_module_load("download", FV_HTTP_VERSION, &table));
    const fv_http_module *module = table;

    fv_http_request request = self->download->request;
    request.offset = self->size;
    request.receive = with_content ? receive : NULL;
    request.tick = tick;
    request.user = self;
    self->receiving = false;
    bool complete = module->transfer(&request, &self->response);
    FV_TRY(self->status);
    return complete ? FV_OK : FV_FAIL(FV_ERROR_IO, "the download failed: %s", self->response.error);
}

fv_status fv_download_probe(const fv_download *download, fv_http_response *response)
{
    transfer self = {.download = download};
    fv_status status = attempt(&self, false);
    *response = self.response;
    return status;
}

/* A connection that breaks after it has brought something is worth another try. */
static fv_status persist(transfer *self)
{
    fv_status status = FV_OK;
    for (int i = 0; i < MAX_ATTEMPTS; i++) {
        status = attempt(self, true);
        if (!status || self->status || !self->receiving)
            break;
    }
    return status;
}

static fv_status fill(transfer *self, int *code)
{
    off_t end = lseek(self->file, 0, SEEK_END);
    if (end < 0)
        return fv_fail_errno(self->path);
    self->size = (uint64_t)end;
    FV_TRY(persist(self));
    if (self->response.code == 416) { /* what we have is as long as the file, or longer */
        FV_TRY(start_over(self));
        FV_TRY(persist(self));
    }
    *code = self->response.code == 206 ? 200 : self->response.code;
    if (*code != 200)
        return FV_OK;

    uint64_t expected = expected_size(&self->response);
    uint64_t found = self->size;
    if (expected && found != expected) {
        FV_TRY(start_over(self));
        return FV_FAIL(FV_ERROR_IO, "the download failed: expected %s bytes, received %s",
                       fv_count_text(expected).text, fv_count_text(found).text);
    }
    return fsync(self->file) == 0 ? FV_OK : fv_fail_errno(self->path);
}

fv_status fv_download_file(const fv_download *download, const char *path, int *code)
{
    char *partial = fv_string_format("%s.partial", path);
    if (!partial)
        return FV_ERROR_MEMORY;
    transfer self = {.download = download, .path = partial};
    self.file = open(partial, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    fv_status status = self.file < 0 ? fv_fail_errno(partial) : fill(&self, code);
    if (self.file >= 0)
        close(self.file);
    if (!status && *code == 200)
        status = fv_download_land(partial, path);
    else if (self.size == 0)
        unlink(partial);
    fv_free(partial);
    return status;
}

/* Closing alone would leave the lock held by a child that was forked meanwhile. */
static void unlock(void *file)
{
    flock(*(int *)file, LOCK_UN);
    close(*(int *)file);
}

fv_status fv_download_lock(const fv_download *download, fv_arena *arena, const char *path)
{
    int *file = fv_arena_allocate(arena, 1, sizeof *file);
    if (!file)
        return FV_ERROR_MEMORY;
    *file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*file < 0)
        return fv_fail_errno(path);
    FV_TRY(fv_arena_defer(arena, unlock, file));
    while (flock(*file, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return fv_fail_errno(path);
        FV_TRY(report(download, "waiting for another download", 0, 0));
        nanosleep(&(struct timespec){.tv_nsec = LOCK_POLL_NANOSECONDS}, NULL);
    }
    return FV_OK;
}

fv_status fv_download_land(const char *partial, const char *path)
{
    return rename(partial, path) == 0 ? FV_OK : fv_fail_errno(path);
}
