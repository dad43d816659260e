/* The process's list of GPUs. It is made on first use, and a device is opened when first chosen. */
#include "backend/gpu/gpu.h"

#include "backend/gpu/libraries.h"
#include "base/checked.h"
#include "base/module.h"
#include "base/text.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CARDS = 64 };

static const char *const driver_names[] = {"cuda", "opencl"};

typedef struct fv_gpu_card {
    const fv_gpu_driver *driver;
    size_t index; /* the driver's */
    fv_gpu_facts facts;
    fv_phrase name, description;
    fv_device_info info;
    /* Written under the lock. */
    fv_gpu_context *context;
    fv_gpu_function *_Atomic functions[FV_GPU_PROGRAM_COUNT];
} card;

/* Each driver is asked only when it is wanted, since that starts its threads and takes memory. */
static struct {
    pthread_mutex_t lock;
    const fv_gpu_module *module;
    bool asked[FV_COUNT_OF(driver_names)];
    fv_phrase problems[FV_COUNT_OF(driver_names)];
    card cards[MOST_CARDS];
    size_t count;
    bool forked;
} known = {PTHREAD_MUTEX_INITIALIZER};

static void note_fork(void)
{
    known.forked = true;
}

bool fv_gpu_is_inherited(void)
{
    return known.forked;
}

fv_status fv_gpu_check_process(void)
{
    if (known.forked)
        return FV_FAIL(FV_ERROR_DEVICE, "a GPU cannot be used after a fork from a process that had "
                                        "loaded its driver; start a new process instead");
    return FV_OK;
}

static fv_status load_module(void)
{
    if (known.module)
        return FV_OK;
    const void *table;
    FV_TRY(fv_module_load("gpu", FV_GPU_MODULE_VERSION, &table));
    if (pthread_atfork(NULL, NULL, note_fork))
        return FV_FAIL_MEMORY();
    known.module = table;
    known.module->start(fv_error_set);
    return FV_OK;
}

static fv_status add_card(const fv_gpu_driver *driver, size_t index)
{
    card *added = &known.cards[known.count];
    *added = (card){driver, index};
    FV_TRY(driver->describe(index, &added->facts));
    fv_phrase_append(&added->name, "%s:%zu", driver->name, index);
    fv_phrase_append(&added->description, "%s (%s)", added->name.text, added->facts.name);
    added->info = (fv_device_info){added->name.text, added->facts.name, added->facts.memory_bytes,
                                   added->facts.kind != FV_GPU_IS_A_CPU};
    known.count++;
    return FV_OK;
}

static fv_status add_cards(const char *driver_name)
{
    FV_TRY(load_module());
    const fv_gpu_driver *const *driver = known.module->drivers;
    while (*driver && strcmp((*driver)->name, driver_name) != 0)
        driver++;
    if (!*driver)
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "the module has no such driver");
    size_t count;
    FV_TRY((*driver)->count(&count));
    for (size_t index = 0; index < count && known.count < MOST_CARDS; index++)
        FV_TRY(add_card(*driver, index));
    return FV_OK;
}

static void ask_driver(size_t which)
{
    if (!known.asked[which] && add_cards(driver_names[which]))
        fv_phrase_append(&known.problems[which], "%s", fv_last_error());
    known.asked[which] = true;
}

/* A real GPU, CUDA before OpenCL, a card of its own, a larger one; and else the first. */
static bool is_better(const card *a, const card *b)
{
    if (a->info.is_gpu != b->info.is_gpu)
        return a->info.is_gpu;
    if (a->driver != b->driver)
        return strcmp(a->driver->name, driver_names[0]) == 0;
    if (a->facts.kind != b->facts.kind)
        return a->facts.kind > b->facts.kind;
    if (a->facts.compute_units != b->facts.compute_units)
        return a->facts.compute_units > b->facts.compute_units;
    return a->index < b->index;
}

const fv_device_info *fv_gpu_info(size_t index)
{
    if (fv_gpu_check_process())
        return NULL;
    pthread_mutex_lock(&known.lock);
    for (size_t i = 0; i < FV_COUNT_OF(driver_names); i++)
        ask_driver(i);
    pthread_mutex_unlock(&known.lock);
    for (const card *own = known.cards; own < known.cards + known.count; own++) {
        size_t better = 0;
        for (const card *other = known.cards; other < known.cards + known.count; other++)
            better += is_better(other, own);
        if (better == index)
            return &own->info;
    }
    return NULL;
}

