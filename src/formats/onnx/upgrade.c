/* Gives nodes of older opsets the form that means the same in the current one. A version that only
 * adds types, or an option whose default is the old behaviour, needs nothing. */
#include "formats/onnx/rewrite.h"
#include "tensor/element.h"

static bool is_text(const fv_onnx_node *node, const char *name, const char *text)
{
    return !strcmp(fv_onnx_string(node, name, ""), text);
}

/* Bounds and fill values must now be of the data's type. */
static fv_status move_typed(fv_onnx_node *node, const char *name, size_t slot)
{
    FV_TRY(fv_onnx_move_to_input(node, name, slot));
    return slot < node->input_count ? fv_onnx_match_type(node, &node->inputs[slot]) : FV_OK;
}

static fv_status upgrade_clip(fv_onnx_node *node)
{
    FV_TRY(move_typed(node, "min", 1));
    return move_typed(node, "max", 2);
}

static fv_status upgrade_pad(fv_onnx_node *node)
{
    const fv_attribute *value = fv_onnx_attribute(node, "value");
    if (value && value->kind == FV_ATTRIBUTE_FLOAT && *value->floats == 0)
        fv_onnx_drop(node, "value");
    FV_TRY(fv_onnx_move_to_input(node, "pads", 1));
    return move_typed(node, "value", 2);
}

static fv_status upgrade_slice(fv_onnx_node *node)
{
    FV_TRY(fv_onnx_move_to_input(node, "starts", 1));
    FV_TRY(fv_onnx_move_to_input(node, "ends", 2));
    return fv_onnx_move_to_input(node, "axes", 3);
}

static fv_status move_axes(fv_onnx_node *node)
{
    return fv_onnx_move_to_input(node, "axes", 1);
}

static fv_status move_split(fv_onnx_node *node)
{
    return fv_onnx_move_to_input(node, "split", 1);
}

static fv_status move_scales(fv_onnx_node *node)
{
    return fv_onnx_move_to_input(node, "scales", 1);
}

static fv_status move_ratio(fv_onnx_node *node)
{
    return fv_onnx_move_to_input(node, "ratio", 1);
}

static fv_status count_parts(fv_onnx_node *node)
{
    if (node->input_count > 1 && node->inputs[1])
        return FV_OK;
    return fv_onnx_set(node, FV_ONNX_INT("num_outputs", (int64_t)node->output_count));
}

static fv_status upgrade_top_k(fv_onnx_node *node)
{
    fv_attribute *k = fv_onnx_attribute(node, "k");
    if (k && k->kind == FV_ATTRIBUTE_INT)
        k->kind = FV_ATTRIBUTE_INTS;
    return fv_onnx_move_to_input(node, "k", 1);
}

static fv_status upgrade_roi_align(fv_onnx_node *node)
{
    return fv_onnx_set(node, FV_ONNX_STRING("coordinate_transformation_mode", "output_half_pixel"));
}

static fv_status rename_modes(fv_onnx_node *node)
{
    if (is_text(node, "mode", "bilinear"))
        return fv_onnx_set(node, FV_ONNX_STRING("mode", "linear"));
    if (is_text(node, "mode", "bicubic"))
        return fv_onnx_set(node, FV_ONNX_STRING("mode", "cubic"));
    return FV_OK;
}

/* Gives `body` one node, the Scan that `node` now is, with all its inputs and outputs. */
static fv_status fill_with_scan(const fv_onnx_node *node, fv_graph *body)
{
    fv_value *input = NULL;
    for (size_t i = 0; i < node->input_count + node->capture_count; i++)
        FV_TRY(fv_graph_add_input(body, NULL, FV_TYPE_UNKNOWN, NULL, &input));
    fv_onnx_scope scope = {node->scope->import, body};
    fv_onnx_node inner = *node;
    inner.scope = &scope;
    inner.inputs = body->inputs;
    inner.captures = body->inputs + node->input_count;
    fv_value **outputs = NULL;
    FV_TRY(fv_onnx_emit(&inner, &outputs));
    for (size_t i = 0; i < node->output_count; i++)
        FV_TRY(fv_graph_add_output(body, "", outputs[i]));
    return FV_OK;
}

