/* A queue is a stream that never waits for the default one, and a recording is a graph that was
 * captured from it. The static functions expect the context to be current. */
#include "backend/gpu/module/cuda_queue.h"

#include "backend/gpu/module/cuda_libraries.h"

#include <stdlib.h>
#include <string.h>

/* Page-locked memory is scarce, so larger transfers go without. */
enum { LARGEST_STAGE = 1 << 28 };

static fv_status wait_for(fv_cuda_queue *self)
{
    FV_TRY(FV_CUDA(cuStreamSynchronize, self->stream));
    self->used = 0;
    return FV_OK;
}

static unsigned free_stage(fv_cuda_queue *self)
{
    if (!self->stage)
        return 0;
    pthread_mutex_lock(&self->context->capture_lock);
    unsigned result = fv_cuda->cuMemFreeHost(self->stage);
    pthread_mutex_unlock(&self->context->capture_lock);
    self->stage = NULL;
    self->capacity = 0;
    return result;
}

/* Gives NULL where the transfer is not to be staged. The stage grows to hold all that is sent
 * between two waits, so that later runs do not wait here. */
static fv_status take_stage(fv_cuda_queue *self, size_t size, char **place)
{
    *place = NULL;
    size_t wanted = self->used + size;
    if (!self->pinned || wanted > LARGEST_STAGE)
        return FV_OK;
    if (wanted > self->capacity) {
        void *larger;
        FV_TRY(wait_for(self));
        FV_TRY(fv_cuda_check("cuMemFreeHost", free_stage(self)));
        FV_TRY(FV_CUDA(cuMemAllocHost, &larger, wanted));
        self->stage = larger;
        self->capacity = wanted;
    }
    *place = self->stage + self->used;
    self->used += size;
    return FV_OK;
}

static fv_status copy_up(fv_cuda_queue *self, CUdeviceptr target, const void *data, size_t size)
{
    char *staged;
    FV_TRY(take_stage(self, size, &staged));
    if (staged)
        data = memcpy(staged, data, size);
    FV_TRY(FV_CUDA(cuMemcpyHtoDAsync, target, data, size, self->stream));
    /* The caller's memory may be page-locked itself, and is then read at some later time. */
    return staged ? FV_OK : wait_for(self);
}

static fv_status copy_down(fv_cuda_queue *self, CUdeviceptr source, void *data, size_t size)
{
    char *staged;
    FV_TRY(take_stage(self, size, &staged));
    FV_TRY(FV_CUDA(cuMemcpyDtoHAsync, staged ? staged : data, source, size, self->stream));
    FV_TRY(wait_for(self));
    if (staged)
        memcpy(data, staged, size);
    return FV_OK;
}

fv_status fv_cuda_create_queue(fv_gpu_context *context, bool pinned, fv_gpu_queue **queue)
{
    fv_cuda_queue *self = calloc(1, sizeof *self);
    if (!self)
        return FV_FAIL_MEMORY();
    *self = (fv_cuda_queue){(fv_cuda_context *)context, .pinned = pinned};
    fv_cuda_visit visit;
    fv_status status = fv_cuda_enter(self->context, &visit);
    if (!status)
        status = fv_cuda_leave(&visit,
                               FV_CUDA(cuStreamCreate, &self->stream, FV_CU_STREAM_NON_BLOCKING));
    if (status)
        free(self);
    else
        *queue = (fv_gpu_queue *)self;
    return status;
}

/* Where the context cannot be entered, the driver has shut down and taken everything with it. */
void fv_cuda_free_queue(fv_gpu_queue *queue)
{
    fv_cuda_queue *self = (fv_cuda_queue *)queue;
    fv_cuda_visit visit;
    if (!fv_cuda_enter(self->context, &visit)) {
        (void)fv_cuda->cuStreamSynchronize(self->stream);
        (void)free_stage(self);
        fv_cudnn_give_back(self->context, self->cudnn);
        (void)fv_cuda->cuStreamDestroy(self->stream);
        (void)fv_cuda_leave(&visit, FV_OK);
    }
    free(self);
}

