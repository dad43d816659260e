/* Collecting findings and notes. */
#include "tools/doctor/report.h"

#include "base/memory.h"

#include <math.h>

fv_status fv_report_create(fv_report **report)
{
    *report = fv_allocate(1, sizeof **report);
    if (!*report)
        return FV_ERROR_MEMORY;
    (*report)->diagnosis =
        (fv_diagnosis){.error = {NAN, NAN}, .current_error = {NAN, NAN}, .output_error = NAN};
    return FV_OK;
}

void fv_diagnosis_free(fv_diagnosis *diagnosis)
{
    if (diagnosis)
        fv_arena_clear(&((fv_report *)diagnosis)->arena);
    fv_free(diagnosis);
}

fv_status fv_report_finish(fv_report *report, fv_status status, fv_diagnosis **diagnosis)
{
    if (status)
        fv_diagnosis_free(&report->diagnosis);
    else
        *diagnosis = &report->diagnosis;
    return status;
}

static fv_status append(fv_arena *arena, fv_findings *list, fv_finding finding)
{
    if (!finding.message)
        return FV_ERROR_MEMORY;
    const char **texts[] = {&finding.key, &finding.current, &finding.origin, &finding.expected,
                            &finding.message};
    for (size_t i = 0; i < FV_COUNT_OF(texts); i++) {
        if (!*texts[i])
            continue;
        *texts[i] = fv_arena_string(arena, *texts[i]);
        if (!*texts[i])
            return FV_ERROR_MEMORY;
    }
    fv_finding *items = fv_arena_extend(arena, list->items, list->count, sizeof *items);
    if (!items)
        return FV_ERROR_MEMORY;
    items[list->count++] = finding;
    list->items = items;
    return FV_OK;
}

fv_status fv_report_finding(fv_report *report, fv_finding finding)
{
    return append(&report->arena, &report->diagnosis.findings, finding);
}

fv_status fv_report_note(fv_report *report, const char *key, const char *message)
{
    return append(&report->arena, &report->diagnosis.notes, (fv_finding){key, .message = message});
}

static void release_recipe(void *recipe)
{
    fv_recipe_free(recipe);
}

fv_status fv_arena_recipe(fv_arena *arena, const fv_recipe *recipe, fv_recipe **copy)
{
    FV_TRY(fv_recipe_create(copy));
    FV_TRY(fv_arena_defer(arena, release_recipe, *copy));
    return recipe ? fv_recipe_merge(*copy, recipe) : FV_OK;
}

double fv_round_to_digits(double number, int digits)
{
    if (!isnormal(number))
        return number;
    double unit = pow(10, floor(log10(fabs(number))) + 1 - digits);
    return round(number / unit) * unit;
}

fv_phrase fv_brief_text(double number)
{
    return fv_float_text((float)fv_round_to_digits(number, 3));
}
