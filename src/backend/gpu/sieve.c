/* First the rows that pass are listed and counted, and then just that many records are made. */
#include "backend/gpu/sieve.h"

#include "base/checked.h"

#include <stdlib.h>

/* The lists follow their lengths, each with room for all its rows. */
static fv_gpu_address list_of(const fv_gpu_sieve_memory *memory, const fv_gpu_sifting *siftings,
                              size_t count, size_t index)
{
    size_t before = count;
    for (size_t i = 0; i < index; i++)
        before += siftings[i].rows;
    return (fv_gpu_address){memory->lists.memory, (int64_t)(before * sizeof(int32_t))};
}

static fv_status list_rows(const fv_gpu *gpu, fv_gpu_queue *queue, fv_gpu_sieve_memory *memory,
                           const fv_gpu_sifting *siftings, size_t count, int32_t *lengths)
{
    FV_TRY(fv_gpu_reserve(gpu, (size_t)list_of(memory, siftings, count, count).offset,
                          &memory->lists));
    fv_gpu_address counters = {memory->lists.memory};
    FV_TRY(gpu->driver->upload(queue, counters, lengths, count * sizeof *lengths));
    for (size_t i = 0; i < count; i++) {
        const fv_gpu_sifting *own = &siftings[i];
        fv_gpu_sieve job = {own->gate.table, own->background.table, (int)own->rows, own->least};
        fv_gpu_launch launch = {.parameters = &job, .parameter_bytes = sizeof job};
        fv_gpu_bind(&launch, 0, own->gate.address, own->gate.type);
        fv_gpu_bind(&launch, 1, own->background.address, own->background.type);
        fv_gpu_bind(&launch, 2, (fv_gpu_address){counters.memory, (int64_t)(i * sizeof *lengths)},
                    FV_TYPE_I32);
        fv_gpu_bind(&launch, 3, list_of(memory, siftings, count, i), FV_TYPE_I32);
        FV_TRY(fv_gpu_run(gpu, queue, FV_GPU_SIEVE, (int64_t)own->rows, &launch));
    }
    return gpu->driver->download(queue, counters, lengths, count * sizeof *lengths);
}

static fv_status pick(const fv_gpu *gpu, fv_gpu_queue *queue, const fv_gpu_sifting *sifting,
                      fv_gpu_address list, fv_gpu_address records)
{
    fv_gpu_pick job = {.count = (int)sifting->result->count,
                       .first_column = 1,
                       .record_length = (int)sifting->result->length};
    for (const fv_gpu_rows *from = sifting->carried;
         from < sifting->carried + sifting->carried_count; from++) {
        job.table = from->table;
        fv_gpu_launch launch = {.parameters = &job, .parameter_bytes = sizeof job};
        fv_gpu_bind(&launch, 0, from->address, from->type);
        fv_gpu_bind(&launch, 1, list, FV_TYPE_I32);
        fv_gpu_bind(&launch, 2, records, FV_TYPE_F32);
        FV_TRY(
            fv_gpu_run(gpu, queue, FV_GPU_PICK, (int64_t)job.count * job.table.columns, &launch));
        job.first_column += job.table.columns;
    }
    return FV_OK;
}

static int by_row(const void *first, const void *second)
{
    const fv_record_of_row *a = first, *b = second;
    return (a->row > b->row) - (a->row < b->row);
}

bool fv_sifted_find(const fv_sifted_rows *sifted, size_t row, size_t *index)
{
    const float *found = bsearch(&(fv_record_of_row){(int32_t)row}, sifted->records, sifted->count,
                                 sifted->length * sizeof(float), by_row);
    if (found)
        *index = (size_t)(found - sifted->records) / sifted->length;
    return found != NULL;
}

fv_status fv_gpu_sift(const fv_gpu *gpu, fv_gpu_queue *queue, fv_gpu_sieve_memory *memory,
                      const fv_gpu_sifting *siftings, size_t count, fv_arena *arena)
{
    int32_t *lengths = fv_arena_allocate(arena, count, sizeof *lengths);
    if (!lengths)
        return FV_ERROR_MEMORY;
    FV_TRY(list_rows(gpu, queue, memory, siftings, count, lengths));
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        fv_sifted_rows *result = siftings[i].result;
        *result = (fv_sifted_rows){(size_t)lengths[i], 1};
        for (size_t table = 0; table < siftings[i].carried_count; table++)
            result->length += (size_t)siftings[i].carried[table].table.columns;
        total += result->count * result->length;
    }
    if (!total)
        return FV_OK;

    float *records = fv_arena_allocate(arena, total, sizeof *records), *next = records;
    if (!records)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_gpu_reserve_more(gpu, total * sizeof *records, &memory->records));
    for (size_t i = 0; i < count; i++) {
        fv_gpu_address target = {memory->records.memory, (next - records) * (int64_t)sizeof *next};
        FV_TRY(pick(gpu, queue, &siftings[i], list_of(memory, siftings, count, i), target));
        siftings[i].result->records = next;
        next += siftings[i].result->count * siftings[i].result->length;
    }
    FV_TRY(gpu->driver->download(queue, (fv_gpu_address){memory->records.memory}, records,
                                 total * sizeof *records));
    for (const fv_gpu_sifting *own = siftings; own < siftings + count; own++)
        qsort(own->result->records, own->result->count, own->result->length * sizeof(float),
              by_row);
    return FV_OK;
}
