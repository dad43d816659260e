/* The head for Darknet's detectors. The importer has decoded each [yolo], [region] or the like into
 * an output of rows: a box in fractions, the objectness, and each class's final score. */
#include "vision/boxes/rows.h"

enum { FIRST_SCORE = 5 };

static bool has_rows(const fv_box_outputs *outputs)
{
    for (size_t i = 0; i < outputs->count; i++) {
        const fv_shape *shape = &outputs->items[i].shape;
        if (shape->rank != 3 || shape->dims[2] <= FIRST_SCORE ||
            shape->dims[2] != outputs->items->shape.dims[2])
            return false;
    }
    return outputs->count > 0;
}

/* The importer names this head in the recipe, and a converted model keeps that. */
static fv_likeness suits(const fv_model *model)
{
    (void)model;
    return FV_UNLIKE;
}

static fv_status create(fv_arena *arena, const fv_head_setup *setup, void **state)
{
    fv_box_outputs outputs;
    FV_TRY(fv_box_outputs_planned(setup, &outputs));
    if (!has_rows(&outputs))
        return fv_refuse_box_outputs(
            setup, "outputs of [batch, boxes, 5 + classes], all with the same classes");
    fv_rows *self;
    FV_TRY(fv_rows_create(arena, outputs.count, &self));
    *state = self;
    size_t columns = (size_t)outputs.items->shape.dims[2], class_count = columns - FIRST_SCORE;
    for (size_t i = 0; i < outputs.count; i++) {
        fv_table table = fv_table_of(&outputs.items[i], columns, false);
        self->levels[i] = (fv_level){.boxes = fv_table_columns(table, 0, 4),
                                     .scores = fv_table_columns(table, FIRST_SCORE, class_count)};
    }
    const double *size = setup->recipe->settings[FV_KEY_SIZE].numbers;
    self->format = (fv_box_format){FV_BOXES_CXCYWH, size[0], size[1]};
    return fv_box_rules_read(arena, setup, class_count, &self->rules);
}

const fv_head fv_darknet_head = {
    .name = "darknet",
    .task = FV_TASK_DETECT,
    .takes = {FV_ROWS_KEYS},
    .suits = suits,
    .create = create,
    .decode = fv_rows_decode,
    .decode_on_gpu = fv_rows_decode_on_gpu,
    .join = fv_boxes_join,
};
