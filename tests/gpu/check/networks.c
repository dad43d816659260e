/* Cases of many nodes, and of many runs: other shapes, and other threads. */
#include "networks.h"

#include "cases.h"
#include "engine/engine.h"
#include "groups.h"
#include "level_models.h"
#include "model/model.h"
#include "setting.h"
#include "tally.h"
#include "yolo.h"

#include <pthread.h>

/* In f16, each layer rounds its weights and its results. Those errors are independent, so the
 * 2 x 110 of YOLOv4 add up like 15. Twice that leaves room for the worst element. */
enum { NETWORK_ROUNDINGS = 30 };

enum { SHAPES = 3, THREADS = 4, ROUNDS = 6 };

static fv_value *convolve(fv_emitter *net, fv_value *x, fv_shape shape)
{
    fv_value *weights = fv_emit_data(net, FV_TYPE_F32, shape, NULL);
    if (weights)
        fill_seeded(weights->constant, weights->id, 0.125F);
    fv_value *y = FV_EMIT(net, "Conv", x, weights);
    fv_emit_string(net, "auto_pad", "SAME_UPPER");
    return y;
}

fv_status mixed_network_build(fv_shape shape, fv_model **model)
{
    fv_value *input;
    FV_TRY(fv_model_create("mixed", model));
    FV_TRY(fv_model_add_input(*model, "input", FV_TYPE_F32, shape.dims, 4, &input));
    fv_emitter net = {(*model)->graph};
    fv_value *early = FV_EMIT(&net, "Relu", convolve(&net, input, FV_SHAPE(24, 8, 3, 3)));
    /* The CPU reads a slice with gaps, and writes into a concatenation on the GPU. */
    fv_value *x = FV_EMIT(&net, "CumSum", fv_emit_slice(&net, early, 1, 3, 11),
                          fv_emit_scalar(&net, FV_TYPE_I64, 1));
    x = FV_EMIT(&net, "Concat", early, x);
    fv_emit_int(&net, "axis", 1);
    x = FV_EMIT(&net, "Add", convolve(&net, x, FV_SHAPE(24, 32, 3, 3)), early);
    x = FV_EMIT(&net, "Resize", x, NULL,
                fv_emit_data(&net, FV_TYPE_F32, FV_SHAPE(4), (float[]){1, 1, 2, 1}));
    x = convolve(&net, x, FV_SHAPE(5, 24, 1, 1));
    FV_TRY(net.status);
    FV_TRY(fv_model_add_output(*model, "late", x));
    return fv_model_add_output(*model, "early", early);
}

trial mixed_network_trial(fv_precision precision)
{
    /* Two for each of three layers, and one for each of the two moves between them. */
    return (trial){precision, 8, .host_layers = 1};
}

static fv_status build_mixed(fv_model **model)
{
    return mixed_network_build(FV_SHAPE(2, 8, 7, 9), model);
}

static fv_status build_thin_yolo(fv_model **model)
{
    return yolo_build(32, 64, 8, model);
}

/* NonZero ends a segment, and the size of the product after it differs between the two runs. */
static fv_status build_segments(fv_model **model)
{
    fv_value *input;
    FV_TRY(fv_model_create("segments", model));
    FV_TRY(fv_model_add_input(*model, "input", FV_TYPE_F32, (int64_t[]){9, 11}, 2, &input));
    fv_emitter net = {(*model)->graph};
    fv_value *x = FV_EMIT(&net, "NonZero", FV_EMIT(&net, "Relu", input));
    x = fv_emit_cast(&net, x, FV_TYPE_F32);
    x = FV_EMIT(&net, "MatMul", fv_emit_transpose(&net, x, FV_SHAPE(1, 0)), x);
    return net.status ? net.status : fv_model_add_output(*model, "output", x);
}

/* Its scales are powers of two, so that f32 gives the very levels. */
static fv_status build_quantised(fv_model **model)
{
    return level_case_build(&(level_case){NULL, "Conv", 2, 7, 9, 12, 20, 1, 3, 1, 1, 1, "Relu",
                                          ROUNDED_AND_ADDED, WITH_ZERO_POINTS},
                            model);
}

static fv_status try_network(fv_status (*build)(fv_model **model), trial how)
{
    fv_model *model = NULL;
    fv_status status = build(&model);
    if (!status)
        status = trial_run(&how, model);
    fv_model_free(model);
    return status;
}

