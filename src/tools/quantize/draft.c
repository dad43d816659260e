/* Brings a model of any format into a draft's form. */
#include "tools/quantize/draft.h"

#include "base/memory.h"
#include "graph/clone.h"
#include "graph/evaluate.h"
#include "model/model.h"
#include "passes/pass.h"
#include "vision/maps/clues.h"

#include <math.h>

static fv_status refuse_quantised(const fv_graph *graph)
{
    for (const fv_node *node = graph->first; node; node = node->next)
        if (fv_node_is_quantised(node))
            return FV_FAIL(FV_ERROR_UNSUPPORTED,
                           "it is already quantised, since node '%s' is a %s: start from the model "
                           "in float",
                           fv_node_label(node), node->op->name);
    return FV_OK;
}

static fv_status fold_copy(const fv_graph *graph, fv_graph *trial, fv_value **copies)
{
    FV_TRY(fv_graph_copy_as_input(trial, graph->inputs[0], copies));
    for (const fv_node *node = graph->first; node; node = node->next)
        FV_TRY(fv_graph_copy_node(trial, node, copies));
    return fv_fold(trial);
}

/* Shape arithmetic is folded in a copy only, so that open dimensions can stay open in the file.
 * A value whose size depends on data is left without a type, and passes then leave it alone. */
static fv_status find_shapes(fv_graph *graph)
{
    fv_graph *trial = NULL;
    fv_value **copies = fv_allocate(graph->value_count, sizeof(fv_value *));
    fv_status status = copies ? fv_graph_create(&trial) : FV_ERROR_MEMORY;
    if (!status)
        status = fold_copy(graph, trial, copies);
    for (size_t id = 0; !status && id < graph->value_count; id++) {
        if (!copies[id] || !graph->values[id]->producer)
            continue;
        bool is_known = fv_value_is_concrete(copies[id]);
        graph->values[id]->type = is_known ? copies[id]->type : FV_TYPE_UNKNOWN;
        graph->values[id]->shape = is_known ? copies[id]->shape : (fv_shape){.rank = -1};
    }
    fv_graph_free(trial);
    fv_free(copies);
    return status;
}

static bool is_specialised(const fv_graph *graph)
{
    const fv_node *node = graph->first;
    while (node && fv_node_can_infer(node) && fv_value_is_concrete(node->outputs[0]))
        node = node->next;
    return !node;
}

static bool computes_in_16_bits(const fv_graph *graph)
{
    for (const fv_node *node = graph->first; node; node = node->next)
        if (node->outputs[0]->type == FV_TYPE_F16 || node->outputs[0]->type == FV_TYPE_BF16)
            return true;
    return false;
}

/* Widening and simplifying may build the shapes in, so they are for a model of fixed shape. */
static fv_status tidy_fixed(fv_graph *graph)
{
    FV_TRY(fv_fold(graph));
    fv_prune(graph);
    if (!is_specialised(graph))
        return FV_OK;
    FV_TRY(fv_widen(graph));
    FV_TRY(fv_fold(graph));
    fv_prune(graph);
    return fv_simplify(graph);
}

static fv_status give_shapes(fv_draft *draft)
{
    fv_graph *graph = draft->graph;
    fv_value *input = graph->inputs[0];
    fv_shape shape = draft->study->input.shape;
    for (int axis = 1; axis < input->shape.rank; axis++)
        if (input->shape.dims[axis] >= 0)
            input->shape.dims[axis] = shape.dims[axis];
    for (size_t i = 0; i < graph->output_count; i++)
        if (graph->outputs[i].value->producer)
            graph->outputs[i].value->shape.rank = -1;
    FV_TRY(fv_passes_run_general(graph, FV_PASS_WIDEN)); /* so that 16-bit weights fold to f32 */
    FV_TRY(fv_cancel_transposes(graph));
    fv_prune(graph);

    draft->declared_input = *input;
    shape.dims[0] = shape.dims[0] < 0 ? 1 : shape.dims[0];
    input->shape = shape;
    FV_TRY(find_shapes(graph));
    if (computes_in_16_bits(graph))
        draft->declared_input = (fv_value){.type = input->type, .shape = shape};
    return fv_value_is_concrete(&draft->declared_input) ? tidy_fixed(graph) : FV_OK;
}

