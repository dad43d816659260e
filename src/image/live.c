/* Reading a live source as fast as it sends, and reconnecting when it breaks. */
#include "image/live.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

static const double first_pause = 0.1, longest_pause = 5;

struct fv_live {
    fv_feed *feed;
    pthread_t thread;
    double pause; /* before the next attempt to connect */

    sem_t news;           /* unlike a condition variable, it can be raised by a signal handler */
    pthread_mutex_t lock; /* over the rest */
    fv_feed_frame newest;
    bool has_ended;
    fv_status failure;
    fv_phrase message;
};

static bool is_cancelled(const fv_live *live)
{
    return live->feed->request.is_cancelled(live->feed->request.user);
}

static void publish(fv_live *live, fv_feed_frame next)
{
    pthread_mutex_lock(&live->lock);
    fv_frame stale = live->newest.frame;
    live->newest = next;
    pthread_mutex_unlock(&live->lock);
    if (!stale.content)
        fv_live_wake(live);
    live->feed->ffmpeg->frame_free(&stale);
}

static void sleep_until(const fv_live *live, double time)
{
    static const struct timespec nap = {.tv_nsec = 20000000};
    while (fv_clock_seconds() < time && !is_cancelled(live))
        nanosleep(&nap, NULL);
}

/* The latest error says how the connection broke. */
static fv_status reconnect(fv_live *live, fv_feed_frame *first)
{
    fv_feed *feed = live->feed;
    double patience = feed->request.options.reconnect_seconds;
    if (patience <= 0)
        return FV_ERROR_IO;
    fv_log(FV_LOG_WARNING, "%s: %s; reconnecting", feed->name, fv_last_error());
    for (double deadline = fv_clock_seconds() + patience; fv_clock_seconds() < deadline;) {
        fv_feed_disconnect(feed);
        sleep_until(live, fmin(fv_clock_seconds() + live->pause, deadline));
        live->pause = fmin(2 * live->pause, longest_pause);
        if (is_cancelled(live))
            return FV_ERROR_CANCELLED;
        if (!fv_feed_connect(feed, first)) {
            fv_log(FV_LOG_NOTE, "%s: reconnected", feed->name);
            return FV_OK;
        }
    }
    fv_error_prefix("no new connection in %s seconds", fv_float_text((float)patience).text);
    return FV_ERROR_IO;
}

static fv_status follow(fv_live *live)
{
    fv_feed *feed = live->feed;
    bool has_end = feed->facts.has_end;
    double connected = fv_clock_seconds();
    while (!is_cancelled(live)) {
        fv_feed_frame next;
        fv_status status = fv_feed_next(feed, &next);
        if (!next.frame.content) {
            if (has_end || status == FV_ERROR_LIMIT || is_cancelled(live))
                return status;
            if (!status)
                fv_error_set("the stream has ended");
            /* A source that breaks again at once is not asked ever faster. */
            if (fv_clock_seconds() - connected > live->pause)
                live->pause = first_pause;
            FV_TRY(reconnect(live, &next));
            connected = fv_clock_seconds();
            /* A broadcast that is over has become a recording, which would begin again. */
            if (feed->facts.has_end) {
                feed->ffmpeg->frame_free(&next.frame);
                return FV_OK;
            }
        }
        publish(live, next);
    }
    return FV_ERROR_CANCELLED;
}

static void *run(void *argument)
{
    fv_live *live = argument;
    fv_status status = follow(live);
    pthread_mutex_lock(&live->lock);
    live->has_ended = true;
    live->failure = status;
    fv_phrase_append(&live->message, "%s", fv_last_error());
    pthread_mutex_unlock(&live->lock);
    fv_live_wake(live);
    return NULL;
}

static void release(fv_live *live)
{
    sem_destroy(&live->news);
    pthread_mutex_destroy(&live->lock);
    fv_free(live);
}

fv_status fv_live_start(fv_feed *feed, fv_feed_frame *first, fv_live **started)
{
    fv_live *live = fv_allocate(1, sizeof *live);
    if (!live)
        return FV_ERROR_MEMORY;
    live->feed = feed;
    live->pause = first_pause;
    live->newest = *first;
    sem_init(&live->news, 0, 1);
    pthread_mutex_init(&live->lock, NULL);

    /* The program's signals are none of this thread's business. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(&live->thread, NULL, run, live);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error) {
        release(live);
        return FV_FAIL(FV_ERROR_MEMORY, "the thread that reads a live source cannot be started");
    }
    *first = (fv_feed_frame){0};
    *started = live;
    return FV_OK;
}

fv_status fv_live_take(fv_live *live, fv_feed_frame *newest)
{
    *newest = (fv_feed_frame){0};
    while (!is_cancelled(live)) {
        if (sem_wait(&live->news))
            continue;
        pthread_mutex_lock(&live->lock);
        *newest = live->newest;
        live->newest = (fv_feed_frame){0};
        bool has_ended = live->has_ended;
        pthread_mutex_unlock(&live->lock);
        if (newest->frame.content)
            return FV_OK;
        if (has_ended && !is_cancelled(live))
            return live->failure ? FV_FAIL(live->failure, "%s", live->message.text) : FV_OK;
    }
    return FV_FAIL(FV_ERROR_CANCELLED, "reading was cancelled");
}

void fv_live_wake(fv_live *live)
{
    sem_post(&live->news);
}

void fv_live_free(fv_live *live)
{
    if (!live)
        return;
    pthread_join(live->thread, NULL);
    live->feed->ffmpeg->frame_free(&live->newest.frame);
    release(live);
}
