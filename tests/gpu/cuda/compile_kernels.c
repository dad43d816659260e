/* Compiles programs with the CUDA driver's own source and options, and prints the assembler's
 * report under each one's name. It needs NVRTC, and no card. */
#include "backend/gpu/module/cuda_compiler.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { NEWEST_CUDA = 13 };

extern const fv_gpu_module fv_module_table;

static char error[4096];

FV_PRINTF(1) static void set_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error, sizeof error, format, arguments);
    va_end(arguments);
}

static fv_status compile_all(int architecture)
{
    fv_cuda_target target;
    FV_TRY(fv_cuda_load_compiler(NEWEST_CUDA));
    FV_TRY(fv_cuda_choose_target(architecture, &target));
    for (fv_gpu_program program = 0; program < FV_GPU_PROGRAM_COUNT; program++) {
        char *code, *report;
        fv_status status = fv_cuda_compile(program, target, &code, &report);
        if (!status)
            printf("== %s\n%s\n", fv_gpu_facts_of(program)->name, report);
        free(code);
        free(report);
        FV_TRY(status);
    }
    return FV_OK;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: compile_kernels ARCHITECTURE, such as 87\n", stderr);
        return 2;
    }
    fv_module_table.start(set_error);
    fv_status status = compile_all((int)strtol(argv[1], NULL, 10));
    if (status)
        fprintf(stderr, "%s\n", error);
    return status != FV_OK;
}