/* All operands had a batch axis, which becomes a Scan around the Scan. */
static fv_status upgrade_scan(fv_onnx_node *node)
{
    if (node->input_count < 2 || node->inputs[0])
        return fv_onnx_note_unsupported(node->scope->import, "Scan with sequence_lens");
    node->inputs++;
    node->input_count--;
    fv_attribute *directions = fv_onnx_attribute(node, "directions");
    if (directions)
        directions->name = "scan_input_directions";
    fv_attribute *body = fv_onnx_attribute(node, "body");
    if (!body)
        return FV_OK;

    fv_graph *item = NULL;
    FV_TRY(fv_graph_create(&item));
    FV_TRY(fv_arena_keep_graph(&node->scope->import->arena, item));
    FV_TRY(fill_with_scan(node, item));
    *body = (fv_attribute){"body", FV_ATTRIBUTE_GRAPH, 1, .graph = item};
    fv_onnx_drop(node, "scan_input_directions");
    return fv_onnx_set(node, FV_ONNX_INT("num_scan_inputs", (int64_t)node->input_count));
}

static bool is_matrix(const fv_value *value)
{
    const fv_node *producer = value->producer;
    if (fv_node_is(producer, "Reshape") && producer->input_count == 2 && producer->inputs[1]) {
        const fv_tensor *shape = producer->inputs[1]->constant;
        return shape && fv_tensor_count(shape) == 2;
    }
    return fv_node_is(producer, "Gemm") || fv_node_is(producer, "Flatten");
}

/* It worked on all the axes from `axis` on, taken as one. */
static fv_status upgrade_softmax(fv_onnx_node *node)
{
    int64_t axis = fv_onnx_int(node, "axis", 1);
    if (axis == -1 || (axis == 1 && is_matrix(node->inputs[0])))
        return FV_OK;
    fv_value *rows = NULL;
    FV_TRY(
        fv_onnx_apply(node, "Flatten", node->inputs[0], NULL, &FV_ONNX_INT("axis", axis), &rows));
    FV_TRY(fv_onnx_set(node, FV_ONNX_INT("axis", -1)));
    return fv_onnx_run_reshaped(node, rows);
}

static fv_status refuse_training(fv_onnx_node *node)
{
    if (node->output_count <= 1)
        return FV_OK;
    return fv_onnx_note_unsupported(node->scope->import, "BatchNormalization in training mode");
}

/* With spatial = 0 each element of an item has its own parameters. MXNet's exporter set that while
 * it wrote one for each channel, so their shape decides. */
static fv_status upgrade_spatial(fv_onnx_node *node)
{
    bool spatial = fv_onnx_int(node, "spatial", 1);
    const fv_tensor *scale = node->inputs[1]->constant;
    fv_onnx_drop(node, "spatial");
    if (spatial || (scale && fv_tensor_rank(scale) == 1))
        return FV_OK;
    fv_value *flat = NULL;
    fv_value *rows = NULL;
    FV_TRY(fv_onnx_vector(node, FV_SHAPE(-1), &flat));
    for (size_t i = 1; i < node->input_count; i++)
        FV_TRY(fv_onnx_apply(node, "Reshape", node->inputs[i], flat, NULL, &node->inputs[i]));
    FV_TRY(fv_onnx_apply(node, "Flatten", node->inputs[0], NULL, NULL, &rows));
    return fv_onnx_run_reshaped(node, rows);
}

/* Scale and bias were for each group, which makes it an instance normalisation of the groups. */
static fv_status upgrade_group_normalization(fv_onnx_node *node)
{
    int64_t count = fv_onnx_int(node, "num_groups", 0);
    if (count < 1)
        return FV_FAIL(FV_ERROR_FORMAT, "num_groups must be given, and at least 1");
    fv_value *shape = NULL;
    fv_value *groups = NULL;
    FV_TRY(fv_onnx_vector(node, FV_SHAPE(0, count, -1), &shape));
    FV_TRY(fv_onnx_apply(node, "Reshape", node->inputs[0], shape, NULL, &groups));
    fv_onnx_drop(node, "num_groups");
    node->operator_name = "InstanceNormalization";
    return fv_onnx_run_reshaped(node, groups);
}

/* An experimental operator that early converters from Core ML put first in their models. */
static fv_status upgrade_image_scaler(fv_onnx_node *node)
{
    fv_value *scaled = NULL;
    fv_value *shape = NULL;
    if (!fv_onnx_attribute(node, "scale"))
        FV_TRY(fv_onnx_set(node, FV_ONNX_FLOAT("scale", 1)));
    if (!fv_onnx_attribute(node, "bias"))
        FV_TRY(fv_onnx_set(node, FV_ONNX_FLOAT("bias", 0)));
    FV_TRY(move_typed(node, "scale", 1));
    FV_TRY(move_typed(node, "bias", 2));
    FV_TRY(fv_onnx_expect_inputs(node, 3));
    FV_TRY(fv_onnx_apply(node, "Mul", node->inputs[0], node->inputs[1], NULL, &scaled));
    FV_TRY(fv_onnx_vector(node, FV_SHAPE(-1, 1, 1), &shape));
    node->inputs[0] = scaled;
    node->input_count = 2;
    return fv_onnx_apply(node, "Reshape", node->inputs[2], shape, NULL, &node->inputs[1]);
}

