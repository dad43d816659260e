/* The head for YOLOv5, v6 and v7: a box, an objectness and the classes' scores for each anchor of
 * each cell. They come decoded in one table, or as a map for each level, which needs `anchors`. */
#include "base/checked.h"
#include "recipe/keys.h"
#include "simd/scalar_math.h"
#include "vision/boxes/input.h"
#include "vision/boxes/yolo.h"
#include "vision/guess.h"

#include <stdlib.h>

enum { MAX_ANCHORS = 64, USUAL_ANCHORS = 3, LEAST_COLUMNS = 6, GREATEST_STRIDE = 128 };

/* A level's output: [batch, anchors, height, width, columns], or with the anchors' columns as
 * channels, first or last. */
typedef struct map {
    const fv_box_output *output;
    int64_t stride, width, height, channels;
    bool channels_last;
} map;

typedef struct anchor_list {
    double sides[2 * MAX_ANCHORS];
    size_t count;
} anchor_list;

static bool try_map(const fv_box_output *output, fv_size size, bool channels_last, map *found)
{
    const int64_t *dims = output->shape.dims;
    int64_t height = dims[2 - channels_last], width = dims[3 - channels_last];
    int64_t channels = dims[channels_last ? 3 : 1];
    if (output->shape.rank == 5 && (channels_last || !FV_MULTIPLY(dims[1], dims[4], &channels)))
        return false;
    for (int64_t stride = 4; stride <= GREATEST_STRIDE; stride *= 2) {
        *found = (map){output, stride, width, height, channels, channels_last};
        if (width == fv_divide_up(size.width, stride) &&
            height == fv_divide_up(size.height, stride))
            return channels >= LEAST_COLUMNS;
    }
    return false;
}

static int by_stride(const void *first, const void *second)
{
    const map *a = first, *b = second;
    return (a->stride > b->stride) - (a->stride < b->stride);
}

static bool try_maps(const fv_box_outputs *outputs, fv_size size, bool channels_last, map *maps)
{
    for (size_t i = 0; i < outputs->count; i++) {
        int rank = outputs->items[i].shape.rank;
        if ((rank != 4 && rank != 5) ||
            !try_map(&outputs->items[i], size, channels_last, &maps[i]) ||
            maps[i].channels != maps->channels)
            return false;
    }
    qsort(maps, outputs->count, sizeof *maps, by_stride);
    for (size_t i = 1; i < outputs->count; i++)
        if (maps[i].stride != 2 * maps[i - 1].stride)
            return false;
    return outputs->count > 0;
}

/* Finest first. */
static bool find_maps(const fv_box_outputs *outputs, fv_size size, map *maps)
{
    return size.width > 0 && size.height > 0 &&
           (try_maps(outputs, size, false, maps) || try_maps(outputs, size, true, maps));
}

static fv_likeness suits(const fv_model *model)
{
    fv_box_outputs outputs;
    map maps[FV_MAX_BOX_OUTPUTS];
    if (!fv_box_outputs_declared(model, NULL, &outputs) && outputs.count > 1 &&
        find_maps(&outputs, fv_expected_size(model), maps) && maps->channels % USUAL_ANCHORS == 0 &&
        maps->channels >= USUAL_ANCHORS * LEAST_COLUMNS)
        return maps->output->shape.rank == 5 ? FV_LIKELY : FV_POSSIBLE;
    return fv_yolo_likeness(model, FV_HEAD_YOLOV5);
}

static fv_status guess(const fv_model *model, fv_recipe *recipe)
{
    return fv_guess_detector_input(recipe, model, "yolov5");
}

static fv_status read_anchors(const fv_recipe *recipe, size_t level_count, anchor_list *anchors)
{
    static const char gaps[] = " \t,;[]()";
    static const char *const named[][2] = {
        {"yolov5", "10,13 16,30 33,23 30,61 62,45 59,119 116,90 156,198 373,326"},
        {"yolov7", "12,16 19,36 40,28 36,75 76,55 72,146 142,110 192,243 459,401"},
    };
    const char *text = recipe->settings[FV_KEY_ANCHORS].text;
    if (!text)
        return FV_FAIL(FV_ERROR_ARGUMENT,
                       "the outputs are raw maps, so the recipe must give their anchors: yolov5, "
                       "yolov7, or widths and heights from the finest level on. Raw maps without "
                       "anchors, as YOLOv8's, are not implemented");
    for (size_t i = 0; i < FV_COUNT_OF(named); i++)
        text = fv_is_word(text, named[i][0]) ? named[i][1] : text;
    size_t count = 0;
    double side;
    while (count < FV_COUNT_OF(anchors->sides) && *(text += strspn(text, gaps)) &&
           fv_parse_real(&text, &side) && (anchors->sides[count++] = side) > 0)
        continue;
    anchors->count = count / 2;
    if (text[strspn(text, gaps)] || !count || count % (2 * level_count) ||
        anchors->sides[count - 1] <= 0)
        return FV_FAIL(FV_ERROR_ARGUMENT,
                       "%s: expected yolov5, yolov7, or as many positive widths and heights for "
                       "each of %zu levels, up to %d pairs in all",
                       fv_recipe_cite(recipe, FV_KEY_ANCHORS).text, level_count, MAX_ANCHORS);
    return FV_OK;
}

