/* Telling videos from pictures, and going through both. */
#include "sources.h"

#include "interrupt.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool stops_on_error;

static struct {
    size_t frame_limit;
    const char *live;
    bool tolerates_damage;
    double timeout, reconnect;
    const char *camera_size, *camera_format;
    double camera_rate;
} video_flags;

const option picture_options[] = {
    {"--fast", .help = "decode a large JPEG at a fraction of its size; changes pixels",
     .flag = &flags.fast},
    {"--stop-on-error", .help = "stop at the first bad file, instead of skipping it",
     .flag = &stops_on_error},
    {"--max-pixels", .value = "N", .help = "refuse larger pictures and frames",
     .count = &flags.max_pixels},
    {"--max-file-mb", .value = "X", .help = "refuse pictures of more millions of bytes",
     .amount = &flags.max_file_mb},
    {0},
};

const option video_options[] = {
    {"--frames", .value = "N", .help = "end each video, or run of pictures, after this many",
     .count = &video_flags.frame_limit},
    {"--live", .value = "auto|always|never",
     .help = "whether late frames are dropped: auto is for cameras and live streams",
     .choice = &video_flags.live},
    {"--tolerate-damage", .help = "read on past damage in a video file",
     .flag = &video_flags.tolerates_damage},
    {"--timeout", .value = "S", .help = "a camera or stream that is silent this long is broken",
     .amount = &video_flags.timeout},
    {"--reconnect", .value = "S", .help = "how long to try it again: without end unless given",
     .amount = &video_flags.reconnect},
    {"--camera-size", .value = "WxH", .help = "what to ask of a camera",
     .text = &video_flags.camera_size},
    {"--camera-fps", .value = "X", .help = "the same for its frame rate",
     .amount = &video_flags.camera_rate},
    {"--camera-format", .value = "NAME", .help = "the same for its format, such as mjpeg",
     .text = &video_flags.camera_format},
    {0},
};

static outcome read_camera_size(const char *text, fv_video_options *options)
{
    char *end = NULL;
    long width = strtol(text, &end, 10);
    long height = *end == 'x' ? strtol(end + 1, &end, 10) : 0;
    if (*end || width < 1 || height < 1)
        return FAIL_USAGE("--camera-size takes WxH, such as 1280x720, not \"%s\"", text);
    options->camera_width = (size_t)width;
    options->camera_height = (size_t)height;
    return SUCCESS;
}

static outcome video_settings(fv_video_options *options)
{
    fv_video_options_init(options, sizeof *options);
    options->progress = show_progress;
    options->tolerate_damage = video_flags.tolerates_damage;
    options->camera_frame_rate = video_flags.camera_rate;
    options->camera_format = video_flags.camera_format;
    if (flags.max_pixels)
        options->max_pixels = flags.max_pixels;
    if (video_flags.timeout)
        options->timeout_seconds = video_flags.timeout;
    if (video_flags.reconnect)
        options->reconnect_seconds = video_flags.reconnect;
    if (video_flags.live && strcmp(video_flags.live, "auto") != 0)
        options->live = strcmp(video_flags.live, "always") ? FV_LIVE_NEVER : FV_LIVE_ALWAYS;
    return video_flags.camera_size ? read_camera_size(video_flags.camera_size, options) : SUCCESS;
}

outcome check_video_flags(list operands)
{
    const option *row = video_options;
    while (row->name && (row->count == &video_flags.frame_limit || !option_is_given(row)))
        row++;
    if (!row->name)
        return SUCCESS;
    for (size_t i = 0; i < operands.count; i++)
        if (fv_video_recognize(operands.items[i]))
            return SUCCESS;
    return FAIL_USAGE("%s is for a video, a camera or a stream, and no source is one", row->name);
}

/* Pictures that follow each other go into one list, so that no thread idles between them. */
static outcome add_source(session *work, const char *word)
{
    source_part *next = &work->sources[work->source_count];
    if (fv_video_recognize(word)) {
        next->video = word;
        work->source_count++;
        return SUCCESS;
    }
    if (*word && !word[strspn(word, "0123456789")] && !path_exists(word))
        return FAIL("%s: no such file. For the camera, write /dev/video%s", word, word);
    if (work->source_count && next[-1].pictures)
        return check(fv_sources_add(next[-1].pictures, word));
    fv_sources *pictures = NULL;
    if (check(fv_sources_create(&pictures)) || check(fv_sources_add(pictures, word))) {
        fv_sources_free(pictures);
        return FAILURE;
    }
    next->pictures = pictures;
    work->source_count++;
    return SUCCESS;
}

outcome add_sources(session *work, const char *const *words, size_t count)
{
    fv_video_options checked;
    TRY(video_settings(&checked));
    work->sources = allocate(count, sizeof *work->sources);
    outcome result = SUCCESS;
    for (size_t i = 0; i < count && !(result && stops_on_error); i++)
        if (add_source(work, words[i]))
            result = FAILURE;
    if (result && stops_on_error)
        session_drop_sources(work);
    return result;
}

bool stops_at_errors(void)
{
    return stops_on_error;
}

