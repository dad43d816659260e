/* The SOURCE operands, and the loop over them that the commands share. */
#ifndef CLI_SOURCES_H
#define CLI_SOURCES_H

#include "json.h"
#include "session.h"

extern const option picture_options[];
extern const option video_options[];

/* Refuses a flag that only a video has a use for, unless one is among the operands. */
outcome check_video_flags(list operands);

/* Makes the session's sources. One that fails is reported, and the others are still added, unless
 * --stop-on-error leaves none. */
outcome add_sources(session *work, const char *const *words, size_t count);

/* What the loop has met so far. Start from zeros. */
typedef struct tally {
    size_t done, failed;
    double seconds;
    bool has_video, has_live_video;
    bool stopped; /* set by a reader to end the loop early, which is no failure */
    uint64_t dropped, reconnections;
} tally;

/* After an interrupt, when the output is gone, or when a reader or --stop-on-error says so. */
bool loop_must_stop(const tally *total);

bool stops_at_errors(void);

/* What --frames says, or SIZE_MAX. */
size_t frame_limit(void);

/* One source's turn in the loop. */
typedef struct reading {
    const source_part *from;
    fv_video *video;      /* NULL for pictures */
    fv_video_state state; /* of the video, when it was opened */
    size_t passed;        /* pictures or frames, good and bad */
    tally *tally;
} reading;

/* Takes a source's pictures or frames for as long as reading_goes_on. A failure ends the loop. */
typedef outcome source_reader(void *user, reading *current);

/* Opens each source in turn and has it read. Fails if anything did, and then says how much. */
outcome read_sources(const session *work, source_reader *read, void *user, tally *total);

/* Shows the progress. False after an interrupt, at a limit, or when the output is gone. */
bool reading_goes_on(const reading *current);

/* For a reader that needs no predictor's run: gives the next picture or frame, which the caller
 * frees. It leaves NULL after the last. */
fv_status read_next_image(const session *work, const reading *current, fv_item *item,
                          fv_image **image);

void count_success(reading *current);

/* Reports the failure of a picture or a video. */
void count_failure(reading *current, const char *message);

/* An fv_skip_callback for a reading: counts what it skips. */
bool skip_failure(void *current, size_t index, fv_status status, const char *message);

/* The picture's path, or the video's name. */
const char *item_source(const reading *current, const fv_item *item);

/* That, with a frame's number and time, and without a line end. */
void print_item_name(const reading *current, const fv_item *item);

/* The start of an item's line of JSON: `source` and, for a video, `frame` and `seconds`. */
json_t *item_to_json(const reading *current, const fv_item *item);

/* The same with `frame` in any case, 0 for a picture, and with `width` and `height`. */
json_t *frame_to_json(const reading *current, const fv_item *item);

/* "a picture" or "a frame". */
const char *item_noun(const tally *total);

#endif
