/* Catching interrupts. */
#include "interrupt.h"

#include "fovea/tools.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_int caught;
static _Atomic(fv_request *) running_request;
static _Atomic(fv_predictions *) running_predictions;
static _Atomic(fv_loader *) running_loader;

/* In a handler the signal is blocked, and takes effect on return. */
static void end_by(int number)
{
    fv_files_remove_unfinished();
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
}

static void ask_to_stop(int number)
{
    if (atomic_exchange(&caught, number)) {
        end_by(number);
        return;
    }
    fv_request *request = running_request;
    fv_predictions *predictions = running_predictions;
    fv_loader *loader = running_loader;
    if (request)
        fv_request_cancel(request);
    if (predictions)
        fv_predictions_cancel(predictions);
    if (loader)
        fv_loader_cancel(loader);
}

static void catch_signal(int number, void (*handle)(int number))
{
    /* A shell starts background jobs with interrupts ignored, and means it. */
    struct sigaction action;
    if (sigaction(number, NULL, &action) || action.sa_handler == SIG_IGN)
        return;
    action = (struct sigaction){.sa_handler = handle, .sa_flags = SA_RESTART};
    sigaction(number, &action, NULL);
}

void catch_interrupts(void)
{
    catch_signal(SIGINT, ask_to_stop);
    catch_signal(SIGTERM, ask_to_stop);
    catch_signal(SIGHUP, end_by);
    catch_signal(SIGPIPE, end_by);
    /* A file past its size limit is then an error like a full disk. */
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

void outlive_closed_pipe(void)
{
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

bool interrupted(void)
{
    return caught != 0;
}

void cancel_on_interrupt(fv_request *request)
{
    running_request = request;
}

void cancel_reading_on_interrupt(fv_predictions *predictions, fv_loader *loader)
{
    running_predictions = predictions;
    running_loader = loader;
}

void end_if_interrupted(void)
{
    if (caught)
        end_by(caught);
}
