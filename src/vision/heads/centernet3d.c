/* The head for CenterNet in 3D: each peak also has a depth, an angle and dimensions in metres. */
#include "vision/head.h"

#include "vision/centers/solids.h"
#include "vision/guess.h"

typedef struct detector {
    fv_centers centers;
    fv_solids solids;
} detector;

static fv_likeness suits(const fv_model *model)
{
    fv_center_map maps[FV_ROLE_COUNT];
    fv_likeness likeness = fv_center_maps_survey(model, FV_CENTERS_SOLID, maps);
    return likeness && fv_roles_are_solid(maps) ? likeness : FV_UNLIKE;
}

/* Depth is learnt from apparent size, at the scale where a picture fills the input's width. The
 * amodal offset came with the models for nuScenes, which normalise as those for COCO do. */
static fv_status guess(const fv_model *model, fv_recipe *recipe)
{
    if (!fv_recipe_has(recipe, FV_KEY_PAD))
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_FIT, "crop"));
    fv_center_map maps[FV_ROLE_COUNT];
    bool is_amodal =
        fv_center_maps_survey(model, FV_CENTERS_SOLID, maps) && maps[FV_ROLE_AMODAL].channels;
    if (is_amodal && !fv_recipe_has(recipe, FV_KEY_SIZE)) {
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_SIZE, "800x448"));
        recipe->settings[FV_KEY_SIZE].from_preset = true; /* so it gives way to a fixed input */
    }
    return fv_recipe_guess_preset(recipe, model, is_amodal ? "centernet" : "centernet3d");
}

static fv_status decode(const void *state, fv_peaks *peaks, fv_results *results)
{
    const detector *self = state;
    const size_t *chosen;
    return fv_solids_choose(&self->solids, peaks, results, &chosen);
}

static fv_status create(fv_arena *arena, const fv_head_setup *setup, void **state)
{
    detector *self = *state = fv_arena_allocate(arena, 1, sizeof *self);
    if (!self)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_centers_init(arena, setup, FV_CENTERS_SOLID, decode, &self->centers));
    return fv_solids_init(setup, &self->centers, &self->solids);
}

const fv_head fv_centernet3d_head = {
    .name = "centernet3d",
    .task = FV_TASK_DETECT,
    .takes = {FV_CENTER_KEYS, [FV_KEY_CAMERA] = true},
    .suits = suits,
    .guess = guess,
    .edit = fv_centers_edit,
    .create = create,
    .decode = fv_centers_decode,
    .decode_on_gpu = fv_centers_decode_on_gpu,
};
