/* The spy's calls, which note what they see and pass it on. */
#include "spy.h"

#include <pthread.h>

sightings spied = {.refused_allocation = -1};

static fv_gpu real;
static fv_gpu_driver spy;

static struct {
    pthread_mutex_t lock;
    const fv_gpu_function *functions[FV_GPU_PROGRAM_COUNT];
    long counts[FV_GPU_PROGRAM_COUNT];
} launched = {PTHREAD_MUTEX_INITIALIZER};

/* Each function takes the first place that is free. */
static long *count_of(const fv_gpu_function *function)
{
    size_t place = 0;
    while (launched.functions[place] && launched.functions[place] != function)
        place++;
    launched.functions[place] = function;
    return &launched.counts[place];
}

static fv_status launch(fv_gpu_queue *queue, const fv_gpu_launch *what)
{
    pthread_mutex_lock(&launched.lock);
    ++*count_of(what->function);
    pthread_mutex_unlock(&launched.lock);
    return real.driver->launch(queue, what);
}

static fv_status replay(fv_gpu_queue *queue, fv_gpu_recording *recording)
{
    spied.replays++;
    return real.driver->replay(queue, recording);
}

static fv_status allocate(fv_gpu_context *context, size_t size, const void *content,
                          fv_gpu_memory **memory)
{
    if (spied.allocations == spied.refused_allocation) {
        spied.refused_allocation = -1;
        return FV_FAIL(FV_ERROR_MEMORY, "the device is out of memory, as the case wants");
    }
    FV_TRY(real.driver->allocate(context, size, content, memory));
    spied.allocations++;
    return FV_OK;
}

static void release(fv_gpu_context *context, fv_gpu_memory *memory)
{
    spied.releases++;
    real.driver->release(context, memory);
}

void spy_watch(fv_gpu *gpu)
{
    if (!real.driver) {
        real = *gpu;
        spy = *gpu->driver;
        spy.launch = launch;
        spy.replay = spy.replay ? replay : NULL;
        spy.allocate = allocate;
        spy.release = release;
    }
    gpu->driver = &spy;
}

long spy_launches(fv_gpu_program program)
{
    fv_gpu_function *function;
    if (!real.driver || fv_gpu_function_of(&real, program, &function))
        return 0;
    pthread_mutex_lock(&launched.lock);
    long count = *count_of(function);
    pthread_mutex_unlock(&launched.lock);
    return count;
}
