/* The end of a pipeline on a GPU: a picture goes up as bytes, and is resized and normalised there.
 */
#ifndef FV_BACKEND_GPU_PICTURE_H
#define FV_BACKEND_GPU_PICTURE_H

#include "backend/gpu/gpu.h"
#include "image/stream/write.h"

typedef struct fv_gpu_painter {
    const fv_gpu *gpu;
    fv_gpu_queue *queue;
    fv_gpu_buffer *staging; /* kept from one picture to the next */
    /* A destination that lies in this tensor on the host is written to its twin on the GPU. */
    const void *tensor;
    fv_gpu_address twin;
} fv_gpu_painter;

/* An fv_finisher's function, whose context is a painter. The work is only queued. */
fv_status fv_gpu_finish_picture(void *painter, fv_arena *arena, const fv_last_steps *steps);

#endif
