/* Where a Darknet network's numbers come from: a .weights file, tkDNN's folder, or a seed. */
#ifndef FV_FORMATS_DARKNET_WEIGHTS_H
#define FV_FORMATS_DARKNET_WEIGHTS_H

#include "formats/darknet/cfg.h"
#include "formats/emit.h"

typedef enum fv_darknet_part {
    FV_PART_KERNEL,
    FV_PART_BIAS,
    FV_PART_SCALE,
    FV_PART_MEAN,
    FV_PART_VARIANCE,
    FV_PART_COUNT
} fv_darknet_part;

/* NULL for the parts that a layer does not have. */
typedef struct fv_darknet_parameters {
    fv_value *parts[FV_PART_COUNT];
} fv_darknet_parameters;

typedef enum fv_darknet_stored {
    FV_STORED_CONVOLUTIONAL,
    FV_STORED_CONNECTED,
    FV_STORED_BATCHNORM,
    FV_STORED_SHORTCUT
} fv_darknet_stored;

/* What one layer asks for. */
typedef struct fv_darknet_need {
    size_t layer;
    fv_darknet_stored kind;
    int64_t count; /* of its outputs */
    fv_shape kernel;
    bool normalised;
    double input_power; /* the mean square of its input, which a random kernel evens out */
} fv_darknet_need;

/* With neither `bytes` nor `folder`, the weights are random. */
typedef struct fv_darknet_weights {
    fv_arena *arena;
    const fv_cfg *cfg;
    const char *folder;
    const fv_tensor *bytes;
    const char *name; /* of `bytes`, for messages; NULL if the caller names them */
    size_t offset;    /* into `bytes`, or how many random bytes there are so far */
    bool transposed;  /* the kernels of [connected] are stored as inputs x outputs */
    fv_darknet_need latest;
    bool failed; /* to supply a layer; the message says which */
} fv_darknet_weights;

/* Whether the data begins with one of the headers that Darknet's releases write. */
bool fv_darknet_weights_recognise(const uint8_t *data, size_t size);

/* `weights` comes with its arena and cfg. The path is that of a file or a folder. */
fv_status fv_darknet_weights_open(fv_darknet_weights *weights, const char *path);
fv_status fv_darknet_weights_use(fv_darknet_weights *weights, const fv_tensor *bytes,
                                 const char *name);

fv_darknet_parameters fv_darknet_weights_take(fv_darknet_weights *weights, fv_emitter *emit,
                                              const fv_darknet_need *need);

/* A random part of the latest layer. */
fv_value *fv_darknet_make_up(const fv_darknet_weights *weights, fv_emitter *emit,
                             fv_darknet_part part, fv_shape shape);

/* Fails if any bytes are left over. */
fv_status fv_darknet_weights_finish(const fv_darknet_weights *weights);

#endif
