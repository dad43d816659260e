/* Finding each box's caption a place. */
#include "vision/boxes/geometry.h"
#include "vision/draw/colors.h"
#include "vision/draw/sketch.h"

#include <math.h>

/* A caption that would be hidden by more than this is left out, as it could not be read. */
static const float most_hidden = 0.08F;

/* In order of preference. Row 0 is just outside the box, and the others count inwards. */
static const struct place {
    enum { LEFT, RIGHT } side;
    enum { TOP, BOTTOM } end;
    int row;
} places[] = {
    {LEFT, TOP, 0},    {LEFT, TOP, 1},    {RIGHT, TOP, 0},    {RIGHT, TOP, 1},
    {LEFT, BOTTOM, 0}, {LEFT, BOTTOM, 1}, {RIGHT, BOTTOM, 0}, {RIGHT, BOTTOM, 1},
    {LEFT, TOP, 2},    {RIGHT, TOP, 2},   {LEFT, BOTTOM, 2},  {RIGHT, BOTTOM, 2},
};

typedef struct caption {
    fv_box plate;
    fv_lettering lettering;
    fv_color color;
} caption;

typedef struct layout {
    fv_sketch *sketch;
    caption *captions;
    size_t count;
} layout;

static float hidden_share(const layout *self, fv_box plate)
{
    float area = (float)fv_box_area(fv_box_common(plate, self->sketch->legend));
    for (size_t i = 0; i < self->count; i++)
        area += (float)fv_box_area(fv_box_common(plate, self->captions[i].plate));
    return area / ((plate.x1 - plate.x0) * (plate.y1 - plate.y0));
}

/* A plate takes in the box's line, so that the two are one shape. */
static fv_box plate_at(const fv_sketch *sketch, struct place place, fv_box box, float width)
{
    float height = fv_sketch_row_height(sketch);
    float out = place.row ? (float)(1 - place.row) * height : height - sketch->line_width;
    float x = place.side == RIGHT ? box.x1 - width : box.x0;
    float y = place.end == BOTTOM ? box.y1 - height + out : box.y0 - out;
    x = fmaxf(0, fminf(x, sketch->width - width));
    y = fmaxf(0, fminf(y, sketch->height - height));
    return (fv_box){x, y, x + width, y + height};
}

/* Gives the share of the caption that is hidden in the best of the places. */
static float find_place(const layout *self, fv_box box, caption *next)
{
    const fv_sketch *sketch = self->sketch;
    float least = INFINITY;
    for (size_t i = 0; i < FV_COUNT_OF(places) && least > 0; i++) {
        /* Inside a small box, a caption would hide the very thing that it names. */
        if (2.5F * (float)places[i].row * fv_sketch_row_height(sketch) > box.y1 - box.y0)
            continue;
        fv_box plate =
            plate_at(sketch, places[i], box, next->lettering.width + 2 * fv_sketch_padding(sketch));
        float hidden = hidden_share(self, plate);
        if (hidden < least) {
            least = hidden;
            next->plate = plate;
        }
    }
    return least;
}

/* The name is what gets cut where the picture is too narrow for both. */
static fv_lettering letter_in_full(fv_sketch *sketch, const fv_mark *mark, float room)
{
    if (!mark->detail)
        return fv_sketch_letter(sketch, mark->name, room);
    fv_lettering detail = fv_sketch_letter(sketch, mark->detail, room);
    fv_lettering name = fv_sketch_letter(sketch, mark->name, room - detail.width);
    if (sketch->status)
        return name;
    const char *both = fv_arena_format(sketch->arena, "%s%s", name.text, detail.text);
    if (!both) {
        sketch->status = FV_ERROR_MEMORY;
        return name;
    }
    return (fv_lettering){both, fv_sketch_measure(sketch, both)};
}

/* Carries the box's side on into the plate, or their round corners would leave a notch. */
static void add_joint(fv_sketch *sketch, fv_box box, const caption *next)
{
    fv_box plate = next->plate;
    float line = sketch->line_width, middle = roundf((plate.y0 + plate.y1) / 2);
    if (plate.x0 != box.x0 && plate.x1 != box.x1)
        return;
    float x = plate.x0 == box.x0 ? box.x0 : box.x1 - line;
    float y = fminf(fmaxf(middle, box.y0 + 2 * line), box.y1 - 2 * line);
    fv_box joint = {x, fminf(middle, y), x + line, fmaxf(middle, y)};
    fv_sketch_add(sketch, (fv_figure){FV_FIGURE_PLATE, joint, next->color, 1});
}

static void lay_out(layout *self, const fv_mark *mark, fv_box box)
{
    fv_sketch *sketch = self->sketch;
    float room = sketch->width - 2 * fv_sketch_padding(sketch);
    caption next = {.lettering = letter_in_full(sketch, mark, room), .color = mark->color};
    float hidden = find_place(self, box, &next);
    if (hidden > 0 && mark->detail) {
        caption brief = {.lettering = fv_sketch_letter(sketch, mark->name, room),
                         .color = mark->color};
        float brief_hidden = find_place(self, box, &brief);
        if (hidden > most_hidden / 2 && brief_hidden < hidden) {
            next = brief;
            hidden = brief_hidden;
        }
    }
    if (hidden > most_hidden)
        return;
    self->captions[self->count++] = next;
    if (!fv_mark_is_solid(mark))
        add_joint(sketch, box, &next);
}

void fv_sketch_captions(fv_sketch *sketch, const fv_mark *marks, size_t count)
{
    layout self = {sketch, fv_arena_allocate(sketch->arena, count, sizeof *self.captions)};
    if (!self.captions) {
        sketch->status = FV_ERROR_MEMORY;
        return;
    }
    for (const fv_mark *mark = marks; mark < marks + count; mark++) {
        fv_box box;
        if (mark->name && *mark->name && fv_mark_bounds(sketch, mark, &box))
            lay_out(&self, mark, box);
    }
    float radius = 1.5F * sketch->line_width;
    while (self.count--) {
        const caption *next = &self.captions[self.count];
        fv_sketch_add(sketch,
                      (fv_figure){FV_FIGURE_PLATE, next->plate, next->color, 1, .radius = radius});
        fv_sketch_text(sketch, next->lettering, next->plate.x0 + fv_sketch_padding(sketch),
                       next->plate, fv_color_for_text(next->color));
    }
}
