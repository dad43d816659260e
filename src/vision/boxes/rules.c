/* Reading a recipe's thresholds, labels and class filter. */
#include "vision/boxes/rules.h"

#include "recipe/labels.h"
#include "recipe/list.h"
#include "vision/guess.h"

#include <string.h>

enum { DEFAULT_RESULTS = 300 };

fv_status fv_recipe_refuse(fv_recipe *recipe, fv_key key, const char *with)
{
    if (recipe->settings[key].from_preset)
        recipe->settings[key] = (fv_setting){0};
    if (!fv_recipe_has(recipe, key))
        return FV_OK;
    return FV_FAIL(FV_ERROR_ARGUMENT, "%s has no meaning with %s", fv_recipe_cite(recipe, key).text,
                   with);
}

static bool is_from_user(const fv_head_setup *setup, fv_key key)
{
    const fv_setting *setting = &setup->recipe->settings[key];
    const fv_setting *own = &fv_model_recipe(setup->model)->settings[key];
    return setting->text && !setting->from_preset &&
           (!own->text || strcmp(own->origin, setting->origin) != 0);
}

fv_status fv_box_rules_spare_nms(const fv_head_setup *setup)
{
    bool asked =
        is_from_user(setup, FV_KEY_IOU) || fv_recipe_is(setup->recipe, FV_KEY_AGNOSTIC, FV_YES);
    return asked ? FV_OK : fv_recipe_default(setup->recipe, FV_KEY_NMS, "none");
}

/* The numbers of classes that hardly any other data set has. */
static const char *likely_labels(size_t class_count, fv_background background)
{
    static const struct {
        size_t class_count;
        fv_background background;
        const char *name;
    } lists[] = {
        {80, FV_BACKGROUND_NONE, "coco"},   {81, FV_BACKGROUND_FIRST, "coco"},
        {81, FV_BACKGROUND_LAST, "coco"},   {90, FV_BACKGROUND_NONE, "coco91"},
        {91, FV_BACKGROUND_NONE, "coco91"}, {91, FV_BACKGROUND_FIRST, "coco91"},
        {92, FV_BACKGROUND_LAST, "coco91"}, {21, FV_BACKGROUND_FIRST, "voc"},
    };
    for (size_t i = 0; i < FV_COUNT_OF(lists); i++)
        if (lists[i].class_count == class_count && lists[i].background == background)
            return lists[i].name;
    return NULL;
}

static fv_status settle_labels(fv_recipe *recipe, size_t class_count, fv_background background)
{
    const char *guessed =
        fv_recipe_has(recipe, FV_KEY_LABELS) ? NULL : likely_labels(class_count, background);
    if (guessed)
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_LABELS, guessed));
    FV_TRY(fv_recipe_match_object_labels(recipe, class_count, background));
    /* The note on guesses then names the list, and not its length. */
    if (guessed)
        recipe->settings[FV_KEY_LABELS].text = guessed;
    return FV_OK;
}

static int folded(char letter)
{
    return letter == '_' ? ' ' : fv_lower_case(letter);
}

static bool is_same_label(const char *a, const char *b)
{
    for (; *a && folded(*a) == folded(*b); a++)
        b++;
    return !*a && !*b;
}

static fv_status want_index(const fv_box_rules *rules, int64_t index, bool *wanted)
{
    if (index < (int64_t)rules->first_class || index >= (int64_t)rules->end_class)
        return FV_FAIL(FV_ERROR_ARGUMENT, "there is no class %lld; objects are of %zu to %zu",
                       (long long)index, rules->first_class, rules->end_class - 1);
    wanted[index] = true;
    return FV_OK;
}

/* A label wins over an index, for the models that read digits. */
static fv_status want_class(const fv_box_rules *rules, fv_listed item, bool *wanted)
{
    const char *name = item.name;
    size_t label_count = item.is_number ? 0 : fv_recipe_label_count(rules->recipe), found = 0;
    for (size_t i = rules->first_class; i < rules->end_class && i < label_count; i++) {
        bool is_named = is_same_label(name, fv_recipe_label(rules->recipe, i));
        wanted[i] |= is_named;
        found += is_named;
    }
    if (found)
        return FV_OK;
    const char *rest = name;
    int64_t index;
    if (fv_parse_integer(&rest, &index) && !*rest)
        return want_index(rules, index, wanted);
    return FV_FAIL(FV_ERROR_ARGUMENT, "no class has the label '%s'%s", name,
                   label_count ? "" : "; the recipe has no labels, so give those or an index");
}

