/* A description has levels. Each is a grid, and each of its cells has the same few boxes. */
#include "vision/boxes/priors.h"

#include "recipe/json_text.h"
#include "recipe/keys.h"

#include <math.h>
#include <string.h>

enum { MAX_PRIORS = 1 << 24, MAX_SHAPES = 64, MAX_LEVELS = 16, MAX_RATIOS = 8 };

typedef struct level {
    double stride;  /* the grid has a cell for each stride, or part of one */
    double step;    /* between the centres; 0 spreads them evenly over the input */
    double grid[2]; /* the cells across and down, in place of a stride */
    /* The boxes are squares of `min` and of the geometric mean with `max`, those of `min` stretched
     * both ways by each ratio, and then the widths and heights of `sizes`. */
    double min, max, ratios[MAX_RATIOS];
    double sizes[MAX_SHAPES][2];
} level;

typedef struct description {
    double variances[2], offset;
    bool clip;
    level levels[MAX_LEVELS]; /* up to the first without a grid */
} description;

/* The published sets are descriptions like any other. */
static const struct {
    const char *name, *text;
} named_sets[] = {
    {"ultraface",
     "{\"clip\": true, \"levels\": ["
     "{\"stride\": 8, \"sizes\": [10, 16, 24]}, {\"stride\": 16, \"sizes\": [32, 48]},"
     "{\"stride\": 32, \"sizes\": [64, 96]}, {\"stride\": 64, \"sizes\": [128, 192, 256]}]}"},
    {"ssdlite",
     "{\"clip\": true, \"levels\": ["
     "{\"stride\": 16, \"step\": 16, \"min\": 60, \"max\": 105, \"ratios\": [2, 3]},"
     "{\"stride\": 32, \"step\": 32, \"min\": 105, \"max\": 150, \"ratios\": [2, 3]},"
     "{\"stride\": 64, \"step\": 64, \"min\": 150, \"max\": 195, \"ratios\": [2, 3]},"
     "{\"stride\": 128, \"step\": 100, \"min\": 195, \"max\": 240, \"ratios\": [2, 3]},"
     "{\"stride\": 256, \"step\": 150, \"min\": 240, \"max\": 285, \"ratios\": [2, 3]},"
     "{\"stride\": 512, \"step\": 300, \"min\": 285, \"max\": 330, \"ratios\": [2, 3]}]}"},
};

/* Reads from `least` to `most` positive numbers; one may stand without a list. */
static bool read_numbers(const json_t *value, size_t least, size_t most, double *numbers)
{
    size_t count = json_is_array(value) ? json_array_size(value) : 1;
    for (size_t i = 0; i < count && i < most; i++) {
        numbers[i] = json_number_value(json_is_array(value) ? json_array_get(value, i) : value);
        if (!(numbers[i] > 0 && numbers[i] <= MAX_PRIORS))
            return false;
    }
    return count >= least && count <= most;
}

static bool read_sizes(const json_t *list, level *read)
{
    size_t count = json_array_size(list);
    for (size_t i = 0; i < count && i < MAX_SHAPES; i++) {
        double *size = read->sizes[i];
        if (!read_numbers(json_array_get(list, i), 1, 2, size))
            return false;
        size[1] = size[1] > 0 ? size[1] : size[0];
    }
    return count && count <= MAX_SHAPES;
}

static bool read_level_key(const char *key, const json_t *value, level *read)
{
    const struct {
        const char *key;
        double *numbers;
        size_t least, most;
    } keys[] = {{"stride", &read->stride, 1, 1}, {"step", &read->step, 1, 1},
                {"grid", read->grid, 2, 2},      {"min", &read->min, 1, 1},
                {"max", &read->max, 1, 1},       {"ratios", read->ratios, 0, MAX_RATIOS}};
    for (size_t i = 0; i < FV_COUNT_OF(keys); i++)
        if (!strcmp(key, keys[i].key))
            return read_numbers(value, keys[i].least, keys[i].most, keys[i].numbers);
    return !strcmp(key, "sizes") && read_sizes(value, read);
}

static fv_status read_level(json_t *object, size_t index, level *read)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (!read_level_key(json_object_iter_key(at), json_object_iter_value(at), read))
            return FV_FAIL(FV_ERROR_ARGUMENT,
                           "level %zu: '%s' is unknown or malformed; a level has positive numbers "
                           "for stride, step, min and max, and lists for grid, ratios and sizes",
                           index, json_object_iter_key(at));
    bool has_grid = read->grid[0] >= 1 && read->grid[1] >= 1;
    if ((read->stride >= 1) == has_grid)
        return FV_FAIL(FV_ERROR_ARGUMENT, "level %zu needs either a stride or a grid", index);
    if (read->min == 0 && (read->sizes[0][0] == 0 || read->max > 0 || read->ratios[0] > 0))
        return FV_FAIL(FV_ERROR_ARGUMENT, "level %zu needs a min, or sizes alone", index);
    return FV_OK;
}

static bool read_key(const char *key, const json_t *value, description *read)
{
    if (!strcmp(key, "clip")) {
        read->clip = json_is_true(value);
        return json_is_boolean(value);
    }
    if (!strcmp(key, "offset")) {
        read->offset = json_number_value(value);
        return json_is_number(value) && read->offset >= 0 && read->offset <= 1;
    }
    return !strcmp(key, "variances") ? read_numbers(value, 2, 2, read->variances)
                                     : !strcmp(key, "levels");
}

