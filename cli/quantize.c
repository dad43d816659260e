/* fovea quantize: any model as 8-bit QDQ ONNX, with what that costs and gains. */
#include "command.h"
#include "json.h"
#include "layers.h"

#include "fovea/tools/quantize.h"

#include <stdio.h>
#include <string.h>

static const char *target;
static const char *method = "mse";
static double max_loss;

static const option options[] = {
    {"--output", "-o", "OUT.onnx", "the file to write", .required = true, .text = &target},
    {"--method", .value = "mse|minmax|percentile|entropy",
     .help = "how ranges are chosen: mse unless given", .choice = &method},
    {"--max-loss", .value = "X", .help = "return layers to float until this holds; 1 returns none",
     .amount = &max_loss},
    {"--weights", .value = "PATH", .help = "of a Darknet or OpenVINO model, if not beside it",
     .text = &flags.weights},
    {"--threads", .value = "N", .help = "one for each usable core unless given",
     .count = &flags.threads},
    {0},
};

static const char *const method_names[] = {[FV_CALIBRATE_MSE] = "mse",
                                           [FV_CALIBRATE_MINMAX] = "minmax",
                                           [FV_CALIBRATE_PERCENTILE] = "percentile",
                                           [FV_CALIBRATE_ENTROPY] = "entropy"};

static const struct {
    const char *name, *meaning;
} measures[] = {
    [FV_TASK_ANY] = {"outputs", "relative error of the raw outputs"},
    [FV_TASK_CLASSIFY] = {"classes", "expected loss of top-1 accuracy"},
    [FV_TASK_DETECT] = {"boxes", "1 - AP, with the float model's boxes as the truth"},
    [FV_TASK_SEGMENT] = {"masks", "share of pixels that change class"},
    [FV_TASK_DEPTH] = {"depth", "relative error of the depth map"},
    [FV_TASK_EMBED] = {"embeddings", "cosine distance from the float model's embedding"},
};

static void print_report_json(const fv_model *model, const fv_quantize_report *report)
{
    json_t *layers = json_array();
    for (size_t i = 0; i < report->float_layer_count; i++)
        json_array_append_new(layers, json_pack("{so sf}", "name",
                                                text_to_json(report->float_layers[i].name), "share",
                                                report->float_layers[i].share));
    json_t *line = json_object();
    json_object_set_new(line, "model", text_to_json(fv_model_name(model)));
    json_object_set_new(line, "output", text_to_json(target));
    json_object_set_new(line, "method", json_string(method));
    json_object_set_new(line, "calibration_pictures", count_to_json(report->calibration_count));
    json_object_set_new(line, "held_out_pictures", count_to_json(report->held_out_count));
    json_object_set_new(line, "measure", json_string(measures[report->task].name));
    json_object_set_new(line, "loss", number_to_json(report->loss));
    json_object_set_new(line, "max_loss", number_to_json(report->max_loss));
    if (report->task == FV_TASK_CLASSIFY)
        json_object_set_new(line, "same_first_class", number_to_json(report->same_first_class));
    json_object_set_new(line, "layers", count_to_json(report->layer_count));
    json_object_set_new(line, "float_layers", layers);
    json_object_set_new(line, "quantized_share", number_to_json(report->quantised_share));
    json_object_set_new(line, "integer_share", number_to_json(report->integer_share));
    json_object_set_new(line, "float_bytes", count_to_json(report->float_bytes));
    json_object_set_new(line, "bytes", count_to_json(report->file_bytes));
    json_object_set_new(line, "threads", count_to_json(report->thread_count));
    json_object_set_new(line, "float_ms", number_to_json(report->float_seconds * 1e3));
    json_object_set_new(line, "int8_ms", number_to_json(report->integer_seconds * 1e3));
    json_object_set_new(line, "faster",
                        json_boolean(report->integer_seconds < report->float_seconds));
    print_json(line);
}

