/* The pull reader for JSON. It never reads past the end, so the text needs no terminator. */
#include "tools/metrics/json_reader.h"

#include "base/text.h"
#include "recipe/json_text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_DEPTH = 200, LONGEST_NUMBER = 400, MAX_EXACT_DIGITS = 15, SHOWN_LENGTH = 20 };

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool take_word(fv_json *json, const char *word)
{
    size_t length = strlen(word);
    bool there = (size_t)(json->end - json->at) >= length && !memcmp(json->at, word, length);
    json->at += there ? length : 0;
    return there;
}

fv_json fv_json_begin(const fv_mapping *file)
{
    const char *text = (const char *)file->data;
    fv_json json = {text, text, text + file->size};
    if (take_word(&json, "\xff\xfe") || take_word(&json, "\xfe\xff"))
        fv_json_fail(&json, "this is UTF-16; save the file as UTF-8");
    take_word(&json, "\xef\xbb\xbf");
    return json;
}

void fv_json_check(fv_json *json, fv_status status)
{
    if (!json->status)
        json->status = status;
}

void fv_json_fail(fv_json *json, const char *format, ...)
{
    if (json->status)
        return;
    size_t line = 1;
    const char *line_start = json->start;
    for (const char *at = json->start; at < json->at; at++) {
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
    }
    char cause[400];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    json->status = FV_FAIL(FV_ERROR_FORMAT, "line %zu, column %zu: %s", line,
                           (size_t)(json->at - line_start) + 1, cause);
}

static void expected(fv_json *json, const char *what)
{
    int length = 0;
    while (length < SHOWN_LENGTH && json->at + length < json->end && json->at[length] >= ' ' &&
           json->at[length] <= '~')
        length++;
    if (length)
        fv_json_fail(json, "expected %s, found %.*s", what, length, json->at);
    else
        fv_json_fail(json, "expected %s, found %s", what,
                     json->at == json->end ? "the end of the file" : "a byte that is not JSON");
}

char fv_json_peek(fv_json *json)
{
    for (; !json->status && json->at < json->end; json->at++) {
        char next = *json->at;
        if (next != ' ' && next != '\n' && next != '\r' && next != '\t')
            return next;
    }
    return '\0';
}

static bool take(fv_json *json, char mark)
{
    bool there = fv_json_peek(json) == mark;
    json->at += there;
    return there;
}

void fv_json_end(fv_json *json)
{
    if (fv_json_peek(json) || json->at < json->end)
        expected(json, "the end of the file");
}

void fv_json_enter(fv_json *json, char bracket, const char *what)
{
    if (!take(json, bracket))
        expected(json, what);
    json->is_first = true;
}

static bool goes_on(fv_json *json, char bracket, const char *what)
{
    bool is_first = json->is_first;
    json->is_first = false;
    if (take(json, bracket))
        return false;
    if (!is_first && !take(json, ','))
        expected(json, what);
    return !json->status;
}

bool fv_json_next_item(fv_json *json)
{
    return goes_on(json, ']', "a comma or ]");
}

/* What is between the quotes, escapes and all. */
static fv_bytes take_string(fv_json *json, const char *what)
{
    if (!take(json, '"')) {
        expected(json, what);
        return (fv_bytes){"", 0};
    }
    const char *start = json->at, *at = start;
    while (at < json->end && *at != '"' && (unsigned char)*at >= ' ')
        at += *at == '\\' && at + 1 < json->end ? 2 : 1;
    json->at = at;
    if (!take_word(json, "\""))
        expected(json, "a closing quote");
    return (fv_bytes){start, (size_t)(at - start)};
}

bool fv_json_next_member(fv_json *json)
{
    if (!goes_on(json, '}', "a comma or }"))
        return false;
    json->key = take_string(json, "a key in double quotes");
    if (!take(json, ':'))
        expected(json, "a colon");
    return !json->status;
}

typedef struct numeral {
    const char *start, *at, *end;
    uint64_t digits; /* without the point; they wrap where there are too many to matter */
    int count, decimals;
    bool has_exponent;
} numeral;

static int take_digits(numeral *self)
{
    int count = 0;
    for (; self->at < self->end && is_digit(*self->at); self->at++, count++)
        self->digits = self->digits * 10 + (uint64_t)(*self->at - '0');
    self->count += count;
    return count;
}

static bool take_either(numeral *self, char one, char other)
{
    bool there = self->at < self->end && (*self->at == one || *self->at == other);
    self->at += there;
    return there;
}

