/* Spells operators that only move data as views and concatenations, which the planner places. So
 * they need no kernels of their own, keep their input's layout, and often cost nothing. */
#include "graph/evaluate.h"
#include "passes/pass.h"
#include "passes/rewrite.h"

#include <string.h>

static fv_status add_vector(const fv_node *place, fv_shape values, fv_value **vector)
{
    return fv_graph_add_data(place->graph, FV_TYPE_I64, &FV_SHAPE(values.rank), values.dims,
                             vector);
}

static fv_status slice(fv_node *place, int axis, int64_t first, int64_t count, int64_t step,
                       fv_value **value)
{
    int64_t end = first + count * step;
    const int64_t bounds[] = {first, end < 0 ? INT64_MIN : end, axis, step};
    fv_value *inputs[5] = {*value};
    for (size_t i = 0; i < FV_COUNT_OF(bounds); i++)
        FV_TRY(add_vector(place, FV_SHAPE(bounds[i]), &inputs[i + 1]));
    fv_node *node;
    FV_TRY(fv_insert_node(place, "Slice", inputs, 5, &node));
    *value = node->outputs[0];
    return fv_node_infer(node);
}

/* These leave `*result` NULL where they do not apply. */
static fv_status lower_gather(fv_node *node, fv_value **result)
{
    const fv_shape *shape = &node->inputs[0]->shape;
    const fv_value *indices = node->inputs[1];
    int axis = (int)(fv_node_int(node, "axis", 0) + shape->rank) % shape->rank;
    int64_t size = shape->dims[axis], count = fv_shape_count(&indices->shape), first = 0, step = 1;
    for (int64_t i = 0; i < count; i++) {
        double given = indices->constant ? fv_constant_real(indices, i) : (double)size;
        if (given < (double)-size || given >= (double)size)
            return FV_OK;
        int64_t index = (int64_t)given + (given < 0 ? size : 0);
        first = i ? first : index;
        step = i == 1 ? index - first : step;
        if (!step || index != first + i * step)
            return FV_OK;
    }
    *result = node->inputs[0];
    FV_TRY(slice(node, axis, first, count, step, result));
    return fv_apply_to_shape(node, "Reshape", node->outputs[0]->shape, result);
}

static fv_status lower_blocks(fv_node *node, fv_value **result)
{
    bool to_space = fv_node_is(node, "DepthToSpace");
    bool channels_outside = strcmp(fv_node_string(node, "mode", "DCR"), "CRD") == 0;
    const fv_shape *wide = to_space ? &node->outputs[0]->shape : &node->inputs[0]->shape;
    int64_t block = fv_node_int(node, "blocksize", 1);

    /* The wide side has the axes N, C, H, block, W, block; the deep side has them in this order. */
    fv_shape split = FV_SHAPE(wide->dims[0], wide->dims[1], wide->dims[2] / block, block,
                              wide->dims[3] / block, block);
    fv_shape order = channels_outside ? FV_SHAPE(0, 1, 3, 5, 2, 4) : FV_SHAPE(0, 3, 5, 1, 2, 4);
    fv_shape deep = split, inverse = order;
    for (int axis = 0; axis < order.rank; axis++) {
        deep.dims[axis] = split.dims[order.dims[axis]];
        inverse.dims[order.dims[axis]] = axis;
    }
    *result = node->inputs[0];
    FV_TRY(fv_apply_to_shape(node, "Reshape", to_space ? deep : split, result));
    FV_TRY(fv_apply_transpose(node, to_space ? inverse : order, result));
    return fv_apply_to_shape(node, "Reshape", node->outputs[0]->shape, result);
}

/* Replaces `*value` by the border that Pad puts before or after it on one axis. */
static fv_status border(fv_node *pad, int axis, int64_t width, bool after, fv_value **value)
{
    const char *mode = fv_node_string(pad, "mode", "constant");
    fv_shape shape = (*value)->shape;
    int64_t size = shape.dims[axis];
    shape.dims[axis] = width;
    if (strcmp(mode, "reflect") == 0)
        return slice(pad, axis, after ? size - 2 : width, width, -1, value);
    if (strcmp(mode, "wrap") == 0)
        return slice(pad, axis, after ? 0 : size - width, width, 1, value);
    if (strcmp(mode, "edge") == 0) {
        FV_TRY(slice(pad, axis, after ? size - 1 : 0, 1, 1, value));
    } else {
        const fv_value *fill = fv_input_or_null(pad, 2);
        FV_TRY(fv_graph_add_data(pad->graph, (*value)->type, &FV_SHAPE(1),
                                 fill ? fv_tensor_data(fill->constant) : NULL, value));
    }
    return fv_apply_to_shape(pad, "Expand", shape, value);
}

static fv_status pad_axis(fv_node *pad, int axis, fv_value **value)
{
    fv_value *parts[3];
    size_t count = 0;
    for (int after = 0; after < 2; after++) {
        int64_t width =
            (int64_t)fv_constant_real(pad->inputs[1], after * (*value)->shape.rank + axis);
        if (after)
            parts[count++] = *value;
        parts[count] = *value;
        if (width)
            FV_TRY(border(pad, axis, width, after, &parts[count++]));
    }
    if (count == 1)
        return FV_OK;
    fv_node *concat;
    FV_TRY(fv_insert_node(pad, "Concat", parts, count, &concat));
    FV_TRY(fv_node_set_int(concat, "axis", axis));
    *value = concat->outputs[0];
    return fv_node_infer(concat);
}

static fv_status lower_pad(fv_node *node, fv_value **result)
{
    const fv_shape *shape = &node->inputs[0]->shape;
    const fv_value *fill = fv_input_or_null(node, 2);
    if (fv_input_or_null(node, 3) ||
        (fill && (!fill->constant || fv_shape_count(&fill->shape) != 1)))
        return FV_OK;
    for (int i = 0; i < 2 * shape->rank; i++) {
        double width = fv_constant_real(node->inputs[1], i);
        if (width < 0 || width >= (double)shape->dims[i % shape->rank])
            return FV_OK;
    }
    *result = node->inputs[0];
    for (int axis = 0; axis < shape->rank; axis++)
        FV_TRY(pad_axis(node, axis, result));
    return FV_OK;
}

static const struct {
    const char *name;
    fv_status (*lower)(fv_node *node, fv_value **result);
} lowerings[] = {
    {"DepthToSpace", lower_blocks}, {"Einsum", fv_lower_einsum},
    {"Gather", lower_gather},       {"Pad", lower_pad},
    {"SpaceToDepth", lower_blocks},
};

fv_status fv_lower(fv_graph *graph)
{
    for (fv_node *node = graph->first; node; node = node->next) {
        fv_value *output = node->outputs[0], *result = NULL;
        if (fv_type_is_packed(output->type) || !fv_shape_count(&output->shape))
            continue;
        for (size_t i = 0; i < FV_COUNT_OF(lowerings); i++)
            if (fv_node_is(node, lowerings[i].name))
                FV_TRY(lowerings[i].lower(node, &result));
        if (result && result != node->inputs[0])
            result->name = output->name;
        if (result)
            fv_value_replace(output, result);
    }
    return FV_OK;
}
