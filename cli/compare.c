/* fovea compare: two things on the same inputs, and where they part. */
#include "command.h"
#include "feed.h"
#include "interrupt.h"
#include "json.h"
#include "shapes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static list input_words;
static const char *other_device;
static const char *other_weights;
static double tolerance;

static const option options[] = {
    {"--input", "-i", "[NAME=]FILE...", "pictures, .npy or raw files; seeded values unless given",
     .files = &input_words},
    {"--other-device", .value = DEVICES, .help = "reference without OTHER, and else as --device",
     .choice = &other_device},
    {"--other-weights", .value = "PATH", .help = "what --weights is for MODEL",
     .text = &other_weights},
    {"--tolerance", .value = "X", .help = "of the relative error; by the precision unless given",
     .amount = &tolerance},
    {0},
};

/* What the model is held against: another request, or files. */
typedef struct opponent {
    const char *source;
    session run;
    fv_expected *files;
} opponent;

static json_t *difference_to_json(const fv_difference *row)
{
    json_t *object = json_pack(
        "{so so so so so so sb}", "name", text_to_json(row->name), "other_name",
        text_to_json(row->other_name), "shape", shape_to_json(row->dims, NULL, row->rank),
        "absolute", number_to_json(row->absolute), "relative", number_to_json(row->relative),
        "cosine", number_to_json(row->cosine), "agrees", row->agrees);
    if (row->operation) {
        json_object_set_new(object, "operation", text_to_json(row->operation));
        json_object_set_new(object, "kernel", text_to_json(row->kernel));
    }
    return object;
}

static json_t *differences_to_json(const fv_difference *rows, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, difference_to_json(&rows[i]));
    return array;
}

static const char *label_of(const fv_difference *row)
{
    return *row->name ? row->name : "(unnamed)";
}

static json_t *side_to_json(const char *source, const fv_engine *engine, double seconds)
{
    return json_pack("{so so so}", "source", text_to_json(source), "device",
                     text_to_json(engine ? fv_engine_device(engine) : NULL), "ms",
                     number_to_json(engine ? seconds * 1e3 : NAN));
}

static void print_as_json(const session *work, const opponent *other, const fv_comparison *found)
{
    const fv_difference *first = found->first_divergence;
    print_json(json_pack("{sb so so so so so so so}", "agrees", found->agrees, "tolerance",
                         number_to_json(tolerance < 0 ? NAN : tolerance), "first_divergence",
                         text_to_json(first ? label_of(first) : NULL), "model",
                         side_to_json(fv_model_name(work->model), work->engine, found->seconds),
                         "other",
                         side_to_json(other->source, other->run.engine, found->other_seconds),
                         "outputs", differences_to_json(found->outputs, found->output_count),
                         "layers", differences_to_json(found->layers, found->layer_count),
                         "layers_run", count_to_json(found->layers_run)));
}

static void print_table(const char *title, const fv_difference *rows, size_t count)
{
    if (!count)
        return;
    printf("  %-9s %-9s %-9s %-18s %s\n", "absolute", "relative", "cosine", "shape", title);
    for (const fv_difference *row = rows; row < rows + count; row++) {
        printf("%c %-9.2e %-9.2e %-9.2e %-18s %s", row->agrees ? ' ' : '!', row->absolute,
               row->relative, row->cosine, shape_text(row->dims, NULL, row->rank).text,
               printable(label_of(row)).text);
        if (!row->other_name)
            printf(", which has no counterpart of this shape");
        else if (*row->other_name && strcmp(row->name, row->other_name) != 0)
            printf(" = %s", printable(row->other_name).text);
        if (row->operation)
            printf("  (%s, %s)", row->operation, row->kernel);
        putchar('\n');
    }
    putchar('\n');
}

static void print_as_text(const session *work, const opponent *other, const fv_comparison *found)
{
    print_table("layer", found->layers, found->layer_count);
    print_table("output", found->outputs, found->output_count);
    printf("%s on %s: %.2f ms\n", printable(fv_model_name(work->model)).text,
           fv_engine_device(work->engine), found->seconds * 1e3);
    if (other->run.engine)
        printf("%s on %s: %.2f ms\n", printable(other->source).text,
               fv_engine_device(other->run.engine), found->other_seconds * 1e3);
    printf("Layers compared: %zu of %zu\n", found->layer_count, found->layers_run);
    const fv_difference *first = found->first_divergence;
    if (first)
        printf("First layer that diverges: %s (%s, %s)\n", printable(label_of(first)).text,
               first->operation, first->kernel);
    const char *verdict = found->agrees ? "They agree" : "They differ";
    if (tolerance < 0)
        printf("%s by the rule for quantised models: top answers, or else the cosine.\n", verdict);
    else
        printf("%s at a tolerance of %g.\n", verdict, tolerance);
}

