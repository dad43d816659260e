/* Every program that a device may have to compile. Shapes and types are parameters and not
 * constants, so that the list is short, and all of it can be checked without a GPU. */
#ifndef FV_BACKEND_GPU_KERNELS_PROGRAMS_H
#define FV_BACKEND_GPU_KERNELS_PROGRAMS_H

/* A name, the file and its kernel, the threads in a group, and the values of VARIANT_0 and so on.
 */
#define FV_GPU_PROGRAMS(X)                                                                         \
    X(GEMM_LARGE, gemm, 128, 128, 64, 8, 8)                                                        \
    X(GEMM_MEDIUM, gemm, 128, 64, 64, 8, 4)                                                        \
    X(GEMM_SMALL, gemm, 128, 32, 32, 2, 4)                                                         \
    X(GEMM_NARROW, gemm, 128, 128, 16, 4, 4)                                                       \
    X(GROUPED, grouped, 128, 0)                                                                    \
    X(DEFORM, deform, 128, 0)                                                                      \
    X(POOL, pool, 128, 0)                                                                          \
    X(RESIZE, resize, 128, 0)                                                                      \
    X(LINES, lines, 128, 0)                                                                        \
    X(ARITHMETIC, elementwise, 128, 0)                                                             \
    X(FUNCTIONS, elementwise, 128, 1)                                                              \
    X(COPY, copy, 128, 0)                                                                          \
    X(PICTURE, picture, 128, 0)                                                                    \
    X(SIEVE, sieve, 128, 0)                                                                        \
    X(PICK, sieve, 128, 1)

#define FV_GPU_PROGRAM_NAME(name, ...) FV_GPU_##name,
typedef enum fv_gpu_program {
    FV_GPU_PROGRAMS(FV_GPU_PROGRAM_NAME) FV_GPU_PROGRAM_COUNT
} fv_gpu_program;

enum { FV_GPU_VARIANTS = 4 };

typedef struct fv_gpu_program_facts {
    const char *name, *kernel;
    int threads;
    int variant[FV_GPU_VARIANTS];
} fv_gpu_program_facts;

#define FV_GPU_PROGRAM_FACTS(name, kernel, threads, ...) {#name, #kernel, threads, {__VA_ARGS__}},

static inline const fv_gpu_program_facts *fv_gpu_facts_of(fv_gpu_program program)
{
    static const fv_gpu_program_facts all[] = {FV_GPU_PROGRAMS(FV_GPU_PROGRAM_FACTS)};
    return &all[program];
}

#endif
