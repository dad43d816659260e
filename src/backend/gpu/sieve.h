/* Bringing back only the rows of a detector's outputs that may hold an object. */
#ifndef FV_BACKEND_GPU_SIEVE_H
#define FV_BACKEND_GPU_SIEVE_H

#include "backend/gpu/gpu.h"

/* Of f32, f16 or bytes. One without columns is absent. */
typedef struct fv_gpu_rows {
    fv_gpu_address address;
    fv_type type;
    fv_gpu_table table;
} fv_gpu_rows;

/* A row that passed: its number, and then its entries in each table that is carried. */
typedef struct fv_record_of_row {
    int32_t row;
    float entries[];
} fv_record_of_row;

typedef struct fv_sifted_rows {
    size_t count, length; /* of the records, and of each in floats */
    float *records;       /* by rising row */
} fv_sifted_rows;

static inline const fv_record_of_row *fv_sifted_row(const fv_sifted_rows *sifted, size_t index)
{
    return (const void *)(sifted->records + index * sifted->length);
}

/* False if that row did not pass. */
bool fv_sifted_find(const fv_sifted_rows *sifted, size_t row, size_t *index);

/* A row passes if its greatest entry in `gate`, less that in `background`, is at least `least`. */
typedef struct fv_gpu_sifting {
    size_t rows;
    fv_gpu_rows gate, background;
    float least;
    const fv_gpu_rows *carried;
    size_t carried_count;
    fv_sifted_rows *result;
} fv_gpu_sifting;

/* Memory that is kept from one picture to the next. A zeroed one is empty. */
typedef struct fv_gpu_sieve_memory {
    fv_gpu_buffer lists, records;
} fv_gpu_sieve_memory;

/* It waits for the GPU twice, however many siftings there are. The results live in `arena`. */
fv_status fv_gpu_sift(const fv_gpu *gpu, fv_gpu_queue *queue, fv_gpu_sieve_memory *memory,
                      const fv_gpu_sifting *siftings, size_t count, fv_arena *arena);

#endif
