/* The head for CenterTrack: a CenterNet, in 2D or 3D, that also sees the previous frame and says
 * where each object was in it. */
#include "vision/head.h"

#include "vision/centers/inputs.h"
#include "vision/centers/solids.h"
#include "vision/guess.h"

#include <math.h>

typedef struct detector {
    fv_centers centers;
    fv_solids solids;
    bool gives_solids;
} detector;

static fv_likeness suits(const fv_model *model)
{
    fv_track_inputs inputs;
    fv_center_map maps[FV_ROLE_COUNT];
    if (!fv_track_inputs_find(model, &inputs))
        return FV_UNLIKE;
    fv_likeness likeness = fv_center_maps_survey(model, FV_CENTERS_MOVING, maps);
    /* A network for optical flow also makes several maps of two channels from two frames. */
    bool could_be_flow =
        likeness == FV_LIKELY && !inputs.has_heat && maps[FV_ROLE_HEAT].channels == 2;
    return likeness && !could_be_flow ? FV_CERTAIN : FV_UNLIKE;
}

static fv_status guess_for_arranged(const fv_model *model, fv_recipe *recipe)
{
    fv_center_map maps[FV_ROLE_COUNT];
    bool is_solid =
        fv_center_maps_survey(model, FV_CENTERS_MOVING, maps) && fv_roles_are_solid(maps);
    bool crops = is_solid && !fv_recipe_has(recipe, FV_KEY_PAD);
    return fv_recipe_guess_preset(recipe, model, crops ? "centertrack3d" : "centertrack");
}

/* Guesses go by the first input, which in an export may be the heat map. */
static fv_status guess(const fv_model *model, fv_recipe *recipe)
{
    fv_model *arranged = NULL;
    fv_status status = fv_track_inputs_arrange(model, &arranged);
    if (!status)
        status = guess_for_arranged(arranged, recipe);
    fv_model_free(arranged);
    return status;
}

static fv_status edit(const fv_model *model, const fv_recipe *recipe, fv_model **edited)
{
    FV_TRY(fv_centers_edit(model, recipe, edited));
    return fv_track_inputs_arrange(model, edited);
}

/* Where a peak's object had its centre in the previous frame, in the picture's pixels. False if
 * that is not finite. */
static bool find_origin(const fv_peaks *peaks, size_t peak, const fv_placement *by, float *point)
{
    point[0] = (float)(fv_peak_origin(peaks, peak, 0) * by->x_scale + by->x_offset);
    point[1] = (float)(fv_peak_origin(peaks, peak, 1) * by->y_scale + by->y_offset);
    return isfinite(point[0]) && isfinite(point[1]);
}

static void drop_peaks_without_origin(fv_peaks *peaks, const fv_placement *placement)
{
    fv_candidates *list = &peaks->candidates;
    size_t kept = 0;
    float point[2];
    for (size_t i = 0; i < list->count; i++)
        if (find_origin(peaks, list->items[i].source, placement, point))
            list->items[kept++] = list->items[i];
    list->count = kept;
}

/* The network learns to point at the centre of the part that was in view, so the displacement is
 * taken from the box after it is clipped. */
static fv_status add_displacements(const fv_peaks *peaks, const size_t *chosen, fv_results *results)
{
    float(*displacements)[2] =
        fv_arena_allocate(&results->arena, results->count, sizeof *displacements);
    if (!displacements)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < results->count; i++) {
        fv_detection *found = &results->detections[i];
        find_origin(peaks, chosen[i], &results->item.placement, displacements[i]);
        displacements[i][0] -= (found->box.x0 + found->box.x1) / 2;
        displacements[i][1] -= (found->box.y0 + found->box.y1) / 2;
        found->displacement = displacements[i];
    }
    return FV_OK;
}

static fv_status decode(const void *state, fv_peaks *peaks, fv_results *results)
{
    const detector *self = state;
    drop_peaks_without_origin(peaks, &results->item.placement);
    const size_t *chosen;
    if (self->gives_solids)
        FV_TRY(fv_solids_choose(&self->solids, peaks, results, &chosen));
    else
        FV_TRY(fv_candidates_choose(&peaks->candidates, fv_peak_box, peaks, results, &chosen));
    return add_displacements(peaks, chosen, results);
}

static fv_status create(fv_arena *arena, const fv_head_setup *setup, void **state)
{
    detector *self = *state = fv_arena_allocate(arena, 1, sizeof *self);
    if (!self)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_centers_init(arena, setup, FV_CENTERS_MOVING, decode, &self->centers));
    const fv_center_map *maps = self->centers.maps;
    self->gives_solids = fv_recipe_has(setup->recipe, FV_KEY_CAMERA) || !fv_roles_are_sized(maps);
    if (self->gives_solids)
        return fv_solids_init(setup, &self->centers, &self->solids);
    if (fv_roles_are_solid(maps))
        fv_log(FV_LOG_NOTE, "%s: the boxes are in 2D; with a 'camera' they would be in 3D too",
               fv_model_name(setup->model));
    return FV_OK;
}

const fv_head fv_centertrack_head = {
    .name = "centertrack",
    .task = FV_TASK_DETECT,
    .takes = {FV_CENTER_KEYS, [FV_KEY_CAMERA] = true},
    .looks_back = true,
    .suits = suits,
    .guess = guess,
    .edit = edit,
    .create = create,
    .decode = fv_centers_decode,
    .decode_on_gpu = fv_centers_decode_on_gpu,
};
