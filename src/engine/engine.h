/* The engine and the request, as the files of this folder share them. */
#ifndef FV_ENGINE_ENGINE_H
#define FV_ENGINE_ENGINE_H

#include "engine/frame.h"

struct fv_engine {
    atomic_size_t references;
    fv_model *model; /* a copy, for its name and ports */
    char *cache;
    fv_planner planner;
    fv_program *program;
};

/* What the caller has bound to one port. */
typedef struct fv_binding {
    fv_tensor *tensor;
    fv_tensor **items; /* a batch in its place */
    size_t item_count, item_capacity;
    fv_tensor *staging; /* a dense stand-in, made when first needed */
} fv_binding;

struct fv_request {
    fv_engine *engine;
    fv_arena arena;
    fv_workspace workspace;
    fv_frame *frame;
    size_t input_count, output_count;
    fv_binding *bindings; /* the inputs', then the outputs' */
    fv_tensor **dense;    /* for each binding, the tensor that the frame works on */
    fv_plan_summary summary;
    size_t layer_count;
};

/* Checks the bindings and fills `dense`, copying the inputs that cannot be used in place. */
fv_status fv_request_stage(fv_request *request);

/* Copies out the outputs that could not be written in place. */
fv_status fv_request_deliver(fv_request *request);

void fv_binding_clear(fv_binding *binding);

/* Adds up the plans in use, and numbers their layers. */
void fv_request_summarise(fv_request *request);

#endif
