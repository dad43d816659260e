/* Running a model on the GPU beside the reference device. */
#ifndef FV_TESTS_GPU_CHECK_TRIAL_H
#define FV_TESTS_GPU_CHECK_TRIAL_H

#include "base/arena.h"
#include "fovea/request.h"

/* How a model is run, and what is asked of it beyond the right results. */
typedef struct trial {
    fv_precision precision;
    /* At the precision f16: how often a result may be rounded to that on its way. Inputs and
     * weights that the cases make lose nothing. */
    int roundings;
    /* If set, the name of the kernel that runs CASE_NODE begins with this, and no pass may take
     * that node away. */
    const char *kernel;
    bool stores_halves;    /* its output must be kept as f16 */
    size_t host_layers;    /* exactly so many nodes run on the CPU */
    int64_t compute_units; /* to plan for; 0 for the device's own */
} trial;

enum { MOST_PORTS = 12 };

/* Seeded inputs, and what the reference device makes of them. */
typedef struct example {
    fv_arena arena;
    fv_tensor *inputs[MOST_PORTS], *outputs[MOST_PORTS];
    size_t input_count, output_count;
} example;

/* The name of the GPU, for all that follows. */
void trial_use_device(const char *name);
const char *trial_device(void);

/* How many of the layers that were checked so far ran in this library: "cudnn" or "cublaslt". */
long trial_layers_in(const char *library);

/* An engine that the spy watches. It has planned nothing, and its first input takes any sizes. */
fv_status trial_open(const trial *how, const fv_model *model, fv_request **request);

/* The caller clears the arena, after a failure too. */
fv_status example_make(const fv_model *model, uint64_t seed, fv_precision precision, example *made);

fv_status example_bind(const example *given, fv_request *request);

/* Runs the example, and checks the results and where the layers ran. */
fv_status trial_check(const trial *how, const example *given, fv_request *request);

/* Checks two examples on one request, so the second meets whatever the first has left behind. */
fv_status trial_run(const trial *how, const fv_model *model);

#endif
