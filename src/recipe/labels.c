/* Label files: a label on each line, perhaps after its index or its WordNet id. */
#include "recipe/labels.h"

#include "base/checked.h"
#include "base/field.h"
#include "base/text.h"

#include <string.h>

enum {
    WORDNET_DIGITS = 8,
    /* Numbered lists skip a few unused ids. Numbers that are further apart belong to the labels. */
    MAX_INDEX_SPREAD = 2
};

static const char separators[] = " \t:,;=";

static fv_status fill_setting(fv_arena *arena, const char *const *labels, size_t count,
                              fv_setting *setting)
{
    *setting = (fv_setting){.labels = labels, .count = count};
    setting->text = fv_arena_format(arena, "%zu", count);
    return setting->text ? FV_OK : FV_ERROR_MEMORY;
}

fv_status fv_labels_copy(fv_arena *arena, const char *const *labels, size_t count,
                         fv_setting *setting)
{
    if (!count)
        return FV_FAIL(FV_ERROR_ARGUMENT, "labels: the list is empty");
    const char **copies = fv_arena_allocate(arena, count, sizeof *copies);
    if (!copies)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        if (!labels[i] || labels[i][fv_utf8_prefix(labels[i], strlen(labels[i]))])
            return FV_FAIL(FV_ERROR_ARGUMENT, "labels: label %zu is not UTF-8 text", i);
        copies[i] = fv_arena_string(arena, labels[i]);
        if (!copies[i])
            return FV_ERROR_MEMORY;
    }
    return fill_setting(arena, copies, count, setting);
}

/* What follows the separator at `text`; NULL if there is no separator or nothing after it. */
static const char *after_separator(const char *text)
{
    size_t length = strspn(text, separators);
    return length && text[length] ? text + length : NULL;
}

/* "n01440764 tench" is "tench". */
static const char *without_wordnet_id(const char *line)
{
    if (line[0] != 'n' || strspn(line + 1, "0123456789") != WORDNET_DIGITS)
        return line;
    const char *name = after_separator(line + 1 + WORDNET_DIGITS);
    return name ? name : line;
}

/* Splits "12: stop sign"; NULL for a line that is not like that. */
static const char *after_index(const char *line, int64_t *index)
{
    return fv_parse_integer(&line, index) && *index >= 0 ? after_separator(line) : NULL;
}

/* Whether every line begins with an index, counted from 0 or from 1. Where little else tells the
 * lines apart, as in "2 stars", "3 stars", the numbers belong to the labels. */
static bool find_index_range(const fv_lines *lines, int64_t *first, int64_t *last)
{
    *first = INT64_MAX;
    *last = 0;
    const char *previous = "";
    size_t repeats = 0;
    for (size_t i = 0; i < lines->count; i++) {
        int64_t index;
        const char *label = after_index(lines->items[i].text, &index);
        if (!label)
            return false;
        repeats += !strcmp(label, previous);
        previous = label;
        *first = fv_min(*first, index);
        *last = fv_max(*last, index);
    }
    return *first <= 1 && *last <= MAX_INDEX_SPREAD * (int64_t)lines->count &&
           (!repeats || 2 * repeats + 1 < lines->count);
}

static fv_status place_by_index(fv_arena *arena, const fv_lines *lines, int64_t first,
                                const char **labels, size_t count)
{
    for (size_t i = 0; i < lines->count; i++) {
        int64_t index;
        const char *label = after_index(lines->items[i].text, &index);
        if (labels[index - first])
            return FV_FAIL(FV_ERROR_FORMAT, "line %zu: index %zu already has the label '%s'",
                           lines->items[i].number, (size_t)index, labels[index - first]);
        labels[index - first] = label;
    }
    for (size_t i = 0; i < count; i++) {
        if (!labels[i])
            labels[i] = fv_arena_format(arena, "%zu", i);
        if (!labels[i])
            return FV_ERROR_MEMORY;
    }
    return FV_OK;
}

static void drop_blank_lines(fv_lines *lines)
{
    size_t kept = 0;
    for (size_t i = 0; i < lines->count; i++)
        if (lines->items[i].text[0])
            lines->items[kept++] = lines->items[i];
    lines->count = kept;
}

static bool opens_a_document(const char *line)
{
    return line[0] == '{' || (line[0] == '[' && strchr("\"'", line[1])) || !strncmp(line, "<!", 2);
}

/* The number of lines before the first blank one that follows any. */
static size_t first_paragraph(const fv_lines *lines)
{
    size_t count = 0;
    for (size_t i = 0; i < lines->count && (!count || lines->items[i].text[0]); i++)
        count += lines->items[i].text[0] != '\0';
    return count;
}

static fv_status parse_labels(fv_arena *arena, fv_lines *lines, fv_setting *setting)
{
    size_t paragraph = first_paragraph(lines);
    drop_blank_lines(lines);
    if (!lines->count)
        return FV_FAIL(FV_ERROR_FORMAT, "the file has no labels");
    if (opens_a_document(lines->items[0].text))
        return FV_FAIL(FV_ERROR_FORMAT,
                       "expected a label on each line, found JSON, Python or HTML");

    /* A spreadsheet quotes a label that has a comma. */
    for (size_t i = 0; i < lines->count; i++)
        lines->items[i].text = fv_field_unquote(lines->items[i].text);

    int64_t first, last;
    bool indexed = find_index_range(lines, &first, &last);
    size_t count = indexed ? (size_t)(last - first + 1) : lines->count;
    const char **labels = fv_arena_allocate(arena, count, sizeof *labels);
    if (!labels)
        return FV_ERROR_MEMORY;
    if (indexed)
        FV_TRY(place_by_index(arena, lines, first, labels, count));
    for (size_t i = 0; i < count; i++)
        labels[i] = without_wordnet_id(indexed ? labels[i] : lines->items[i].text);
    FV_TRY(fill_setting(arena, labels, count, setting));
    setting->first_paragraph = indexed ? 0 : paragraph;
    return FV_OK;
}

fv_status fv_labels_read(fv_arena *arena, const char *path, fv_setting *setting)
{
    if (fv_labels_are_built_in(path))
        return fv_labels_built_in(arena, path, setting);
    fv_lines lines;
    FV_TRY(fv_lines_read(arena, path, &lines));
    fv_status status = parse_labels(arena, &lines, setting);
    if (status)
        fv_error_prefix("%s", path);
    return status;
}
