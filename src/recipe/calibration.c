/* Three readers, which all say the same two things: a key begins, or here is a value. */
#include "recipe/calibration.h"

#include "base/file.h"
#include "base/text.h"
#include "base/xml.h"
#include "recipe/keys.h"

#include <string.h>
#include <yaml.h>

/* OpenCV's sample program can save every corner of every view, which takes far less. */
enum { MAX_FILE_BYTES = 4 << 20, MAX_DEPTH = 32, FLAW_LENGTH = 24 };

typedef struct reader {
    fv_arena *arena;
    fv_calibration *calibration;
    bool skipping; /* the values of a key that only describes the latest entry */
} reader;

static fv_status add_key(reader *self, const char *name, size_t line)
{
    self->skipping = fv_is_word(name, "rows") || fv_is_word(name, "cols") ||
                     fv_is_word(name, "dt") || fv_is_word(name, "type_id");
    if (self->skipping || fv_is_word(name, "data"))
        return FV_OK;
    fv_calibration *file = self->calibration;
    file->entries = fv_arena_extend(self->arena, file->entries, file->count, sizeof(fv_entry));
    const char *copy = fv_arena_string(self->arena, name);
    if (!file->entries || !copy)
        return FV_ERROR_MEMORY;
    file->entries[file->count++] = (fv_entry){.name = copy, .line = line};
    return FV_OK;
}

static fv_entry *latest(const reader *self)
{
    return &self->calibration->entries[self->calibration->count - 1];
}

static fv_status add_value(reader *self, const char *text)
{
    fv_entry *entry = latest(self);
    if (self->skipping || entry->flaw)
        return FV_OK;
    const char *rest = fv_entry_add_numbers(entry, text);
    if (!*rest || *rest == '#')
        return FV_OK;
    size_t length = strcspn(rest, FV_ENTRY_SEPARATORS);
    length = fv_utf8_prefix(rest, length < FLAW_LENGTH ? length : FLAW_LENGTH);
    entry->flaw = fv_arena_substring(self->arena, rest, length);
    return entry->flaw ? FV_OK : FV_ERROR_MEMORY;
}

/* Plain lines */

/* A line of numbers goes on with the entry above it, as the rows of a matrix do. */
static fv_status read_line(reader *self, const fv_line *line)
{
    char *text = line->text + strspn(line->text, FV_ENTRY_SEPARATORS);
    if (!*text || *text == '#')
        return FV_OK;
    fv_entry probe = {0};
    fv_entry_add_numbers(&probe, text);
    if (probe.count) {
        if (latest(self)->flaw || (!*latest(self)->name && !latest(self)->count))
            FV_TRY(add_key(self, "", line->number));
        return add_value(self, text);
    }
    char *end = text + strcspn(text, FV_ENTRY_SEPARATORS ":=");
    const char *values = end + strspn(end, FV_ENTRY_SEPARATORS ":=");
    *end = '\0';
    FV_TRY(add_key(self, text, line->number));
    return add_value(self, values);
}

static fv_status read_plain(reader *self, const char *text, size_t size)
{
    self->calibration->is_plain = true;
    fv_lines lines;
    FV_TRY(fv_lines_split(self->arena, text, size, &lines));
    for (size_t i = 0; i < lines.count; i++)
        FV_TRY(read_line(self, &lines.items[i]));
    return FV_OK;
}

/* YAML, and JSON as the part of YAML that it is: a JSON parser would refuse OpenCV's `.Nan`. */

/* OpenCV begins YAML with "%YAML:1.0" and puts "//" comments into JSON. Both become comments. */
static void mend_dialect(char *text)
{
    for (char *line = text; *line; line += strcspn(line, "\r\n")) {
        line += strspn(line, " \t\r\n");
        if (!strncmp(line, "%YAML", 5) || !strncmp(line, "//", 2))
            *line = '#';
    }
}

typedef struct nesting {
    enum { IN_LIST, BEFORE_KEY, BEFORE_VALUE } places[MAX_DEPTH];
    size_t depth;
} nesting;