static fv_status upgrade_upsample(fv_onnx_node *node)
{
    FV_TRY(rename_modes(node));
    FV_TRY(fv_onnx_set(node, FV_ONNX_STRING("coordinate_transformation_mode", "asymmetric")));
    FV_TRY(fv_onnx_set(node, FV_ONNX_STRING("nearest_mode", "floor")));
    FV_TRY(fv_onnx_set_input(node, 2, node->inputs[1]));
    return fv_onnx_set_input(node, 1, NULL);
}

static bool may_shrink(const fv_value *scales)
{
    if (!scales->constant)
        return true;
    const fv_view *view = fv_tensor_view(scales->constant);
    for (int64_t i = 0; i < fv_view_count(view); i++)
        if (fv_load_real(view, i) < 1)
            return true;
    return false;
}

/* As Upsample, but "nearest" rounded up on the axes that shrink. So those go first, on their own.
 */
static fv_status upgrade_resize(fv_onnx_node *node)
{
    fv_value *scales = node->inputs[1];
    FV_TRY(upgrade_upsample(node));
    if (strcmp(fv_onnx_string(node, "mode", "nearest"), "nearest") != 0 || !may_shrink(scales))
        return FV_OK;

    fv_value *one = NULL;
    fv_value **shrunk = NULL;
    FV_TRY(fv_onnx_constant_from(node->scope->graph, &FV_ONNX_FLOAT("one", 1), &one));
    FV_TRY(fv_onnx_apply(node, "Min", scales, one, NULL, &node->inputs[2]));
    FV_TRY(fv_onnx_set(node, FV_ONNX_STRING("nearest_mode", "ceil")));
    fv_onnx_node shrink = *node;
    shrink.output_count = 1;
    FV_TRY(fv_onnx_emit(&shrink, &shrunk));
    node->inputs[0] = shrunk[0];
    FV_TRY(fv_onnx_apply(node, "Max", scales, one, NULL, &node->inputs[2]));
    return fv_onnx_set(node, FV_ONNX_STRING("nearest_mode", "floor"));
}

/* In opsets 11 and 12 an empty tensor stood for an absent input, and exporters kept the habit. */
static fv_status drop_empty_inputs(fv_onnx_node *node)
{
    for (size_t i = 1; i < node->input_count; i++) {
        const fv_value *input = node->inputs[i];
        if (input && input->constant && fv_tensor_count(input->constant) == 0)
            node->inputs[i] = NULL;
    }
    return FV_OK;
}

/* tf_half_pixel_for_nn gave coordinates half a pixel above half_pixel's: the rounding makes up. */
static fv_status upgrade_tensorflow_coordinates(fv_onnx_node *node)
{
    if (!is_text(node, "coordinate_transformation_mode", "tf_half_pixel_for_nn") ||
        strcmp(fv_onnx_string(node, "mode", "nearest"), "nearest") != 0)
        return FV_OK;
    const char *rounding = fv_onnx_string(node, "nearest_mode", "round_prefer_floor");
    if (!strcmp(rounding, "floor"))
        FV_TRY(fv_onnx_set(node, FV_ONNX_STRING("nearest_mode", "round_prefer_ceil")));
    else if (!strcmp(rounding, "round_prefer_floor"))
        FV_TRY(fv_onnx_set(node, FV_ONNX_STRING("nearest_mode", "ceil")));
    else
        return FV_OK;
    return fv_onnx_set(node, FV_ONNX_STRING("coordinate_transformation_mode", "half_pixel"));
}

enum { ALWAYS = FV_ONNX_CURRENT_OPSET + 1 };

