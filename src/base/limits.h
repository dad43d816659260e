/* Holding work to the limits of fovea/limits.h. */
#ifndef FV_BASE_LIMITS_H
#define FV_BASE_LIMITS_H

#include "fovea/limits.h"

static inline bool fv_limit_allows(fv_limit limit, uint64_t amount)
{
    return amount <= fv_limit_get(limit);
}

/* Sets "SUBJECT 1,020 bytes, over the limit of ..." and how to raise it. The subject ends in a
 * verb, such as "it takes". */
void fv_limit_explain(fv_limit limit, const char *subject, uint64_t amount);

/* Refuses an amount that is over the limit. */
static inline fv_status fv_limit_check(fv_limit limit, const char *subject, uint64_t amount)
{
    if (fv_limit_allows(limit, amount))
        return FV_OK;
    fv_limit_explain(limit, subject, amount);
    return FV_ERROR_LIMIT;
}

/* A budget adds up what one call of the API uses, however deep in importers, passes and bodies. It
 * belongs to the calling thread, as the pool's threads neither allocate nor fold for it. One that
 * is opened inside another is a part of that. */
void fv_budget_open(void);

/* Returns `status`, but FV_ERROR_LIMIT for a lack of memory that the budget caused. */
fv_status fv_budget_close(fv_status status);

bool fv_budget_is_open(void);

/* Refuses an amount that would take the sum over the limit. Without a budget it does nothing. */
fv_status fv_budget_check(fv_limit limit, uint64_t amount);

/* Adds to the sum of an open budget, or takes from it. */
void fv_budget_add(fv_limit limit, int64_t amount);

/* Checks and adds. */
fv_status fv_budget_spend(fv_limit limit, uint64_t amount);

#endif