static bool asks_for(const char *name, const char *driver_name)
{
    size_t length = strcspn(name, ":");
    return strcmp(name, "gpu") == 0 ||
           (length == strlen(driver_name) && strncmp(name, driver_name, length) == 0);
}

bool fv_gpu_is_name(const char *name)
{
    return asks_for(name, driver_names[0]) || asks_for(name, driver_names[1]);
}

static void explain_absence(const char *name)
{
    fv_error_set("there is no device '%s'", name);
    for (size_t i = 0; i < FV_COUNT_OF(driver_names); i++)
        if (asks_for(name, driver_names[i]) && *known.problems[i].text)
            fv_error_set("%s. %s: %s", fv_last_error(), driver_names[i], known.problems[i].text);
    size_t listed = 0;
    for (const card *own = known.cards; own < known.cards + known.count; own++)
        if (asks_for(name, own->driver->name))
            fv_error_set("%s%s%s", fv_last_error(),
                         listed++ ? ", " : "; there are: ", own->description.text);
}

static fv_status find_card(const char *name, card **best)
{
    *best = NULL;
    for (size_t i = 0; i < FV_COUNT_OF(driver_names) && !(*best && (*best)->info.is_gpu); i++) {
        if (!asks_for(name, driver_names[i]))
            continue;
        ask_driver(i);
        for (card *own = known.cards; own < known.cards + known.count; own++) {
            bool fits = strchr(name, ':') ? strcmp(name, own->name.text) == 0
                                          : asks_for(name, own->driver->name);
            if (fits && (!*best || is_better(own, *best)))
                *best = own;
        }
    }
    if (!*best) {
        explain_absence(name);
        return FV_ERROR_NOT_FOUND;
    }
    fv_gpu_context *context = (*best)->context;
    if (!context)
        FV_TRY((*best)->driver->open((*best)->index, &context));
    (*best)->context = context;
    return FV_OK;
}

static fv_status read_opt_ins(fv_gpu *gpu)
{
    const char *words = strcmp(gpu->driver->name, "cuda") == 0 ? getenv("FOVEA_CUDA") : NULL;
    for (fv_phrase word; fv_parse_word(&words, &word);) {
        if (strcmp(word.text, "libraries") == 0)
            gpu->uses_libraries = true;
        else if (strcmp(word.text, "graphs") == 0)
            gpu->replays = true;
        else
            return FV_FAIL(FV_ERROR_ARGUMENT, "FOVEA_CUDA takes libraries and graphs, not '%s'",
                           word.text);
    }
    fv_status status = gpu->uses_libraries ? gpu->driver->libraries->load() : FV_OK;
    if (status)
        fv_error_prefix("FOVEA_CUDA asks for libraries");
    return status;
}

fv_status fv_gpu_open(const char *name, fv_gpu *gpu)
{
    FV_TRY(fv_gpu_check_process());
    card *found;
    pthread_mutex_lock(&known.lock);
    fv_status status = find_card(name, &found);
    pthread_mutex_unlock(&known.lock);
    FV_TRY(status);
    if (strcmp(name, "gpu") == 0 && !found->info.is_gpu)
        fv_log(FV_LOG_WARNING, "no GPU was found, so 'gpu' is %s, which runs OpenCL on the CPU",
               found->description.text);
    *gpu = (fv_gpu){found->driver, found->context, found, found->description.text,
                    fv_max(found->facts.compute_units, 1)};
    return read_opt_ins(gpu);
}

fv_status fv_gpu_function_of(const fv_gpu *gpu, fv_gpu_program program, fv_gpu_function **function)
{
    /* A launch must not wait while another thread compiles something else. */
    fv_gpu_function *_Atomic *kept = &gpu->card->functions[program];
    *function = *kept;
    if (*function)
        return FV_OK;
    pthread_mutex_lock(&known.lock);
    *function = *kept;
    fv_status status = *function ? FV_OK : gpu->driver->compile(gpu->context, program, function);
    if (!status)
        *kept = *function;
    pthread_mutex_unlock(&known.lock);
    return status;
}

fv_status fv_gpu_run(const fv_gpu *gpu, fv_gpu_queue *queue, fv_gpu_program program,
                     int64_t threads, fv_gpu_launch *launch)
{
    if (!threads)
        return FV_OK;
    FV_TRY(fv_gpu_function_of(gpu, program, &launch->function));
    launch->groups = fv_divide_up(threads, fv_gpu_facts_of(program)->threads);
    return gpu->driver->launch(queue, launch);
}
