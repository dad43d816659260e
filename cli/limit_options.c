/* From flags to fv_limit_set. */
#include "limit_options.h"

#include "fovea/limits.h"

#include <math.h>

static double given[FV_LIMIT_LOOP_TRIPS + 1]; /* 0 where a flag was not */

const option limit_options[] = {
    {"--max-tensor-mb", .value = "X", .help = "refuse a tensor of more millions of bytes",
     .amount = &given[FV_LIMIT_TENSOR_BYTES]},
    {"--max-memory-mb", .value = "X", .help = "the same for reading, compiling or running a model",
     .amount = &given[FV_LIMIT_MEMORY_BYTES]},
    {"--max-nodes", .value = "N", .help = "refuse a larger graph",
     .amount = &given[FV_LIMIT_NODES]},
    {"--max-folding-steps", .value = "N", .help = "refuse constants that take longer to compute",
     .amount = &given[FV_LIMIT_FOLDING_STEPS]},
    {"--max-loop-trips", .value = "N", .help = "end a run whose loops make more trips",
     .amount = &given[FV_LIMIT_LOOP_TRIPS]},
    {0},
};

outcome apply_limit_options(void)
{
    for (fv_limit limit = 0; limit < COUNT_OF(given); limit++) {
        bool is_bytes = limit == FV_LIMIT_TENSOR_BYTES || limit == FV_LIMIT_MEMORY_BYTES;
        double value = fmax(round(given[limit] * (is_bytes ? 1e6 : 1)), 1);
        if (given[limit] > 0)
            TRY(check(fv_limit_set(limit, value < 0x1p64 ? (uint64_t)value : UINT64_MAX)));
    }
    return SUCCESS;
}
