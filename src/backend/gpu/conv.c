/* Convolutions of every kind. Each has a kernel for constant weights, which stay
 * on the host until they are packed, and one for computed weights. */
#include "backend/gpu/layer.h"

#include "base/checked.h"

enum { DEFORM_OFFSETS = 2, DEFORM_BIAS, DEFORM_MASK };

/* A launch for each phase of a transposed convolution is worth it up to here. */
enum { MOST_PHASES = 64 };

static bool is_transposed(const fv_call *call)
{
    return fv_node_is(call->node, "ConvTranspose");
}

static bool read_layer(const fv_call *call, fv_gpu_layer *layer)
{
    const fv_shape *input = &call->inputs[0].shape;
    int64_t groups = fv_node_int(call->node, "group", 1);
    *layer = (fv_gpu_layer){
        .items = (int)input->dims[0],
        .groups = (int)groups,
        .channels = (int)(input->dims[1] / groups),
        .filters = (int)(call->outputs[0].shape.dims[1] / groups),
        .epilogue = fv_gpu_epilogue_of(call->node),
    };
    const fv_shape *weights = &call->inputs[1].shape;
    fv_window window;
    fv_status status = is_transposed(call)
                           ? fv_window_read_transposed(call->node, input, weights, &window)
                           : fv_window_read(call->node, input, weights, &window);
    return !status && fv_gpu_read_window(&window, layer);
}

static bool is_layer(const fv_call *call, const char *name, bool constant)
{
    fv_gpu_layer layer;
    return fv_node_is(call->node, name) && call->outputs[0].type == FV_TYPE_F32 &&
           (call->node->inputs[1]->constant != NULL) == constant && read_layer(call, &layer);
}

/* The first three inputs are those of Conv, and of a fused operator all five. */
static fv_gpu_problem read_problem(const fv_setup *setup, size_t input_count)
{
    const fv_call *call = setup->call;
    fv_gpu_problem problem = {0};
    fv_gpu_layer *layer = &problem.layer;
    read_layer(call, layer);
    layer->input = fv_gpu_map_of(&call->inputs[0]);
    layer->output = fv_gpu_map_of(&call->outputs[0]);
    if (input_count > FV_FUSED_RESIDUAL)
        layer->residual = fv_gpu_map_of(fv_call_input(call, FV_FUSED_RESIDUAL));
    for (size_t i = 0; i < input_count; i++)
        problem.arguments[i] = fv_gpu_input(setup, i);
    problem.arguments[FV_GPU_LAYER_OUTPUT] = fv_gpu_output(setup);

    int64_t taps = layer->y.taps * layer->x.taps;
    bool transposed = is_transposed(call);
    problem.weights = (fv_view){
        NULL,
        call->inputs[1].type,
        FV_SHAPE(layer->groups, layer->filters, layer->channels, layer->y.taps, layer->x.taps),
        {layer->filters * layer->channels * taps, (transposed ? 1 : layer->channels) * taps,
         (transposed ? layer->filters : 1) * taps, layer->x.taps, 1}};
    return problem;
}

static bool accepts_conv(const fv_call *call)
{
    return is_layer(call, "Conv", true) || is_layer(call, "fovea.FusedConv", true);
}

static bool accepts_computed_conv(const fv_call *call)
{
    return is_layer(call, "Conv", false) || is_layer(call, "fovea.FusedConv", false);
}

static fv_status prepare_conv(fv_setup *setup)
{
    fv_gpu_problem problem = read_problem(setup, FV_FUSED_RESIDUAL + 1);
    return fv_gpu_has_small_groups(&problem.layer) ? fv_gpu_plan_grouped(setup, &problem, false)
                                                   : fv_gpu_plan_layer(setup, &problem);
}

static bool accepts_transposed(const fv_call *call)
{
    return is_layer(call, "ConvTranspose", true);
}

static bool accepts_computed_transposed(const fv_call *call)
{
    return is_layer(call, "ConvTranspose", false);
}

