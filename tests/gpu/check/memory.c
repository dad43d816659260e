/* Cases in which the device has no more memory. */
#include "groups.h"

#include "fovea/device.h"
#include "model/model.h"
#include "networks.h"
#include "setting.h"
#include "spy.h"
#include "tally.h"

#include "engine/engine.h"

#include <string.h>

/* Of a square of f32 that takes 1 GiB. */
enum { SIDE = 1 << 14, MOST_SQUARES = 4096 };

static fv_status check_refusal(fv_status status, const fv_request *request)
{
    if (!status)
        return FV_FAIL(FV_ERROR_FORMAT, "it went on without the memory");
    if (status != FV_ERROR_MEMORY || !strstr(fv_last_error(), "out of memory") ||
        !strstr(fv_last_error(), fv_engine_device(request->engine)))
        return FV_FAIL(FV_ERROR_FORMAT, "expected a lack of memory on the device, found %d: %s",
                       status, fv_last_error());
    return FV_OK;
}

/* The request must say so, do better the next time, and give back all that it took. */
static fv_status refuse_one(const trial *how, const fv_model *model, const example *given,
                            long number, bool *was_reached)
{
    long held = spied.allocations - spied.releases;
    fv_request *request;
    FV_TRY(trial_open(how, model, &request));
    spied.refused_allocation = spied.allocations + number;
    fv_status status = trial_check(how, given, request);
    *was_reached = atomic_exchange(&spied.refused_allocation, -1) < 0;
    if (*was_reached)
        status = check_refusal(status, request);
    if (!status)
        status = trial_check(how, given, request);
    fv_request_free(request);
    if (!status && spied.allocations - spied.releases != held)
        return FV_FAIL(FV_ERROR_FORMAT, "%ld buffers were not released",
                       spied.allocations - spied.releases - held);
    return status;
}

static fv_status refuse_each(fv_precision precision)
{
    trial how = mixed_network_trial(precision);
    fv_model *model = NULL;
    example given = {0};
    fv_status status = mixed_network_build(FV_SHAPE(1, 8, 4, 5), &model);
    if (!status)
        status = example_make(model, 1, precision, &given);
    long number = 0;
    for (bool was_reached = true; !status && was_reached; number++)
        status = refuse_one(&how, model, &given, number, &was_reached);
    if (status)
        fv_error_prefix("allocation %ld", number);
    else if (number == 1)
        status = FV_FAIL(FV_ERROR_FORMAT, "no allocation was seen");
    fv_arena_clear(&given.arena);
    fv_model_free(model);
    return status;
}

/* Twice the memory of the largest device, in squares. */
static size_t too_many_squares(void)
{
    uint64_t largest = 0;
    for (size_t i = 0; fv_device_at(i); i++)
        largest = fv_device_at(i)->memory_bytes > largest ? fv_device_at(i)->memory_bytes : largest;
    uint64_t count = 2 * largest / (sizeof(float) * SIDE * SIDE) + 2;
    return count < MOST_SQUARES ? (size_t)count : MOST_SQUARES;
}

/* Its ports are small, but it holds all the squares at once. */
static fv_status build_too_large(fv_model **model)
{
    fv_value *column, *squares[MOST_SQUARES];
    FV_TRY(fv_model_create("too large", model));
    FV_TRY(fv_model_add_input(*model, "input", FV_TYPE_F32, (int64_t[]){SIDE, 1}, 2, &column));
    fv_emitter net = {(*model)->graph};
    squares[0] = FV_EMIT(&net, "Add", column, fv_emit_transpose(&net, column, FV_SHAPE(1, 0)));
    size_t count = too_many_squares();
    for (size_t i = 1; i < count; i++)
        squares[i] = FV_EMIT(&net, "Abs", squares[i - 1]);
    fv_value *output = FV_EMIT(&net, "ReduceMax", fv_emit_node(&net, "Max", squares, count, 1));
    return net.status ? net.status : fv_model_add_output(*model, "output", output);
}

static fv_status prepare_too_large(fv_request *request)
{
    fv_tensor *input;
    FV_TRY(fv_request_input(request, 0, &input));
    FV_TRY(fv_tensor_reshape(input, (int64_t[]){SIDE, 1}, 2));
    FV_TRY(check_refusal(fv_request_prepare(request), request));
    /* The device and the request are as good as before. */
    FV_TRY(fv_tensor_reshape(input, (int64_t[]){3, 1}, 2));
    memcpy(fv_tensor_data(input), (float[]){1, -4, 2}, 3 * sizeof(float));
    FV_TRY(fv_request_run(request));
    fv_tensor *output;
    FV_TRY(fv_request_output(request, 0, &output));
    float found = *(float *)fv_tensor_data(output);
    return found == 8 ? FV_OK : FV_FAIL(FV_ERROR_FORMAT, "the next run gave %g, not 8", found);
}

static fv_status ask_too_much(void)
{
    fv_model *model = NULL;
    fv_request *request = NULL;
    fv_status status = build_too_large(&model);
    if (!status)
        status = trial_open(&(trial){0}, model, &request);
    if (!status)
        status = prepare_too_large(request);
    fv_request_free(request);
    fv_model_free(model);
    return status;
}

void check_memory(void)
{
    if (case_begin("each allocation fails in turn (f32)"))
        case_end(refuse_each(FV_PRECISION_F32));
    if (case_begin("each allocation fails in turn (f16)"))
        case_end(refuse_each(FV_PRECISION_F16));
    if (case_begin("a plan of twice the device's memory"))
        case_end(ask_too_much());
}
