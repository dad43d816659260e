/* Sizes and guesses for a detector's input. */
#include "vision/boxes/input.h"

#include "vision/guess.h"
#include "vision/maps/clues.h"

fv_size fv_expected_size(const fv_model *model)
{
    fv_size size = fv_model_declared_input(model).size;
    return size.width > 0 && size.height > 0 ? size
                                             : fv_recipe_size(fv_model_recipe(model), FV_KEY_SIZE);
}

fv_status fv_guess_detector_input(fv_recipe *recipe, const fv_model *model, const char *preset)
{
    fv_pixel_range range = fv_model_pixel_range(model);
    /* In a family that takes bytes, arithmetic on the input is more likely a first batch norm. */
    bool takes_bytes = !strcmp(fv_preset_value(preset, FV_KEY_SCALE), "1");
    bool is_open = fv_recipe_levels_are_open(recipe);
    if (is_open && (range == FV_RANGE_BYTE || (range == FV_RANGE_UNIT && !takes_bytes))) {
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_SCALE, range == FV_RANGE_BYTE ? "1" : "1/255"));
        recipe->settings[FV_KEY_SCALE].from_preset = true; /* so it gives way to an integer input */
    }
    return fv_recipe_guess_preset(recipe, model, preset);
}
