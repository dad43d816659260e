/* Peaks are sought among the raw values, so that only they need a sigmoid. */
#include "vision/centers/peaks.h"

#include "simd/scalar_math.h"
#include "vision/guess.h"
#include "vision/maps/taps.h"

#include <math.h>

enum { DEFAULT_RESULTS = 100, BLOCK = 32 };

fv_status fv_centers_edit(const fv_model *model, const fv_recipe *recipe, fv_model **edited)
{
    (void)recipe;
    /* A recipe without `outputs`, which here names several, asks for nothing but the widening. */
    return fv_tap_outputs(model, &(fv_recipe){0}, edited);
}

static fv_status tell_scores(const fv_centers *self, const fv_head_setup *setup)
{
    const fv_center_map *heat = &self->maps[FV_ROLE_HEAT];
    const fv_node *maker = fv_value_maker(heat->value);
    if (fv_node_is(maker, "Sigmoid") || fv_node_is_layer(maker))
        return fv_recipe_set(setup->recipe, "scores",
                             fv_node_is_layer(maker) ? "logits" : "probabilities", "the graph");
    /* Most of any picture is background, whose logits are negative. */
    fv_cells cells[FV_ROLE_COUNT];
    FV_TRY(fv_center_maps_probe(self->maps, setup->network, cells));
    bool logits = false;
    for (size_t channel = 0; channel < (size_t)heat->channels; channel++)
        for (size_t cell = 0; cell < self->width * self->height; cell++)
            logits |= fv_cell(&cells[FV_ROLE_HEAT], cell, channel) < 0;
    return fv_recipe_guess(setup->recipe, FV_KEY_SCORES, logits ? "logits" : "probabilities");
}

/* Strided layers round a map's size, and its cells stay whole pixels apart. */
static double stride_of(int64_t pixels, int64_t cells)
{
    double ratio = (double)pixels / (double)cells;
    return ratio < 1 ? ratio : round(ratio);
}

fv_status fv_centers_init(fv_arena *arena, const fv_head_setup *setup, fv_center_kind kind,
                          fv_peak_decoder *decode, fv_centers *centers)
{
    centers->decode = decode;
    FV_TRY(fv_center_maps_find(setup, kind, centers->maps));
    const fv_center_map *heat = &centers->maps[FV_ROLE_HEAT];
    centers->width = (size_t)heat->output.grid.width;
    centers->height = (size_t)heat->output.grid.height;
    centers->stride[0] = stride_of(heat->output.input.width, heat->output.grid.width);
    centers->stride[1] = stride_of(heat->output.input.height, heat->output.grid.height);
    if (!fv_recipe_has(setup->recipe, FV_KEY_SCORES))
        FV_TRY(tell_scores(centers, setup));
    centers->logits = fv_recipe_is(setup->recipe, FV_KEY_SCORES, FV_SCORES_LOGITS);

    FV_TRY(fv_box_rules_spare_nms(setup));
    FV_TRY(fv_box_rules_read(arena, setup, (size_t)heat->channels, &centers->rules));
    if (!setup->max_results)
        centers->rules.max_results = DEFAULT_RESULTS;
    return FV_OK;
}

/* A raw value that is a little too low to have the confidence, however its score is rounded. */
static float least_heat(const fv_centers *self)
{
    double score = self->rules.confidence * (1 - 1e-5);
    return (float)(self->logits ? fv_ln(score / (1 - score)) : score);
}

/* A cell that a GPU has kept back is colder than any peak, and nothing else of it is read. */
static float value_at(const fv_peaks *peaks, fv_role role, size_t cell, size_t channel)
{
    if (peaks->sifted && !fv_sifted_find(peaks->sifted, cell, &cell))
        return -INFINITY;
    return fv_cell(&peaks->cells[role], cell, channel);
}

/* Every cell of a plateau is a peak, as with the authors' max-pooling. */
static void consider(fv_peaks *peaks, size_t channel, size_t cell)
{
    const fv_centers *self = peaks->centers;
    float heat = value_at(peaks, FV_ROLE_HEAT, cell, channel);
    size_t x = cell % self->width, y = cell / self->width;
    for (size_t row = y - (y > 0); row <= y + 1 && row < self->height; row++)
        for (size_t column = x - (x > 0); column <= x + 1 && column < self->width; column++)
            if (value_at(peaks, FV_ROLE_HEAT, row * self->width + column, channel) > heat)
                return;
    float score = self->logits ? (float)fv_sigmoid(heat) : heat;
    fv_candidates_add(&peaks->candidates, channel, score,
                      channel * self->width * self->height + cell);
}

/* The index of the first value from `start` that is at least `least`, or else `count`. Blocks have
 * no branch inside, so that the compiler compares whole vectors. */
static size_t next_warm(const float *values, size_t start, size_t count, float least)
{
    for (; start + BLOCK <= count && !(values[start] >= least); start += BLOCK) {
        int warm = 0;
        for (size_t i = 0; i < BLOCK; i++)
            warm |= values[start + i] >= least;
        if (warm)
            break;
    }
    while (start < count && !(values[start] >= least))
        start++;
    return start;
}