size_t frame_limit(void)
{
    return video_flags.frame_limit ? video_flags.frame_limit : SIZE_MAX;
}

bool loop_must_stop(const tally *total)
{
    return total->stopped || interrupted() || ferror(stdout) || (total->failed && stops_on_error);
}

static outcome read_video(const session *work, reading *current, source_reader *read, void *user)
{
    fv_video_options options;
    TRY(video_settings(&options));
    options.apply_orientation = session_turns_pictures(work);
    fv_status status = fv_video_open(current->from->video, &options, &current->video);
    if (status) {
        if (status != FV_ERROR_CANCELLED)
            count_failure(current, fv_last_error());
        return SUCCESS;
    }
    const fv_video_state *state = fv_video_get_state(current->video);
    current->state = *state;
    outcome result = read(user, current);

    tally *total = current->tally;
    total->has_video = true;
    total->has_live_video |= state->live;
    total->dropped += state->dropped;
    total->reconnections += state->reconnections;
    fv_video_free(current->video);
    return result;
}

static void summarise(const tally *total)
{
    if (total->has_live_video)
        print_note("%ju frame%s dropped to keep up, %ju reconnection%s", (uintmax_t)total->dropped,
                   total->dropped == 1 ? "" : "s", (uintmax_t)total->reconnections,
                   total->reconnections == 1 ? "" : "s");
    size_t count = total->failed + total->done;
    if (total->failed && count > 1 && !stops_on_error)
        print_error("%zu of %zu %s failed", total->failed, count,
                    total->has_video ? "pictures and frames" : "pictures");
}

outcome read_sources(const session *work, source_reader *read, void *user, tally *total)
{
    outcome result = SUCCESS;
    double start = clock_seconds();
    for (size_t i = 0; i < work->source_count && !result && !loop_must_stop(total); i++) {
        reading current = {.from = &work->sources[i], .tally = total};
        result =
            current.from->video ? read_video(work, &current, read, user) : read(user, &current);
    }
    total->seconds = clock_seconds() - start;
    hide_progress();
    summarise(total);
    if (result)
        return result;
    return total->failed || interrupted() ? FAILURE : SUCCESS;
}

bool reading_goes_on(const reading *current)
{
    uint64_t limit = video_flags.frame_limit;
    uint64_t count =
        current->video ? current->state.frame_count : fv_sources_count(current->from->pictures);
    show_progress(NULL, current->video ? "frames" : "pictures", current->passed,
                  limit && (!count || limit < count) ? limit : count);
    return !loop_must_stop(current->tally) && (!limit || current->passed < limit);
}

fv_status read_next_image(const session *work, const reading *current, fv_item *item,
                          fv_image **image)
{
    fv_status status = FV_OK;
    *item = (fv_item){current->passed};
    if (current->video) {
        status = fv_video_read(current->video, image);
        const fv_video_state *state = fv_video_get_state(current->video);
        *item = (fv_item){(size_t)state->frame_index, state->seconds};
    } else if (item->index < fv_sources_count(current->from->pictures)) {
        fv_image_options settings = image_settings();
        settings.apply_orientation = session_turns_pictures(work);
        status = fv_image_read(item_source(current, item), &settings, image);
    }
    if (*image)
        item->placement = (fv_placement){fv_image_width(*image), fv_image_height(*image)};
    return status;
}

void count_success(reading *current)
{
    current->passed++;
    current->tally->done++;
}

void count_failure(reading *current, const char *message)
{
    const char *name = current->state.name;
    if (name && !strstr(message, name))
        print_error("%s: %s", name, message);
    else
        print_error("%s", message);
    current->passed++;
    current->tally->failed++;
}

bool skip_failure(void *current, size_t index, fv_status status, const char *message)
{
    (void)index;
    (void)status;
    if (!stops_on_error)
        count_failure(current, message);
    return !stops_on_error;
}

const char *item_source(const reading *current, const fv_item *item)
{
    return current->video ? current->state.name
                          : fv_sources_path(current->from->pictures, item->index);
}

void print_item_name(const reading *current, const fv_item *item)
{
    fputs(printable(item_source(current, item)).text, stdout);
    if (current->video)
        printf("  frame %zu  %.3f s", item->index, item->seconds);
}

json_t *item_to_json(const reading *current, const fv_item *item)
{
    json_t *line = json_pack("{so}", "source", text_to_json(item_source(current, item)));
    if (current->video) {
        json_object_set_new(line, "frame", count_to_json(item->index));
        json_object_set_new(line, "seconds", number_to_json(item->seconds));
    }
    return line;
}

json_t *frame_to_json(const reading *current, const fv_item *item)
{
    json_t *line = item_to_json(current, item);
    if (!current->video)
        json_object_set_new(line, "frame", count_to_json(0));
    json_object_set_new(line, "width", count_to_json(item->placement.picture_width));
    json_object_set_new(line, "height", count_to_json(item->placement.picture_height));
    return line;
}

const char *item_noun(const tally *total)
{
    return total->has_video ? "a frame" : "a picture";
}
