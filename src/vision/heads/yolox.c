/* The head for YOLOX: a box, an objectness and the classes' scores for each cell. The box is
 * relative to its cell, unless the export decodes it. */
#include "base/checked.h"
#include "simd/scalar_math.h"
#include "vision/boxes/input.h"
#include "vision/boxes/tail.h"
#include "vision/boxes/yolo.h"
#include "vision/guess.h"

static fv_likeness suits(const fv_model *model)
{
    return fv_yolo_likeness(model, FV_HEAD_YOLOX);
}

static fv_status guess(const fv_model *model, fv_recipe *recipe)
{
    return fv_guess_detector_input(recipe, model, "yolox");
}

static fv_box decode_box(const fv_rows *self, const fv_level *level, size_t row,
                         const float *numbers)
{
    (void)self;
    size_t x = row % level->grid_width, y = row / level->grid_width;
    double stride = level->stride;
    return fv_box_around((numbers[0] + (double)x) * stride, (numbers[1] + (double)y) * stride,
                         fv_exp(numbers[2]) * stride, fv_exp(numbers[3]) * stride);
}

/* Where the graph does not tell: offsets are of a few cells, and centres span the picture. */
static fv_status tell_decoded(const fv_head_setup *setup, const fv_yolo_table *table, bool *decoded)
{
    const float greatest_offset = 8;
    fv_tail tail = fv_tail_of(table->output->value);
    *decoded = tail.exp || fv_recipe_has(setup->recipe, FV_KEY_BOX_UNITS) ||
               fv_recipe_has(setup->recipe, FV_KEY_BOXES);
    if (*decoded || (tail.begins_bare && tail.sigmoid))
        return FV_OK;
    fv_table whole = fv_table_of(table->output, (size_t)table->columns, table->transposed);
    fv_table centres = fv_table_columns(whole, 0, 2);
    FV_TRY(fv_table_probe(&centres, setup->network));
    *decoded = fv_table_range(&centres, setup->network->outputs).greatest > greatest_offset;
    return FV_OK;
}

static fv_status create_raw(fv_arena *arena, const fv_head_setup *setup, const fv_yolo_table *table,
                            size_t class_count, void **state)
{
    fv_size size = fv_recipe_size(setup->recipe, FV_KEY_SIZE);
    fv_pyramid pyramid = table->pyramid;
    if (pyramid.boxes_per_cell != 1)
        return fv_refuse_box_outputs(setup, "a row for each cell of strides 8 to 32, or to 64");
    fv_rows *self;
    size_t level_count = 1;
    while (pyramid.first_stride << level_count <= pyramid.last_stride)
        level_count++;
    FV_TRY(fv_rows_create(arena, level_count, &self));
    *state = self;
    fv_table whole = fv_table_of(table->output, (size_t)table->columns, table->transposed);
    for (size_t i = 0, first = 0; i < self->level_count; i++) {
        int64_t stride = pyramid.first_stride << i;
        size_t width = (size_t)fv_divide_up(size.width, stride);
        size_t cells = width * (size_t)fv_divide_up(size.height, stride);
        self->levels[i] = fv_level_of_table(fv_table_rows(whole, first, cells), true, class_count);
        self->levels[i].grid_width = width;
        self->levels[i].stride = (double)stride;
        first += cells;
    }
    self->decode_box = decode_box;
    FV_TRY(fv_scores_tell(setup, &self->levels->scores));
    self->squash = fv_squash_of(setup->recipe);
    return fv_box_rules_read(arena, setup, class_count, &self->rules);
}

static fv_status create(fv_arena *arena, const fv_head_setup *setup, void **state)
{
    fv_box_outputs outputs;
    fv_yolo_table table;
    FV_TRY(fv_box_outputs_planned(setup, &outputs));
    if (!fv_yolo_table_find(&outputs, fv_recipe_size(setup->recipe, FV_KEY_SIZE), &table) ||
        table.columns - table.mask_columns < 6)
        return fv_refuse_box_outputs(setup, "one output of [batch, cells, 5 + classes]");
    int64_t class_count = table.columns - table.mask_columns - 5;
    bool decoded;
    FV_TRY(tell_decoded(setup, &table, &decoded));
    return decoded ? fv_yolo_create_decoded(arena, setup, &table, true, class_count, state)
                   : create_raw(arena, setup, &table, (size_t)class_count, state);
}

const fv_head fv_yolox_head = {
    .name = "yolox",
    .task = FV_TASK_DETECT,
    .takes = {FV_ROWS_KEYS, FV_FORMAT_KEYS, [FV_KEY_SCORES] = true},
    .suits = suits,
    .guess = guess,
    .create = create,
    .decode = fv_rows_decode,
    .decode_on_gpu = fv_rows_decode_on_gpu,
    .join = fv_boxes_join,
};
