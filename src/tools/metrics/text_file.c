/* A stream over a draft. */
#include "tools/metrics/text_file.h"

#include <fcntl.h>
#include <unistd.h>

fv_status fv_text_file_open(const char *path, fv_text_file *file)
{
    *file = (fv_text_file){0};
    FV_TRY(fv_draft_open(path, &file->draft));
    int descriptor = fcntl(file->draft.descriptor, F_DUPFD_CLOEXEC, 0);
    file->stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (file->stream)
        return FV_OK;
    fv_status status = fv_fail_errno(path);
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

fv_status fv_text_file_check(const fv_text_file *file)
{
    return ferror(file->stream) ? fv_fail_errno(file->draft.path) : FV_OK;
}

fv_status fv_text_file_publish(fv_text_file *file)
{
    fflush(file->stream);
    FV_TRY(fv_text_file_check(file));
    return fv_draft_publish(&file->draft);
}

void fv_text_file_close(fv_text_file *file)
{
    if (file->stream)
        fclose(file->stream);
    fv_draft_close(&file->draft);
    file->stream = NULL;
}

fv_status fv_text_file_write(const char *path,
                             fv_status (*print)(FILE *stream, const void *subject),
                             const void *subject)
{
    fv_text_file file;
    fv_status status = fv_text_file_open(path, &file);
    if (!status)
        status = print(file.stream, subject);
    if (!status)
        status = fv_text_file_publish(&file);
    fv_text_file_close(&file);
    return status;
}
