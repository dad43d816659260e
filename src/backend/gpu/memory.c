/* A GPU's memory, and who holds it. */
#include "backend/gpu/gpu.h"

fv_status fv_gpu_allocate(const fv_gpu *gpu, size_t size, const void *content,
                          fv_gpu_buffer *buffer)
{
    fv_gpu_memory *memory;
    /* Drivers refuse a size of 0. */
    fv_status status =
        gpu->driver->allocate(gpu->context, size ? size : 1, size ? content : NULL, &memory);
    if (status)
        fv_error_prefix("%s, asked for %.1f MB", gpu->description, (double)size / 1e6);
    else
        *buffer = (fv_gpu_buffer){memory, size};
    return status;
}

fv_status fv_gpu_reserve(const fv_gpu *gpu, size_t size, fv_gpu_buffer *buffer)
{
    if (buffer->memory && size <= buffer->size)
        return FV_OK;
    fv_gpu_release(gpu, buffer);
    return fv_gpu_allocate(gpu, size, NULL, buffer);
}

fv_status fv_gpu_reserve_more(const fv_gpu *gpu, size_t size, fv_gpu_buffer *buffer)
{
    return fv_gpu_reserve(gpu, size > buffer->size ? size + size / 2 : size, buffer);
}

void fv_gpu_release(const fv_gpu *gpu, fv_gpu_buffer *buffer)
{
    if (buffer->memory && !fv_gpu_is_inherited())
        gpu->driver->release(gpu->context, buffer->memory);
    *buffer = (fv_gpu_buffer){0};
}

typedef struct kept_buffer {
    const fv_gpu *gpu;
    fv_gpu_buffer buffer;
} kept_buffer;

static void release_kept(void *object)
{
    kept_buffer *kept = object;
    fv_gpu_release(kept->gpu, &kept->buffer);
}

fv_status fv_gpu_keep(const fv_gpu *gpu, size_t size, const void *content, fv_arena *arena,
                      fv_gpu_memory **memory)
{
    kept_buffer *kept = fv_arena_copy(arena, &(kept_buffer){gpu}, 1, sizeof *kept);
    if (!kept)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_gpu_allocate(gpu, size, content, &kept->buffer));
    *memory = kept->buffer.memory;
    return fv_arena_defer(arena, release_kept, kept);
}
