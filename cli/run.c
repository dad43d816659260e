/* fovea run: tensors in, tensors out, with nothing around the network. */
#include "command.h"
#include "json.h"
#include "shapes.h"

#include <stdio.h>
#include <stdlib.h>

static list input_words;
static const char *folder;

static const option options[] = {
    {"--input", "-i", "[NAME=]FILE.npy...", "files without a name fill the other inputs in order",
     .files = &input_words},
    {"--output", "-o", "DIR", "gets output_0.npy, ... in the model's order", .required = true,
     .text = &folder},
    {0},
};

/* Gives out the files that come with a name, or else those that do not. */
static outcome assign_files(const fv_model *model, bool named, const char **paths)
{
    size_t count = fv_model_input_count(model);
    for (size_t i = 0; i < input_words.count; i++) {
        size_t index = 0;
        const char *path = NULL;
        TRY(split_input_name(model, input_words.items[i], &index, &path));
        if (named != (index != SIZE_MAX))
            continue;
        if (!named)
            for (index = 0; index < count && paths[index];)
                index++;
        if (index == count)
            return FAIL_USAGE("%s has no input left for %s", fv_model_name(model), path);
        if (paths[index])
            return FAIL_USAGE("input %s is given twice", fv_model_input(model, index)->name);
        paths[index] = path;
    }
    return SUCCESS;
}

static outcome find_files(const fv_model *model, const char **paths)
{
    TRY(assign_files(model, true, paths));
    TRY(assign_files(model, false, paths));
    for (size_t i = 0; i < fv_model_input_count(model); i++) {
        const fv_port *port = fv_model_input(model, i);
        if (!paths[i])
            return FAIL_USAGE("no file for input %s (%s, %s): add --input %s=FILE.npy", port->name,
                              fv_type_name(port->type), port_shape_text(port).text, port->name);
    }
    return SUCCESS;
}

static char *output_path(size_t index)
{
    return format_text("%s/output_%zu.npy", folder, index);
}

static outcome protect_input(const fv_model *model, const char *input)
{
    outcome result = SUCCESS;
    for (size_t i = 0; !result && i < fv_model_output_count(model); i++) {
        char *path = output_path(i);
        if (is_same_file(path, input))
            result = FAIL("%s is an input and would be overwritten: give -o another folder", input);
        free(path);
    }
    return result;
}

static outcome bind_input(fv_request *request, size_t index, const char *path)
{
    fv_tensor *tensor = NULL;
    fv_status status = fv_tensor_read_npy(path, &tensor);
    if (!status)
        status = fv_request_set_input(request, index, tensor);
    fv_tensor_free(tensor);
    return check_file(status, path);
}

static outcome write_output(const session *work, size_t index, json_t *written)
{
    const char *name = fv_engine_output(work->engine, index)->name;
    fv_tensor *tensor = NULL;
    TRY(check(fv_request_output(work->request, index, &tensor)));
    char *path = output_path(index);
    outcome result = check_file(fv_tensor_write_npy(tensor, path), path);
    if (!result && json_wanted) {
        json_t *output = tensor_to_json(name, tensor);
        json_object_set_new(output, "path", text_to_json(path));
        json_array_append_new(written, output);
    } else if (!result) {
        printf("%s  %s  %s  %s\n", printable(path).text, printable(name).text,
               fv_type_name(fv_tensor_type(tensor)), tensor_shape_text(tensor).text);
    }
    free(path);
    return result;
}

static outcome write_outputs(const session *work)
{
    outcome result = SUCCESS;
    json_t *written = json_array();
    for (size_t i = 0; !result && i < fv_engine_output_count(work->engine); i++)
        result = write_output(work, i, written);
    if (!result && json_wanted)
        print_json(json_pack("{sO}", "outputs", written));
    json_decref(written);
    return result;
}

static outcome run_files(session *work, const char *source, const char **paths)
{
    size_t count = fv_model_input_count(work->model);
    TRY(find_files(work->model, paths));
    if (flags.batch)
        TRY(apply_batch(work->model, flags.batch));

    TRY(session_create_request(work, flags.threads));
    for (size_t i = 0; i < count; i++)
        TRY(bind_input(work->request, i, paths[i]));
    TRY(check_file(fv_request_run(work->request), fv_model_name(work->model)));

    /* Only once the folder exists is it known where paths through it lead. */
    TRY(make_folder(folder));
    TRY(protect_input(work->model, source));
    for (size_t i = 0; i < count; i++)
        TRY(protect_input(work->model, paths[i]));
    return write_outputs(work);
}

static outcome run(session *work, list operands)
{
    TRY(session_read_model(work, operands.items[0]));
    const char **paths = allocate(fv_model_input_count(work->model), sizeof *paths);
    outcome result = run_files(work, operands.items[0], paths);
    free(paths);
    return result;
}

const command run_command = {
    .name = "run",
    .operands = "MODEL --input [NAME=]FILE.npy... -o DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Run a model on NumPy files and save its outputs",
    .example = "model.onnx --input data=picture.npy -o outputs",
    .options = {options, json_options, engine_options, limit_options},
    .run = run,
};
