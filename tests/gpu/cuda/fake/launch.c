/* Modules and launches. Groups run one after another, and a group's threads are fibers that take
 * turns from barrier to barrier. */
#include "fake.h"
#include "kernel.h"

#include "tensor/element.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { MOST_THREADS = 1024, MOST_PARAMETER_BYTES = 4096, STACK_BYTES = 1 << 16 };

/* A module has one function, and a handle to either is this. */
struct CUmod_st {
    const fake_kernel *kernel;
};

typedef struct launch {
    const fake_kernel *kernel;
    unsigned groups, threads;
    size_t offsets[FAKE_MOST_PARAMETERS];
    _Alignas(max_align_t) char bytes[MOST_PARAMETER_BYTES];
} launch;

static struct {
    const launch *job;
    void *arguments[FAKE_MOST_PARAMETERS];
    bool uses_fibers;
    unsigned ended;
    ucontext_t scheduler, fibers[MOST_THREADS];
    char stacks[MOST_THREADS][STACK_BYTES];
} group;

static void wait_at_barrier(void)
{
    REQUIRE(group.uses_fibers, "all threads of a group must reach a barrier, or none");
    (void)swapcontext(&group.fibers[group.job->kernel->thread->index], &group.scheduler);
}

static void run_thread(void)
{
    group.job->kernel->call(group.arguments);
    group.ended++;
}

static void resume(unsigned index)
{
    group.job->kernel->thread->index = index;
    (void)swapcontext(&group.scheduler, &group.fibers[index]);
}

static void start(unsigned index)
{
    ucontext_t *fiber = &group.fibers[index];
    (void)getcontext(fiber);
    fiber->uc_stack = (stack_t){.ss_sp = group.stacks[index], .ss_size = STACK_BYTES};
    fiber->uc_link = &group.scheduler;
    makecontext(fiber, run_thread, 0);
    resume(index);
}

/* Every other turn goes backwards, so that a missing barrier shows whichever way the data flows. */
static void run_group(unsigned threads)
{
    group.ended = 0;
    group.uses_fibers = true;
    start(0);
    group.uses_fibers = !group.ended;
    for (unsigned i = 1; i < threads; i++) {
        group.job->kernel->thread->index = i;
        group.uses_fibers ? start(i) : run_thread();
    }
    for (unsigned turn = group.job->kernel->thread->group; !group.ended; turn++)
        for (unsigned i = 0; i < threads; i++)
            resume(turn % 2 ? i : threads - 1 - i);
    REQUIRE(group.ended == threads, "all threads of a group must reach a barrier, or none");
}

static void run_launch(const void *arguments)
{
    const launch *job = group.job = arguments;
    const fake_kernel *kernel = job->kernel;
    for (size_t i = 0; kernel->sizes[i]; i++) {
        group.arguments[i] = (char *)job->bytes + job->offsets[i];
        const void *pointer = kernel->is_pointer[i] ? *(void **)group.arguments[i] : NULL;
        REQUIRE(!pointer || fake_is_device_memory(pointer, 0),
                "a kernel's pointers must be to living memory of its card");
    }
    for (unsigned i = 0; i < job->groups; i++) {
        *kernel->thread = (fake_thread){i, 0, wait_at_barrier, fv_f16_to_float, fv_f16_from_double};
        run_group(job->threads);
    }
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(fake_is(FAKE_LASTING, f), "the function must be of this context");
    launch job = {((CUmodule)f)->kernel, gridDimX, blockDimX};
    REQUIRE(gridDimX >= 1 && gridDimX <= INT_MAX, "the grid is empty or too large");
    REQUIRE(blockDimX >= 1 && blockDimX <= job.kernel->most_threads && blockDimX <= MOST_THREADS,
            "a group must keep to its launch bounds");
    REQUIRE(gridDimY == 1 && gridDimZ == 1 && blockDimY == 1 && blockDimZ == 1 && !sharedMemBytes &&
                !extra,
            "it knows one axis, static shared memory and plain arguments");
    size_t used = 0;
    for (size_t i = 0, size; (size = job.kernel->sizes[i]); i++) {
        REQUIRE(used + size <= MOST_PARAMETER_BYTES, "the parameters are too large");
        memcpy(job.bytes + used, kernelParams[i], size);
        job.offsets[i] = used;
        used += (size + sizeof(long) - 1) / sizeof(long) * sizeof(long);
    }
    fake_enqueue(hStream, run_launch, &job, sizeof job);
    return CUDA_SUCCESS;
}

/* A cubin runs on its own architecture, with any driver of its major version or later. PTX runs on
 * later architectures too, and needs a driver that is no older than itself. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    BEGIN_IN_CONTEXT();
    fake_note_unsafe_call();
    char *rest = strchr(image, '_');
    if (!rest)
        return CUDA_ERROR_INVALID_IMAGE;
    long architecture = strtol(rest + 1, &rest, 10), version = strtol(rest, &rest, 10);
    long card = fake_setting("FAKE_CUDA_ARCHITECTURE", 87),
         driver = fake_setting("FAKE_CUDA_DRIVER", 13000);
    bool is_cubin = *(const char *)image == 's';
    if (is_cubin ? architecture != card : architecture > card)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    if (is_cubin ? version / 1000 > driver / 1000 : version > driver)
        return is_cubin ? CUDA_ERROR_INVALID_IMAGE : CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    void *library = dlopen(rest + 1, RTLD_NOW);
    REQUIRE(library, dlerror());
    *module = fake_create(FAKE_LASTING, sizeof **module);
    (*module)->kernel = dlsym(library, "fake_exported");
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(fake_is(FAKE_LASTING, hmod), "the module must be of this context");
    *hfunc = (CUfunction)hmod;
    return strcmp(name, hmod->kernel->name) ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    BEGIN_IN_CONTEXT();
    fake_destroy(FAKE_LASTING, hmod);
    return CUDA_SUCCESS;
}