static fv_box decode_box(const fv_rows *self, const fv_level *level, size_t row,
                         const float *numbers)
{
    double doubled[4];
    for (size_t i = 0; i < 4; i++)
        doubled[i] = 2 * (self->squash ? fv_sigmoid(numbers[i]) : numbers[i]);
    size_t x = row % level->grid_width, y = row / level->grid_width;
    return fv_box_around((doubled[0] - 0.5 + (double)x) * level->stride,
                         (doubled[1] - 0.5 + (double)y) * level->stride,
                         doubled[2] * doubled[2] * level->anchor_width,
                         doubled[3] * doubled[3] * level->anchor_height);
}

/* One anchor's rows, by cell. */
static fv_table table_of_anchor(const map *from, size_t anchor, size_t columns)
{
    size_t cells = (size_t)(from->width * from->height);
    if (from->output->shape.rank == 5)
        return fv_table_rows(fv_table_of(from->output, columns, false), anchor * cells, cells);
    fv_table channels = fv_table_of(from->output, (size_t)from->channels, !from->channels_last);
    return fv_table_columns(channels, anchor * columns, columns);
}

static fv_status create_raw(fv_arena *arena, const fv_head_setup *setup, const map *maps,
                            size_t map_count, void **state)
{
    anchor_list anchors;
    FV_TRY(read_anchors(setup->recipe, map_count, &anchors));
    size_t per_cell = anchors.count / map_count, columns = (size_t)maps->channels / per_cell;
    const fv_shape *shape = &maps->output->shape;
    if ((size_t)maps->channels % per_cell || columns < LEAST_COLUMNS ||
        (shape->rank == 5 && (size_t)shape->dims[1] != per_cell))
        return FV_FAIL(FV_ERROR_SHAPE, "%zu anchors for each level do not fit '%s', which is %s",
                       per_cell, maps->output->name, fv_shape_text(shape).text);
    fv_rows *self;
    FV_TRY(fv_rows_create(arena, anchors.count, &self));
    *state = self;
    for (size_t i = 0; i < anchors.count; i++) {
        const map *from = &maps[i / per_cell];
        fv_level *level = &self->levels[i];
        *level = fv_level_of_table(table_of_anchor(from, i % per_cell, columns), true, columns - 5);
        level->grid_width = (size_t)from->width;
        level->stride = (double)from->stride;
        level->anchor_width = anchors.sides[2 * i];
        level->anchor_height = anchors.sides[2 * i + 1];
    }
    self->decode_box = decode_box;
    FV_TRY(fv_scores_tell(setup, &self->levels->objectness));
    self->squash = fv_squash_of(setup->recipe);
    return fv_box_rules_read(arena, setup, columns - 5, &self->rules);
}

static fv_status create(fv_arena *arena, const fv_head_setup *setup, void **state)
{
    fv_box_outputs outputs;
    FV_TRY(fv_box_outputs_planned(setup, &outputs));
    fv_size size = fv_recipe_size(setup->recipe, FV_KEY_SIZE);
    map maps[FV_MAX_BOX_OUTPUTS];
    if (find_maps(&outputs, size, maps)) {
        FV_TRY(fv_recipe_refuse(setup->recipe, FV_KEY_BOXES, "raw maps"));
        FV_TRY(fv_recipe_refuse(setup->recipe, FV_KEY_BOX_UNITS, "raw maps"));
        return create_raw(arena, setup, maps, outputs.count, state);
    }
    fv_yolo_table table;
    if (!fv_yolo_table_find(&outputs, size, &table) ||
        table.columns - table.mask_columns < LEAST_COLUMNS)
        return fv_refuse_box_outputs(
            setup, "one output of [batch, boxes, 5 + classes], or a map for each level");
    FV_TRY(fv_recipe_refuse(setup->recipe, FV_KEY_ANCHORS, "boxes that the graph has decoded"));
    return fv_yolo_create_decoded(arena, setup, &table, true,
                                  table.columns - table.mask_columns - 5, state);
}

const fv_head fv_yolov5_head = {
    .name = "yolov5",
    .task = FV_TASK_DETECT,
    .takes = {FV_ROWS_KEYS, FV_FORMAT_KEYS, [FV_KEY_SCORES] = true, [FV_KEY_ANCHORS] = true},
    .suits = suits,
    .guess = guess,
    .create = create,
    .decode = fv_rows_decode,
    .decode_on_gpu = fv_rows_decode_on_gpu,
    .join = fv_boxes_join,
};
