/* Messages and the progress bar. */
#include "console.h"

#include "interrupt.h"
#include "system.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 25 };
static const double SECONDS_BEFORE_BAR = 0.3;
static const double SECONDS_BETWEEN_BARS = 0.1;

/* Notes come from any thread, so the lock of stderr guards these. */
static bool bar_shown;
static double next_bar_time;
static list notes_given;

/* Replaces the control characters of ASCII and of UTF-8 in place. */
static void mask_controls(char *text, bool keeps_lines)
{
    const unsigned char *from = (const unsigned char *)text;
    for (; *from; from++) {
        bool is_wide = from[0] == 0xc2 && from[1] >= 0x80 && from[1] < 0xa0;
        bool is_control = is_wide || *from < ' ' || *from == 0x7f;
        *text++ = (char)(is_control && !(keeps_lines && *from == '\n') ? '?' : *from);
        from += is_wide;
    }
    *text = '\0';
}

printable_text printable(const char *text)
{
    printable_text safe;
    snprintf(safe.text, sizeof safe.text, "%s", text);
    mask_controls(safe.text, false);
    return safe;
}

void hide_progress(void)
{
    flockfile(stderr);
    if (bar_shown)
        fputs("\r\033[K", stderr);
    bar_shown = false;
    funlockfile(stderr);
}

static void draw_bar(const char *what, uint64_t done, uint64_t total)
{
    /* The end of a long name says more than its start, and the line must not wrap. */
    size_t length = strlen(what);
    fprintf(stderr, "\r%s ", printable(what + (length > 44 ? length - 44 : 0)).text);
    if (total) {
        double share = done < total ? (double)done / (double)total : 1;
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '#', (size_t)(share * BAR_WIDTH));
        fprintf(stderr, "[%-*s] %3.0f%%", BAR_WIDTH, bar, share * 100);
    } else {
        fprintf(stderr, "%ju", (uintmax_t)done);
    }
    fputs("\033[K", stderr);
    bar_shown = true;
}

bool show_progress(void *unused, const char *what, uint64_t done, uint64_t total)
{
    (void)unused;
    flockfile(stderr);
    double now = clock_seconds();
    if (next_bar_time == 0)
        next_bar_time = now + SECONDS_BEFORE_BAR;
    if (now >= next_bar_time) {
        next_bar_time = now + SECONDS_BETWEEN_BARS;
        if (isatty(STDERR_FILENO))
            draw_bar(what, done, total);
    }
    funlockfile(stderr);
    return !interrupted();
}

__attribute__((format(printf, 2, 0))) static void print_message(const char *kind,
                                                                const char *format, va_list values)
{
    char message[2 * sizeof(printable_text)];
    vsnprintf(message, sizeof message, format, values);
    mask_controls(message, true);
    fflush(stdout); /* where both streams go to one place, they keep their order */
    flockfile(stderr);
    hide_progress();
    fprintf(stderr, "fovea: %s%s\n", kind, message);
    funlockfile(stderr);
}

void print_error(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_message("", format, values);
    va_end(values);
}

void print_note(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_message("note: ", format, values);
    va_end(values);
}

void print_warning(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_message("warning: ", format, values);
    va_end(values);
}

outcome check_file(fv_status status, const char *path)
{
    if (!status || status == FV_ERROR_CANCELLED || strstr(fv_last_error(), path))
        return check(status);
    return FAIL("%s: %s", path, fv_last_error());
}

static void print_once(void *unused, fv_log_level level, const char *message)
{
    (void)unused;
    flockfile(stderr);
    bool is_new = true;
    for (size_t i = 0; is_new && i < notes_given.count; i++)
        is_new = strcmp(notes_given.items[i], message) != 0;
    /* Notes that each name another picture must not pile up in a long run. */
    if (is_new && notes_given.count < 100)
        list_add(&notes_given, format_text("%s", message));
    funlockfile(stderr);
    if (is_new)
        (level == FV_LOG_WARNING ? print_warning : print_note)("%s", message);
}

void show_library_notes(bool on)
{
    fv_log_set_callback(on ? print_once : NULL, NULL);
}
