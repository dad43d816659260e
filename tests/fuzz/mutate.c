/* Changes that keep a file well formed and make a number extreme or swap a name. Changing bytes at
 * random seldom gets past a parser, and so seldom reaches the arithmetic behind it. */
#include "base/error.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
FV_API size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

enum { VARINT = 0, LENGTH_DELIMITED = 2, FIXED32 = 5, LONGEST_VARINT = 10, TRIES = 32 };

typedef struct input {
    uint8_t *data;
    size_t size, capacity;
    unsigned seed;
} input;

static size_t pick(input *self, size_t count)
{
    return (size_t)rand_r(&self->seed) % count;
}

/* Half are small, to be valid in another way. The rest lie at the edges of types. */
static uint64_t pick_integer(input *self)
{
    static const int powers[] = {7, 8, 12, 15, 16, 20, 24, 30, 31, 31, 32, 39, 62, 63, 63};
    if (pick(self, 2))
        return pick(self, 10) - 2;
    uint64_t edge = (UINT64_C(1) << powers[pick(self, FV_COUNT_OF(powers))]) - pick(self, 2);
    return pick(self, 4) ? edge : 0 - edge;
}

/* As bits: 0, -1, a denormal, 1e-20, 1e10, the largest of both signs, both infinities and NaN. */
static uint32_t pick_float(input *self)
{
    static const uint32_t floats[] = {0,          0xbf800000, 1,          0x1e3ce508, 0x501502f9,
                                      0x7f7fffff, 0xff7fffff, 0x7f800000, 0xff800000, 0x7fc00000};
    return floats[pick(self, FV_COUNT_OF(floats))];
}

/* Leaves the input as it is if there is no room. `bytes` may lie in it, before `end`. */
static void replace(input *self, size_t begin, size_t end, const void *bytes, size_t count)
{
    if (self->size - (end - begin) + count > self->capacity)
        return;
    memmove(self->data + begin + count, self->data + end, self->size - end);
    memmove(self->data + begin, bytes, count);
    self->size += count - (end - begin);
}

static bool read_varint(const input *self, size_t *at, size_t end, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; *at < end && shift < 64; shift += 7) {
        *value |= (uint64_t)(self->data[*at] & 127) << shift;
        if (self->data[(*at)++] < 128)
            return true;
    }
    return false;
}

static void replace_varint(input *self, size_t begin, size_t end, uint64_t value)
{
    uint8_t bytes[LONGEST_VARINT];
    size_t count = 0;
    for (; value >= 128; value >>= 7)
        bytes[count++] = (uint8_t)(value | 128);
    bytes[count++] = (uint8_t)value;
    replace(self, begin, end, bytes, count);
}

/* The offsets of a protobuf field's tag, its length, its content and its end. */
typedef struct field {
    size_t begin, length, content, end;
    int type;
} field;

/* Finds the field around `spot`, if all from `at` up to `end` is a protobuf message. */
static bool find_field(const input *self, size_t at, size_t end, size_t spot, field *found)
{
    while (at < end) {
        field next = {at};
        uint64_t tag, number = 4;
        if (!read_varint(self, &at, end, &tag) || tag < 8 || tag > 255)
            return false;
        next.type = (int)(tag & 7);
        next.length = at;
        bool has_number = next.type == VARINT || next.type == LENGTH_DELIMITED;
        if (has_number ? !read_varint(self, &at, end, &number) : next.type != FIXED32)
            return false;
        next.content = at;
        if (next.type != VARINT && number > end - at)
            return false;
        next.end = at += next.type == VARINT ? 0 : number;
        if (next.begin <= spot)
            *found = next;
    }
    return true;
}

/* Takes the bytes from `begin` up to `end` for an array, and changes the element around `spot`. */
static bool change_element(input *self, size_t begin, size_t end, size_t spot)
{
    size_t width = pick(self, 2) ? 8 : 4, at = spot - (spot - begin) % width;
    uint64_t value = width == 4 && !pick(self, 3) ? pick_float(self) : pick_integer(self);
    if (at + width > end)
        return false;
    memcpy(self->data + at, &value, width);
    return true;
}