/* The outputs at `phase` plus a multiple of the stride meet every stride-th tap. They are an
 * ordinary convolution by those taps, which runs backwards. */
static void narrow_to_phase(fv_gpu_problem *problem, int weight_axis, int phase)
{
    fv_gpu_layer *layer = &problem->layer;
    bool down = weight_axis == FV_GPU_TAP_ROW;
    fv_gpu_axis *axis = down ? &layer->y : &layer->x, whole = *axis;
    int *output_stride = down ? &layer->output.row : &layer->output.column;
    int first_tap = ((phase + whole.pad) % whole.stride + whole.stride) % whole.stride;
    *axis = (fv_gpu_axis){
        .input = whole.output,
        .output = (int)fv_divide_up(whole.input - phase, whole.stride),
        .taps = (int)fv_divide_up(whole.taps - first_tap, whole.stride),
        .stride = 1,
        .dilation = -1,
        .pad = (first_tap - phase - whole.pad) / whole.stride,
    };
    fv_gpu_argument *output = &problem->arguments[FV_GPU_LAYER_OUTPUT];
    *output = fv_gpu_advance(*output, (int64_t)phase * *output_stride);
    *output_stride = axis->output > 1 ? *output_stride * whole.stride : 0;
    problem->first_weight += first_tap * problem->weights.strides[weight_axis];
    problem->weights.strides[weight_axis] *= whole.stride;
    problem->weights.shape.dims[weight_axis] = axis->taps;
}

static bool has_phases(fv_gpu_axis axis)
{
    return axis.dilation == 1 && axis.taps >= axis.stride;
}

static fv_status prepare_transposed(fv_setup *setup)
{
    fv_gpu_problem whole = read_problem(setup, FV_FUSED_BIAS + 1);
    fv_gpu_axis down = whole.layer.y, across = whole.layer.x;
    if (fv_gpu_has_small_groups(&whole.layer) || !has_phases(down) || !has_phases(across) ||
        down.stride * across.stride > MOST_PHASES)
        return fv_gpu_plan_grouped(setup, &whole, true);
    for (int y = 0; y < down.stride && y < down.input; y++) {
        for (int x = 0; x < across.stride && x < across.input; x++) {
            fv_gpu_problem phase = whole;
            narrow_to_phase(&phase, FV_GPU_TAP_ROW, y);
            narrow_to_phase(&phase, FV_GPU_TAP_COLUMN, x);
            FV_TRY(fv_gpu_plan_layer(setup, &phase));
        }
    }
    return FV_OK;
}

/* One for each pair of offsets and each channel that shares it. */
static int64_t sample_count(const fv_call *call)
{
    return fv_view_count(&call->inputs[DEFORM_OFFSETS]) / 2 *
           (call->inputs[0].shape.dims[1] / fv_node_int(call->node, "offset_group", 1));
}

static bool is_deformed(const fv_call *call, bool constant)
{
    return is_layer(call, "DeformConv", constant) && call->inputs[0].shape.rank == 4 &&
           sample_count(call) <= FV_GPU_MOST_ELEMENTS;
}

static bool accepts_deformed(const fv_call *call)
{
    return is_deformed(call, true);
}

static bool accepts_computed_deformed(const fv_call *call)
{
    return is_deformed(call, false);
}

