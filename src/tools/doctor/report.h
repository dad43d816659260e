/* A diagnosis while it is being written. */
#ifndef FV_TOOLS_DOCTOR_REPORT_H
#define FV_TOOLS_DOCTOR_REPORT_H

#include "fovea/tools/doctor.h"
#include "recipe/recipe.h"

typedef struct fv_report {
    fv_diagnosis diagnosis; /* first, as it is all that callers see */
    fv_arena arena;         /* holds all that the diagnosis points to */
} fv_report;

fv_status fv_report_create(fv_report **report);

/* Hands the report over if `status` is good, and else frees it. Returns `status`. */
fv_status fv_report_finish(fv_report *report, fv_status status, fv_diagnosis **diagnosis);

/* Both copy their strings. A NULL message is taken for a failure of fv_arena_format. */
fv_status fv_report_finding(fv_report *report, fv_finding finding);
fv_status fv_report_note(fv_report *report, const char *key, const char *message);

/* Formats a message for those two. */
#define FV_MESSAGE(report, ...) fv_arena_format(&(report)->arena, __VA_ARGS__)

/* A copy of a recipe, or an empty one for NULL, that lives in `arena`. */
fv_status fv_arena_recipe(fv_arena *arena, const fv_recipe *recipe, fv_recipe **copy);

/* A number rounded to this many significant digits. */
double fv_round_to_digits(double number, int digits);

/* To three digits, with a point in any locale. */
fv_phrase fv_brief_text(double number);

#endif
