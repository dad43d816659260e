/* The table of the module fovea-gpu.so, which holds the two drivers and the kernels' source. A
 * driver knows nothing of graphs: it gives memory, and runs kernels in a queue. */
#ifndef FV_BACKEND_GPU_DRIVER_H
#define FV_BACKEND_GPU_DRIVER_H

#include "backend/gpu/kernels/parameters.h"
#include "backend/gpu/kernels/programs.h"
#include "base/error.h"

enum { FV_GPU_MODULE_VERSION = 1 };

/* Each driver casts these to types of its own. */
typedef struct fv_gpu_context fv_gpu_context;
typedef struct fv_gpu_memory fv_gpu_memory;
typedef struct fv_gpu_function fv_gpu_function;
typedef struct fv_gpu_queue fv_gpu_queue;
typedef struct fv_gpu_recording fv_gpu_recording;

/* OpenCL has no pointers into a buffer. */
typedef struct fv_gpu_address {
    fv_gpu_memory *memory; /* NULL for an absent operand */
    int64_t offset;        /* in bytes */
} fv_gpu_address;

/* From the worst to the best. */
typedef enum fv_gpu_kind { FV_GPU_IS_A_CPU, FV_GPU_INTEGRATED, FV_GPU_DISCRETE } fv_gpu_kind;

typedef struct fv_gpu_facts {
    char name[128];
    fv_gpu_kind kind;
    uint64_t memory_bytes;
    int64_t compute_units;
} fv_gpu_facts;

/* Every kernel takes the same arguments: FV_GPU_OPERANDS buffers, then `operands` and the
 * parameters, both by value. The grid has one axis, and a group the program's number of threads. */
typedef struct fv_gpu_launch {
    fv_gpu_function *function;
    int64_t groups;
    fv_gpu_memory *memories[FV_GPU_OPERANDS];
    fv_gpu_operands operands;
    const void *parameters;
    size_t parameter_bytes;
} fv_gpu_launch;

/* Any thread may call these, though one at a time on a queue. A lack of memory on the device is
 * FV_ERROR_MEMORY, and any other fault of it or its driver FV_ERROR_DEVICE. */
typedef struct fv_gpu_driver {
    const char *name;
    /* FV_ERROR_NOT_FOUND says why there are none, such as a library that is not installed. */
    fv_status (*count)(size_t *count);
    fv_status (*describe)(size_t index, fv_gpu_facts *facts);

    /* A context and its functions stay for the life of the process. These two calls are made under
     * a lock, and once for each device and program. */
    fv_status (*open)(size_t index, fv_gpu_context **context);
    fv_status (*compile)(fv_gpu_context *context, fv_gpu_program program,
                         fv_gpu_function **function);

    /* `content` may be NULL; else every queue sees a copy of it once this has returned. */
    fv_status (*allocate)(fv_gpu_context *context, size_t size, const void *content,
                          fv_gpu_memory **memory);
    void (*release)(fv_gpu_context *context, fv_gpu_memory *memory);

    /* A queue works in order. With `pinned`, its transfers go through page-locked buffers. */
    fv_status (*create_queue)(fv_gpu_context *context, bool pinned, fv_gpu_queue **queue);
    void (*free_queue)(fv_gpu_queue *queue);
    /* Both are done with the host's memory when they return. */
    fv_status (*upload)(fv_gpu_queue *queue, fv_gpu_address target, const void *data, size_t size);
    fv_status (*download)(fv_gpu_queue *queue, fv_gpu_address source, void *data, size_t size);
    fv_status (*launch)(fv_gpu_queue *queue, const fv_gpu_launch *launch);
    fv_status (*finish)(fv_gpu_queue *queue);

    /* Optional. Between the first two, launches and products are recorded and not run. A begin
     * that succeeds is followed by an end on the same thread, also after a failure between. */
    fv_status (*begin_recording)(fv_gpu_queue *queue);
    fv_status (*end_recording)(fv_gpu_queue *queue, fv_gpu_recording **recording);
    fv_status (*replay)(fv_gpu_queue *queue, fv_gpu_recording *recording);
    void (*free_recording)(fv_gpu_queue *queue, fv_gpu_recording *recording);

    /* Optional: the vendor's own convolutions and matrix products. */
    const struct fv_gpu_libraries *libraries;
} fv_gpu_driver;

typedef struct fv_gpu_module {
    uint32_t version;
    /* Comes first. The module cannot see the library's fv_error_set by itself. */
    void (*start)(void (*set_error)(const char *format, ...));
    const fv_gpu_driver *const *drivers; /* the preferred one first; ends with NULL */
} fv_gpu_module;

#endif
