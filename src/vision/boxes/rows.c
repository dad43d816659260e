/* Nearly all rows are turned away by one comparison, of the objectness or the best class, before
 * any exponential. A box is decoded only when suppression comes to it. */
#include "vision/boxes/rows.h"

#include "simd/scalar_math.h"
#include "vision/boxes/sieve.h"
#include "vision/boxes/tail.h"
#include "vision/guess.h"

#include <math.h>

enum { BOX_COLUMNS = 4 };

typedef struct decoding {
    const fv_rows *head;
    const fv_view *outputs;
    fv_sieve *sieves; /* in their place, for each level, where they are on a GPU */
    fv_candidates found;
    float gate;    /* a number below it cannot give a score with the confidence */
    float *buffer; /* for one row's scores */
} decoding;

fv_status fv_rows_create(fv_arena *arena, size_t level_count, fv_rows **rows)
{
    fv_level *levels = fv_arena_allocate(arena, level_count, sizeof *levels);
    *rows = levels ? fv_arena_allocate(arena, 1, sizeof **rows) : NULL;
    if (!*rows)
        return FV_ERROR_MEMORY;
    **rows = (fv_rows){.levels = levels, .level_count = level_count};
    return FV_OK;
}

fv_level fv_level_of_table(fv_table table, bool has_objectness, size_t class_count)
{
    return (fv_level){.boxes = fv_table_columns(table, 0, 4),
                      .objectness = fv_table_columns(table, 4, has_objectness),
                      .scores = fv_table_columns(table, 4 + (size_t)has_objectness, class_count)};
}

fv_level fv_level_of_pair(const fv_box_pair *pair)
{
    return (fv_level){
        .boxes = fv_table_of(pair->boxes, 4, pair->boxes_transposed),
        .scores = fv_table_of(pair->scores, (size_t)pair->classes, pair->scores_transposed)};
}

fv_squash fv_squash_of(const fv_recipe *recipe)
{
    if (!fv_recipe_is(recipe, FV_KEY_SCORES, FV_SCORES_LOGITS))
        return FV_SQUASH_NONE;
    return recipe->settings[FV_KEY_BACKGROUND].choice == FV_BACKGROUND_NONE ? FV_SQUASH_SIGMOID
                                                                            : FV_SQUASH_SOFTMAX;
}

fv_status fv_scores_tell(const fv_head_setup *setup, const fv_table *scores)
{
    /* Quantised probabilities may stray a step outside their range. */
    const float slack = 0.05F + scores->scale;
    if (fv_recipe_has(setup->recipe, FV_KEY_SCORES))
        return FV_OK;
    fv_tail tail = fv_tail_of(setup->model->graph->outputs[scores->output].value);
    if (tail.sigmoid || tail.softmax)
        return fv_recipe_set(setup->recipe, "scores", "probabilities", "the graph");
    FV_TRY(fv_table_probe(scores, setup->network));
    fv_range range = fv_table_range(scores, setup->network->outputs);
    bool probable = range.least >= -slack && range.greatest <= 1 + slack;
    return fv_recipe_guess(setup->recipe, FV_KEY_SCORES, probable ? "probabilities" : "logits");
}

/* A little low, so that rounding never turns a row away. Near 1 a float is too coarse for that. */
static float gate_of(const fv_rows *head)
{
    const double slack = 1e-3, highest = 8;
    double confidence = head->rules.confidence;
    if (head->squash == FV_SQUASH_NONE)
        return (float)confidence;
    return (float)(fmin(fv_ln(confidence) - fv_ln(1 - confidence), highest) - slack);
}

static float greatest_of(const float *numbers, size_t first, size_t end)
{
    float greatest = -INFINITY;
    for (size_t i = first; i < end; i++)
        greatest = fv_greater(numbers[i], greatest);
    return greatest;
}

/* A class that cannot be chosen gets NaN. */
static void apply_sigmoid(decoding *self, const float *logits)
{
    const fv_box_rules *rules = &self->head->rules;
    float least = self->gate;
    if (!rules->multi_label)
        least = fv_greater(greatest_of(logits, rules->first_class, rules->end_class), least);
    for (size_t i = rules->first_class; i < rules->end_class; i++)
        self->buffer[i] = logits[i] >= least ? (float)fv_sigmoid(logits[i]) : NAN;
}

static void apply_softmax(decoding *self, const float *logits, size_t count)
{
    double greatest = greatest_of(logits, 0, count), sum = 0;
    for (size_t i = 0; i < count; i++) {
        self->buffer[i] = (float)fv_exp(logits[i] - greatest);
        sum += self->buffer[i];
    }
    for (size_t i = 0; i < count; i++)
        self->buffer[i] = (float)(self->buffer[i] / sum);
}

static void offer(decoding *self, const fv_level *level, const float *scores, float objectness,
                  size_t source)
{
    fv_squash squash = self->head->squash;
    if (squash == FV_SQUASH_SIGMOID)
        apply_sigmoid(self, scores);
    else if (squash == FV_SQUASH_SOFTMAX)
        apply_softmax(self, scores, level->scores.columns);
    float weight = !level->objectness.columns ? 1
                   : squash                   ? (float)fv_sigmoid(objectness)
                                              : objectness;
    fv_candidates_add_row(&self->found, squash ? self->buffer : scores, weight, source);
}