static fv_status read_object(json_t *root, description *read)
{
    for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at))
        if (!read_key(json_object_iter_key(at), json_object_iter_value(at), read))
            return FV_FAIL(FV_ERROR_ARGUMENT,
                           "'%s' is unknown or malformed; the keys are levels, two variances, "
                           "an offset from 0 to 1, and clip as true or false",
                           json_object_iter_key(at));
    json_t *levels = json_object_get(root, "levels");
    if (!json_array_size(levels) || json_array_size(levels) > MAX_LEVELS)
        return FV_FAIL(FV_ERROR_ARGUMENT, "expected a list of 1 to %d levels", MAX_LEVELS);
    for (size_t i = 0; i < json_array_size(levels); i++)
        FV_TRY(read_level(json_array_get(levels, i), i, &read->levels[i]));
    return FV_OK;
}

static fv_status read_description(const char *text, description *read)
{
    *read = (description){.variances = {0.1, 0.2}, .offset = 0.5};
    for (size_t i = 0; i < FV_COUNT_OF(named_sets); i++)
        if (fv_is_word(text, named_sets[i].name))
            text = named_sets[i].text;
    if (*text != '{')
        return FV_FAIL(FV_ERROR_ARGUMENT,
                       "expected ultraface, ssdlite or a JSON object, found '%s'", text);
    json_t *root;
    fv_status status = fv_json_parse(text, strlen(text), JSON_REJECT_DUPLICATES, &root);
    if (status)
        return status == FV_ERROR_FORMAT ? FV_ERROR_ARGUMENT : status;
    status = read_object(root, read);
    json_decref(root);
    return status;
}

/* A level at one size of input. */
typedef struct layout {
    size_t across, down, shape_count;
    double shapes[2 + 2 * MAX_RATIOS + MAX_SHAPES][2];
} layout;

static void add_shape(layout *made, double width, double height)
{
    made->shapes[made->shape_count][0] = width;
    made->shapes[made->shape_count++][1] = height;
}

static layout lay_out(const level *from, fv_size size)
{
    layout made = {(size_t)from->grid[0], (size_t)from->grid[1]};
    if (from->stride >= 1)
        made = (layout){(size_t)ceil((double)size.width / from->stride),
                        (size_t)ceil((double)size.height / from->stride)};
    if (from->min > 0)
        add_shape(&made, from->min, from->min);
    if (from->max > 0)
        add_shape(&made, sqrt(from->min * from->max), sqrt(from->min * from->max));
    for (size_t i = 0; i < MAX_RATIOS && from->ratios[i] > 0; i++) {
        double stretch = sqrt(from->ratios[i]);
        add_shape(&made, from->min * stretch, from->min / stretch);
        add_shape(&made, from->min / stretch, from->min * stretch);
    }
    for (size_t i = 0; i < MAX_SHAPES && from->sizes[i][0] > 0; i++)
        add_shape(&made, from->sizes[i][0], from->sizes[i][1]);
    return made;
}

static size_t count_priors(const description *set, fv_size size)
{
    size_t count = 0;
    for (size_t i = 0; i < MAX_LEVELS; i++) {
        layout grid = lay_out(&set->levels[i], size);
        count += grid.across * grid.down * grid.shape_count;
    }
    return count;
}

static void add_level(const description *set, const level *from, fv_size size, fv_priors *priors)
{
    layout grid = lay_out(from, size);
    double width = (double)size.width, height = (double)size.height;
    double x_limit = set->clip ? width : INFINITY, y_limit = set->clip ? height : INFINITY;
    for (size_t cell = 0; cell < grid.across * grid.down; cell++) {
        size_t column = cell % grid.across, row = cell / grid.across;
        double x = ((double)column + set->offset) *
                   (from->step > 0 ? from->step : width / (double)grid.across);
        double y = ((double)row + set->offset) *
                   (from->step > 0 ? from->step : height / (double)grid.down);
        for (size_t i = 0; i < grid.shape_count; i++)
            priors->items[priors->count++] = (fv_prior){
                (float)fmin(x, x_limit), (float)fmin(y, y_limit),
                (float)fmin(grid.shapes[i][0], x_limit), (float)fmin(grid.shapes[i][1], y_limit)};
    }
}

fv_status fv_priors_make(fv_arena *arena, const char *text, fv_size size, fv_priors *priors)
{
    description set;
    FV_TRY(read_description(text, &set));
    size_t count = count_priors(&set, size);
    if (count > MAX_PRIORS)
        return FV_FAIL(FV_ERROR_LIMIT, "they would be %s; the limit is %s",
                       fv_count_text(count).text, fv_count_text(MAX_PRIORS).text);
    *priors = (fv_priors){
        fv_arena_allocate(arena, count, sizeof(fv_prior)), 0, {set.variances[0], set.variances[1]}};
    if (!priors->items)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < MAX_LEVELS; i++)
        add_level(&set, &set.levels[i], size, priors);
    return FV_OK;
}

const char *fv_priors_with(int64_t count, fv_size size)
{
    description set;
    for (size_t i = 0; i < FV_COUNT_OF(named_sets) && size.width > 0 && size.height > 0; i++)
        if (!read_description(named_sets[i].name, &set) &&
            count_priors(&set, size) == (size_t)count)
            return named_sets[i].name;
    return NULL;
}
