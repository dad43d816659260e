/* Which cases run, and how they have ended. */
#ifndef FV_TESTS_GPU_CHECK_TALLY_H
#define FV_TESTS_GPU_CHECK_TALLY_H

#include "base/error.h"

typedef struct selection {
    const char *text; /* that a case's name must hold */
    int64_t every;    /* of those cases, about one in so many runs */
    double deadline;  /* by fv_clock_seconds; no case begins after it */
    bool verbose;     /* name each case before it runs */
} selection;

typedef struct counts {
    int passed, failed, left_out;
} counts;

void tally_select(const selection *wanted);

/* The group's name comes before those of its cases. */
void group_begin(const char *name);

/* Prints the group's counts, unless it had no case, and adds them to `total`. */
void group_end(counts *total);

/* If this gives true, the caller runs the case and gives its outcome to case_end. */
bool case_begin(const char *format, ...) FV_PRINTF(1);
void case_end(fv_status status);

/* A number that depends on this text alone. Cases take turns by it, whichever of them are run. */
uint32_t turn_of(const char *text);

void print_counts(const char *name, counts found);

#endif
