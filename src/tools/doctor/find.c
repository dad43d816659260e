/* fv_doctor_find_recipe: from a picture and its tensor to a recipe, and to how well that does. */
#include "image/codec.h"
#include "model/model.h"
#include "recipe/keys.h"
#include "tools/doctor/reading.h"
#include "tools/doctor/remedy.h"
#include "tools/doctor/subject.h"
#include "vision/levels.h"

#include <math.h>
#include <string.h>

#define ORIGIN "the tensor"

/* With more of its variance unexplained, the tensor is taken to be of something else. */
static const double greatest_loss = 0.2;

typedef struct inquiry {
    fv_report *report;
    fv_arena scratch;
    const fv_model *model;
    const fv_recipe *current;
    fv_search search;
    fv_reading reading;
    /* Of an integer input. A value is (integer - zero point) * step, and without a step there is no
     * such rule. */
    bool takes_raw_pixels;
    double step, zero_point;
} inquiry;

static bool are_same_image(const fv_image *one, const fv_image *other)
{
    return one->width == other->width && one->height == other->height &&
           !memcmp(one->pixels, other->pixels, one->height * one->row_stride);
}

static fv_status read_pictures(inquiry *self, const char *path, const fv_image_options *given)
{
    fv_image_options options;
    FV_TRY(fv_image_options_read(given, &options));
    fv_image *images[2];
    for (int other = 0; other < 2; other++) {
        options.apply_orientation =
            fv_recipe_is(self->current, FV_KEY_EXIF, FV_EXIF_APPLY) != other;
        FV_TRY(fv_arena_read_image(&self->scratch, path, &options, &images[other]));
    }
    self->search.images[0] = images[0];
    self->search.images[1] = are_same_image(images[0], images[1]) ? NULL : images[1];
    return FV_OK;
}

/* The levels that a recipe of a mean of 0 and a std of 1 resolves to are the input's encoding. */
static fv_status read_encoding(inquiry *self)
{
    const fv_value *input = self->model->graph->inputs[0];
    if (fv_type_is_float(input->type))
        return FV_OK;
    fv_recipe *recipe;
    fv_levels levels;
    FV_TRY(fv_arena_recipe(&self->scratch, self->current, &recipe));
    FV_TRY(fv_levels_resolve(recipe, input->type, input, &levels));
    self->takes_raw_pixels = levels.raw;
    FV_TRY(fv_recipe_set(recipe, "scale", "1", ORIGIN));
    FV_TRY(fv_recipe_set(recipe, "mean", "0", ORIGIN));
    FV_TRY(fv_recipe_set(recipe, "std", "1", ORIGIN));
    FV_TRY(fv_levels_resolve(recipe, input->type, input, &levels));
    if (!levels.raw) {
        self->step = levels.deviation[0];
        self->zero_point = -levels.mean[0] / self->step;
    }
    return FV_OK;
}

static fv_status read_specimen(inquiry *self, const char *path)
{
    fv_specimen *specimen = &self->search.specimen;
    fv_report *report = self->report;
    FV_TRY(fv_specimen_read(&self->scratch, path, self->current->settings[FV_KEY_LAYOUT].choice,
                            specimen));
    FV_TRY(read_encoding(self));
    fv_type type = fv_model_input(self->model, 0)->type;
    if (specimen->type == type && !fv_type_is_float(type) && !self->takes_raw_pixels)
        fv_specimen_rescale(specimen, self->step, -self->zero_point * self->step);
    else if (specimen->type == FV_TYPE_I8 && self->takes_raw_pixels)
        fv_specimen_rescale(specimen, 1, -INT8_MIN);
    if (!fv_type_is_float(specimen->type) && fv_type_is_float(type))
        FV_TRY(
            fv_report_note(report, "type",
                           FV_MESSAGE(report,
                                      "The tensor is %s and the model takes %s. If it was saved "
                                      "before normalising, it says nothing of scale, mean and std.",
                                      fv_type_name(specimen->type), fv_type_name(type))));
    if (specimen->batch == 1)
        return FV_OK;
    return fv_report_note(report, "batch",
                          FV_MESSAGE(report,
                                     "The tensor holds %zu pictures, and the first is used.",
                                     (size_t)specimen->batch));
}

