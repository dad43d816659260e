/* The process's limits, and each thread's budget. */
#include "base/limits.h"

#include "base/checked.h"
#include "base/text.h"

#include <stdatomic.h>

enum { LIMIT_COUNT = FV_LIMIT_LOOP_TRIPS + 1 };

static _Atomic uint64_t values[LIMIT_COUNT] = {
    [FV_LIMIT_TENSOR_BYTES] = 4000000000,
    [FV_LIMIT_MEMORY_BYTES] = 16000000000,
    [FV_LIMIT_NODES] = 200000,
    [FV_LIMIT_FOLDING_STEPS] = 4000000000,
    [FV_LIMIT_LOOP_TRIPS] = 1000000,
};

static const struct {
    const char *unit, *flag, *name;
    const char *subject; /* of a budget's refusal */
} words[LIMIT_COUNT] = {
    [FV_LIMIT_TENSOR_BYTES] = {"bytes", "--max-tensor-mb", "FV_LIMIT_TENSOR_BYTES"},
    [FV_LIMIT_MEMORY_BYTES] = {"bytes of memory", "--max-memory-mb", "FV_LIMIT_MEMORY_BYTES",
                               "the model needs at least"},
    [FV_LIMIT_NODES] = {"nodes", "--max-nodes", "FV_LIMIT_NODES"},
    [FV_LIMIT_FOLDING_STEPS] = {"steps", "--max-folding-steps", "FV_LIMIT_FOLDING_STEPS",
                                "computing the constants takes at least"},
    [FV_LIMIT_LOOP_TRIPS] = {"trips", "--max-loop-trips", "FV_LIMIT_LOOP_TRIPS",
                             "the run's loops make at least"},
};

static _Thread_local struct budget {
    size_t depth;
    int64_t sums[LIMIT_COUNT]; /* below 0 after freeing what an earlier call took */
    bool has_refused_memory;
} budget;

fv_status fv_limit_set(fv_limit limit, uint64_t value)
{
    if ((unsigned)limit >= LIMIT_COUNT)
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "Fovea %s has no limit %d", FV_VERSION, limit);
    if (!value)
        return FV_FAIL(FV_ERROR_ARGUMENT, "%s cannot be 0; UINT64_MAX lifts it", words[limit].name);
    values[limit] = value;
    return FV_OK;
}

uint64_t fv_limit_get(fv_limit limit)
{
    return (unsigned)limit < LIMIT_COUNT ? values[limit] : 0;
}

void fv_limit_explain(fv_limit limit, const char *subject, uint64_t amount)
{
    fv_error_set("%s %s %s, over the limit of %s (raise it with %s or %s)", subject,
                 fv_count_text(amount).text, words[limit].unit, fv_count_text(values[limit]).text,
                 words[limit].flag, words[limit].name);
}

void fv_budget_open(void)
{
    budget.depth++;
}

fv_status fv_budget_close(fv_status status)
{
    if (status == FV_ERROR_MEMORY && budget.has_refused_memory)
        status = FV_ERROR_LIMIT;
    if (!--budget.depth)
        budget = (struct budget){0};
    return status;
}

bool fv_budget_is_open(void)
{
    return budget.depth;
}

fv_status fv_budget_check(fv_limit limit, uint64_t amount)
{
    if (!budget.depth)
        return FV_OK;
    uint64_t sum;
    if (!FV_ADD((uint64_t)fv_max(budget.sums[limit], 0), amount, &sum))
        sum = UINT64_MAX;
    fv_status status = fv_limit_check(limit, words[limit].subject, sum);
    budget.has_refused_memory |= status && limit == FV_LIMIT_MEMORY_BYTES;
    return status;
}

void fv_budget_add(fv_limit limit, int64_t amount)
{
    if (budget.depth && !FV_ADD(budget.sums[limit], amount, &budget.sums[limit]))
        budget.sums[limit] = INT64_MAX;
}

fv_status fv_budget_spend(fv_limit limit, uint64_t amount)
{
    FV_TRY(fv_budget_check(limit, amount));
    fv_budget_add(limit, amount < INT64_MAX ? (int64_t)amount : INT64_MAX);
    return FV_OK;
}
