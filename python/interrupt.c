/* Lets Ctrl-C cancel a call. Python's own handler only sets a flag, which nothing reads until the
 * call returns, so ours stands in front of it for that long. */
#include "host.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

static struct sigaction pythons_action;
static host_cancel *cancel_call;
static void *call_handle;
static atomic_bool watching, interrupted;
static atomic_int running_handlers;
static _Thread_local bool is_watched_thread;

static void on_interrupt(int number)
{
    running_handlers++;
    /* Python's first: the KeyboardInterrupt must be due by the time that the call returns. */
    pythons_action.sa_handler(number);
    interrupted = true;
    if (watching && cancel_call)
        cancel_call(call_handle);
    running_handlers--;
}

static bool is_plain_handler(const struct sigaction *action)
{
    return !(action->sa_flags & SA_SIGINFO) && action->sa_handler != SIG_DFL &&
           action->sa_handler != SIG_IGN && action->sa_handler != on_interrupt;
}

/* Another thread may fork in mid-call, and that call does not go on in the child. */
static void forget_in_child(void)
{
    running_handlers = 0;
    host_unwatch_interrupt();
}

static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}

void host_watch_interrupt(host_cancel *cancel, void *handle)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
    host_unwatch_interrupt();
    if (sigaction(SIGINT, NULL, &pythons_action) || !is_plain_handler(&pythons_action))
        return;
    struct sigaction action = pythons_action;
    action.sa_handler = on_interrupt;
    cancel_call = cancel;
    call_handle = handle;
    interrupted = false;
    watching = is_watched_thread = true;
    sigaction(SIGINT, &action, NULL);
}

void host_unwatch_interrupt(void)
{
    if (!atomic_exchange(&watching, false))
        return;
    is_watched_thread = false;
    sigaction(SIGINT, &pythons_action, NULL);
    /* The signal may have gone to another thread, and the caller is about to free the handle. */
    while (running_handlers)
        sched_yield();
}

bool host_keep_going(void *user, const char *what, uint64_t done, uint64_t total)
{
    (void)user, (void)what, (void)done, (void)total;
    return !(is_watched_thread && interrupted);
}
