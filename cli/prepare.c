/* fovea prepare: the tensors that a network would be given, and pictures of them. */
#include "command.h"
#include "destination.h"
#include "interrupt.h"

#include <stdio.h>
#include <stdlib.h>

static const char *folder;
static const char *preview;
static const char *model;
static const char *type;

static const option options[] = {
    {"--output", "-o", .value = "DIR", .help = "gets STEM.npy for each picture", .text = &folder},
    {"--preview", .value = "PATH",
     .help = "what the network sees: a .png or .mp4 for one source, or a folder", .text = &preview},
    {"--model", .value = "MODEL", .help = "prepare for its input, by its recipe", .text = &model},
    {"--weights", .value = "PATH", .help = "of that model, if not beside it",
     .text = &flags.weights},
    {"--type", .value = "f32|f16|u8|i8",
     .help = "of the tensors, without a model: f32 unless given", .choice = &type},
    {"--threads", .value = "N", .help = "one for each usable core unless given",
     .count = &flags.threads},
    {"--batch", .value = "N", .help = "pictures that are loaded together", .count = &flags.batch},
    {0},
};

typedef struct preparation {
    fv_pipeline *pipeline;
    outputs *outputs;
    destination tensors, previews;
    tally tally;
} preparation;

static outcome write_tensor(preparation *self, const source_part *from, size_t index,
                            const fv_tensor *tensor)
{
    char *path = NULL;
    outcome result = destination_next_path(&self->tensors, from, index, &path);
    if (!result)
        result = check_file(fv_tensor_write_npy(tensor, path), path);
    free(path);
    return result;
}

static outcome write_preview(preparation *self, const reading *current, const fv_item *item,
                             const fv_tensor *tensor)
{
    fv_image *image = NULL;
    TRY(check(fv_pipeline_preview(self->pipeline, tensor, &image)));
    outcome result = destination_write_image(&self->previews, current, item, image);
    fv_image_free(image);
    return result;
}

static outcome write_item(preparation *self, const reading *current, const fv_batch *batch,
                          size_t index)
{
    const fv_item *item = fv_batch_item(batch, index);
    const int64_t *dims = fv_tensor_dims(fv_batch_tensor(batch));
    fv_tensor *tensor = NULL;
    TRY(check(fv_tensor_region(fv_batch_tensor(batch), (int64_t[]){(int64_t)index, 0, 0, 0},
                               (int64_t[]){(int64_t)index + 1, dims[1], dims[2], dims[3]},
                               &tensor)));
    outcome result = folder ? write_tensor(self, current->from, item->index, tensor) : SUCCESS;
    if (!result && preview)
        result = write_preview(self, current, item, tensor);
    fv_tensor_free(tensor);
    return result;
}

static outcome take_all(preparation *self, reading *current, fv_loader *loader)
{
    outcome result = SUCCESS;
    while (!result && reading_goes_on(current)) {
        fv_batch *batch = NULL;
        fv_status status = fv_loader_next(loader, &batch);
        if (status && status != FV_ERROR_CANCELLED)
            count_failure(current, fv_last_error());
        if (!batch)
            break;
        for (size_t i = 0; i < fv_batch_count(batch) && !result && reading_goes_on(current); i++) {
            result = write_item(self, current, batch, i);
            if (!result)
                count_success(current);
        }
        fv_batch_free(batch);
    }
    return result;
}

static outcome prepare_source(void *user, reading *current)
{
    preparation *self = user;
    fv_loader_options settings;
    fv_loader_options_init(&settings, sizeof settings);
    settings.batch_size = flags.batch ? flags.batch : 1;
    settings.thread_count = flags.threads;
    settings.skip = skip_failure;
    settings.user = current;
    fv_loader *loader = NULL;
    TRY(check_flags(
        current->video
            ? fv_loader_create_video(current->video, self->pipeline, &settings, &loader)
            : fv_loader_create(current->from->pictures, self->pipeline, &settings, &loader)));
    cancel_reading_on_interrupt(NULL, loader);
    outcome result = take_all(self, current, loader);
    cancel_reading_on_interrupt(NULL, NULL);
    fv_loader_free(loader);
    return result;
}

static outcome create_pipeline(preparation *self, session *work)
{
    fv_image_options image = image_settings();
    fv_pipeline_options settings;
    fv_pipeline_options_init(&settings, sizeof settings);
    settings.fast = flags.fast;
    settings.image = &image;
    if (type)
        settings.type = fv_type_from_name(type);
    if (model) {
        TRY(session_read_model(work, model));
        return check_flags(
            fv_pipeline_from_model(work->model, work->recipe, &settings, &self->pipeline));
    }
    TRY(session_create_recipe(work));
    if (!fv_recipe_value(work->recipe, "size"))
        return FAIL_USAGE("give a --recipe that has a size, a --size or a --model");
    return check_flags(fv_pipeline_from_recipe(work->recipe, &settings, &self->pipeline));
}

static void report(const tally *total)
{
    double milliseconds = 1e3 * total->seconds / (double)total->done;
    if (json_wanted)
        print_json(json_pack("{so so so}", "count", count_to_json(total->done), "ms_per_image",
                             number_to_json(milliseconds), "failed", count_to_json(total->failed)));
    else if (total->done)
        printf("%zu prepared, %.2f ms %s\n", total->done, milliseconds, item_noun(total));
}

static outcome prepare_all(preparation *self, session *work, list inputs)
{
    TRY(destination_check(&self->tensors, work));
    TRY(destination_check(&self->previews, work));
    TRY(create_pipeline(self, work));
    if (folder || preview)
        self->outputs = outputs_create(work, inputs);
    TRY(destination_open(&self->tensors, work, self->outputs));
    TRY(destination_open(&self->previews, work, self->outputs));
    outcome result = read_sources(work, prepare_source, self, &self->tally);
    if (destination_finish(&self->previews))
        result = FAILURE;
    if (self->tally.done)
        report(&self->tally);
    return result;
}

static outcome prepare(session *work, list operands)
{
    if (model && type)
        return FAIL_USAGE("--type and --model exclude each other: a model has its own type");
    if (flags.weights && !model)
        return FAIL_USAGE("--weights needs --model");
    outcome listed = add_sources(work, operands.items, operands.count);
    if (!work->source_count)
        return listed;

    list inputs = {0};
    list_add(&inputs, model);
    for (size_t i = 0; i < operands.count; i++)
        list_add(&inputs, operands.items[i]);
    /* A preview's quality is high, as it is for telling filters and colours apart. */
    preparation self = {.tensors = {TO_FOLDER, "-o", folder, ".npy"},
                        .previews = {TO_IMAGES, "--preview", preview, ".png", .video_quality = 90}};
    outcome result = prepare_all(&self, work, inputs);
    outputs_free(self.outputs);
    fv_pipeline_free(self.pipeline);
    free(inputs.items);
    return result ? result : listed;
}

const command prepare_command = {
    .name = "prepare",
    .operands = "SOURCE...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Turn pictures into a network's input, and show what it will see",
    .example = "photos/ --recipe imagenet -o tensors --preview seen",
    .options = {options, json_options, picture_options, video_options, recipe_options,
                limit_options},
    .run = prepare,
};
