/* Requests: the inputs, outputs and working memory of one inference at a time. */
#ifndef FOVEA_REQUEST_H
#define FOVEA_REQUEST_H

#include "fovea/engine.h"

typedef struct fv_request fv_request;

/* The caller frees the request, which keeps its engine alive. Thread-safe. */
FV_API fv_status fv_request_create(fv_engine *engine, fv_request **request);

FV_API void fv_request_free(fv_request *request);

/* Binding a tensor takes a reference and copies nothing: each run reads or writes its memory as it
 * is then. Any strides will do, though only dense tensors are used in place. */
FV_API fv_status fv_request_set_input(fv_request *request, size_t index, fv_tensor *tensor);

/* Binds an input to tensors that each run joins along the first axis. */
FV_API fv_status fv_request_set_input_batch(fv_request *request, size_t index,
                                            fv_tensor *const *items, size_t count);

/* Has runs write an output into `tensor`, which they reshape as fv_tensor_reshape does. It must not
 * share memory with another bound tensor. */
FV_API fv_status fv_request_set_output(fv_request *request, size_t index, fv_tensor *tensor);

/* Binds the input with this name or, if there is none, the output. */
FV_API fv_status fv_request_set_tensor(fv_request *request, const char *name, fv_tensor *tensor);

/* These give the bound tensor, and first bind one of zeros if there is none; dimensions that are
 * not fixed start at 0. The reference is the request's: retain it to keep it past the next binding
 * or the request. An output shows the results of every later run. An input that is bound to a batch
 * has no one tensor, and is an error. */
FV_API fv_status fv_request_input(fv_request *request, size_t index, fv_tensor **tensor);
FV_API fv_status fv_request_output(fv_request *request, size_t index, fv_tensor **tensor);
FV_API fv_status fv_request_tensor(fv_request *request, const char *name, fv_tensor **tensor);

/* Does ahead of time what the first run with the bound inputs' shapes would: plans, packs weights
 * and takes memory, as far as sizes do not depend on data. */
FV_API fv_status fv_request_prepare(fv_request *request);

/* Runs the model. It allocates only for shapes that differ from the previous run's. */
FV_API fv_status fv_request_run(fv_request *request);

/* Makes the run in progress, if there is one, end with FV_ERROR_CANCELLED after its current layer.
 * A GPU first does what is in its queue. Its outputs are then unspecified. Safe from any thread and
 * from a signal handler. */
FV_API void fv_request_cancel(fv_request *request);

/* A step of the plan: one or several fused nodes, or a copy that the planner added. */
typedef struct fv_layer {
    const char *name;
    const char *operation; /* "Conv+BatchNormalization+Relu", "Copy" */
    const char *kernel;    /* "winograd4x4", "reference" */
    fv_type type;          /* of its first output */
    size_t rank;
    const int64_t *dims;
    uint64_t multiply_adds;
    uint64_t runs;  /* counted while profiling */
    double seconds; /* of those runs together */
    bool on_gpu;    /* true also for the operations "Upload" and "Download" */
} fv_layer;

typedef struct fv_plan_summary {
    uint64_t multiply_adds;
    size_t copies;       /* layers that only move data to another layout */
    size_t segments;     /* parts that are planned apart, since sizes depend on data */
    size_t arena_bytes;  /* this request's working memory, a GPU's included */
    size_t weight_bytes; /* packed weights, which the engine's requests share */
} fv_plan_summary;

/* Starts or stops timing each layer. Starting clears the counters, and so does a new plan. */
FV_API void fv_request_set_profiling(fv_request *request, bool on);

/* These describe the plan that the latest prepare or run used. What they point to belongs to the
 * request, and holds until its next prepare or run. */
FV_API size_t fv_request_layer_count(const fv_request *request);
FV_API const fv_layer *fv_request_layer(const fv_request *request, size_t index); /* or NULL */
FV_API const fv_plan_summary *fv_request_summary(const fv_request *request);

#endif
