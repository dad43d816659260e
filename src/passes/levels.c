/* Moves quantising towards whatever computes a value, and dequantising towards whatever uses it, so
 * that levels are what pools, concatenations and views pass on. On the way, i8 becomes u8. No
 * result changes, since rounding keeps the order of numbers. */
#include "graph/evaluate.h"
#include "passes/grid.h"
#include "passes/pass.h"

typedef bool grid_reader(const fv_node *node, fv_level_grid *grid);

static size_t data_inputs(const fv_node *move)
{
    return fv_node_is(move, "Concat") ? move->input_count : 1;
}

/* A node like `converter` on another value, just before `place`. */
static fv_status convert_like(const fv_node *converter, fv_node *place, fv_value **value)
{
    fv_node *node;
    FV_TRY(fv_insert_node(place, converter->op->name, converter->inputs, converter->input_count,
                          &node));
    FV_TRY(fv_node_set_input(node, 0, *value));
    FV_TRY(fv_node_copy_attributes(node, converter));
    *value = node->outputs[0];
    return fv_node_infer(node);
}

/* One of the nodes that use a move's outputs, if they all convert them alike. */
static const fv_node *common_converter(const fv_node *move, grid_reader *converts)
{
    const fv_node *found = NULL;
    fv_level_grid first = {0}, grid;
    for (size_t i = 0; i < move->output_count; i++) {
        for (const fv_use *use = move->outputs[i]->uses; use; use = use->next) {
            if (use->slot || !converts(use->node, &grid) ||
                !fv_grids_equal(&grid, found ? &first : &grid))
                return NULL;
            found = use->node;
            first = grid;
        }
        if (move->outputs[i]->output_uses)
            return NULL;
    }
    return found;
}

static void bypass(fv_node *node, fv_value *replacement)
{
    fv_value_replace(node->outputs[0], replacement);
    fv_node_remove(node);
}

/* Has the move's users convert its inputs instead. */
static fv_status hoist(fv_node *move, const fv_node *converter)
{
    for (size_t i = 0; i < data_inputs(move); i++) {
        fv_value *input = move->inputs[i];
        FV_TRY(convert_like(converter, move, &input));
        FV_TRY(fv_node_set_input(move, i, input));
    }
    for (size_t i = 0; i < move->output_count; i++) {
        fv_value *output = move->outputs[i];
        /* The converters' own users join the list, so the converters are noted first. */
        size_t count = 0;
        for (const fv_use *use = output->uses; use; use = use->next)
            count++;
        fv_node **users = fv_arena_allocate(&move->graph->arena, count, sizeof *users);
        if (!users)
            return FV_ERROR_MEMORY;
        count = 0;
        for (const fv_use *use = output->uses; use; use = use->next)
            users[count++] = use->node;
        while (count--) {
            output->name = users[count]->outputs[0]->name;
            bypass(users[count], output);
        }
    }
    return fv_node_infer(move);
}

/* There quantising has no node to join, and strided floats are copied faster than bytes. */
static bool comes_from_outside(const fv_node *move)
{
    const fv_value *value = move->inputs[0];
    while (fv_moves_levels(value->producer))
        value = value->producer->inputs[0];
    return !value->producer && !value->constant;
}

static bool dequantises_signed(const fv_node *node, fv_level_grid *grid)
{
    return fv_dequantises(node, grid) && grid->type == FV_TYPE_I8;
}

static bool quantises_plainly(const fv_node *node, fv_level_grid *grid)
{
    return fv_quantises(node, grid) && fv_grid_is_plain(grid);
}

static fv_status hoist_all(fv_graph *graph, grid_reader *converts)
{
    for (fv_node *node = graph->last; node; node = node->previous) {
        const fv_node *converter = fv_moves_levels(node) ? common_converter(node, converts) : NULL;
        if (converter && (converts != quantises_plainly || !comes_from_outside(node)))
            FV_TRY(hoist(node, converter));
    }
    return FV_OK;
}

static fv_status raise_zero_points(fv_node *node, const fv_level_grid *grid)
{
    fv_value *zeros;
    FV_TRY(fv_graph_add_data(node->graph, FV_TYPE_U8, &grid->scales->shape, NULL, &zeros));
    for (int64_t i = 0; i < fv_shape_count(&zeros->shape); i++)
        ((uint8_t *)fv_tensor_data(zeros->constant))[i] = (uint8_t)(fv_grid_zero(grid, i) + 128);
    return fv_node_set_input(node, 2, zeros);
}

