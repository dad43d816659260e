/* Finds which batches a model can run, and cuts a varying number of pictures into them. */
#include "vision/network.h"

#include "base/checked.h"
#include "base/memory.h"
#include "engine/engine.h"
#include "model/model.h"

enum { MAX_BATCH = 1 << 16 };

static fv_shape input_shape(const fv_network *network, size_t index, int64_t batch)
{
    fv_shape shape = network->shape;
    shape.dims[0] = batch;
    if (index == 1 + FV_PAST_HEAT)
        shape.dims[network->layout == FV_PICTURE_NHWC ? 3 : 1] = 1;
    return shape;
}

static fv_tensor **input_tensor(fv_network *network, size_t index)
{
    return index ? &network->past[index - 1] : &network->batch;
}

/* Leaves `*reshaped` NULL if the model has the shapes already. */
static fv_status reshape_inputs(const fv_network *network, const fv_model *model, int64_t batch,
                                fv_model **reshaped)
{
    for (size_t i = 0; i < fv_model_input_count(model); i++) {
        fv_shape shape = input_shape(network, i, batch);
        if (fv_shape_equal(&shape, &model->graph->inputs[i]->shape))
            continue;
        if (!*reshaped)
            FV_TRY(fv_model_clone(model, reshaped));
        FV_TRY(fv_model_set_input_shape(*reshaped, i, shape.dims, (size_t)shape.rank));
    }
    return FV_OK;
}

static fv_status create_request(fv_network *network, const fv_model *model, int64_t batch,
                                const fv_engine_options *options)
{
    fv_model *reshaped = NULL;
    fv_status status = reshape_inputs(network, model, batch, &reshaped);
    if (!status)
        status = fv_engine_create(reshaped ? reshaped : model, options, &network->engine);
    if (!status)
        status = fv_request_create(network->engine, &network->request);
    fv_engine_free(network->engine);
    fv_model_free(reshaped);
    return status;
}

static fv_status create_inputs(fv_network *network, int64_t batch)
{
    for (size_t i = 0; i < fv_engine_input_count(network->engine); i++) {
        fv_shape shape = input_shape(network, i, batch);
        FV_TRY(fv_tensor_zeros(fv_engine_input(network->engine, i)->type, &shape,
                               input_tensor(network, i)));
    }
    return FV_OK;
}

static fv_status set_batch(fv_network *network, int64_t size)
{
    network->has_run = false;
    for (size_t i = 0; i < fv_engine_input_count(network->engine); i++) {
        fv_shape shape = input_shape(network, i, size);
        fv_tensor *tensor = *input_tensor(network, i);
        FV_TRY(fv_tensor_reshape(tensor, shape.dims, (size_t)shape.rank));
        FV_TRY(fv_request_set_input(network->request, i, tensor));
    }
    return FV_OK;
}

fv_status fv_network_select(fv_network *network, int64_t item)
{
    int64_t size = fv_tensor_dims(network->batch)[0];
    for (size_t i = 0; i < network->output_count; i++) {
        fv_tensor *output;
        FV_TRY(fv_request_output(network->request, i, &output));
        const fv_view *whole = fv_tensor_view(output);
        /* The heads go by the port's type, which is only what the file says. */
        const fv_port *port = fv_engine_output(network->engine, i);
        if (port->type != FV_TYPE_UNKNOWN && port->type != whole->type)
            return FV_FAIL(FV_ERROR_FORMAT, "output '%s' is declared as %s, but is %s", port->name,
                           fv_type_name(port->type), fv_type_name(whole->type));
        if (size > 1 && (!whole->shape.rank || whole->shape.dims[0] != size))
            return FV_FAIL(FV_ERROR_SHAPE, "output %zu is %s for a batch of %zu pictures", i,
                           fv_shape_text(&whole->shape).text, (size_t)size);
        network->outputs[i] = size > 1 ? fv_view_narrow(whole, 0, item, 1) : *whole;
    }
    return FV_OK;
}

fv_status fv_network_run(fv_network *network)
{
    FV_TRY(fv_request_run(network->request));
    network->has_run = true;
    return fv_network_select(network, 0);
}

fv_status fv_network_probe(fv_network *network)
{
    return network->has_run ? fv_network_select(network, 0) : fv_network_run(network);
}

static int64_t output_elements(const fv_network *network)
{
    int64_t count = 0;
    for (size_t i = 0; i < network->output_count; i++)
        count += fv_view_count(&network->outputs[i]);
    return count;
}

static fv_status plan(fv_network *network, int64_t size)
{
    FV_TRY(set_batch(network, size));
    FV_TRY(fv_request_prepare(network->request));
    /* Where sizes depend on data, only a run gives the outputs theirs. */
    if (fv_request_summary(network->request)->segments > 1)
        return fv_network_run(network);
    return fv_network_select(network, 0);
}

static bool has_count(const fv_value *value, int64_t parity)
{
    return value && !value->constant && fv_shape_count(&value->shape) % 2 == parity;
}