static bool take_numeral(fv_json *json, numeral *self)
{
    if (!fv_json_peek(json))
        return false;
    const char *end = json->end - json->at > LONGEST_NUMBER ? json->at + LONGEST_NUMBER : json->end;
    *self = (numeral){json->at, json->at, end};
    take_either(self, '-', '-');
    bool whole = take_digits(self);
    if (take_either(self, '.', '.')) {
        self->decimals = take_digits(self);
        whole = whole && self->decimals;
    }
    if (take_either(self, 'e', 'E')) {
        take_either(self, '+', '-');
        whole = take_digits(self) && whole;
        self->has_exponent = true;
    }
    json->at = whole ? self->at : json->at;
    return whole;
}

static double value_of(fv_json *json, const numeral *self)
{
    static const double tens[MAX_EXACT_DIGITS + 1] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    /* Both operands are exact, so the one rounding is the right one. */
    if (self->count <= MAX_EXACT_DIGITS && !self->has_exponent)
        return (double)self->digits / (*self->start == '-' ? -1 : 1) / tens[self->decimals];
    char text[LONGEST_NUMBER + 1];
    *(char *)mempcpy(text, self->start, (size_t)(self->at - self->start)) = '\0';
    const char *cursor = text;
    double value = 0;
    if (fv_parse_real(&cursor, &value))
        return value;
    fv_json_fail(json, "the number %s is too large", text);
    return 0;
}

double fv_json_number(fv_json *json)
{
    numeral found;
    if (take_numeral(json, &found))
        return value_of(json, &found);
    expected(json, "a number");
    return 0;
}

int64_t fv_json_integer(fv_json *json)
{
    enum { MAX_DIGITS = 19 };
    numeral found;
    if (take_numeral(json, &found)) {
        if (!found.decimals && !found.has_exponent && found.count <= MAX_DIGITS &&
            found.digits <= INT64_MAX)
            return (int64_t)found.digits * (*found.start == '-' ? -1 : 1);
        double value = value_of(json, &found);
        if (value == floor(value) && fabs(value) < 0x1p53)
            return (int64_t)value;
        json->at = found.start;
    }
    expected(json, "a whole number of 64 bits at most");
    return 0;
}

bool fv_json_flag(fv_json *json)
{
    if (!fv_json_peek(json) || take_word(json, "false") || take_word(json, "null"))
        return false;
    return take_word(json, "true") || fv_json_number(json) != 0;
}

void fv_json_numbers(fv_json *json, double *numbers, size_t count)
{
    size_t found = 0;
    fv_json_enter(json, '[', "a list of numbers");
    for (; fv_json_next_item(json); found++) {
        double number = fv_json_number(json);
        if (found < count)
            numbers[found] = number;
    }
    if (found != count)
        fv_json_fail(json, "expected %zu numbers, found %zu", count, found);
}

const char *fv_json_string(fv_json *json, fv_arena *arena)
{
    fv_bytes spelled = take_string(json, "text in double quotes");
    if (json->status)
        return "";
    json_t *text;
    fv_status status =
        fv_json_parse((const char *)spelled.data - 1, spelled.size + 2, JSON_DECODE_ANY, &text);
    const char *copy = text ? fv_arena_string(arena, json_string_value(text)) : NULL;
    if (status == FV_ERROR_FORMAT)
        fv_json_fail(json, "this text is not UTF-8, or has a bad escape");
    else if (!copy)
        fv_json_check(json, FV_ERROR_MEMORY);
    json_decref(text);
    return copy ? copy : "";
}

static void skip_scalar(fv_json *json)
{
    /* Python writes the last three. They do no harm in a value that nobody reads. */
    static const char *const words[] = {"true", "false", "null", "NaN", "Infinity", "-Infinity"};
    numeral unused;
    if (take_numeral(json, &unused))
        return;
    for (size_t i = 0; i < FV_COUNT_OF(words); i++)
        if (take_word(json, words[i]))
            return;
    expected(json, "a value");
}

static void skip_value(fv_json *json, int depth)
{
    char first = fv_json_peek(json);
    if (first == '"') {
        take_string(json, "text");
    } else if (first != '[' && first != '{') {
        skip_scalar(json);
    } else if (depth == MAX_DEPTH) {
        fv_json_fail(json, "values are nested more than %d deep", MAX_DEPTH);
    } else {
        fv_json_enter(json, first, "a value");
        while (first == '[' ? fv_json_next_item(json) : fv_json_next_member(json))
            skip_value(json, depth + 1);
    }
}

void fv_json_skip(fv_json *json)
{
    skip_value(json, 0);
}
