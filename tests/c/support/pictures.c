/* Writing picture files. */
#include "support/pictures.h"

#include "base/file.h"
#include "base/text.h"

#include <png.h>
#include <string.h>

static void write_picture(const char *name, char kind, size_t level)
{
    uint8_t pixels[5 * 2], file[256];
    memset(pixels, (int)level, sizeof pixels);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = kind == 'w' ? 5 : 3,
                       .height = 2,
                       .format = PNG_FORMAT_GRAY};
    png_alloc_size_t size = sizeof file;
    assert_true(png_image_write_to_memory(&image, file, &size, 0, pixels, 0, NULL));
    scratch_file(name, file, kind == 'x' ? size / 2 : size);
}

fv_sources *planned_pictures(const char *plan)
{
    fv_sources *sources;
    assert_ok(fv_sources_create(&sources));
    for (size_t i = 0; plan[i]; i++) {
        fv_phrase name = {""};
        fv_phrase_append(&name, "%c%zu.png", plan[i], i);
        const char *path = scratch_path(name.text);
        if (fv_path_probe(path) == FV_PATH_MISSING)
            write_picture(name.text, plan[i], i);
        assert_ok(fv_sources_add_file(sources, path));
    }
    return sources;
}
