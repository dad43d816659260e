/* fovea convert: any model as standard ONNX, with its recipe inside. */
#include "command.h"
#include "interrupt.h"
#include "json.h"
#include "layers.h"
#include "shapes.h"

#include "fovea/tools/doctor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *target;
static const char *check_picture;

static const option options[] = {
    {"--output", "-o", "OUT.onnx", "the file to write", .required = true, .text = &target},
    {"--weights", .value = "PATH", .help = "of a Darknet or OpenVINO model, if not beside it",
     .text = &flags.weights},
    {"--batch", .value = "N", .help = "fixes the batch", .count = &flags.batch},
    {"--shape", .value = "[NAME=]DIMS", .help = "fixes an input's shape, such as 1x3x224x224",
     .values = &flags.shapes},
    {"--precision", .value = PRECISIONS, .help = "f16 halves the file; for int8, see quantize",
     .choice = &flags.precision},
    {"--check", .value = "PICTURE", .help = "store a self-check on it, for doctor to replay",
     .text = &check_picture},
    {0},
};

/* Only an importer knows which files beside a model hold its weights, but none is an .onnx. */
static outcome check_target(const char *source)
{
    if (is_same_file(target, source) || (flags.weights && is_same_file(target, flags.weights)))
        return FAIL("%s is what the model is read from: write to another file", target);
    if (check_picture && is_same_file(target, check_picture))
        return FAIL("%s is the self-check's picture: write to another file", target);
    if (!has_extension(target, ".onnx"))
        return FAIL_USAGE("%s: the output is ONNX, so its name must end in .onnx", target);
    return SUCCESS;
}

static outcome bind_one_item(const session *work, size_t index)
{
    const fv_port *port = fv_model_input(work->model, index);
    int64_t *dims = allocate(port->rank, sizeof *dims);
    for (size_t axis = 0; axis < port->rank; axis++)
        dims[axis] = port->dims[axis] == FV_DIM_ANY ? 1 : port->dims[axis];
    fv_tensor *zeros = NULL;
    fv_status status = fv_tensor_create(port->type, dims, port->rank, &zeros);
    if (!status)
        status = fv_request_set_input(work->request, index, zeros);
    fv_tensor_free(zeros);
    free(dims);
    return check(status);
}

/* Refuses shapes at which the model cannot run, if they are known but for the batch. */
static outcome try_shapes(session *work)
{
    size_t count = fv_model_input_count(work->model);
    for (size_t i = 0; i < count; i++)
        if (!is_fixed_from(fv_model_input(work->model, i), 1))
            return SUCCESS;
    TRY(session_create_request(work, 1));
    for (size_t i = 0; i < count; i++)
        TRY(bind_one_item(work, i));
    return prepare_request(work, work->request);
}

static outcome set_shapes(session *work)
{
    const fv_port *first = fv_model_input(work->model, 0);
    const fv_recipe *sized =
        fv_recipe_value(work->recipe, "size") ? work->recipe : fv_model_recipe(work->model);
    bool resizes = sized == work->recipe && first && is_fixed_from(first, 1);
    if (first)
        TRY(check_size_agrees(work->model, sized));
    if (resizes)
        TRY(apply_recipe_size(work));
    if (flags.batch)
        TRY(apply_batch(work->model, flags.batch));
    return resizes || flags.batch || flags.shapes.count ? try_shapes(work) : SUCCESS;
}

/* A preset's values give way to what the model needs, but stored ones do not. So those that a
 * predictor would change are changed now. */
static outcome fit_recipe(session *work)
{
    if ((!flags.recipe && !flags.recipe_settings.count) || !session_try_predictor(work))
        return SUCCESS;
    const fv_recipe *fitted = fv_predictor_recipe(work->predictor);
    for (size_t i = 0; fv_recipe_key(i); i++) {
        const char *key = fv_recipe_key(i);
        const char *given = fv_recipe_value(work->recipe, key);
        const char *used = fv_recipe_value(fitted, key);
        if (given && used && strcmp(given, used) != 0 && strcmp(key, "labels") != 0)
            TRY(check(fv_recipe_set(work->recipe, key, used, NULL)));
    }
    return SUCCESS;
}

static const char *const fate_names[] = {
    [FV_CHECK_STORED] = "stored", [FV_CHECK_KEPT] = "kept", [FV_CHECK_DROPPED] = "dropped"};

static void print_report_json(const fv_model *model, const fv_model_write_report *report,
                              fv_check_fate fate)
{
    json_t *custom = json_array();
    for (size_t i = 0; i < report->custom_operator_count; i++)
        json_array_append_new(custom, text_to_json(report->custom_operators[i]));
    json_t *line = json_object();
    json_object_set_new(line, "model", text_to_json(fv_model_name(model)));
    json_object_set_new(line, "output", text_to_json(target));
    json_object_set_new(line, "opset", json_integer(report->opset));
    json_object_set_new(line, "opset_reason", text_to_json(report->opset_reason));
    json_object_set_new(line, "nodes", count_to_json(report->node_count));
    json_object_set_new(line, "bytes", count_to_json(report->file_bytes));
    json_object_set_new(line, "custom_operators", custom);
    json_object_set_new(line, "check", text_to_json(fate_names[fate]));
    print_json(line);
}

static void print_report(const fv_model *model, const fv_model_write_report *report,
                         fv_check_fate fate)
{
    printf("Model          %s (%s)\n", printable(fv_model_name(model)).text,
           fv_model_format(model));
    printf("Written to     %s\n", printable(target).text);
    printf("Opset          %" PRId64 "%s%s\n", report->opset, report->opset_reason ? ", for " : "",
           report->opset_reason ? report->opset_reason : "");
    printf("Nodes          %s\n", count_text(report->node_count).text);
    printf("Size           %s bytes\n", count_text(report->file_bytes).text);
    if (fate)
        printf("Self-check     %s\n", fate_names[fate]);
    for (size_t i = 0; i < report->custom_operator_count; i++)
        printf("Not in ONNX    %s\n", printable(report->custom_operators[i]).text);
}

static outcome write_model(const session *work, fv_precision precision)
{
    fv_model_write_options settings;
    fv_model_write_options_init(&settings, sizeof settings);
    settings.recipe = work->recipe;
    settings.precision = precision;
    fv_model_write_report *report = NULL;
    fv_check_fate fate;
    TRY(check(
        fv_model_write_checked(work->model, target, &settings, check_picture, &report, &fate)));
    if (json_wanted)
        print_report_json(work->model, report, fate);
    else
        print_report(work->model, report, fate);
    if (report->custom_operator_count)
        print_warning("only Fovea will run %s: standard ONNX lacks %s%s", target,
                      report->custom_operators[0],
                      report->custom_operator_count > 1 ? " and others" : "");
    fv_model_write_report_free(report);
    return SUCCESS;
}

static outcome convert(session *work, list operands)
{
    TRY(check_target(operands.items[0]));
    TRY(session_read_model(work, operands.items[0]));
    fv_precision precision = chosen_precision();
    flags.device = "reference"; /* packs no weights */
    flags.precision = NULL;
    TRY(set_shapes(work));
    TRY(fit_recipe(work));
    return interrupted() ? FAILURE : write_model(work, precision);
}

const command convert_command = {
    .name = "convert",
    .operands = "MODEL -o OUT.onnx",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Write a model as standard ONNX, with its recipe and labels",
    .example = "yolov4.cfg --labels coco.names -o yolov4.onnx",
    .options = {options, json_options, random_weights_options, ALL_RECIPE_OPTIONS, limit_options},
    .run = convert,
};
