/* Splitting a cfg into sections. It looks like INI, but sections repeat and their order counts. */
#include "formats/darknet/cfg.h"

#include "base/text.h"

#include <string.h>

enum { MAX_BYTES = 1 << 20, MAX_LAYERS = 10000, MAX_KEYS = 256, HEAD_SIZE = 1 << 16 };

static bool begins_with(const char *text, size_t size, const char *word)
{
    return size >= strlen(word) && fv_begin_alike(text, word, strlen(word));
}

bool fv_cfg_recognise(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    size_t start = begins_with(text, size, "\xef\xbb\xbf") ? 3 : 0;
    bool comment = false;
    for (size_t i = start; i < size && i < HEAD_SIZE && text[i]; i++) {
        comment = text[i] == '#' || text[i] == ';' || (comment && !strchr("\r\n", text[i]));
        /* The first bracket decides, so that a web page which shows a cfg is not taken for one. */
        if (!comment && strchr("[<{", text[i]))
            return begins_with(text + i, size - i, "[net]") ||
                   begins_with(text + i, size - i, "[network]");
    }
    return false;
}

static char *clean(char *line)
{
    line[strcspn(line, "#;")] = '\0';
    for (char *letter = line; *letter; letter++)
        *letter = (char)fv_lower_case(*letter);
    return fv_text_trim(line);
}

static fv_status add_section(fv_arena *arena, char *text, size_t line, fv_cfg *cfg)
{
    char *last = text + strlen(text) - 1;
    if (*last != ']')
        return FV_FAIL(FV_ERROR_FORMAT, "line %zu: expected [SECTION], found \"%.60s\"", line,
                       text);
    if (cfg->count > MAX_LAYERS)
        return FV_FAIL(FV_ERROR_LIMIT, "line %zu: more than %d layers", line, MAX_LAYERS);
    *last = '\0';
    cfg->sections = fv_arena_extend(arena, cfg->sections, cfg->count, sizeof *cfg->sections);
    if (!cfg->sections)
        return FV_ERROR_MEMORY;
    cfg->sections[cfg->count++] = (fv_cfg_section){fv_text_trim(text + 1), line};
    return FV_OK;
}

static fv_status add_entry(fv_arena *arena, char *text, size_t line, fv_cfg *cfg)
{
    char *equals = strchr(text, '=');
    if (!cfg->count || !equals || equals == text)
        return FV_FAIL(FV_ERROR_FORMAT, "line %zu: expected %s, found \"%.60s\"", line,
                       cfg->count ? "KEY=VALUE" : "[net] or a # comment", text);
    fv_cfg_section *section = &cfg->sections[cfg->count - 1];
    if (section->count == MAX_KEYS)
        return FV_FAIL(FV_ERROR_LIMIT, "line %zu: more than %d keys in a section", line, MAX_KEYS);
    *equals = '\0';
    section->entries =
        fv_arena_extend(arena, section->entries, section->count, sizeof *section->entries);
    if (!section->entries)
        return FV_ERROR_MEMORY;
    section->entries[section->count++] =
        (fv_cfg_entry){fv_text_trim(text), fv_text_trim(equals + 1), line};
    return FV_OK;
}

fv_status fv_cfg_parse(fv_arena *arena, const void *text, size_t size, fv_cfg *cfg)
{
    *cfg = (fv_cfg){0};
    if (size > MAX_BYTES)
        return FV_FAIL(FV_ERROR_LIMIT, "a cfg may have %s bytes, and this has %s",
                       fv_count_text(MAX_BYTES).text, fv_count_text(size).text);
    if (!fv_cfg_recognise(text, size))
        return FV_FAIL(FV_ERROR_FORMAT, "this is not a Darknet cfg, which begins with [net]");
    fv_lines lines;
    FV_TRY(fv_lines_split(arena, text, size, &lines));
    for (size_t i = 0; i < lines.count; i++) {
        char *line = clean(lines.items[i].text);
        if (line[0] == '[')
            FV_TRY(add_section(arena, line, lines.items[i].number, cfg));
        else if (line[0])
            FV_TRY(add_entry(arena, line, lines.items[i].number, cfg));
    }
    return cfg->count > 1 ? FV_OK : FV_FAIL(FV_ERROR_FORMAT, "no layer follows [net]");
}

const fv_cfg_entry *fv_cfg_find(const fv_cfg_section *section, const char *key)
{
    for (size_t i = 0; i < section->count; i++)
        if (strcmp(section->entries[i].key, key) == 0)
            return &section->entries[i];
    return NULL;
}
