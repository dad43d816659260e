/* Tells a grid's axes apart by its proportions, since exports mix the two layouts freely. */
#include "vision/maps/grid.h"

#include "vision/guess.h"

#include <math.h>

enum {
    COARSEST_STRIDE = 8, /* of the segmenters that leave the upsampling out */
    PYRAMID_LEVELS = 3
};

/* How far the sides are from the input's proportions: at most 1 where rounding explains it. */
static double misfit(fv_grid grid, fv_size input)
{
    if (grid.width < 0 || grid.height < 0)
        return grid.width < 0 && grid.height < 0 ? 0 : INFINITY;
    if (input.width <= 0 || input.height <= 0)
        return 1;
    double width = (double)input.width, height = (double)input.height;
    return fabs((double)grid.width * height - (double)grid.height * width) / (width + height);
}

static fv_grid likelier(fv_grid first, fv_grid last, fv_declared_input input)
{
    double first_misfit = misfit(first, input.size), last_misfit = misfit(last, input.size);
    bool comparable = input.size.width > 0 && fmin(first_misfit, last_misfit) <= 1;
    if (!comparable && first.channels > 0 && last.channels > 0 && first.channels != last.channels)
        return first.channels < last.channels ? first : last;
    if (first_misfit != last_misfit)
        return first_misfit < last_misfit ? first : last;
    return input.channels_last ? last : first;
}

/* Keras models list their cells for a softmax, at the input's size or at half of it. */
static void read_listed_cells(const int64_t *dims, fv_size input, fv_grid *grid)
{
    for (int64_t stride = 1; stride <= 2; stride++) {
        int64_t width = input.width / stride, height = input.height / stride;
        if (width > 1 && height > 1 && dims[1] % width == 0 && dims[1] / width == height)
            *grid = (fv_grid){width, height, dims[2], true, true};
    }
}

bool fv_grid_of_shape(const int64_t *dims, size_t rank, fv_declared_input input, fv_grid *grid)
{
    if (rank < 2 || rank > 4)
        return false;
    const int64_t *end = dims + rank;
    bool planar = rank == 2 || (rank == 3 && dims[0] <= 1);
    *grid = (fv_grid){end[-1], end[-2], planar ? 1 : end[-3]};
    if (!planar)
        *grid = likelier(*grid, (fv_grid){end[-2], end[-3], end[-1], true}, input);
    grid->proportional = misfit(*grid, input.size) <= 1;
    if (rank == 3 && planar && !grid->proportional)
        read_listed_cells(dims, input.size, grid);
    return true;
}

fv_declared_input fv_recipe_input(const fv_recipe *recipe)
{
    return (fv_declared_input){fv_recipe_size(recipe, FV_KEY_SIZE),
                               fv_recipe_is(recipe, FV_KEY_LAYOUT, FV_PICTURE_NHWC), FV_DIM_ANY};
}

/* A grid of one row or column is a list. */
static bool spans_area(fv_grid grid)
{
    return (grid.width < 0 || grid.width > 1) && (grid.height < 0 || grid.height > 1) &&
           grid.channels;
}

static bool declared_grid(const fv_model *model, size_t index, fv_grid *grid)
{
    const fv_port *port = fv_model_output(model, index);
    fv_declared_input input = fv_model_declared_input(model);
    if (port->rank > 4)
        return false;
    int64_t dims[4];
    for (size_t axis = 0; axis < port->rank; axis++)
        dims[axis] = !axis && port->rank > 2 && port->dims[0] == input.batch ? 1 : port->dims[axis];
    /* Without a batch axis or a channel axis, only a size that is known marks it as a grid. */
    if (!fv_grid_of_shape(dims, port->rank, input, grid) ||
        (port->rank == 2 && (grid->width < 0 || input.size.width < 0)))
        return false;
    /* Lists of boxes or of tokens have a fixed length too. */
    if (port->rank == 3 && input.size.width < 0 && grid->width >= 0)
        return false;
    return grid->proportional && spans_area(*grid);
}

