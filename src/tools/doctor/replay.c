/* Holding a new record against a stored one. A stage agrees if its settings are the same and its
 * values are within what another release or device may round otherwise. */
#include "tools/doctor/record.h"

#include <math.h>
#include <string.h>

enum { DECODE, PREPROCESS, NETWORK, ANSWERS, STAGE_COUNT };
static const char *const stage_names[] = {"decode", "preprocess", "network", "answers"};

/* In levels, as the root of the mean square. */
static const double decoder_tolerance = 2, resize_tolerance = 0.5;
/* Of a class map's length: it changes by whole classes where scores nearly tie. */
static const double class_map_tolerance = 0.2;

/* As a share of a tensor's length, and for scores and boxes. */
typedef struct tolerance {
    double values, answers;
} tolerance;

typedef struct replay {
    const fv_record *stored;
    fv_record now;
    const fv_subject *subject;
    fv_report *report;
    tolerance allowed;
    fv_stage *stages;
    bool edited[STAGE_COUNT]; /* its settings or weights differ */
} replay;

/* A network amplifies the differences of an input that is not the same in every bit. */
static tolerance tolerance_for(const fv_model *model, const fv_engine *engine, bool same_input)
{
    double usual = fv_engine_tolerance(engine, fv_default_tolerance(model, NULL, false));
    if (usual < 0)
        return (tolerance){0.3, 0.2};
    if (!same_input)
        return (tolerance){0.15, 0.1};
    return usual > 1e-3 ? (tolerance){0.03, 0.03} : (tolerance){1e-3, 5e-3};
}

/* A stage keeps the error that is furthest past its tolerance. */
static void weigh(fv_stage *stage, double error, double allowed)
{
    error = isnan(error) ? INFINITY : error;
    if (stage->tolerance == 0 || error / allowed > stage->error / stage->tolerance) {
        stage->error = error;
        stage->tolerance = allowed;
    }
}

/* The distance is measured in `unit`. */
static void weigh_prints(fv_stage *stage, const fv_fingerprint *stored, const fv_fingerprint *now,
                         double unit, double allowed)
{
    bool alike = fv_shape_equal(&stored->shape, &now->shape) && stored->sum_count == now->sum_count;
    bool identical = alike && stored->digest == now->digest;
    stage->identical &= identical;
    if (allowed > 0)
        weigh(stage,
              identical ? 0
              : alike   ? fv_fingerprint_distance(stored, now) / unit
                        : INFINITY,
              allowed);
}

static double root_of_count(const fv_fingerprint *print)
{
    return sqrt((double)fv_shape_count(&print->shape));
}

/* How much of the input's values one level of the picture is. */
static double level_size(const fv_subject *subject)
{
    const fv_setting *settings = subject->recipe->settings;
    const double *std = settings[FV_KEY_STD].numbers;
    if (!fv_type_is_float(fv_tensor_type(subject->network->batch)))
        return 1;
    return settings[FV_KEY_SCALE].numbers[0] / fmin(std[0], fmin(std[1], std[2]));
}

static void judge_picture(replay *self)
{
    const fv_record *stored = self->stored, *now = &self->now;
    weigh_prints(&self->stages[DECODE], &stored->pixels, &now->pixels, root_of_count(&now->pixels),
                 decoder_tolerance);
    weigh_prints(&self->stages[PREPROCESS], &stored->input, &now->input,
                 root_of_count(&now->input) * level_size(self->subject),
                 self->stages[DECODE].identical ? resize_tolerance : decoder_tolerance);
}

/* NaN for a layer that was not stored, or that this plan computes in another shape. */
static double layer_error(const fv_record *stored, const fv_layer_record *layer)
{
    for (size_t i = 0; i < stored->layer_count; i++) {
        if (stored->layers[i].id != layer->id)
            continue;
        double distance = fv_fingerprint_distance(&stored->layers[i].print, &layer->print);
        return distance == 0 ? 0 : distance / stored->layers[i].print.length;
    }
    return NAN;
}

/* Where the graph picks among candidates, its last layer before that is judged in place of its
 * outputs, and the answers stand for the rest. */
