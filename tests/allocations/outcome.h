/* What one attempt at a scenario has given so far. */
#ifndef FV_TESTS_OUTCOME_H
#define FV_TESTS_OUTCOME_H

#include "base/text.h"
#include "fovea/fovea.h"

typedef struct outcome {
    bool repeats;       /* set by the sweep: a REPEATABLE call that fails is made again */
    fv_status status;   /* of the call that failed; no later one is made */
    bool is_repeatable; /* that call */
    fv_phrase cause;    /* the end of its message */
    uint64_t digest;    /* of all results */
} outcome;

#define STEP(result, call) (void)((result)->status || note_status(result, call, false))

/* For a call on a handle that must be as good as before once the call has failed. */
#define REPEATABLE(result, call)                                                                   \
    (void)((result)->status || (note_status(result, call, true) && (result)->repeats &&            \
                                note_status(result, call, true)))

fv_status note_status(outcome *result, fv_status status, bool is_repeatable);

/* These add to the digest, unless a call has failed. */
void note_bytes(outcome *result, const void *data, size_t size);
void note_text(outcome *result, const char *text);
void note_tensor(outcome *result, const fv_tensor *tensor);
void note_recipe(outcome *result, const fv_recipe *recipe);
void note_file(outcome *result, const char *path);

/* This one frees them too. */
void take_results(outcome *result, fv_results **results);

#endif
