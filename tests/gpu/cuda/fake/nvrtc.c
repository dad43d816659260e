/* NVRTC, which here compiles a program with the host's C++ compiler, and keeps the result for other
 * processes. The code that it gives is a line with the target, its own version and a path. */
#include "fake.h"

#include <limits.h>
#include <nvrtc.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const int architectures[] = {75, 80, 86, 87, 89, 90};
enum { ARCHITECTURE_COUNT = sizeof architectures / sizeof *architectures };

static const char log_text[] = "see the host compiler's messages";

struct _nvrtcProgram { /* NOLINT(bugprone-reserved-identifier): NVIDIA chose it */
    char *text;
    char code[2 * PATH_MAX];
};

static int own_version(void)
{
    return (int)fake_setting("FAKE_CUDA_NVRTC", 13000);
}

nvrtcResult nvrtcVersion(int *major, int *minor)
{
    BEGIN();
    *major = own_version() / 1000;
    *minor = own_version() % 1000 / 10;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result)
{
    return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION"
                                             : "another of NVRTC's errors";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs)
{
    BEGIN();
    *numArchs = ARCHITECTURE_COUNT;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs)
{
    BEGIN();
    memcpy(supportedArchs, architectures, sizeof architectures);
    return NVRTC_SUCCESS;
}

/* The program must be named after its kernel. */
nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames)
{
    BEGIN();
    REQUIRE(!numHeaders && !headers && !includeNames, "it knows no headers");
    *prog = fake_create(FAKE_PROGRAM, sizeof **prog);
    REQUIRE(asprintf(&(*prog)->text, "%s\nFAKE_EXPORT(%s)\n", src, name) > 0,
            "the host is out of memory");
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog)
{
    BEGIN();
    REQUIRE(fake_is(FAKE_PROGRAM, *prog), "it takes a program");
    free((*prog)->text);
    fake_destroy(FAKE_PROGRAM, *prog);
    *prog = NULL;
    return NVRTC_SUCCESS;
}

static uint64_t hash_of(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

/* A misaligned access traps, as it does on a card. */
static bool compile_for_host(const char *text, const char *library)
{
    char source[PATH_MAX + 32], made[PATH_MAX + 32];
    (void)snprintf(source, sizeof source, "%s.%d.cc", library, getpid());
    (void)snprintf(made, sizeof made, "%s.%d", library, getpid());
    (void)mkdir(FAKE_CACHE, 0777);
    FILE *file = fopen(source, "w");
    REQUIRE(file && fputs(text, file) >= 0 && !fclose(file), "the source cannot be written");
    char *const command[] = {"c++",
                             "-std=c++17",
                             "-O1",
                             "-march=native",
                             "-ffp-contract=off",
                             "-fno-strict-aliasing",
                             "-fsanitize=alignment",
                             "-fsanitize-undefined-trap-on-error",
                             "-shared",
                             "-fPIC",
                             "-Wl,-Bsymbolic",
                             "-include",
                             FAKE_PRELUDE,
                             "-o",
                             made,
                             source,
                             NULL};
    pid_t child;
    int status = 1;
    REQUIRE(!posix_spawnp(&child, *command, NULL, NULL, command, environ) &&
                waitpid(child, &status, 0) == child,
            "c++ cannot be run");
    (void)remove(source);
    return !status && !rename(made, library);
}

static bool is_known_target(const char *target)
{
    const char *digits = strchr(target, '_');
    bool known = false;
    for (size_t i = 0; digits && i < ARCHITECTURE_COUNT; i++)
        known |= architectures[i] == strtol(digits + 1, NULL, 10);
    return known && (!strncmp(target, "sm_", strlen("sm_")) ||
                     !strncmp(target, "compute_", strlen("compute_")));
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options)
{
    BEGIN();
    static const char naming[] = "--gpu-architecture=";
    const char *target = "";
    bool contracts = true;
    for (int i = 0; i < numOptions; i++) {
        if (!strncmp(options[i], naming, strlen(naming)))
            target = options[i] + strlen(naming);
        else if (!strcmp(options[i], "--fmad=false"))
            contracts = false;
        else
            return NVRTC_ERROR_INVALID_OPTION;
    }
    REQUIRE(!contracts, "the kernels expect --fmad=false");
    if (!is_known_target(target))
        return NVRTC_ERROR_INVALID_OPTION;
    char library[PATH_MAX];
    (void)snprintf(library, sizeof library, "%s/%016llx.so", FAKE_CACHE,
                   (unsigned long long)hash_of(prog->text));
    if (access(library, F_OK) && !compile_for_host(prog->text, library))
        return NVRTC_ERROR_COMPILATION;
    (void)snprintf(prog->code, sizeof prog->code, "%s %d %s", target, own_version(), library);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet)
{
    BEGIN();
    REQUIRE(fake_is(FAKE_PROGRAM, prog), "it takes a program");
    *logSizeRet = sizeof log_text;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log)
{
    BEGIN();
    REQUIRE(fake_is(FAKE_PROGRAM, prog), "it takes a program");
    memcpy(log, log_text, sizeof log_text);
    return NVRTC_SUCCESS;
}

/* A virtual target has no cubin. */
static size_t cubin_size(nvrtcProgram program)
{
    return *program->code == 's' ? strlen(program->code) + 1 : 0;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet)
{
    BEGIN();
    *cubinSizeRet = cubin_size(prog);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin)
{
    BEGIN();
    memcpy(cubin, prog->code, cubin_size(prog));
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet)
{
    BEGIN();
    *ptxSizeRet = strlen(prog->code) + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx)
{
    BEGIN();
    memcpy(ptx, prog->code, strlen(prog->code) + 1);
    return NVRTC_SUCCESS;
}
