/* Setting and describing input shapes. */
#include "shapes.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

outcome split_input_name(const fv_model *model, const char *word, size_t *index, const char **value)
{
    *index = SIZE_MAX;
    *value = word;
    for (size_t i = 0; i < fv_model_input_count(model); i++) {
        const char *name = fv_model_input(model, i)->name;
        size_t length = strlen(name);
        if (strncmp(word, name, length) == 0 && word[length] == '=') {
            *index = i;
            *value = word + length + 1;
            return SUCCESS;
        }
    }
    if (!strchr(word, '=') || access(word, F_OK) == 0)
        return SUCCESS;
    print_error("%s has no input \"%.*s\". Its inputs:", fv_model_name(model),
                (int)strcspn(word, "="), word);
    for (size_t i = 0; i < fv_model_input_count(model); i++)
        fprintf(stderr, "  %s\n", printable(fv_model_input(model, i)->name).text);
    return FAILURE;
}

/* Returns the rank, or 0 if the text is no shape. `dims` has room for a number for each byte. */
static size_t parse_shape(const char *text, int64_t *dims)
{
    for (size_t rank = 1; isdigit((unsigned char)*text); rank++) {
        char *end = NULL;
        errno = 0;
        dims[rank - 1] = strtoll(text, &end, 10);
        if (errno || (*end && !strchr("xX,", *end)))
            break;
        if (!*end)
            return rank;
        text = end + 1;
    }
    return 0;
}

static outcome apply_shape(fv_model *model, size_t index, const char *text)
{
    int64_t *dims = allocate(strlen(text), sizeof *dims);
    size_t rank = parse_shape(text, dims);
    outcome result = rank ? check(fv_model_set_input_shape(model, index, dims, rank))
                          : FAIL_USAGE("--shape takes sizes such as 1x3x224x224, not \"%s\"", text);
    free(dims);
    return result;
}

outcome apply_shape_flags(fv_model *model)
{
    size_t unnamed = 0;
    for (size_t i = 0; i < flags.shapes.count; i++) {
        size_t index = 0;
        const char *text = NULL;
        TRY(split_input_name(model, flags.shapes.items[i], &index, &text));
        if (index == SIZE_MAX)
            index = unnamed++;
        if (index >= fv_model_input_count(model))
            return FAIL_USAGE("%s has no input left for --shape %s", fv_model_name(model), text);
        TRY(apply_shape(model, index, text));
    }
    return SUCCESS;
}

/* The first dimension of an input, or 0 if it has none. */
static int64_t leading_dim(const fv_port *port)
{
    return port && port->rank > 0 && port->rank != FV_RANK_ANY ? port->dims[0] : 0;
}

/* Gives an input the shape `like`, but for its first dimension. */
static outcome set_shape(fv_model *model, size_t index, int64_t leading, const int64_t *like,
                         size_t rank)
{
    int64_t *dims = allocate(rank, sizeof *dims);
    memcpy(dims, like, rank * sizeof *dims);
    dims[0] = leading;
    outcome result = check(fv_model_set_input_shape(model, index, dims, rank));
    free(dims);
    return result;
}

static outcome set_leading_dim(fv_model *model, size_t index, int64_t size)
{
    const fv_port *port = fv_model_input(model, index);
    return set_shape(model, index, size, port->dims, port->rank);
}

outcome apply_batch(fv_model *model, size_t batch)
{
    int64_t old_batch = leading_dim(fv_model_input(model, 0));
    if (!old_batch)
        return FAIL("%s: --batch needs a first input with dimensions", fv_model_name(model));
    for (size_t i = 0; i < fv_model_input_count(model); i++) {
        const fv_port *port = fv_model_input(model, i);
        int64_t leading = leading_dim(port);
        /* A vector that happens to be as long as the batch is more likely a setting. */
        if (i == 0 || leading == FV_DIM_ANY || (leading == old_batch && port->rank > 1))
            TRY(set_leading_dim(model, i, (int64_t)batch));
    }
    return SUCCESS;
}

