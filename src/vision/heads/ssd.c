/* The head for SSD and its kin: one output of scores and one of boxes, with a row in each for every
 * anchor. The boxes are decoded in the graph, or are offsets from `priors`. */
#include "recipe/labels.h"
#include "simd/scalar_math.h"
#include "vision/boxes/input.h"
#include "vision/boxes/priors.h"
#include "vision/boxes/tail.h"
#include "vision/boxes/yolo.h"
#include "vision/guess.h"

static fv_likeness suits(const fv_model *model)
{
    fv_box_outputs outputs;
    fv_box_pair pair;
    bool found =
        !fv_box_outputs_declared(model, NULL, &outputs) && fv_box_pair_find(&outputs, &pair);
    return found ? FV_LIKELY : FV_UNLIKE;
}

/* The number of anchors tells the family. Some YOLOs are exported with two outputs as well. */
static fv_status guess(const fv_model *model, fv_recipe *recipe)
{
    fv_box_outputs outputs;
    fv_box_pair pair;
    FV_TRY(fv_box_outputs_declared(model, recipe, &outputs));
    if (!fv_box_pair_find(&outputs, &pair))
        return FV_OK;
    fv_size size = fv_expected_size(model);
    const char *family = fv_priors_with(pair.rows, size);
    if (!family)
        family = fv_pyramid_with(pair.rows, size).boxes_per_cell ? "yolov8" : "ssdlite";
    return fv_guess_detector_input(recipe, model, family);
}

static fv_box decode_box(const fv_rows *self, const fv_level *level, size_t row,
                         const float *numbers)
{
    (void)level;
    const fv_priors *priors = self->detail;
    const fv_prior *prior = &priors->items[row];
    const double *variances = priors->variances;
    size_t x = self->format.order == FV_BOXES_YXYX, y = !x;
    return fv_box_around(prior->x + numbers[x] * variances[0] * prior->width,
                         prior->y + numbers[y] * variances[0] * prior->height,
                         prior->width * fv_exp(numbers[x + 2] * variances[1]),
                         prior->height * fv_exp(numbers[y + 2] * variances[1]));
}

/* Offsets take either sign, and so hardly ever are the corners of boxes throughout. */
static bool are_corners(const fv_table *boxes, const fv_view *outputs)
{
    size_t proper = 0;
    for (size_t row = 0; row < boxes->rows; row++) {
        float buffer[4];
        const float *box = fv_table_row(boxes, outputs, row, buffer);
        if (box[2] < box[0] || box[3] < box[1])
            return false;
        proper += box[2] > box[0];
    }
    return 2 * proper > boxes->rows;
}

/* A preset's priors give way to a graph that decodes. */
static fv_status tell_raw(const fv_head_setup *setup, const fv_box_pair *pair,
                          const fv_table *boxes, bool has_usual_count, bool *raw)
{
    const fv_recipe *recipe = setup->recipe;
    const fv_setting *priors = &recipe->settings[FV_KEY_PRIORS];
    fv_tail tail = fv_tail_of(pair->boxes->value);
    *raw = priors->text && !priors->from_preset && !tail.exp;
    if (*raw || tail.exp || fv_recipe_has(recipe, FV_KEY_BOX_UNITS))
        return FV_OK;
    *raw = tail.begins_bare;
    if (tail.has_layer || !(priors->text || has_usual_count))
        return FV_OK;
    FV_TRY(fv_table_probe(boxes, setup->network));
    *raw = !are_corners(boxes, setup->network->outputs);
    return FV_OK;
}

static fv_status prepare_raw(fv_arena *arena, const fv_head_setup *setup, const char *usual,
                             fv_rows *self)
{
    fv_recipe *recipe = setup->recipe;
    size_t rows = self->levels->boxes.rows;
    if (usual)
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_PRIORS, usual));
    if (!fv_recipe_has(recipe, FV_KEY_PRIORS))
        return FV_FAIL(
            FV_ERROR_ARGUMENT,
            "the model gives offsets from %s prior boxes, so the recipe must give priors; "
            "if the boxes are decoded, give box-units",
            fv_count_text(rows).text);
    FV_TRY(fv_recipe_refuse(recipe, FV_KEY_BOX_UNITS, "offsets from priors"));
    fv_priors *priors = fv_arena_allocate(arena, 1, sizeof *priors);
    if (!priors)
        return FV_ERROR_MEMORY;
    const fv_setting *setting = &recipe->settings[FV_KEY_PRIORS];
    fv_status status =
        fv_priors_make(arena, setting->text, fv_recipe_size(recipe, FV_KEY_SIZE), priors);
    if (!status && priors->count != rows)
        status = FV_FAIL(FV_ERROR_SHAPE, "they are %s at %s, but the model has %s boxes",
                         fv_count_text(priors->count).text, recipe->settings[FV_KEY_SIZE].text,
                         fv_count_text(rows).text);
    if (status)
        fv_error_prefix("priors (from %s)", setting->origin);
    self->detail = priors;
    self->decode_box = decode_box;
    self->format.order = recipe->settings[FV_KEY_BOXES].choice;
    return status;
}