fv_status fv_centers_decode(const void *state, const fv_view *outputs, fv_arena *scratch,
                            fv_results *results)
{
    const fv_centers *centers = state;
    fv_peaks peaks = {centers, .candidates = {&centers->rules, scratch}};
    FV_TRY(fv_center_maps_read(centers->maps, outputs, peaks.cells));
    const fv_cells *heat = &peaks.cells[FV_ROLE_HEAT];
    size_t classes = (size_t)centers->maps[FV_ROLE_HEAT].channels;
    size_t cells = centers->width * centers->height;
    float least = least_heat(centers);

    /* In the order of memory: a line is a class's cells, or a cell's classes. */
    bool planar = heat->cell_step == 1;
    size_t length = planar ? cells : classes;
    for (size_t line = 0; line < (planar ? classes : cells); line++) {
        const float *values = heat->data + line * (planar ? heat->channel_step : heat->cell_step);
        for (size_t i = 0; (i = next_warm(values, i, length, least)) < length; i++)
            consider(&peaks, planar ? line : i, planar ? i : line);
    }
    return centers->decode(state, &peaks, results);
}

_Static_assert((int)FV_ROLE_COUNT <= FV_MOST_CARRIED && FV_ROLE_HEAT == 0,
               "a record has every map, the heat first");

fv_status fv_centers_decode_on_gpu(const void *state, fv_network *network, fv_arena *scratch,
                                   fv_results *results)
{
    const fv_centers *centers = state;
    fv_sieve sieve = {fv_center_map_table(&centers->maps[FV_ROLE_HEAT]),
                      .least = least_heat(centers)};
    for (fv_role role = 0; role < FV_ROLE_COUNT; role++)
        sieve.carried[role] = fv_center_map_table(&centers->maps[role]);
    FV_TRY(fv_sift(network, &sieve, 1, scratch));

    const fv_sifted_rows *warm = &sieve.result;
    fv_peaks peaks = {centers, .candidates = {&centers->rules, scratch}, .sifted = warm};
    for (size_t role = 0, column = 0; warm->count && role < FV_ROLE_COUNT;
         column += sieve.carried[role++].columns)
        if (sieve.carried[role].columns)
            peaks.cells[role] =
                (fv_cells){fv_sifted_row(warm, 0)->entries + column, warm->length, 1};
    for (size_t i = 0; i < warm->count; i++)
        for (size_t channel = 0; channel < sieve.gate.columns; channel++)
            if (fv_sifted_row(warm, i)->entries[channel] >= sieve.least)
                consider(&peaks, channel, (size_t)fv_sifted_row(warm, i)->row);
    return centers->decode(state, &peaks, results);
}

double fv_peak_value(const fv_peaks *peaks, size_t peak, fv_role role, size_t channel)
{
    const fv_centers *self = peaks->centers;
    size_t cells = self->width * self->height;
    if (role == FV_ROLE_SIZE && self->maps[role].channels > 2)
        channel += 2 * (peak / cells);
    return peaks->cells[role].data ? value_at(peaks, role, peak % cells, channel) : 0;
}

/* The point that is `offset` cells from the corner of a peak's own, in the input's pixels. */
static double from_corner(const fv_centers *self, size_t peak, size_t axis, double offset)
{
    size_t place = axis ? peak / self->width % self->height : peak % self->width;
    return ((double)place + offset) * self->stride[axis];
}

double fv_peak_origin(const fv_peaks *peaks, size_t peak, size_t axis)
{
    return from_corner(peaks->centers, peak, axis,
                       fv_peak_value(peaks, peak, FV_ROLE_DISPLACEMENT, axis));
}

/* In cells: the left or top side for `end` 0, and the right or bottom one for 1. */
static double side_of(const fv_peaks *peaks, size_t peak, size_t axis, size_t end)
{
    return fv_peak_value(peaks, peak, FV_ROLE_SIDES, 2 * end + axis);
}

/* Sides take the place of both the offset and the size. */
double fv_peak_center(const fv_peaks *peaks, size_t peak, size_t axis)
{
    const fv_centers *self = peaks->centers;
    double offset = 0.5;
    if (self->maps[FV_ROLE_SIDES].channels)
        offset = (side_of(peaks, peak, axis, 0) + side_of(peaks, peak, axis, 1)) / 2;
    else if (self->maps[FV_ROLE_OFFSET].channels)
        offset = fv_peak_value(peaks, peak, FV_ROLE_OFFSET, axis);
    return from_corner(self, peak, axis, offset);
}

static double extent_of(const fv_peaks *peaks, size_t peak, size_t axis)
{
    const fv_centers *self = peaks->centers;
    double cells = self->maps[FV_ROLE_SIDES].channels
                       ? side_of(peaks, peak, axis, 1) - side_of(peaks, peak, axis, 0)
                       : fv_peak_value(peaks, peak, FV_ROLE_SIZE, axis);
    return cells * self->stride[axis];
}

fv_box fv_peak_box(const void *peaks, size_t peak)
{
    return fv_box_around(fv_peak_center(peaks, peak, 0), fv_peak_center(peaks, peak, 1),
                         extent_of(peaks, peak, 0), extent_of(peaks, peak, 1));
}