static void judge_network(replay *self)
{
    const fv_record *stored = self->stored, *now = &self->now;
    fv_stage *stage = &self->stages[NETWORK];
    bool by_layers = now->picks && now->task && stored->layer_count;
    weigh(stage, stored->output_count == now->output_count ? 0 : INFINITY, self->allowed.values);
    stage->identical = stored->output_count == now->output_count;
    for (size_t i = 0; i < stored->output_count && i < now->output_count; i++)
        weigh_prints(stage, &stored->outputs[i], &now->outputs[i], stored->outputs[i].length,
                     by_layers ? 0 : self->allowed.values);
    for (size_t i = now->layer_count; by_layers && !stage->identical && i--;) {
        double error = layer_error(stored, &now->layers[i]);
        if (!isnan(error)) {
            weigh(stage, error, self->allowed.values);
            break;
        }
    }
}

/* The difference of the scores, or of an edge as a share of the box's longer side. */
static double answer_gap(const fv_answer_record *answer, const fv_answer_record *other)
{
    const double *box = answer->box;
    double side = fmax(fmax(box[2] - box[0], box[3] - box[1]), 1);
    double gap = answer->index == other->index ? fabs(answer->score - other->score) : INFINITY;
    for (int edge = 0; edge < 4 && !isnan(gap); edge++)
        gap = fmax(gap, fabs(box[edge] - other->box[edge]) / side);
    return gap;
}

/* An answer may be missing from the other list by as much as it is above where that is cut off. */
static double answers_gap(const fv_record *one, const fv_record *other, double confidence)
{
    size_t count = other->answer_count;
    bool is_cut = count && (other->task == FV_TASK_CLASSIFY || count == FV_RECORD_ANSWERS);
    double cut = is_cut ? fmax(confidence, other->answers[count - 1].score) : confidence, worst = 0;
    for (size_t i = 0; i < one->answer_count; i++) {
        double least = INFINITY;
        bool is_listed = false;
        for (size_t j = 0; j < count; j++) {
            least = fmin(least, answer_gap(&one->answers[i], &other->answers[j]));
            is_listed |=
                one->task != FV_TASK_DETECT && one->answers[i].index == other->answers[j].index;
        }
        worst = fmax(worst, is_listed ? least : fmin(least, fabs(one->answers[i].score - cut)));
    }
    return worst;
}

static void judge_answers(replay *self)
{
    const fv_record *stored = self->stored, *now = &self->now;
    fv_stage *stage = &self->stages[ANSWERS];
    double confidence = self->subject->recipe->settings[FV_KEY_CONFIDENCE].numbers[0];
    stage->identical = stored->task == now->task && stored->answers_digest == now->answers_digest;
    double gap = fmax(answers_gap(stored, now, confidence), answers_gap(now, stored, confidence));
    weigh(stage,
          stage->identical            ? 0
          : stored->task == now->task ? gap
                                      : INFINITY,
          self->allowed.answers);
    if (now->task == FV_TASK_SEGMENT)
        weigh_prints(stage, &stored->map, &now->map,
                     fmax(stored->map.length, root_of_count(&now->map)), class_map_tolerance);
    else if (now->map.sum_count)
        weigh_prints(stage, &stored->map, &now->map, stored->map.length, self->allowed.values);
}

static const char *shown(const char *setting)
{
    return !setting ? "unset" : setting[0] == '#' ? "another list" : setting;
}

/* What a later release guesses for a key that the check does not know is no change. */
static fv_status compare_settings(replay *self)
{
    fv_report *report = self->report;
    for (fv_key key = 0; key < FV_KEY_COUNT; key++) {
        const char *stored = self->stored->settings[key], *now = self->now.settings[key];
        const fv_setting *setting = &self->subject->recipe->settings[key];
        const char *origin = now ? setting->origin : NULL;
        if (stored ? now && !strcmp(stored, now)
                   : !now || !strcmp(origin, FV_ORIGIN_GUESS) || !strcmp(origin, "default"))
            continue;
        self->edited[key == FV_KEY_EXIF ? DECODE : key < FV_KEY_HEAD ? PREPROCESS : ANSWERS] = true;
        const char *message = FV_MESSAGE(
            report, "The recipe's %s is %s%s%s, but was %s when the self-check was made.",
            fv_recipe_key(key), now && now[0] == '#' ? "a list" : shown(now), now ? ", from " : "",
            now ? origin : "", shown(stored));
        FV_TRY(fv_report_finding(report,
                                 (fv_finding){fv_recipe_key(key), now, origin, stored, message}));
    }
    self->edited[NETWORK] =
        self->stored->weights != self->now.weights && !self->stored->weights_were_rounded;
    if (!self->edited[NETWORK])
        return FV_OK;
    return fv_report_finding(report,
                             (fv_finding){"weights", .message = "The weights are not those that "
                                                                "the self-check was made with."});
}