/* Floats for a quantised input are right if quantising them gives the pixels back. */
static fv_status undo_encoding(inquiry *self)
{
    if (!self->takes_raw_pixels || self->step == 0)
        return FV_OK;
    fv_specimen *specimen = &self->search.specimen;
    fv_trial *trial = &self->reading.trial;
    bool is_signed = fv_model_input(self->model, 0)->type == FV_TYPE_I8;
    double black = self->zero_point - (is_signed ? INT8_MIN : 0);
    for (int channel = 0; channel < specimen->channels; channel++) {
        const fv_line_fit *line = &trial->lines[channel];
        for (int level = 0; level <= UINT8_MAX; level += UINT8_MAX)
            if (fabs((level * line->gain + line->offset) / self->step + black - level) > 1.5)
                return FV_OK;
    }
    fv_specimen_rescale(specimen, 1 / self->step, black);
    self->reading.least_slack = 1.5;
    FV_TRY(fv_trial_run(specimen, true, NULL, trial));
    return fv_report_note(
        self->report, "type",
        "The tensor's values, quantised as the model's input is, are the pixels.");
}

static fv_status search(inquiry *self)
{
    fv_recipe *base;
    fv_phrase size = {0};
    fv_phrase_append(&size, "%zux%zu", (size_t)self->search.specimen.size.width,
                     (size_t)self->search.specimen.size.height);
    FV_TRY(fv_arena_recipe(&self->scratch, self->current, &base));
    FV_TRY(fv_recipe_set(base, "size", size.text, ORIGIN));
    self->search.fitting = fv_fitting_of(base);
    self->search.filter = base->settings[FV_KEY_FILTER].choice;
    self->reading = (fv_reading){&self->search, base};
    FV_TRY(fv_search_run(&self->scratch, &self->search, &self->reading.trial));
    return fv_trial_run(&self->search.specimen, true, NULL, &self->reading.trial);
}

/* A model with a fixed axis of channels takes one layout only, and the tensor was just saved before
 * or after a transpose. */
static fv_status choose_layout(inquiry *self, const char **layout)
{
    const fv_specimen *specimen = &self->search.specimen;
    const fv_port *port = fv_model_input(self->model, 0);
    int64_t channels =
        port->rank == 4 ? port->dims[specimen->layout == FV_PICTURE_NCHW ? 1 : 3] : FV_DIM_ANY;
    const char *own = self->current->settings[FV_KEY_LAYOUT].text;
    *layout = fv_key_choice(FV_KEY_LAYOUT, (int)specimen->layout);
    if (!strcmp(*layout, own))
        return FV_OK;
    int64_t own_channels =
        port->rank == 4 ? port->dims[specimen->layout == FV_PICTURE_NCHW ? 3 : 1] : FV_DIM_ANY;
    if (channels == specimen->channels || (channels == FV_DIM_ANY && own_channels == FV_DIM_ANY))
        return FV_OK;
    const char *message =
        FV_MESSAGE(self->report,
                   "The tensor's layout is %s, and the model takes only %s. It is "
                   "compared as if transposed.",
                   *layout, own);
    *layout = own;
    return fv_report_note(self->report, "layout", message);
}