fv_grid_survey fv_survey_grids(const fv_model *model)
{
    fv_grid_survey survey = {.alike = true};
    size_t sizes = 0;
    fv_grid grid, previous = {0};
    for (size_t i = 0; i < fv_model_output_count(model); i++) {
        if (!declared_grid(model, i, &grid)) {
            survey.alike = false;
            continue;
        }
        if (survey.count && grid.channels != previous.channels && grid.channels != 1 &&
            previous.channels != 1)
            survey.alike = false;
        sizes += grid.width != previous.width || grid.width < 0;
        previous = grid;
        if (!survey.count++ || grid.width > survey.grid.width) {
            survey.finest = i;
            survey.grid = grid;
        }
    }
    survey.is_pyramid = sizes >= PYRAMID_LEVELS && survey.grid.width > 0;
    survey.is_coarse =
        survey.grid.width > 0 &&
        survey.grid.width < fv_model_declared_input(model).size.width / COARSEST_STRIDE;
    return survey;
}

/* A mask is a logit or a probability, while a depth is made positive and has no bound. A sigmoid is
 * a disparity where it is then scaled, or where the decoder is like Monodepth2's. */
bool fv_grids_seem_depths(const fv_model *model, const fv_grid_survey *survey)
{
    static const char *const positive[] = {"Relu", "Softplus", "Exp",       "Reciprocal", "Div",
                                           "Abs",  "Elu",      "ReduceSum", NULL};
    if (!survey->count || survey->grid.channels != 1)
        return false;
    const fv_node *last = fv_value_maker(model->graph->outputs[survey->finest].value);
    const fv_node *maker = last;
    while (fv_node_is_affine(maker))
        maker = fv_value_maker(fv_node_data(maker));
    if (fv_node_is(maker, "Sigmoid"))
        return maker != last || survey->is_pyramid || fv_model_has_operator(model, "Elu");
    return fv_node_is_among(maker, positive);
}

static bool planned_grid(const fv_head_setup *setup, size_t index, fv_grid *grid)
{
    const fv_shape *shape = &setup->network->outputs[index].shape;
    return fv_grid_of_shape(shape->dims, (size_t)shape->rank, fv_recipe_input(setup->recipe),
                            grid) &&
           spans_area(*grid) && fv_shape_count(shape) && (shape->rank < 4 || shape->dims[0] == 1);
}

static bool is_finer(fv_grid grid, fv_grid other)
{
    if (grid.proportional != other.proportional)
        return grid.proportional;
    return grid.width * grid.height > other.width * other.height;
}

fv_status fv_grid_output_choose(const fv_head_setup *setup, int64_t most_channels,
                                const char *wanted, fv_grid_output *output)
{
    *output = (fv_grid_output){.input = fv_recipe_input(setup->recipe).size};
    size_t candidates = 0;
    for (size_t i = 0; i < setup->network->output_count; i++) {
        fv_grid grid;
        if (!planned_grid(setup, i, &grid) || grid.channels > most_channels)
            continue;
        if (!candidates++ || is_finer(grid, output->grid))
            *output = (fv_grid_output){i, setup->network->outputs[i].shape, grid, output->input};
    }
    if (!candidates)
        return FV_FAIL(FV_ERROR_SHAPE, "expected %s, but the model gives %s", wanted,
                       fv_outputs_text(setup->model).text);
    if (!output->grid.proportional)
        fv_log(FV_LOG_WARNING,
               "%s: a map of %zux%zu has not the input's proportions, and is stretched over it",
               fv_model_name(setup->model), (size_t)output->grid.width,
               (size_t)output->grid.height);
    if (fv_recipe_is(setup->recipe, FV_KEY_FIT, FV_FIT_CROP))
        fv_log(FV_LOG_WARNING, "%s hides a picture's border, where the map only repeats its edge",
               fv_recipe_cite(setup->recipe, FV_KEY_FIT).text);
    const char *name = fv_model_output(setup->model, output->index)->name;
    return candidates > 1 && *name ? fv_recipe_guess(setup->recipe, FV_KEY_OUTPUTS, name) : FV_OK;
}

fv_status fv_grid_output_read(const fv_grid_output *output, const fv_view *outputs,
                              const float **cells)
{
    const fv_view *view = &outputs[output->index];
    *cells = view->data;
    if (fv_shape_equal(&view->shape, &output->shape))
        return FV_OK;
    return FV_FAIL(FV_ERROR_SHAPE, "expected a map of %s for a picture, found %s",
                   fv_shape_text(&output->shape).text, fv_shape_text(&view->shape).text);
}
