/* A CenterNet's maps: finding them among a model's outputs, and reading their cells. */
#ifndef FV_VISION_CENTERS_MAPS_H
#define FV_VISION_CENTERS_MAPS_H

#include "vision/boxes/table.h"
#include "vision/centers/roles.h"

/* One picture's map. */
typedef struct fv_cells {
    const float *data; /* NULL for a map that the network lacks */
    size_t cell_step, channel_step;
} fv_cells;

/* Cells are counted row by row. */
static inline float fv_cell(const fv_cells *map, size_t cell, size_t channel)
{
    return map->data[cell * map->cell_step + channel * map->channel_step];
}

/* Judges by the declared outputs, and fills FV_ROLE_COUNT `roles` unless they are unlike. */
fv_likeness fv_center_maps_survey(const fv_model *model, fv_center_kind kind, fv_center_map *roles);

/* Fills them for a planned network, whose outputs must be f32. Sets `outputs` if it had to guess.
 */
fv_status fv_center_maps_find(const fv_head_setup *setup, fv_center_kind kind,
                              fv_center_map *roles);

/* Fills FV_ROLE_COUNT `cells` from one picture's outputs. */
fv_status fv_center_maps_read(const fv_center_map *roles, const fv_view *outputs, fv_cells *cells);

/* The map as a table with a row for each cell. */
fv_table fv_center_map_table(const fv_center_map *map);

/* Runs a blank picture first. */
fv_status fv_center_maps_probe(const fv_center_map *roles, fv_network *network, fv_cells *cells);

#endif