bool is_fixed_from(const fv_port *port, size_t axis)
{
    if (port->rank == FV_RANK_ANY)
        return false;
    while (axis < port->rank && port->dims[axis] != FV_DIM_ANY)
        axis++;
    return axis >= port->rank;
}

/* The library knows which axes a size goes to, so it is asked to prepare one pixel. What it guesses
 * about colours on the way is of no interest here. */
outcome apply_recipe_size(const session *work)
{
    static const uint8_t pixel[3];
    int64_t batch = leading_dim(fv_model_input(work->model, 0));
    fv_image *image = NULL;
    fv_pipeline *pipeline = NULL;
    fv_tensor *prepared = NULL;
    show_library_notes(false);
    fv_status status = fv_image_borrow(FV_PIXEL_RGB, 1, 1, pixel, 0, &image);
    if (!status)
        status = fv_pipeline_from_model(work->model, work->recipe, NULL, &pipeline);
    show_library_notes(true);
    outcome result = check(status);
    if (!result)
        result = check_file(fv_pipeline_run(pipeline, image, &prepared, NULL),
                            fv_model_name(work->model));
    if (!result)
        result = set_shape(work->model, 0, batch ? batch : 1, fv_tensor_dims(prepared),
                           fv_tensor_rank(prepared));
    fv_tensor_free(prepared);
    fv_pipeline_free(pipeline);
    fv_image_free(image);
    return result;
}

outcome check_size_agrees(const fv_model *model, const fv_recipe *recipe)
{
    const fv_port *port = fv_model_input(model, 0);
    const char *size = fv_recipe_value(recipe, "size");
    if (!flags.shapes.count || !size || port->rank != 4 || !is_fixed_from(port, 1))
        return SUCCESS;
    for (size_t row = 1; row <= 2; row++) {
        const int64_t width_first[] = {port->dims[row + 1], port->dims[row]};
        if (strcmp(size, shape_text(width_first, NULL, 2).text) == 0)
            return SUCCESS;
    }
    return FAIL_USAGE("--shape makes the input %s, but the size is %s (from %s): give --size alone",
                      port_shape_text(port).text, size, fv_recipe_origin(recipe, "size"));
}

outcome settle_shapes(const session *work)
{
    fv_model *model = work->model;
    const fv_port *first = fv_model_input(model, 0);
    if (!first)
        return SUCCESS;
    if (fv_recipe_value(work->recipe, "size") ||
        (!is_fixed_from(first, 1) && fv_recipe_value(fv_model_recipe(model), "size")))
        TRY(apply_recipe_size(work));
    if (flags.batch)
        return apply_batch(model, flags.batch);

    int64_t batch = leading_dim(fv_model_input(model, 0));
    for (size_t i = 0; i < fv_model_input_count(model); i++)
        if (leading_dim(fv_model_input(model, i)) == FV_DIM_ANY)
            TRY(set_leading_dim(model, i, batch > 0 ? batch : 1));
    return SUCCESS;
}

const fv_port *find_open_input(const fv_model *model)
{
    for (size_t i = 0; i < fv_model_input_count(model); i++)
        if (!is_fixed_from(fv_model_input(model, i), 0))
            return fv_model_input(model, i);
    return NULL;
}

phrase shape_text(const int64_t *dims, const char *const *names, size_t rank)
{
    if (rank == FV_RANK_ANY)
        return (phrase){"any shape"};
    const char *times = "x";
    for (size_t i = 0; i < rank; i++)
        if (dims[i] < 0)
            times = " x ";

    phrase shape = {"scalar"};
    size_t length = 0;
    for (size_t i = 0; i < rank && length < sizeof shape.text; i++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, dims[i]);
        const char *name = names && names[i] ? names[i] : "?";
        length += (size_t)snprintf(shape.text + length, sizeof shape.text - length, "%s%s",
                                   i ? times : "", dims[i] < 0 ? name : number);
    }
    return shape;
}

phrase port_shape_text(const fv_port *port)
{
    return shape_text(port->dims, port->dim_names, port->rank);
}

phrase tensor_shape_text(const fv_tensor *tensor)
{
    return shape_text(fv_tensor_dims(tensor), NULL, fv_tensor_rank(tensor));
}
