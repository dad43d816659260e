/* A fuzz target: some files that are written from one input, and the calls that read them. */
#ifndef FV_FUZZ_TARGET_H
#define FV_FUZZ_TARGET_H

#include "fovea/fovea.h"

enum { FUZZ_MOST_FILES = 4 };

/* Parts the files within an input. tests/fuzz/seeds.py has it too. */
#define FUZZ_SEPARATOR "\n--next file--\n"

typedef struct fuzz_target {
    const char *name;
    /* Gets a path for each file, and NULL for those that the input is too short to have. */
    void (*run)(const char *const *paths);
    const char *files[FUZZ_MOST_FILES];
} fuzz_target;

/* Each ends with a NULL name. */
extern const fuzz_target fuzz_model_targets[], fuzz_reader_targets[];

/* NULL if there is none. */
const fuzz_target *fuzz_target_find(const char *name);

/* Returns unless the input shows a fault. It lowers the process's limits. */
void fuzz_target_run(const fuzz_target *target, const uint8_t *data, size_t size);

/* Says what does not hold and aborts, which a fuzzer takes for a finding. */
_Noreturn void fuzz_fail(const char *what);

static inline void fuzz_require(bool condition, const char *what)
{
    if (!condition)
        fuzz_fail(what);
}

/* Whether a call succeeded. A failure must name a file of the input. */
bool fuzz_accepts(fv_status status);

/* A small picture, the same each time, that the caller frees. */
fv_image *fuzz_picture(void);

/* Reads each byte, so that a sanitizer sees whether it may be read. The last two take NULL. */
void fuzz_touch(const void *data, size_t size);
void fuzz_touch_text(const char *text);
void fuzz_touch_tensor(const fv_tensor *tensor);

#endif
