/* The folders in which installers put NVIDIA's libraries. */
#include "backend/gpu/module/cuda_search.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const root_variables[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"};
static const char *const roots[] = {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"};

static void look_under(const char *root, const char *name, glob_t *found)
{
    char pattern[PATH_MAX];
    int length =
        root && *root ? snprintf(pattern, sizeof pattern, "%s/{lib64,lib}/%s", root, name) : 0;
    if (length > 0 && length < PATH_MAX)
        (void)glob(pattern, GLOB_APPEND | GLOB_BRACE, NULL, found);
}

/* In a wheel this module is in fovea/_lib, and NVIDIA's wheels unpack into nvidia/. */
static void look_beside_wheel(const char *name, glob_t *found)
{
    Dl_info module;
    const char *slash = dladdr(roots, &module) ? strrchr(module.dli_fname, '/') : NULL;
    if (!slash)
        return;
    char root[PATH_MAX];
    int length = snprintf(root, sizeof root, "%.*s/../../nvidia/*", (int)(slash - module.dli_fname),
                          module.dli_fname);
    if (length < PATH_MAX && strstr(root, "/fovea/_lib/../"))
        look_under(root, name, found);
}

fv_status fv_cuda_search(const fv_gpu_symbol *symbols, size_t count, const char *format, ...)
{
    char name[NAME_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    /* The list begins with the bare name, for the loader's own search. */
    glob_t found;
    if (glob(name, GLOB_NOCHECK, NULL, &found))
        return FV_FAIL_MEMORY();
    for (size_t i = 0; i < FV_COUNT_OF(root_variables); i++)
        look_under(secure_getenv(root_variables[i]), name, &found);
    look_beside_wheel(name, &found);
    for (size_t i = 0; i < FV_COUNT_OF(roots); i++)
        look_under(roots[i], name, &found);
    fv_status status = fv_gpu_load_library((const char *const *)found.gl_pathv, symbols, count);
    globfree(&found);
    return status;
}
