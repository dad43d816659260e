/* The legend in the picture's corner: a row for each class or depth. */
#include "vision/draw/sketch.h"

#include <math.h>

enum { MOST_ROWS = 16 };

static void add_row(fv_sketch *sketch, const fv_legend_row *row, const fv_lettering texts[2],
                    fv_box box, float indent)
{
    float side = roundf(0.8F * sketch->text_size), top = roundf((box.y0 + box.y1 - side) / 2);
    if (row->has_color)
        fv_sketch_add(sketch, (fv_figure){FV_FIGURE_PLATE,
                                          {box.x0, top, box.x0 + side, top + side},
                                          row->color,
                                          1,
                                          .radius = side / 4});
    fv_sketch_text(sketch, texts[0], box.x0 + indent, box, (fv_color){255, 255, 255});
    fv_sketch_text(sketch, texts[1], box.x1 - texts[1].width, box, (fv_color){190, 196, 206});
}

void fv_sketch_legend(fv_sketch *sketch, const fv_legend_row *rows, size_t count)
{
    float step = fv_sketch_row_height(sketch) + 1, margin = roundf(0.6F * sketch->text_size);
    size_t most = (size_t)fmaxf(1, fminf(MOST_ROWS, floorf(0.45F * sketch->height / step)));
    size_t shown = count < most ? count : most;
    if (!shown)
        return;
    float indent = 0;
    for (size_t i = 0; i < shown; i++)
        indent = rows[i].has_color ? step : indent;
    float room = sketch->width - 4 * margin - indent, width = 0;
    fv_lettering texts[MOST_ROWS][2];
    for (size_t i = 0; i < shown; i++) {
        texts[i][1] = fv_sketch_letter(sketch, rows[i].detail, room);
        float beside = texts[i][1].width + sketch->text_size;
        texts[i][0] = fv_sketch_letter(sketch, rows[i].name, room - beside);
        width = fmaxf(width, indent + texts[i][0].width + beside);
    }
    float left = 2 * margin, top = margin + fv_sketch_padding(sketch);
    sketch->legend = (fv_box){margin, margin, left + width + margin,
                              top + (float)shown * step + fv_sketch_padding(sketch)};
    fv_sketch_add(
        sketch,
        (fv_figure){
            FV_FIGURE_PLATE, sketch->legend, {16, 18, 24}, 0.78F, .radius = 0.75F * margin});
    for (size_t i = 0; i < shown; i++) {
        float y = top + (float)i * step;
        add_row(sketch, &rows[i], texts[i], (fv_box){left, y, left + width, y + step}, indent);
    }
}
