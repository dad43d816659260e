/* Putting a clip's pictures in the order of time, and reading them one by one. */
#include "frames.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double frame_rate_of(const clip *one)
{
    return one->sequence && one->sequence->frame_rate ? one->sequence->frame_rate
                                                      : USUAL_FRAME_RATE;
}

/* A sequence's pictures are named by number, and a gap would shift all later frames. */
static outcome check_numbers(const clip *one, list paths)
{
    unsigned long long first = 0;
    for (size_t i = 0; i < paths.count; i++) {
        char *end = NULL;
        const char *name = basename(paths.items[i]);
        unsigned long long number = strtoull(name, &end, 10);
        if (end == name || *end != '.')
            return SUCCESS;
        first = i ? first : number > 0;
        if (number != first + i)
            return FAIL("%s: expected the picture of frame %llu, found %s", one->sequence->folder,
                        first + i, name);
    }
    return SUCCESS;
}

/* A shell puts 10.jpg before 9.jpg, which the user did not choose. */
static void warn_of_disorder(list words)
{
    for (size_t i = 1; i < words.count; i++) {
        const char *earlier = words.items[i - 1], *later = words.items[i];
        if (strcmp(earlier, later) < 0 && strverscmp(earlier, later) > 0) {
            print_warning("%s is taken before %s; a pattern in quotes is sorted by number", earlier,
                          later);
            return;
        }
    }
}

static outcome put_in_order(source_part *part, const clip *one, bool sorts)
{
    if (sorts)
        fv_sources_sort_by_number(part->pictures);
    list paths = {allocate(fv_sources_count(part->pictures), sizeof *paths.items)};
    for (; paths.count < fv_sources_count(part->pictures); paths.count++)
        paths.items[paths.count] = fv_sources_path(part->pictures, paths.count);
    fv_sources *ordered = NULL;
    outcome result = one->sequence ? check_numbers(one, paths) : SUCCESS;
    uint64_t length = one->sequence ? one->sequence->length : 0;
    if (!result && paths.count < length && paths.count < frame_limit())
        print_warning("%s has pictures for only %zu of its %" PRIu64 " frames, and ends there",
                      one->name, paths.count, length);
    if (!result)
        result = check(fv_sources_create(&ordered));
    for (size_t i = 0; !result && i < paths.count && i < frame_limit(); i++)
        result = check(fv_sources_add_file(ordered, paths.items[i]));
    free(paths.items);
    fv_sources_free(part->pictures);
    *part = (source_part){ordered, .frame_rate = frame_rate_of(one)};
    return result;
}

static bool has_pictures(const fv_sequence *sequence)
{
    fv_sources *found = NULL;
    bool has_some = sequence->pictures && !fv_sources_create(&found) &&
                    !fv_sources_add(found, sequence->pictures);
    fv_sources_free(found);
    return has_some;
}

outcome frames_open(session *work, const clip *one, bool needs_pictures)
{
    const fv_sequence *sequence = one->sequence;
    session_drop_sources(work);
    if (!needs_pictures &&
        (sequence ? sequence->length || !has_pictures(sequence) : !one->words.count))
        return SUCCESS;
    const char *folder = !sequence            ? NULL
                         : sequence->pictures ? sequence->pictures
                                              : sequence->folder;
    list words = sequence ? (list){&folder, 1} : one->words;
    if (!words.count)
        return FAIL_USAGE("the frames' pictures are needed: give a SOURCE");
    TRY(add_sources(work, words.items, words.count));
    if (work->sources->video)
        return SUCCESS;
    /* A list, or several operands, are in the order that the user chose. */
    bool sorts = words.count == 1 && (is_folder(*words.items) || !path_exists(*words.items));
    warn_of_disorder(words);
    TRY(put_in_order(work->sources, one, sorts));
    work->sources->is_only_counted = !needs_pictures;
    return SUCCESS;
}

typedef struct frame_run {
    const session *work;
    frame_taker *take;
    void *user;
    uint64_t end; /* the frame after the last one that was handed over */
} frame_run;

static frame frame_at(const reading *current, fv_item item, const fv_image *picture)
{
    if (!current->video)
        item.seconds = (double)item.index / current->from->frame_rate;
    return (frame){item_source(current, &item), item, picture, current};
}

frame frame_of_results(const reading *current, const fv_results *results)
{
    return frame_at(current, *fv_results_item(results), fv_results_picture(results));
}

static outcome read_source(void *user, reading *current)
{
    frame_run *run = user;
    outcome result = SUCCESS;
    while (!result && reading_goes_on(current)) {
        fv_item item;
        fv_image *picture = NULL;
        fv_status status = read_next_image(run->work, current, &item, &picture);
        if (status && status != FV_ERROR_CANCELLED)
            count_failure(current, fv_last_error());
        if (!picture && (!status || current->video))
            break;
        frame now = frame_at(current, item, picture);
        hide_progress();
        result = run->take(run->user, &now);
        run->end = item.index + 1;
        if (picture && !result)
            count_success(current);
        fv_image_free(picture);
    }
    return result;
}

/* Frames that are only numbers. */
static outcome count_frames(frame_run *run, const clip *one, const fv_mot_file *rows, tally *total)
{
    const fv_sources *pictures = run->work->source_count ? run->work->sources->pictures : NULL;
    uint64_t length = one->sequence ? one->sequence->length : 0;
    if (!length) {
        length = pictures ? fv_sources_count(pictures) : 0;
        length = length > rows->last_frame ? length : rows->last_frame;
    }
    const char *source = one->sequence ? one->sequence->folder : rows->path;
    reading current = {.tally = total};
    double start = clock_seconds();
    for (; run->end < length && run->end < frame_limit() && !ferror(stdout); run->end++) {
        if (!show_progress(NULL, "frames", run->end, length))
            return FAILURE;
        const char *path = pictures ? fv_sources_path(pictures, run->end) : NULL;
        fv_item item = {run->end, (double)run->end / frame_rate_of(one)};
        hide_progress();
        TRY(run->take(run->user, &(frame){path ? path : source, item, NULL, &current}));
        total->done++;
    }
    total->seconds = clock_seconds() - start;
    return SUCCESS;
}

outcome frames_read(const session *work, const clip *one, const fv_mot_file *rows,
                    frame_taker *take, void *user, tally *total)
{
    frame_run run = {work, take, user};
    if (work->source_count && !work->sources->is_only_counted)
        TRY(read_sources(work, read_source, &run, total));
    else
        TRY(count_frames(&run, one, rows, total));
    if (rows && rows->last_frame > run.end && run.end < frame_limit() && !loop_must_stop(total))
        print_warning("%s has %" PRIu64 " frames, so the rows of %s from there to frame %" PRIu64
                      " are not used",
                      one->name, run.end, rows->path, rows->last_frame);
    return SUCCESS;
}