static void write_fit(const inquiry *self, fv_phrase *resize, const char **values)
{
    const fv_reading *reading = &self->reading;
    bool has_fit = reading->frame_error <= FV_MOST_ROUNDING;
    fv_fitting fitting = has_fit ? reading->fitting : self->search.fitting;
    values[FV_KEY_FIT] = fv_fit_name(fitting.fit);
    if (fitting.resize.width)
        fv_phrase_append(resize, "%zu", (size_t)fitting.resize.width);
    if (fitting.resize.height)
        fv_phrase_append(resize, "x%zu", (size_t)fitting.resize.height);
    values[FV_KEY_RESIZE] = fitting.resize.width ? resize->text : NULL;
    if (!fv_fit_is_letterbox(fitting.fit))
        values[FV_KEY_PAD] = NULL;
    else if (has_fit && *reading->pad.text)
        values[FV_KEY_PAD] = reading->pad.text;
}

/* The head's keys stay as they were given. Numbers for a quantised input would no longer mean that
 * it takes the pixels as they are, so those are left out. */
static fv_status write_recipe(inquiry *self)
{
    const fv_reading *reading = &self->reading;
    const char *values[FV_KEY_HEAD];
    for (fv_key key = 0; key < FV_KEY_HEAD; key++)
        values[key] = reading->base->settings[key].text;
    fv_phrase resize = {0};
    write_fit(self, &resize, values);
    values[FV_KEY_FILTER] = fv_filter_name(reading->filter);
    values[FV_KEY_COLOR] = fv_key_choice(FV_KEY_COLOR, (int)reading->trial.color);
    bool raw = self->takes_raw_pixels && !reading->numbers.strangeness;
    values[FV_KEY_SCALE] = raw ? NULL : reading->numbers.scale.text;
    values[FV_KEY_MEAN] = raw ? NULL : reading->numbers.mean.text;
    values[FV_KEY_STD] = raw ? NULL : reading->numbers.std.text;
    FV_TRY(choose_layout(self, &values[FV_KEY_LAYOUT]));
    if (reading->trial.pose->other_exif)
        values[FV_KEY_EXIF] =
            fv_key_choice(FV_KEY_EXIF, !self->current->settings[FV_KEY_EXIF].choice);

    fv_recipe *found;
    FV_TRY(fv_arena_recipe(&self->report->arena, self->current, &found));
    for (fv_key key = 0; key < FV_KEY_COUNT; key++)
        if (key < FV_KEY_HEAD ||
            (fv_recipe_has(found, key) && !strcmp(found->settings[key].origin, FV_ORIGIN_GUESS)))
            found->settings[key] = (fv_setting){0};
    for (fv_key key = 0; key < FV_KEY_HEAD; key++)
        if (values[key])
            FV_TRY(fv_recipe_set(found, fv_recipe_key(key), values[key], ORIGIN));
    self->report->diagnosis.found = found;
    return FV_OK;
}

/* What a recipe makes of the picture, against the tensor. */
static fv_status measure(const inquiry *self, const fv_recipe *recipe, fv_level_error *error)
{
    const fv_specimen *specimen = &self->search.specimen;
    const fv_setting *settings = recipe->settings;
    fv_pixel_format color = settings[FV_KEY_COLOR].choice;
    if (strcmp(settings[FV_KEY_SIZE].text, self->reading.base->settings[FV_KEY_SIZE].text) != 0 ||
        (int)fv_pixel_channels(color) != specimen->channels)
        return FV_OK;
    bool turned = !fv_recipe_is(self->current, FV_KEY_EXIF, settings[FV_KEY_EXIF].choice);
    fv_pose pose = {self->search.images[turned]};
    fv_trial trial = {
        &pose, fv_fitting_frame(fv_fitting_of(recipe), fv_image_size(pose.image), specimen->size),
        settings[FV_KEY_FILTER].choice, color};
    const fv_setting *levels =
        fv_recipe_has(recipe, FV_KEY_SCALE) ? settings : self->current->settings;
    for (int channel = 0; channel < specimen->channels; channel++) {
        double std = levels[FV_KEY_STD].numbers[channel];
        fv_line_fit line = {levels[FV_KEY_SCALE].numbers[0] / std,
                            -levels[FV_KEY_MEAN].numbers[channel] / std};
        trial.lines[channel] = line;
        trial.fill[channel] = settings[FV_KEY_PAD].numbers[channel] * line.gain + line.offset;
    }
    return fv_trial_error(specimen, &trial, self->reading.numbers.lines, error);
}

