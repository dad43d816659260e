/* Lets convolutions and matrix products read 16-bit weights where the file has them. Packing widens
 * them a block at a time, so no f32 copy of them is ever made. */
#include "graph/evaluate.h"
#include "ops/cast.h"
#include "ops/fused.h"
#include "passes/pass.h"
#include "passes/rewrite.h"

/* More nodes than any format puts between a Cast and the layer. */
enum { MOST_REARRANGEMENTS = 4 };

static bool is_narrow_constant(const fv_value *value)
{
    return value->constant && (value->type == FV_TYPE_F16 || value->type == FV_TYPE_BF16);
}

/* Gives what `node` would make of `*weights` as its first input, or NULL if that is not known. */
static fv_status rearrange(fv_node *node, fv_value **weights)
{
    fv_node *twin;
    FV_TRY(fv_insert_node(node, node->op->name, node->inputs, node->input_count, &twin));
    FV_TRY(fv_node_set_input(twin, 0, *weights));
    FV_TRY(fv_node_copy_attributes(twin, node));
    fv_value *result = twin->outputs[0];
    /* Any other fault is left for the plan to meet. */
    if (fv_node_can_fold(twin) && fv_node_fold(twin) == FV_ERROR_MEMORY)
        return FV_ERROR_MEMORY;
    *weights = result->constant ? result : NULL;
    return FV_OK;
}

/* The 16-bit constant of which `value` is the f32 form; NULL if there is none. */
static fv_status find_before_cast(const fv_value *value, int steps_left, fv_value **narrow)
{
    fv_node *node = value->producer;
    *narrow = NULL;
    if (fv_node_is(node, "Cast") && is_narrow_constant(node->inputs[0]) &&
        fv_node_int(node, "to", 0) == fv_type_to_onnx(FV_TYPE_F32))
        *narrow = node->inputs[0];
    if (!node || !steps_left || !(node->op->flags & (FV_OPERATOR_RESHAPES | FV_OPERATOR_PERMUTES)))
        return FV_OK;
    FV_TRY(find_before_cast(node->inputs[0], steps_left - 1, narrow));
    return *narrow ? rearrange(node, narrow) : FV_OK;
}

/* The layer gets a value of its own, as the constant's other users take no type but their own. */
static fv_status take_narrow_weights(fv_node *layer)
{
    fv_value *narrow = layer->inputs[FV_FUSED_WEIGHTS], *own;
    if (!is_narrow_constant(narrow))
        FV_TRY(find_before_cast(narrow, MOST_REARRANGEMENTS, &narrow));
    /* A stack of matrices is not packed. */
    if (!narrow || (fv_node_is(layer, "MatMul") && narrow->shape.rank != 2))
        return FV_OK;
    FV_TRY(fv_graph_add_constant(layer->graph, narrow->name, narrow->constant, &own));
    own->is_narrow_weights = true;
    return fv_node_set_input(layer, FV_FUSED_WEIGHTS, own);
}

fv_status fv_widen_weights(fv_graph *graph)
{
    for (fv_node *node = graph->first; node; node = node->next)
        if (fv_takes_weights(node) && !node->inputs[FV_FUSED_WEIGHTS]->is_narrow_weights)
            FV_TRY(take_narrow_weights(node));
    return FV_OK;
}
