/* Published means come in two units, 0..1 and 0..255. Mixing them gives plausible wrong answers, so
 * the scale is chosen to suit the mean, and numbers that cannot belong together are caught. */
#include "vision/levels.h"

#include "fovea/image.h"
#include "vision/guess.h"
#include "vision/maps/clues.h"

#include <math.h>
#include <string.h>

/* Networks take values from black to white that span about 1 to 255. */
static const double least_span = 0.1, greatest_span = 300;

static double magnitude(const fv_recipe *recipe, fv_key key)
{
    const double *numbers = recipe->settings[key].numbers;
    return fmax(fabs(numbers[0]), fmax(fabs(numbers[1]), fabs(numbers[2])));
}

static fv_status resolve_raw(fv_recipe *recipe, fv_type type)
{
    static const struct {
        fv_key key;
        const char *value;
    } raw[] = {{FV_KEY_SCALE, "1"}, {FV_KEY_MEAN, "0"}, {FV_KEY_STD, "1"}};
    for (size_t i = 0; i < FV_COUNT_OF(raw); i++) {
        fv_key key = raw[i].key;
        FV_TRY(fv_recipe_adapt(recipe, key, raw[i].value));
        const double *numbers = recipe->settings[key].numbers;
        double neutral = key != FV_KEY_MEAN;
        if (numbers[0] != neutral || numbers[1] != neutral || numbers[2] != neutral)
            return FV_FAIL(FV_ERROR_ARGUMENT,
                           "an input of %s takes pixels as they are, not with %s",
                           fv_type_name(type), fv_recipe_cite(recipe, key).text);
    }
    return FV_OK;
}

static fv_status guess_levels(fv_recipe *recipe)
{
    bool open = fv_recipe_levels_are_open(recipe);
    if (open && fv_recipe_is_like_imagenet(recipe)) {
        bool bgr = fv_recipe_is(recipe, FV_KEY_COLOR, FV_PIXEL_BGR);
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_MEAN, bgr ? FV_IMAGENET_BGR_MEAN : FV_IMAGENET_MEAN));
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_STD, bgr ? FV_IMAGENET_BGR_STD : FV_IMAGENET_STD));
    }
    FV_TRY(fv_recipe_guess(recipe, FV_KEY_MEAN, "0"));
    FV_TRY(fv_recipe_guess(recipe, FV_KEY_STD, "1"));
    bool in_pixels = magnitude(recipe, FV_KEY_MEAN) > 1 || magnitude(recipe, FV_KEY_STD) > 1;
    return fv_recipe_guess(recipe, FV_KEY_SCALE, in_pixels ? "1" : "1/255");
}

static fv_status check_units(const fv_recipe *recipe)
{
    double white = UINT8_MAX * magnitude(recipe, FV_KEY_SCALE);
    if (magnitude(recipe, FV_KEY_MEAN) > 2 * white)
        return FV_FAIL(FV_ERROR_ARGUMENT,
                       "%s is far outside 0..%s, where %s puts the pixels; a mean and std in "
                       "0..255 need scale 1",
                       fv_recipe_cite(recipe, FV_KEY_MEAN).text, fv_float_text((float)white).text,
                       fv_recipe_cite(recipe, FV_KEY_SCALE).text);
    double span = white / magnitude(recipe, FV_KEY_STD);
    if (span < least_span || span > greatest_span)
        fv_log(FV_LOG_WARNING, "%s and %s look like different units: black and white are %s apart",
               fv_recipe_cite(recipe, FV_KEY_SCALE).text, fv_recipe_cite(recipe, FV_KEY_STD).text,
               fv_float_text((float)span).text);
    return FV_OK;
}

static fv_status check_channels(const fv_recipe *recipe, fv_key key)
{
    const double *numbers = recipe->settings[key].numbers;
    if (fv_recipe_is(recipe, FV_KEY_COLOR, FV_PIXEL_GRAY) &&
        (numbers[1] != numbers[0] || numbers[2] != numbers[0]))
        return FV_FAIL(FV_ERROR_ARGUMENT, "%s has three channels, but %s has one",
                       fv_recipe_cite(recipe, key).text, fv_recipe_cite(recipe, FV_KEY_COLOR).text);
    return FV_OK;
}

/* That of the DequantizeLinear which reads an input, perhaps after it is moved about. */
static bool find_encoding(const fv_value *input, fv_units *found)
{
    for (const fv_use *use = input->uses; use && !use->slot; use = use->node->outputs[0]->uses) {
        const fv_node *node = use->node;
        if (fv_node_is(node, "DequantizeLinear"))
            return fv_node_units(node, found) && found->scale > 0;
        if (!fv_node_is(node, "Pad") && !fv_node_is(node, "Transpose") &&
            !fv_node_is(node, "Slice"))
            break;
    }
    return false;
}

static bool is_given(const fv_recipe *recipe, fv_key key)
{
    const fv_setting *setting = &recipe->settings[key];
    return setting->text && !setting->from_preset && strcmp(setting->origin, FV_ORIGIN_GUESS) != 0;
}

/* A quantised input's range is usually that of the pixels, so it takes them raw. But a recipe that
 * gives its own numbers describes the values that the integers stand for. */
fv_status fv_levels_resolve(fv_recipe *recipe, fv_type type, const fv_value *input,
                            fv_levels *levels)
{
    bool given = is_given(recipe, FV_KEY_SCALE) || is_given(recipe, FV_KEY_MEAN) ||
                 is_given(recipe, FV_KEY_STD);
    fv_units integers = {.scale = 1};
    bool raw = !fv_type_is_float(type) && !(given && input && find_encoding(input, &integers));
    FV_TRY(raw ? resolve_raw(recipe, type) : guess_levels(recipe));
    FV_TRY(check_units(recipe));
    FV_TRY(check_channels(recipe, FV_KEY_MEAN));
    FV_TRY(check_channels(recipe, FV_KEY_STD));
    FV_TRY(check_channels(recipe, FV_KEY_PAD));
    const fv_setting *settings = recipe->settings;
    *levels = (fv_levels){raw, settings[FV_KEY_SCALE].numbers[0]};
    for (size_t channel = 0; channel < FV_COUNT_OF(levels->mean); channel++) {
        double deviation = settings[FV_KEY_STD].numbers[channel] * integers.scale;
        levels->deviation[channel] = (float)deviation;
        levels->mean[channel] =
            (float)(settings[FV_KEY_MEAN].numbers[channel] - integers.zero_point * deviation);
        levels->pad[channel] = (float)settings[FV_KEY_PAD].numbers[channel];
    }
    return FV_OK;
}
