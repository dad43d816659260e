/* What every call goes through, and the register of objects. */
#include "fake.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct header {
    struct header *next;
    CUcontext context;
    max_align_t object[];
} header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static header *objects[FAKE_KIND_COUNT];

void fake_complain(const char *function, const char *rule)
{
    fprintf(stderr, "fake CUDA: %s: %s\n", function, rule);
    abort();
}

long fake_setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

static void log_call(const char *function)
{
    static FILE *log;
    const char *path = getenv("FAKE_CUDA_LOG");
    if (path && (log || (log = fopen(path, "w"))))
        fprintf(log, "%s\n", function);
}

int fake_begin_call(const char *function)
{
    static long calls;
    pthread_mutex_lock(&lock);
    log_call(function);
    const char *wish = getenv("FAKE_CUDA_FAIL");
    size_t length = strlen(function);
    if (!wish || strncmp(wish, function, length) != 0 || wish[length] != ':')
        return 0;
    char *rest;
    long number = strtol(wish + length + 1, &rest, 10);
    REQUIRE(*rest == ':', "FAKE_CUDA_FAIL is FUNCTION:N:RESULT");
    return ++calls == number || !number ? (int)strtol(rest + 1, NULL, 10) : 0;
}

void fake_end_call(const int *injected)
{
    (void)injected;
    pthread_mutex_unlock(&lock);
}

void *fake_create(fake_kind kind, size_t size)
{
    header *made = calloc(1, sizeof *made + size);
    REQUIRE(made, "the host is out of memory");
    made->next = objects[kind];
    made->context = kind == FAKE_DESCRIPTOR ? NULL : fake_current_context();
    objects[kind] = made;
    return made->object;
}

static header **link_to(fake_kind kind, const void *object)
{
    header **link = &objects[kind];
    while (*link && (*link)->object != object)
        link = &(*link)->next;
    return link;
}

bool fake_is(fake_kind kind, const void *object)
{
    const header *found = *link_to(kind, object);
    return found && (!found->context || found->context == fake_current_context());
}

void fake_destroy(fake_kind kind, void *object)
{
    header **link = link_to(kind, object), *found = *link;
    REQUIRE(found && fake_is(kind, object),
            "only a living object of this context can be destroyed");
    *link = found->next;
    free(found);
}

void *fake_next(fake_kind kind, const void *previous)
{
    header *next = previous
                       ? ((const header *)((const char *)previous - offsetof(header, object)))->next
                       : objects[kind];
    return next ? next->object : NULL;
}

/* A context that stays may keep one stream. */
__attribute__((destructor)) static void check_for_leaks(void)
{
    static const char *const complaints[FAKE_LASTING] = {
        "memory has leaked",      "page-locked memory has leaked",  "a stream has leaked",
        "a graph has leaked",     "an executable graph has leaked", "a program has leaked",
        "a descriptor has leaked"};
    REQUIRE(!fake_current_context() && !fake_thread_is_relaxed(),
            "the thread must be left as it was found");
    for (fake_kind kind = 0; kind < FAKE_LASTING; kind++) {
        int count = 0;
        for (const header *object = objects[kind]; object; object = object->next)
            count++;
        REQUIRE(count <= (kind == FAKE_STREAM ? fake_retained_contexts() : 0), complaints[kind]);
    }
}
