/* Everything that may happen at once, at once and on one pool. It is meant for ThreadSanitizer;
 * without that it still holds each result against the one that a single thread gives. */
#include "support/pictures.h"

#include "cases.h"
#include "level_models.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* More shapes than an engine keeps plans for, so that plans are dropped while others run them. */
enum { SHAPES = 20, CHANNELS = 16, RUNNERS = 3 };

static const char plan[] = "oooowooooxoooooooowooooooooooooo";

static fv_engine *compile(const fv_model *model, fv_threads *threads)
{
    fv_engine_options options;
    fv_engine_options_init(&options, sizeof options);
    options.threads = threads;
    options.thread_count = !threads;
    fv_engine *engine;
    assert_ok(fv_engine_create(model, &options, &engine));
    return engine;
}

static bool is_same(const fv_tensor *left, const fv_tensor *right)
{
    size_t size = fv_tensor_byte_size(left);
    return size == fv_tensor_byte_size(right) &&
           !memcmp(fv_tensor_data(left), fv_tensor_data(right), size);
}

/* The caller frees the output. */
static fv_tensor *run_once(const fv_model *model, fv_threads *threads, fv_tensor *input)
{
    fv_engine *engine = compile(model, threads);
    fv_request *request;
    fv_tensor *output;
    assert_ok(fv_request_create(engine, &request));
    assert_ok(fv_request_set_input(request, 0, input));
    assert_ok(fv_request_run(request));
    assert_ok(fv_request_output(request, 0, &output));
    fv_tensor_retain(output);
    fv_request_free(request);
    fv_engine_free(engine);
    return output;
}

static void check_on_three_threads(fv_model *model)
{
    const fv_port *port = fv_model_input(model, 0);
    fv_tensor *input;
    assert_ok(fv_tensor_create(port->type, port->dims, port->rank, &input));
    if (port->type == FV_TYPE_F32)
        fill_seeded(input, 1, 1);
    else
        fill_bytes(input, 1);
    fv_threads *threads;
    assert_ok(fv_threads_create(3, &threads));
    fv_tensor *alone = run_once(model, NULL, input), *shared = run_once(model, threads, input);
    assert_true(is_same(alone, shared));
    fv_tensor_free(alone);
    fv_tensor_free(shared);
    fv_tensor_free(input);
    fv_threads_free(threads);
    fv_model_free(model);
}

static void kernels_share_their_work(void **state)
{
    (void)state;
    fv_model *model;
    assert_ok(network_build(&model));
    check_on_three_threads(model);
    for (int64_t groups = 1; groups <= 32; groups *= 32) {
        level_case layer = {"", "Conv", 1, 24, 20, 32, 32, groups, 3, 1, 1, 1};
        assert_ok(level_case_build(&layer, &model));
        check_on_three_threads(model);
    }
}

/* What the threads of the next test share. They only count faults, as cmocka is for one thread. */
typedef struct crowd {
    fv_threads *threads;
    fv_engine *engine;
    fv_request *requests[RUNNERS];
    fv_tensor *inputs[SHAPES], *expected[SHAPES];
    fv_sources *sources;
    fv_pipeline *pipeline;
    fv_predictor *predictor;
    atomic_size_t next_runner, faults;
} crowd;

static void *run_requests(void *argument)
{
    crowd *self = argument;
    size_t runner = self->next_runner++;
    fv_request *request = self->requests[runner];
    for (size_t turn = 0; turn < 2 * SHAPES; turn++) {
        size_t shape = (turn * (2 * runner + 1)) % SHAPES;
        fv_tensor *output;
        fv_status status = fv_request_set_input(request, 0, self->inputs[shape]);
        while (!status && (status = fv_request_run(request)) == FV_ERROR_CANCELLED)
            status = FV_OK;
        self->faults += status || fv_request_output(request, 0, &output) ||
                        !is_same(output, self->expected[shape]);
        /* Each cancels a neighbour, wherever that one is by now. */
        fv_request_cancel(self->requests[(runner + 1) % RUNNERS]);
    }
    return NULL;
}

static bool skip_picture(void *user, size_t index, fv_status status, const char *message)
{
    (void)status, (void)message;
    ((crowd *)user)->faults += plan[index] != 'x';
    return true;
}

