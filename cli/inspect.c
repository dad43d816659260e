/* fovea inspect: what a model takes and gives, how it would be run, and what that costs. */
#include "command.h"
#include "layers.h"

#include <stdio.h>

typedef const fv_port *port_getter(const fv_model *model, size_t index);

static json_t *ports_to_json(const fv_model *model, port_getter *get)
{
    json_t *ports = json_array();
    for (size_t i = 0; get(model, i); i++)
        json_array_append_new(ports, port_to_json(get(model, i)));
    return ports;
}

static void print_ports(const fv_model *model, port_getter *get, const char *title)
{
    for (size_t i = 0; get(model, i); i++) {
        const fv_port *port = get(model, i);
        printf("%-15s%s: %s, %s\n", title, printable(port->name).text, fv_type_name(port->type),
               printable(port_shape_text(port).text).text);
    }
}

/* Each describe_ function adds to `report`, or prints where that is NULL. */
static void describe_model(const fv_model *model, json_t *report)
{
    uint64_t parameters = fv_model_parameter_count(model);
    if (report) {
        json_object_set_new(report, "model", text_to_json(fv_model_name(model)));
        json_object_set_new(report, "format", text_to_json(fv_model_format(model)));
        json_object_set_new(report, "inputs", ports_to_json(model, fv_model_input));
        json_object_set_new(report, "outputs", ports_to_json(model, fv_model_output));
        json_object_set_new(report, "parameters", count_to_json(parameters));
        return;
    }
    printf("Model          %s (%s)\n", printable(fv_model_name(model)).text,
           fv_model_format(model));
    print_ports(model, fv_model_input, "Input");
    print_ports(model, fv_model_output, "Output");
    printf("Parameters     %s\n", count_text(parameters).text);
}

static void describe_recipe(const fv_recipe *recipe, json_t *report)
{
    json_t *keys = json_object();
    const char *title = "\nRecipe\n";
    for (size_t i = 0; fv_recipe_key(i); i++) {
        const char *key = fv_recipe_key(i);
        const char *value = fv_recipe_value(recipe, key);
        const char *origin = fv_recipe_origin(recipe, key);
        if (value && report) {
            json_object_set_new(
                keys, key,
                json_pack("{so so}", "value", text_to_json(value), "origin", text_to_json(origin)));
        } else if (value) {
            printf("%s  %-13s%-24s %s\n", title, key, printable(value).text,
                   printable(origin ? origin : "").text);
            title = "";
        }
    }
    if (report)
        json_object_set(report, "recipe", keys);
    json_decref(keys);
}

/* A predictor knows the guesses. They are shown with their origin. */
static outcome find_recipe(session *work, json_t *report)
{
    if (session_try_predictor(work)) {
        describe_recipe(fv_predictor_recipe(work->predictor), report);
        return SUCCESS;
    }
    TRY(check(fv_recipe_merge(fv_model_recipe(work->model), work->recipe)));
    describe_recipe(fv_model_recipe(work->model), report);
    return SUCCESS;
}

static outcome count_port_bytes(const session *work, size_t *bytes)
{
    size_t inputs = fv_engine_input_count(work->engine);
    for (size_t i = 0; i < inputs + fv_engine_output_count(work->engine); i++) {
        fv_tensor *tensor = NULL;
        TRY(check(i < inputs ? fv_request_input(work->request, i, &tensor)
                             : fv_request_output(work->request, i - inputs, &tensor)));
        *bytes += fv_tensor_byte_size(tensor);
    }
    return SUCCESS;
}

/* For an engine with a GPU, which does all that is not counted here. */
static void print_share_of_cpu(const session *work)
{
    if (!flags.device || is_among(flags.device, (const char *[]){"cpu", "reference", NULL}))
        return;
    size_t count = fv_request_layer_count(work->request), on_cpu = 0;
    for (size_t i = 0; i < count; i++)
        on_cpu += !fv_request_layer(work->request, i)->on_gpu;
    printf("On the CPU     %zu of those\n", on_cpu);
}

static void describe_plan(const session *work, size_t port_bytes, json_t *report)
{
    const fv_plan_summary *plan = fv_request_summary(work->request);
    size_t total = plan->weight_bytes + plan->arena_bytes + port_bytes;
    if (report) {
        json_object_set_new(report, "device", text_to_json(fv_engine_device(work->engine)));
        json_object_set_new(report, "planned_inputs", ports_to_json(work->model, fv_model_input));
        json_object_set_new(report, "multiply_adds", count_to_json(plan->multiply_adds));
        json_object_set_new(report, "copies", count_to_json(plan->copies));
        json_object_set_new(report, "segments", count_to_json(plan->segments));
        json_object_set_new(report, "memory_bytes",
                            json_pack("{so so so so}", "total", count_to_json(total), "weights",
                                      count_to_json(plan->weight_bytes), "arena",
                                      count_to_json(plan->arena_bytes), "ports",
                                      count_to_json(port_bytes)));
        json_object_set_new(report, "layers", layers_to_json(work->request, 0));
        return;
    }
    putchar('\n');
    print_layers(work->request, 0);
    printf("\nDevice         %s\n", fv_engine_device(work->engine));
    print_ports(work->model, fv_model_input, "Planned for");
    printf("Layers         %zu\n", fv_request_layer_count(work->request));
    print_share_of_cpu(work);
    printf("Copies         %zu\n", plan->copies);
    printf("Multiply-adds  %s\n", count_text(plan->multiply_adds).text);
    printf("Memory         %.1f MB: %.1f packed weights, %.1f working, %.1f inputs and outputs\n",
           (double)total / 1e6, (double)plan->weight_bytes / 1e6, (double)plan->arena_bytes / 1e6,
           (double)port_bytes / 1e6);
}

static outcome describe(session *work, json_t *report)
{
    describe_model(work->model, report);
    TRY(find_recipe(work, report));
    TRY(settle_shapes(work));
    const fv_port *open = find_open_input(work->model);
    if (open) {
        print_note("input %s is %s: give --size or --shape to see the layers and the memory",
                   open->name, port_shape_text(open).text);
        return SUCCESS;
    }
    size_t port_bytes = 0;
    TRY(session_create_request(work, flags.threads));
    TRY(prepare_request(work, work->request));
    TRY(count_port_bytes(work, &port_bytes));
    if (fv_request_summary(work->request)->segments > 1)
        print_note("some sizes depend on the data; layers that wait for them are not counted");
    describe_plan(work, port_bytes, report);
    return SUCCESS;
}

static outcome inspect(session *work, list operands)
{
    TRY(session_read_model(work, operands.items[0]));
    json_t *report = json_wanted ? json_object() : NULL;
    outcome result = describe(work, report);
    if (report)
        print_json(report); /* after a failure too: the ports help to find its cause */
    return result;
}

const command inspect_command = {
    .name = "inspect",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show a model's inputs, outputs, recipe, layers and cost",
    .example = "model.onnx --size 320x320",
    .options = {json_options, engine_options, random_weights_options, ALL_RECIPE_OPTIONS,
                limit_options},
    .run = inspect,
};