static fv_status read_classes(fv_arena *arena, fv_box_rules *rules)
{
    fv_name_list list;
    FV_TRY(fv_recipe_list(arena, rules->recipe, FV_KEY_CLASSES, &list));
    bool *wanted = fv_arena_allocate(arena, rules->end_class, sizeof *wanted);
    if (!wanted)
        return FV_ERROR_MEMORY;
    rules->wanted = wanted;
    fv_status status = FV_OK;
    for (size_t i = 0; i < list.count && !status; i++)
        status = want_class(rules, list.items[i], wanted);
    if (status)
        fv_error_prefix("%s", fv_recipe_cite(rules->recipe, FV_KEY_CLASSES).text);
    return status;
}

static fv_status settle_thresholds(const fv_head_setup *setup)
{
    fv_recipe *recipe = setup->recipe;
    FV_TRY(fv_recipe_default(recipe, FV_KEY_CONFIDENCE, "0.25"));
    /* Tiles are joined by overlap in any case. */
    if (fv_recipe_is(recipe, FV_KEY_NMS, FV_NMS_NONE) && !fv_recipe_has(recipe, FV_KEY_TILE)) {
        fv_key unused = is_from_user(setup, FV_KEY_IOU) ? FV_KEY_IOU : FV_KEY_AGNOSTIC;
        if (is_from_user(setup, unused))
            return fv_recipe_refuse(recipe, unused, fv_recipe_cite(recipe, FV_KEY_NMS).text);
    }
    FV_TRY(fv_recipe_default(recipe, FV_KEY_IOU, "0.45"));
    FV_TRY(fv_recipe_default(recipe, FV_KEY_NMS, "greedy"));
    if (fv_recipe_is(recipe, FV_KEY_NMS, FV_NMS_DIOU))
        return fv_recipe_default(recipe, FV_KEY_NMS_BETA, "0.6");
    if (is_from_user(setup, FV_KEY_NMS_BETA))
        return fv_recipe_refuse(recipe, FV_KEY_NMS_BETA, fv_recipe_cite(recipe, FV_KEY_NMS).text);
    return FV_OK;
}

fv_status fv_box_rules_read(fv_arena *arena, const fv_head_setup *setup, size_t class_count,
                            fv_box_rules *rules)
{
    fv_recipe *recipe = setup->recipe;
    const fv_setting *settings = recipe->settings;
    fv_background background = settings[FV_KEY_BACKGROUND].choice;
    if (class_count > FV_MAX_CLASSES)
        return FV_FAIL(FV_ERROR_LIMIT, "the model has %s classes; the limit is %s",
                       fv_count_text(class_count).text, fv_count_text(FV_MAX_CLASSES).text);
    if (class_count == 1 && background != FV_BACKGROUND_NONE)
        return FV_FAIL(FV_ERROR_SHAPE, "%s leaves no class, as the model has only one",
                       fv_recipe_cite(recipe, FV_KEY_BACKGROUND).text);
    if (!class_count && background == FV_BACKGROUND_LAST)
        return FV_FAIL(FV_ERROR_SHAPE,
                       "%s needs the number of classes, which the model does not show",
                       fv_recipe_cite(recipe, FV_KEY_BACKGROUND).text);
    FV_TRY(settle_labels(recipe, class_count, background));
    FV_TRY(settle_thresholds(setup));
    *rules = (fv_box_rules){
        .recipe = recipe,
        .first_class = background == FV_BACKGROUND_FIRST,
        .end_class =
            class_count ? class_count - (background == FV_BACKGROUND_LAST) : FV_MAX_CLASSES,
        .confidence = (float)settings[FV_KEY_CONFIDENCE].numbers[0],
        .iou = (float)settings[FV_KEY_IOU].numbers[0],
        .beta = (float)settings[FV_KEY_NMS_BETA].numbers[0],
        .nms = settings[FV_KEY_NMS].choice,
        .agnostic = fv_recipe_is(recipe, FV_KEY_AGNOSTIC, FV_YES),
        .multi_label = fv_recipe_is(recipe, FV_KEY_MULTI_LABEL, FV_YES),
        .max_results = setup->max_results ? setup->max_results : DEFAULT_RESULTS,
    };
    return fv_recipe_has(recipe, FV_KEY_CLASSES) ? read_classes(arena, rules) : FV_OK;
}