/* A fault is at its smallest where it arises, so this looks for less than the tolerance. */
static const char *tell_first_layer(replay *self)
{
    double least = self->edited[NETWORK] && !strcmp(self->stored->device, self->now.device)
                       ? 1e-5
                       : self->allowed.values / 10;
    const char *last_good = NULL;
    bool skipped = false;
    for (size_t i = 0; i < self->now.layer_count; i++) {
        const fv_layer_record *layer = &self->now.layers[i];
        double error = layer_error(self->stored, layer);
        if (error > least) {
            self->report->diagnosis.first_layer = layer->name;
            return FV_MESSAGE(self->report, " The first %slayer that diverges is %s (%s)%s%s.",
                              skipped ? "stored " : "", layer->name, layer->operation,
                              skipped && last_good ? ", and the last that agrees is " : "",
                              skipped && last_good ? last_good : "");
        }
        skipped = isnan(error);
        last_good = skipped ? last_good : layer->name;
    }
    return "";
}

static fv_status report_first_difference(replay *self, int stage)
{
    static const char *const causes[] = {
        "the picture is not decoded as it was",
        "the same picture gives another input",
        "the same input gives other outputs",
        "the same outputs give other answers",
    };
    const fv_stage *judged = &self->stages[stage];
    const char *layer = stage == NETWORK ? tell_first_layer(self) : "";
    if (!layer)
        return FV_ERROR_MEMORY;
    const char *cause = judged->error > judged->tolerance
                            ? causes[stage]
                            : "it was changed, though on the stored picture that hardly shows";
    const char *message = FV_MESSAGE(self->report, "The first stage that differs is %s: %s.%s",
                                     judged->name, cause, layer);
    return fv_report_finding(self->report, (fv_finding){judged->name, .message = message});
}

static fv_status note_circumstances(const replay *self)
{
    const fv_record *stored = self->stored, *now = &self->now;
    fv_report *report = self->report;
    if (strcmp(stored->device, now->device) != 0)
        FV_TRY(fv_report_note(report, "device",
                              FV_MESSAGE(report,
                                         "The self-check was made on another device: %s, "
                                         "and this is %s.",
                                         stored->device, now->device)));
    if (!strcmp(stored->release, now->release))
        return FV_OK;
    return fv_report_note(report, "release",
                          FV_MESSAGE(report, "The self-check was made by Fovea %s, and this is %s.",
                                     stored->release, now->release));
}

fv_status fv_record_replay(const fv_record *stored, const fv_model *model,
                           const fv_subject *subject, fv_report *report)
{
    fv_diagnosis *diagnosis = &report->diagnosis;
    replay self = {stored, .subject = subject, report};
    self.stages = fv_arena_allocate(&report->arena, STAGE_COUNT, sizeof *self.stages);
    if (!self.stages)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_record_take(&report->arena, model, subject, stored->picture, &self.now,
                          &diagnosis->answers));
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        self.stages[stage] = (fv_stage){stage_names[stage], .identical = true};
    judge_picture(&self);
    self.allowed =
        tolerance_for(model, subject->network->engine, self.stages[PREPROCESS].identical);
    judge_network(&self);
    judge_answers(&self);
    FV_TRY(compare_settings(&self));

    /* A model whose head only a later release knows has no answers to compare. */
    diagnosis->stages = self.stages;
    diagnosis->stage_count = stored->task || self.edited[ANSWERS] ? STAGE_COUNT : ANSWERS;
    bool all_agree = true;
    for (int stage = 0; stage < (int)diagnosis->stage_count; stage++) {
        fv_stage *judged = &self.stages[stage];
        judged->agrees = judged->error <= judged->tolerance && !self.edited[stage];
        if (all_agree && !judged->agrees)
            FV_TRY(report_first_difference(&self, stage));
        all_agree &= judged->agrees;
    }
    return note_circumstances(&self);
}
