/* What an IR file says of its own preprocessing and labels. */
#include "recipe/recipe.h"

#include "base/text.h"
#include "formats/openvino/import.h"

#include <string.h>

static const char info_origin[] = "the model's rt_info";
static const char options_origin[] = "the model's conversion options";

/* The text of <name value="..."/>; empty if there is none. */
static const char *value_of(const fv_xml *section, const char *name)
{
    return fv_xml_attribute(fv_xml_child(section, name), "value", "");
}

static bool is_set(const fv_xml *section, const char *name)
{
    const char *text = value_of(section, name);
    return fv_is_word(text, "true") || fv_is_word(text, "yes") || !strcmp(text, "1");
}

static bool has_numbers(const fv_xml *section, const char *name)
{
    return strpbrk(value_of(section, name), "0123456789");
}

static fv_status set_values(fv_recipe *recipe, const char *scale, const char *mean,
                            const char *deviation, const char *origin)
{
    FV_TRY(fv_recipe_set(recipe, "scale", scale, origin));
    FV_TRY(fv_recipe_set(recipe, "mean", mean, origin));
    return fv_recipe_set(recipe, "std", deviation, origin);
}

/* Model Optimizer builds its mean, scale and channel swap into the graph, which then takes the raw
 * pixels. The swap is there to let a network of RGB take BGR, which Caffe's networks do anyway. */
static fv_status read_conversion_options(const fv_xml *options, fv_recipe *recipe)
{
    bool from_caffe = !strcmp(value_of(options, "framework"), "caffe");
    if (from_caffe != is_set(options, "reverse_input_channels"))
        FV_TRY(fv_recipe_set(recipe, "color", "bgr", options_origin));
    if (from_caffe || has_numbers(options, "mean_values") || has_numbers(options, "scale_values") ||
        has_numbers(options, "scale"))
        return set_values(recipe, "1", "0", "1", options_origin);
    return FV_OK;
}

/* "1 2 3" or "[1, 2, 3]" as "1,2,3". NULL if memory runs out. */
static const char *number_list(fv_arena *arena, const char *text, const char *otherwise)
{
    static const char gaps[] = " ,[]()";
    char *list = fv_arena_string(arena, text), *end = list;
    if (!list)
        return NULL;
    while (*(text += strspn(text, gaps))) {
        if (end > list)
            *end++ = ',';
        while (*text && !strchr(gaps, *text))
            *end++ = *text++;
    }
    *end = '\0';
    return *list ? list : otherwise;
}

/* These are for a caller that holds BGR bytes. The graph does none of it. */
static fv_status read_pixel_advice(fv_arena *arena, const fv_xml *info, fv_recipe *recipe)
{
    if (fv_xml_child(info, "reverse_input_channels"))
        FV_TRY(fv_recipe_set(recipe, "color",
                             is_set(info, "reverse_input_channels") ? "rgb" : "bgr", info_origin));
    if (!has_numbers(info, "mean_values") && !has_numbers(info, "scale_values"))
        return FV_OK;
    const char *mean = number_list(arena, value_of(info, "mean_values"), "0");
    const char *deviation = number_list(arena, value_of(info, "scale_values"), "1");
    if (!mean || !deviation)
        return FV_ERROR_MEMORY;
    return set_values(recipe, "1", mean, deviation, info_origin);
}

static fv_status read_fit(const fv_xml *info, bool is_classifier, fv_recipe *recipe)
{
    const char *resize = value_of(info, "resize_type");
    if (!strcmp(resize, "standard") || !strcmp(resize, "crop"))
        return fv_recipe_set(recipe, "fit", *resize == 'c' ? "crop" : "stretch", info_origin);
    /* Ultralytics writes its detectors' letterbox and threshold into its classifiers too. */
    if (is_classifier)
        return FV_OK;
    if (has_numbers(info, "iou_threshold"))
        FV_TRY(fv_recipe_set(recipe, "iou", value_of(info, "iou_threshold"), info_origin));
    if (strcmp(resize, "fit_to_window_letterbox") != 0)
        return FV_OK;
    FV_TRY(fv_recipe_set(recipe, "fit", "letterbox", info_origin));
    return fv_recipe_set(recipe, "pad",
                         has_numbers(info, "pad_value") ? value_of(info, "pad_value") : "0",
                         info_origin);
}

static fv_status read_labels(fv_arena *arena, const char *text, fv_recipe *recipe)
{
    const char **labels = NULL;
    size_t count = 0;
    for (size_t length; *(text += strspn(text, " ")); text += length, count++) {
        length = strcspn(text, " ");
        labels = fv_arena_extend(arena, labels, count, sizeof *labels);
        if (!labels)
            return FV_ERROR_MEMORY;
        labels[count] = fv_arena_substring(arena, text, length);
        if (!labels[count])
            return FV_ERROR_MEMORY;
    }
    return count ? fv_recipe_set_labels(recipe, labels, count, info_origin) : FV_OK;
}

static fv_status read_layout(const fv_ir_tensor *input, fv_recipe *recipe)
{
    const fv_xml *entry = fv_xml_child(fv_xml_child(input->element, "rt_info"), "attribute");
    for (; entry; entry = fv_xml_next(entry)) {
        const char *layout = fv_xml_attribute(entry, "layout", "");
        if (!strcmp(layout, "[N,C,H,W]") || !strcmp(layout, "[N,H,W,C]"))
            return fv_recipe_set(recipe, "layout", layout[3] == 'C' ? "nchw" : "nhwc", info_origin);
    }
    return FV_OK;
}

static fv_status read_recipe(fv_arena *arena, const fv_xml *net, const fv_ir_network *network,
                             fv_recipe *recipe)
{
    const fv_ir_tensor *picture = NULL;
    bool is_classifier = true;
    for (const fv_ir_node *node = network->nodes; node < network->nodes + network->count; node++) {
        if (!picture && !strcmp(node->type, "Parameter") && node->outputs->port.shape.rank == 4)
            picture = node->outputs;
        if (!strcmp(node->type, "Result"))
            is_classifier &= node->inputs[0]->port.shape.rank <= 2;
    }
    const fv_xml *rt_info = fv_xml_child(net, "rt_info");
    const fv_xml *info = fv_xml_child(rt_info, "model_info");
    const fv_xml *options = fv_xml_child(rt_info, "conversion_parameters");
    if (!options)
        options = fv_xml_child(fv_xml_child(net, "meta_data"), "cli_parameters");
    FV_TRY(read_labels(arena, value_of(info, "labels"), recipe));
    if (!picture)
        return FV_OK;
    const int64_t *dims = picture->port.shape.dims;
    FV_TRY(read_layout(picture, recipe));
    FV_TRY(read_conversion_options(options, recipe));
    FV_TRY(read_pixel_advice(arena, info, recipe));
    if (fv_recipe_has(recipe, FV_KEY_COLOR) && dims[1] == 1 && dims[3] != 3)
        FV_TRY(fv_recipe_set(recipe, "color", "gray", info_origin));
    return read_fit(info, is_classifier, recipe);
}

/* The network itself is sound whatever its notes say, so a bad one does not stop the reading. */
fv_status fv_ir_read_recipe(fv_ir_import *import, const fv_xml *net, const fv_ir_network *network,
                            fv_recipe *recipe)
{
    fv_status status = read_recipe(&import->arena, net, network, recipe);
    if (status && status != FV_ERROR_MEMORY)
        fv_log(FV_LOG_WARNING, "not all of the model's rt_info is used: %s", fv_last_error());
    return status == FV_ERROR_MEMORY ? status : FV_OK;
}
