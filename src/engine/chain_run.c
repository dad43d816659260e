/* Running a chain. A task is one band of the last link's output. A thread that takes the band below
 * its previous one slides its windows down; for any other it fills them anew. */
#include "engine/chain.h"

#include "base/checked.h"
#include "base/clock.h"
#include "base/memory.h"
#include "engine/frame.h"

#include <string.h>

typedef struct chain_run {
    const fv_segment_state *state;
    const fv_step *steps;
    const fv_chain *chain;
    char *memory; /* all workers' */
} chain_run;

/* Where a map would begin if it were whole, for the rows in its window to be at `start`. */
static char *whole_from(char *start, const fv_link *link, fv_band held)
{
    return start - (held.item * link->height + held.first) * link->row_bytes;
}

static void run_link(const chain_run *run, size_t link, char *input, char *output, char *memory,
                     fv_band band)
{
    const fv_step *step = &run->steps[link];
    fv_view views[FV_KERNEL_INPUTS + 1];
    fv_call call = fv_step_call(run->state, step, views);
    call.scratch = memory + run->chain->scratch_offset;
    if (input)
        views[0].data = input;
    if (output)
        call.outputs[0].data = output;
    step->kernel->run_band(&call, step->state, band);
}

/* Makes room in a link's window for the rows that `reading` of the next link needs, and gives those
 * that are yet to be computed. */
static fv_band slide_window(const fv_link *link, fv_band reading, char *window, fv_band *held)
{
    const fv_reach *reach = &link[1].reach;
    int64_t granule = link->reach.granule;
    int64_t first = fv_clamp(reading.first * reach->stride - reach->before, 0, link->height);
    int64_t last = fv_round_up(reading.end, reach->granule) - 1;
    int64_t end =
        fv_clamp(last * reach->stride - reach->before + reach->extent, first, link->height);
    if (reading.first == reading.end || first == end)
        return (fv_band){0};

    if (held->item != reading.item || first < held->first || first >= held->end) {
        first -= first % granule;
        *held = (fv_band){reading.item, first, first};
    }
    memmove(window, window + (first - held->first) * link->row_bytes,
            (size_t)((held->end - first) * link->row_bytes));
    fv_band missing = {reading.item, held->end,
                       fv_clamp(fv_round_up(end, granule), held->end, link->height)};
    *held = (fv_band){reading.item, first, missing.end};
    return missing;
}

static void run_task(void *context, int64_t index, size_t worker_index)
{
    const chain_run *run = context;
    const fv_chain *chain = run->chain;
    char *memory = run->memory + worker_index * chain->worker_bytes;
    fv_chain_worker *worker = (fv_chain_worker *)memory;

    size_t last = chain->length - 1;
    int64_t height = chain->links[last].height, bands = fv_divide_up(height, chain->band_rows);
    int64_t first = index % bands * chain->band_rows;
    fv_band missing[FV_MOST_LINKS];
    missing[last] = (fv_band){index / bands, first, fv_min(first + chain->band_rows, height)};
    for (size_t i = last; i--;)
        missing[i] = slide_window(&chain->links[i], missing[i + 1], memory + chain->links[i].window,
                                  &worker->held[i]);

    bool profiling = run->state->frame->workspace->profiling;
    char *input = NULL;
    for (size_t i = 0; i <= last; i++) {
        const fv_link *link = &chain->links[i];
        char *output = i < last ? whole_from(memory + link->window, link, worker->held[i]) : NULL;
        double start = profiling ? fv_clock_seconds() : 0;
        if (missing[i].first < missing[i].end)
            run_link(run, i, input, output, memory, missing[i]);
        if (profiling)
            worker->seconds[i] += fv_clock_seconds() - start;
        input = output;
    }
}

/* An observer wants each output whole, so here the links run one after the other. */
static fv_status run_observed(const chain_run *run)
{
    const fv_chain *chain = run->chain;
    fv_workspace *workspace = run->state->frame->workspace;
    fv_status status = FV_OK;
    char *input = NULL;
    for (size_t i = 0; i < chain->length && !status; i++) {
        const fv_link *link = &chain->links[i];
        fv_view views[FV_KERNEL_INPUTS + 1];
        fv_view *result = fv_step_call(run->state, &run->steps[i], views).outputs;
        char *output = NULL;
        if (i + 1 < chain->length) {
            result->data = output = fv_allocate_aligned(fv_view_bytes(result));
            status = output ? FV_OK : FV_ERROR_MEMORY;
        }
        for (int64_t item = 0; item < chain->items && !status; item++)
            run_link(run, i, input, output, run->memory, (fv_band){item, 0, link->height});
        if (!status && run->steps[i].node)
            status = workspace->observe(workspace->observer, &run->steps[i], result);
        fv_free(input);
        input = output;
    }
    fv_free(input);
    return status;
}

fv_status fv_chain_run(const fv_segment_state *state, const fv_step *steps, double *shares)
{
    const fv_workspace *workspace = state->frame->workspace;
    const fv_chain *chain = steps->chain;
    chain_run run = {state, steps, chain, workspace->arena + state->plan->host.scratch_offset};
    memset(shares, 0, chain->length * sizeof *shares);
    if (workspace->observe)
        return run_observed(&run);

    size_t workers = fv_threads_count(workspace->threads);
    for (size_t i = 0; i < workers; i++)
        memset(run.memory + i * chain->worker_bytes, 0, sizeof(fv_chain_worker));
    int64_t bands = fv_divide_up(chain->links[chain->length - 1].height, chain->band_rows);
    fv_threads_run(workspace->threads, chain->items * bands, run_task, &run);

    double total = 0;
    for (size_t i = 0; workspace->profiling && i < workers; i++) {
        const fv_chain_worker *worker = (void *)(run.memory + i * chain->worker_bytes);
        for (size_t link = 0; link < chain->length; link++) {
            shares[link] += worker->seconds[link];
            total += worker->seconds[link];
        }
    }
    for (size_t link = 0; total > 0 && link < chain->length; link++)
        shares[link] /= total;
    return FV_OK;
}
