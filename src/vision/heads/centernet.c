/* The head for CenterNet: a box around each peak of a heat map. */
#include "vision/head.h"

#include "vision/centers/peaks.h"
#include "vision/guess.h"

static fv_likeness suits(const fv_model *model)
{
    fv_center_map maps[FV_ROLE_COUNT];
    fv_likeness likeness = fv_center_maps_survey(model, FV_CENTERS_FLAT, maps);
    return likeness && !fv_roles_are_solid(maps) ? likeness : FV_UNLIKE;
}

/* This head also takes the flat boxes from a 3D network, whose input is still its own. */
static fv_status guess(const fv_model *model, fv_recipe *recipe)
{
    if (fv_centernet3d_head.suits(model))
        return fv_centernet3d_head.guess(model, recipe);
    return fv_recipe_guess_preset(recipe, model, "centernet");
}

static fv_status decode(const void *state, fv_peaks *peaks, fv_results *results)
{
    (void)state;
    return fv_candidates_choose(&peaks->candidates, fv_peak_box, peaks, results, NULL);
}

static fv_status create(fv_arena *arena, const fv_head_setup *setup, void **state)
{
    fv_centers *self = *state = fv_arena_allocate(arena, 1, sizeof *self);
    if (!self)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_centers_init(arena, setup, FV_CENTERS_FLAT, decode, self));
    if (!self->maps[FV_ROLE_SIZE].channels)
        return FV_FAIL(FV_ERROR_SHAPE, "centernet needs the boxes' sizes, but the model gives %s",
                       fv_outputs_text(setup->model).text);
    return FV_OK;
}

const fv_head fv_centernet_head = {
    .name = "centernet",
    .task = FV_TASK_DETECT,
    .takes = {FV_CENTER_KEYS, FV_TILE_KEYS},
    .suits = suits,
    .guess = guess,
    .edit = fv_centers_edit,
    .create = create,
    .decode = fv_centers_decode,
    .decode_on_gpu = fv_centers_decode_on_gpu,
    .join = fv_boxes_join,
};
