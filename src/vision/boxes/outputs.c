/* Listing a detector's outputs, and telling boxes from scores. */
#include "vision/boxes/outputs.h"

#include "recipe/list.h"
#include "vision/boxes/tail.h"

static fv_status append(const fv_model *model, size_t index, fv_box_outputs *outputs)
{
    if (outputs->count == FV_MAX_BOX_OUTPUTS)
        return FV_FAIL(FV_ERROR_LIMIT,
                       "a detector has up to %d outputs; name its own with `outputs`",
                       FV_MAX_BOX_OUTPUTS);
    const fv_output *output = &model->graph->outputs[index];
    outputs->items[outputs->count++] = (fv_box_output){index, output->name, output->value,
                                                       output->value->type, output->value->shape};
    return FV_OK;
}

static fv_status append_named(const fv_model *model, const char *name, fv_box_outputs *outputs)
{
    for (size_t i = 0; i < fv_model_output_count(model); i++)
        if (strcmp(fv_model_output(model, i)->name, name) == 0)
            return append(model, i, outputs);
    return FV_FAIL(FV_ERROR_ARGUMENT, "outputs: the model has no '%s', but %s", name,
                   fv_outputs_text(model).text);
}

static fv_status append_listed(const fv_model *model, const fv_recipe *recipe,
                               fv_box_outputs *outputs)
{
    fv_arena arena = {0};
    fv_name_list list;
    fv_status status = fv_recipe_list(&arena, recipe, FV_KEY_OUTPUTS, &list);
    for (size_t i = 0; !status && i < list.count; i++)
        status = append_named(model, list.items[i].name, outputs);
    fv_arena_clear(&arena);
    return status;
}

fv_status fv_box_outputs_declared(const fv_model *model, const fv_recipe *recipe,
                                  fv_box_outputs *outputs)
{
    outputs->count = 0;
    outputs->named = recipe && fv_recipe_has(recipe, FV_KEY_OUTPUTS);
    if (outputs->named)
        return append_listed(model, recipe, outputs);
    for (size_t i = 0; i < fv_model_output_count(model); i++)
        FV_TRY(append(model, i, outputs));
    return FV_OK;
}

fv_status fv_box_outputs_planned(const fv_head_setup *setup, fv_box_outputs *outputs)
{
    FV_TRY(fv_box_outputs_declared(setup->model, setup->recipe, outputs));
    for (fv_box_output *item = outputs->items; item < outputs->items + outputs->count; item++) {
        item->type = setup->network->outputs[item->index].type;
        item->shape = setup->network->outputs[item->index].shape;
    }
    return FV_OK;
}

static bool begins_with(const char *text, const char *word)
{
    for (; *word; text++, word++)
        if (fv_lower_case(*text) != *word)
            return false;
    return true;
}

bool fv_name_has(const char *name, const char *const *words)
{
    for (; *name; name++)
        for (const char *const *word = words; *word; word++)
            if (begins_with(name, *word))
                return true;
    return false;
}

/* The two axes that are left without the batch and other axes of 1; false if more are. */
static bool matrix_sides(const fv_shape *shape, int64_t *first, int64_t *second)
{
    int64_t sides[FV_MAX_RANK];
    int count = 0, spare = shape->rank - 3;
    for (int axis = shape->rank > 2; axis < shape->rank; axis++) {
        if (spare > 0 && shape->dims[axis] == 1)
            spare--;
        else
            sides[count++] = shape->dims[axis];
    }
    if (count != 2)
        return false;
    *first = sides[0];
    *second = sides[1];
    return true;
}

fv_status fv_refuse_box_outputs(const fv_head_setup *setup, const char *what)
{
    return FV_FAIL(FV_ERROR_SHAPE, "%s needs %s, but the model gives %s",
                   fv_recipe_cite(setup->recipe, FV_KEY_HEAD).text, what,
                   fv_outputs_text(setup->model).text);
}

static bool try_pair(const fv_box_output *boxes, const fv_box_output *scores, fv_box_pair *pair)
{
    int64_t box[2], score[2];
    if (!boxes || !scores || boxes == scores || scores->shape.rank < 3 ||
        !matrix_sides(&boxes->shape, &box[0], &box[1]) ||
        !matrix_sides(&scores->shape, &score[0], &score[1]) || (box[0] != 4 && box[1] != 4))
        return false;
    bool transposed = box[1] != 4;
    int64_t rows = box[transposed];
    bool scores_transposed = score[transposed] == rows ? transposed : !transposed;
    if (score[scores_transposed] != rows || !score[!scores_transposed])
        return false;
    *pair = (fv_box_pair){
        boxes, scores, transposed, scores_transposed, rows, score[!scores_transposed]};
    return true;
}

static const fv_box_output *only_one_named(const fv_box_outputs *outputs, const char *const *words)
{
    const fv_box_output *found = NULL;
    for (const fv_box_output *item = outputs->items; item < outputs->items + outputs->count;
         item++) {
        if (!fv_name_has(item->name, words))
            continue;
        if (found)
            return NULL;
        found = item;
    }
    return found;
}

bool fv_box_pair_find(const fv_box_outputs *outputs, fv_box_pair *pair)
{
    static const char *const box_words[] = {"box", "loc", "dets", NULL};
    static const char *const score_words[] = {"score", "conf",  "logit", "label",
                                              "cls",   "class", NULL};
    if (!outputs->named &&
        try_pair(only_one_named(outputs, box_words), only_one_named(outputs, score_words), pair))
        return true;
    if (outputs->count != 2)
        return false;
    const fv_box_output *first = outputs->items, *second = first + 1;
    fv_box_pair swapped;
    bool fits = try_pair(first, second, pair), fits_swapped = try_pair(second, first, &swapped);
    /* With four classes both orders fit. */
    if (fits && fits_swapped && !outputs->named) {
        fits = fv_tail_of(second->value).softmax;
        fits_swapped = fv_tail_of(first->value).softmax;
    }
    if (!fits && fits_swapped)
        *pair = swapped;
    return fits || fits_swapped;
}