/* Gives a DequantizeLinear of i8 the levels that are 128 more. */
static fv_status make_unsigned(fv_node *node, const fv_level_grid *grid)
{
    fv_value *levels = node->inputs[0];
    const fv_node *source = levels->producer;
    fv_level_grid own;
    if (fv_quantises(source, &own)) {
        fv_node *twin;
        FV_TRY(fv_insert_node(levels->producer, "QuantizeLinear", source->inputs, 2, &twin));
        FV_TRY(fv_node_set_int(twin, "axis", own.axis));
        FV_TRY(raise_zero_points(twin, &own));
        FV_TRY(fv_node_infer(twin));
        levels = twin->outputs[0];
    } else {
        uint8_t flipped[UINT8_MAX + 1];
        for (size_t i = 0; i < sizeof flipped; i++)
            flipped[i] = (uint8_t)(i ^ 128);
        fv_value *table;
        FV_TRY(
            fv_graph_add_data(node->graph, FV_TYPE_U8, &FV_SHAPE(sizeof flipped), flipped, &table));
        FV_TRY(fv_apply(node, "fovea.Lookup", table, &levels));
    }
    FV_TRY(fv_node_set_input(node, 0, levels));
    return raise_zero_points(node, grid);
}

static bool are_weights(const fv_node *node)
{
    for (const fv_use *use = node->outputs[0]->uses; use; use = use->next)
        if (fv_is_layer(use->node) && use->slot)
            return node->inputs[0]->constant;
    return false;
}

static bool takes_dequantised(const fv_node *move)
{
    fv_level_grid first, grid;
    bool alike = fv_dequantises(move->inputs[0]->producer, &first) && fv_grid_is_plain(&first);
    for (size_t i = 1; alike && i < data_inputs(move); i++)
        alike = fv_dequantises(move->inputs[i]->producer, &grid) && fv_grids_equal(&first, &grid);
    return alike;
}

/* Has a move work on its inputs' levels, and dequantises what it gives. */
static fv_status sink(fv_node *move)
{
    const fv_node *converter = move->inputs[0]->producer;
    for (size_t i = 0; i < data_inputs(move); i++)
        FV_TRY(fv_node_set_input(move, i, move->inputs[i]->producer->inputs[0]));
    FV_TRY(fv_node_infer(move));
    for (size_t i = 0; i < move->output_count; i++) {
        fv_value *levels = move->outputs[i], *reals = levels;
        FV_TRY(convert_like(converter, move, &reals));
        fv_node_move_before(move, reals->producer);
        fv_value_replace(levels, reals);
        FV_TRY(fv_node_set_input(reals->producer, 0, levels));
        reals->name = levels->name;
        levels->name = "";
    }
    return FV_OK;
}

/* Drops a QuantizeLinear that undoes a DequantizeLinear, and merges it with any that repeat it. */
static void drop_repeats(fv_node *node, const fv_level_grid *grid)
{
    fv_value *reals = node->inputs[0], *levels = node->outputs[0];
    fv_level_grid other;
    for (const fv_use *use = reals->uses, *next; use; use = next) {
        next = use->next;
        if (use->node != node && fv_quantises(use->node, &other) && fv_grids_equal(grid, &other))
            bypass(use->node, levels);
    }
    if (fv_dequantises(reals->producer, &other) && fv_grids_equal(grid, &other))
        bypass(node, reals->producer->inputs[0]);
}

static fv_status sink_all(fv_graph *graph)
{
    for (fv_node *node = graph->first; node; node = node->next) {
        fv_level_grid grid;
        if (fv_quantises(node, &grid))
            drop_repeats(node, &grid);
        else if (fv_moves_levels(node) && takes_dequantised(node))
            FV_TRY(sink(node));
    }
    fv_prune(graph);
    return FV_OK;
}

fv_status fv_move_levels(fv_graph *graph)
{
    FV_TRY(hoist_all(graph, dequantises_signed));
    for (fv_node *node = graph->first; node; node = node->next) {
        fv_level_grid grid;
        if (dequantises_signed(node, &grid) && !are_weights(node))
            FV_TRY(make_unsigned(node, &grid));
    }
    fv_prune(graph);
    FV_TRY(sink_all(graph));
    FV_TRY(hoist_all(graph, quantises_plainly));
    FV_TRY(sink_all(graph));
    return fv_fold(graph);
}
