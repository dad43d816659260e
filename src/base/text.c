/* Lines and numbers. */
#include "base/text.h"

#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char white_space[] = " \t\r\n\v\f";

/* The length of the character at `bytes`, or 0 if it is not UTF-8 (RFC 3629, section 4). */
static size_t character_length(const uint8_t *bytes, size_t size)
{
    uint8_t lead = bytes[0];
    if (lead < 0x80)
        return lead != 0;
    size_t length = 2 + (lead >= 0xe0) + (lead >= 0xf0);
    if (lead < 0xc2 || lead > 0xf4 || length > size)
        return 0;
    uint32_t code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

size_t fv_utf8_prefix(const void *text, size_t size)
{
    size_t at = 0;
    for (size_t length = 1; at < size && length; at += length)
        length = character_length((const uint8_t *)text + at, size - at);
    return at;
}

bool fv_begin_alike(const char *text, const char *word, size_t length)
{
    size_t i = 0;
    while (i < length && text[i] && fv_lower_case(text[i]) == fv_lower_case(word[i]))
        i++;
    return i == length || text[i] == word[i];
}

bool fv_is_word(const char *text, const char *word)
{
    return fv_begin_alike(text, word, SIZE_MAX);
}

bool fv_is_same_name(const char *left, const char *right)
{
    static const char gaps[] = " _-";
    for (;; left++, right++) {
        left += strspn(left, gaps);
        right += strspn(right, gaps);
        if (fv_lower_case(*left) != fv_lower_case(*right))
            return false;
        if (!*left)
            return true;
    }
}

char *fv_text_trim(char *text)
{
    text += strspn(text, white_space);
    size_t length = strlen(text);
    while (length && strchr(white_space, text[length - 1]))
        text[--length] = '\0';
    return text;
}

fv_status fv_lines_split(fv_arena *arena, const void *text, size_t size, fv_lines *lines)
{
    *lines = (fv_lines){0};
    size_t valid = fv_utf8_prefix(text, size);
    char *next = fv_arena_substring(arena, text, valid);
    if (!next)
        return FV_ERROR_MEMORY;
    if (strncmp(next, "\xef\xbb\xbf", 3) == 0)
        next += 3;

    size_t number = 1;
    while (*next) {
        char *start = next;
        char *end = start + strcspn(start, "\r\n");
        next = end + (end[0] != '\0') + (end[0] == '\r' && end[1] == '\n');
        lines->items = fv_arena_extend(arena, lines->items, lines->count, sizeof *lines->items);
        if (!lines->items)
            return FV_ERROR_MEMORY;
        *end = '\0';
        lines->items[lines->count++] = (fv_line){fv_text_trim(start), number};
        number += next != end;
    }
    if (valid < size)
        return FV_FAIL(FV_ERROR_FORMAT, "line %zu is not UTF-8 text; save the file as UTF-8",
                       number);
    return FV_OK;
}

fv_status fv_lines_read(fv_arena *arena, const char *path, fv_lines *lines)
{
    fv_mapping file;
    FV_TRY(fv_file_map(path, &file));
    fv_status status = fv_lines_split(arena, file.data, file.size, lines);
    if (status)
        fv_error_prefix("%s", path);
    fv_file_unmap(&file);
    return status;
}

/* glibc and musl both answer a request for "C" with a static object, so this cannot fail and
 * leaves nothing to free. */
static locale_t c_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

bool fv_parse_integer(const char **cursor, int64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoll(*cursor, &end, 10);
    if (end == *cursor || errno)
        return false;
    *cursor = end;
    return true;
}

bool fv_parse_real(const char **cursor, double *value)
{
    char *end;
    const char *start = *cursor + strspn(*cursor, white_space);
    *value = strtod_l(start, &end, c_locale());
    /* strtod would take the size "0x4" as a hexadecimal number. */
    size_t length = (size_t)(end - start);
    bool decimal = strspn(start, "0123456789+-.eE") >= length;
    if (!length || !decimal || !isfinite(*value))
        return false;
    *cursor = end;
    return true;
}

void fv_phrase_append(fv_phrase *phrase, const char *format, ...)
{
    size_t length = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(phrase->text + length, sizeof phrase->text - length, format, arguments);
    va_end(arguments);
}

fv_phrase fv_float_text(float value)
{
    fv_phrase phrase;
    locale_t previous = uselocale(c_locale());
    /* From six digits, since %g drops trailing zeros but would write 100 as 1e+02 with fewer. */
    for (int digits = 6; digits <= 9; digits++) {
        (void)snprintf(phrase.text, sizeof phrase.text, "%.*g", digits, (double)value);
        if (strtof(phrase.text, NULL) == value)
            break;
    }
    uselocale(previous);
    return phrase;
}

fv_phrase fv_decimal_text(double value, int decimals)
{
    fv_phrase phrase;
    locale_t previous = uselocale(c_locale());
    (void)snprintf(phrase.text, sizeof phrase.text, "%.*f", decimals, value);
    uselocale(previous);
    return phrase;
}

fv_phrase fv_count_text(uint64_t count)
{
    uint64_t unit = 1;
    while (count / unit >= 1000)
        unit *= 1000;
    fv_phrase phrase = {""};
    fv_phrase_append(&phrase, "%" PRIu64, count / unit);
    for (unit /= 1000; unit; unit /= 1000)
        fv_phrase_append(&phrase, ",%03" PRIu64, count / unit % 1000);
    return phrase;
}

bool fv_parse_word(const char **cursor, fv_phrase *word)
{
    if (!*cursor)
        return false;
    const char *start = *cursor + strspn(*cursor, ", ");
    size_t length = strcspn(start, ", ");
    *cursor = start + length;
    *word = (fv_phrase){""};
    fv_phrase_append(word, "%.*s", (int)length, start);
    return length > 0;
}

bool fv_is_listed(const char *list, const char *word)
{
    for (size_t length; list && *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        if (strncmp(list, word, length) == 0 && !word[length])
            return true;
    }
    return false;
}