static fv_status prepare_deformed(fv_setup *setup)
{
    const fv_call *call = setup->call;
    fv_gpu_problem problem = read_problem(setup, FV_FUSED_WEIGHTS + 1);
    fv_gpu_layer *layer = &problem.layer;
    fv_gpu_deform sampling = {
        *layer, layer->groups * layer->channels / (int)fv_node_int(call->node, "offset_group", 1),
        fv_gpu_map_of(&call->inputs[DEFORM_OFFSETS]),
        fv_gpu_map_of(fv_call_input(call, DEFORM_MASK))};
    fv_gpu_argument samples = fv_gpu_scratch(setup, call->inputs[0].type, sample_count(call));
    fv_gpu_argument arguments[FV_GPU_OPERANDS] = {fv_gpu_input(setup, 0),
                                                  fv_gpu_input(setup, DEFORM_OFFSETS),
                                                  fv_gpu_input(setup, DEFORM_MASK), samples};
    FV_TRY(fv_gpu_add_launch(setup, FV_GPU_DEFORM, sample_count(call), arguments, &sampling,
                             sizeof sampling));

    /* Taps and channels are in the same order in the samples as in packed weights. */
    layer->channels *= layer->y.taps * layer->x.taps;
    layer->y = (fv_gpu_axis){layer->y.output, layer->y.output, 1, 1, 1};
    layer->x = (fv_gpu_axis){layer->x.output, layer->x.output, 1, 1, 1};
    int depth = layer->groups * layer->channels;
    layer->input =
        (fv_gpu_map){layer->y.output * layer->x.output * depth, layer->x.output * depth, depth};
    problem.arguments[FV_GPU_LAYER_INPUT] = samples;
    problem.arguments[FV_GPU_LAYER_BIAS] = fv_gpu_input(setup, DEFORM_BIAS);
    FV_TRY(fv_gpu_plan_layer(setup, &problem));
    setup->algorithm = fv_arena_format(setup->arena, "deform, %s", setup->algorithm);
    return setup->algorithm ? FV_OK : FV_ERROR_MEMORY;
}

const fv_kernel fv_gpu_conv = {
    .name = "conv",
    .accepts = accepts_conv,
    .inputs = {FV_LAYOUT_CHANNELS_LAST,
               FV_LAYOUT_PACKED, [FV_FUSED_RESIDUAL] = FV_LAYOUT_CHANNELS_LAST},
    .outputs = FV_LAYOUT_CHANNELS_LAST,
    .overwrites = FV_INPUT(FV_FUSED_RESIDUAL),
    .prepare = prepare_conv,
};

const fv_kernel fv_gpu_computed_conv = {
    .name = "conv",
    .accepts = accepts_computed_conv,
    .inputs = {FV_LAYOUT_CHANNELS_LAST, [FV_FUSED_RESIDUAL] = FV_LAYOUT_CHANNELS_LAST},
    .outputs = FV_LAYOUT_CHANNELS_LAST,
    .prepare = prepare_conv,
};

const fv_kernel fv_gpu_conv_transpose = {
    .name = "transposed",
    .accepts = accepts_transposed,
    .inputs = {FV_LAYOUT_CHANNELS_LAST, FV_LAYOUT_PACKED},
    .outputs = FV_LAYOUT_CHANNELS_LAST,
    .prepare = prepare_transposed,
};

const fv_kernel fv_gpu_computed_conv_transpose = {
    .name = "transposed",
    .accepts = accepts_computed_transposed,
    .inputs = {FV_LAYOUT_CHANNELS_LAST},
    .outputs = FV_LAYOUT_CHANNELS_LAST,
    .prepare = prepare_transposed,
};

const fv_kernel fv_gpu_deform_conv = {
    .name = "deform",
    .accepts = accepts_deformed,
    .inputs = {FV_LAYOUT_CHANNELS_LAST, FV_LAYOUT_PACKED,
               FV_LAYOUT_CHANNELS_LAST, [DEFORM_MASK] = FV_LAYOUT_CHANNELS_LAST},
    .outputs = FV_LAYOUT_CHANNELS_LAST,
    .prepare = prepare_deformed,
};

const fv_kernel fv_gpu_computed_deform_conv = {
    .name = "deform",
    .accepts = accepts_computed_deformed,
    .inputs = {FV_LAYOUT_CHANNELS_LAST, FV_LAYOUT_DENSE,
               FV_LAYOUT_CHANNELS_LAST, [DEFORM_MASK] = FV_LAYOUT_CHANNELS_LAST},
    .outputs = FV_LAYOUT_CHANNELS_LAST,
    .prepare = prepare_deformed,
};
