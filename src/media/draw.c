/* The drawing module: figures and text through cairo. */
#include "vision/draw/cairo.h"

#include <cairo-ft.h>

#include <math.h>
#include <pthread.h>
#include <string.h>

/* cairo has no format of three bytes a pixel, and none wider than 32,767. So the picture is painted
 * tile by tile, each copied there and back while it is in the cache. */
enum { TILE_WIDTH = 2048, TILE_HEIGHT = 128 };

typedef struct tile {
    size_t x, y, width, height;
} tile;

static bool is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

static cairo_font_face_t *face_for(FcCharSet *characters)
{
    FcPattern *pattern = FcPatternBuild(NULL, FC_FAMILY, FcTypeString, "sans-serif", FC_CHARSET,
                                        FcTypeCharSet, characters, NULL);
    if (!pattern)
        return NULL;
    cairo_font_face_t *face = cairo_ft_font_face_create_for_pattern(pattern);
    FcPatternDestroy(pattern);
    return face;
}

/* Finding a font takes milliseconds, so the latest are kept. Takes over the characters. */
static void use_face_for(cairo_t *cairo, FcCharSet *characters)
{
    enum { KEPT = 64 };
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        FcCharSet *characters;
        cairo_font_face_t *face;
    } kept[KEPT];
    static size_t oldest;

    pthread_mutex_lock(&lock);
    size_t i = 0;
    while (i < KEPT && !(kept[i].face && FcCharSetEqual(kept[i].characters, characters)))
        i++;
    if (i == KEPT) {
        i = oldest++ % KEPT;
        cairo_font_face_destroy(kept[i].face);
        kept[i].face = face_for(characters);
        FcCharSet *dropped = kept[i].characters;
        kept[i].characters = characters;
        characters = dropped;
    }
    if (kept[i].face)
        cairo_set_font_face(cairo, kept[i].face);
    pthread_mutex_unlock(&lock);
    if (characters)
        FcCharSetDestroy(characters);
}

/* cairo's own choice of a font goes by name alone, and would give boxes for Chinese. All of ASCII
 * is asked for, so that texts which differ only in that, as in their scores, share a font. */
static void choose_font_for(cairo_t *cairo, const char *text)
{
    FcCharSet *characters = FcCharSetCreate();
    if (!characters)
        return;
    FcChar32 character = ' ';
    while (character <= '~')
        FcCharSetAddChar(characters, character++);
    for (int left = (int)strlen(text), length = 1; left > 0 && length > 0;
         left -= length, text += length) {
        length = FcUtf8ToUcs4((const FcChar8 *)text, &character, left);
        FcCharSetAddChar(characters, character);
    }
    use_face_for(cairo, characters);
}

