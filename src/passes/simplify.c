/* Removes nodes that do nothing, and replaces others by forms that the back ends know better. */
#include "graph/evaluate.h"
#include "ops/window.h"
#include "passes/pass.h"
#include "passes/rewrite.h"

#include <string.h>

static bool changes_nothing(const fv_node *node)
{
    const fv_value *input = node->inputs[0], *output = node->outputs[0];
    if (input->type != output->type || !fv_shape_equal(&input->shape, &output->shape))
        return false;
    if (fv_node_is(node, "Dropout")) {
        bool mask_used = node->output_count > 1 && fv_value_is_used(node->outputs[1]);
        return !mask_used && !fv_input_or_null(node, 2);
    }
    /* A scale that is not 1 can leave the size alone, and still move the samples. */
    if (fv_node_is(node, "Resize"))
        return !fv_input_or_null(node, 1) && !fv_input_or_null(node, 2) &&
               !fv_node_attribute(node, "keep_aspect_ratio_policy");
    return (node->op->flags & FV_OPERATOR_RESHAPES) || fv_node_is(node, "Cast") ||
           fv_node_is(node, "CastLike") || fv_node_is(node, "Expand");
}

static bool is_spatial_mean(const fv_node *node)
{
    if (!fv_node_is(node, "ReduceMean") || node->inputs[0]->type != FV_TYPE_F32 ||
        node->inputs[0]->shape.rank != 4)
        return false;
    const fv_value *axes = fv_input_or_null(node, 1);
    if (!axes || fv_shape_count(&axes->shape) != 2 || !fv_shape_count(&node->inputs[0]->shape))
        return false;
    unsigned reduced = 0;
    for (int i = 0; i < 2; i++)
        reduced |= 1U << ((int)fv_constant_real(axes, i) + 4) % 4;
    return reduced == (1U << 2 | 1U << 3);
}

static fv_status use_global_pool(fv_node *mean)
{
    fv_node *pool, *flatten;
    FV_TRY(fv_insert_node(mean, "GlobalAveragePool", mean->inputs, 1, &pool));
    if (mean->outputs[0]->shape.rank == 4) {
        fv_take_over(pool, mean);
        return FV_OK;
    }
    FV_TRY(fv_node_infer(pool));
    FV_TRY(fv_insert_node(mean, "Flatten", pool->outputs, 1, &flatten));
    fv_take_over(flatten, mean);
    return FV_OK;
}

static bool is_float_square(const fv_node *power)
{
    const fv_value *base = power->inputs[0];
    return base->type == FV_TYPE_F32 && fv_constant_is(power->inputs[1], 2) &&
           fv_shape_equal(&base->shape, &power->outputs[0]->shape);
}

static fv_status use_product(fv_node *power)
{
    fv_node *product;
    FV_TRY(fv_insert_node(power, "Mul", (fv_value *[]){power->inputs[0], power->inputs[0]}, 2,
                          &product));
    fv_take_over(product, power);
    return FV_OK;
}

/* Whether the node only puts zeros around the spatial axes. */
static bool is_zero_border(const fv_node *node)
{
    if (!fv_node_is(node, "Pad") || fv_input_or_null(node, 3) ||
        strcmp(fv_node_string(node, "mode", "constant"), "constant") != 0)
        return false;
    int rank = node->inputs[0]->shape.rank;
    bool zeros = !fv_input_or_null(node, 2) || fv_constant_is(node->inputs[2], 0);
    for (int i = 0; i < 2 * rank; i++) {
        double pad = fv_constant_real(node->inputs[1], i);
        zeros &= i % rank < 2 ? pad == 0 : pad >= 0;
    }
    return zeros;
}

static fv_status absorb_border(fv_node *conv)
{
    const fv_node *pad = conv->inputs[0]->producer;
    fv_window window;
    FV_TRY(fv_window_read(conv, &conv->inputs[0]->shape, &conv->inputs[1]->shape, &window));
    int64_t pads[2 * FV_MAX_SPATIAL_RANK];
    for (int axis = 0; axis < window.rank; axis++) {
        const fv_window_axis *own = &window.axes[axis];
        pads[axis] = own->pad_before + (int64_t)fv_constant_real(pad->inputs[1], 2 + axis);
        pads[window.rank + axis] =
            own->pad_after + (int64_t)fv_constant_real(pad->inputs[1], window.rank + 4 + axis);
    }
    FV_TRY(fv_node_set_string(conv, "auto_pad", "NOTSET"));
    FV_TRY(fv_node_set_ints(conv, "pads", pads, 2 * (size_t)window.rank));
    return fv_node_set_input(conv, 0, pad->inputs[0]);
}

fv_status fv_simplify(fv_graph *graph)
{
    for (fv_node *node = graph->first; node; node = node->next) {
        if (!fv_input_or_null(node, 0))
            continue;
        if (changes_nothing(node)) {
            fv_value_replace(node->outputs[0], node->inputs[0]);
            fv_node_remove(node);
        } else if (is_spatial_mean(node)) {
            FV_TRY(use_global_pool(node));
        } else if (fv_node_is(node, "Pow") && is_float_square(node)) {
            FV_TRY(use_product(node));
        } else if (fv_node_is(node, "Conv") && is_zero_border(node->inputs[0]->producer)) {
            FV_TRY(absorb_border(node));
        }
    }
    return FV_OK;
}
