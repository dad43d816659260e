/* libFuzzer's entry. One program serves all targets: --target=NAME, which libFuzzer passes over. */
#include "target.h"

#include <string.h>

static const fuzz_target *target;

FV_API int LLVMFuzzerInitialize(const int *count, char ***arguments);
FV_API int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    static const char flag[] = "--target=";
    for (int i = 1; i < *count; i++)
        if (strncmp((*arguments)[i], flag, strlen(flag)) == 0)
            target = fuzz_target_find((*arguments)[i] + strlen(flag));
    fuzz_require(target, "--target=NAME names a target");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_target_run(target, data, size);
    return 0;
}
