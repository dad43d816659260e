/* Replaces malloc and its family, and hands on to AddressSanitizer's or to glibc's. */
#include "allocator.h"

#include "fovea/status.h"

#include <errno.h>
#include <execinfo.h>
#include <jansson.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The loader allocates before the sanitizer has started. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))
#define CALLER __builtin_return_address(0)

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __interceptor_##name
#else
#define REAL(name) __libc_##name
#endif
void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *memory, size_t size);
void *REAL(memalign)(size_t alignment, size_t size);
void REAL(free)(void *memory);

int __real_vasprintf(char **text, const char *format, va_list arguments);
int __wrap_vasprintf(char **text, const char *format, va_list arguments);
json_t *__real_json_loadb(const char *text, size_t size, size_t flags, json_error_t *error);
json_t *__wrap_json_loadb(const char *text, size_t size, size_t flags, json_error_t *error);

extern const char __executable_start[], __etext[];

enum { STACK_DEPTH = 16 };

static _Atomic int64_t countdown, balance;
static atomic_bool has_failed;
static bool spares_libraries;
static _Thread_local bool is_parsing_json;
static void *failed_stack[STACK_DEPTH];
static int failed_depth;

void allocator_spare_libraries(void)
{
    spares_libraries = true;
}

void allocator_fail_at(int64_t number)
{
    /* Its first call loads a library. */
    if (!failed_depth)
        failed_depth = backtrace(failed_stack, STACK_DEPTH);
    has_failed = false;
    countdown = number;
}

void allocator_stop(void)
{
    countdown = 0;
}

bool allocator_has_failed(void)
{
    return has_failed;
}

void allocator_print_failure(void)
{
    backtrace_symbols_fd(failed_stack, failed_depth, STDERR_FILENO);
}

int64_t allocator_balance(void)
{
    return balance;
}

EARLY static bool is_ours(const char *caller)
{
    return caller >= __executable_start && caller < __etext;
}

EARLY static bool counts(const void *caller)
{
    return !spares_libraries || is_ours(caller);
}

/* jansson 2.14 does not notice when the buffer for a token cannot double: it drops a character, and
 * may then abort or read past the buffer. Nothing outside it can mend that. */
EARLY static bool is_token_buffer(size_t size)
{
    return is_parsing_json && size >= 32 && (size & (size - 1)) == 0;
}

EARLY static bool fails(const void *caller, size_t size)
{
    /* A sanitizer allocates while it starts a thread, and cannot do without. */
    static _Thread_local bool has_started;
    has_started |= is_ours(caller);
    if (!has_started || !counts(caller) || is_token_buffer(size) || countdown <= 0 || --countdown)
        return false;
    failed_depth = backtrace(failed_stack, STACK_DEPTH);
    has_failed = true;
    errno = ENOMEM;
    return true;
}

EARLY static void *counted(const void *caller, void *memory)
{
    balance += memory && counts(caller);
    return memory;
}

EARLY static void *resize(const void *caller, void *memory, size_t size)
{
    if (fails(caller, size))
        return NULL;
    return memory ? REAL(realloc)(memory, size) : counted(caller, REAL(malloc)(size));
}

EARLY FV_API void *malloc(size_t size)
{
    return resize(CALLER, NULL, size);
}

EARLY FV_API void *calloc(size_t count, size_t size)
{
    return fails(CALLER, size) ? NULL : counted(CALLER, REAL(calloc)(count, size));
}

EARLY FV_API void *realloc(void *memory, size_t size)
{
    return resize(CALLER, memory, size);
}

EARLY FV_API void *reallocarray(void *memory, size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? NULL : resize(CALLER, memory, bytes);
}

EARLY FV_API int posix_memalign(void **memory, size_t alignment, size_t size)
{
    *memory = fails(CALLER, size) ? NULL : counted(CALLER, REAL(memalign)(alignment, size));
    return *memory ? 0 : ENOMEM;
}

/* The sanitizer's would go past malloc. */
EARLY FV_API char *strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = resize(CALLER, NULL, size);
    return copy ? memcpy(copy, text, size) : NULL;
}

EARLY FV_API void free(void *memory)
{
    balance -= memory && counts(CALLER);
    REAL(free)(memory);
}

/* The C library allocates here on our behalf, so it counts even where libraries are spared. */
int __wrap_vasprintf(char **text, const char *format, va_list arguments)
{
    if (spares_libraries && fails(CALLER, 0))
        return -1;
    int length = __real_vasprintf(text, format, arguments);
    balance += spares_libraries && length >= 0;
    return length;
}

json_t *__wrap_json_loadb(const char *text, size_t size, size_t flags, json_error_t *error)
{
    is_parsing_json = true;
    json_t *root = __real_json_loadb(text, size, flags, error);
    is_parsing_json = false;
    return root;
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
