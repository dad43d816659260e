/* A calibration file as a flat list of named numbers, whichever syntax it has. */
#ifndef FV_RECIPE_CALIBRATION_H
#define FV_RECIPE_CALIBRATION_H

#include "base/arena.h"

#define FV_ENTRY_SEPARATORS " \t\r\n,;|[]()\""

enum { FV_ENTRY_NUMBERS = 14 }; /* as many as OpenCV's largest model of a lens has */

/* A matrix, a vector or a single number. Its `rows`, `cols` and the like are left out. */
typedef struct fv_entry {
    const char *name; /* the innermost key; empty for numbers that have none */
    size_t line;
    size_t count; /* may be more than are kept */
    double numbers[FV_ENTRY_NUMBERS];
    const char *flaw; /* the first value that is not a number, or NULL */
} fv_entry;

typedef struct fv_calibration {
    fv_entry *entries;
    size_t count;
    bool is_plain; /* lines of a name and its numbers, as KITTI's files are */
} fv_calibration;

/* Reads YAML, XML, JSON or plain lines into `arena`. Errors begin with the path. */
fv_status fv_calibration_read(fv_arena *arena, const char *path, fv_calibration *calibration);

/* Adds the numbers in `text`, which white space, commas, semicolons and brackets may part, up to
 * the first thing that is not one. Returns that, or the end of the text. */
const char *fv_entry_add_numbers(fv_entry *entry, const char *text);

#endif
