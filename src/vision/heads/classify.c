/* The head for classifiers: the best few of a score for each class. */
#include "vision/head.h"

#include "recipe/labels.h"
#include "simd/scalar_math.h"
#include "tensor/element.h"
#include "vision/guess.h"
#include "vision/maps/clues.h"
#include "vision/maps/habits.h"

#include <math.h>
#include <stdlib.h>

enum { DEFAULT_RESULTS = 5, FEW_RESULTS = 64, USUAL_SIDE = 224 };

typedef struct classifier {
    const fv_recipe *recipe;
    size_t output;
    fv_units units;
    size_t class_count, result_count;
    /* Only in the copy that one decoding makes: */
    float *scores;   /* for each class */
    size_t *ranking; /* the indices of the best */
} classifier;

static size_t long_axes(const int64_t *dims, size_t rank)
{
    size_t count = 0;
    for (size_t axis = 0; axis < rank; axis++)
        count += dims[axis] != 1;
    return count;
}

static fv_likeness suits(const fv_model *model)
{
    for (size_t i = 0; i < fv_model_output_count(model); i++) {
        const fv_port *port = fv_model_output(model, i);
        if (port->rank != FV_RANK_ANY && port->rank &&
            long_axes(port->dims + 1, port->rank - 1) > 1)
            return FV_UNLIKE;
    }
    return FV_LIKELY;
}

/* Channels last is the mark of TensorFlow, whose colour classifiers mostly take -1 to 1. */
static fv_status guess(const fv_model *model, fv_recipe *recipe)
{
    fv_declared_input input = fv_model_declared_input(model);
    bool is_signed = input.channels_last && input.channels == 3;
    return fv_habits_guess(
        model, (fv_habits){USUAL_SIDE, NULL, is_signed ? FV_LEVELS_SIGNED : FV_LEVELS_IMAGENET},
        recipe);
}

static const char *const carriers[] = {"Reshape",  "Flatten", "Squeeze",   "Unsqueeze",
                                       "Identity", "Dropout", "Transpose", NULL};

/* Integers are scores only if a QuantizeLinear gives them, with one constant scale. */
static bool find_units(const fv_head_setup *setup, size_t output, fv_units *units)
{
    *units = (fv_units){.scale = 1};
    return fv_type_is_float(setup->network->outputs[output].type) ||
           fv_node_units(fv_value_quantiser(setup->model->graph->outputs[output].value), units);
}

static bool holds_scores(const fv_head_setup *setup, size_t index)
{
    const fv_view *output = &setup->network->outputs[index];
    fv_units units;
    return find_units(setup, index, &units) && fv_view_count(output) > 1 &&
           long_axes(output->shape.dims, (size_t)output->shape.rank) == 1;
}

/* Counts the outputs that could be scores, of `length` classes unless that is 0. */
static size_t find_scores(const fv_head_setup *setup, size_t length, size_t *found)
{
    size_t count = 0;
    for (size_t i = 0; i < setup->network->output_count; i++) {
        const fv_view *output = &setup->network->outputs[i];
        if (holds_scores(setup, i) && (!length || (size_t)fv_view_count(output) == length)) {
            *found = i;
            count++;
        }
    }
    return count;
}

static fv_status choose_output(const fv_head_setup *setup, size_t *output)
{
    size_t candidates = find_scores(setup, 0, output);
    if (!candidates)
        return FV_FAIL(FV_ERROR_SHAPE,
                       "classify needs an output of floats or quantised integers with a score for "
                       "each of two or more classes, but the model gives %s",
                       fv_outputs_text(setup->model).text);
    if (candidates > 1 && find_scores(setup, fv_recipe_label_count(setup->recipe), output) != 1)
        return FV_FAIL(FV_ERROR_SHAPE,
                       "cannot tell which of the outputs %s has the classes' scores; labels choose "
                       "the one output of their length",
                       fv_outputs_text(setup->model).text);
    return FV_OK;
}

static fv_status load_scores(classifier *self, const fv_view *output, fv_arena *arena)
{
    if ((size_t)fv_view_count(output) != self->class_count)
        return FV_FAIL(FV_ERROR_SHAPE, "expected %zu scores for a picture, found %s",
                       self->class_count, fv_shape_text(&output->shape).text);
    self->scores = fv_arena_allocate(arena, self->class_count, sizeof *self->scores);
    if (!self->scores)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < self->class_count; i++)
        self->scores[i] = (float)((fv_load_real(output, (int64_t)i) - self->units.zero_point) *
                                  self->units.scale);
    return FV_OK;
}

/* What the last operator that computes anything gives, or NULL where it could be either. */
static const char *scores_by_graph(const fv_value *value)
{
    static const char *const converters[] = {"Cast", "QuantizeLinear", "DequantizeLinear", NULL};
    static const char *const probable[] = {"Softmax", "Sigmoid", NULL};
    static const char *const linear[] = {"Gemm", "MatMul", "Conv", "LogSoftmax", NULL};
    const fv_node *node = value->producer;
    while (fv_node_is_among(node, carriers) || fv_node_is_among(node, converters) ||
           (fv_node_is(node, "Add") && node->inputs[1]->constant))
        node = node->inputs[0]->producer;
    if (fv_node_is_among(node, probable))
        return "probabilities";
    return fv_node_is_among(node, linear) ? "logits" : NULL;
}

