/* Packed weights, shared by all of an engine's plans. The engine's lock guards a store. */
#ifndef FV_BACKEND_WEIGHTS_H
#define FV_BACKEND_WEIGHTS_H

#include "backend/gpu/gpu.h"
#include "base/threads.h"
#include "fovea/model.h"
#include "tensor/tensor.h"

/* A zeroed store is empty, and it is empty again once every plan is gone. */
typedef struct fv_weight_store {
    struct fv_packed_weights *root;
    size_t bytes_handed_out; /* ever; the planner reads it before and after a plan */
    const char *folder;      /* where they are also kept on disk, or NULL */
    const char *device;      /* tells apart the files of different instruction sets */
    fv_threads *threads;     /* which hash the files */
    fv_precision precision;  /* of the floats that are packed */
    const fv_gpu *gpu;
} fv_weight_store;

typedef struct fv_weight_key {
    fv_tensor *weights;    /* known by address and shape */
    fv_tensor *scale;      /* known by content, as each plan computes its own; may be NULL */
    const char *algorithm; /* static */
    int64_t variant[7];    /* whatever else the packed form depends on */
} fv_weight_key;

typedef struct fv_packer {
    size_t size;
    void (*pack)(const void *context, void *data);
    const void *context;
} fv_packer;

/* Gives aligned, packed weights that stay until `holder` is cleared. It packs them if need be. */
fv_status fv_weights_acquire(fv_weight_store *store, const fv_weight_key *key,
                             const fv_packer *packer, fv_arena *holder, const void **data);

/* The same in the GPU's memory. A packer without a function leaves the key's weights as they are.
 */
fv_status fv_weights_upload(fv_weight_store *store, const fv_weight_key *key,
                            const fv_packer *packer, fv_arena *holder, fv_gpu_memory **memory);

#endif
