/* Operators that make each element from the same element of their inputs. The kernel computes in
 * f32, which holds bytes and booleans exactly. */
#include "backend/gpu/layer.h"

enum { MOST_INPUTS = FV_GPU_WALKERS - 1 };

typedef struct element_operator {
    const char *name;
    int operation;
    bool takes_bytes; /* it cannot leave their range */
} element_operator;

static const element_operator operators[] = {
    {"fovea.FusedScale", FV_GPU_SCALE_AND_SHIFT},
    {"Add", FV_GPU_ADD},
    {"Sum", FV_GPU_ADD},
    {"Sub", FV_GPU_SUBTRACT},
    {"Mul", FV_GPU_MULTIPLY},
    {"Div", FV_GPU_DIVIDE},
    {"Max", FV_GPU_MAXIMUM, true},
    {"Or", FV_GPU_MAXIMUM, true},
    {"Min", FV_GPU_MINIMUM, true},
    {"And", FV_GPU_MINIMUM, true},
    {"PRelu", FV_GPU_PRELU},
    {"Clip", FV_GPU_CLIP, true},
    {"QuantizeLinear", FV_GPU_QUANTISE, true},
    {"DequantizeLinear", FV_GPU_DEQUANTISE, true},
    {"Equal", FV_GPU_EQUAL, true},
    {"Less", FV_GPU_LESS, true},
    {"LessOrEqual", FV_GPU_LESS_OR_EQUAL, true},
    {"Greater", FV_GPU_GREATER, true},
    {"GreaterOrEqual", FV_GPU_GREATER_OR_EQUAL, true},
    {"Where", FV_GPU_WHERE, true},
    {"Not", FV_GPU_NOT, true},
    {"Neg", FV_GPU_NEGATE},
    {"Abs", FV_GPU_MAGNITUDE},
    {"Reciprocal", FV_GPU_RECIPROCAL},
    {"Sqrt", FV_GPU_SQUARE_ROOT},
    {"Floor", FV_GPU_FLOOR},
    {"Ceil", FV_GPU_CEIL},
    {"Round", FV_GPU_ROUND},
    {"Exp", FV_GPU_EXP},
    {"Pow", FV_GPU_POWER},
    {"Log", FV_GPU_LOG},
    {"Softplus", FV_GPU_SOFTPLUS},
    {"Erf", FV_GPU_ERF},
    {"Sin", FV_GPU_SIN},
    {"Cos", FV_GPU_COS},
    {"Atan", FV_GPU_ATAN},
};

/* False if the node is none of these. An activation leaves `operation` at FV_GPU_FIRST. */
static bool read_node(const fv_node *node, element_operator *op, fv_gpu_epilogue *epilogue)
{
    *op = (element_operator){0};
    *epilogue = (fv_gpu_epilogue){0};
    if (fv_node_is(node, "fovea.FusedScale"))
        *epilogue = fv_gpu_epilogue_of(node);
    for (size_t i = 0; i < FV_COUNT_OF(operators); i++)
        if (fv_node_is(node, operators[i].name))
            *op = operators[i];
    fv_activation activation;
    if (op->name || !fv_activation_of_node(node, &activation))
        return op->name != NULL;
    *epilogue = (fv_gpu_epilogue){(int)activation.kind, activation.alpha, activation.beta};
    return true;
}

static bool is_quantiser(int operation)
{
    return operation == FV_GPU_QUANTISE || operation == FV_GPU_DEQUANTISE;
}

static bool accepts(const fv_call *call)
{
    element_operator op;
    fv_gpu_epilogue epilogue;
    if (!read_node(call->node, &op, &epilogue) || !fv_gpu_is_number(call->outputs[0].type))
        return false;
    for (size_t i = 0; i < call->input_count; i++) {
        fv_type type = call->inputs[i].type;
        if (type && !(op.takes_bytes ? fv_gpu_is_number(type) : type == FV_TYPE_F32))
            return false;
    }
    return !is_quantiser(op.operation) ||
           (call->inputs[1].type == FV_TYPE_F32 && !fv_node_int(call->node, "block_size", 0) &&
            !fv_node_int(call->node, "precision", 0));
}

/* An input as the output's shape sees it. Scales, biases and bounds do not broadcast as NumPy does.
 */
static fv_view view_of(const fv_call *call, int operation, size_t input)
{
    const fv_view *given = fv_call_input(call, input);
    fv_view view = {.shape = call->outputs[0].shape};
    if (!given || fv_view_count(given) == 1)
        return view;
    bool scales = operation == FV_GPU_SCALE_AND_SHIFT && input != FV_FUSED_RESIDUAL;
    if (!input || !(scales || is_quantiser(operation)))
        return fv_view_broadcast(given, &view.shape);
    int axis = (int)fv_node_int(call->node, "axis", 1);
    view.strides[axis < 0 ? axis + view.shape.rank : axis] = given->strides[0];
    return view;
}

enum { NO_INPUT = INT32_MAX, THE_OUTPUT = -1 };

static fv_status add_job(fv_setup *setup, fv_gpu_elementwise job, const int inputs[MOST_INPUTS])
{
    fv_view views[FV_GPU_WALKERS] = {setup->call->outputs[0]};
    fv_gpu_argument arguments[FV_GPU_OPERANDS] = {fv_gpu_output(setup)};
    for (size_t i = 0; i < MOST_INPUTS; i++) {
        bool again = inputs[i] == THE_OUTPUT;
        views[1 + i] = again ? views[0] : view_of(setup->call, job.operation, (size_t)inputs[i]);
        arguments[1 + i] = again ? arguments[0] : fv_gpu_input(setup, (size_t)inputs[i]);
    }
    job.walk = fv_gpu_walk_of(views, FV_GPU_WALKERS);
    return fv_gpu_add_launch(setup,
                             job.operation >= FV_GPU_POWER ? FV_GPU_FUNCTIONS : FV_GPU_ARITHMETIC,
                             job.walk.count, arguments, &job, sizeof job);
}

static fv_status prepare(fv_setup *setup)
{
    const fv_node *node = setup->call->node;
    element_operator op;
    fv_gpu_elementwise job = {0};
    read_node(node, &op, &job.epilogue);
    job.operation = op.operation;
    if (op.operation == FV_GPU_SCALE_AND_SHIFT)
        return add_job(setup, job,
                       (int[]){FV_FUSED_INPUT, FV_FUSED_SCALE, FV_FUSED_BIAS, FV_FUSED_RESIDUAL});
    if (node->op->max_inputs != FV_ANY_COUNT)
        return add_job(setup, job, (int[]){0, 1, 2, NO_INPUT});

    /* Any number of inputs are combined from the left. */
    job.operation = node->input_count > 1 ? op.operation : FV_GPU_FIRST;
    FV_TRY(add_job(setup, job, (int[]){0, 1, NO_INPUT, NO_INPUT}));
    for (size_t next = 2; next < node->input_count; next++)
        FV_TRY(add_job(setup, job, (int[]){THE_OUTPUT, (int)next, NO_INPUT, NO_INPUT}));
    return FV_OK;
}

const fv_kernel fv_gpu_map_elements = {
    .name = "elementwise",
    .accepts = accepts,
    .inputs = {FV_LAYOUT_ANY, FV_LAYOUT_ANY, FV_LAYOUT_ANY, FV_LAYOUT_ANY, FV_LAYOUT_ANY},
    .outputs = FV_LAYOUT_ANY,
    .overwrites = FV_INPUT(0) | FV_INPUT(1),
    .prepare = prepare,
};
