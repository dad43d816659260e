/* Packing a plan's buffers into one arena. Step by step, each new buffer takes the lowest gap that
 * fits, which keeps reusing the same, cached, memory. */
#include "engine/plan.h"

#include "base/checked.h"
#include "base/memory.h"

#include <string.h>

/* The buffers in use, by rising offset. */
typedef struct live_set {
    fv_buffer **buffers;
    size_t count, capacity;
    size_t size;
} live_set;

static size_t padded_size(const fv_buffer *buffer)
{
    return (size_t)fv_round_up((int64_t)buffer->size,
                               buffer->on_gpu ? FV_GPU_ALIGNMENT : FV_CACHE_LINE);
}

static void drop_ended(live_set *live, size_t step)
{
    size_t kept = 0;
    for (size_t i = 0; i < live->count; i++)
        if (live->buffers[i]->last_step >= step)
            live->buffers[kept++] = live->buffers[i];
    live->count = kept;
}

static fv_status place(live_set *live, fv_buffer *buffer)
{
    fv_buffer **buffers =
        fv_grow(live->buffers, &live->capacity, live->count + 1, sizeof(fv_buffer *));
    if (!buffers)
        return FV_ERROR_MEMORY;
    live->buffers = buffers;

    size_t at = 0, start = 0, end;
    for (; at < live->count && buffers[at]->where - start < padded_size(buffer); at++)
        start = buffers[at]->where + padded_size(buffers[at]);
    if (!FV_ADD(start, padded_size(buffer), &end))
        return FV_FAIL_MEMORY();
    memmove(buffers + at + 1, buffers + at, (live->count++ - at) * sizeof(fv_buffer *));
    buffers[at] = buffer;
    buffer->where = start;
    buffer->placed = true;
    if (end > live->size)
        live->size = end;
    return FV_OK;
}

fv_status fv_plan_assign_offsets(fv_plan *plan, bool on_gpu, size_t *size)
{
    live_set live = {0};
    fv_status status = FV_OK;
    for (size_t index = 0; index < plan->step_count; index++) {
        const fv_step *step = &plan->steps[index];
        /* The steps of a chain run at the same time. */
        if (!index || !step->chain || step->chain != step[-1].chain)
            drop_ended(&live, index);
        for (size_t i = 0; !status && i < step->input_count + step->output_count; i++) {
            fv_buffer *buffer = step->operands[i].buffer;
            if (buffer && buffer->kind == FV_BUFFER_ARENA && buffer->on_gpu == on_gpu &&
                !buffer->placed)
                status = place(&live, buffer);
        }
    }
    *size = live.size;
    fv_free(live.buffers);
    return status;
}
