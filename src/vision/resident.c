/* Choosing what stays on a GPU. */
#include "vision/resident.h"

#include "backend/gpu/device.h"
#include "engine/resident.h"

static bool can_keep_outputs(const fv_network *network)
{
    for (size_t i = 0; i < network->output_count; i++) {
        fv_type type = network->outputs[i].type;
        if (!fv_request_gpu_output(network->request, i).memory ||
            !(fv_gpu_is_number(type) || type == FV_TYPE_F16))
            return false;
    }
    return true;
}

fv_status fv_residence_plan(fv_network *network, const fv_head *head, const fv_pipeline *pipeline,
                            fv_residence *residence)
{
    *residence = (fv_residence){*pipeline};
    const fv_gpu_workspace *workspace = &network->request->workspace.gpu;
    if (!workspace->gpu || network->is_examined)
        return FV_OK;
    FV_TRY(fv_request_prepare(network->request));
    if (head->decode_on_gpu && fv_request_summary(network->request)->segments == 1) {
        FV_TRY(fv_network_select(network, 0));
        residence->keeps_outputs = can_keep_outputs(network);
    }

    /* A head that looks back may need the frame again, on the host. */
    residence->painter =
        (fv_gpu_painter){workspace->gpu, workspace->queue, &network->staging,
                         fv_tensor_data(network->batch), fv_request_gpu_input(network->request, 0)};
    if (residence->painter.twin.memory && !head->looks_back)
        residence->pipeline.finisher = (fv_finisher){fv_gpu_finish_picture, &residence->painter};
    return FV_OK;
}

fv_status fv_residence_run(const fv_residence *residence, fv_network *network)
{
    fv_gpu_workspace *workspace = &network->request->workspace.gpu;
    workspace->placed_input = residence->pipeline.finisher.finish ? network->batch : NULL;
    workspace->keeps_outputs = residence->keeps_outputs;
    fv_status status = fv_network_run(network);
    workspace->placed_input = NULL;
    workspace->keeps_outputs = false;
    return status;
}
