/* The recipe of a Darknet network: how Darknet's own commands feed it, and its classes' names. */
#include "formats/darknet/network.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "recipe/labels.h"

#include <inttypes.h>
#include <string.h>

static const char origin[] = "Darknet cfg";

typedef struct names_search {
    fv_arena *arena;
    const char *cfg_name;
    size_t classes;
    const char *namesake; /* NAME.names for NAME.cfg */
    const char *fitting;  /* one with a line for each class */
    size_t fitting_count;
} names_search;

/* A file that cannot be read may well belong to something else, so it is only passed over. */
static fv_status consider(void *user, const char *path, bool readable)
{
    names_search *search = user;
    const char *name = fv_path_name(path), *ending = strrchr(name, '.');
    if (!readable || !ending || !fv_is_word(ending, ".names"))
        return FV_OK;
    bool is_namesake = strncmp(name, search->cfg_name, (size_t)(ending - name) + 1) == 0 &&
                       strrchr(search->cfg_name, '.') == search->cfg_name + (ending - name);
    fv_setting labels = {0};
    fv_status status = fv_labels_read(search->arena, path, &labels);
    if (status && is_namesake)
        fv_log(FV_LOG_WARNING, "no labels: %s", fv_last_error());
    if (status || (!is_namesake && labels.count != search->classes))
        return status == FV_ERROR_MEMORY ? status : FV_OK;

    const char *copy = fv_arena_string(search->arena, path);
    *(is_namesake ? &search->namesake : &search->fitting) = copy;
    search->fitting_count += !is_namesake;
    return copy ? FV_OK : FV_ERROR_MEMORY;
}

static fv_status find_labels(fv_arena *arena, const char *path, int64_t classes, fv_recipe *recipe)
{
    names_search search = {arena, fv_path_name(path), (size_t)classes};
    size_t length = (size_t)(search.cfg_name - path);
    const char *folder = length ? fv_arena_substring(arena, path, length) : ".";
    if (!folder)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_folder_list(folder, consider, &search));
    const char *chosen = search.namesake;
    if (!chosen && search.fitting_count == 1)
        chosen = search.fitting;
    return chosen ? fv_recipe_set(recipe, "labels", chosen, fv_path_name(chosen)) : FV_OK;
}

/* Whether the last layer that computes anything is a softmax. */
static bool ends_in_softmax(const fv_cfg *cfg)
{
    const fv_cfg_section *section = &cfg->sections[cfg->count - 1];
    while (fv_darknet_builder_of(section) == fv_darknet_identity)
        section--;
    return fv_darknet_builder_of(section) == fv_darknet_softmax;
}

/* Darknet takes these from the last head. Its own `greedynms` has DIoU's term too, but tkDNN's and
 * OpenCV's have not. */
static fv_status describe_suppression(fv_darknet *net, fv_recipe *recipe)
{
    static const char *const kinds[] = {"default", "greedynms", "cornersnms", "diounms", NULL};
    static const char *const numbers[][2] = {{"nms_threshold", "iou"}, {"beta_nms", "nms-beta"}};
    size_t last = net->cfg.count - 2;
    while (!net->maps[last].classes)
        last--;
    net->section = &net->cfg.sections[last + 1];
    bool by_distance = !strcmp(kinds[fv_darknet_choice(net, "nms_kind", kinds)], "diounms");
    FV_TRY(net->emit.status);
    if (fv_cfg_find(net->section, "nms_kind"))
        FV_TRY(fv_recipe_set(recipe, "nms", by_distance ? "diou" : "greedy", origin));
    for (size_t i = 0; i < (by_distance ? 2U : 1U); i++) {
        const fv_cfg_entry *entry = fv_cfg_find(net->section, numbers[i][0]);
        if (entry && fv_recipe_set(recipe, numbers[i][1], entry->value, origin))
            return FV_FAIL(FV_ERROR_FORMAT, "%s on line %zu: %s", entry->key, entry->line,
                           fv_last_error());
    }
    return fv_recipe_set(recipe, "head", "darknet", origin);
}

fv_status fv_darknet_describe(fv_darknet *net, const char *path, fv_recipe *recipe)
{
    net->section = net->cfg.sections;
    bool letterbox = fv_darknet_flag(net, "letter_box");
    FV_TRY(net->emit.status);
    const fv_darknet_map *input = &net->input, *last = &net->maps[net->cfg.count - 2];
    int64_t classes = 0;
    for (const fv_darknet_map *map = net->maps; map <= last; map++)
        classes = map->classes ? map->classes : classes;
    bool classifies = !classes && last->channels > 1 && last->height * last->width == 1;
    bool probable = classifies && ends_in_softmax(&net->cfg);

    fv_phrase size = {0};
    fv_phrase_append(&size, "%" PRId64 "x%" PRId64, input->width, input->height);
    const char *unboxed = classifies ? "crop" : "stretch";
    const char *other_color = input->channels == 1 ? "gray" : NULL;
    const char *const settings[][2] = {
        {"size", size.text},
        {"fit", letterbox ? "letterbox" : unboxed},
        {"pad", letterbox ? "127.5" : NULL},
        /* Detectors are trained, and run on video, through OpenCV's resize. */
        {"filter", classes ? "opencv-linear" : "torch-bilinear-aligned"},
        {"layout", "nchw"},
        {"color", input->channels == 3 ? "rgb" : other_color},
        {"scale", "1/255"},
        {"mean", "0"},
        {"std", "1"},
        {"head", probable ? "classify" : NULL},
        {"scores", probable ? "probabilities" : NULL},
    };
    for (size_t i = 0; i < FV_COUNT_OF(settings); i++)
        if (settings[i][1])
            FV_TRY(fv_recipe_set(recipe, settings[i][0], settings[i][1], origin));
    if (classes)
        FV_TRY(describe_suppression(net, recipe));
    if (classifies)
        classes = last->channels;
    return path && classes ? find_labels(&net->arena, path, classes, recipe) : FV_OK;
}