static fv_status grade(inquiry *self)
{
    fv_report *report = self->report;
    fv_diagnosis *diagnosis = &report->diagnosis;
    FV_TRY(measure(self, diagnosis->found, &diagnosis->error));
    FV_TRY(measure(self, self->current, &diagnosis->current_error));
    double rms = diagnosis->error.rms;
    const fv_reading *reading = &self->reading;
    bool is_recipe = !reading->frame_error && reading->pad_is_level &&
                     !reading->trial.pose->mirrored && !reading->trial.pose->upside_down &&
                     !reading->trial.pose->gray;
    diagnosis->match = !is_recipe || !(rms <= FV_CLOSE_RMS) ? FV_MATCH_NEAR
                       : rms <= FV_EXACT_RMS                ? FV_MATCH_EXACT
                                                            : FV_MATCH_CLOSE;
    if (diagnosis->match == FV_MATCH_CLOSE && rms > FV_CLOSE_RMS / 2)
        return fv_report_note(report, "error",
                              "That is much for another decoder. The training code may have a "
                              "filter that no recipe has, and the one named is then the nearest.");
    if (!is_recipe || diagnosis->match != FV_MATCH_NEAR)
        return FV_OK;
    const char *message = FV_MESSAGE(
        report,
        "No recipe reproduces the tensor: the nearest is still %s levels off. The training code "
        "may use another filter, pad or crop before it resizes, resize twice, or change colours.",
        fv_brief_text(rms).text);
    return fv_report_finding(report, (fv_finding){"unexplained", .message = message});
}

static fv_status report_stranger(const inquiry *self)
{
    const fv_trial *trial = &self->reading.trial;
    const char *message = FV_MESSAGE(
        self->report,
        "No recipe reproduces the tensor: it seems to be of another picture, or to be turned or "
        "much changed. The nearest, the picture resized to %dx%d at %d,%d, explains only %.0f%% of "
        "its variance.",
        (int)trial->frame.width, (int)trial->frame.height, (int)trial->frame.x, (int)trial->frame.y,
        100 * (1 - trial->loss));
    return fv_report_finding(self->report, (fv_finding){"picture", .message = message});
}

static fv_status inquire(inquiry *self, const fv_doctor_setup *setup, const char *picture,
                         const char *tensor)
{
    fv_report *report = self->report;
    fv_diagnosis *diagnosis = &report->diagnosis;
    fv_recipe *current;
    FV_TRY(fv_resolve_recipe(&report->arena, self->model, setup->recipe, &current));
    diagnosis->current = self->current = current;
    FV_TRY(read_specimen(self, tensor));
    FV_TRY(read_pictures(self, picture, setup->image));
    FV_TRY(search(self));
    if (self->reading.trial.loss > greatest_loss)
        return report_stranger(self);

    FV_TRY(undo_encoding(self));
    FV_TRY(fv_reading_settle(&self->reading, report));
    FV_TRY(write_recipe(self));
    FV_TRY(fv_reading_explain(&self->reading, report));
    FV_TRY(grade(self));
    FV_TRY(fv_report_flags(report, self->model, setup->recipe));
    return diagnosis->flags ? fv_report_cost(report, self->model, setup, picture) : FV_OK;
}

fv_status fv_doctor_find_recipe(const fv_model *model, const fv_doctor_setup *setup,
                                const char *picture, const char *tensor, fv_diagnosis **diagnosis)
{
    *diagnosis = NULL;
    inquiry self = {.model = model};
    FV_TRY(fv_report_create(&self.report));
    fv_status status = inquire(&self, setup, picture, tensor);
    fv_arena_clear(&self.scratch);
    return fv_report_finish(self.report, status, diagnosis);
}
