/* Lends Python's memory to the library, and carries the library's notes to Python.
 *
 * A thread of the library never takes the interpreter's lock: at exit, Python would end or park
 * that thread, and whoever joins it would wait for good. It leaves its work in a list. */
#include <Python.h>

#include "host.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* An owner to let go or, without one, a note. */
typedef struct errand {
    struct errand *next;
    PyObject *owner;
    fv_log_level level;
    char message[];
} errand;

/* Newest first. It has no lock, which a fork could leave locked. */
static _Atomic(errand *) left_by_library;
static _Thread_local errand *own_errands; /* oldest first */
static atomic_int backlog;

const int *host_backlog(void)
{
    return (const int *)&backlog;
}

static bool is_python_thread(void)
{
    return Py_IsInitialized() && PyGILState_GetThisThreadState();
}

static errand **end_of_own_errands(void)
{
    errand **end = &own_errands;
    while (*end)
        end = &(*end)->next;
    return end;
}

static void leave_for_python(errand *task)
{
    backlog++;
    task->next = left_by_library;
    while (!atomic_compare_exchange_weak(&left_by_library, &task->next, task))
        continue;
}

void host_log(void *user, fv_log_level level, const char *message)
{
    (void)user;
    size_t size = strlen(message) + 1;
    errand *note = calloc(1, sizeof *note + size);
    if (!note)
        return;
    note->level = level;
    memcpy(note->message, message, size);
    if (!is_python_thread()) {
        leave_for_python(note);
        return;
    }
    backlog++;
    *end_of_own_errands() = note;
}

static void let_go(errand *loan)
{
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DecRef(loan->owner);
    PyGILState_Release(state);
    free(loan);
}

static void adopt_errands(void)
{
    errand **end = end_of_own_errands();
    for (errand *task = atomic_exchange(&left_by_library, NULL), *older; task; task = older) {
        older = task->next;
        task->next = *end;
        *end = task;
    }
}

const char *host_next_note(fv_log_level *level)
{
    static _Thread_local errand *given;
    adopt_errands();
    errand *task;
    while ((task = own_errands)) {
        own_errands = task->next;
        backlog--;
        if (!task->owner)
            break;
        let_go(task);
    }
    free(given);
    given = task;
    if (!task)
        return NULL;
    *level = task->level;
    return task->message;
}

static void release(void *loan)
{
    if (is_python_thread())
        let_go(loan);
    else
        leave_for_python(loan);
}

fv_status host_borrow(const host_array *array, uintptr_t owner, fv_tensor **tensor)
{
    fv_tensor_borrow_options options;
    fv_tensor_borrow_options_init(&options, sizeof options);
    errand *loan = calloc(1, sizeof *loan);
    if (!loan)
        return FV_ERROR_MEMORY;
    options.strides = array->strides;
    options.offset = array->before;
    options.read_only = array->read_only;
    options.release = release;
    options.owner = loan;
    fv_status status =
        fv_tensor_borrow(array->type, array->dims, array->rank, (char *)array->data - array->before,
                         array->before + array->after, &options, tensor);
    if (status) {
        free(loan);
        return status;
    }
    loan->owner = (PyObject *)owner; /* NOLINT(performance-no-int-to-ptr): it is id()'s result */
    PyGILState_STATE state = PyGILState_Ensure();
    Py_IncRef(loan->owner);
    PyGILState_Release(state);
    return FV_OK;
}

fv_status host_pin(const fv_tensor *tensor, host_array *array, fv_tensor **view)
{
    static const int64_t origin[64]; /* NumPy's limit on dimensions, which is far above Fovea's */
    fv_type type = fv_tensor_type(tensor);
    size_t rank = fv_tensor_rank(tensor);
    bool dense = fv_tensor_is_dense(tensor);
    fv_status status = dense
                           ? fv_tensor_reinterpret(tensor, type, fv_tensor_dims(tensor), rank, view)
                           : fv_tensor_region(tensor, origin, fv_tensor_dims(tensor), view);
    if (!status)
        *array = (host_array){.type = type,
                              .rank = rank,
                              .dims = fv_tensor_dims(*view),
                              .strides = dense ? NULL : fv_tensor_strides(*view),
                              .data = fv_tensor_data(*view),
                              .after = dense ? fv_tensor_byte_size(*view) : 0,
                              .read_only = fv_tensor_is_read_only(*view)};
    return status;
}

bool host_is_current(const fv_tensor *tensor, const fv_tensor *view)
{
    size_t rank = fv_tensor_rank(tensor);
    return fv_tensor_data(tensor) == fv_tensor_data(view) &&
           fv_tensor_type(tensor) == fv_tensor_type(view) && rank == fv_tensor_rank(view) &&
           !memcmp(fv_tensor_dims(tensor), fv_tensor_dims(view), rank * sizeof(int64_t));
}

fv_status host_lend_input(fv_request *request, size_t index, const int64_t *dims, size_t rank,
                          void *data, size_t size, bool read_only, fv_type type, uintptr_t owner)
{
    host_array array = {type, rank, dims, .data = data, .after = size, .read_only = read_only};
    fv_tensor *tensor = NULL;
    fv_status status = host_borrow(&array, owner, &tensor);
    if (!status)
        status = fv_request_set_input(request, index, tensor);
    fv_tensor_free(tensor);
    return status;
}