static void print_report(const fv_model *model, const fv_quantize_report *report)
{
    printf("Model          %s (%s)\n", printable(fv_model_name(model)).text,
           fv_model_format(model));
    printf("Written to     %s\n", printable(target).text);
    printf("Pictures       %zu to calibrate by %s, %zu held out\n", report->calibration_count,
           method, report->held_out_count);
    printf("Loss           %.4f of %g allowed: %s\n", report->loss, report->max_loss,
           measures[report->task].meaning);
    if (report->task == FV_TASK_CLASSIFY)
        printf("First class    the same on %.1f%%\n", report->same_first_class * 100);
    printf("Size           %s bytes, from %s of weights\n", count_text(report->file_bytes).text,
           count_text(report->float_bytes).text);
    printf("Multiply-adds  %.1f%% are quantised, and %.1f%% run as integers here\n",
           report->quantised_share * 100, report->integer_share * 100);
    printf("Speed          %.2f ms, from %.2f ms: %.2f times as fast; threads %zu\n",
           report->integer_seconds * 1e3, report->float_seconds * 1e3,
           report->float_seconds / report->integer_seconds, report->thread_count);
    printf("Left in float  %zu of %zu layers\n", report->float_layer_count, report->layer_count);
    for (size_t i = 0; i < report->float_layer_count; i++)
        printf("  %5.1f%%  %s\n", report->float_layers[i].share * 100,
               printable(report->float_layers[i].name).text);
}

/* No importer reads weights from an .onnx beside the model, so those files are safe too. */
static outcome check_target(list operands, const fv_sources *pictures)
{
    bool is_input = flags.weights && is_same_file(target, flags.weights);
    for (size_t i = 0; i < operands.count; i++)
        is_input |= is_same_file(target, operands.items[i]);
    for (size_t i = 0; i < fv_sources_count(pictures); i++)
        is_input |= is_same_file(target, fv_sources_path(pictures, i));
    if (is_input)
        return FAIL("%s is one of the inputs: write to another file", target);
    if (!has_extension(target, ".onnx"))
        return FAIL_USAGE("%s: the name of the output must end in .onnx", target);
    return make_folder_for(target);
}

static outcome write_quantised(const session *work, const fv_sources *pictures)
{
    fv_quantize_options settings = {.recipe = work->recipe,
                                    .max_loss = max_loss,
                                    .thread_count = flags.threads,
                                    .progress = show_progress};
    while (strcmp(method, method_names[settings.method]) != 0)
        settings.method++;
    fv_quantize_report *report = NULL;
    fv_status status = fv_quantize(work->model, pictures, target, &settings, &report);
    hide_progress();
    TRY(check_flags(status));
    (json_wanted ? print_report_json : print_report)(work->model, report);
    if (report->integer_seconds >= report->float_seconds)
        print_warning("on this machine %s is no faster than the model in float", target);
    fv_quantize_report_free(report);
    return SUCCESS;
}

static outcome quantize_with(session *work, list operands, fv_sources *pictures)
{
    for (size_t i = 1; i < operands.count; i++) {
        if (fv_video_recognize(operands.items[i]))
            return FAIL_USAGE("%s is a video, and calibration reads pictures only",
                              operands.items[i]);
        TRY(check(fv_sources_add(pictures, operands.items[i])));
    }
    TRY(check_target(operands, pictures));
    TRY(session_read_model(work, operands.items[0]));
    return write_quantised(work, pictures);
}

static outcome quantize(session *work, list operands)
{
    if (max_loss > 1)
        return FAIL_USAGE("--max-loss is a fraction of 1, and %g is more", max_loss);
    fv_sources *pictures = NULL;
    TRY(check(fv_sources_create(&pictures)));
    outcome result = quantize_with(work, operands, pictures);
    fv_sources_free(pictures);
    return result;
}

const command quantize_command = {
    .name = "quantize",
    .operands = "MODEL SOURCE... -o OUT.onnx",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .summary = "Write a model with 8-bit integers, calibrated and judged on pictures",
    .example = "hf:microsoft/resnet-50 photos/ -o resnet-50-int8.onnx",
    .options = {options, json_options, random_weights_options, recipe_options, head_options,
                box_options, depth_options, embedding_options, limit_options},
    .run = quantize,
};
