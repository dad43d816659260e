/* A vendor's own convolutions and matrix products, as a driver offers them. They only multiply and
 * add, with sums in f32; the rest of a layer is left to our kernels. */
#ifndef FV_BACKEND_GPU_LIBRARIES_H
#define FV_BACKEND_GPU_LIBRARIES_H

#include "backend/gpu/driver.h"

/* The operands of a routine, after the three of FV_GPU_PRODUCT_INPUT and so on. */
enum { FV_GPU_ROUTINE_WORKSPACE = FV_GPU_PRODUCT_OUTPUT + 1 };

/* Of a convolution's operands, in bytes. */
enum { FV_GPU_CONVOLUTION_ALIGNMENT = 16 };

/* A stack of matrices whose rows are dense. Distances count elements. */
typedef struct fv_gpu_matrices {
    int type; /* FV_GPU_F32 or FV_GPU_F16 */
    int rows, columns;
    int pitch, step; /* to the next row, and to the next matrix */
    int alignment;   /* of each matrix, in bytes */
} fv_gpu_matrices;

/* A convolution or a product that is ready to run, on any number of queues at once. */
typedef struct fv_gpu_routine {
    const char *name;
    size_t workspace_size;
    /* Of the launch, only the memories and their offsets count. */
    fv_status (*run)(const struct fv_gpu_routine *routine, fv_gpu_queue *queue,
                     const fv_gpu_launch *launch);
    void (*free)(void *routine);
} fv_gpu_routine;

/* A plan that succeeds gives NULL where the library has no way to do the work. */
typedef struct fv_gpu_libraries {
    /* Comes first, and may be repeated. */
    fv_status (*load)(void);
    /* Of one group, padded alike on both sides. The maps are dense and channels-last, and the
     * weights are [filter][tap][channel]. All three have one type. */
    fv_status (*plan_convolution)(fv_gpu_context *context, const fv_gpu_layer *layer, int type,
                                  fv_gpu_routine **routine);
    /* The third of `matrices` is the first times the second, which have one type. */
    fv_status (*plan_product)(fv_gpu_context *context, const fv_gpu_matrices *matrices, int count,
                              fv_gpu_routine **routine);
} fv_gpu_libraries;

#endif
