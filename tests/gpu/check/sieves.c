/* Cases of the sieve alone: each element type, either order of a table, and none or all passing. */
#include "groups.h"

#include "backend/gpu/sieve.h"
#include "fills.h"
#include "spy.h"
#include "tally.h"
#include "tensor/element.h"
#include "tensor/tensor.h"
#include "trial.h"

#include <math.h>

/* Column 0 is the background's, and the next are the gate's. All are carried. */
enum { COLUMNS = 6, GATE_COLUMNS = 3 };

typedef struct sieve_case {
    fv_type type;
    int rows;
    bool transposed, has_background;
    float least;
} sieve_case;

static fv_gpu_rows columns_of(const sieve_case *self, fv_gpu_memory *memory, int first, int count)
{
    bool quantised = !fv_type_is_float(self->type);
    fv_gpu_table table = {.columns = count,
                          .row_stride = self->transposed ? 1 : COLUMNS,
                          .column_stride = self->transposed ? self->rows : 1,
                          .scale = quantised ? 0x1p-6F : 1,
                          .zero_point = self->type == FV_TYPE_U8 ? 120 : 0};
    int64_t offset = (int64_t)fv_type_bytes(self->type, first * table.column_stride);
    return (fv_gpu_rows){{memory, offset}, self->type, table};
}

static float entry_at(const sieve_case *self, const fv_tensor *data, int row, int column)
{
    fv_gpu_table table = columns_of(self, NULL, 0, COLUMNS).table;
    double stored =
        fv_load_real(fv_tensor_view(data), row * table.row_stride + column * table.column_stride);
    return ((float)stored - table.zero_point) * table.scale;
}

static bool passes(const sieve_case *self, const fv_tensor *data, int row)
{
    float peak = -INFINITY;
    for (int column = 1; column <= GATE_COLUMNS; column++)
        peak = fmaxf(peak, entry_at(self, data, row, column));
    return peak - (self->has_background ? entry_at(self, data, row, 0) : 0) >= self->least;
}

static fv_status check_records(const sieve_case *self, const fv_tensor *data,
                               const fv_sifted_rows *found)
{
    size_t count = 0;
    for (int row = 0; row < self->rows; row++) {
        if (!passes(self, data, row))
            continue;
        if (count == found->count || fv_sifted_row(found, count)->row != row)
            return FV_FAIL(FV_ERROR_FORMAT, "row %d is not record %zu", row, count);
        const float *entries = fv_sifted_row(found, count++)->entries;
        for (int column = 0; column < COLUMNS; column++) {
            float expected = entry_at(self, data, row, column);
            if (entries[column] != expected && !(isnan(expected) && isnan(entries[column])))
                return FV_FAIL(FV_ERROR_FORMAT, "row %d has %g, not %g", row, entries[column],
                               expected);
        }
    }
    if (count != found->count)
        return FV_FAIL(FV_ERROR_FORMAT, "%zu rows passed, not %zu", found->count, count);
    return FV_OK;
}

typedef struct sifter {
    fv_gpu gpu;
    fv_gpu_queue *queue;
    fv_gpu_sieve_memory memory;
    fv_arena arena;
} sifter;

static fv_status sift_once(const sieve_case *self, sifter *with, uint64_t seed)
{
    fv_tensor *data;
    FV_TRY(fv_tensor_zeros(self->type, &FV_SHAPE(self->rows * COLUMNS), &data));
    FV_TRY(fv_arena_keep_tensor(&with->arena, data));
    fill_by_name(data, fv_type_is_float(self->type) ? "special" : "", seed, FV_PRECISION_F32);
    fv_gpu_memory *memory;
    FV_TRY(fv_gpu_keep(&with->gpu, fv_tensor_byte_size(data), fv_tensor_data(data), &with->arena,
                       &memory));
    const fv_gpu_rows carried[] = {columns_of(self, memory, 0, 2),
                                   columns_of(self, memory, 2, COLUMNS - 2)};
    fv_sifted_rows found;
    fv_gpu_sifting sifting = {.rows = (size_t)self->rows,
                              .gate = columns_of(self, memory, 1, GATE_COLUMNS),
                              .background = columns_of(self, memory, 0, self->has_background),
                              .least = self->least,
                              .carried = carried,
                              .carried_count = FV_COUNT_OF(carried),
                              .result = &found};
    FV_TRY(fv_gpu_sift(&with->gpu, with->queue, &with->memory, &sifting, 1, &with->arena));
    return check_records(self, data, &found);
}

/* The second sifting meets the lists that the first has left. */
static fv_status try_case(const sieve_case *self)
{
    sifter with = {0};
    FV_TRY(fv_gpu_open(trial_device(), &with.gpu));
    spy_watch(&with.gpu);
    FV_TRY(with.gpu.driver->create_queue(with.gpu.context, false, &with.queue));
    fv_status status = sift_once(self, &with, 1);
    if (!status)
        status = sift_once(self, &with, 2);
    with.gpu.driver->free_queue(with.queue);
    fv_gpu_release(&with.gpu, &with.memory.lists);
    fv_gpu_release(&with.gpu, &with.memory.records);
    fv_arena_clear(&with.arena);
    return status;
}

void check_sieves(void)
{
    static const fv_type types[] = {FV_TYPE_F32, FV_TYPE_F16, FV_TYPE_U8, FV_TYPE_I8};
    static const int rows[] = {1, 127, 128, 129, 3000};
    static const float leasts[] = {-9, 1.5F, 9};
    unsigned turn = 0;
    for (size_t i = 0; i < FV_COUNT_OF(types); i++) {
        for (size_t j = 0; j < FV_COUNT_OF(rows) * FV_COUNT_OF(leasts); j++, turn++) {
            sieve_case self = {types[i], rows[j / FV_COUNT_OF(leasts)], turn % 2, turn / 2 % 2,
                               leasts[j % FV_COUNT_OF(leasts)]};
            if (case_begin("%d %s of %s from %g%s", self.rows, self.transposed ? "columns" : "rows",
                           fv_type_name(self.type), self.least,
                           self.has_background ? " over the background" : ""))
                case_end(try_case(&self));
        }
    }
}