static fv_status read_event(reader *self, const yaml_event_t *event, nesting *open)
{
    bool is_map = event->type == YAML_MAPPING_START_EVENT;
    bool opens = is_map || event->type == YAML_SEQUENCE_START_EVENT;
    if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT)
        open->depth--;
    if (!opens && event->type != YAML_SCALAR_EVENT && event->type != YAML_ALIAS_EVENT)
        return FV_OK;

    size_t line = event->start_mark.line + 1;
    bool is_key = open->places[open->depth] == BEFORE_KEY;
    if (open->places[open->depth] != IN_LIST)
        open->places[open->depth] = is_key ? BEFORE_VALUE : BEFORE_KEY;
    if (!opens) {
        const char *text =
            event->type == YAML_ALIAS_EVENT ? "*" : (const char *)event->data.scalar.value;
        return is_key ? add_key(self, text, line) : add_value(self, text);
    }
    if (open->depth + 1 == MAX_DEPTH)
        return FV_FAIL(FV_ERROR_LIMIT, "line %zu: nested %d deep", line, MAX_DEPTH);
    open->places[++open->depth] = is_map ? BEFORE_KEY : IN_LIST;
    return FV_OK;
}

static fv_status read_events(reader *self, yaml_parser_t *parser)
{
    nesting open = {0};
    for (bool ended = false; !ended;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return parser->error == YAML_MEMORY_ERROR
                       ? FV_FAIL_MEMORY()
                       : FV_FAIL(FV_ERROR_FORMAT, "line %zu: not valid YAML or JSON: %s",
                                 parser->problem_mark.line + 1, parser->problem);
        ended = event.type == YAML_STREAM_END_EVENT;
        fv_status status = read_event(self, &event, &open);
        yaml_event_delete(&event);
        FV_TRY(status);
    }
    return FV_OK;
}

static fv_status read_yaml(reader *self, char *text, size_t size)
{
    if (!strncmp(text, "\xff\xfe", 2))
        return FV_FAIL(FV_ERROR_FORMAT, "this is UTF-16; save the file as UTF-8");
    mend_dialect(text);
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return FV_FAIL_MEMORY();
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    fv_status status = read_events(self, &parser);
    yaml_parser_delete(&parser);
    return status;
}

/* XML */

static fv_status read_xml(reader *self, const char *text, size_t size)
{
    const fv_xml *element;
    FV_TRY(fv_xml_parse(self->arena, text, size, &element));
    for (; element; element = fv_xml_following(element)) {
        FV_TRY(add_key(self, element->name, element->line));
        FV_TRY(add_value(self, element->text));
    }
    return FV_OK;
}

static fv_status read_content(reader *self, const char *path, const fv_mapping *file)
{
    if (file->size > MAX_FILE_BYTES)
        return FV_FAIL(FV_ERROR_LIMIT,
                       "%s bytes are too many for a calibration; the limit is 4 MiB",
                       fv_count_text(file->size).text);
    size_t mark = file->size >= 3 && !memcmp(file->data, "\xef\xbb\xbf", 3) ? 3 : 0;
    size_t size = file->size - mark;
    char *text = fv_arena_allocate(self->arena, size + 1, 1);
    if (!text)
        return FV_ERROR_MEMORY;
    memcpy(text, file->data + mark, size);
    FV_TRY(add_key(self, "", 1));

    const char *start = text + strspn(text, " \t\r\n");
    if (*start == '<' || fv_path_has_extension(path, ".xml"))
        return read_xml(self, text, size);
    if (*start == '{' || !strncmp(start, "%YAML", 5) || fv_path_has_extension(path, ".yml") ||
        fv_path_has_extension(path, ".yaml") || fv_path_has_extension(path, ".json"))
        return read_yaml(self, text, size);
    return read_plain(self, text, size);
}

fv_status fv_calibration_read(fv_arena *arena, const char *path, fv_calibration *calibration)
{
    *calibration = (fv_calibration){0};
    fv_mapping file;
    FV_TRY(fv_file_map(path, &file));
    fv_status status = read_content(&(reader){arena, calibration, false}, path, &file);
    if (status)
        fv_error_prefix("%s", path);
    fv_file_unmap(&file);
    return status;
}
