/* Runs a scenario again and again, with its first allocation failing, then its second, and so on.
 * Each attempt must fail for lack of memory or give the right results, and must leak nothing. */
#include "allocator.h"
#include "scenarios.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FAULTS = 20, WATCHED_DESCRIPTORS = 16 };

static const struct {
    const char *name;
    scenario *run;
} scenarios[] = {
    {"read", read_model},    {"network", run_network},  {"cache", use_cache},
    {"predict", predict},    {"write", write_model},    {"loader", load_pictures},
    {"recipe", copy_recipe}, {"picture", copy_picture}, {"track", track},
    {"score", score_boxes},
};

typedef struct sweep {
    scenario *run;
    char **arguments;
    uint64_t right_digest;
    int64_t points, optional, faults;
} sweep;

static struct sigaction usual_crash;

/* On return the fault comes again, and goes to the sanitizer if there is one. */
static void explain_crash(int number)
{
    allocator_print_failure();
    sigaction(number, &usual_crash, NULL);
}

static int count_descriptors(void)
{
    int count = 0;
    for (int descriptor = 0; descriptor < WATCHED_DESCRIPTORS; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

/* NULL if all is well. */
static const char *judge(const sweep *self, const outcome *result)
{
    if (!result->status)
        return result->digest == self->right_digest ? NULL : "wrong results";
    if (result->repeats)
        return "it failed again";
    if (result->status != FV_ERROR_MEMORY)
        return "wrong status";
    return strstr(result->cause.text, "memory") ? NULL : "wrong message";
}

static outcome attempt(sweep *self, int64_t number, bool repeats)
{
    int64_t balance = allocator_balance();
    int descriptors = count_descriptors();
    outcome result = {repeats};
    allocator_fail_at(number);
    self->run(&result, self->arguments);
    allocator_stop();

    const char *fault = judge(self, &result);
    if (!fault && allocator_balance() != balance)
        fault = "memory leaked";
    if (!fault && count_descriptors() != descriptors)
        fault = "a descriptor leaked";
    if (fault) {
        fprintf(stderr, "allocation %" PRId64 ": %s; status %d, \"%s\"\n", number, fault,
                result.status, result.cause.text);
        allocator_print_failure();
        self->faults++;
    }
    return result;
}

static bool fail_each(sweep *self)
{
    /* The first run also lets the libraries set themselves up. */
    outcome clean = {0};
    allocator_fail_at(0);
    self->run(&clean, self->arguments);
    if (clean.status) {
        fprintf(stderr, "it fails with enough memory: %s\n", clean.cause.text);
        return false;
    }
    self->right_digest = clean.digest;
    while (self->faults < MOST_FAULTS) {
        outcome result = attempt(self, self->points + 1, false);
        if (!allocator_has_failed())
            break;
        self->points++;
        self->optional += !result.status;
        if (result.status && result.is_repeatable)
            attempt(self, self->points, true);
    }
    printf("%" PRId64 " %" PRId64 "\n", self->points, self->optional);
    return !self->faults;
}

int main(int count, char **words)
{
    sweep self = {0};
    for (size_t i = 0; i < FV_COUNT_OF(scenarios); i++)
        if (count > 2 && !strcmp(words[1], scenarios[i].name))
            self = (sweep){scenarios[i].run, words + 2};
    if (!self.run) {
        fputs("usage: fail_allocations SCENARIO ARGUMENT...\n"
              "Prints the number of allocations, and of those that it could do without.\n",
              stderr);
        return 2;
    }
    if (self.run == run_network && count > 3 && !strcmp(words[3], "opencl"))
        allocator_spare_libraries();
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = explain_crash}, &usual_crash);
    return !fail_each(&self);
}
