/* fovea segment: the class of each pixel. */
#include "command.h"
#include "display.h"
#include "map_command.h"

#include <stdio.h>
#include <stdlib.h>

enum { PALETTE_COLORS = 256 };

/* A palette holds 256 classes, so more are written as levels of grey. */
static fv_status write_png(void *unused, const fv_results *results, const char *path)
{
    (void)unused;
    const fv_tensor *map = fv_results_tensor(results);
    if (fv_tensor_type(map) != FV_TYPE_U8)
        return fv_image_write_map(map, path, NULL, 0);
    uint8_t palette[3 * PALETTE_COLORS], *next = palette;
    for (size_t index = 0; index < PALETTE_COLORS; index++) {
        fv_color color = fv_color_from_index(index);
        *next++ = color.red;
        *next++ = color.green;
        *next++ = color.blue;
    }
    return fv_image_write_map(map, path, palette, PALETTE_COLORS);
}

static void print_text(const fv_results *results)
{
    putchar('\n');
    for (size_t i = 0; i < fv_results_count(results); i++) {
        const fv_class *shown = fv_results_class(results, i);
        printf("  %6.2f%%  %4zu  %s\n", 100.0 * shown->score, shown->index,
               printable(shown->label).text);
    }
}

/* By class. A share is a float, which is too coarse to give a large picture's counts back. */
static size_t *count_pixels(const fv_tensor *map)
{
    size_t *pixels = allocate((size_t)1 << fv_type_bits(fv_tensor_type(map)), sizeof *pixels);
    const uint8_t *bytes = fv_tensor_data(map);
    const uint16_t *pairs = fv_tensor_data(map);
    bool narrow = fv_tensor_type(map) == FV_TYPE_U8;
    for (size_t i = 0, count = fv_tensor_count(map); i < count; i++)
        pixels[narrow ? bytes[i] : pairs[i]]++;
    return pixels;
}

static void add_json(const fv_results *results, json_t *line)
{
    size_t *pixels = count_pixels(fv_results_tensor(results));
    json_t *classes = json_array();
    for (size_t i = 0; i < fv_results_count(results); i++) {
        const fv_class *shown = fv_results_class(results, i);
        json_array_append_new(
            classes, json_pack("{so so so so}", "index", count_to_json(shown->index), "label",
                               text_to_json(shown->label), "share", number_to_json(shown->score),
                               "pixels", count_to_json(pixels[shown->index])));
    }
    json_object_set_new(line, "classes", classes);
    free(pixels);
}

static outcome segment(session *work, list operands)
{
    static const map_command kind = {
        .task = FV_TASK_SEGMENT,
        .head = "segment",
        .drawing_suffix = "-overlay.jpg",
        .write_png = write_png,
        .print_text = print_text,
        .add_json = add_json,
    };
    return run_map_command(&kind, work, operands);
}

const command segment_command = {
    .name = "segment",
    .operands = "MODEL SOURCE...",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .summary = "Give each pixel a class",
    .example = "deeplabv3.tflite photo.jpg -o classes.png --draw overlay.jpg",
    .options = {map_options, show_options, json_options, picture_options, video_options,
                engine_options, recipe_options, head_options, tile_options, limit_options},
    .run = segment,
};
