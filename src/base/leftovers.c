/* A table without locks, since a signal may come to a thread that would hold one. */
#include "base/leftovers.h"

#include "base/error.h"

#include <stdatomic.h>
#include <unistd.h>

/* A command writes a handful of files at a time. Any beyond these would only stay behind. */
static _Atomic(const char *) paths[64];
static atomic_bool is_ending;

static void replace(const char *old, const char *new)
{
    for (size_t i = 0; i < FV_COUNT_OF(paths); i++) {
        const char *expected = old;
        if (atomic_compare_exchange_strong(&paths[i], &expected, new))
            return;
    }
}

void fv_leftovers_add(const char *path)
{
    replace(NULL, path);
}

void fv_leftovers_withdraw(const char *path)
{
    replace(path, NULL);
    /* The handler may be reading the path, which the caller is about to free. */
    while (is_ending)
        pause();
}

void fv_leftovers_remove(void)
{
    is_ending = true;
    for (size_t i = 0; i < FV_COUNT_OF(paths); i++) {
        const char *path = paths[i];
        if (path)
            unlink(path);
    }
}