static fv_status prepare_decoded(const fv_head_setup *setup, fv_rows *self)
{
    fv_recipe *recipe = setup->recipe;
    FV_TRY(fv_recipe_refuse(recipe, FV_KEY_PRIORS, "boxes that the graph has decoded"));
    if (!fv_recipe_has(recipe, FV_KEY_BOX_UNITS)) {
        FV_TRY(fv_table_probe(&self->levels->boxes, setup->network));
        FV_TRY(fv_box_units_guess(setup, &self->levels->boxes));
    }
    FV_TRY(fv_recipe_guess(recipe, FV_KEY_BOXES, "xyxy"));
    return fv_box_format_read(recipe, "xyxy", "fractions", &self->format);
}

/* A softmax needs a class for "nothing". Sigmoids do not, though TensorFlow's SSDs keep one. */
static fv_status guess_background(fv_recipe *recipe, const fv_box_pair *pair)
{
    size_t classes = (size_t)pair->classes, label_count = fv_recipe_label_count(recipe);
    bool has_one = !fv_tail_of(pair->scores->value).sigmoid || classes == 91;
    if (label_count == classes && fv_label_is_background(fv_recipe_label(recipe, classes - 1)) &&
        !fv_label_is_background(fv_recipe_label(recipe, 0)))
        return fv_recipe_guess(recipe, FV_KEY_BACKGROUND, "last");
    if (label_count == classes && !fv_tail_of(pair->scores->value).softmax)
        has_one = fv_label_is_background(fv_recipe_label(recipe, 0));
    else if (label_count)
        has_one |= label_count + 1 == classes;
    else
        has_one &= classes != 80;
    return fv_recipe_guess(recipe, FV_KEY_BACKGROUND, has_one && classes > 1 ? "first" : "none");
}

/* Its authors' thresholds, and its one class. */
static fv_status adopt_ultraface(fv_recipe *recipe)
{
    FV_TRY(fv_recipe_default(recipe, FV_KEY_CONFIDENCE,
                             fv_preset_value("ultraface", FV_KEY_CONFIDENCE)));
    FV_TRY(fv_recipe_default(recipe, FV_KEY_IOU, fv_preset_value("ultraface", FV_KEY_IOU)));
    if (fv_recipe_has(recipe, FV_KEY_LABELS))
        return FV_OK;
    FV_TRY(
        fv_recipe_set_labels(recipe, (const char *[]){"background", "face"}, 2, FV_ORIGIN_GUESS));
    recipe->settings[FV_KEY_LABELS].text = "face";
    return FV_OK;
}

static fv_status create(fv_arena *arena, const fv_head_setup *setup, void **state)
{
    fv_box_outputs outputs;
    fv_box_pair pair;
    FV_TRY(fv_box_outputs_planned(setup, &outputs));
    if (!fv_box_pair_find(&outputs, &pair))
        return fv_refuse_box_outputs(setup, "boxes [batch, N, 4] and scores [batch, N, classes], "
                                            "which `outputs` can name in that order");
    fv_rows *self;
    FV_TRY(fv_rows_create(arena, 1, &self));
    *state = self;
    *self->levels = fv_level_of_pair(&pair);

    fv_recipe *recipe = setup->recipe;
    const char *usual = fv_priors_with(pair.rows, fv_recipe_size(recipe, FV_KEY_SIZE));
    bool raw;
    FV_TRY(tell_raw(setup, &pair, &self->levels->boxes, usual != NULL, &raw));
    FV_TRY(raw ? prepare_raw(arena, setup, usual, self) : prepare_decoded(setup, self));
    if (usual && !strcmp(usual, "ultraface") && pair.classes == 2)
        FV_TRY(adopt_ultraface(recipe));
    FV_TRY(fv_scores_tell(setup, &self->levels->scores));
    FV_TRY(guess_background(recipe, &pair));
    self->squash = fv_squash_of(recipe);
    return fv_box_rules_read(arena, setup, (size_t)pair.classes, &self->rules);
}

const fv_head fv_ssd_head = {
    .name = "ssd",
    .task = FV_TASK_DETECT,
    .takes = {FV_ROWS_KEYS, FV_FORMAT_KEYS, [FV_KEY_SCORES] = true, [FV_KEY_BACKGROUND] = true,
              [FV_KEY_PRIORS] = true},
    .suits = suits,
    .guess = guess,
    .create = create,
    .decode = fv_rows_decode,
    .decode_on_gpu = fv_rows_decode_on_gpu,
    .join = fv_boxes_join,
};
