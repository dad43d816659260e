/* Choosing chains, and the height of their bands. */
#include "engine/chain.h"

#include "base/checked.h"
#include "base/memory.h"

enum {
    LEAST_WORKER_BANDS = 4, /* so that the threads end together */
    MOST_REDONE_SHARE = 12  /* a thread starts by redoing rows of the one above: one in this many */
};

static bool read_link(const fv_target *target, const fv_kernel *kernel, const fv_call *call,
                      fv_link *link)
{
    if (!kernel->reach || call->output_count != 1 || call->input_count > FV_KERNEL_INPUTS ||
        call->outputs[0].shape.rank != 4 || call->outputs[0].type != FV_TYPE_F32)
        return false;
    const int64_t *dims = call->outputs[0].shape.dims;
    *link = (fv_link){.height = dims[2], dims[1] * dims[3] * (int64_t)sizeof(float)};
    return kernel->reach(call, target->favors_memory, &link->reach);
}

/* How many rows a link gives for each band, once its window is under way. */
static int64_t steady_rows(const fv_chain *chain, size_t link, int64_t band_rows)
{
    for (size_t i = chain->length - 1; i > link; i--)
        band_rows = fv_min(band_rows * chain->links[i].reach.stride, chain->links[i - 1].height);
    return band_rows;
}

/* The most that it gives for a thread's first band, which its window must hold. */
static int64_t starting_rows(const fv_chain *chain, size_t link, int64_t rows)
{
    for (size_t i = chain->length - 1; i > link; i--) {
        const fv_reach *reader = &chain->links[i].reach;
        const fv_link *writer = &chain->links[i - 1];
        int64_t granule = writer->reach.granule;
        rows = (fv_round_up(rows, reader->granule) - 1) * reader->stride + reader->extent;
        rows = fv_min(fv_round_up(rows + granule - 1, granule), writer->height);
    }
    return rows;
}

static int64_t window_bytes(const fv_chain *chain, int64_t band_rows)
{
    int64_t bytes = 0;
    for (size_t i = 0; i + 1 < chain->length; i++) {
        const fv_link *link = &chain->links[i];
        int64_t overlap = link[1].reach.extent - link[1].reach.stride + link->reach.granule - 1;
        bytes += (steady_rows(chain, i, band_rows) + fv_max(overlap, 0)) * link->row_bytes;
    }
    return bytes;
}

static bool runs_well(const fv_chain *chain, int64_t band_rows)
{
    for (size_t i = 0; i < chain->length; i++) {
        const fv_link *link = &chain->links[i];
        int64_t rows = steady_rows(chain, i, band_rows);
        if (rows < link->height && (rows < link->reach.least_rows || rows % link->reach.granule))
            return false;
    }
    return true;
}

static bool divides_well(const fv_chain *chain, int64_t band_rows, int64_t workers)
{
    int64_t bands = chain->items * fv_divide_up(chain->links[chain->length - 1].height, band_rows);
    int64_t redone = starting_rows(chain, 0, band_rows) - steady_rows(chain, 0, band_rows);
    return workers == 1 ||
           (bands >= workers * LEAST_WORKER_BANDS &&
            redone * (workers - 1) * MOST_REDONE_SHARE <= chain->items * chain->links[0].height);
}

/* Taller bands slide less often, and shorter ones leave more of the cache to the rest. Gives 0 if
 * no height will do. */
static int64_t choose_band_rows(const fv_chain *chain, const fv_target *target)
{
    int64_t cache = target->cache_bytes, weights = 0, best = 0;
    for (size_t i = 0; i < chain->length; i++)
        weights += chain->links[i].reach.weight_bytes;
    for (int64_t rows = 1; rows <= chain->links[chain->length - 1].height; rows++) {
        int64_t windows = window_bytes(chain, rows);
        if (weights > cache / 2 || windows + weights > cache || (best && windows > cache / 4) ||
            !divides_well(chain, rows, (int64_t)fv_threads_count(target->threads)))
            break;
        if (runs_well(chain, rows))
            best = rows;
    }
    return best;
}

static void place_windows(fv_chain *chain)
{
    int64_t offset = fv_round_up(sizeof(fv_chain_worker), FV_CACHE_LINE);
    for (size_t i = 0; i + 1 < chain->length; i++) {
        chain->links[i].window = (size_t)offset;
        offset += fv_round_up(starting_rows(chain, i, chain->band_rows) * chain->links[i].row_bytes,
                              FV_CACHE_LINE);
    }
    chain->scratch_offset = chain->worker_bytes = (size_t)offset;
}

/* Whether the last link's output is larger than a cache, and takes half of each thread's. */
static bool ends_large(const fv_chain *chain, const fv_target *target)
{
    const fv_link *last = &chain->links[chain->length - 1];
    return chain->items * last->height * last->row_bytes >
           target->cache_bytes / 2 * fv_max((int64_t)fv_threads_count(target->threads), 2);
}

/* Adds the copy that the first node's input needs, if it is of use to no other node. */
static bool begin_chain(const fv_target *target, const fv_placer *placer, const fv_node *node,
                        fv_chain *chain)
{
    const fv_call *call = &placer->calls[node->id];
    const fv_placed_value *input = &placer->values[node->inputs[0]->id];
    chain->items = call->inputs[0].shape.dims[0];
    if (fv_layout_holds(FV_LAYOUT_CHANNELS_LAST, &input->operand.view))
        return true;
    /* A kernel that takes any layout is better left in that of its input. */
    if (fv_device_choose(&target->device, call)->inputs[0] != FV_LAYOUT_CHANNELS_LAST)
        return false;
    fv_view copy = call->inputs[0];
    chain->length = 1;
    chain->copies = fv_value_sole_user(node->inputs[0]) &&
                    read_link(target, target->device.copy, &(fv_call){NULL, &copy, 1, &copy, 1},
                              chain->links) &&
                    ends_large(chain, target);
    chain->length = chain->copies;
    return true;
}

fv_chain fv_chain_find(const fv_target *target, const fv_placer *placer, const fv_node *node)
{
    fv_chain best = {0}, chain = {0};
    const fv_value *input = node->input_count ? node->inputs[0] : NULL;
    if (!input || input->constant || input->shape.rank != 4 ||
        !begin_chain(target, placer, node, &chain))
        return best;
    for (; chain.length < FV_MOST_LINKS; node = node->next) {
        const fv_call *call = &placer->calls[node->id];
        if (!read_link(target, fv_device_choose(&target->device, call), call,
                       &chain.links[chain.length++]))
            break;
        chain.band_rows = chain.length > 1 ? choose_band_rows(&chain, target) : 0;
        if (chain.band_rows)
            best = chain;
        const fv_value *output = node->outputs[0];
        if (!ends_large(&chain, target) || !node->next ||
            fv_value_sole_user(output) != node->next || node->next->inputs[0] != output)
            break;
    }
    place_windows(&best);
    return best;
}
