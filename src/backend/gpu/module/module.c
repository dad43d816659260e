/* The module's table, its way to report errors, and the loading of vendors' libraries. Nothing is
 * linked to those, so the module builds and loads where they are missing. */
#include "backend/gpu/module/module.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void (*set_library_error)(const char *format, ...);

static void start(void (*set_error)(const char *format, ...))
{
    set_library_error = set_error;
}

void fv_error_set(const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    set_library_error("%s", message);
}

fv_status fv_gpu_load_library(const char *const *files, const fv_gpu_symbol *symbols, size_t count)
{
    void *library = NULL;
    const char *const *file = files;
    for (; *file && !(library = dlopen(*file, RTLD_NOW | RTLD_LOCAL)); file++)
        if (file == files)
            fv_error_set("%s", dlerror());
    if (!library)
        return FV_ERROR_NOT_FOUND;
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return FV_FAIL(FV_ERROR_NOT_FOUND, "%s is too old: it has no %s", *file,
                           symbols[i].name);
        memcpy(symbols[i].address_of_pointer, &function, sizeof function);
    }
    return FV_OK;
}

static const fv_gpu_driver *const drivers[] = {&fv_cuda_driver, &fv_opencl_driver, NULL};

__attribute__((visibility("default")))
const fv_gpu_module fv_module_table = {FV_GPU_MODULE_VERSION, start, drivers};
