/* Masks as indices, greys or colours, and the palette files that explain colours. */
#include "tools/metrics/mask_file.h"

#include "base/field.h"
#include "base/file.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct fv_palette_entry {
    uint32_t color; /* 0xRRGGBB */
    uint16_t index;
} entry;

static int compare_colors(const void *left, const void *right)
{
    return (int)((const entry *)left)->color - (int)((const entry *)right)->color;
}

static const char marks[] = FV_FIELD_SEPARATORS "\"()[]";

/* Words, such as the class's name, may stand anywhere. Gives how many numbers there are, and -1 for
 * one that is no level. */
static size_t read_color(const char *text, int levels[3])
{
    size_t count = 0;
    for (; *(text += strspn(text, marks)); text += strcspn(text, marks)) {
        const char *cursor = text;
        double level;
        if (fv_parse_real(&cursor, &level) && strchr(marks, *cursor) && count++ < 3)
            levels[count - 1] = fabs(level) <= UINT8_MAX && level == floor(level) ? (int)level : -1;
    }
    return count;
}

/* A title that names the three channels gives their order, as the place of each in 0xRRGGBB. */
static void read_title(const char *text, int shifts[3])
{
    static const char *const channels[] = {"blue", "green", "red"};
    int found[3], count = 0;
    for (size_t length; *(text += strspn(text, marks)); text += length) {
        length = strcspn(text, marks);
        for (int i = 0; i < 3; i++)
            if (fv_begin_alike(text, channels[i], length) && count++ < 3)
                found[count - 1] = 8 * i;
    }
    if (count == 3 && found[0] != found[1] && found[0] != found[2] && found[1] != found[2])
        memcpy(shifts, found, sizeof found);
}

static fv_status read_entries(fv_lines lines, fv_palette *palette)
{
    int shifts[3] = {16, 8, 0};
    for (size_t i = 0; i < lines.count; i++) {
        const char *text = fv_field_trim(lines.items[i].text);
        int levels[3] = {0};
        size_t count = read_color(text, levels);
        bool is_title = !count && !palette->count;
        if (is_title)
            read_title(text, shifts);
        if (is_title || !*text || *text == '#')
            continue;
        if (count != 3 || (levels[0] | levels[1] | levels[2]) < 0)
            return FV_FAIL(FV_ERROR_FORMAT,
                           "line %zu: expected red, green and blue from 0 to 255, found \"%.80s\"",
                           lines.items[i].number, text);
        if (palette->count == FV_NO_CLASS)
            return FV_FAIL(FV_ERROR_LIMIT, "the limit is 65,535 colours");
        int color = levels[0] << shifts[0] | levels[1] << shifts[1] | levels[2] << shifts[2];
        palette->entries[palette->count] = (entry){color, palette->count};
        palette->count++;
    }
    if (!palette->count)
        return FV_FAIL(FV_ERROR_FORMAT, "no line has a colour, as in \"128 64 128 road\"");
    qsort(palette->entries, palette->count, sizeof(entry), compare_colors);
    for (const entry *next = palette->entries + 1; next < palette->entries + palette->count; next++)
        if (next->color == next[-1].color)
            return FV_FAIL(FV_ERROR_FORMAT, "classes %d and %d have the same colour",
                           next[-1].index, next->index);
    return FV_OK;
}

fv_status fv_palette_read(fv_arena *arena, const char *path, fv_palette *palette)
{
    fv_lines lines;
    FV_TRY(fv_lines_read(arena, path, &lines));
    *palette = (fv_palette){fv_arena_allocate(arena, lines.count, sizeof(entry))};
    fv_status status = palette->entries ? read_entries(lines, palette) : FV_ERROR_MEMORY;
    if (status)
        fv_error_prefix("%s", path);
    return status;
}

/* 8-bit pixels of grey or RGB, and perhaps alpha. */
typedef struct pixels {
    const uint8_t *data;
    size_t width, height, channels, row_stride;
} pixels;

static bool convert_row(const pixels *from, size_t y, const fv_palette *palette, uint16_t *values)
{
    const uint8_t *pixel = from->data + y * from->row_stride;
    entry last = {UINT32_MAX};
    for (size_t x = 0; x < from->width; x++, pixel += from->channels) {
        if (from->channels < 3 || !palette->count) {
            if (from->channels >= 3 && (pixel[0] != pixel[1] || pixel[0] != pixel[2]))
                return false;
            values[x] = pixel[0];
            continue;
        }
        uint32_t color = (uint32_t)pixel[0] << 16 | (uint32_t)pixel[1] << 8 | pixel[2];
        if (color != last.color) {
            last.color = color;
            const entry *found =
                bsearch(&last, palette->entries, palette->count, sizeof last, compare_colors);
            last.index = found ? found->index : FV_NO_CLASS;
        }
        values[x] = last.index;
    }
    return true;
}

static fv_status convert(const char *path, const pixels *from, const fv_palette *palette,
                         fv_tensor **mask)
{
    const int64_t dims[] = {(int64_t)from->height, (int64_t)from->width};
    FV_TRY(fv_tensor_create(FV_TYPE_U16, dims, FV_COUNT_OF(dims), mask));
    uint16_t *values = fv_tensor_data(*mask);
    for (size_t y = 0; y < from->height; y++)
        if (!convert_row(from, y, palette, values + y * from->width))
            return FV_FAIL(
                FV_ERROR_UNSUPPORTED,
                "%s: has colours in place of class numbers; if it is a colour-coded mask, "
                "give each class's colour with --palette",
                path);
    return FV_OK;
}

static fv_status read_png(const char *path, const fv_palette *palette,
                          const fv_image_options *options, fv_tensor **mask)
{
    FV_TRY(fv_image_read_map(path, options, mask));
    if (fv_tensor_rank(*mask) == 2)
        return FV_OK;
    fv_tensor *stored = *mask;
    *mask = NULL;
    const int64_t *dims = fv_tensor_dims(stored);
    pixels from = {fv_tensor_data(stored), dims[1], dims[0], dims[2], dims[1] * dims[2]};
    fv_status status =
        fv_tensor_type(stored) == FV_TYPE_U8
            ? convert(path, &from, palette, mask)
            : FV_FAIL(FV_ERROR_UNSUPPORTED, "%s: a mask of 16 bits must have one channel", path);
    fv_tensor_free(stored);
    return status;
}

static fv_status read_picture(const char *path, const fv_palette *palette,
                              const fv_image_options *options, fv_tensor **mask)
{
    fv_image *image = NULL;
    FV_TRY(fv_image_read(path, options, &image));
    pixels from = {fv_image_pixels(image), fv_image_width(image), fv_image_height(image), 3,
                   fv_image_row_stride(image)};
    fv_status status = convert(path, &from, palette, mask);
    fv_image_free(image);
    return status;
}

fv_status fv_mask_read(const char *path, const fv_palette *palette, const fv_image_options *options,
                       fv_tensor **mask)
{
    *mask = NULL;
    fv_status status = fv_path_has_extension(path, ".bmp")
                           ? read_picture(path, palette, options, mask)
                           : read_png(path, palette, options, mask);
    if (status) {
        fv_tensor_free(*mask);
        *mask = NULL;
    }
    return status;
}
