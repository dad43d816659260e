/* LSTM and GRU, as cells and as sequences. OpenVINO has the batch first, and ONNX the time. */
#include "formats/openvino/layer.h"

static fv_value *swap_leading(fv_emitter *out, fv_value *x)
{
    return fv_emit_transpose(out, x, FV_SHAPE(1, 0, 2));
}

/* Joins blocks of `size` rows in the given order. */
static fv_value *take_blocks(fv_emitter *out, fv_value *x, int64_t size, fv_shape order)
{
    fv_value *blocks[FV_MAX_RANK];
    for (int i = 0; i < order.rank; i++)
        blocks[i] = fv_emit_slice(out, x, 1, order.dims[i] * size, (order.dims[i] + 1) * size);
    return fv_emit_concat(out, 1, blocks, (size_t)order.rank);
}

/* Fills in ONNX's W, R and B from OpenVINO's, which has one bias where ONNX adds two. */
static void convert_weights(fv_ir_layer *layer, bool is_lstm, fv_value **weights)
{
    fv_emitter *out = layer->emitter;
    int64_t size = fv_ir_int(layer, "hidden_size", 0);
    for (int i = 0; is_lstm && i < 3; i++) /* from forget, input, cell, output */
        weights[i] = take_blocks(out, weights[i], size, FV_SHAPE(1, 3, 0, 2));
    fv_value *zeros = FV_EMIT(out, "Sub", weights[2], weights[2]);
    weights[2] = FV_EMIT_CONCAT(out, 1, weights[2], zeros);
    if (!is_lstm && fv_ir_flag(layer, "linear_before_reset", false))
        weights[2] = take_blocks(out, weights[2], size, FV_SHAPE(0, 1, 2, 4, 4, 3));
}

static bool has_usual_activations(const fv_ir_layer *layer, const char *usual)
{
    const char *text = fv_xml_attribute(layer->data, "activations", usual);
    for (; *text; text++)
        if (*text != ' ' && *text != *usual++)
            return false;
    return !*usual;
}

static void set_attributes(fv_ir_layer *layer, bool is_lstm)
{
    static const char *const directions[] = {"forward", "reverse", "bidirectional", NULL};
    fv_emitter *out = layer->emitter;
    if (!has_usual_activations(layer, is_lstm ? "sigmoid,tanh,tanh" : "sigmoid,tanh"))
        fv_ir_refuse(layer, "activations other than sigmoid and tanh");
    if (fv_ir_real(layer, "clip", 0) != 0 || fv_ir_flag(layer, "input_forget", false))
        fv_ir_refuse(layer, "clip or input_forget");
    (void)FV_IR_CHOICE(layer, "weights_format", "fico");
    fv_emit_int(out, "hidden_size", fv_ir_int(layer, "hidden_size", 0));
    fv_emit_string(out, "direction", directions[fv_ir_choice(layer, "direction", directions)]);
    if (!is_lstm)
        fv_emit_int(out, "linear_before_reset", fv_ir_flag(layer, "linear_before_reset", false));
}

/* The inputs are the data, the states, a sequence's lengths, and W, R and B. */
static fv_value *recurrent(fv_ir_layer *layer)
{
    fv_emitter *out = layer->emitter;
    bool is_lstm = !strcmp(layer->rule->operator_name, "LSTM");
    bool is_cell = strstr(layer->rule->type, "Cell");
    size_t states = is_lstm ? 2 : 1;
    fv_value *inputs[7] = {0}, **in = layer->inputs;
    for (size_t i = 0; i <= states; i++)
        inputs[i ? 4 + i : 0] =
            is_cell ? fv_ir_unsqueeze(out, in[i], FV_SHAPE(0)) : swap_leading(out, in[i]);
    for (size_t i = 0; i < 3; i++) {
        fv_value *weights = in[layer->input_count - 3 + i];
        inputs[1 + i] = is_cell ? fv_ir_unsqueeze(out, weights, FV_SHAPE(0)) : weights;
    }
    convert_weights(layer, is_lstm, inputs + 1);
    if (!is_cell)
        inputs[4] = fv_emit_cast(out, in[1 + states], FV_TYPE_I32);

    fv_value *all = fv_emit_node(out, layer->rule->operator_name, inputs, 5 + states, 1 + states);
    set_attributes(layer, is_lstm);
    const fv_node *node = out->node;
    for (size_t i = 0; i < states && !out->status; i++) {
        fv_value *last = node->outputs[1 + i];
        layer->outputs[i + !is_cell] =
            is_cell ? FV_EMIT(out, "Squeeze", last, fv_emit_vector(out, FV_SHAPE(0)))
                    : swap_leading(out, last);
    }
    return is_cell ? layer->outputs[0] : fv_emit_transpose(out, all, FV_SHAPE(2, 1, 0, 3));
}

const fv_ir_rule fv_ir_recurrent_rules[] = {
    {"GRUCell", 5, 5, recurrent, "GRU"},
    {"GRUSequence", 6, 6, recurrent, "GRU"},
    {"LSTMCell", 6, 6, recurrent, "LSTM"},
    {"LSTMSequence", 7, 7, recurrent, "LSTM"},
    {0},
};
