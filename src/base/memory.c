/* Allocation. */
#include "base/memory.h"

#include "base/checked.h"
#include "base/limits.h"
#include "base/text.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static size_t bytes_of(size_t count, size_t size)
{
    size_t bytes;
    return FV_MULTIPLY(count, size, &bytes) ? bytes : SIZE_MAX;
}

static void *out_of_memory(size_t count, size_t size)
{
    fv_error_set("out of memory (%s bytes wanted)", fv_count_text(bytes_of(count, size)).text);
    return NULL;
}

static bool is_over_budget(size_t count, size_t size)
{
    return fv_budget_check(FV_LIMIT_MEMORY_BYTES, bytes_of(count, size));
}

/* What a block, or NULL, counts for in the budget. */
static int64_t cost_of(void *memory)
{
    return fv_budget_is_open() ? (int64_t)malloc_usable_size(memory) : 0;
}

static void *charge(void *memory)
{
    fv_budget_add(FV_LIMIT_MEMORY_BYTES, cost_of(memory));
    return memory;
}

void *fv_allocate(size_t count, size_t size)
{
    if (is_over_budget(count, size))
        return NULL;
    void *memory = calloc(count ? count : 1, size ? size : 1);
    return memory ? charge(memory) : out_of_memory(count, size);
}

void *fv_allocate_aligned(size_t size)
{
    if (is_over_budget(1, size))
        return NULL;
    bool huge = size >= HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, huge ? HUGE_PAGE : FV_CACHE_LINE, size ? size : 1))
        return out_of_memory(1, size);
    /* Only a hint. The last, partial page is left out, as it would take memory that nobody uses. */
    if (huge)
        (void)madvise(memory, size - size % HUGE_PAGE, MADV_HUGEPAGE);
    return charge(memory);
}

void fv_free(void *memory)
{
    fv_budget_add(FV_LIMIT_MEMORY_BYTES, -cost_of(memory));
    free(memory);
}

void *fv_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    size_t count = *capacity < 4 ? 8 : *capacity * 2;
    if (count < needed)
        count = needed;
    if (is_over_budget(count, item_size))
        return NULL;
    int64_t old_cost = cost_of(items);
    void *moved = reallocarray(items, count, item_size);
    if (!moved)
        return out_of_memory(count, item_size);
    *capacity = count;
    fv_budget_add(FV_LIMIT_MEMORY_BYTES, -old_cost);
    return charge(moved);
}

fv_status fv_reserve(void *address_of_items, size_t *capacity, size_t needed, size_t item_size)
{
    void *items;
    memcpy((void *)&items, address_of_items, sizeof items);
    items = fv_grow(items, capacity, needed, item_size);
    if (!items)
        return FV_ERROR_MEMORY;
    memcpy(address_of_items, (void *)&items, sizeof items);
    return FV_OK;
}

char *fv_string_copy(const char *text)
{
    return fv_string_format("%s", text);
}

char *fv_string_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length >= 0)
        return charge(text);
    (void)FV_FAIL_MEMORY();
    return NULL;
}
