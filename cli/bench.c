/* fovea bench: how long a model takes to load and to run. */
#include "command.h"
#include "feed.h"
#include "layers.h"
#include "measure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SECONDS = 5, MAX_REQUESTS = 1024 };

static list input_words;
static limits limit;
static size_t request_count;
static const char *hint = "latency";
static bool by_layer;
static const option options[] = {
    {"--input", "-i", "[NAME=]FILE...",
     "a SOURCE, or .npy, .bin or .raw files; random unless given", .files = &input_words},
    {"--seconds", .value = "S", .help = "stop after this time: 5 unless a limit is given",
     .amount = &limit.seconds},
    {"--iterations", .value = "N", .help = "stop after this many inferences",
     .count = &limit.iterations},
    {"--hint", .value = "latency|throughput", .help = "one request, or one for each thread",
     .choice = &hint},
    {"--requests", .value = "N", .help = "inferences that run side by side",
     .count = &request_count},
    {"--layers", .help = "time each layer too", .flag = &by_layer},
    {0},
};

typedef struct benchmark {
    session *work;
    feed *inputs;
    fv_request **requests; /* the first is the session's */
    double load_ms;
    double first_ms;
    measurement found;
    double limit; /* multiply-adds a second, for --layers */
} benchmark;

/* Each request brings a thread of its own, and the engine's pool makes up the rest. */
static outcome share_threads(size_t *pool_size)
{
    size_t total = flags.threads;
    if (!total) {
        fv_threads *usual = NULL;
        TRY(check(fv_threads_create(0, &usual)));
        total = fv_threads_count(usual);
        fv_threads_free(usual);
    }
    if (!request_count)
        request_count = strcmp(hint, "throughput") == 0 ? total : 1;
    if (request_count > MAX_REQUESTS)
        return FAIL_USAGE("%zu requests are too many: the limit is %d", request_count,
                          MAX_REQUESTS);
    *pool_size = total > request_count ? total - request_count + 1 : 1;
    return SUCCESS;
}

/* So that one script can time every precision, int8 may be asked of a file that has it. */
static outcome read_model(session *work, const char *source)
{
    bool integers = asks_for_integers();
    if (integers)
        flags.precision = NULL;
    TRY(session_read_model(work, source));
    if (integers && fv_default_tolerance(work->model, NULL, false) >= 0)
        return refuse_integers(source);
    return SUCCESS;
}

/* Reading, compiling, planning and packing count as loading; reading the inputs does not. */
static outcome load(benchmark *self, const char *source, size_t pool_size)
{
    double start = clock_seconds();
    TRY(read_model(self->work, source));
    double reading = clock_seconds() - start;
    TRY(feed_create(self->work, input_words, &self->inputs));
    start = clock_seconds();
    TRY(session_create_request(self->work, pool_size));
    TRY(prepare_request(self->work, self->work->request));
    self->load_ms = (reading + clock_seconds() - start) * 1e3;
    return SUCCESS;
}

static outcome warm_up(benchmark *self)
{
    self->requests[0] = self->work->request;
    for (size_t i = 0; i < request_count; i++) {
        if (i > 0)
            TRY(check(fv_request_create(self->work->engine, &self->requests[i])));
        TRY(feed_request(self->inputs, self->requests[i]));
        double start = clock_seconds();
        TRY(check_file(fv_request_run(self->requests[i]), fv_model_name(self->work->model)));
        if (i == 0)
            self->first_ms = (clock_seconds() - start) * 1e3;
    }
    return SUCCESS;
}

static size_t batch_size(const benchmark *self)
{
    const fv_port *first = fv_model_input(self->work->model, 0);
    if (flags.batch)
        return flags.batch;
    /* The first axis of a vector, or of one picture's three, is no batch. */
    return first && first->rank > 1 && first->rank != 3 ? (size_t)first->dims[0] : 1;
}

static size_t thread_count(const benchmark *self)
{
    return fv_engine_thread_count(self->work->engine) + request_count - 1;
}

static double items_per_second(const benchmark *self)
{
    return (double)self->found.iterations * (double)batch_size(self) / self->found.seconds;
}

static const char *precision_run(const benchmark *self)
{
    for (size_t i = 0; i < fv_request_layer_count(self->requests[0]); i++)
        if (strncmp(fv_request_layer(self->requests[0], i)->kernel, "int8", 4) == 0)
            return "int8";
    return fv_engine_precision(self->work->engine) == FV_PRECISION_F16 ? "f16" : "f32";
}

static json_t *inputs_to_json(const benchmark *self)
{
    json_t *inputs = json_array();
    for (size_t i = 0; i < fv_model_input_count(self->work->model); i++) {
        json_t *input = port_to_json(fv_model_input(self->work->model, i));
        json_object_set_new(input, "filled_with", json_string(feed_description(self->inputs, i)));
        json_array_append_new(inputs, input);
    }
    return inputs;
}

