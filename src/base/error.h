/* Setting this thread's error message, and sending notes to the user's callback. */
#ifndef FV_BASE_ERROR_H
#define FV_BASE_ERROR_H

#include "fovea/status.h"

#define FV_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define FV_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the calling function if `call` fails. Only for functions with nothing to free. */
#define FV_TRY(call)                                                                               \
    do {                                                                                           \
        fv_status tried = (call);                                                                  \
        if (tried)                                                                                 \
            return tried;                                                                          \
    } while (0)

/* The arguments may include fv_last_error(). */
void fv_error_set(const char *format, ...) FV_PRINTF(1);

/* Sets the message and yields `status`. A macro, so that analysers see which status comes back. */
#define FV_FAIL(status, ...) (fv_error_set(__VA_ARGS__), (status))
#define FV_FAIL_MEMORY() FV_FAIL(FV_ERROR_MEMORY, "out of memory")

/* The message, to set again after a clean-up that may fail too. */
typedef struct fv_saved_error {
    char text[4096];
} fv_saved_error;

fv_saved_error fv_error_save(void);

/* Puts "CONTEXT: " before the message. Inner code states the cause; callers add where it was. */
void fv_error_prefix(const char *format, ...) FV_PRINTF(1);

/* Sets "SUBJECT: what errno says" and returns the status that suits errno, which is never FV_OK. */
fv_status fv_fail_errno(const char *subject);

void fv_log(fv_log_level level, const char *format, ...) FV_PRINTF(2);

#endif