static fv_status make_plain(fv_graph *graph)
{
    static fv_status (*const steps[])(fv_graph * graph) = {
        find_shapes, fv_join_clamps, fv_join_activations, fv_fuse, fv_unfuse, find_shapes};
    for (size_t i = 0; i < FV_COUNT_OF(steps); i++) {
        fv_prune(graph);
        FV_TRY(steps[i](graph));
    }
    return FV_OK;
}

static fv_status count_multiply_adds(const fv_node *node, uint64_t *count)
{
    *count = 0;
    if (!node->op->multiply_adds || !fv_node_can_infer(node))
        return FV_OK;
    fv_arena arena = {0};
    fv_call call;
    fv_status status = fv_node_call(node, &arena, &call);
    if (!status)
        *count = node->op->multiply_adds(&call);
    fv_arena_clear(&arena);
    return status;
}

static bool is_layer(const fv_node *node)
{
    return node->fused && (fv_node_is(node, "Gemm") ||
                           (fv_node_is(node, "Conv") && node->inputs[1]->shape.rank <= 4));
}

static fv_status find_layers(fv_draft *draft)
{
    for (fv_node *node = draft->graph->first; node; node = node->next) {
        uint64_t multiply_adds;
        FV_TRY(count_multiply_adds(node, &multiply_adds));
        draft->multiply_adds += multiply_adds;
        if (!multiply_adds || !is_layer(node))
            continue;
        const fv_shape *shape = &node->inputs[1]->shape;
        draft->layer_of[node->id] = &draft->layers[draft->layer_count];
        draft->layers[draft->layer_count++] = (fv_draft_layer){
            .node = node,
            .filter_count = shape->dims[0],
            .filter_length = fv_shape_span(shape, 1, shape->rank),
            .group_count = fv_node_int(node, "group", 1),
            .multiply_adds = multiply_adds,
            .weights = fv_tensor_data(node->inputs[1]->constant),
            .bias = fv_tensor_data(node->inputs[2]->constant),
            .is_integer = true,
        };
    }
    if (!draft->layer_count)
        return FV_FAIL(FV_ERROR_UNSUPPORTED,
                       "it has nothing to quantise: no convolution or dense layer with constant "
                       "weights and an input of known size");
    return FV_OK;
}

static void find_decoding(fv_draft *draft)
{
    for (const fv_node *node = draft->graph->last; node; node = node->previous) {
        if (!draft->layer_of[node->id] && !draft->precedes_layer[node->id])
            continue;
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] && node->inputs[i]->producer)
                draft->precedes_layer[node->inputs[i]->producer->id] = true;
    }
}

fv_status fv_draft_create(fv_draft *draft, const fv_study *study)
{
    *draft = (fv_draft){.study = study};
    FV_TRY(refuse_quantised(study->model->graph));
    FV_TRY(fv_graph_clone(study->model->graph, &draft->graph));
    FV_TRY(give_shapes(draft));
    FV_TRY(make_plain(draft->graph));

    size_t node_count = draft->graph->node_count, value_count = draft->graph->value_count;
    draft->layers = fv_arena_allocate(&draft->arena, node_count, sizeof *draft->layers);
    draft->layer_of = fv_arena_allocate(&draft->arena, node_count, sizeof(fv_draft_layer *));
    draft->precedes_layer = fv_arena_allocate(&draft->arena, node_count, sizeof(bool));
    draft->ranges = fv_arena_allocate(&draft->arena, value_count, sizeof(fv_range));
    draft->tighter_ranges = fv_arena_allocate(&draft->arena, value_count, sizeof(fv_range));
    if (!draft->layers || !draft->layer_of || !draft->precedes_layer || !draft->ranges ||
        !draft->tighter_ranges)
        return FV_ERROR_MEMORY;
    FV_TRY(find_layers(draft));
    find_decoding(draft);
    return FV_OK;
}

void fv_draft_clear(fv_draft *draft)
{
    fv_graph_free(draft->graph);
    fv_arena_clear(&draft->arena);
}

void fv_draft_set_all(fv_draft *draft, bool is_integer)
{
    for (size_t i = 0; i < draft->layer_count; i++)
        draft->layers[i].is_integer = is_integer;
}

float fv_filter_reach(const fv_draft_layer *layer, int64_t filter)
{
    const float *weights = layer->weights + filter * layer->filter_length;
    float reach = 0;
    for (int64_t i = 0; i < layer->filter_length; i++)
        reach = fabsf(weights[i]) > reach ? fabsf(weights[i]) : reach;
    return reach;
}
