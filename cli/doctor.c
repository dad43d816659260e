/* fovea doctor: where a wrong answer comes from. */
#include "command.h"
#include "diagnosis.h"
#include "interrupt.h"
#include "json.h"

#include <stdio.h>
#include <string.h>

static const char *tensor;
static const char *target;

static const option options[] = {
    {"--tensor", .value = "FILE.npy",
     .help = "the input that the training code made of the picture", .text = &tensor},
    {"--input", "-i", "FILE.npy", "the same as --tensor", .text = &tensor},
    {"--output", "-o", "RECIPE.json", "gets the recipe that reproduces the tensor",
     .text = &target},
    {0},
};

/* A model is set up several times over, and the diagnosis has its own words for the guesses. */
static void print_new_warning(void *unused, fv_log_level level, const char *message)
{
    (void)unused;
    static char latest[512];
    if (level != FV_LOG_WARNING || !strncmp(latest, message, sizeof latest - 1))
        return;
    snprintf(latest, sizeof latest, "%s", message);
    print_warning("%s", message);
}

static outcome check_usage(const patient *files)
{
    if (tensor && !files->picture)
        return FAIL_USAGE("--tensor needs the picture that it was made from, after MODEL");
    if (files->picture && has_extension(files->picture, ".npy"))
        return FAIL_USAGE("%s is no picture: a tensor goes after --tensor", files->picture);
    if (!target)
        return SUCCESS;
    if (!tensor)
        return FAIL_USAGE("--output saves the recipe that is found for --tensor");
    if (!has_extension(target, ".json"))
        return FAIL_USAGE("--output takes a file whose name ends in .json, not \"%s\"", target);
    const char *inputs[] = {files->model, files->picture, tensor, flags.recipe, flags.weights};
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        if (inputs[i] && is_same_file(target, inputs[i]))
            return FAIL("%s is one of the inputs: write to another file", target);
    return SUCCESS;
}

static outcome save_recipe(const fv_diagnosis *diagnosis)
{
    if (!diagnosis->found)
        return FAIL("%s is not written, as no recipe was found", target);
    if (diagnosis->match == FV_MATCH_NEAR)
        print_warning("%s gets the nearest recipe, which does not reproduce the tensor", target);
    return check(fv_recipe_write(diagnosis->found, target));
}

static outcome doctor(session *work, list operands)
{
    patient files = {operands.items[0], operands.count > 1 ? operands.items[1] : NULL, tensor};
    TRY(check_usage(&files));
    if (flags.batch > 1)
        return FAIL_USAGE("--batch: doctor runs one picture");
    TRY(session_read_model(work, files.model));
    fv_engine_options engine = engine_settings(flags.threads);
    fv_image_options image = image_settings();
    fv_doctor_setup setup = {work->recipe, &engine, &image};
    fv_diagnosis *diagnosis;
    fv_log_set_callback(print_new_warning, NULL);
    TRY(check_flags(
        tensor ? fv_doctor_find_recipe(work->model, &setup, files.picture, tensor, &diagnosis)
               : fv_doctor_examine(work->model, &setup, files.picture, &diagnosis)));
    outcome result = interrupted() ? FAILURE : SUCCESS;
    if (!result)
        (json_wanted ? print_diagnosis_as_json : print_diagnosis)(&files, diagnosis);
    if (!result && target)
        result = save_recipe(diagnosis);
    if (diagnosis->findings.count)
        result = FAILURE;
    fv_diagnosis_free(diagnosis);
    return result;
}

const command doctor_command = {
    .name = "doctor",
    .operands = "MODEL [PICTURE]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "Find the recipe behind a training tensor, or replay a model's self-check",
    .example = "model.onnx photo.jpg --tensor input.npy",
    .options = {options, json_options, engine_options, ALL_RECIPE_OPTIONS, limit_options},
    .run = doctor,
};
