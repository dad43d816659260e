/* The small steps that both programs take. */
#include "program.h"

#include "model/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *opt_in_words(opt_in which)
{
    static const char *const words[OPT_INS] = {"", "graphs", "libraries", "graphs,libraries"};
    return words[which];
}

bool open_plainly(const char *device, fv_gpu *gpu)
{
    unsetenv("FOVEA_CUDA");
    fv_status status = fv_gpu_open(device, gpu);
    if (status)
        (void)fprintf(stderr, "%s\n", fv_last_error());
    return !status;
}

bool opt_into(const char *device, opt_in which)
{
    fv_gpu gpu;
    if (!open_plainly(device, &gpu) || (which != PLAINLY && strcmp(gpu.driver->name, "cuda") != 0))
        return false;
    setenv("FOVEA_CUDA", opt_in_words(which), 1);
    /* Any other failure is a fault, which the engines will report. */
    if (fv_gpu_open(device, &gpu) != FV_ERROR_NOT_FOUND)
        return true;
    printf("with %s: left out, as %s\n", opt_in_words(which), fv_last_error());
    return false;
}

bool read_positive(const char *text, double *number)
{
    return fv_parse_real(&text, number) && !*text && *number >= 1 && *number <= 1e9;
}

fv_engine_options options_for(const char *device, fv_precision precision, size_t thread_count)
{
    fv_engine_options options;
    fv_engine_options_init(&options, sizeof options);
    options.device = device;
    options.precision = precision;
    options.thread_count = thread_count;
    return options;
}

fv_status open_request(const fv_model *model, const fv_engine_options *options,
                       fv_request **request)
{
    fv_engine *engine;
    FV_TRY(fv_engine_create(model, options, &engine));
    fv_status status = fv_request_create(engine, request);
    fv_engine_free(engine);
    return status;
}

fv_status open_for_any_size(const fv_model *model, const fv_engine_options *options,
                            fv_request **request)
{
    int64_t any[FV_MAX_RANK];
    for (size_t axis = 0; axis < FV_MAX_RANK; axis++)
        any[axis] = FV_DIM_ANY;
    fv_model *loose;
    FV_TRY(fv_model_clone(model, &loose));
    fv_status status = fv_model_set_input_shape(loose, 0, any, fv_model_input(model, 0)->rank);
    if (!status)
        status = open_request(loose, options, request);
    fv_model_free(loose);
    return status;
}
