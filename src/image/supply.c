/* Handing out pictures and frames, and carrying their failures from thread to thread. */
#include "image/supply.h"

#include "base/clock.h"
#include "base/memory.h"

#include <string.h>

fv_status fv_picture_prepare(fv_picture *picture, const fv_pipeline *pipeline, fv_tensor **tensor)
{
    fv_placement *placement = &picture->item.placement;
    if (picture->image)
        return fv_pipeline_run(pipeline, picture->image, tensor, placement);
    if (fv_picture_is_on_disk(picture))
        return fv_pipeline_run_file(pipeline, picture->path, tensor, placement);
    return fv_pipeline_run_memory(pipeline, picture->file.data, picture->file.size, tensor,
                                  placement);
}

/* A message has a question mark for each byte of a path that it cannot show. */
static bool begins_with_path(const char *message, const char *path)
{
    for (; *path && (*message == *path || *message == '?'); path++)
        message++;
    return !*path && *message == ':';
}

void fv_picture_fail(fv_picture *picture, fv_status status)
{
    if (!status || picture->status)
        return;
    if (picture->path && !begins_with_path(fv_last_error(), picture->path))
        fv_error_prefix("%s", picture->path);
    picture->status = status;
    picture->message = fv_string_copy(fv_last_error());
}

fv_status fv_picture_check(const fv_picture *picture)
{
    if (!picture->status)
        return FV_OK;
    return picture->message ? FV_FAIL(picture->status, "%s", picture->message) : FV_FAIL_MEMORY();
}

void fv_picture_clear(fv_picture *picture)
{
    fv_image_free(picture->owned);
    fv_free(picture->message);
    *picture = (fv_picture){0};
}

fv_status fv_batch_slot(const fv_tensor *batch, size_t index, fv_tensor **view)
{
    const int64_t *dims = fv_tensor_dims(batch);
    return fv_tensor_region(batch, (int64_t[]){(int64_t)index, 0, 0, 0},
                            (int64_t[]){(int64_t)index + 1, dims[1], dims[2], dims[3]}, view);
}

size_t fv_supply_count(const fv_supply *supply)
{
    return supply->video ? SIZE_MAX : fv_sources_count(supply->sources);
}

bool fv_supply_is_live(const fv_supply *supply)
{
    return supply->video && fv_video_get_state(supply->video)->live;
}

static bool break_off(fv_supply *supply, fv_picture *picture, fv_status status)
{
    supply->ended = picture->is_last = true;
    supply->frames_read = 0;
    fv_picture_fail(picture, status);
    return true;
}

static bool read_frame(fv_supply *supply, size_t number, fv_picture *picture)
{
    if (number < supply->frames_read)
        return break_off(supply, picture,
                         FV_FAIL(FV_ERROR_UNSUPPORTED, "a video cannot go on in a forked child"));
    if (supply->ended)
        return false;
    supply->frames_read++;
    double start = fv_clock_seconds();
    fv_status status = fv_video_read(supply->video, &picture->owned);
    if (status)
        return break_off(supply, picture, status);
    const fv_video_state *state = fv_video_get_state(supply->video);
    picture->item = (fv_item){.index = state->frame_index, .seconds = state->seconds};
    picture->image = picture->owned;
    /* A live frame was waited for, and decoded elsewhere. */
    picture->read_seconds = state->live ? 0 : fv_clock_seconds() - start;
    supply->ended = !picture->image;
    return !supply->ended;
}

bool fv_supply_read(fv_supply *supply, size_t number, fv_picture *picture)
{
    if (supply->cancelled)
        return false;
    if (supply->video)
        return read_frame(supply, number, picture);
    return fv_sources_get(supply->sources, number, picture);
}

void fv_supply_cancel(fv_supply *supply)
{
    supply->cancelled = true;
    if (supply->video)
        fv_video_cancel(supply->video);
}

fv_status fv_supply_check_cancelled(const fv_supply *supply)
{
    return supply->cancelled ? FV_FAIL(FV_ERROR_CANCELLED, "the run was cancelled") : FV_OK;
}
