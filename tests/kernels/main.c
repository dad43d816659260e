/* Checks each CPU kernel against the reference code, and requires the same bits from every
 * instruction set and thread count. It ends with a digest of all results, which must also be the
 * same on every machine. With --time it takes layers of real networks, and times them too. */
#include "cases.h"
#include "close.h"

#include "backend/cpu/cpu.h"
#include "base/clock.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The cases' weights lose nothing as f16, unless Winograd's algorithm has transformed them. */
static const double half_tolerance = 1e-2;

static bool timing;
static int passed, failed;
static uint64_t digest = 0xcbf29ce484222325;

static void report_time(const layer_case *layer, const char *isa, fv_request *request)
{
    double best = INFINITY;
    for (double end = fv_clock_seconds() + 0.2, start; (start = fv_clock_seconds()) < end;)
        if (fv_request_run(request) == FV_OK)
            best = fmin(best, fv_clock_seconds() - start);
    printf("%-12s %-66s %-5s %8.3f ms", layer->kernel, case_text(layer).text, isa, best * 1e3);
    double operations = 2 * (double)fv_request_summary(request)->multiply_adds;
    if (operations > 0)
        printf(" %6.1f GFLOP/s", operations / best * 1e-9);
    printf("\n");
}

static fv_status run_request(fv_request *request, size_t input_count, const char *kernel,
                             fv_tensor **output)
{
    fv_tensor *tensor;
    for (size_t i = 0; i < input_count; i++) {
        FV_TRY(fv_request_input(request, i, &tensor));
        fill_seeded(tensor, i + 1, 2);
    }
    /* The second run meets whatever the first left in the arena. */
    FV_TRY(fv_request_run(request));
    if (kernel)
        FV_TRY(fv_request_run(request));
    if (kernel && (fv_request_layer_count(request) != 1 ||
                   strcmp(fv_request_layer(request, 0)->kernel, kernel) != 0))
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "expected one layer of %s, found %zu, the first of %s",
                       kernel, fv_request_layer_count(request),
                       fv_request_layer(request, 0)->kernel);
    FV_TRY(fv_request_output(request, 0, &tensor));
    *output = fv_tensor_retain(tensor);
    return FV_OK;
}

/* A NULL instruction set means the reference device. */
static fv_status run_model(const layer_case *layer, const fv_model *model, const char *isa,
                           size_t threads, fv_tensor **output)
{
    fv_engine_options options;
    fv_engine_options_init(&options, sizeof options);
    options.device = isa ? "cpu" : "reference";
    options.thread_count = threads;
    options.precision = isa ? layer->precision : FV_PRECISION_F32;
    options.skip_passes = "transposes";
    setenv("FOVEA_ISA", isa ? isa : "", 1);

    fv_engine *engine = NULL;
    fv_request *request = NULL;
    fv_status status = fv_engine_create(model, &options, &engine);
    if (!status)
        status = fv_request_create(engine, &request);
    if (!status)
        status =
            run_request(request, fv_model_input_count(model), isa ? layer->kernel : NULL, output);
    if (!status && timing && isa == fv_cpu_isa_name(0) && threads == 1)
        report_time(layer, isa, request);
    fv_request_free(request);
    fv_engine_free(engine);
    return status;
}

static double tolerance_of(const layer_case *layer)
{
    bool rounds = layer->precision == FV_PRECISION_F16 && strstr(layer->kernel, "winograd");
    return rounds ? half_tolerance : SINGLE_TOLERANCE;
}

static fv_status check_isa(const layer_case *layer, const fv_model *model, const char *isa,
                           size_t threads, const fv_tensor *expected, fv_tensor **first)
{
    fv_tensor *found = NULL;
    fv_status status = run_model(layer, model, isa, threads, &found);
    if (!status)
        status = check_close(found, expected, tolerance_of(layer));
    if (!status && !*first)
        *first = fv_tensor_retain(found);
    bool promised = strcmp(isa, "unfused") != 0;
    if (!status && promised &&
        memcmp(fv_tensor_data(found), fv_tensor_data(*first), fv_tensor_byte_size(found)) != 0)
        status = FV_FAIL(FV_ERROR_FORMAT, "the bits differ from those of %s on one thread",
                         fv_cpu_isa_name(0));
    if (status)
        fv_error_prefix("%s on %zu threads", isa, threads);
    fv_tensor_free(found);
    return status;
}

static void check_case(const layer_case *layer)
{
    fv_model *model = NULL;
    fv_tensor *expected = NULL, *first = NULL;
    fv_status status = layer->kernel ? case_build(layer, &model) : network_build(&model);
    if (!status)
        status = run_model(layer, model, NULL, 1, &expected);
    for (size_t i = 0; !status && fv_cpu_isa_name(i); i++)
        status = check_isa(layer, model, fv_cpu_isa_name(i), 1 + i % 2, expected, &first);
    if (!status)
        status = check_isa(layer, model, fv_cpu_isa_name(0), 3, expected, &first);

    for (size_t i = 0; !status && first && i < fv_tensor_byte_size(first); i++)
        digest = (digest ^ ((const uint8_t *)fv_tensor_data(first))[i]) * 0x100000001b3;
    if (status)
        printf("FAILED %s: %s\n", case_text(layer).text, fv_last_error());
    ++*(status ? &failed : &passed);
    fv_tensor_free(first);
    fv_tensor_free(expected);
    fv_model_free(model);
}

int main(int argc, char **argv)
{
    timing = argc == 2 && strcmp(argv[1], "--time") == 0;
    if (argc > 1 && !timing) {
        (void)fprintf(stderr, "usage: %s [--time]\n", argv[0]);
        return 2;
    }
    if (timing)
        for_each_large_case(check_case);
    else
        for_each_small_case(check_case);
    if (!timing)
        check_case(&(layer_case){.operator_name = "a whole network"});
    for (size_t i = 0; fv_cpu_isa_name(i); i++)
        printf("%s%s", fv_cpu_isa_name(i), fv_cpu_isa_name(i + 1) ? ", " : "\n");
    printf("digest %016" PRIx64 "\nkernels: %d passed, %d failed\n", digest, passed, failed);
    return failed != 0;
}
