/* The head for YOLOv8, v9 and 11: a decoded box and the classes' scores for each cell, with no
 * objectness. Exports for other tasks have further columns after the scores. */
#include "vision/boxes/input.h"
#include "vision/boxes/tail.h"
#include "vision/boxes/yolo.h"
#include "vision/guess.h"

static fv_likeness suits(const fv_model *model)
{
    return fv_yolo_likeness(model, FV_HEAD_YOLOV8);
}

static fv_status guess(const fv_model *model, fv_recipe *recipe)
{
    return fv_guess_detector_input(recipe, model, "yolov8");
}

/* By the width of the Sigmoid's results, or else by the model's own labels. */
static fv_status count_classes(const fv_head_setup *setup, const fv_yolo_table *table,
                               int64_t *count)
{
    int64_t most = table->columns - table->mask_columns - 4;
    int64_t found = (int64_t)fv_recipe_label_count(fv_model_recipe(setup->model));
    fv_joined_scores joined = fv_joined_scores_of(table->output->value);
    if (table->mask_columns || (joined.scores && !joined.after)) {
        found = most;
    } else if (joined.scores) {
        fv_shape shape;
        FV_TRY(fv_value_planned_shape(setup, joined.scores, &shape));
        int64_t axis = joined.axis < 0 ? joined.axis + shape.rank : joined.axis;
        found = axis >= 0 && axis < shape.rank ? shape.dims[axis] : found;
    }
    *count = found > 0 && found < most ? found : most;
    return FV_OK;
}

static fv_status create(fv_arena *arena, const fv_head_setup *setup, void **state)
{
    fv_box_outputs outputs;
    fv_yolo_table table;
    FV_TRY(fv_box_outputs_planned(setup, &outputs));
    if (!fv_yolo_table_find(&outputs, fv_recipe_size(setup->recipe, FV_KEY_SIZE), &table))
        return fv_refuse_box_outputs(setup,
                                     "one output of [batch, 4 + classes, boxes], or its transpose");
    int64_t class_count;
    FV_TRY(count_classes(setup, &table, &class_count));
    if (table.columns - table.mask_columns == 4 + class_count + 1)
        return FV_FAIL(FV_ERROR_UNSUPPORTED,
                       "'%s' has one column beside the box and %s classes. If that is the angle of "
                       "oriented boxes (obb), they are not implemented; if it is an objectness, "
                       "the head is yolov5 or yolox",
                       table.output->name, fv_count_text((uint64_t)class_count).text);
    return fv_yolo_create_decoded(arena, setup, &table, false, class_count, state);
}

const fv_head fv_yolov8_head = {
    .name = "yolov8",
    .task = FV_TASK_DETECT,
    .takes = {FV_ROWS_KEYS, FV_FORMAT_KEYS, [FV_KEY_SCORES] = true},
    .suits = suits,
    .guess = guess,
    .create = create,
    .decode = fv_rows_decode,
    .decode_on_gpu = fv_rows_decode_on_gpu,
    .join = fv_boxes_join,
};