static void *load_pictures(void *argument)
{
    crowd *self = argument;
    fv_loader_options options = {sizeof options, .batch_size = 1, .threads = self->threads,
                                 .skip = skip_picture, .user = self};
    fv_loader *loader;
    fv_batch *batch;
    size_t count = 0;
    fv_status status = fv_loader_create(self->sources, self->pipeline, &options, &loader);
    for (; !status && !(status = fv_loader_next(loader, &batch)) && batch; count++) {
        const uint8_t *levels = fv_tensor_data(fv_batch_tensor(batch));
        self->faults += levels[0] != fv_batch_item(batch, 0)->index;
        fv_batch_free(batch);
    }
    self->faults += status || count != strlen(plan) - 1;
    fv_loader_free(loader);
    return NULL;
}

static void *predict_pictures(void *argument)
{
    crowd *self = argument;
    fv_predictions *run;
    if (fv_predictor_start(self->predictor, self->sources, NULL, &run)) {
        self->faults++;
        return NULL;
    }
    for (size_t i = 0; plan[i]; i++) {
        fv_results *results;
        fv_status status = fv_predictions_next(run, &results);
        self->faults += status ? plan[i] != 'x' : fv_results_item(results)->index != i;
        fv_results_free(results);
    }
    fv_predictions_free(run);
    return NULL;
}

static void prepare_requests(crowd *self)
{
    fv_model *model;
    layer_case layer = {"",       "fovea.FusedConv",   1,           9,       9,
                        CHANNELS, .outputs = CHANNELS, .window = 3, .pad = 1};
    assert_ok(case_build(&layer, &model));
    assert_ok(
        fv_model_set_input_shape(model, 0, (int64_t[]){1, FV_DIM_ANY, FV_DIM_ANY, CHANNELS}, 4));
    for (int64_t i = 0; i < SHAPES; i++) {
        int64_t dims[] = {1, 3 + i, 17, CHANNELS};
        assert_ok(fv_tensor_create(FV_TYPE_F32, dims, 4, &self->inputs[i]));
        fill_seeded(self->inputs[i], (uint64_t)i, 1);
        self->expected[i] = run_once(model, NULL, self->inputs[i]);
    }
    self->engine = compile(model, self->threads);
    for (size_t i = 0; i < RUNNERS; i++)
        assert_ok(fv_request_create(self->engine, &self->requests[i]));
    fv_model_free(model);
}

static void prepare_pictures(crowd *self)
{
    self->sources = planned_pictures(plan);
    fv_pipeline_options levels = {sizeof levels, FV_TYPE_U8};
    assert_ok(fv_pipeline_create(&levels, &self->pipeline));
    assert_ok(fv_pipeline_resize(self->pipeline, 9, 7, FV_FILTER_BICUBIC));

    fv_model *model;
    fv_value *input;
    fv_node *pool;
    assert_ok(fv_model_create("means", &model));
    assert_ok(fv_model_add_input(model, "x", FV_TYPE_F32, (int64_t[]){1, 3, 4, 6}, 4, &input));
    assert_ok(fv_model_add_node(model, "GlobalAveragePool", NULL, &input, 1, 1, &pool));
    assert_ok(fv_model_add_output(model, "y", fv_node_output(pool, 0)));
    fv_engine_options engine = {sizeof engine, "cpu", .threads = self->threads};
    fv_predictor_options options = {sizeof options, .engine = &engine, .max_batch = 4};
    assert_ok(fv_predictor_create(model, &options, &self->predictor));
    fv_model_free(model);
}

static void requests_loaders_and_predictions_share_a_pool(void **state)
{
    (void)state;
    crowd self = {0};
    assert_ok(fv_threads_create(3, &self.threads));
    prepare_requests(&self);
    prepare_pictures(&self);

    void *(*const jobs[])(void *) = {run_requests,  run_requests,  run_requests,
                                     load_pictures, load_pictures, predict_pictures};
    pthread_t threads[FV_COUNT_OF(jobs)];
    for (size_t i = 0; i < FV_COUNT_OF(jobs); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, jobs[i], &self), 0);
    for (size_t i = 0; i < FV_COUNT_OF(jobs); i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_equal(self.faults, 0);

    for (size_t i = 0; i < SHAPES; i++) {
        fv_tensor_free(self.inputs[i]);
        fv_tensor_free(self.expected[i]);
    }
    for (size_t i = 0; i < RUNNERS; i++)
        fv_request_free(self.requests[i]);
    fv_engine_free(self.engine);
    fv_predictor_free(self.predictor);
    fv_pipeline_free(self.pipeline);
    fv_sources_free(self.sources);
    fv_threads_free(self.threads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_share_their_work),
        cmocka_unit_test(requests_loaders_and_predictions_share_a_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
