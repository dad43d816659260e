/* The two passes of a resize, along the rows and down the columns, as streams. */
#ifndef FV_IMAGE_STREAM_PASSES_H
#define FV_IMAGE_STREAM_PASSES_H

#include "image/stream/stream.h"
#include "image/stream/taps.h"

typedef enum fv_arithmetic {
    FV_ARITHMETIC_COPY,   /* one tap, so there is no sum */
    FV_ARITHMETIC_PILLOW, /* each pass rounds to levels, and they may come in either order */
    FV_ARITHMETIC_OPENCV, /* across to wide samples, then down to levels */
    FV_ARITHMETIC_FLOAT   /* across to floats, then down to levels or floats */
} fv_arithmetic;

typedef struct fv_pass_plan {
    const fv_pixel_loops *loops;
    fv_arithmetic arithmetic;
    const fv_taps *taps;
    int64_t count; /* of taps, and so of new pixels */
} fv_pass_plan;

/* The taps must lie inside the source. `next` is the pass down that will read this stream, or
 * NULL: rows are made in bands, and those that it passes over are left out. */
fv_status fv_stream_across(fv_arena *arena, const fv_pass_plan *pass, const fv_pass_plan *next,
                           fv_stream **top);

/* In float arithmetic, each sum is multiplied by `factor` and stored as `sample`. */
fv_status fv_stream_down(fv_arena *arena, const fv_pass_plan *pass, float factor, fv_sample sample,
                         fv_stream **top);

/* A weight in Pillow's or OpenCV's fixed point. */
int32_t fv_weight_fix(fv_arithmetic arithmetic, double weight);

/* The taps in the fixed point of their arithmetic. NULL when memory runs out. */
const fv_fixed_taps *fv_taps_fix(fv_arena *arena, const fv_pass_plan *pass);

#endif
