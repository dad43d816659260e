/* What the user sees beside the results: errors, notes and progress, all on standard error. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include "fovea/status.h"

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The exit status. Whoever first returns a bad one has already told the user why. */
typedef enum outcome { SUCCESS = 0, FAILURE = 1, WRONG_USAGE = 2 } outcome;

/* Returns from the calling function if `call` fails. Only for functions with nothing to free. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        outcome tried = (call);                                                                    \
        if (tried)                                                                                 \
            return tried;                                                                          \
    } while (0)

typedef struct printable_text {
    char text[4096];
} printable_text;

/* A name or label from outside, with a ? for each control character: it can neither steer a
 * terminal nor pass for another line. What does not fit is cut. Messages need no such care. */
printable_text printable(const char *text);

void print_error(const char *format, ...) PRINTF_LIKE;

/* Print the message and yield the outcome. Macros, so that analysers see which comes back. */
#define FAIL(...) (print_error(__VA_ARGS__), FAILURE)
#define FAIL_USAGE(...) (print_error(__VA_ARGS__), WRONG_USAGE)

/* Prints the library's message for a failed call. A cancelled one needs none. */
static inline outcome check(fv_status status)
{
    if (status && status != FV_ERROR_CANCELLED)
        print_error("%s", fv_last_error());
    return status ? FAILURE : SUCCESS;
}

/* As check, for a call whose message may not name the file that it is about. */
outcome check_file(fv_status status, const char *path);

void print_note(const char *format, ...) PRINTF_LIKE;
void print_warning(const char *format, ...) PRINTF_LIKE;

/* Shows the library's notes, each only once, or drops them. */
void show_library_notes(bool on);

/* An fv_progress_callback: draws a bar on a terminal once the work has taken a while, and returns
 * false after an interrupt. */
bool show_progress(void *unused, const char *what, uint64_t done, uint64_t total);

/* Takes the bar away, so that results can be printed. */
void hide_progress(void);

#endif
