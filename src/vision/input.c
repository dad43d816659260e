/* Completes a recipe's preprocessing from the model's input. */
#include "vision/input.h"

#include "image/pipeline/pipeline.h"
#include "vision/guess.h"

typedef struct picture_axes {
    int channel, row, column;
} picture_axes;

static const picture_axes layout_axes[] = {
    [FV_PICTURE_NCHW] = {1, 2, 3},
    [FV_PICTURE_NHWC] = {3, 1, 2},
};

static fv_status read_port(const fv_port *port, fv_picture_input *input)
{
    if (!port)
        return FV_FAIL(FV_ERROR_SHAPE, "the model has no input for a picture");
    bool typed = port->type == FV_TYPE_F32 || port->type == FV_TYPE_F16 ||
                 port->type == FV_TYPE_U8 || port->type == FV_TYPE_I8;
    if (!typed || (port->rank != 4 && port->rank != FV_RANK_ANY))
        return FV_FAIL(
            FV_ERROR_SHAPE,
            "pictures need an input of f32, f16, u8 or i8 with four axes, but '%s' is %s",
            port->name, fv_port_text(port).text);
    input->type = port->type;
    input->shape.rank = 4;
    for (int axis = 0; axis < 4; axis++)
        input->shape.dims[axis] = port->rank == 4 ? port->dims[axis] : FV_DIM_ANY;
    if (!input->shape.dims[0])
        return FV_FAIL(FV_ERROR_SHAPE, "input '%s' has a batch of 0", port->name);
    return FV_OK;
}

/* 2 for a length that pictures' channels have, 1 for one that is not fixed, and else 0. */
static int channel_likeness(int64_t length)
{
    return length == 1 || length == 3 ? 2 : length == FV_DIM_ANY;
}

static fv_status resolve_channels(const fv_port *port, fv_recipe *recipe, fv_picture_input *input)
{
    int64_t *dims = input->shape.dims;
    bool last = channel_likeness(dims[3]) > channel_likeness(dims[1]);
    FV_TRY(fv_recipe_guess(recipe, FV_KEY_LAYOUT, last ? "nhwc" : "nchw"));
    input->layout = recipe->settings[FV_KEY_LAYOUT].choice;
    int64_t *channels = &dims[layout_axes[input->layout].channel];
    FV_TRY(fv_recipe_guess(recipe, FV_KEY_COLOR, *channels == 1 ? "gray" : "rgb"));

    int64_t given = (int64_t)fv_pixel_channels(recipe->settings[FV_KEY_COLOR].choice);
    if (*channels != FV_DIM_ANY && *channels != given)
        return FV_FAIL(FV_ERROR_SHAPE, "input '%s' is %s, which does not fit %s with %s",
                       port->name, fv_port_text(port).text,
                       fv_recipe_cite(recipe, FV_KEY_COLOR).text,
                       fv_recipe_cite(recipe, FV_KEY_LAYOUT).text);
    *channels = given;
    return FV_OK;
}

static fv_status resolve_size(const fv_port *port, fv_recipe *recipe, fv_picture_input *input)
{
    int64_t *width = &input->shape.dims[layout_axes[input->layout].column];
    int64_t *height = &input->shape.dims[layout_axes[input->layout].row];
    if (*width > 0 && *height > 0) {
        fv_phrase fixed = {0};
        fv_phrase_append(&fixed, "%zux%zu", (size_t)*width, (size_t)*height);
        FV_TRY(fv_recipe_adapt(recipe, FV_KEY_SIZE, fixed.text));
    } else if (*width <= 0 && *height <= 0 && fv_recipe_is(recipe, FV_KEY_HEAD, FV_HEAD_CLASSIFY)) {
        FV_TRY(fv_recipe_guess(recipe, FV_KEY_SIZE, "224"));
    }
    if (!fv_recipe_has(recipe, FV_KEY_SIZE))
        return FV_FAIL(FV_ERROR_SHAPE, "input '%s' is %s, so the recipe must give a size",
                       port->name, fv_port_text(port).text);
    *width = fv_recipe_size(recipe, FV_KEY_SIZE).width;
    *height = fv_recipe_size(recipe, FV_KEY_SIZE).height;
    return FV_OK;
}

fv_status fv_picture_input_resolve(const fv_model *model, fv_recipe *recipe,
                                   const fv_pipeline_options *options, fv_picture_input *input)
{
    *input = (fv_picture_input){0};
    const fv_port *port = fv_model_input(model, 0);
    fv_pipeline_options chosen;
    FV_TRY(fv_pipeline_options_read(options, &chosen));
    FV_TRY(read_port(port, input));
    FV_TRY(resolve_channels(port, recipe, input));
    FV_TRY(resolve_size(port, recipe, input));
    chosen.type = input->type;
    return fv_pipeline_build(recipe, model->graph->inputs[0], chosen, &input->pipeline);
}

void fv_picture_input_clear(fv_picture_input *input)
{
    fv_pipeline_free(input->pipeline);
    input->pipeline = NULL;
}
