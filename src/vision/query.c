/* The way of a few pictures through the pipeline, the network and the head. */
#include "vision/predictor.h"

#include "base/clock.h"
#include "vision/resident.h"

/* The seconds since `*start`, which moves to now. */
static double lap(double *start)
{
    double before = *start;
    *start = fv_clock_seconds();
    return *start - before;
}

static fv_status check_cancelled(const atomic_bool *cancelled)
{
    return *cancelled ? FV_FAIL(FV_ERROR_CANCELLED, "the run was cancelled") : FV_OK;
}

static fv_status fill_slot(const fv_predictor *predictor, const fv_network *network,
                           const fv_pipeline *pipeline, size_t index, fv_query *query)
{
    if (!query->results)
        FV_TRY(fv_results_create(&query->results));
    fv_tensor *slot;
    FV_TRY(fv_batch_slot(network->batch, index, &slot));
    double start = fv_clock_seconds();
    fv_status status = fv_picture_prepare(&query->picture, pipeline, &slot);
    if (!status && predictor->head->looks_back)
        status =
            fv_past_prepare(&query->past, pipeline, &query->picture.item.placement, network, index);
    query->results->timing.before_seconds = query->picture.read_seconds + lap(&start);
    query->results->task = predictor->head->task;
    query->results->item = query->picture.item;
    fv_tensor_free(slot);
    return status;
}

static fv_status decode_slot(const fv_predictor *predictor, fv_network *network, bool on_gpu,
                             size_t index, fv_results *results)
{
    FV_TRY(fv_network_select(network, (int64_t)index));
    fv_arena scratch = {0};
    const fv_head *head = predictor->head;
    fv_status status =
        on_gpu ? head->decode_on_gpu(predictor->head_state, network, &scratch, results)
               : head->decode(predictor->head_state, network->outputs, &scratch, results);
    fv_arena_clear(&scratch);
    return status;
}

/* The slot of a picture that fails keeps what it had, and its outputs are not read. */
static void run_inference(const fv_runner *runner, const fv_residence *residence, fv_query *queries,
                          size_t count)
{
    const fv_predictor *predictor = runner->predictor;
    fv_network *network = runner->network;
    size_t filled = 0;
    for (size_t i = 0; i < count; i++) {
        fv_picture *picture = &queries[i].picture;
        fv_picture_fail(picture, check_cancelled(runner->cancelled));
        if (!picture->status)
            fv_picture_fail(picture,
                            fill_slot(predictor, network, &residence->pipeline, i, &queries[i]));
        filled += !picture->status;
    }
    if (!filled)
        return;

    double start = fv_clock_seconds();
    /* The request forgets a cancellation that comes between its runs. */
    fv_status status = check_cancelled(runner->cancelled);
    if (!status)
        status = fv_residence_run(residence, network);
    double share = lap(&start) / (double)filled;
    for (fv_query *query = queries; query < queries + count; query++) {
        if (query->picture.status)
            continue;
        if (!status) {
            size_t index = (size_t)(query - queries);
            fv_picture_fail(
                &query->picture,
                decode_slot(predictor, network, residence->keeps_outputs, index, query->results));
            query->results->timing.network_seconds = share;
            query->results->timing.after_seconds = lap(&start);
        } else if (count > 1) {
            /* One picture can fail a batch, so each is tried alone. */
            fv_answer_whole(runner, query, 1);
        } else {
            fv_picture_fail(&query->picture, status);
        }
    }
}

void fv_answer_whole(const fv_runner *runner, fv_query *queries, size_t count)
{
    for (size_t done = 0, taken = 0; done < count; done += taken) {
        fv_status status = fv_network_begin(runner->network, count - done, &taken);
        fv_residence residence;
        if (!status)
            status = fv_residence_plan(runner->network, runner->predictor->head,
                                       runner->predictor->input.pipeline, &residence);
        if (status) {
            taken = 1;
            fv_picture_fail(&queries[done].picture, status);
        } else {
            run_inference(runner, &residence, queries + done, taken);
        }
    }
}

void fv_query_decode(const fv_predictor *predictor, fv_query *query)
{
    fv_picture *picture = &query->picture;
    if (picture->image || picture->status)
        return;
    double start = fv_clock_seconds();
    const fv_bytes *file = &picture->file;
    fv_picture_fail(picture, fv_picture_is_on_disk(picture)
                                 ? fv_image_read(picture->path, &predictor->image, &picture->owned)
                                 : fv_image_read_memory(file->data, file->size, &predictor->image,
                                                        &picture->owned));
    picture->image = picture->owned;
    picture->read_seconds = lap(&start);
}

fv_status fv_query_take(fv_query *query, fv_results **results)
{
    *results = NULL;
    FV_TRY(fv_picture_check(&query->picture));
    *results = query->results;
    query->results = NULL;
    return FV_OK;
}

void fv_query_clear(fv_query *query)
{
    fv_picture_clear(&query->picture);
    fv_results_free(query->results);
    query->results = NULL;
}
