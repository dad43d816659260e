/* The figures for one picture, and the parts of the overlay that add them. */
#ifndef FV_VISION_DRAW_SKETCH_H
#define FV_VISION_DRAW_SKETCH_H

#include "base/arena.h"
#include "vision/draw/cairo.h"

#include <math.h>

/* Adding to it goes on quietly after a failure, which fv_sketch_paint then reports. */
typedef struct fv_sketch {
    const fv_cairo_module *cairo;
    fv_arena *arena;
    float width, height;         /* of the picture */
    float line_width, text_size; /* in whole pixels */
    fv_box legend;               /* empty if there is none */
    fv_figure *figures;
    size_t count, capacity;
    fv_status status;
} fv_sketch;

/* One line of text, measured. */
typedef struct fv_lettering {
    const char *text;
    float width;
} fv_lettering;

fv_sketch fv_sketch_begin(const fv_cairo_module *cairo, fv_arena *arena, const fv_image *picture,
                          float scale);

void fv_sketch_add(fv_sketch *sketch, fv_figure figure);

/* Takes points that are far outside the picture, and leaves out a line to one that is NaN. */
void fv_sketch_line(fv_sketch *sketch, fv_point from, fv_point to, float width, fv_color color,
                    float opacity);

/* The width of text that is already fit to paint. */
float fv_sketch_measure(fv_sketch *sketch, const char *text);

/* Any bytes as one line that is no wider than `room`, cut short with an ellipsis if need be. */
fv_lettering fv_sketch_letter(fv_sketch *sketch, const char *text, float room);

/* Writes from `x` on, in the middle of the row's height. */
void fv_sketch_text(fv_sketch *sketch, fv_lettering lettering, float x, fv_box row, fv_color color);

/* Paints the figures and frees them. */
fv_status fv_sketch_paint(fv_sketch *sketch, fv_image *image);

/* A box with its caption. */
typedef struct fv_mark {
    fv_box box;
    bool has_corners;
    fv_point corners[8]; /* as in fv_box3d */
    fv_color color;
    const char *name, *detail; /* either may be NULL; the detail goes first where room is short */
} fv_mark;

/* Both take the most important first. */
void fv_sketch_outlines(fv_sketch *sketch, const fv_mark *marks, size_t count);
void fv_sketch_captions(fv_sketch *sketch, const fv_mark *marks, size_t count);

/* Whether it is drawn in perspective. */
bool fv_mark_is_solid(const fv_mark *mark);

/* The whole pixels that a mark's outline takes within the picture. False if it has none. */
bool fv_mark_bounds(const fv_sketch *sketch, const fv_mark *mark, fv_box *bounds);

void fv_sketch_trail(fv_sketch *sketch, const fv_point *points, size_t count, fv_color color);

typedef struct fv_legend_row {
    const char *name, *detail;
    bool has_color;
    fv_color color;
} fv_legend_row;

/* A panel in the picture's corner, with as many of the rows as look well. */
void fv_sketch_legend(fv_sketch *sketch, const fv_legend_row *rows, size_t count);

/* Around and of a line of text. */
static inline float fv_sketch_padding(const fv_sketch *sketch)
{
    return roundf(0.35F * sketch->text_size);
}

static inline float fv_sketch_row_height(const fv_sketch *sketch)
{
    return roundf(1.35F * sketch->text_size);
}

#endif
