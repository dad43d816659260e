/* Fitting a list of labels to a model's classes, where only one of them has a background. */
#include "recipe/labels.h"

#include "base/checked.h"
#include "base/text.h"

#include <string.h>

enum { IMAGENET_CLASSES = 1000 };

bool fv_label_is_background(const char *label)
{
    static const char *const names[] = {"background", "_background_", "__background__", "dummy",
                                        "???",        "none",         "unlabeled",      "n/a",
                                        "no object",  "bg",           "unlabelled",     "void"};
    for (size_t i = 0; i < FV_COUNT_OF(names); i++)
        if (fv_is_word(label, names[i]))
            return true;
    return false;
}

static fv_status add_background(fv_recipe *recipe, fv_setting given, bool leads)
{
    const char **labels = fv_arena_allocate(&recipe->arena, given.count + 1, sizeof *labels);
    if (!labels)
        return FV_ERROR_MEMORY;
    labels[leads ? 0 : given.count] = "background";
    memcpy(labels + leads, given.labels, given.count * sizeof *labels);
    return fv_recipe_set_labels(recipe, labels, given.count + 1, given.origin);
}

static fv_status drop_background(fv_recipe *recipe, fv_setting given)
{
    const char *first = given.labels[0], *last = given.labels[IMAGENET_CLASSES];
    bool leads = fv_label_is_background(first);
    if (!leads && !fv_label_is_background(last))
        return FV_FAIL(FV_ERROR_SHAPE,
                       "the model has 1,000 classes but there are 1,001 labels (from %s), and "
                       "neither the first, '%s', nor the last, '%s', is a background entry",
                       given.origin, first, last);
    fv_log(FV_LOG_NOTE, "1,001 labels for 1,000 classes: the background entry '%s' is left out",
           leads ? first : last);
    return fv_recipe_set_labels(recipe, given.labels + leads, IMAGENET_CLASSES, given.origin);
}

static fv_status refuse_count(fv_setting given, size_t class_count)
{
    return FV_FAIL(FV_ERROR_SHAPE,
                   "the model has %s classes but there are %s labels (from %s), '%s' to '%s'",
                   fv_count_text(class_count).text, fv_count_text(given.count).text, given.origin,
                   given.labels[0], given.labels[given.count - 1]);
}

fv_status fv_recipe_match_labels(fv_recipe *recipe, size_t class_count)
{
    recipe->class_count = class_count;
    fv_setting given = recipe->settings[FV_KEY_LABELS];
    if (!given.text || given.count == class_count)
        return FV_OK;
    if (class_count && given.first_paragraph == class_count) {
        fv_log(FV_LOG_NOTE, "%s: what follows the blank line after %s labels is taken for a remark",
               given.origin, fv_count_text(class_count).text);
        return fv_recipe_set_labels(recipe, given.labels, class_count, given.origin);
    }
    if (given.count == IMAGENET_CLASSES + 1 && class_count == IMAGENET_CLASSES)
        return drop_background(recipe, given);
    if (given.count != IMAGENET_CLASSES || class_count != IMAGENET_CLASSES + 1 ||
        fv_label_is_background(given.labels[0]))
        return refuse_count(given, class_count);
    fv_log(FV_LOG_NOTE, "1,000 labels for 1,001 classes: class 0 is taken to be the background");
    return add_background(recipe, given, true);
}

fv_status fv_recipe_match_object_labels(fv_recipe *recipe, size_t class_count,
                                        fv_background background)
{
    recipe->class_count = class_count;
    fv_setting given = recipe->settings[FV_KEY_LABELS];
    if (!given.text || given.count == class_count)
        return FV_OK;
    bool named = fv_label_is_background(given.labels[0]) && given.count > 1;
    bool leads = background == FV_BACKGROUND_FIRST;
    if (named && !leads && (!class_count || given.count == class_count + 1)) {
        if (strcmp(given.origin, FV_ORIGIN_GUESS) != 0)
            fv_log(FV_LOG_NOTE, "the model has no background class: the label '%s' is left out",
                   given.labels[0]);
        return fv_recipe_set_labels(recipe, given.labels + 1, given.count - 1, given.origin);
    }
    bool lacks_it = leads ? !named : background == FV_BACKGROUND_LAST;
    if (lacks_it && (!class_count || given.count + 1 == class_count))
        return add_background(recipe, given, leads);
    return class_count ? refuse_count(given, class_count) : FV_OK;
}