fv_status fv_cuda_upload(fv_gpu_queue *queue, fv_gpu_address target, const void *data, size_t size)
{
    fv_cuda_queue *self = (fv_cuda_queue *)queue;
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter(self->context, &visit));
    return fv_cuda_leave(&visit, copy_up(self, (CUdeviceptr)fv_cuda_pointer(target), data, size));
}

fv_status fv_cuda_download(fv_gpu_queue *queue, fv_gpu_address source, void *data, size_t size)
{
    fv_cuda_queue *self = (fv_cuda_queue *)queue;
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter(self->context, &visit));
    return fv_cuda_leave(&visit, copy_down(self, (CUdeviceptr)fv_cuda_pointer(source), data, size));
}

fv_status fv_cuda_launch(fv_gpu_queue *queue, const fv_gpu_launch *launch)
{
    const fv_cuda_queue *self = (fv_cuda_queue *)queue;
    const fv_cuda_function *function = (fv_cuda_function *)launch->function;
    void *arguments[] = {[FV_GPU_OPERANDS] = (void *)&launch->operands, (void *)launch->parameters};
    for (size_t i = 0; i < FV_GPU_OPERANDS; i++)
        arguments[i] = (void *)&launch->memories[i];
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter(self->context, &visit));
    return fv_cuda_leave(&visit,
                         FV_CUDA(cuLaunchKernel, function->handle, (unsigned)launch->groups, 1, 1,
                                 function->threads, 1, 1, 0, self->stream, arguments, NULL));
}

fv_status fv_cuda_finish(fv_gpu_queue *queue)
{
    fv_cuda_queue *self = (fv_cuda_queue *)queue;
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter(self->context, &visit));
    return fv_cuda_leave(&visit, wait_for(self));
}

/* The relaxed mode forbids nothing to the host program's other threads. */
fv_status fv_cuda_begin_recording(fv_gpu_queue *queue)
{
    const fv_cuda_queue *self = (fv_cuda_queue *)queue;
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter(self->context, &visit));
    pthread_mutex_lock(&self->context->capture_lock);
    fv_status status = fv_cuda_leave(
        &visit, FV_CUDA(cuStreamBeginCapture, self->stream, FV_CU_STREAM_CAPTURE_MODE_RELAXED));
    if (status)
        pthread_mutex_unlock(&self->context->capture_lock);
    return status;
}

static fv_status end_capture(const fv_cuda_queue *self, fv_gpu_recording **recording)
{
    CUgraph graph;
    CUgraphExec executable = NULL;
    FV_TRY(FV_CUDA(cuStreamEndCapture, self->stream, &graph));
    fv_status status = FV_CUDA(cuGraphInstantiate, &executable, graph, 0);
    (void)fv_cuda->cuGraphDestroy(graph);
    *recording = (fv_gpu_recording *)executable;
    return status;
}

fv_status fv_cuda_end_recording(fv_gpu_queue *queue, fv_gpu_recording **recording)
{
    const fv_cuda_queue *self = (fv_cuda_queue *)queue;
    fv_cuda_visit visit;
    fv_status status = fv_cuda_enter(self->context, &visit);
    if (!status)
        status = fv_cuda_leave(&visit, end_capture(self, recording));
    pthread_mutex_unlock(&self->context->capture_lock);
    return status;
}

fv_status fv_cuda_replay(fv_gpu_queue *queue, fv_gpu_recording *recording)
{
    const fv_cuda_queue *self = (fv_cuda_queue *)queue;
    fv_cuda_visit visit;
    FV_TRY(fv_cuda_enter(self->context, &visit));
    return fv_cuda_leave(&visit, FV_CUDA(cuGraphLaunch, (CUgraphExec)recording, self->stream));
}

void fv_cuda_free_recording(fv_gpu_queue *queue, fv_gpu_recording *recording)
{
    fv_cuda_visit visit;
    if (fv_cuda_enter(((fv_cuda_queue *)queue)->context, &visit))
        return;
    (void)fv_cuda->cuGraphExecDestroy((CUgraphExec)recording);
    (void)fv_cuda_leave(&visit, FV_OK);
}
