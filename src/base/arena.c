/* Arenas. */
#include "base/arena.h"

#include "base/checked.h"
#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* With a block for each allocation, a sanitizer catches overruns, and a test can fail any one. */
#if defined __SANITIZE_ADDRESS__ || defined FV_ARENA_SINGLE_BLOCKS
enum { FIRST_BLOCK = 0, LARGEST_BLOCK = 0 };
#else
enum { FIRST_BLOCK = 1 << 10, LARGEST_BLOCK = 64 << 10 };
#endif

typedef struct fv_arena_block {
    struct fv_arena_block *next;
    size_t used, capacity;
    _Alignas(max_align_t) char bytes[];
} block;

typedef struct fv_arena_cleanup {
    struct fv_arena_cleanup *next;
    void (*release)(void *object);
    void *object;
} cleanup;

static block *add_block(fv_arena *arena, size_t needed)
{
    int64_t doubled = arena->blocks ? 2 * (int64_t)arena->blocks->capacity : 0;
    size_t capacity =
        (size_t)fv_max(fv_clamp(doubled, FIRST_BLOCK, LARGEST_BLOCK), (int64_t)needed);
    block *added = fv_allocate(1, sizeof *added + capacity);
    if (!added)
        return NULL;
    added->capacity = capacity;
    added->next = arena->blocks;
    arena->blocks = added;
    return added;
}

void *fv_arena_allocate(fv_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (!FV_MULTIPLY(count, size, &bytes) || bytes > PTRDIFF_MAX / 4) {
        (void)FV_FAIL_MEMORY();
        return NULL;
    }
    block *current = arena->blocks;
    if (!current || current->used + bytes > current->capacity)
        current = add_block(arena, bytes);
    if (!current)
        return NULL;
    void *memory = current->bytes + current->used;
    current->used += (size_t)fv_round_up((int64_t)bytes, _Alignof(max_align_t));
    return memory;
}

void *fv_arena_copy(fv_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = fv_arena_allocate(arena, count, size);
    if (copy && count)
        memcpy(copy, items, count * size);
    return copy;
}

void *fv_arena_extend(fv_arena *arena, void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0;
    if (!full)
        return items;
    void *moved = fv_arena_allocate(arena, count ? count * 2 : 1, size);
    if (moved && count)
        memcpy(moved, items, count * size);
    return moved;
}

char *fv_arena_string(fv_arena *arena, const char *text)
{
    return fv_arena_substring(arena, text, strlen(text));
}

char *fv_arena_substring(fv_arena *arena, const char *text, size_t length)
{
    char *copy = fv_arena_allocate(arena, length + 1, 1);
    if (copy && length)
        memcpy(copy, text, length);
    return copy;
}

char *fv_arena_format(fv_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)fv_max(vsnprintf(NULL, 0, format, arguments), 0) + 1;
    va_end(arguments);

    char *text = fv_arena_allocate(arena, size, 1);
    if (text) {
        va_start(arguments, format);
        (void)vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

fv_status fv_arena_defer(fv_arena *arena, void (*release)(void *object), void *object)
{
    cleanup *added = fv_arena_allocate(arena, 1, sizeof *added);
    if (!added) {
        release(object);
        return FV_ERROR_MEMORY;
    }
    *added = (cleanup){arena->cleanups, release, object};
    arena->cleanups = added;
    return FV_OK;
}

void fv_arena_clear(fv_arena *arena)
{
    for (const cleanup *item = arena->cleanups; item; item = item->next)
        item->release(item->object);
    for (block *item = arena->blocks, *next; item; item = next) {
        next = item->next;
        fv_free(item);
    }
    *arena = (fv_arena){0};
}