static outcome read_other_model(opponent *other)
{
    fv_model_options reading;
    fv_model_options_init(&reading, sizeof reading);
    reading.progress = show_progress;
    reading.weights = other_weights;
    fv_status status = fv_model_read(other->source, &reading, &other->run.model);
    hide_progress();
    TRY(check(status));
    return flags.batch ? apply_batch(other->run.model, flags.batch) : SUCCESS;
}

static outcome start_other(const session *work, opponent *other)
{
    const fv_model *model = other->run.model;
    const char *usual = model ? flags.device : "reference";
    fv_engine_options settings;
    fv_engine_options_init(&settings, sizeof settings);
    settings.device = other_device ? other_device : usual;
    settings.thread_count = flags.threads;
    TRY(check(fv_engine_create(model ? model : work->model, &settings, &other->run.engine)));
    return check(fv_request_create(other->run.engine, &other->run.request));
}

/* Expected values mean nothing without the inputs that they were made from. */
static outcome list_inputs(const fv_model *model, const opponent *other, list *words)
{
    for (size_t i = 0; i < fv_model_input_count(model); i++) {
        const char *name = fv_model_input(model, i)->name, *path = NULL;
        TRY(check(fv_expected_input(other->files, model, i, &path)));
        if (!path)
            return FAIL("%s has no file for input %s: add layers/input.bin or %s.npy, or give "
                        "--input",
                        other->source, name, name);
        list_add(words, format_text("%s=%s", name, path));
    }
    return SUCCESS;
}

static double largest_error(const fv_comparison *found)
{
    double largest = 0;
    for (size_t i = 0; i < found->output_count; i++)
        largest = fmax(largest, found->outputs[i].relative);
    return largest;
}

/* Goes through all the inputs, and keeps the first batch that differs or else the worst. */
static outcome compare_batches(const session *work, const opponent *other, feed *inputs,
                               fv_comparison **worst)
{
    do {
        fv_comparison *found = NULL;
        TRY(feed_request(inputs, work->request));
        TRY(check(other->files
                      ? fv_compare_expected(work->request, other->files, tolerance, &found)
                      : fv_compare_requests(work->request, other->run.request, tolerance, &found)));
        bool worse = !*worst || !found->agrees || largest_error(found) > largest_error(*worst);
        fv_comparison_free(worse ? *worst : found);
        *worst = worse ? found : *worst;
    } while ((*worst)->agrees && feed_has_more(inputs) && !interrupted());
    return interrupted() ? FAILURE : SUCCESS;
}

static outcome compare(session *work, opponent *other, feed *inputs)
{
    TRY(session_create_request(work, flags.threads));
    if (tolerance == 0)
        tolerance =
            fv_engine_tolerance(work->engine, fv_default_tolerance(work->model, other->run.model,
                                                                   flags.random_weights));
    if (!other->files) {
        TRY(start_other(work, other));
        cancel_on_interrupt(other->run.request); /* usually the slower by far */
    }
    fv_comparison *found = NULL;
    outcome result = compare_batches(work, other, inputs, &found);
    if (!result) {
        (json_wanted ? print_as_json : print_as_text)(work, other, found);
        result = found->agrees ? SUCCESS : FAILURE;
    }
    fv_comparison_free(found);
    return result;
}

static outcome open_both(session *work, list operands, opponent *other)
{
    bool has_other = operands.count > 1;
    if (has_other)
        TRY(check(fv_expected_open(other->source, &other->files)));
    if (other->files && other_device)
        return FAIL_USAGE("--other-device: %s holds expected values, not a model", other->source);
    if (other_weights && (other->files || !has_other))
        return FAIL_USAGE("--other-weights needs a second model");
    TRY(session_read_model(work, operands.items[0]));
    return has_other && !other->files ? read_other_model(other) : SUCCESS;
}

static outcome run(session *work, list operands)
{
    opponent other = {operands.items[operands.count - 1]};
    list found_words = {0};
    feed *inputs = NULL;
    outcome result = open_both(work, operands, &other);
    if (!result && other.files && !input_words.count)
        result = list_inputs(work->model, &other, &found_words);
    if (!result)
        result = feed_create(work, input_words.count ? input_words : found_words, &inputs);
    if (!result)
        result = compare(work, &other, inputs);
    feed_free(inputs);
    for (size_t i = 0; i < found_words.count; i++)
        free((void *)found_words.items[i]);
    free(found_words.items);
    session_clear(&other.run);
    fv_expected_free(other.files);
    return result;
}

const command compare_command = {
    .name = "compare",
    .operands = "MODEL [OTHER]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "Check a model against the reference code, another model or expected values",
    .example = "yolov4.cfg yolov4.onnx --input street.jpg",
    .options = {options, json_options, engine_options, random_weights_options, ALL_RECIPE_OPTIONS,
                limit_options},
    .run = run,
};