static void report_as_json(const benchmark *self)
{
    const measurement *found = &self->found;
    json_t *report = json_object();
    json_object_set_new(report, "model", text_to_json(fv_model_name(self->work->model)));
    json_object_set_new(report, "device", text_to_json(fv_engine_device(self->work->engine)));
    json_object_set_new(report, "precision", json_string(precision_run(self)));
    json_object_set_new(report, "threads", count_to_json(thread_count(self)));
    json_object_set_new(report, "requests", count_to_json(request_count));
    json_object_set_new(report, "batch", count_to_json(batch_size(self)));
    json_object_set_new(report, "inputs", inputs_to_json(self));
    json_object_set_new(report, "load_ms", number_to_json(self->load_ms));
    json_object_set_new(report, "first_ms", number_to_json(self->first_ms));
    json_object_set_new(report, "iterations", count_to_json(found->iterations));
    json_object_set_new(report, "seconds", number_to_json(found->seconds));
    json_object_set_new(report, "latency_ms",
                        json_pack("{sf sf sf sf sf sf}", "median", found->median_ms, "mean",
                                  found->mean_ms, "min", found->min_ms, "max", found->max_ms, "p90",
                                  found->p90_ms, "p99", found->p99_ms));
    json_object_set_new(report, "fps", number_to_json(items_per_second(self)));
    json_object_set_new(report, "peak_rss_mb", number_to_json((double)peak_resident_bytes() / 1e6));
    if (by_layer)
        json_object_set_new(report, "layers", layers_to_json(self->requests[0], self->limit));
    print_json(report);
}

static void report_as_text(const benchmark *self)
{
    const measurement *found = &self->found;
    if (by_layer) {
        print_layers(self->requests[0], self->limit);
        printf("\nLimit        %.1f GFLOP/s in FP32, measured\n", self->limit * 2e-9);
    }
    printf("Model        %s\n", printable(fv_model_name(self->work->model)).text);
    printf("Device       %s, %s; threads %zu, requests %zu, batch %zu\n",
           fv_engine_device(self->work->engine), precision_run(self), thread_count(self),
           request_count, batch_size(self));
    for (size_t i = 0; i < fv_model_input_count(self->work->model); i++) {
        const fv_port *port = fv_model_input(self->work->model, i);
        printf("Input        %s: %s, %s, %s\n", printable(port->name).text,
               fv_type_name(port->type), printable(port_shape_text(port).text).text,
               printable(feed_description(self->inputs, i)).text);
    }
    printf("Load         %.2f ms\n", self->load_ms);
    printf("First run    %.2f ms\n", self->first_ms);
    printf("Runs         %s in %.2f s\n", count_text(found->iterations).text, found->seconds);
    printf("Latency      median %.3f ms, mean %.3f, min %.3f, p90 %.3f, p99 %.3f, max %.3f\n",
           found->median_ms, found->mean_ms, found->min_ms, found->p90_ms, found->p99_ms,
           found->max_ms);
    printf("Throughput   %.1f frames a second\n", items_per_second(self));
    printf("Peak memory  %.1f MB\n", (double)peak_resident_bytes() / 1e6);
}

static outcome run_benchmark(benchmark *self, const char *source, size_t pool_size)
{
    TRY(load(self, source, pool_size));
    TRY(warm_up(self));
    fv_request_set_profiling(self->requests[0], by_layer);
    TRY(measure(self->requests, request_count, limit, &self->found));
    if (by_layer)
        self->limit = fv_engine_measure_limit(self->work->engine);
    (json_wanted ? report_as_json : report_as_text)(self);
    return SUCCESS;
}

static outcome bench(session *work, list operands)
{
    if (!limit.iterations && limit.seconds == 0)
        limit.seconds = DEFAULT_SECONDS;
    size_t pool_size = 0;
    TRY(share_threads(&pool_size));

    benchmark self = {.work = work, .requests = allocate(request_count, sizeof *self.requests)};
    outcome result = run_benchmark(&self, operands.items[0], pool_size);
    for (size_t i = 1; i < request_count; i++)
        fv_request_free(self.requests[i]);
    free(self.requests);
    feed_free(self.inputs);
    return result;
}

const command bench_command = {
    .name = "bench",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Measure a model's load time, latency and throughput",
    .example = "hf:microsoft/resnet-50 --threads 2 --seconds 10 --layers",
    .options = {options, json_options, engine_options, random_weights_options, ALL_RECIPE_OPTIONS,
                limit_options},
    .run = bench,
};
