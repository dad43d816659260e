/* Reading tables. Outputs are dense. */
#include "vision/boxes/table.h"

#include "vision/boxes/geometry.h"
#include "vision/maps/clues.h"

#include <math.h>

/* Loops of this fixed length become vector code. */
enum { LANES = 8 };

fv_table fv_table_of(const fv_box_output *output, size_t columns, bool transposed)
{
    size_t count = (size_t)fv_shape_count(&output->shape), rows = columns ? count / columns : 0;
    fv_table table = {output->index,        count, 0, rows, columns, transposed ? 1 : columns,
                      transposed ? rows : 1};
    fv_units units;
    if (fv_node_units(fv_value_quantiser(output->value), &units)) {
        table.quantised = true;
        table.scale = (float)units.scale;
        table.zero_point = (float)units.zero_point;
    }
    return table;
}

fv_table fv_table_columns(fv_table table, size_t first, size_t count)
{
    table.offset += first * table.column_stride;
    table.columns = count;
    return table;
}

fv_table fv_table_rows(fv_table table, size_t first, size_t count)
{
    table.offset += first * table.row_stride;
    table.rows = count;
    return table;
}

fv_status fv_table_check(const fv_table *table, const fv_view *outputs)
{
    const fv_view *view = &outputs[table->output];
    size_t end = table->offset;
    if (table->rows && table->columns)
        end +=
            (table->rows - 1) * table->row_stride + (table->columns - 1) * table->column_stride + 1;
    size_t count = (size_t)fv_view_count(view);
    if (count == table->element_count && (end <= count || !table->rows))
        return FV_OK;
    return FV_FAIL(FV_ERROR_SHAPE, "expected %zu numbers for a picture in output %zu, found %s",
                   end > table->element_count ? end : table->element_count, table->output,
                   fv_shape_text(&view->shape).text);
}

fv_status fv_table_probe(const fv_table *table, fv_network *network)
{
    FV_TRY(fv_network_probe(network));
    return fv_table_check(table, network->outputs);
}

static bool has_floats(const fv_table *table, const fv_view *outputs)
{
    return outputs[table->output].type == FV_TYPE_F32;
}

static const float *float_at(const fv_table *table, const fv_view *outputs, size_t row,
                             size_t column)
{
    const float *floats = outputs[table->output].data;
    return floats + table->offset + row * table->row_stride + column * table->column_stride;
}

const float *fv_table_row(const fv_table *table, const fv_view *outputs, size_t row, float *buffer)
{
    if (has_floats(table, outputs) && table->column_stride == 1)
        return float_at(table, outputs, row, 0);
    for (size_t i = 0; i < table->columns; i++)
        buffer[i] = fv_table_at(table, outputs, row, i);
    return buffer;
}

static void raise_to(float *restrict peaks, const float *restrict values, size_t count)
{
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            peaks[i + lane] = fv_greater(values[i + lane], peaks[i + lane]);
    for (; i < count; i++)
        peaks[i] = fv_greater(values[i], peaks[i]);
}

static float peak_of(const float *values, size_t count)
{
    float peak = -INFINITY;
    size_t i = 0;
    if (count >= LANES) {
        float lanes[LANES];
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] = -INFINITY;
        for (; i + LANES <= count; i += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                lanes[lane] = fv_greater(values[i + lane], lanes[lane]);
        for (size_t lane = 0; lane < LANES; lane++)
            peak = fv_greater(lanes[lane], peak);
    }
    for (; i < count; i++)
        peak = fv_greater(values[i], peak);
    return peak;
}

void fv_table_peaks(const fv_table *table, const fv_view *outputs, float *peaks)
{
    bool floats = has_floats(table, outputs);
    bool by_rows = floats && table->column_stride == 1;
    for (size_t row = 0; row < table->rows; row++)
        peaks[row] =
            by_rows ? peak_of(float_at(table, outputs, row, 0), table->columns) : -INFINITY;
    for (size_t column = 0; column < table->columns && !by_rows; column++) {
        if (floats && table->row_stride == 1)
            raise_to(peaks, float_at(table, outputs, 0, column), table->rows);
        else
            for (size_t row = 0; row < table->rows; row++)
                peaks[row] = fv_greater(fv_table_at(table, outputs, row, column), peaks[row]);
    }
}

fv_range fv_table_range(const fv_table *table, const fv_view *outputs)
{
    fv_range range = {INFINITY, -INFINITY};
    for (size_t row = 0; row < table->rows; row++) {
        for (size_t column = 0; column < table->columns; column++) {
            float value = fv_table_at(table, outputs, row, column);
            range = (fv_range){fv_lesser(value, range.least), fv_greater(value, range.greatest)};
        }
    }
    return range.least <= range.greatest ? range : (fv_range){0};
}
