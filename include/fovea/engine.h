/* Engines: models compiled for a device. An engine is immutable, and any number of threads may use
 * it at once, each through a request of its own (request.h). */
#ifndef FOVEA_ENGINE_H
#define FOVEA_ENGINE_H

#include "fovea/model.h"
#include "fovea/threads.h"

typedef struct fv_engine fv_engine;

typedef struct fv_engine_options {
    size_t size;
    const char *device;      /* "cpu", the default, or any other name of device.h */
    size_t thread_count;     /* of the engine's own pool, as in fv_threads_create */
    fv_threads *threads;     /* a pool to share in its place */
    const char *skip_passes; /* to find a fault: names from fv_pass_name, by commas, or "all" */
    /* A folder in which packed weights are kept for later engines and processes to map. Anything
     * in it may be deleted at any time. */
    const char *cache;
    /* Leaves out Winograd's algorithm, whose weights are larger. It is slower, and rounds
     * otherwise. */
    bool favor_memory;
    /* Of the packed weights, and on a GPU of the feature maps too. The reference device has only
     * f32. */
    fv_precision precision;
} fv_engine_options;

FV_API void fv_engine_options_init(fv_engine_options *options, size_t size);

/* Compiles a model. If its inputs are of fixed shape it is also planned now; otherwise each new set
 * of shapes is planned when first met. The caller frees the engine. */
FV_API fv_status fv_engine_create(const fv_model *model, const fv_engine_options *options,
                                  fv_engine **engine);

/* Drops the caller's reference; requests keep their own. Thread-safe. */
FV_API void fv_engine_free(fv_engine *engine);

/* The model's ports when it was compiled. They belong to the engine; NULL past the last. */
FV_API size_t fv_engine_input_count(const fv_engine *engine);
FV_API size_t fv_engine_output_count(const fv_engine *engine);
FV_API const fv_port *fv_engine_input(const fv_engine *engine, size_t index);
FV_API const fv_port *fv_engine_output(const fv_engine *engine, size_t index);

/* The index of the port with this name, or FV_ERROR_NOT_FOUND with the names that exist. */
FV_API fv_status fv_engine_find_input(const fv_engine *engine, const char *name, size_t *index);
FV_API fv_status fv_engine_find_output(const fv_engine *engine, const char *name, size_t *index);

/* What it runs on, such as "cpu (avx2)" or "cuda:0 (NVIDIA Orin)". The string belongs to the
 * engine. */
FV_API const char *fv_engine_device(const fv_engine *engine);
FV_API size_t fv_engine_thread_count(const fv_engine *engine);
FV_API fv_precision fv_engine_precision(const fv_engine *engine);

/* The names of the passes that can be skipped, static; NULL past the last. */
FV_API const char *fv_pass_name(size_t index);

#endif
