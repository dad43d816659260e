/* Checks a GPU's kernels against the reference device, with models that it makes itself. On CUDA
 * it repeats with each opt-in the groups that this bears on. docs/gpu-check.md has the bounds. */
#include "groups.h"

#include "base/clock.h"
#include "base/text.h"
#include "program.h"
#include "spy.h"
#include "tally.h"
#include "trial.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { GRAPHS = 1 << WITH_GRAPHS, LIBRARIES = 1 << WITH_LIBRARIES, BOTH = 1 << WITH_BOTH };

/* The CPU's cases are the most and the least to the point, so they are the first to be left out. */
static const struct group {
    const char *name;
    void (*check)(void);
    unsigned opt_ins;
} groups[] = {
    {"networks", check_networks, GRAPHS | LIBRARIES | BOTH},
    {"memory", check_memory, GRAPHS | LIBRARIES},
    {"pictures", check_pictures, GRAPHS},
    {"sieves", check_sieves},
    {"detectors", check_detectors, GRAPHS},
    {"tiles", check_tiles},
    {"convolutions", check_convolutions, GRAPHS | LIBRARIES | BOTH},
    {"products", check_products, LIBRARIES | BOTH},
    {"epilogues", check_epilogues, LIBRARIES},
    {"pools", check_pools},
    {"resizes", check_resizes},
    {"lines", check_lines},
    {"elements", check_elements},
    {"moves", check_moves, GRAPHS},
    {"layers", check_shared_layers},
};

static const char usage[] =
    "usage: check_gpu [--device NAME] [--only TEXT] [--every N] [--seconds S] [--verbose]\n"
    "       check_gpu --list\n"
    "  --device NAME  the GPU; by default the best\n"
    "  --only TEXT    the cases whose names hold TEXT, such as 'pools:' or 'with graphs'\n"
    "  --every N      about one case in N\n"
    "  --seconds S    begins no case after so long\n"
    "  --verbose      names each case before it runs\n"
    "  --list         names the best real GPU of each driver\n";

static void check_programs(void)
{
    for (fv_gpu_program program = 0; program < FV_GPU_PROGRAM_COUNT; program++)
        if (case_begin("%s", fv_gpu_facts_of(program)->name))
            case_end(spy_launches(program) ? FV_OK : FV_FAIL(FV_ERROR_NOT_FOUND, "no case ran it"));
}

static void check_libraries(void)
{
    static const char *const names[] = {"cudnn", "cublaslt"};
    for (size_t i = 0; i < FV_COUNT_OF(names); i++)
        if (case_begin("%s", names[i]))
            case_end(trial_layers_in(names[i]) ? FV_OK
                                               : FV_FAIL(FV_ERROR_NOT_FOUND, "it took no layer"));
}

static void check_group(const char *name, void (*check)(void), counts *total)
{
    group_begin(name);
    check();
    group_end(total);
}

static void check_opt_in(opt_in which, counts *total)
{
    for (const struct group *group = groups; group < groups + FV_COUNT_OF(groups); group++) {
        fv_phrase name = {""};
        fv_phrase_append(&name, "%s with %s", group->name, opt_in_words(which));
        if (group->opt_ins >> which & 1)
            check_group(name.text, group->check, total);
    }
}

static int check_device(const char *device, const selection *wanted)
{
    fv_gpu gpu;
    if (!open_plainly(device, &gpu))
        return 1;
    printf("Conformance of %s\n", gpu.description);
    trial_use_device(device);
    tally_select(wanted);

    counts plain = {0}, opted = {0};
    for (size_t i = 0; i < FV_COUNT_OF(groups); i++)
        check_group(groups[i].name, groups[i].check, &plain);
    bool wants_all = !*wanted->text && wanted->every == 1;
    if (wants_all && !plain.left_out)
        check_group("programs reached", check_programs, &plain);
    for (opt_in which = WITH_GRAPHS; which < OPT_INS; which++) {
        if (!opt_into(device, which))
            continue;
        check_opt_in(which, &opted);
        if (which == WITH_LIBRARIES && wants_all && !opted.left_out)
            check_group("libraries reached", check_libraries, &opted);
    }

    if (opted.passed || opted.failed || opted.left_out)
        print_counts("in all, with opt-ins", opted);
    print_counts("in all", plain);
    return plain.failed || opted.failed || !(plain.passed + opted.passed);
}

static int list_devices(void)
{
    fv_phrase drivers = {""};
    for (size_t i = 0; fv_device_at(i); i++) {
        const char *name = fv_device_at(i)->name;
        fv_phrase driver = {""};
        fv_phrase_append(&driver, "%.*s", (int)strcspn(name, ":") + 1, name);
        if (!fv_device_at(i)->is_gpu || strstr(drivers.text, driver.text))
            continue;
        fv_phrase_append(&drivers, "%s", driver.text);
        printf("%s\n", name);
    }
    if (*drivers.text)
        return 0;
    (void)fprintf(stderr, "There is no GPU.\n");
    for (size_t i = 0; i < 2; i++) {
        const char *driver = i ? "opencl" : "cuda";
        (void)fprintf(stderr, "  %s: %s\n", driver,
                      fv_device_check(driver) ? fv_last_error() : "it offers only the CPU");
    }
    return 1;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"device", required_argument, NULL, 'd'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"every", required_argument, NULL, 'e'},
                                            {"seconds", required_argument, NULL, 's'},
                                            {"verbose", no_argument, NULL, 'v'},
                                            {"list", no_argument, NULL, 'l'},
                                            {0}};
    (void)setvbuf(stdout, NULL, _IOLBF, 0); /* a driver may crash */
    const char *device = "gpu";
    selection wanted = {"", 1, INFINITY};
    double number;
    int option;
    while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
        if (option == 'd')
            device = optarg;
        else if (option == 'o')
            wanted.text = optarg;
        else if (option == 'e' && read_positive(optarg, &number))
            wanted.every = (int64_t)number;
        else if (option == 's' && read_positive(optarg, &number))
            wanted.deadline = fv_clock_seconds() + number;
        else if (option == 'v')
            wanted.verbose = true;
        else if (option == 'l')
            return list_devices();
        else
            break;
    }
    if (option == -1 && optind == argc)
        return check_device(device, &wanted);
    (void)fputs(usage, stderr);
    return 2;
}
