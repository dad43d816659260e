/* For an engine with a GPU: which nodes run there, and which values it keeps in 16 bits. */
#include "engine/placement.h"

/* Views and concatenations have no kernel, and can be placed on either side. */
static bool only_moves(const fv_placer *placer, const fv_node *node)
{
    return fv_is_placed_alias(placer, node) || fv_is_placed_concat(placer, node);
}

static bool has_gpu_producer(const fv_placer *placer, const fv_node *node)
{
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && fv_is_made_on_gpu(placer, node->inputs[i]))
            return true;
    return false;
}

bool fv_is_read_on_gpu(const fv_placer *placer, const fv_value *value)
{
    for (const fv_use *use = value->uses; use; use = use->next)
        if (placer->on_gpu[use->node->id])
            return true;
    return false;
}

static void choose_sides(fv_placer *placer, const fv_device *device)
{
    for (const fv_node *node = placer->graph->first; node; node = node->next) {
        const fv_call *call = &placer->calls[node->id];
        placer->on_gpu[node->id] = only_moves(placer, node)
                                       ? fv_fits_gpu(call) && has_gpu_producer(placer, node)
                                       : fv_device_choose_on_gpu(device, call) != NULL;
    }
    for (const fv_node *node = placer->graph->last; node; node = node->previous) {
        bool can_follow = only_moves(placer, node) && fv_fits_gpu(&placer->calls[node->id]);
        for (size_t i = 0; can_follow && i < node->output_count; i++)
            placer->on_gpu[node->id] |= fv_is_read_on_gpu(placer, node->outputs[i]);
    }
}

/* Only what goes into a layer, or comes out of one that leads to another, is halved. So a
 * detector's last layer and its decoding of pixel coordinates keep all their digits. */
static void choose_halves(fv_placer *placer)
{
    for (const fv_node *node = placer->graph->last; node; node = node->previous) {
        bool is_layer = placer->on_gpu[node->id] && node->op->multiply_adds;
        bool leads_on = is_layer, is_halved = is_layer;
        for (size_t i = 0; i < node->output_count; i++) {
            fv_placed_value *output = &placer->values[node->outputs[i]->id];
            output->is_halved |= is_layer && output->leads_to_layer;
            leads_on |= output->leads_to_layer;
            is_halved |= output->is_halved && only_moves(placer, node);
        }
        for (size_t i = 0; i < node->input_count; i++) {
            const fv_value *input = node->inputs[i];
            if (!input || input->constant)
                continue;
            placer->values[input->id].leads_to_layer |= leads_on;
            placer->values[input->id].is_halved |= is_halved;
        }
    }
}

void fv_placer_use_gpu(fv_placer *placer, const fv_target *target)
{
    choose_sides(placer, &target->device);
    if (target->weights.precision == FV_PRECISION_F16)
        choose_halves(placer);
}
