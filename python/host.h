/* What the package needs beyond Fovea's API, because Python may not run in a signal handler or on
 * the library's threads, and because each call through cffi gives up the interpreter's lock. */
#ifndef FOVEA_PYTHON_HOST_H
#define FOVEA_PYTHON_HOST_H

#include "fovea/fovea.h"

/* Work that waits for a Python thread: notes to report, and owners to let go. */

/* Not zero while there may be some. Python reads this without a call. */
const int *host_backlog(void);

/* The library's log callback. A note from a Python thread waits for that thread. */
void host_log(void *user, fv_log_level level, const char *message);

/* Lets go of waiting owners, and gives the oldest note or NULL. It holds until the next call. */
const char *host_next_note(fv_log_level *level);

/* Arrays */

typedef struct host_array {
    fv_type type;
    size_t rank;
    const int64_t *dims;
    const int64_t *strides; /* in elements; NULL for dense */
    void *data;             /* the first element */
    size_t before, after;   /* the bytes ahead of it, and from it on, that may be used */
    bool read_only;
} host_array;

/* A tensor over the array's memory, which keeps the Python object at `owner` alive. */
fv_status host_borrow(const host_array *array, uintptr_t owner, fv_tensor **tensor);

/* A view that keeps a tensor's present memory, whatever shape the tensor takes later. The pointers
 * in `array` belong to that view, which the caller frees. */
fv_status host_pin(const fv_tensor *tensor, host_array *array, fv_tensor **view);

/* Whether such a view still has the tensor's memory, type and shape. */
bool host_is_current(const fv_tensor *tensor, const fv_tensor *view);

/* Binds a request's input to a dense array, as host_borrow and fv_request_set_input would. */
fv_status host_lend_input(fv_request *request, size_t index, const int64_t *dims, size_t rank,
                          void *data, size_t size, bool read_only, fv_type type, uintptr_t owner);

/* Ctrl-C. These two are for Python's main thread. */

typedef void host_cancel(void *handle);

/* Has SIGINT call `cancel`, which may be NULL, besides Python's own handler. */
void host_watch_interrupt(host_cancel *cancel, void *handle);
void host_unwatch_interrupt(void);

/* A progress callback that stops the watched call after SIGINT. */
bool host_keep_going(void *user, const char *what, uint64_t done, uint64_t total);

#endif
