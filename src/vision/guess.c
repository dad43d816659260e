/* Making and reporting guesses. */
#include "vision/guess.h"

#include "fovea/image.h"

#include <string.h>

fv_status fv_recipe_combine(const fv_model *model, const fv_recipe *given, fv_recipe **recipe)
{
    FV_TRY(fv_recipe_create(recipe));
    FV_TRY(fv_recipe_merge(*recipe, fv_model_recipe(model)));
    return given ? fv_recipe_merge(*recipe, given) : FV_OK;
}

fv_status fv_recipe_guess(fv_recipe *recipe, fv_key key, const char *value)
{
    if (fv_recipe_has(recipe, key))
        return FV_OK;
    return fv_recipe_set(recipe, fv_recipe_key(key), value, FV_ORIGIN_GUESS);
}

fv_status fv_recipe_default(fv_recipe *recipe, fv_key key, const char *value)
{
    if (fv_recipe_has(recipe, key))
        return FV_OK;
    return fv_recipe_set(recipe, fv_recipe_key(key), value, "default");
}

fv_status fv_recipe_adapt(fv_recipe *recipe, fv_key key, const char *value)
{
    const fv_setting *setting = &recipe->settings[key];
    if (setting->text && (!setting->from_preset || !strcmp(setting->text, value)))
        return FV_OK;
    return fv_recipe_set(recipe, fv_recipe_key(key), value, FV_ORIGIN_GUESS);
}

static bool has_any(const fv_recipe *recipe, fv_key first, fv_key last)
{
    while (first <= last && !fv_recipe_has(recipe, first))
        first++;
    return first <= last;
}

bool fv_recipe_levels_are_open(const fv_recipe *recipe)
{
    return !has_any(recipe, FV_KEY_SCALE, FV_KEY_STD);
}

static fv_status guess_keys(fv_recipe *recipe, const char *preset, fv_key first, fv_key last)
{
    for (fv_key key = first; key <= last; key++) {
        const char *value = fv_preset_value(preset, key);
        if (!value || fv_recipe_has(recipe, key))
            continue;
        FV_TRY(fv_recipe_guess(recipe, key, value));
        recipe->settings[key].from_preset = true;
    }
    return FV_OK;
}

static bool takes_gray(const fv_port *port)
{
    return port && port->rank == 4 && port->dims[1] != 3 && port->dims[3] != 3 &&
           (port->dims[1] == 1 || port->dims[3] == 1);
}

fv_status fv_recipe_guess_preset(fv_recipe *recipe, const fv_model *model, const char *preset)
{
    FV_TRY(guess_keys(recipe, preset, FV_KEY_SIZE, FV_KEY_SIZE));
    if (!has_any(recipe, FV_KEY_FIT, FV_KEY_RESIZE))
        FV_TRY(guess_keys(recipe, preset, FV_KEY_FIT, FV_KEY_RESIZE));
    if (fv_recipe_has(recipe, FV_KEY_FIT) &&
        fv_fit_is_letterbox(recipe->settings[FV_KEY_FIT].choice))
        FV_TRY(guess_keys(recipe, preset, FV_KEY_PAD, FV_KEY_PAD));
    FV_TRY(guess_keys(recipe, preset, FV_KEY_FILTER, FV_KEY_FILTER));
    if (takes_gray(fv_model_input(model, 0)))
        return FV_OK;
    FV_TRY(guess_keys(recipe, preset, FV_KEY_COLOR, FV_KEY_COLOR));
    if (!fv_recipe_levels_are_open(recipe))
        return FV_OK;
    return guess_keys(recipe, preset, FV_KEY_SCALE, FV_KEY_STD);
}

bool fv_recipe_is_like_imagenet(const fv_recipe *recipe)
{
    return fv_recipe_is(recipe, FV_KEY_HEAD, FV_HEAD_CLASSIFY) &&
           !fv_recipe_is(recipe, FV_KEY_COLOR, FV_PIXEL_GRAY);
}

void fv_recipe_report_guesses(const fv_recipe *recipe, const fv_model *model)
{
    fv_phrase before = {0}, after = {0}; /* as one phrase would not hold all keys */
    for (fv_key key = 0; key < FV_KEY_COUNT; key++) {
        const fv_setting *setting = &recipe->settings[key];
        if (setting->text && !strcmp(setting->origin, FV_ORIGIN_GUESS))
            fv_phrase_append(key < FV_KEY_HEAD ? &before : &after, " %s=%s", fv_recipe_key(key),
                             setting->text);
    }
    if (before.text[0] || after.text[0])
        fv_log(FV_LOG_NOTE, "%s: guessed%s%s", fv_model_name(model), before.text, after.text);
}
