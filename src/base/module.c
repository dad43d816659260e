/* Finds and loads optional modules. */
#include "base/module.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* The file that holds this code: the shared library, or a program that has it linked in. */
static char own_file[PATH_MAX];

/* At loading, since the name may be relative to a folder that the program then leaves. */
__attribute__((constructor)) static void find_own_file(void)
{
    Dl_info own, program;
    if (!dladdr(own_file, &own))
        return;
    const void *in_program = (void *)getauxval(AT_PHDR); // NOLINT(performance-no-int-to-ptr)
    bool is_program = dladdr(in_program, &program) && program.dli_fbase == own.dli_fbase;
    /* A program's name is only what it was called by. */
    if (!realpath(is_program ? "/proc/self/exe" : own.dli_fname, own_file))
        own_file[0] = '\0';
}

/* A module is left out of a build that lacks the libraries which it wraps. */
static const char *packages_for(const char *name)
{
    static const char *const packages[][2] = {
        {"camera", "libavformat-dev libavdevice-dev libswscale-dev"},
        {"download", "libcurl4-openssl-dev"},
        {"draw", "libcairo2-dev"},
        {"ffmpeg", "libavformat-dev libavdevice-dev libswscale-dev"},
        {"window", "libsdl2-dev"},
    };
    for (size_t i = 0; i < FV_COUNT_OF(packages); i++)
        if (!strcmp(packages[i][0], name))
            return packages[i][1];
    return NULL;
}

static fv_status open_table(const char *path, uint32_t version, const void **table)
{
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!module)
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "%s", dlerror());
    const uint32_t *found = dlsym(module, FV_MODULE_TABLE);
    if (!found || *found != version) {
        dlclose(module);
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "%s is not of this release of Fovea", path);
    }
    *table = found;
    return FV_OK;
}

fv_status fv_module_load(const char *name, uint32_t version, const void **table)
{
    if (!own_file[0])
        return FV_FAIL(FV_ERROR_NOT_FOUND, "the library cannot find its own file");
    char *path = fv_string_format("%.*sfovea-%s.so", (int)(fv_path_name(own_file) - own_file),
                                  own_file, name);
    if (!path)
        return FV_ERROR_MEMORY;
    fv_status status = open_table(path, version, table);
    if (status)
        fv_error_prefix("the %s module cannot be loaded", name);
    if (status && packages_for(name))
        fv_error_set("%s. Install what Debian calls %s, and build or install Fovea again",
                     fv_last_error(), packages_for(name));
    fv_free(path);
    return status;
}