/* One engine, and examples of several shapes for it. */
typedef struct workload {
    trial how;
    example examples[SHAPES];
    fv_request *request;
} workload;

static fv_status add_example(workload *work, size_t index)
{
    const fv_shape shapes[SHAPES] = {FV_SHAPE(1, 8, 5, 6), FV_SHAPE(3, 8, 13, 10),
                                     FV_SHAPE(2, 8, 4, 9)};
    fv_model *model = NULL;
    fv_status status = mixed_network_build(shapes[index], &model);
    if (!status)
        status = example_make(model, index + 1, work->how.precision, &work->examples[index]);
    if (!status && !work->request)
        status = trial_open(&work->how, model, &work->request);
    fv_model_free(model);
    return status;
}

static fv_status with_workload(fv_precision precision, fv_status (*check)(const workload *work))
{
    workload work = {mixed_network_trial(precision)};
    fv_status status = FV_OK;
    for (size_t i = 0; !status && i < SHAPES; i++)
        status = add_example(&work, i);
    if (!status)
        status = check(&work);
    fv_request_free(work.request);
    for (size_t i = 0; i < SHAPES; i++)
        fv_arena_clear(&work.examples[i].arena);
    return status;
}

/* Each shape stays long enough to be recorded and replayed. The second needs a larger arena. */
static fv_status change_shapes(const workload *work)
{
    static const size_t order[] = {0, 0, 0, 1, 1, 1, 0, 0, 0, 2, 1, 2, 0};
    for (size_t i = 0; i < FV_COUNT_OF(order); i++) {
        fv_status status = trial_check(&work->how, &work->examples[order[i]], work->request);
        if (status) {
            fv_error_prefix("run %zu", i + 1);
            return status;
        }
    }
    return FV_OK;
}

typedef struct worker {
    const workload *work;
    size_t number;
    pthread_t thread;
    fv_status status;
    fv_phrase error; /* the last error is each thread's own */
} worker;

static void *run_worker(void *context)
{
    worker *self = context;
    fv_request *request = NULL;
    self->status = fv_request_create(self->work->request->engine, &request);
    for (size_t run = 0; !self->status && run < 3 * ROUNDS; run++)
        self->status = trial_check(
            &self->work->how, &self->work->examples[(self->number + run / 3) % SHAPES], request);
    if (self->status)
        fv_phrase_append(&self->error, "thread %zu: %s", self->number, fv_last_error());
    fv_request_free(request);
    return NULL;
}

/* They all plan, record and run at once. */
static fv_status share_engine(const workload *work)
{
    worker workers[THREADS];
    size_t started = 0;
    for (; started < THREADS; started++) {
        workers[started] = (worker){work, started};
        if (pthread_create(&workers[started].thread, NULL, run_worker, &workers[started]))
            break;
    }
    fv_status status = started < THREADS ? FV_FAIL_MEMORY() : FV_OK;
    for (size_t i = 0; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        if (workers[i].status)
            status = FV_FAIL(workers[i].status, "%s", workers[i].error.text);
    }
    return status;
}

static void check_at(fv_precision precision)
{
    fv_phrase name = setting_text(&(setting){precision});
    if (case_begin("a backbone with attention (%s)", name.text))
        case_end(try_network(network_build, (trial){precision, NETWORK_ROUNDINGS}));
    if (case_begin("a thin YOLOv4 (%s)", name.text))
        case_end(try_network(build_thin_yolo, (trial){precision, NETWORK_ROUNDINGS}));
    if (case_begin("a node on the CPU in mid-network (%s)", name.text))
        case_end(try_network(build_mixed, mixed_network_trial(precision)));
    if (case_begin("changing shapes (%s)", name.text))
        case_end(with_workload(precision, change_shapes));
    if (case_begin("requests on %d threads (%s)", THREADS, name.text))
        case_end(with_workload(precision, share_engine));
}

void check_networks(void)
{
    check_at(FV_PRECISION_F32);
    check_at(FV_PRECISION_F16);
    if (case_begin("sizes that depend on data"))
        case_end(try_network(build_segments, (trial){.host_layers = 1}));
    if (case_begin("a quantised layer"))
        case_end(try_network(build_quantised, (trial){0}));
}
