/* Loading NVRTC, and the options with which it compiles the kernels. */
#include "backend/gpu/module/cuda_compiler.h"

#include "backend/gpu/module/cuda_api.h"
#include "backend/gpu/module/cuda_search.h"
#include "backend/gpu/module/sources.h"

#include <stdio.h>
#include <stdlib.h>

static struct {
    FV_NVRTC_FUNCTIONS(FV_CUDA_POINTER)
} api;

static int major_version, minor_version;

static fv_status check(const char *call, unsigned result)
{
    if (result == FV_NVRTC_ERROR_OUT_OF_MEMORY)
        return FV_FAIL(FV_ERROR_MEMORY, "out of memory (in %s)", call);
    return result ? FV_FAIL(FV_ERROR_DEVICE, "%s failed: %s", call, api.nvrtcGetErrorString(result))
                  : FV_OK;
}

#define CALL(name, ...) check(#name, api.name(__VA_ARGS__))

fv_status fv_cuda_load_compiler(int driver_major)
{
    const fv_gpu_symbol symbols[] = {FV_NVRTC_FUNCTIONS(FV_CUDA_SYMBOL)};
    fv_status status = FV_ERROR_NOT_FOUND;
    for (int major = driver_major; status && major >= FV_CUDA_OLDEST_MAJOR; major--)
        status = fv_cuda_search(symbols, FV_COUNT_OF(symbols), "libnvrtc.so.%d%s", major,
                                major == 11 ? ".2" : "");
    if (status)
        return FV_FAIL(status,
                       "NVRTC (libnvrtc) of CUDA %d or older, which compiles the kernels, was not "
                       "found; install it, or set CUDA_HOME",
                       driver_major);
    FV_TRY(CALL(nvrtcVersion, &major_version, &minor_version));
    /* NVRTC opens this by its bare name, which fails in some folders unless it is loaded already.
     * If it is missing, the first compilation says so. */
    (void)fv_cuda_search(NULL, 0, "libnvrtc-builtins.so.%d.%d", major_version, minor_version);
    return FV_OK;
}

fv_status fv_cuda_choose_target(int architecture, fv_cuda_target *target)
{
    int count, best = 0;
    FV_TRY(CALL(nvrtcGetNumSupportedArchs, &count));
    int *known = calloc((size_t)count + 1, sizeof *known);
    fv_status status = known ? CALL(nvrtcGetSupportedArchs, known) : FV_FAIL_MEMORY();
    for (int i = 0; !status && i < count; i++)
        if (known[i] <= architecture && known[i] > best)
            best = known[i];
    free(known);
    FV_TRY(status);
    if (!best)
        return FV_FAIL(FV_ERROR_UNSUPPORTED,
                       "NVRTC %d.%d no longer compiles for this card, whose compute capability is "
                       "%d.%d; use an older CUDA toolkit, or the device opencl",
                       major_version, minor_version, architecture / 10, architecture % 10);
    *target = (fv_cuda_target){best, best != architecture};
    return FV_OK;
}

static fv_status fetch(nvrtcProgram program, const char *what,
                       unsigned (*measure)(nvrtcProgram, size_t *),
                       unsigned (*get)(nvrtcProgram, char *), char **bytes)
{
    size_t size;
    FV_TRY(check(what, measure(program, &size)));
    *bytes = calloc(size + 1, 1);
    return *bytes ? check(what, get(program, *bytes)) : FV_FAIL_MEMORY();
}

static fv_status fetch_log(nvrtcProgram program, char **log)
{
    return fetch(program, "nvrtcGetProgramLog", api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog,
                 log);
}

static fv_status fail_with_log(nvrtcProgram program, const char *name, unsigned result)
{
    char *log = NULL;
    fv_status status = fetch_log(program, &log);
    if (!status)
        status = FV_FAIL(result == FV_NVRTC_ERROR_OUT_OF_MEMORY ? FV_ERROR_MEMORY : FV_ERROR_DEVICE,
                         "NVRTC %d.%d cannot compile the kernel %s: %s %s", major_version,
                         minor_version, name, api.nvrtcGetErrorString(result), log);
    free(log);
    return status;
}

static fv_status build(nvrtcProgram program, const char *name, fv_cuda_target target, char **code,
                       char **report)
{
    char architecture[48];
    (void)snprintf(architecture, sizeof architecture, "--gpu-architecture=%s_%d",
                   target.is_virtual ? "compute" : "sm", target.architecture);
    /* Multiply-adds are fused where the source says so, and nowhere else. */
    const char *const options[] = {architecture, "--fmad=false", "--ptxas-options=--verbose"};
    unsigned result =
        api.nvrtcCompileProgram(program, (int)FV_COUNT_OF(options) - !report, options);
    if (result)
        return fail_with_log(program, name, result);
    if (report)
        FV_TRY(fetch_log(program, report));
    if (target.is_virtual)
        return fetch(program, "nvrtcGetPTX", api.nvrtcGetPTXSize, api.nvrtcGetPTX, code);
    return fetch(program, "nvrtcGetCUBIN", api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN, code);
}

fv_status fv_cuda_compile(fv_gpu_program program, fv_cuda_target target, char **code, char **report)
{
    *code = NULL;
    if (report)
        *report = NULL;
    const char *name = fv_gpu_facts_of(program)->kernel;
    char *source;
    FV_TRY(fv_gpu_source(program, &source));
    nvrtcProgram handle;
    fv_status status = CALL(nvrtcCreateProgram, &handle, source, name, 0, NULL, NULL);
    if (!status) {
        status = build(handle, name, target, code, report);
        (void)api.nvrtcDestroyProgram(&handle);
    }
    free(source);
    return status;
}
