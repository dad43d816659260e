/* Writes a stream into a tensor. Levels go through a table of what each one becomes. */
#include "image/stream/write.h"

#include "tensor/element.h"

#include <math.h>

enum { LEVELS = 256, FILL_ENTRY = LEVELS, MAX_ELEMENT_BYTES = 4 };

typedef struct writer {
    const fv_destination *destination;
    size_t channels;
    size_t samples[3]; /* where each of the tensor's channels is in a pixel of the stream */
    ptrdiff_t channel_step, row_step, column_step; /* in bytes */
    size_t element_size;
    uint8_t tables[3][(LEVELS + 1) * MAX_ELEMENT_BYTES];
} writer;

float fv_destination_value(const fv_destination *destination, size_t channel, float sample)
{
    float value = fv_normalize(&destination->normalization,
                               fv_rgb_place(destination->format, channel), sample);
    fv_type type = destination->planes.type;
    float least = type == FV_TYPE_I8 ? INT8_MIN : 0;
    return fv_type_is_float(type) ? value : fminf(fmaxf(roundf(value), least), least + UINT8_MAX);
}

size_t fv_destination_sample(const fv_destination *destination, fv_pixel_format source,
                             size_t channel)
{
    size_t place = fv_rgb_place(destination->format, channel);
    return source == FV_PIXEL_GRAY ? 0 : fv_rgb_place(source, place);
}

static void store(const fv_destination *destination, size_t channel, float sample,
                  const fv_view *view, int64_t offset)
{
    fv_store_real(view, offset, fv_destination_value(destination, channel, sample));
}

static void prepare_channel(writer *self, fv_pixel_format source, size_t channel)
{
    const fv_destination *destination = self->destination;
    size_t place = fv_rgb_place(destination->format, channel);
    self->samples[channel] = fv_destination_sample(destination, source, channel);
    fv_view table =
        fv_view_dense(self->tables[channel], destination->planes.type, &FV_SHAPE(LEVELS + 1));
    for (int level = 0; level < LEVELS; level++)
        store(destination, channel, (float)level, &table, level);
    store(destination, channel, destination->fill[place], &table, FILL_ENTRY);
}

/* Inlined with a constant `size`, so that each copy is one move. */
static inline void look_up(const writer *self, size_t size, const fv_form *form, const uint8_t *row,
                           uint8_t *restrict target)
{
    size_t step = fv_pixel_channels(form->format);
    int64_t width = form->size.width;
    ptrdiff_t column_step = self->column_step;
    for (size_t channel = 0; channel < self->channels; channel++, target += self->channel_step) {
        const uint8_t *table = self->tables[channel], *level = row + self->samples[channel];
#pragma GCC unroll 8
        for (int64_t x = 0; x < width; x++)
            memcpy(target + x * column_step, table + level[(size_t)x * step] * size, size);
    }
}

static void write_levels(const writer *self, const fv_form *form, const uint8_t *row,
                         uint8_t *target)
{
    if (self->element_size == 4)
        look_up(self, 4, form, row, target);
    else if (self->element_size == 2)
        look_up(self, 2, form, row, target);
    else
        look_up(self, 1, form, row, target);
}

static void write_floats(const writer *self, const fv_form *form, const float *row, void *target)
{
    fv_view view = self->destination->planes;
    view.data = target;
    for (int64_t x = 0; x < form->size.width; x++, row += fv_pixel_channels(form->format))
        for (size_t channel = 0; channel < self->channels; channel++)
            store(self->destination, channel, row[self->samples[channel]], &view,
                  (int64_t)channel * view.strides[0] + x * view.strides[2]);
}

static inline void repeat(uint8_t *restrict target, ptrdiff_t step, int64_t count,
                          const uint8_t *element, size_t size)
{
    uint32_t bits;
    memcpy(&bits, element, size);
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * step, &bits, size);
}

static void write_fill(const writer *self, uint8_t *row, int64_t begin, int64_t end)
{
    for (size_t channel = 0; channel < self->channels && begin < end; channel++) {
        uint8_t *target = row + (ptrdiff_t)channel * self->channel_step + begin * self->column_step;
        const uint8_t *fill = self->tables[channel] + FILL_ENTRY * self->element_size;
        if (self->element_size == 4)
            repeat(target, self->column_step, end - begin, fill, 4);
        else if (self->element_size == 2)
            repeat(target, self->column_step, end - begin, fill, 2);
        else
            repeat(target, self->column_step, end - begin, fill, 1);
    }
}

fv_status fv_stream_write(fv_arena *arena, fv_stream *stream, const fv_destination *destination)
{
    const fv_form *form = &stream->form;
    const fv_view *planes = &destination->planes;
    uint8_t *row = fv_rows_allocate(arena, form, 1);
    if (!row)
        return FV_ERROR_MEMORY;
    ptrdiff_t size = (ptrdiff_t)fv_type_bytes(planes->type, 1);
    writer self = {
        .destination = destination,
        .channels = fv_pixel_channels(destination->format),
        .channel_step = planes->strides[0] * size,
        .row_step = planes->strides[1] * size,
        .column_step = planes->strides[2] * size,
        .element_size = (size_t)size,
    };
    for (size_t channel = 0; channel < self.channels; channel++)
        prepare_channel(&self, form->format, channel);

    int64_t left = destination->left, top = destination->top, width = planes->shape.dims[2];
    for (int64_t y = 0; y < planes->shape.dims[1]; y++) {
        uint8_t *target = (uint8_t *)planes->data + y * self.row_step;
        bool inside = y >= top && y < top + form->size.height;
        write_fill(&self, target, 0, inside ? left : width);
        if (!inside)
            continue;
        FV_TRY(fv_stream_read(stream, y - top, row));
        if (form->sample == FV_SAMPLE_FLOAT)
            write_floats(&self, form, (const void *)row, target + left * self.column_step);
        else
            write_levels(&self, form, row, target + left * self.column_step);
        write_fill(&self, target, left + form->size.width, width);
    }
    return FV_OK;
}