static void set_font(cairo_t *cairo, const char *text, float size)
{
    cairo_select_font_face(cairo, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
    if (!is_ascii(text))
        choose_font_for(cairo, text);
    cairo_set_font_size(cairo, size);
}

/* Takes over the surface. Text is grey whatever the desktop's settings: a file has no subpixels. */
static cairo_t *begin(cairo_surface_t *surface)
{
    cairo_t *cairo = cairo_create(surface);
    cairo_surface_destroy(surface);
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
    cairo_set_line_cap(cairo, CAIRO_LINE_CAP_ROUND);
    cairo_set_fill_rule(cairo, CAIRO_FILL_RULE_EVEN_ODD);
    return cairo;
}

static const char *finish(cairo_t *cairo)
{
    cairo_status_t status = cairo_status(cairo);
    cairo_destroy(cairo);
    return status ? cairo_status_to_string(status) : NULL;
}

static const char *measure(const char *text, float size, float *width)
{
    cairo_t *cairo = begin(cairo_image_surface_create(CAIRO_FORMAT_RGB24, 0, 0));
    set_font(cairo, text, size);
    cairo_text_extents_t extents;
    cairo_text_extents(cairo, text, &extents);
    *width = (float)extents.x_advance;
    return finish(cairo);
}

static void trace_box(cairo_t *cairo, fv_box box, double inset, double radius)
{
    double x0 = box.x0 + inset, y0 = box.y0 + inset, x1 = box.x1 - inset, y1 = box.y1 - inset;
    if (x0 >= x1 || y0 >= y1)
        return;
    radius = fmin(radius - inset, fmin(x1 - x0, y1 - y0) / 2);
    if (radius <= 0) {
        cairo_rectangle(cairo, x0, y0, x1 - x0, y1 - y0);
        return;
    }
    cairo_new_sub_path(cairo);
    cairo_arc(cairo, x1 - radius, y0 + radius, radius, -M_PI_2, 0);
    cairo_arc(cairo, x1 - radius, y1 - radius, radius, 0, M_PI_2);
    cairo_arc(cairo, x0 + radius, y1 - radius, radius, M_PI_2, M_PI);
    cairo_arc(cairo, x0 + radius, y0 + radius, radius, M_PI, 3 * M_PI_2);
    cairo_close_path(cairo);
}

static void trace_points(cairo_t *cairo, const fv_point *points, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cairo_line_to(cairo, points[i].x, points[i].y);
}

static void paint_plate(cairo_t *cairo, const fv_figure *figure)
{
    trace_box(cairo, figure->box, 0, figure->radius);
    cairo_fill(cairo);
}

/* Square corners are many times as fast, and as good for a tile that shows only the sides. */
static void paint_frame(cairo_t *cairo, const fv_figure *figure)
{
    double left, top, right, bottom, radius = figure->radius;
    cairo_clip_extents(cairo, &left, &top, &right, &bottom);
    if (top >= figure->box.y0 + radius && bottom <= figure->box.y1 - radius)
        radius = 0;
    trace_box(cairo, figure->box, 0, radius);
    trace_box(cairo, figure->box, figure->size, radius);
    cairo_fill(cairo);
}

static void paint_line(cairo_t *cairo, const fv_figure *figure)
{
    trace_points(cairo, figure->points, 2);
    cairo_set_line_width(cairo, figure->size);
    cairo_stroke(cairo);
}

static void paint_face(cairo_t *cairo, const fv_figure *figure)
{
    trace_points(cairo, figure->points, 4);
    cairo_fill(cairo);
}

static void paint_text(cairo_t *cairo, const fv_figure *figure)
{
    set_font(cairo, figure->text, figure->size);
    cairo_move_to(cairo, figure->points[0].x, figure->points[0].y);
    cairo_show_text(cairo, figure->text);
    cairo_new_path(cairo);
}

static void paint_figure(cairo_t *cairo, const fv_figure *figure)
{
    static void (*const painters[])(cairo_t *, const fv_figure *) = {
        [FV_FIGURE_PLATE] = paint_plate, [FV_FIGURE_FRAME] = paint_frame,
        [FV_FIGURE_LINE] = paint_line,   [FV_FIGURE_FACE] = paint_face,
        [FV_FIGURE_TEXT] = paint_text,
    };
    /* On a little-endian machine, cairo's blue is a pixel's first byte, which is our red. */
    fv_color color = figure->color;
    cairo_set_source_rgba(cairo, color.blue / 255., color.green / 255., color.red / 255.,
                          figure->opacity);
    painters[figure->kind](cairo, figure);
}

static bool touches(const fv_figure *figure, tile part)
{
    fv_box box = figure->box;
    return box.x1 > (float)part.x && box.x0 < (float)(part.x + part.width) &&
           box.y1 > (float)part.y && box.y0 < (float)(part.y + part.height);
}

/* Two pixels go in one word. The last ones go alone, as a word would reach past them. */
static inline void copy_pixels(uint8_t *to, size_t to_step, const uint8_t *from, size_t from_step,
                               size_t count)
{
    for (; count > 2; count -= 2, to += 2 * to_step, from += 2 * from_step) {
        uint64_t pair;
        memcpy(&pair, from, sizeof pair);
        pair = (pair & 0xFFFFFF) | pair >> 8 * from_step << 8 * to_step;
        memcpy(to, &pair, sizeof pair);
    }
    for (; count; count--, to += to_step, from += from_step)
        memcpy(to, from, 3);
}

/* Leaves out the columns at either side that no figure reaches. False if that is all of them. */
static bool narrow(tile *part, const fv_figure *figures, size_t count)
{
    float left = INFINITY, right = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (touches(&figures[i], *part)) {
            left = fminf(left, figures[i].box.x0);
            right = fmaxf(right, figures[i].box.x1);
        }
    }
    left = fmaxf(floorf(left), (float)part->x);
    right = fminf(ceilf(right), (float)(part->x + part->width));
    if (left >= right)
        return false;
    part->x = (size_t)left;
    part->width = (size_t)(right - left);
    return true;
}

static void paint_tile(cairo_t *cairo, const fv_figure *figures, size_t count, tile part,
                       fv_image *image)
{
    if (!narrow(&part, figures, count))
        return;
    cairo_surface_t *surface = cairo_get_target(cairo);
    uint8_t *wide = cairo_image_surface_get_data(surface);
    uint8_t *own = image->owned + part.y * image->row_stride + 3 * part.x;
    size_t stride = (size_t)cairo_image_surface_get_stride(surface);
    for (size_t y = 0; y < part.height; y++)
        copy_pixels(wide + y * stride, 4, own + y * image->row_stride, 3, part.width);
    cairo_surface_mark_dirty(surface);

    cairo_identity_matrix(cairo);
    cairo_translate(cairo, -(double)part.x, -(double)part.y);
    for (size_t i = 0; i < count; i++)
        if (touches(&figures[i], part))
            paint_figure(cairo, &figures[i]);

    cairo_surface_flush(surface);
    for (size_t y = 0; y < part.height; y++)
        copy_pixels(own + y * image->row_stride, 3, wide + y * stride, 4, part.width);
}

static size_t at_most(size_t value, size_t limit)
{
    return value < limit ? value : limit;
}

static const char *paint(const fv_figure *figures, size_t count, fv_image *image)
{
    cairo_t *cairo = begin(cairo_image_surface_create(
        CAIRO_FORMAT_RGB24, (int)at_most(image->width, TILE_WIDTH), TILE_HEIGHT));
    for (size_t y = 0; y < image->height; y += TILE_HEIGHT) {
        for (size_t x = 0; x < image->width && !cairo_status(cairo); x += TILE_WIDTH) {
            tile part = {x, y, at_most(image->width - x, TILE_WIDTH),
                         at_most(image->height - y, TILE_HEIGHT)};
            paint_tile(cairo, figures, count, part, image);
        }
    }
    return finish(cairo);
}

FV_API const fv_cairo_module fv_module_table = {FV_CAIRO_VERSION, measure, paint};
