/* Errors, notes and the library's version. The library never prints, exits or aborts. */
#ifndef FOVEA_STATUS_H
#define FOVEA_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define FV_API extern "C" __attribute__((visibility("default")))
#else
#define FV_API __attribute__((visibility("default")))
#endif

#define FV_VERSION "0.1.0"

/* Later releases may add codes: treat anything but FV_OK as a failure. */
typedef enum fv_status {
    FV_OK = 0,
    FV_ERROR_ARGUMENT = 1,    /* the call itself is wrong */
    FV_ERROR_MEMORY = 2,      /* out of memory */
    FV_ERROR_IO = 3,          /* a file or a download failed */
    FV_ERROR_FORMAT = 4,      /* the content is damaged, or is something else */
    FV_ERROR_UNSUPPORTED = 5, /* valid, but Fovea does not implement it */
    FV_ERROR_SHAPE = 6,       /* shapes or element types do not fit together */
    FV_ERROR_NOT_FOUND = 7,   /* no file, port or device has that name */
    FV_ERROR_LIMIT = 8,       /* past a stated limit */
    FV_ERROR_CANCELLED = 9,
    FV_ERROR_DEVICE = 10 /* a GPU or its driver failed */
} fv_status;

/* The message of this thread's latest failure, valid until its next call that can fail. */
FV_API const char *fv_last_error(void);

/* The version of the library that is running, which may be later than FV_VERSION. Static. */
FV_API const char *fv_version(void);

typedef enum fv_log_level {
    FV_LOG_NOTE = 0,   /* something was guessed or recognised */
    FV_LOG_WARNING = 1 /* the result may not be what the user wants */
} fv_log_level;

/* `message` is valid during the call, which may come from any thread. */
typedef void fv_log_callback(void *user, fv_log_level level, const char *message);

/* Sets where the whole process's notes go; NULL, the default, drops them. Thread-safe. */
FV_API void fv_log_set_callback(fv_log_callback *callback, void *user);

/* Reports on long work, from the calling thread. `total` is 0 while unknown. Returning false
 * cancels the work. */
typedef bool fv_progress_callback(void *user, const char *what, uint64_t done, uint64_t total);

#endif
