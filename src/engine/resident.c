/* Finding the transfers of a request's ports in its plan. */
#include "engine/resident.h"

static size_t index_among(fv_value *const *values, size_t count, const fv_value *value)
{
    size_t index = 0;
    while (index < count && values[index] != value)
        index++;
    return index;
}

/* The other end of the one step that touches a port, if that is a transfer. */
static fv_gpu_address find_twin(const fv_request *request, fv_buffer_kind kind, size_t port)
{
    const fv_plan *plan = request->frame->states[0].plan;
    fv_gpu_address twin = {0};
    for (size_t i = 0; plan && i < plan->step_count; i++) {
        const fv_step *step = &plan->steps[i];
        for (size_t slot = 0; slot < step->input_count + step->output_count; slot++) {
            const fv_buffer *buffer = step->operands[slot].buffer;
            if (!buffer || buffer->kind != kind || buffer->where != port)
                continue;
            bool is_whole = fv_view_bytes(&step->operands[slot].view) == buffer->size;
            if (twin.memory || step->side != (kind == FV_BUFFER_INPUT ? FV_UPLOAD : FV_DOWNLOAD) ||
                !is_whole || (kind == FV_BUFFER_INPUT && i >= plan->uploaded_inputs))
                return (fv_gpu_address){0};
            twin = fv_gpu_address_of(&request->workspace.gpu, &step->operands[!slot]);
        }
    }
    return twin;
}

fv_gpu_address fv_request_gpu_input(const fv_request *request, size_t index)
{
    const fv_program *program = request->frame->program;
    const fv_value *input = program->graph->inputs[index];
    if (!request->workspace.gpu.gpu || !program->segment_count || input->output_uses)
        return (fv_gpu_address){0};
    const fv_segment *first = program->segments;
    for (const fv_segment *later = first + 1; later < first + program->segment_count; later++)
        if (index_among(later->inputs, later->input_count, input) < later->input_count)
            return (fv_gpu_address){0};
    return find_twin(request, FV_BUFFER_INPUT,
                     index_among(first->inputs, first->input_count, input));
}

fv_gpu_address fv_request_gpu_output(const fv_request *request, size_t index)
{
    const fv_program *program = request->frame->program;
    if (!request->workspace.gpu.gpu || program->segment_count != 1)
        return (fv_gpu_address){0};
    const fv_segment *only = program->segments;
    return find_twin(
        request, FV_BUFFER_OUTPUT,
        index_among(only->outputs, only->output_count, program->graph->outputs[index].value));
}