static fv_sieve sieve_of(const decoding *self, const fv_level *level)
{
    const fv_box_rules *rules = &self->head->rules;
    fv_sieve sieve = {level->objectness, .least = self->gate,
                      .carried = {level->boxes, level->objectness, level->scores}};
    if (!sieve.gate.columns)
        sieve.gate = fv_table_columns(level->scores, rules->first_class,
                                      rules->end_class - rules->first_class);
    /* A class's share of a softmax is at most what it would be beside the background alone. */
    if (self->head->squash == FV_SQUASH_SOFTMAX)
        sieve.background =
            fv_table_columns(level->scores, rules->first_class ? 0 : rules->end_class, 1);
    return sieve;
}

static fv_status scan_level(decoding *self, const fv_level *level, size_t first_source)
{
    fv_sieve sieve = sieve_of(self, level);
    float *peaks = fv_arena_allocate(self->found.scratch, sieve.gate.rows, sizeof *peaks);
    if (!peaks)
        return FV_ERROR_MEMORY;
    fv_table_peaks(&sieve.gate, self->outputs, peaks);
    for (size_t row = 0; row < sieve.gate.rows; row++) {
        float peak = peaks[row];
        if (sieve.background.columns)
            peak -= fv_table_at(&sieve.background, self->outputs, row, 0);
        if (peak >= sieve.least)
            offer(self, level, fv_table_row(&level->scores, self->outputs, row, self->buffer), peak,
                  first_source + row);
    }
    return FV_OK;
}

static fv_box box_of(const fv_rows *head, const fv_level *level, size_t row, const float *numbers)
{
    return head->decode_box ? head->decode_box(head, level, row, numbers)
                            : fv_box_unpack(&head->format, numbers);
}

static fv_box locate(const void *context, size_t source)
{
    const decoding *self = context;
    const fv_level *level = self->head->levels;
    for (; source >= level->boxes.rows; level++)
        source -= level->boxes.rows;
    float buffer[BOX_COLUMNS];
    return box_of(self->head, level, source,
                  fv_table_row(&level->boxes, self->outputs, source, buffer));
}

static fv_status begin(const fv_rows *head, fv_arena *scratch, decoding *self)
{
    *self = (decoding){
        .head = head,
        .found = {&head->rules, scratch},
        .gate = gate_of(head),
        .buffer = fv_arena_allocate(scratch, head->levels->scores.columns, sizeof(float)),
    };
    return self->buffer ? FV_OK : FV_ERROR_MEMORY;
}

fv_status fv_rows_decode(const void *state, const fv_view *outputs, fv_arena *scratch,
                         fv_results *results)
{
    const fv_rows *head = state;
    decoding self;
    FV_TRY(begin(head, scratch, &self));
    self.outputs = outputs;
    size_t source = 0;
    for (const fv_level *level = head->levels; level < head->levels + head->level_count; level++) {
        FV_TRY(fv_table_check(&level->boxes, outputs));
        FV_TRY(fv_table_check(&level->scores, outputs));
        if (level->boxes.rows != level->scores.rows)
            return FV_FAIL(FV_ERROR_SHAPE, "the outputs have %zu boxes, but scores for %zu",
                           level->boxes.rows, level->scores.rows);
        FV_TRY(scan_level(&self, level, source));
        source += level->boxes.rows;
    }
    return fv_candidates_choose(&self.found, locate, &self, results, NULL);
}

/* A source counts through the records here, which are in the order of their rows. */
static fv_box locate_sifted(const void *context, size_t source)
{
    const decoding *self = context;
    size_t level = 0;
    for (; source >= self->sieves[level].result.count; level++)
        source -= self->sieves[level].result.count;
    const fv_record_of_row *record = fv_sifted_row(&self->sieves[level].result, source);
    return box_of(self->head, &self->head->levels[level], (size_t)record->row, record->entries);
}

fv_status fv_rows_decode_on_gpu(const void *state, fv_network *network, fv_arena *scratch,
                                fv_results *results)
{
    const fv_rows *head = state;
    decoding self;
    FV_TRY(begin(head, scratch, &self));
    self.sieves = fv_arena_allocate(scratch, head->level_count, sizeof *self.sieves);
    if (!self.sieves)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < head->level_count; i++)
        self.sieves[i] = sieve_of(&self, &head->levels[i]);
    FV_TRY(fv_sift(network, self.sieves, head->level_count, scratch));
    for (size_t i = 0, source = 0; i < head->level_count; i++) {
        const fv_level *level = &head->levels[i];
        for (size_t record = 0; record < self.sieves[i].result.count; record++) {
            const float *rest =
                fv_sifted_row(&self.sieves[i].result, record)->entries + BOX_COLUMNS;
            offer(&self, level, rest + level->objectness.columns, *rest, source++);
        }
    }
    return fv_candidates_choose(&self.found, locate_sifted, &self, results, NULL);
}
