/* From tables in a network's outputs to where those lie on its GPU. */
#include "vision/boxes/sieve.h"

#include "engine/resident.h"

static fv_status locate(const fv_network *network, const fv_table *table, size_t rows,
                        fv_gpu_rows *found)
{
    *found = (fv_gpu_rows){0};
    if (!table->columns)
        return FV_OK;
    FV_TRY(fv_table_check(table, network->outputs));
    if (table->rows != rows)
        return FV_FAIL(FV_ERROR_SHAPE, "the outputs have %zu boxes, but scores for %zu",
                       table->rows, rows);
    fv_tensor *whole;
    FV_TRY(fv_request_output(network->request, table->output, &whole));
    const fv_view *item = &network->outputs[table->output];
    *found = (fv_gpu_rows){fv_request_gpu_output(network->request, table->output),
                           item->type,
                           {(int)table->columns, (int)table->row_stride, (int)table->column_stride,
                            table->quantised ? table->scale : 1, table->zero_point}};
    found->address.offset += ((char *)item->data - (char *)fv_tensor_data(whole)) +
                             (int64_t)fv_type_bytes(item->type, (int64_t)table->offset);
    return FV_OK;
}

fv_status fv_sift(fv_network *network, fv_sieve *sieves, size_t count, fv_arena *scratch)
{
    fv_gpu_sifting *siftings = fv_arena_allocate(scratch, count, sizeof *siftings);
    fv_gpu_rows *carried = fv_arena_allocate(scratch, count * FV_MOST_CARRIED, sizeof *carried);
    if (!siftings || !carried)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        fv_sieve *own = &sieves[i];
        size_t rows = own->gate.rows;
        siftings[i] =
            (fv_gpu_sifting){rows, .least = own->least, carried, FV_MOST_CARRIED, &own->result};
        FV_TRY(locate(network, &own->gate, rows, &siftings[i].gate));
        FV_TRY(locate(network, &own->background, rows, &siftings[i].background));
        for (size_t table = 0; table < FV_MOST_CARRIED; table++)
            FV_TRY(locate(network, &own->carried[table], rows, carried++));
    }
    const fv_gpu_workspace *workspace = &network->request->workspace.gpu;
    return fv_gpu_sift(workspace->gpu, workspace->queue, &network->sieve, siftings, count, scratch);
}
