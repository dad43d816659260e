/* Writing video: the public handle, and the file, which gets its name when it is whole. */
#include "base/cores.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "image/ffmpeg.h"

#include <math.h>

struct fv_video_writer {
    const fv_ffmpeg_module *ffmpeg;
    fv_draft draft;
    fv_encoder_request request;
    fv_encoder *encoder; /* from the first frame on */
    double first_seconds, last_seconds;
    fv_status failure; /* which has left the encoder of no use */
    fv_phrase cause;
};

static const fv_video_writer_options default_options = {
    .size = sizeof default_options,
    .thread_count = 1,
    .quality = 60,
};

/* MP4 counts a frame's length in 32 bits of ticks. */
static const double longest_frame = 3600;

void fv_video_writer_options_init(fv_video_writer_options *options, size_t size)
{
    fv_options_init(options, size, &default_options, sizeof default_options);
}

static fv_status read_options(const fv_video_writer_options *given,
                              fv_video_writer_options *options)
{
    *options = default_options;
    FV_TRY(fv_options_read(options, sizeof *options, given));
    if (options->quality < 1 || options->quality > 100)
        return FV_FAIL(FV_ERROR_ARGUMENT, "the quality is %d, not from 1 to 100", options->quality);
    if (!(options->frame_rate >= 0 && isfinite(options->frame_rate)))
        return FV_FAIL(FV_ERROR_ARGUMENT, "the frame rate must be finite, and not negative");
    if (!options->thread_count)
        options->thread_count = fv_usable_cores("");
    return FV_OK;
}

static void release(fv_video_writer *writer)
{
    if (writer->encoder)
        writer->ffmpeg->encoder_free(writer->encoder);
    fv_draft_close(&writer->draft);
    fv_free(writer);
}

fv_status fv_video_writer_open(const char *path, const fv_video_writer_options *options,
                               fv_video_writer **opened)
{
    *opened = NULL;
    if (!fv_path_has_extension(path, ".mp4"))
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "%s: a video's name must end in .mp4", path);
    fv_video_writer *writer = fv_allocate(1, sizeof *writer);
    if (!writer)
        return FV_ERROR_MEMORY;
    fv_status status = read_options(options, &writer->request.options);
    if (!status)
        status = fv_ffmpeg_load(&writer->ffmpeg);
    if (!status)
        status = fv_draft_open(path, &writer->draft);
    if (status)
        release(writer);
    else
        *opened = writer;
    return status;
}

static fv_status repeat_failure(const fv_video_writer *writer)
{
    if (!writer->encoder)
        return FV_FAIL(writer->failure, "%s: %s", writer->draft.path, writer->cause.text);
    return FV_FAIL(writer->failure, "%s: %s; what was written is in %s", writer->draft.path,
                   writer->cause.text, writer->draft.partial_path);
}

static fv_status record(fv_video_writer *writer, fv_status status)
{
    if (!status)
        return FV_OK;
    writer->failure = status;
    fv_phrase_append(&writer->cause, "%s", writer->ffmpeg->error());
    return repeat_failure(writer);
}

static fv_status begin(fv_video_writer *writer, const fv_image *image, double seconds)
{
    size_t width = image->width, height = image->height;
    if (width % 2 || height % 2)
        fv_log(FV_LOG_NOTE, "%s: players need even sides, so %zux%zu is padded to %zux%zu",
               writer->draft.path, width, height, width + width % 2, height + height % 2);
    writer->first_seconds = seconds;
    writer->request.descriptor = writer->draft.descriptor;
    writer->request.width = width;
    writer->request.height = height;
    fv_status status = writer->ffmpeg->encoder_open(&writer->request, &writer->encoder);
    if (writer->encoder)
        fv_draft_keep(&writer->draft);
    return record(writer, status);
}

fv_status fv_video_writer_write(fv_video_writer *writer, const fv_image *image, double seconds)
{
    const char *path = writer->draft.path;
    if (writer->failure)
        return repeat_failure(writer);
    if (!isfinite(seconds) || (writer->encoder && seconds <= writer->last_seconds))
        return FV_FAIL(FV_ERROR_ARGUMENT, "%s: a frame's time must be finite, and after the last",
                       path);
    if (!writer->encoder)
        FV_TRY(begin(writer, image, seconds));
    else if (seconds - writer->last_seconds > longest_frame) {
        fv_log(FV_LOG_NOTE, "%s: a pause between frames is shortened to an hour", path);
        writer->first_seconds += seconds - writer->last_seconds - longest_frame;
    }
    writer->last_seconds = seconds;
    return record(writer, writer->ffmpeg->encoder_write(writer->encoder, image,
                                                        seconds - writer->first_seconds));
}

static fv_status finish(fv_video_writer *writer)
{
    if (writer->failure)
        return repeat_failure(writer);
    if (!writer->encoder)
        return FV_OK;
    FV_TRY(record(writer, writer->ffmpeg->encoder_finish(writer->encoder)));
    fv_status status = fv_draft_publish(&writer->draft);
    if (status)
        fv_error_set("%s; what was written is in %s", fv_last_error(), writer->draft.partial_path);
    return status;
}

fv_status fv_video_writer_close(fv_video_writer *writer)
{
    if (!writer)
        return FV_OK;
    fv_status status = finish(writer);
    release(writer);
    return status;
}