static bool is_distribution(const float *scores, size_t count)
{
    /* Half-precision probabilities add up to 1 only roughly. */
    const double tolerance = 0.01;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (scores[i] < 0)
            return false;
        sum += scores[i];
    }
    return fabs(sum - 1) <= tolerance;
}

static fv_status tell_scores(classifier self, const fv_head_setup *setup, fv_arena *arena)
{
    const char *kind = scores_by_graph(setup->model->graph->outputs[self.output].value);
    if (kind)
        return fv_recipe_set(setup->recipe, "scores", kind, "the graph");
    FV_TRY(fv_network_probe(setup->network));
    FV_TRY(load_scores(&self, &setup->network->outputs[self.output], arena));
    kind = is_distribution(self.scores, self.class_count) ? "probabilities" : "logits";
    return fv_recipe_guess(setup->recipe, FV_KEY_SCORES, kind);
}

static fv_status create(fv_arena *arena, const fv_head_setup *setup, void **state)
{
    classifier *self = *state = fv_arena_allocate(arena, 1, sizeof *self);
    if (!self)
        return FV_ERROR_MEMORY;
    self->recipe = setup->recipe;
    FV_TRY(choose_output(setup, &self->output));
    find_units(setup, self->output, &self->units);
    self->class_count = (size_t)fv_view_count(&setup->network->outputs[self->output]);
    FV_TRY(fv_recipe_match_labels(setup->recipe, self->class_count));

    size_t wanted = setup->max_results ? setup->max_results : DEFAULT_RESULTS;
    self->result_count = wanted < self->class_count ? wanted : self->class_count;
    return fv_recipe_has(setup->recipe, FV_KEY_SCORES) ? FV_OK : tell_scores(*self, setup, arena);
}

static int better_first(const void *left, const void *right, void *scores)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    float first = ((const float *)scores)[a], second = ((const float *)scores)[b];
    if (first != second)
        return first > second ? -1 : 1;
    return a < b ? -1 : 1;
}

/* Insertion, at which most classes stop after one comparison. The entry past the last is scratch.
 */
static void rank_few(classifier *self)
{
    for (size_t index = 0; index < self->class_count; index++) {
        size_t place = index < self->result_count ? index : self->result_count;
        for (; place && self->scores[self->ranking[place - 1]] < self->scores[index]; place--)
            self->ranking[place] = self->ranking[place - 1];
        self->ranking[place] = index;
    }
}

static void rank_all(classifier *self)
{
    for (size_t index = 0; index < self->class_count; index++)
        self->ranking[index] = index;
    qsort_r(self->ranking, self->class_count, sizeof *self->ranking, better_first, self->scores);
}

/* Equal scores stay in the order of their indices. */
static fv_status rank(classifier *self, fv_arena *arena)
{
    bool are_few = self->result_count <= FEW_RESULTS;
    size_t length = are_few ? self->result_count + 1 : self->class_count;
    self->ranking = fv_arena_allocate(arena, length, sizeof *self->ranking);
    if (!self->ranking)
        return FV_ERROR_MEMORY;
    if (are_few)
        rank_few(self);
    else
        rank_all(self);
    return FV_OK;
}

static void softmax(float *scores, size_t count, float greatest)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        scores[i] = (float)fv_exp((double)scores[i] - greatest);
        sum += scores[i];
    }
    for (size_t i = 0; i < count; i++)
        scores[i] = (float)(scores[i] / sum);
}

static fv_status check_finite(const classifier *self)
{
    for (size_t i = 0; i < self->class_count; i++) {
        /* Minus infinity is how some models rule a class out. */
        bool ruled_out = self->scores[i] < 0 && i != self->ranking[0];
        if (!isfinite(self->scores[i]) && !ruled_out)
            return FV_FAIL(FV_ERROR_FORMAT,
                           "the score of class %zu is not a finite number; check the recipe's "
                           "scale and the model's weights",
                           i);
    }
    return FV_OK;
}

static fv_status decode(const void *state, const fv_view *outputs, fv_arena *scratch,
                        fv_results *results)
{
    classifier copy = *(const classifier *)state, *self = &copy;
    FV_TRY(load_scores(self, &outputs[self->output], scratch));
    /* Before the softmax, which rounds the scores of unlikely classes together. */
    FV_TRY(rank(self, scratch));
    FV_TRY(check_finite(self));
    if (fv_recipe_is(self->recipe, FV_KEY_SCORES, FV_SCORES_LOGITS))
        softmax(self->scores, self->class_count, self->scores[self->ranking[0]]);

    results->classes = fv_arena_allocate(&results->arena, self->result_count, sizeof(fv_class));
    if (!results->classes)
        return FV_ERROR_MEMORY;
    const fv_setting *confidence = &self->recipe->settings[FV_KEY_CONFIDENCE];
    for (size_t i = 0; i < self->result_count; i++) {
        size_t index = self->ranking[i];
        if (confidence->text && self->scores[index] < (float)confidence->numbers[0])
            break;
        const char *label = fv_results_label(results, self->recipe, index);
        if (!label)
            return FV_ERROR_MEMORY;
        results->classes[results->count++] = (fv_class){index, label, self->scores[index]};
    }
    return FV_OK;
}

const fv_head fv_classify_head = {
    .name = "classify",
    .task = FV_TASK_CLASSIFY,
    .takes = {[FV_KEY_SCORES] = true, [FV_KEY_LABELS] = true, [FV_KEY_CONFIDENCE] = true},
    .suits = suits,
    .guess = guess,
    .create = create,
    .decode = decode,
};
