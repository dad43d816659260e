/* The card's memory, page-locked memory, and copies between them and the host's.
 *
 * Each piece lies between pages that cannot be touched, and its addresses are never used again. So
 * a stray or stale access ends the process. */
#include "fake.h"

#include "tensor/element.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 256, POISON = 0xff };

typedef struct piece {
    unsigned char *pages, *start;
    size_t page_bytes, size;
} piece;

typedef struct copy {
    void *target;
    const void *source; /* NULL for `bytes` */
    size_t size;
    bool goes_up;
    unsigned char bytes[];
} copy;

static size_t used;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static void *map(fake_kind kind, size_t size)
{
    fake_note_unsafe_call();
    size_t page = (size_t)getpagesize(), page_bytes = round_up(size, page);
    unsigned char *all =
        mmap(NULL, page_bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(all != MAP_FAILED && !mprotect(all + page, page_bytes, PROT_READ | PROT_WRITE),
            "the host is out of memory");
    piece *made = fake_create(kind, sizeof *made);
    *made =
        (piece){all + page, all + page + page_bytes - round_up(size, ALIGNMENT), page_bytes, size};
    memset(made->pages, POISON, page_bytes);
    return made->start;
}

static piece *find(fake_kind kind, const void *start, size_t size)
{
    for (piece *next = NULL; (next = fake_next(kind, next));) {
        uintptr_t offset = (uintptr_t)start - (uintptr_t)next->start;
        if (offset < next->size && size <= next->size - offset)
            return fake_is(kind, next) ? next : NULL;
    }
    return NULL;
}

static size_t unmap(fake_kind kind, const void *start)
{
    fake_wait_for_card();
    piece *found = find(kind, start, 0);
    REQUIRE(found && found->start == start, "only what was allocated can be freed");
    size_t size = found->size;
    memset(found->start, POISON, size);
    for (size_t i = 0; i < found->page_bytes; i++)
        REQUIRE(found->pages[i] == POISON, "something has written beside its buffer");
    REQUIRE(mmap(found->pages, found->page_bytes, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED,
            "the pages cannot be dropped");
    fake_destroy(kind, found);
    return size;
}

static void *pointer_of(CUdeviceptr address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

bool fake_is_device_memory(const void *start, size_t size)
{
    return find(FAKE_MEMORY, start, size);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(bytesize, "the size must not be 0");
    if (bytesize > (size_t)fake_setting("FAKE_CUDA_MEMORY", FAKE_DEFAULT_MEMORY) - used)
        return CUDA_ERROR_OUT_OF_MEMORY;
    used += bytesize;
    *dptr = (CUdeviceptr)map(FAKE_MEMORY, bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    BEGIN_IN_CONTEXT();
    used -= unmap(FAKE_MEMORY, pointer_of(dptr));
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    BEGIN_IN_CONTEXT();
    *pp = map(FAKE_PINNED_MEMORY, bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p)
{
    BEGIN_IN_CONTEXT();
    (void)unmap(FAKE_PINNED_MEMORY, p);
    return CUDA_SUCCESS;
}

static void run_copy(const void *arguments)
{
    const copy *job = arguments;
    REQUIRE(fake_is_device_memory(job->goes_up ? job->target : job->source, job->size),
            "a copy must stay within one allocation");
    memcpy(job->target, job->source ? job->source : job->bytes, job->size);
}

/* Pageable memory is read before the call returns, and page-locked memory later. */
CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(!fake_is_capturing(hStream), "a captured copy would repeat an address of the host's");
    bool pinned = find(FAKE_PINNED_MEMORY, srcHost, ByteCount);
    size_t kept = pinned ? 0 : ByteCount;
    copy *job = malloc(sizeof *job + kept);
    REQUIRE(job, "the host is out of memory");
    *job = (copy){pointer_of(dstDevice), pinned ? srcHost : NULL, ByteCount, true};
    memcpy(job->bytes, srcHost, kept);
    fake_enqueue(hStream, run_copy, job, sizeof *job + kept);
    free(job);
    return CUDA_SUCCESS;
}

/* Pageable memory is written before the call returns. */
CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    BEGIN_IN_CONTEXT();
    REQUIRE(!fake_is_capturing(hStream), "a captured copy would repeat an address of the host's");
    fake_enqueue(hStream, run_copy, &(copy){dstHost, pointer_of(srcDevice), ByteCount},
                 sizeof(copy));
    if (!find(FAKE_PINNED_MEMORY, dstHost, ByteCount))
        fake_wait_for_stream(hStream);
    return CUDA_SUCCESS;
}

double fake_load(const void *array, bool halves, int64_t index)
{
    return halves ? fv_f16_to_float(((const uint16_t *)array)[index])
                  : ((const float *)array)[index];
}

void fake_store(void *array, bool halves, int64_t index, double value)
{
    if (halves)
        ((uint16_t *)array)[index] = fv_f16_from_double(value);
    else
        ((float *)array)[index] = (float)value;
}

void fake_use_workspace(void *workspace, size_t size)
{
    REQUIRE(fake_is_device_memory(workspace, size) && (uintptr_t)workspace % ALIGNMENT == 0,
            "the workspace must be on the card, and aligned");
    memset(workspace, POISON, size);
}