static bool is_text(const input *self, size_t begin, size_t end)
{
    while (begin < end && (isprint(self->data[begin]) || self->data[begin] == '\n'))
        begin++;
    return begin == end;
}

/* Names are many, and seldom worth changing. From nothing, libFuzzer can make more than a letter
 * only by taking a word from its dictionary, or one that it has seen compared. */
static bool change_name(input *self, size_t begin, size_t end)
{
    uint8_t name[48] = {0};
    for (int tries = pick(self, 8) ? 0 : TRIES; tries > 0; tries--) {
        size_t length = LLVMFuzzerMutate(name, 0, sizeof name);
        if (length > 1 && isalpha(name[0]) && name[0] != name[1]) {
            replace(self, begin, end, name, length);
            return true;
        }
    }
    return false;
}

static bool change_field(input *self, const field *chosen, size_t spot)
{
    if (chosen->type == VARINT) {
        replace_varint(self, chosen->length, chosen->end, pick_integer(self));
        return true;
    }
    if (chosen->type == FIXED32) {
        replace(self, chosen->content, chosen->end, &(uint32_t){pick_float(self)}, 4);
        return true;
    }
    if (spot < chosen->content) {
        if (pick(self, 4))
            return false;
        if (pick(self, 2))
            replace(self, chosen->begin, chosen->end, "", 0);
        else
            replace(self, chosen->end, chosen->end, self->data + chosen->begin,
                    chosen->end - chosen->begin);
        return true;
    }
    size_t begin = chosen->content, end = chosen->end, old_size = self->size;
    field inner = {0};
    bool changed = find_field(self, begin, end, spot, &inner) ? change_field(self, &inner, spot)
                   : is_text(self, begin, end)                ? change_name(self, begin, end)
                                               : change_element(self, begin, end, spot);
    if (changed)
        replace_varint(self, chosen->length, begin, end - begin + self->size - old_size);
    return changed;
}

static bool change_decimal(input *self, size_t spot)
{
    static const char *const reals[] = {"0.5", "1e-40", "1e10", "-3e38", "1e308", "nan", "inf", ""};
    size_t begin = spot, end = spot;
    while (end < self->size && (isdigit(self->data[end]) || self->data[end] == '.'))
        end++;
    while (begin && (isdigit(self->data[begin - 1]) || self->data[begin - 1] == '.'))
        begin--;
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, (int64_t)pick_integer(self));
    const char *text = pick(self, 5) ? digits : reals[pick(self, FV_COUNT_OF(reals))];
    replace(self, begin, end, text, strlen(text));
    return true;
}

static bool is_in_word(uint8_t letter)
{
    return isalnum(letter) || letter == '_';
}

static bool change_word(input *self, size_t spot)
{
    size_t begin = spot, end = spot;
    while (end < self->size && is_in_word(self->data[end]))
        end++;
    while (begin && is_in_word(self->data[begin - 1]))
        begin--;
    /* Those that follow a bracket, a quote or an equals sign are kinds and choices. */
    return begin && strchr("[\"=", self->data[begin - 1]) && change_name(self, begin, end);
}

static bool change_value(input *self)
{
    size_t spot = pick(self, self->size);
    field chosen = {0};
    if (find_field(self, 0, self->size, spot, &chosen))
        return change_field(self, &chosen, spot);
    if (is_text(self, spot < 8 ? 0 : spot - 8, spot + 1))
        return isdigit(self->data[spot]) ? change_decimal(self, spot) : change_word(self, spot);
    return change_element(self, 0, self->size, spot);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    input self = {data, size, capacity, seed};
    if (pick(&self, 4))
        for (int i = 0; self.size && i < TRIES; i++)
            if (change_value(&self) && self.size)
                return self.size;
    return LLVMFuzzerMutate(data, size, capacity);
}
