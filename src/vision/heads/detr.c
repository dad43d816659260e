/* The head for DETR and its kin: a box in fractions and the classes' scores for each query, with no
 * need for suppression. DETR has a softmax whose last class is "no object". Deformable DETR and
 * RT-DETR have sigmoids, and rank every pair of a query and a class. */
#include "recipe/labels.h"
#include "vision/boxes/edits.h"
#include "vision/boxes/input.h"
#include "vision/boxes/rows.h"
#include "vision/boxes/tail.h"
#include "vision/guess.h"
#include "vision/maps/clues.h"

enum { MAX_QUERIES = 1000, COCO_CLASSES = 80, COCO_IDS = 91 };

/* Ultralytics joins the boxes and the scores. */
static const fv_box_output *find_joined(const fv_box_outputs *outputs)
{
    const fv_shape *shape = &outputs->items->shape;
    return outputs->count == 1 && shape->rank == 3 && shape->dims[2] > 4 ? outputs->items : NULL;
}

static bool is_usual_count(int64_t queries)
{
    return queries == 100 || queries == 300 || queries == 900;
}

static fv_likeness joined_likeness(const fv_box_output *output)
{
    int64_t queries = output->shape.dims[1];
    fv_joined_scores joined = fv_joined_scores_of(output->value);
    if (joined.before == 1 && !joined.after && fv_tail_of(output->value).begins_squashed)
        return queries <= MAX_QUERIES ? FV_CERTAIN : FV_UNLIKE;
    return is_usual_count(queries) && output->shape.dims[2] == 4 + COCO_CLASSES ? FV_POSSIBLE
                                                                                : FV_UNLIKE;
}

static fv_likeness suits(const fv_model *model)
{
    static const char *const names[] = {"pred_boxes", NULL}, *const ssd_names[] = {"score", "conf",
                                                                                   NULL};
    fv_box_outputs outputs;
    fv_box_pair pair;
    if (fv_box_outputs_declared(model, NULL, &outputs))
        return FV_UNLIKE;
    if (find_joined(&outputs))
        return joined_likeness(outputs.items);
    if (!fv_box_pair_find(&outputs, &pair) || pair.rows > MAX_QUERIES)
        return FV_UNLIKE;
    bool is_like = fv_name_has(pair.boxes->name, names) ||
                   fv_tail_of(pair.boxes->value).begins_squashed ||
                   (is_usual_count(pair.rows) && !fv_name_has(pair.scores->name, ssd_names));
    return is_like ? FV_CERTAIN : FV_UNLIKE;
}

/* RT-DETR does not normalise its input. It samples features and picks its queries, as do DINO and
 * RF-DETR, but those take a mask or have a transformer for a backbone. */
static fv_status guess(const fv_model *model, fv_recipe *recipe)
{
    fv_box_outputs outputs;
    fv_box_pair pair = {0};
    FV_TRY(fv_box_outputs_declared(model, recipe, &outputs));
    fv_box_pair_find(&outputs, &pair);
    bool picks = fv_model_has_operator(model, "GridSample") &&
                 fv_model_has_operator(model, "TopK") && fv_model_has_operator(model, "MaxPool") &&
                 !fv_model_takes(model, "pixel_mask");
    bool is_real_time = find_joined(&outputs) || pair.classes == COCO_CLASSES ||
                        (picks && pair.classes != COCO_IDS);
    return fv_guess_detector_input(recipe, model, is_real_time ? "rt-detr" : "detr");
}

/* In a blank picture a softmax's "no object" wins with a positive logit, and sigmoids are all low.
 */
static fv_status mostly_last_wins(const fv_head_setup *setup, const fv_table *scores, bool *wins)
{
    FV_TRY(fv_table_probe(scores, setup->network));
    const fv_view *outputs = setup->network->outputs;
    bool are_logits = fv_recipe_is(setup->recipe, FV_KEY_SCORES, FV_SCORES_LOGITS);
    size_t count = 0;
    for (size_t row = 0; row < scores->rows; row++) {
        fv_table query = fv_table_rows(*scores, row, 1);
        float last = fv_table_at(scores, outputs, row, scores->columns - 1), peak;
        fv_table_peaks(&query, outputs, &peak);
        count += last == peak && last > (are_logits ? 0 : 0.5F);
    }
    *wins = 2 * count > scores->rows;
    return FV_OK;
}

static fv_status guess_background(const fv_head_setup *setup, const fv_table *scores)
{
    fv_recipe *recipe = setup->recipe;
    size_t classes = scores->columns, label_count = fv_recipe_label_count(recipe);
    bool has_one = classes == COCO_IDS + 1 || (label_count && label_count + 1 == classes);
    if (fv_recipe_has(recipe, FV_KEY_BACKGROUND))
        return FV_OK;
    if (label_count == classes)
        has_one = fv_label_is_background(fv_recipe_label(recipe, classes - 1));
    if (!has_one && classes > 1)
        FV_TRY(mostly_last_wins(setup, scores, &has_one));
    return fv_recipe_guess(recipe, FV_KEY_BACKGROUND, has_one ? "last" : "none");
}

static fv_status create(fv_arena *arena, const fv_head_setup *setup, void **state)
{
    fv_box_outputs outputs;
    fv_box_pair pair;
    FV_TRY(fv_box_outputs_planned(setup, &outputs));
    const fv_box_output *joined = find_joined(&outputs);
    if (!joined && !fv_box_pair_find(&outputs, &pair))
        return fv_refuse_box_outputs(
            setup,
            "boxes [batch, queries, 4] and logits [batch, queries, classes], or both in one");
    fv_rows *self;
    FV_TRY(fv_rows_create(arena, 1, &self));
    *state = self;
    size_t columns = joined ? (size_t)joined->shape.dims[2] : 0;
    *self->levels = joined
                        ? fv_level_of_table(fv_table_of(joined, columns, false), false, columns - 4)
                        : fv_level_of_pair(&pair);

    fv_recipe *recipe = setup->recipe;
    const fv_table *scores = &self->levels->scores;
    FV_TRY(fv_box_format_read(recipe, "cxcywh", "fractions", &self->format));
    if (!joined && fv_tail_of(pair.scores->value).begins_bare)
        FV_TRY(fv_recipe_default(recipe, FV_KEY_SCORES, "logits"));
    FV_TRY(fv_scores_tell(setup, scores));
    FV_TRY(guess_background(setup, scores));
    self->squash = fv_squash_of(recipe);
    if (self->squash == FV_SQUASH_SIGMOID)
        FV_TRY(fv_recipe_default(recipe, FV_KEY_MULTI_LABEL, "yes"));
    FV_TRY(fv_box_rules_spare_nms(setup));
    return fv_box_rules_read(arena, setup, scores->columns, &self->rules);
}

const fv_head fv_detr_head = {
    .name = "detr",
    .task = FV_TASK_DETECT,
    .takes = {FV_ROWS_KEYS, FV_FORMAT_KEYS, [FV_KEY_SCORES] = true, [FV_KEY_BACKGROUND] = true},
    .suits = suits,
    .guess = guess,
    .edit = fv_edit_inputs,
    .create = create,
    .decode = fv_rows_decode,
    .decode_on_gpu = fv_rows_decode_on_gpu,
    .join = fv_boxes_join,
};
