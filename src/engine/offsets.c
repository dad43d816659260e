/* Packing a plan's buffers into one arena. Step by step, each new buffer takes the lowest gap that
 * fits, which keeps reusing the same, cached, memory. */
#include "engine/plan.h"

#include "base/checked.h"
#include "base/memory.h"

#include <string.h>

typedef struct gap {
    size_t start, end;
} gap;

/* It lists what is free rather than what is in use, as many buffers leave few gaps. */
typedef struct layout {
    bool on_gpu;
    gap *gaps; /* by rising offset, none touching another. The last has no end. */
    size_t count, capacity;
    size_t size;
} layout;

static size_t padded_size(const fv_buffer *buffer)
{
    return (size_t)fv_round_up((int64_t)buffer->size,
                               buffer->on_gpu ? FV_GPU_ALIGNMENT : FV_CACHE_LINE);
}

static fv_status insert_gap(layout *self, size_t at, gap added)
{
    FV_TRY(FV_RESERVE(self->gaps, self->capacity, self->count + 1));
    memmove(self->gaps + at + 1, self->gaps + at, (self->count++ - at) * sizeof added);
    self->gaps[at] = added;
    return FV_OK;
}

static void remove_gap(layout *self, size_t at)
{
    memmove(self->gaps + at, self->gaps + at + 1, (--self->count - at) * sizeof *self->gaps);
}

static fv_status place(layout *self, fv_buffer *buffer)
{
    size_t size = padded_size(buffer), at = 0;
    while (at + 1 < self->count && self->gaps[at].end - self->gaps[at].start < size)
        at++;
    gap *chosen = &self->gaps[at];
    if (size >= SIZE_MAX - chosen->start)
        return FV_FAIL_MEMORY();
    buffer->where = size ? chosen->start : 0;
    buffer->placed = true;
    chosen->start += size;
    if (size && chosen->start > self->size)
        self->size = chosen->start;
    if (chosen->start == chosen->end)
        remove_gap(self, at);
    return FV_OK;
}

static fv_status release(layout *self, fv_buffer *buffer)
{
    gap freed = {buffer->where, buffer->where + padded_size(buffer)};
    buffer->placed = false;
    if (freed.start == freed.end)
        return FV_OK;
    size_t at = 0;
    while (self->gaps[at].end < freed.start)
        at++;
    gap *near = &self->gaps[at];
    if (near->start > freed.end)
        return insert_gap(self, at, freed);
    if (near->start == freed.end) {
        near->start = freed.start;
    } else if (near[1].start > freed.end) {
        near->end = freed.end;
    } else {
        near[1].start = near->start;
        remove_gap(self, at);
    }
    return FV_OK;
}

/* NULL if the operand is not in this arena. */
static fv_buffer *own_buffer(const layout *self, const fv_operand *operand)
{
    fv_buffer *buffer = operand->buffer;
    bool is_own = buffer && buffer->kind == FV_BUFFER_ARENA && buffer->on_gpu == self->on_gpu;
    return is_own ? buffer : NULL;
}

static fv_status place_new(layout *self, const fv_step *step)
{
    for (size_t i = 0; i < step->input_count + step->output_count; i++) {
        fv_buffer *buffer = own_buffer(self, &step->operands[i]);
        if (buffer && !buffer->placed)
            FV_TRY(place(self, buffer));
    }
    return FV_OK;
}

static fv_status release_ended(layout *self, const fv_step *step, size_t index)
{
    for (size_t i = 0; i < step->input_count + step->output_count; i++) {
        fv_buffer *buffer = own_buffer(self, &step->operands[i]);
        if (buffer && buffer->placed && buffer->last_step == index)
            FV_TRY(release(self, buffer));
    }
    return FV_OK;
}

static fv_status lay_out(layout *self, const fv_plan *plan)
{
    FV_TRY(insert_gap(self, 0, (gap){0, SIZE_MAX}));
    for (size_t index = 0, ended = 0; index < plan->step_count; index++) {
        const fv_step *step = &plan->steps[index];
        /* The steps of a chain run at the same time. */
        bool is_linked = index && step->chain && step->chain == step[-1].chain;
        for (; !is_linked && ended < index; ended++)
            FV_TRY(release_ended(self, &plan->steps[ended], ended));
        FV_TRY(place_new(self, step));
    }
    return FV_OK;
}

fv_status fv_plan_assign_offsets(fv_plan *plan, bool on_gpu, size_t *size)
{
    layout self = {on_gpu};
    fv_status status = lay_out(&self, plan);
    *size = self.size;
    fv_free(self.gaps);
    return status;
}