/* In a plan for two pictures, whatever belongs to each of them comes in pairs. So a value that does
 * not is shared, such as the one scale of dynamic quantisation, or the greatest of all depths. */
static bool mixes_pictures(const fv_network *network)
{
    const fv_frame *frame = network->request->frame;
    const fv_plan *two = frame->program->segment_count ? frame->states[0].plan : NULL;
    for (const fv_node *node = two ? two->graph->first : NULL; node; node = node->next)
        for (size_t i = 0; node->input_count && i < node->output_count; i++)
            if (has_count(node->inputs[0], 0) && has_count(node->outputs[i], 1))
                return true;
    return false;
}

/* An export often freezes the batch in a Reshape. Then either planning for two pictures fails, or
 * the outputs are not two of what one picture gives. */
static fv_status try_larger_batches(fv_network *network, const fv_model *model)
{
    int64_t alone = output_elements(network);
    fv_status status = plan(network, 2);
    if (status == FV_ERROR_MEMORY)
        return status;
    bool is_frozen = status || output_elements(network) != alone;
    if (is_frozen || mixes_pictures(network)) {
        fv_log(FV_LOG_NOTE, "%s: the graph %s, so pictures run one at a time", fv_model_name(model),
               is_frozen ? "holds a batch of 1" : "would mix those of a batch");
        network->greatest_batch = 1;
    }
    return plan(network, 1);
}

fv_status fv_network_build(fv_network *network, const fv_model *model,
                           const fv_picture_input *input, const fv_engine_options *options,
                           size_t max_batch)
{
    if (!max_batch || max_batch > MAX_BATCH)
        return FV_FAIL(FV_ERROR_ARGUMENT, "the batch must be from 1 to %s, not %zu",
                       fv_count_text(MAX_BATCH).text, max_batch);
    int64_t exported = input->shape.dims[0];
    *network = (fv_network){
        .shape = input->shape,
        .layout = input->layout,
        .least_batch = fv_max(exported, 1),
        .greatest_batch = exported > 1 ? exported : (int64_t)max_batch,
        .output_count = fv_model_output_count(model),
    };
    network->outputs = fv_allocate(network->output_count, sizeof *network->outputs);
    if (!network->outputs)
        return FV_ERROR_MEMORY;

    bool varies = network->greatest_batch > network->least_batch;
    FV_TRY(create_request(network, model, varies ? FV_DIM_ANY : exported, options));
    FV_TRY(create_inputs(network, network->least_batch));
    FV_TRY(plan(network, network->least_batch));
    return varies ? try_larger_batches(network, model) : FV_OK;
}

fv_threads *fv_network_threads(const fv_network *network)
{
    return network->engine->planner.target.threads;
}

static fv_status make_copy(const fv_network *network, fv_network *copy)
{
    *copy = (fv_network){
        .engine = network->engine,
        .shape = network->shape,
        .layout = network->layout,
        .least_batch = network->least_batch,
        .greatest_batch = network->greatest_batch,
        .output_count = network->output_count,
        .outputs = fv_allocate(network->output_count, sizeof *copy->outputs),
    };
    if (!copy->outputs)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_request_create(copy->engine, &copy->request));
    return create_inputs(copy, 0);
}

fv_status fv_network_copy(const fv_network *network, fv_network **copies, size_t *count)
{
    size_t wanted = fv_threads_count(fv_network_threads(network));
    fv_network *made = fv_allocate(wanted, sizeof *made);
    fv_status status = made ? FV_OK : FV_ERROR_MEMORY;
    for (size_t i = 0; i < wanted && !status; i++)
        status = make_copy(network, &made[i]);
    if (status) {
        fv_networks_free(made, wanted);
        return status;
    }
    *copies = made;
    *count = wanted;
    return FV_OK;
}

void fv_networks_free(fv_network *copies, size_t count)
{
    for (size_t i = 0; copies && i < count; i++)
        fv_network_clear(&copies[i]);
    fv_free(copies);
}

void fv_network_clear(fv_network *network)
{
    if (network->request) {
        const fv_gpu *gpu = network->request->workspace.gpu.gpu;
        fv_gpu_release(gpu, &network->staging);
        fv_gpu_release(gpu, &network->sieve.lists);
        fv_gpu_release(gpu, &network->sieve.records);
    }
    fv_request_free(network->request);
    fv_tensor_free(network->batch);
    for (size_t i = 0; i < FV_PAST_COUNT; i++)
        fv_tensor_free(network->past[i]);
    fv_free(network->outputs);
    *network = (fv_network){0};
}

fv_status fv_network_begin(fv_network *network, size_t waiting, size_t *taken)
{
    /* Each size needs a plan, so only the greatest and the powers of two below it are used. */
    int64_t size = network->greatest_batch;
    if (waiting < (size_t)size)
        for (size = network->least_batch; (size_t)size * 2 <= waiting;)
            size *= 2;
    *taken = waiting < (size_t)size ? waiting : (size_t)size;
    return set_batch(network, size);
}
