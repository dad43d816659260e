/* The peaks of a heat map, and the boxes around them: what CenterNet's heads have in common. */
#ifndef FV_VISION_CENTERS_PEAKS_H
#define FV_VISION_CENTERS_PEAKS_H

#include "vision/boxes/candidates.h"
#include "vision/boxes/sieve.h"
#include "vision/centers/maps.h"

/* For a head's `takes`. */
#define FV_CENTER_KEYS FV_BOX_KEYS, [FV_KEY_OUTPUTS] = true, [FV_KEY_SCORES] = true

typedef struct fv_peaks fv_peaks;

/* What a head makes of one picture's peaks. */
typedef fv_status fv_peak_decoder(const void *state, fv_peaks *peaks, fv_results *results);

/* A head's state begins with this. */
typedef struct fv_centers {
    fv_box_rules rules; /* first, for fv_boxes_join */
    fv_center_map maps[FV_ROLE_COUNT];
    size_t width, height; /* in cells */
    double stride[2];     /* the input's pixels for each cell, across and down */
    bool logits;
    fv_peak_decoder *decode;
} fv_centers;

/* A head's `edit`, which makes the outputs f32. */
fv_status fv_centers_edit(const fv_model *model, const fv_recipe *recipe, fv_model **edited);

fv_status fv_centers_init(fv_arena *arena, const fv_head_setup *setup, fv_center_kind kind,
                          fv_peak_decoder *decode, fv_centers *centers);

/* A head's `decode` and `decode_on_gpu`. Peaks are the cells that have the confidence, and that
 * none of the eight around them exceeds. */
fv_status fv_centers_decode(const void *state, const fv_view *outputs, fv_arena *scratch,
                            fv_results *results);
fv_status fv_centers_decode_on_gpu(const void *state, fv_network *network, fv_arena *scratch,
                                   fv_results *results);

/* One picture's. A peak is known by its candidate's `source`. */
struct fv_peaks {
    const fv_centers *centers;
    fv_cells cells[FV_ROLE_COUNT];
    fv_candidates candidates;
    const fv_sifted_rows *sifted; /* from a GPU: the only cells that there are, in that order */
};

/* What a map has at a peak; 0 if the network lacks that map. */
double fv_peak_value(const fv_peaks *peaks, size_t peak, fv_role role, size_t channel);

/* Where a peak's displacement leads, and the centre of its box. In the input's pixels: across for
 * axis 0, and down for 1. */
double fv_peak_origin(const fv_peaks *peaks, size_t peak, size_t axis);
double fv_peak_center(const fv_peaks *peaks, size_t peak, size_t axis);

/* An fv_box_locator for an fv_peaks that has sizes or sides. */
fv_box fv_peak_box(const void *peaks, size_t peak);

#endif
