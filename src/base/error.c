/* This thread's error message, and the process's log callback. */
#include "base/error.h"

#include "base/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A fixed buffer, so that running out of memory can be reported too. */
enum { MESSAGE_SIZE = sizeof(fv_saved_error) };
static _Thread_local char last_error[MESSAGE_SIZE];

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static fv_log_callback *log_callback;
static void *log_user;

/* Messages quote names from files, which may be anything, yet must be UTF-8 and safe to print. */
__attribute__((format(printf, 2, 0))) static void format_message(char *message, const char *format,
                                                                 va_list arguments)
{
    if (vsnprintf(message, MESSAGE_SIZE, format, arguments) < 0)
        message[0] = '\0';
    size_t length = strlen(message);
    for (size_t at = 0; (at += fv_utf8_prefix(message + at, length - at)) < length;)
        message[at] = '?';
    for (char *letter = message; *letter; letter++)
        if ((unsigned char)*letter < ' ' && *letter != '\n')
            *letter = '?';
}

const char *fv_last_error(void)
{
    return last_error;
}

fv_saved_error fv_error_save(void)
{
    fv_saved_error saved;
    memcpy(saved.text, last_error, sizeof saved.text);
    return saved;
}

const char *fv_version(void)
{
    return FV_VERSION;
}

void fv_error_set(const char *format, ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_message(message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

void fv_error_prefix(const char *format, ...)
{
    char context[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_message(context, format, arguments);
    va_end(arguments);
    fv_error_set("%.1024s: %s", context, last_error);
}

fv_status fv_fail_errno(const char *subject)
{
    int code = errno;
    char buffer[128];
    fv_error_set("%s: %s", subject, strerror_r(code, buffer, sizeof buffer));
    if (code == ENOENT)
        return FV_ERROR_NOT_FOUND;
    return code == ENOMEM ? FV_ERROR_MEMORY : FV_ERROR_IO;
}

void fv_log_set_callback(fv_log_callback *callback, void *user)
{
    pthread_mutex_lock(&log_lock);
    log_callback = callback;
    log_user = user;
    pthread_mutex_unlock(&log_lock);
}

void fv_log(fv_log_level level, const char *format, ...)
{
    pthread_mutex_lock(&log_lock);
    fv_log_callback *callback = log_callback;
    void *user = log_user;
    pthread_mutex_unlock(&log_lock);
    if (!callback)
        return;

    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_message(message, format, arguments);
    va_end(arguments);
    callback(user, level, message);
}
