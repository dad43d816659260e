/* Replaces the outputs of a copy of the model. */
#include "vision/maps/taps.h"

#include "ops/cast.h"
#include "recipe/list.h"
#include "vision/head.h"
#include "vision/maps/clues.h"

fv_status fv_model_end_at(fv_model *model, const char *name, fv_value *value)
{
    fv_graph *graph = model->graph;
    if (!name)
        name = *value->name ? value->name : "features";
    for (size_t i = 0; i < graph->output_count; i++)
        graph->outputs[i].value->output_uses--;
    graph->outputs = NULL;
    graph->output_count = 0;
    FV_TRY(fv_graph_add_output(graph, name, value));
    return fv_model_update_ports(model);
}

/* `fovea inspect` lists layers by their nodes' names, so those are taken too. */
static fv_value *find_value(const fv_model *model, const char *name)
{
    fv_value *value = fv_model_find_value(model, name);
    for (const fv_node *node = model->graph->first; node && !value; node = node->next)
        if (node->output_count && !strcmp(node->name, name))
            value = node->outputs[0];
    return value;
}

fv_status fv_model_end_at_named(fv_model *model, const fv_recipe *recipe)
{
    fv_name_list list;
    FV_TRY(fv_recipe_list(&model->graph->arena, recipe, FV_KEY_OUTPUTS, &list));
    /* Only one is wanted, so a comma can only be a part of its name. */
    const char *name = list.count == 1 ? list.items->name : recipe->settings[FV_KEY_OUTPUTS].text;
    fv_value *value = find_value(model, name);
    if (value)
        return fv_model_end_at(model, name, value);
    return FV_FAIL(FV_ERROR_NOT_FOUND,
                   "%s must name one output, inner value or layer; the outputs are %s",
                   fv_recipe_cite(recipe, FV_KEY_OUTPUTS).text, fv_outputs_text(model).text);
}

static fv_status widen(fv_model *model, fv_output *output)
{
    fv_value *value = output->value;
    const fv_node *quantiser = fv_value_quantiser(value);
    fv_node *node;
    if (quantiser) {
        fv_value *zero_point = quantiser->input_count > 2 ? quantiser->inputs[2] : NULL;
        fv_value *inputs[] = {value, quantiser->inputs[1], zero_point};
        FV_TRY(fv_model_add_node(model, "DequantizeLinear", NULL, inputs, zero_point ? 3 : 2, 1,
                                 &node));
        value = node->outputs[0];
    }
    FV_TRY(fv_model_add_node(model, "Cast", NULL, &value, 1, 1, &node));
    FV_TRY(fv_node_set_int(node, "to", fv_type_to_onnx(FV_TYPE_F32)));
    fv_value *wide = node->outputs[0];
    wide->type = FV_TYPE_F32;
    wide->shape = output->value->shape;
    wide->output_uses++;
    output->value->output_uses--;
    output->value = wide;
    return fv_value_set_name(wide, output->name);
}

fv_status fv_model_widen_outputs(fv_model *model)
{
    fv_graph *graph = model->graph;
    for (fv_output *output = graph->outputs; output < graph->outputs + graph->output_count;
         output++)
        if (output->value->type != FV_TYPE_F32)
            FV_TRY(widen(model, output));
    return fv_model_update_ports(model);
}

static bool gives_only_f32(const fv_model *model)
{
    for (size_t i = 0; i < fv_model_output_count(model); i++)
        if (fv_model_output(model, i)->type != FV_TYPE_F32)
            return false;
    return true;
}

fv_status fv_tap_outputs(const fv_model *model, const fv_recipe *recipe, fv_model **edited)
{
    bool named = fv_recipe_has(recipe, FV_KEY_OUTPUTS);
    if (!named && gives_only_f32(model))
        return FV_OK;
    FV_TRY(fv_model_clone(model, edited));
    if (named)
        FV_TRY(fv_model_end_at_named(*edited, recipe));
    return fv_model_widen_outputs(*edited);
}
