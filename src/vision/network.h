/* A compiled model that takes batches of pictures, whatever batch it was exported with. */
#ifndef FV_VISION_NETWORK_H
#define FV_VISION_NETWORK_H

#include "backend/gpu/sieve.h"
#include "fovea/request.h"
#include "tensor/view.h"
#include "vision/input.h"

/* The inputs that may follow the pictures: the frames before them, and then a heat map of the
 * tracks in those, which is of the same size and has one channel. */
typedef enum fv_past_input { FV_PAST_FRAME, FV_PAST_HEAT, FV_PAST_COUNT } fv_past_input;

typedef struct fv_network {
    fv_engine *engine; /* the request keeps it alive */
    fv_request *request;
    fv_shape shape; /* of the first input, but for the batch */
    fv_picture_layout layout;
    fv_tensor *batch;               /* bound to that input */
    fv_tensor *past[FV_PAST_COUNT]; /* bound to the others; NULL for those that the model lacks */
    /* Equal where the model's batch is fixed, and fewer pictures are then padded. */
    int64_t least_batch, greatest_batch;
    size_t output_count;
    fv_view *outputs; /* of the item that was last selected; each keeps its batch axis */
    bool has_run;     /* since `batch` was last shaped */
    bool is_examined; /* after a predictor's run, so its ports must not stay on a GPU */
    /* On a GPU, for pictures' bytes and for candidates. */
    fv_gpu_buffer staging;
    fv_gpu_sieve_memory sieve;
} fv_network;

/* Compiles the model for this input and plans it, which gives `outputs` their shapes. The caller
 * clears the network, after a failure too. */
fv_status fv_network_build(fv_network *network, const fv_model *model,
                           const fv_picture_input *input, const fv_engine_options *options,
                           size_t max_batch);

/* The pool that it runs on. */
fv_threads *fv_network_threads(const fv_network *network);

/* Another request on the same engine for each of the pool's threads. Each takes its memory when it
 * is first begun. The caller frees the copies. */
fv_status fv_network_copy(const fv_network *network, fv_network **copies, size_t *count);
void fv_networks_free(fv_network *copies, size_t count);

void fv_network_clear(fv_network *network);

/* Shapes `batch` and `past` for the next of `waiting` pictures, and says how many of them it takes.
 */
fv_status fv_network_begin(fv_network *network, size_t waiting, size_t *taken);

/* Runs `batch`, and selects its first item. */
fv_status fv_network_run(fv_network *network);

/* For a head that is being made: gives the blank picture's outputs, computed only once. */
fv_status fv_network_probe(fv_network *network);

/* Points `outputs` at one item's part of the latest run. */
fv_status fv_network_select(fv_network *network, int64_t item);

#endif
