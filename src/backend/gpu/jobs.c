/* Making jobs, and queueing them. */
#include "backend/gpu/jobs.h"

#include "base/checked.h"

_Static_assert((int)FV_GPU_F32 == FV_TYPE_F32 && (int)FV_GPU_BOOL == FV_TYPE_BOOL &&
                   (int)FV_GPU_RANK == FV_MAX_RANK,
               "the kernels number types as the library does");

fv_gpu_argument fv_gpu_input(const fv_setup *setup, size_t index)
{
    const fv_view *view = fv_call_input(setup->call, index);
    return view ? (fv_gpu_argument){view->type, FV_GPU_IN_OPERAND, index} : (fv_gpu_argument){0};
}

fv_gpu_argument fv_gpu_output(const fv_setup *setup)
{
    return (fv_gpu_argument){setup->call->outputs[0].type, FV_GPU_IN_OPERAND,
                             setup->call->input_count};
}

fv_gpu_argument fv_gpu_scratch(fv_setup *setup, fv_type type, int64_t count)
{
    int64_t offset = fv_round_up((int64_t)setup->scratch_size, FV_GPU_ALIGNMENT);
    setup->scratch_size = (size_t)offset + fv_type_bytes(type, count);
    return (fv_gpu_argument){type, FV_GPU_IN_SCRATCH, .address.offset = offset};
}

fv_status fv_gpu_constant(fv_setup *setup, const void *data, size_t size, fv_gpu_argument *argument)
{
    *argument = (fv_gpu_argument){FV_TYPE_U8};
    return fv_gpu_keep(setup->gpu, size, data, setup->arena, &argument->address.memory);
}

fv_gpu_argument fv_gpu_advance(fv_gpu_argument argument, int64_t elements)
{
    argument.address.offset += elements * (int64_t)fv_type_bytes(argument.type, 1);
    return argument;
}

fv_status fv_gpu_add_job(fv_setup *setup, const fv_gpu_job *job)
{
    fv_gpu_job *added = fv_arena_copy(setup->arena, job, 1, sizeof *job);
    const void *parameters =
        fv_arena_copy(setup->arena, job->launch.parameters, 1, job->launch.parameter_bytes);
    if (!added || !parameters)
        return FV_ERROR_MEMORY;
    added->launch.parameters = parameters;
    fv_gpu_job *last = (fv_gpu_job *)setup->state;
    while (last && last->next)
        last = last->next;
    if (last)
        last->next = added;
    else
        setup->state = added;
    return FV_OK;
}

fv_status fv_gpu_add_launch(fv_setup *setup, fv_gpu_program program, int64_t threads,
                            const fv_gpu_argument *arguments, const void *parameters, size_t size)
{
    fv_gpu_job job = {.launch = {.groups = fv_divide_up(threads, fv_gpu_facts_of(program)->threads),
                                 .parameters = parameters,
                                 .parameter_bytes = size}};
    memcpy(job.arguments, arguments, sizeof job.arguments);
    FV_TRY(fv_gpu_function_of(setup->gpu, program, &job.launch.function));
    return fv_gpu_add_job(setup, &job);
}

fv_gpu_walk fv_gpu_walk_of(fv_view *views, size_t count)
{
    fv_views_simplify(views, count);
    fv_gpu_walk walk = {views->shape.rank, (int)fv_view_count(views)};
    for (int axis = 0; axis < walk.rank; axis++) {
        walk.dims[axis] = (int)views->shape.dims[walk.rank - 1 - axis];
        for (size_t i = 0; i < count; i++)
            walk.strides[axis][i] = (int)views[i].strides[walk.rank - 1 - axis];
    }
    return walk;
}

fv_status fv_gpu_enqueue(const fv_gpu *gpu, fv_gpu_queue *queue, const fv_gpu_job *jobs,
                         const fv_gpu_address *operands, fv_gpu_address scratch)
{
    for (const fv_gpu_job *job = jobs; job; job = job->next) {
        fv_gpu_launch launch = job->launch;
        for (size_t i = 0; i < FV_GPU_OPERANDS; i++) {
            const fv_gpu_argument *argument = &job->arguments[i];
            fv_gpu_address base = {argument->address.memory};
            if (argument->origin != FV_GPU_FIXED)
                base =
                    argument->origin == FV_GPU_IN_SCRATCH ? scratch : operands[argument->operand];
            fv_gpu_bind(&launch, i,
                        (fv_gpu_address){base.memory, base.offset + argument->address.offset},
                        argument->type);
        }
        FV_TRY(job->call ? job->call(gpu, queue, &launch) : gpu->driver->launch(queue, &launch));
    }
    return FV_OK;
}
