/* fv_model_read: from a source's name, or its bytes, to the importer that reads it. */
#include "base/file.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/options.h"
#include "formats/checkpoint/checkpoint.h"
#include "formats/checkpoint/hub.h"
#include "formats/sniff.h"
#include "formats/tensorflow/tensorflow.h"

#include <string.h>

static const char hub_prefix[] = "hf:";
static const fv_model_options default_options = {.size = sizeof default_options};

void fv_model_options_init(fv_model_options *options, size_t size)
{
    fv_options_init(options, size, &default_options, sizeof default_options);
}

/* What follows each importer. */
static fv_status finish(fv_model *model, fv_status status)
{
    if (!status)
        status = fv_model_update_ports(model);
    if (status)
        fv_error_prefix("%s", model->name);
    return status;
}

static fv_status check_weight_options(const fv_model_options *options, bool separate_weights)
{
    int count =
        (options->weights != NULL) + (options->weights_memory != NULL) + options->random_weights;
    if (count && !separate_weights)
        return FV_FAIL(FV_ERROR_ARGUMENT, "this model holds its own weights, and takes no others");
    if (count > 1)
        return FV_FAIL(FV_ERROR_ARGUMENT, "more than one source of weights is given");
    return FV_OK;
}

static fv_status read_checkpoint(const char *path, const fv_model_options *options, fv_model *model)
{
    fv_status status = check_weight_options(options, false);
    return finish(model, status ? status : fv_checkpoint_read(path, model));
}

static fv_status read_bytes(const fv_source *source, fv_model *model)
{
    const fv_format *format = NULL;
    fv_status status = fv_format_find(source, &format);
    if (!status)
        status = check_weight_options(source->options, format->separate_weights);
    return finish(model, status ? status : format->read(source, model));
}

static fv_status read_from_hub(const char *repository, const fv_model_options *options,
                               fv_model *model)
{
    char *folder = NULL;
    fv_status status = fv_hub_fetch(repository, options, &folder);
    status = status ? finish(model, status) : read_checkpoint(folder, options, model);
    fv_free(folder);
    return status;
}

static fv_status read_file(const char *path, const fv_model_options *options, fv_model *model)
{
    fv_tensor *bytes = NULL;
    FV_TRY(fv_tensor_map_file(path, &bytes));
    fv_source source = {path, bytes, options};
    fv_status status = fv_source_is_checkpoint_part(&source) ? read_checkpoint(path, options, model)
                                                             : read_bytes(&source, model);
    fv_tensor_free(bytes);
    return status;
}

static fv_status read_folder(const char *folder, const fv_model_options *options, fv_model *model)
{
    fv_status status = fv_tensorflow_refuse_saved_model(folder);
    if (status)
        return finish(model, status);
    char *path;
    FV_TRY(fv_folder_find_model(folder, &path));
    status = path ? read_file(path, options, model) : read_checkpoint(folder, options, model);
    fv_free(path);
    return status;
}

/* OWNER/NAME, as Hugging Face's own programs take it. */
static bool looks_like_repository(const char *source)
{
    const char *slash = strchr(source, '/');
    if (!slash || slash == source || strpbrk(slash + 1, "/."))
        return false;
    fv_phrase owner = {""};
    fv_phrase_append(&owner, "%.*s", (int)(slash - source), source);
    return fv_path_probe(owner.text) == FV_PATH_MISSING;
}

static fv_status hand_over(fv_model *made, fv_status status, fv_model **model)
{
    if (status)
        fv_model_free(made);
    else
        *model = made;
    return status;
}

fv_status fv_model_read(const char *source, const fv_model_options *options, fv_model **model)
{
    if (!source || !model)
        return FV_FAIL(FV_ERROR_ARGUMENT, "fv_model_read: an argument is NULL");
    *model = NULL;
    fv_model_options settings = default_options;
    FV_TRY(fv_options_read(&settings, sizeof settings, options));

    fv_model *made = NULL;
    FV_TRY(fv_model_create(source, &made));
    fv_status status;
    fv_budget_open();
    if (!strncmp(source, hub_prefix, strlen(hub_prefix)))
        status = read_from_hub(source + strlen(hub_prefix), &settings, made);
    else if (fv_path_probe(source) == FV_PATH_FOLDER)
        status = read_folder(source, &settings, made);
    else if (looks_like_repository(source))
        status =
            FV_FAIL(FV_ERROR_NOT_FOUND, "%s: no such file. For Hugging Face's model, write %s%s",
                    source, hub_prefix, source);
    else
        status = read_file(source, &settings, made);
    return hand_over(made, fv_budget_close(status), model);
}

fv_status fv_model_read_memory(const fv_tensor *bytes, const fv_model_options *options,
                               fv_model **model)
{
    if (!bytes || !model)
        return FV_FAIL(FV_ERROR_ARGUMENT, "fv_model_read_memory: an argument is NULL");
    *model = NULL;
    fv_model_options settings = default_options;
    FV_TRY(fv_options_read(&settings, sizeof settings, options));

    fv_tensor *vector = NULL;
    int64_t size = (int64_t)fv_tensor_byte_size(bytes);
    FV_TRY(fv_tensor_reinterpret(bytes, FV_TYPE_U8, &size, 1, &vector));
    fv_model *made = NULL;
    fv_status status = fv_model_create("model in memory", &made);
    if (!status) {
        fv_budget_open();
        status = fv_budget_close(read_bytes(&(fv_source){NULL, vector, &settings}, made));
    }
    fv_tensor_free(vector);
    return hand_over(made, status, model);
}
