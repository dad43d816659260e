/* Text as users save it: lines, and numbers that do not depend on the locale. */
#ifndef FV_BASE_TEXT_H
#define FV_BASE_TEXT_H

#include "base/arena.h"

typedef struct fv_line {
    char *text;    /* without the line end and the white space around it; may be empty */
    size_t number; /* from 1, for messages */
} fv_line;

typedef struct fv_lines {
    fv_line *items;
    size_t count;
} fv_lines;

/* Splits UTF-8 text at LF, CRLF or CR, after any byte-order mark. Anything else is refused with its
 * line. The lines live in `arena`. */
fv_status fv_lines_split(fv_arena *arena, const void *text, size_t size, fv_lines *lines);

/* The same for a file; errors begin with the path. */
fv_status fv_lines_read(fv_arena *arena, const char *path, fv_lines *lines);

/* The length of the longest beginning of `text` that is UTF-8 without a zero byte. */
size_t fv_utf8_prefix(const void *text, size_t size);

/* Unlike tolower, it does not follow the locale. */
static inline int fv_lower_case(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* strcasecmp and strncasecmp, as tests of equality, without the locale: in Turkish, I is not i. */
bool fv_is_word(const char *text, const char *word);
bool fv_begin_alike(const char *text, const char *word, size_t length);

/* Whether two names differ only in letter case, spaces, underscores and hyphens. */
bool fv_is_same_name(const char *left, const char *right);

/* Cuts white space from both ends, in place. */
char *fv_text_trim(char *text);

/* Both read a decimal number at `*cursor` and move past it, or return false. A real is finite. */
bool fv_parse_integer(const char **cursor, int64_t *value);
bool fv_parse_real(const char **cursor, double *value);

/* A short string that is returned by value, for use inside one expression or as a local. */
typedef struct fv_phrase {
    char text[200];
} fv_phrase;

/* Adds to the end, and cuts what does not fit. */
void fv_phrase_append(fv_phrase *phrase, const char *format, ...) FV_PRINTF(2);

/* Takes the next word of a list with commas or spaces, or returns false. `*cursor` may be NULL. */
bool fv_parse_word(const char **cursor, fv_phrase *word);

/* Whether such a list, which may be NULL, has the word. */
bool fv_is_listed(const char *list, const char *word);

/* The shortest text that reads back as the same float, with a point in any locale. */
fv_phrase fv_float_text(float value);

/* With that many decimals, and a point in any locale. */
fv_phrase fv_decimal_text(double value, int decimals);

/* "1,020" */
fv_phrase fv_count_text(uint64_t count);

#endif
