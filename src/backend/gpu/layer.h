/* What the GPU's convolutions and products share: a layer in the form that the kernels take. */
#ifndef FV_BACKEND_GPU_LAYER_H
#define FV_BACKEND_GPU_LAYER_H

#include "backend/gpu/device.h"
#include "ops/fused.h"
#include "ops/window.h"

enum { FV_GPU_GROUP, FV_GPU_FILTER, FV_GPU_CHANNEL, FV_GPU_TAP_ROW, FV_GPU_TAP_COLUMN };

typedef struct fv_gpu_problem {
    fv_gpu_layer layer;
    fv_gpu_argument arguments[FV_GPU_OPERANDS]; /* by FV_GPU_LAYER_INPUT and so on */
    /* Input 1 along the five axes above, from its element `first_weight` on. */
    fv_view weights;
    int64_t first_weight;
    int headroom_bits; /* by which weights that are packed in f16 stay under 1 */
} fv_gpu_problem;

/* Of three or four axes, with adjacent channels. NULL gives zeros. */
fv_gpu_map fv_gpu_map_of(const fv_view *view);

/* False unless the window has one or two axes, whose numbers the kernels can hold. */
bool fv_gpu_read_window(const fv_window *window, fv_gpu_layer *layer);

fv_gpu_epilogue fv_gpu_epilogue_of(const fv_node *node);

/* Adds the jobs of a convolution, or of one that is transposed, by the kernel `grouped`. */
fv_status fv_gpu_plan_layer(fv_setup *setup, fv_gpu_problem *problem);
fv_status fv_gpu_plan_grouped(fv_setup *setup, fv_gpu_problem *problem, bool transposed);

/* Whether the layer's groups are too narrow for a tile of gemm. */
bool fv_gpu_has_small_groups(const fv_gpu_layer *layer);

/* Chooses the tile, and sets the job's `in_fours`. */
fv_status fv_gpu_add_gemm(fv_setup *setup, fv_gpu_gemm *job, const fv_gpu_argument *arguments);

/* The type that fv_gpu_arrange_weights will give them. */
fv_type fv_gpu_weight_type(const fv_setup *setup, const fv_gpu_problem *problem);

/* Gives the problem's arguments its weights, dense and with their axes in this order. Constant ones
 * are packed once for the engine, perhaps in f16 with a new scale; others by a job in each run. */
fv_status fv_gpu_arrange_weights(fv_setup *setup, const fv_shape *order, fv_gpu_problem *problem);

#endif
