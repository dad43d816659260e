/* The decoder of networks that give a row of class scores for each of a fixed set of boxes. A head
 * of that kind only describes its outputs in an fv_rows, which is its state. */
#ifndef FV_VISION_BOXES_ROWS_H
#define FV_VISION_BOXES_ROWS_H

#include "vision/boxes/candidates.h"
#include "vision/boxes/format.h"

#define FV_ROWS_KEYS FV_BOX_KEYS, FV_TILE_KEYS, [FV_KEY_OUTPUTS] = true, [FV_KEY_MULTI_LABEL] = true

/* What turns the numbers into probabilities. A softmax needs a background class. */
typedef enum fv_squash { FV_SQUASH_NONE, FV_SQUASH_SIGMOID, FV_SQUASH_SOFTMAX } fv_squash;

typedef struct fv_level {
    fv_table boxes, scores;
    fv_table objectness; /* may be absent; else it multiplies the scores */
    /* Where the rows are the cells of a grid, row by row. Lengths are in the input's pixels. */
    size_t grid_width;
    double stride, anchor_width, anchor_height;
} fv_level;

typedef struct fv_rows fv_rows;

/* For a network that leaves the decoding of its boxes to the head. */
typedef fv_box fv_row_decoder(const fv_rows *self, const fv_level *level, size_t row,
                              const float *numbers);

struct fv_rows {
    fv_box_rules rules;
    fv_level *levels;
    size_t level_count;
    fv_squash squash;
    fv_box_format format;
    fv_row_decoder *decode_box; /* NULL if the format says all */
    const void *detail;         /* for that function */
};

/* Allocates the state and its levels. */
fv_status fv_rows_create(fv_arena *arena, size_t level_count, fv_rows **rows);

/* The level of rows that have a box, perhaps its objectness, and then the classes. */
fv_level fv_level_of_table(fv_table table, bool has_objectness, size_t class_count);
fv_level fv_level_of_pair(const fv_box_pair *pair);

/* Reads the keys `scores` and `background`. */
fv_squash fv_squash_of(const fv_recipe *recipe);

/* Sets `scores` by the graph, or else by the network's latest outputs, which may need a run. */
fv_status fv_scores_tell(const fv_head_setup *setup, const fv_table *scores);

/* A head's `decode` and `decode_on_gpu`. */
fv_status fv_rows_decode(const void *state, const fv_view *outputs, fv_arena *scratch,
                         fv_results *results);
fv_status fv_rows_decode_on_gpu(const void *state, fv_network *network, fv_arena *scratch,
                                fv_results *results);

#endif
