/* A plan: a graph without bodies as flat steps, for one set of input shapes. It is immutable, and
 * holds offsets rather than addresses, so that any number of requests can run it. */
#ifndef FV_ENGINE_PLAN_H
#define FV_ENGINE_PLAN_H

#include "backend/backend.h"
#include "fovea/request.h"

typedef enum fv_buffer_kind {
    FV_BUFFER_ARENA,
    FV_BUFFER_INPUT,
    FV_BUFFER_OUTPUT,
    FV_BUFFER_CONSTANT,
    FV_BUFFER_WINDOW /* inside a chain, where each thread holds a few rows */
} fv_buffer_kind;

typedef struct fv_buffer {
    fv_buffer_kind kind;
    size_t where; /* the offset in the arena, or the index of the input or the output */
    void *data;   /* of a constant */
    size_t size;
    bool on_gpu;           /* in its arena, or a constant that is copied there: */
    fv_tensor *constant;   /* this one... */
    fv_gpu_memory *memory; /* ...to here */
    bool placed;           /* while offsets are given: it has one, and is still in use */
    size_t last_step;
    size_t last_node; /* the position of the last node that reads a value placed here so far */
} fv_buffer;

/* Where a value's elements are. An absent input has no buffer. */
typedef struct fv_operand {
    fv_view view; /* without data */
    fv_buffer *buffer;
    int64_t offset; /* in bytes */
} fv_operand;

typedef struct fv_chain fv_chain;

/* A transfer has no kernel. Its two operands have the same strides, and no gaps. */
typedef enum fv_side { FV_ON_HOST, FV_ON_GPU, FV_UPLOAD, FV_DOWNLOAD } fv_side;

typedef struct fv_step {
    const fv_kernel *kernel;
    const fv_node *node;  /* NULL for a copy or a transfer */
    fv_operand *operands; /* the inputs, then the outputs */
    size_t input_count, output_count;
    const void *state;
    size_t scratch_size;
    fv_layer layer;
    fv_chain *chain; /* which it runs in, together with its neighbours; or NULL */
    fv_side side;
} fv_step;

typedef struct fv_arena_layout {
    size_t scratch_offset; /* after the values */
    size_t size;
} fv_arena_layout;

typedef struct fv_plan {
    fv_graph *graph; /* specialised; its arena holds all that follows */
    fv_view *inputs; /* what it was made for: types, shapes and, where they matter, elements */
    fv_step *steps;
    size_t step_count;
    size_t uploaded_inputs; /* the first steps */
    size_t most_operands;
    fv_arena_layout host, gpu;
    fv_plan_summary summary;
    size_t holders; /* the cache and requests; under the engine's lock */
} fv_plan;

/* What planning needs of the engine. */
typedef struct fv_target {
    fv_device device;
    fv_threads *threads;
    unsigned skipped_passes;
    bool favors_memory;
    int64_t cache_bytes; /* of a core's second cache */
    fv_weight_store weights;
} fv_target;

/* `keyed` says for each input whether shapes depend on its elements. The inputs are dense. */
fv_status fv_plan_create(fv_target *target, const fv_graph *graph, const bool *keyed,
                         fv_tensor *const *inputs, fv_plan **plan);

void fv_plan_free(fv_plan *plan);

/* Whether the plan was made for inputs such as these. */
bool fv_plan_fits(const fv_plan *plan, fv_tensor *const *inputs);

/* Chooses kernels and strides, and fills in the steps. */
fv_status fv_plan_schedule(fv_plan *plan, const fv_target *target);

/* Gives each buffer in one of the two arenas its offset, and finds the size that they take. */
fv_status fv_plan_assign_offsets(fv_plan *plan, bool on_gpu, size_t *size);

#endif
