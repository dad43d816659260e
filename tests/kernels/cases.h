/* One-layer models that exercise a kernel. */
#ifndef FV_TESTS_KERNELS_CASES_H
#define FV_TESTS_KERNELS_CASES_H

#include "base/text.h"
#include "fovea/fovea.h"
#include "ops/activation.h"

/* The name of the node that a case is about. */
#define CASE_NODE "tested"

typedef enum residual_mode { NO_RESIDUAL, RESIDUAL_BEFORE, RESIDUAL_AFTER } residual_mode;

/* A field that is 0 takes its natural default. */
typedef struct layer_case {
    const char *kernel; /* the one that must run it */
    const char *operator_name;
    int64_t batch, height, width, channels;
    int64_t outputs, groups;
    int64_t window, stride, dilation, pad;
    fv_activation_kind activation;
    residual_mode residual;
    fv_precision precision;
} layer_case;

/* The model takes and gives channels-last tensors, so the kernel works on the caller's own buffers,
 * where a sanitizer sees any overrun. Weights are seeded. */
fv_status case_build(const layer_case *layer, fv_model **model);

/* The same without the model's output, for a caller that adds more nodes. */
fv_status case_add_layer(fv_model *model, const layer_case *layer, fv_value **output);

/* A small network that meets most kernels and passes. */
fv_status network_build(fv_model **model);

fv_phrase case_text(const layer_case *layer);

/* Steps the seed, and gives a number between -1 and 1. */
float next_seeded(uint64_t *seed);

/* Fills an f32 tensor with seeded values between -scale and scale. */
void fill_seeded(fv_tensor *tensor, uint64_t seed, float scale);

/* Calls `visit` for sizes below, at and above each kernel's tiles. */
void for_each_small_case(void (*visit)(const layer_case *layer));

/* Calls `visit` for layers of real networks. */
void for_each_large_case(void (*visit)(const layer_case *layer));

#endif
