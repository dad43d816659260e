/* The end of a stream: its rows become the elements of a tensor. */
#ifndef FV_IMAGE_STREAM_WRITE_H
#define FV_IMAGE_STREAM_WRITE_H

#include "image/stream/resample.h"
#include "image/stream/tone.h"
#include "tensor/view.h"

typedef struct fv_destination {
    fv_view planes; /* channels, rows and columns with any strides: f32, f16, u8 or i8 */
    fv_pixel_format format;
    /* Where the stream's corner goes. Any border round it is `fill`, in the order of RGB. */
    int64_t left, top;
    float fill[3];
    fv_normalization normalization; /* of the stream and the fill */
} fv_destination;

/* What a sample becomes in one of the tensor's channels. Integers are rounded, and saturate. */
float fv_destination_value(const fv_destination *destination, size_t channel, float sample);

/* Where that channel is in a pixel of this format. */
size_t fv_destination_sample(const fv_destination *destination, fv_pixel_format source,
                             size_t channel);

fv_status fv_stream_write(fv_arena *arena, fv_stream *stream, const fv_destination *destination);

/* A resize of levels and the writing of its result, as data. */
typedef struct fv_last_steps {
    fv_raster source; /* the resampling's reach */
    const fv_resampling *resampling;
    const fv_destination *destination;
} fv_last_steps;

/* Does those steps in the streams' place, as a GPU can. */
typedef struct fv_finisher {
    fv_status (*finish)(void *context, fv_arena *arena, const fv_last_steps *steps);
    void *context;
} fv_finisher;

#endif
