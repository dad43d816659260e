/* A set of files, by device and inode. */
#include "base/inputs.h"

#include "base/memory.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <string.h>

typedef struct identity {
    uint64_t device, inode;
} identity;

static atomic_bool is_watching;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *tree;

static int compare(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(identity));
}

void fv_inputs_watch(void)
{
    is_watching = true;
}

fv_status fv_inputs_note(const struct stat *file)
{
    if (!is_watching)
        return FV_OK;
    identity *added = fv_allocate(1, sizeof *added);
    if (!added)
        return FV_ERROR_MEMORY;
    *added = (identity){file->st_dev, file->st_ino};
    pthread_mutex_lock(&lock);
    identity *const *node = tsearch(added, &tree, compare);
    if (!node || *node != added)
        fv_free(added);
    pthread_mutex_unlock(&lock);
    return node ? FV_OK : FV_FAIL_MEMORY();
}

/* Whether the file was in the set. */
static bool look_up(const char *path, bool removes)
{
    struct stat file;
    if (!is_watching || stat(path, &file))
        return false;
    pthread_mutex_lock(&lock);
    identity *const *node = tfind(&(identity){file.st_dev, file.st_ino}, &tree, compare);
    if (node && removes) {
        identity *found = *node;
        tdelete(found, &tree, compare);
        fv_free(found);
    }
    pthread_mutex_unlock(&lock);
    return node;
}

void fv_inputs_forget(const char *path)
{
    (void)look_up(path, true);
}

fv_status fv_inputs_check(const char *path)
{
    if (look_up(path, false))
        return FV_FAIL(FV_ERROR_IO, "%s is an input and would be overwritten: write somewhere else",
                       path);
    return FV_OK;
}
