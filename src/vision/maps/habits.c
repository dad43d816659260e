/* Turns a family's habits into guesses for the keys that are open. */
#include "vision/maps/habits.h"

#include "graph/attribute.h"
#include "vision/guess.h"
#include "vision/maps/clues.h"

static const struct {
    const char *scale, *mean, *deviation;
} levels[] = {
    [FV_LEVELS_IMAGENET] = {"1/255", FV_IMAGENET_MEAN, FV_IMAGENET_STD},
    [FV_LEVELS_SIGNED] = {"1", "127.5", "127.5"},
    [FV_LEVELS_UNIT] = {"1/255", "0", "1"},
    [FV_LEVELS_BYTE] = {"1", "0", "1"},
};

/* A transformer's first layer cuts the picture into patches, often of 14 pixels. */
static fv_status guess_size(const fv_model *model, int64_t side, fv_recipe *recipe)
{
    fv_size size = fv_model_declared_input(model).size;
    if (size.width > 0 || size.height > 0)
        return FV_OK;
    const fv_attribute *strides = fv_node_attribute(fv_first_layer(model), "strides");
    int64_t patch = strides && strides->count ? strides->ints[0] : 1;
    if (patch > 1 && patch < side)
        side += (patch - side % patch) % patch;
    fv_phrase text = {0};
    fv_phrase_append(&text, "%zu", (size_t)side);
    return fv_recipe_guess(recipe, FV_KEY_SIZE, text.text);
}

static fv_level_habit choose_levels(const fv_model *model, fv_level_habit usual,
                                    const fv_recipe *recipe)
{
    fv_pixel_range range = fv_model_pixel_range(model);
    if (range != FV_RANGE_UNKNOWN)
        return range == FV_RANGE_BYTE ? FV_LEVELS_BYTE : FV_LEVELS_UNIT;
    bool gray = fv_model_declared_input(model).channels == 1 ||
                fv_recipe_is(recipe, FV_KEY_COLOR, FV_PIXEL_GRAY);
    return gray && usual == FV_LEVELS_IMAGENET ? FV_LEVELS_UNIT : usual;
}

static fv_status guess_levels(const fv_model *model, fv_level_habit usual, fv_recipe *recipe)
{
    /* Integer inputs take raw pixels, and numbers from two sources would not belong together. */
    if (!fv_type_is_float(fv_model_input(model, 0)->type) || !fv_recipe_levels_are_open(recipe))
        return FV_OK;
    fv_level_habit habit = choose_levels(model, usual, recipe);
    if (habit == FV_LEVELS_IMAGENET && fv_recipe_is(recipe, FV_KEY_COLOR, FV_PIXEL_BGR)) {
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_MEAN, FV_IMAGENET_BGR_MEAN));
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_STD, FV_IMAGENET_BGR_STD));
    }
    FV_TRY(fv_recipe_guess(recipe, FV_KEY_SCALE, levels[habit].scale));
    FV_TRY(fv_recipe_guess(recipe, FV_KEY_MEAN, levels[habit].mean));
    return fv_recipe_guess(recipe, FV_KEY_STD, levels[habit].deviation);
}

fv_status fv_habits_guess(const fv_model *model, fv_habits habits, fv_recipe *recipe)
{
    /* A graph without a layer was never trained, and so is of no family. */
    if (!fv_model_input_count(model) || !fv_first_layer(model))
        return FV_OK;
    FV_TRY(guess_size(model, habits.side, recipe));
    if (habits.filter)
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_FILTER, habits.filter));
    /* A converter adds that swap so that OpenCV's pictures fit. Keras, with the channels last,
     * swaps the other way. */
    if (fv_model_reverses_channels(model) && !fv_model_declared_input(model).channels_last)
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_COLOR, "bgr"));
    return guess_levels(model, habits.levels, recipe);
}