/* Each row that fits is applied, from the top, to what the rows above have left. */
static const struct upgrade {
    const char *operator_name;
    int64_t before_opset;
    size_t input_count; /* that it had then; 0 if that varies */
    fv_status (*rewrite)(fv_onnx_node *node);
    const char *new_name;
} upgrades[] = {
    {"BatchNormalization", 14, 5, refuse_training},
    {"BatchNormalization", 9, 5, upgrade_spatial},
    {"Clip", 11, 1, upgrade_clip},
    {"Dropout", 12, 1, move_ratio},
    {"DynamicSlice", ALWAYS, 0, NULL, "Slice"},
    {"GridSample", 20, 2, rename_modes},
    {"GroupNormalization", 21, 3, upgrade_group_normalization},
    {"Hardmax", 13, 1, upgrade_softmax},
    {"ImageScaler", ALWAYS, 1, upgrade_image_scaler, "Add"},
    {"LogSoftmax", 13, 1, upgrade_softmax},
    {"Pad", 11, 1, upgrade_pad},
    {"ReduceL1", 18, 1, move_axes},
    {"ReduceL2", 18, 1, move_axes},
    {"ReduceLogSum", 18, 1, move_axes},
    {"ReduceLogSumExp", 18, 1, move_axes},
    {"ReduceMax", 18, 1, move_axes},
    {"ReduceMean", 18, 1, move_axes},
    {"ReduceMin", 18, 1, move_axes},
    {"ReduceProd", 18, 1, move_axes},
    {"ReduceSum", 13, 1, move_axes},
    {"ReduceSumSquare", 18, 1, move_axes},
    {"Resize", 11, 2, upgrade_resize},
    {"Resize", ALWAYS, 0, drop_empty_inputs},
    {"Resize", ALWAYS, 0, upgrade_tensorflow_coordinates},
    {"RoiAlign", 16, 3, upgrade_roi_align},
    {"Scan", 9, 0, upgrade_scan},
    {"Scatter", ALWAYS, 3, NULL, "ScatterElements"},
    {"Slice", 10, 1, upgrade_slice},
    {"Softmax", 13, 1, upgrade_softmax},
    {"Split", 13, 1, move_split},
    {"Split", 18, 0, count_parts},
    {"Squeeze", 13, 1, move_axes},
    {"TopK", 10, 1, upgrade_top_k},
    {"Unsqueeze", 13, 1, move_axes},
    {"Upsample", 9, 1, move_scales},
    {"Upsample", ALWAYS, 2, upgrade_upsample, "Resize"},
};

/* A file may declare the oldest opset that holds its operators, and these were the same in 1 to 7.
 */
static const char *const unchanged[] = {
    "ArgMax",
    "ArgMin",
    "Constant",
    "Conv",
    "ConvTranspose",
    "DepthToSpace",
    "Flatten",
    "Gather",
    "GlobalAveragePool",
    "GlobalMaxPool",
    "Hardmax",
    "Identity",
    "If",
    "LRN",
    "LogSoftmax",
    "Loop",
    "LpNormalization",
    "MatMul",
    "MaxPool",
    "MaxRoiPool",
    "Not",
    "ReduceL1",
    "ReduceL2",
    "ReduceLogSum",
    "ReduceLogSumExp",
    "ReduceMax",
    "ReduceMean",
    "ReduceMin",
    "ReduceProd",
    "ReduceSum",
    "ReduceSumSquare",
    "Shape",
    "Size",
    "Slice",
    "Softmax",
    "Softplus",
    "Softsign",
    "SpaceToDepth",
    "Squeeze",
    "TopK",
    "Transpose",
    "Unsqueeze",
};

fv_status fv_onnx_check_opset(const fv_onnx_node *node)
{
    int64_t opset = node->scope->opset;
    if (opset == 0)
        return FV_FAIL(FV_ERROR_FORMAT, "the file declares no opset for %s", node->operator_name);
    bool known = opset >= FV_ONNX_OLDEST_OPSET;
    for (size_t i = 0; !known && i < FV_COUNT_OF(unchanged); i++)
        known = !strcmp(node->operator_name, unchanged[i]);
    return known ? FV_OK : fv_onnx_refuse_opset(opset);
}

fv_status fv_onnx_upgrade(fv_onnx_node *node)
{
    const char *name = node->operator_name;
    /* Some exporters write it so, and ONNX Runtime takes it. */
    if (!*fv_onnx_string(node, "auto_pad", "absent"))
        FV_TRY(fv_onnx_set(node, FV_ONNX_STRING("auto_pad", "NOTSET")));
    for (const struct upgrade *row = upgrades; row < upgrades + FV_COUNT_OF(upgrades); row++) {
        if (node->scope->opset >= row->before_opset || strcmp(name, row->operator_name) != 0)
            continue;
        if (row->input_count)
            FV_TRY(fv_onnx_expect_inputs(node, row->input_count));
        if (row->rewrite)
            FV_TRY(row->rewrite(node));
        if (row->new_name)
            node->operator_name = row->new_name;
    }
    return FV_OK;
}
