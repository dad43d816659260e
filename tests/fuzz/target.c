/* Running a target on one input, and what all targets share. */
#include "target.h"

#include "base/error.h"
#include "folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Low enough for any input to take a moment, so that a slow or a large run shows a hole in them. */
static const uint64_t limits[] = {
    [FV_LIMIT_TENSOR_BYTES] = 1 << 18,  [FV_LIMIT_MEMORY_BYTES] = 1 << 25, [FV_LIMIT_NODES] = 2000,
    [FV_LIMIT_FOLDING_STEPS] = 1 << 19, [FV_LIMIT_LOOP_TRIPS] = 40,
};

const fuzz_target *fuzz_target_find(const char *name)
{
    const fuzz_target *const tables[] = {fuzz_model_targets, fuzz_reader_targets};
    for (size_t i = 0; i < FV_COUNT_OF(tables); i++)
        for (const fuzz_target *target = tables[i]; target->name; target++)
            if (strcmp(target->name, name) == 0)
                return target;
    return NULL;
}

void fuzz_target_run(const fuzz_target *target, const uint8_t *data, size_t size)
{
    for (fv_limit limit = 0; limit < FV_COUNT_OF(limits); limit++)
        fuzz_require(!fv_limit_set(limit, limits[limit]), "a limit can be set");

    const char *paths[FUZZ_MOST_FILES] = {NULL};
    const uint8_t *end = data + size;
    for (size_t i = 0; data && i < FUZZ_MOST_FILES && target->files[i]; i++) {
        const uint8_t *cut =
            memmem(data, (size_t)(end - data), FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR));
        size_t length = (size_t)((cut ? cut : end) - data);
        if (length || i == 0)
            paths[i] = fuzz_folder_write(target->files[i], data, length);
        data = cut ? cut + strlen(FUZZ_SEPARATOR) : NULL;
    }
    target->run(paths);
    fuzz_folder_clear();
}

void fuzz_fail(const char *what)
{
    fprintf(stderr, "It does not hold that %s. The last error is: %s\n", what, fv_last_error());
    abort();
}

bool fuzz_accepts(fv_status status)
{
    fuzz_require(!status || strstr(fv_last_error(), fuzz_folder()), "an error names its file");
    return !status;
}

fv_image *fuzz_picture(void)
{
    enum { WIDTH = 40, HEIGHT = 27 };
    static uint8_t pixels[WIDTH * HEIGHT * 3];
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)(i * i / 7);
    fv_image *picture = NULL;
    fuzz_require(!fv_image_borrow(FV_PIXEL_RGB, WIDTH, HEIGHT, pixels, 0, &picture),
                 "pixels can be borrowed");
    return picture;
}

static volatile uint8_t sink;

void fuzz_touch(const void *data, size_t size)
{
    uint8_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum ^= ((const uint8_t *)data)[i];
    sink = sum;
}

void fuzz_touch_text(const char *text)
{
    if (text)
        fuzz_touch(text, strlen(text));
}

void fuzz_touch_tensor(const fv_tensor *tensor)
{
    if (tensor && fv_tensor_is_dense(tensor))
        fuzz_touch(fv_tensor_data(tensor), fv_tensor_byte_size(tensor));
}
