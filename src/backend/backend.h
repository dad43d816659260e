/* The interface between the engine and a device. */
#ifndef FV_BACKEND_BACKEND_H
#define FV_BACKEND_BACKEND_H

#include "backend/weights.h"
#include "base/threads.h"
#include "graph/operator.h"

/* What a kernel needs of an operand's strides. The planner sees to it, by a copy if it must. */
typedef enum fv_layout {
    FV_LAYOUT_DENSE,
    FV_LAYOUT_CHANNELS_LAST, /* axis 1 has a stride of 1; the others have any */
    FV_LAYOUT_ROWS,          /* the last axis has a stride of 1; the others have any */
    FV_LAYOUT_ANY,           /* an output is then ordered as the inputs are */
    FV_LAYOUT_PACKED, /* a constant on the host that only `prepare` reads; perhaps misaligned */
    FV_LAYOUT_COUNT
} fv_layout;

enum { FV_KERNEL_INPUTS = 5 };

/* A step while it is being planned. */
typedef struct fv_setup {
    const fv_call *call; /* with the strides that runs will have; only constants have data */
    const void *device;  /* the fv_device's context */
    fv_threads *threads;
    int64_t workers; /* how many will share a run: 1 for a step that runs in bands */
    fv_weight_store *weights;
    fv_arena *arena; /* the plan's */
    bool favors_memory;

    /* These are for `prepare` to set. */
    const char *algorithm; /* for reports; the kernel's name to begin with */
    const void *state;
    size_t scratch_size; /* the shape rule's to begin with; on a GPU, 0 */

    const fv_gpu *gpu;
    /* How far the operands lie from the start of their aligned buffers, in bytes. */
    int64_t input_offsets[FV_KERNEL_INPUTS], output_offset;
} fv_setup;

/* Some rows of one item of a feature map. */
typedef struct fv_band {
    int64_t item, first, end;
} fv_band;

/* How a step can run in bands. Output row y reads `extent` rows of input 0, from row
 * y * stride - before on, and of the other inputs no more than row y. */
typedef struct fv_reach {
    int64_t stride, before, extent;
    int64_t granule;    /* bands begin at multiples of this, and read as if they ended at one */
    int64_t least_rows; /* for a band to run at full speed */
    int64_t weight_bytes;
} fv_reach;

/* A way to run some nodes. A GPU's has no `run`: its `prepare` gives jobs (gpu/jobs.h) as the
 * state, and may find that an operand which `accepts` saw as f32 is stored as f16. */
typedef struct fv_kernel {
    const char *name;
    /* Looks at shapes, types, attributes and constants. No operand is empty. */
    bool (*accepts)(const fv_call *call);
    fv_layout inputs[FV_KERNEL_INPUTS]; /* any further ones are dense */
    fv_layout outputs;
    uint32_t overwrites; /* FV_INPUT bits: those whose memory output 0 may take */

    /* Optional. It does all the choosing and allocating, once for a plan. */
    fv_status (*prepare)(fv_setup *setup);
    /* Several requests may call it at once with the same state. */
    fv_status (*run)(const fv_call *call, const void *state, fv_threads *threads);

    /* Optional, for a channels-last f32 output of four axes: `run_band` computes a part of it on
     * the calling thread, to the bits that `run` gives. `reach` says whether it can, and how. */
    bool (*reach)(const fv_call *call, bool favors_memory, fv_reach *reach);
    void (*run_band)(const fv_call *call, const void *state, fv_band band);
} fv_kernel;

typedef struct fv_device {
    const char *description;
    const void *context;
    /* The first that accepts a node runs it; the reference code runs the rest. Ends with NULL. */
    const fv_kernel *const *kernels;
    /* Copies input 0 to output 0, whatever their strides. Its call has no node. */
    const fv_kernel *copy;
    bool optimises; /* false if it wants the graph as the model has it */
    /* Optional: the most multiply-adds that it does in a second. For reports, never for choices. */
    double (*measure_limit)(const void *context, fv_threads *threads);

    /* A GPU is the CPU's device with these added, so whatever it has no kernel for runs as above.
     */
    fv_gpu gpu;
    const fv_kernel *const *gpu_kernels;
    const fv_kernel *gpu_copy; /* it converts between f32 and f16 too */
} fv_device;

/* Takes any name of fovea/device.h. There is nothing to close. */
fv_status fv_device_open(const char *name, fv_device *device);

/* On the host; never NULL. */
const fv_kernel *fv_device_choose(const fv_device *device, const fv_call *call);

/* NULL if there is no GPU, or it has no kernel for the node. */
const fv_kernel *fv_device_choose_on_gpu(const fv_device *device, const fv_call *call);

/* Whether a GPU can hold and address every operand. */
bool fv_fits_gpu(const fv_call *call);

#endif
