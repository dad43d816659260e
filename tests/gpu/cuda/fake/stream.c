/* Streams, which keep their work until someone waits for it, and graphs that are captured. */
#include "fake.h"

#include <stdlib.h>
#include <string.h>

typedef struct task {
    struct task *next;
    void (*run)(const void *arguments);
    size_t size;
    max_align_t arguments[];
} task;

typedef struct tasks {
    task *first, *last;
} tasks;

struct CUstream_st {
    tasks queued, captured;
    bool is_capturing;
};

struct CUgraph_st {
    tasks all;
};

struct CUgraphExec_st {
    tasks all;
};

static void append(tasks *list, void (*run)(const void *), const void *arguments, size_t size)
{
    task *added = malloc(sizeof *added + size);
    REQUIRE(added, "the host is out of memory");
    *added = (task){NULL, run, size};
    memcpy(added->arguments, arguments, size);
    *(list->last ? &list->last->next : &list->first) = added;
    list->last = added;
}

static void append_all(tasks *list, const tasks *more)
{
    for (const task *next = more->first; next; next = next->next)
        append(list, next->run, next->arguments, next->size);
}

static void clear(tasks *list)
{
    for (task *next = list->first, *after; next; next = after) {
        after = next->next;
        free(next);
    }
    *list = (tasks){0};
}

bool fake_is_capturing(CUstream stream)
{
    REQUIRE(fake_is(FAKE_STREAM, stream),
            "the stream must be a living one of this context, and not the default one");
    return stream->is_capturing;
}

void fake_enqueue(CUstream stream, void (*run)(const void *arguments), const void *arguments,
                  size_t size)
{
    append(fake_is_capturing(stream) ? &stream->captured : &stream->queued, run, arguments, size);
}

void fake_wait_for_stream(CUstream stream)
{
    REQUIRE(!fake_is_capturing(stream), "nothing may wait for a stream while it is captured");
    for (const task *next = stream->queued.first; next; next = next->next)
        next->run(next->arguments);
    clear(&stream->queued);
}

/* As if the host program were always capturing on some other thread, in the default mode. */
void fake_note_unsafe_call(void)
{
    REQUIRE(fake_thread_is_relaxed(), "this call would spoil another thread's capture");
}

void fake_wait_for_card(void)
{
    fake_note_unsafe_call();
    for (CUstream stream = NULL; (stream = fake_next(FAKE_STREAM, stream));)
        if (fake_is(FAKE_STREAM, stream))
            fake_wait_for_stream(stream);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(Flags == CU_STREAM_NON_BLOCKING,
            "any use of the default stream would spoil a capture of this one");
    *phStream = fake_create(FAKE_STREAM, sizeof **phStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    BEGIN_IN_CONTEXT();
    fake_wait_for_stream(hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    BEGIN_IN_CONTEXT();
    fake_wait_for_stream(hStream);
    fake_destroy(FAKE_STREAM, hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(!fake_is_capturing(hStream), "the stream is being captured already");
    REQUIRE(mode != CU_STREAM_CAPTURE_MODE_GLOBAL, "this mode forbids other threads to allocate");
    hStream->is_capturing = true;
    return CUDA_SUCCESS;
}

/* A capture that fails has ended too. */
CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    __attribute__((cleanup(fake_end_call))) int injected = fake_begin_call(__func__);
    REQUIRE(fake_is_capturing(hStream), "the stream is not being captured");
    *phGraph = injected ? NULL : fake_create(FAKE_GRAPH, sizeof **phGraph);
    if (*phGraph)
        append_all(&(*phGraph)->all, &hStream->captured);
    clear(&hStream->captured);
    hStream->is_capturing = false;
    return injected;
}

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(fake_is(FAKE_GRAPH, hGraph) && !flags, "it takes a graph, and knows no flags");
    *phGraphExec = fake_create(FAKE_EXECUTABLE_GRAPH, sizeof **phGraphExec);
    append_all(&(*phGraphExec)->all, &hGraph->all);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(fake_is(FAKE_GRAPH, hGraph), "it takes a graph");
    clear(&hGraph->all);
    fake_destroy(FAKE_GRAPH, hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(fake_is(FAKE_EXECUTABLE_GRAPH, hGraphExec), "it takes an executable graph");
    REQUIRE(!fake_is_capturing(hStream), "a graph cannot be launched into a capture");
    append_all(&hStream->queued, &hGraphExec->all);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(fake_is(FAKE_EXECUTABLE_GRAPH, hGraphExec), "it takes an executable graph");
    clear(&hGraphExec->all);
    fake_destroy(FAKE_EXECUTABLE_GRAPH, hGraphExec);
    return CUDA_SUCCESS;
}
