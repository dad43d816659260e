/* Reading a classifier's truth file, and finding the picture that each of its lines means. */
#include "fovea/tools.h"

#include "base/field.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "tools/metrics/names.h"

#include <math.h>
#include <string.h>

typedef struct picture {
    size_t index;      /* of its class */
    size_t line;       /* that gave it; 0 if none has */
    size_t matched;    /* how many bytes of that line's name the picture's path shares */
    size_t rival_line; /* a line that matches as well, and gives another class */
} picture;

struct fv_truth {
    picture *pictures;
    size_t count;
    size_t highest_class;
};

typedef struct entry {
    const char *name;
    size_t index;
    size_t line;
} entry;

typedef struct reader {
    fv_arena arena;
    fv_truth *truth;
    /* Each ending of each path ("a/b.jpg", "b.jpg", "a/b", "b") gives its picture, or `several`. */
    fv_map endings;
    picture several;
    fv_map folders;
    size_t entry_count;
    size_t stray_count; /* of entries without a picture */
    entry first_stray;
} reader;

/* `path` without its first folder; NULL if it has none. */
static const char *next_ending(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

static fv_status add_endings(reader *self, const char *path, picture *owner)
{
    for (const char *ending = path; ending; ending = next_ending(ending)) {
        picture *meant = fv_map_get(&self->endings, ending) ? &self->several : owner;
        FV_TRY(fv_map_put(&self->endings, &self->arena, ending, meant));
        FV_TRY(fv_folders_add(&self->folders, &self->arena, ending));
    }
    return FV_OK;
}

static fv_status add_picture(reader *self, const char *path, picture *owner)
{
    FV_TRY(add_endings(self, path, owner));
    const char *dot = strrchr(fv_path_name(path), '.');
    if (!dot)
        return FV_OK;
    const char *stem = fv_arena_substring(&self->arena, path, (size_t)(dot - path));
    return stem ? add_endings(self, stem, owner) : FV_ERROR_MEMORY;
}

/* The closest name wins: for "cats/1.jpg", its own line over that of an absent "dogs/1.jpg". */
static void give_class(picture *owner, entry given, size_t matched)
{
    if (matched > owner->matched)
        *owner = (picture){.index = given.index, .line = given.line, .matched = matched};
    else if (matched == owner->matched && given.index != owner->index)
        owner->rival_line = given.line;
}

static fv_status add_entry(reader *self, entry given)
{
    self->entry_count++;
    if (given.index > self->truth->highest_class)
        self->truth->highest_class = given.index;

    for (const char *ending = given.name; ending; ending = next_ending(ending)) {
        picture *owner = fv_map_get(&self->endings, ending);
        if (owner && owner != &self->several) {
            give_class(owner, given, strlen(ending));
            return FV_OK;
        }
        if (owner && ending == given.name)
            return FV_FAIL(FV_ERROR_FORMAT,
                           "line %zu: several pictures are named %s; put the folder in front",
                           given.line, given.name);
        if (fv_folders_hold(&self->folders, ending))
            break;
    }
    if (self->stray_count++ == 0)
        self->first_stray = given;
    return FV_OK;
}

static bool read_number(const char *field, double *number)
{
    return fv_parse_real(&field, number) && !*field;
}

/* The usual form, which is split at the last separator, since names may hold any of them. */
static char *split_at_end(char *text, double *number)
{
    char *last = text + strlen(text);
    while (last > text && !strchr(FV_FIELD_SEPARATORS, last[-1]))
        last--;
    if (last == text || !read_number(fv_field_unquote(last), number))
        return NULL;
    last[-1] = '\0';
    return fv_field_unquote(fv_field_trim(text));
}

/* Columns in any order, of which just one is a number. The first with a dot is the name. */
static char *split_columns(char *text, double *number)
{
    const char *separator = strpbrk(text, "\t,;|");
    char mark = separator ? *separator : ' ';
    char *name = NULL;
    size_t numbers = 0;
    for (char *field = fv_field_next(&text, mark); field; field = fv_field_next(&text, mark)) {
        double value = 0;
        if (read_number(field, &value)) {
            *number = value;
            numbers++;
        } else if (!name && strchr(field, '.')) {
            name = field;
        }
    }
    return numbers == 1 ? name : NULL;
}

/* Lines that make no sense are titles until a picture is named, by them or by an earlier one. */
static fv_status pass_title(reader *self, const char *text, size_t line)
{
    const char *first_field = fv_arena_substring(&self->arena, text, strcspn(text, " \t,;|"));
    if (!first_field)
        return FV_ERROR_MEMORY;
    if (self->entry_count == self->stray_count && !fv_map_get(&self->endings, first_field))
        return FV_OK;
    return FV_FAIL(FV_ERROR_FORMAT,
                   "line %zu: expected a picture's name and a class index, found \"%.80s\"", line,
                   text);
}

static fv_status read_line(reader *self, fv_line line)
{
    const char *text = fv_field_trim(line.text);
    char *first_try = fv_arena_string(&self->arena, text);
    char *second_try = fv_arena_string(&self->arena, text);
    if (!first_try || !second_try)
        return FV_ERROR_MEMORY;
    double number = 0;
    char *name = split_at_end(first_try, &number);
    if (!name)
        name = split_columns(second_try, &number);

    bool is_comment =
        text[0] == '#' && !(name && name[0] == '#' && fv_map_get(&self->endings, name));
    if (!text[0] || is_comment)
        return FV_OK;
    if (!name)
        return pass_title(self, text, line.number);
    for (char *slash = strchr(name, '\\'); slash; slash = strchr(slash, '\\'))
        *slash = '/';
    if (number < 0 || number > INT32_MAX || number != floor(number))
        return FV_FAIL(FV_ERROR_FORMAT,
                       "line %zu: expected a class index, a whole number from 0, found %s",
                       line.number, fv_float_text((float)number).text);
    return add_entry(self, (entry){.name = name, .index = (size_t)number, .line = line.number});
}

static fv_status read_lines(reader *self, fv_lines lines, const fv_sources *sources)
{
    for (size_t i = 0; i < lines.count; i++)
        FV_TRY(read_line(self, lines.items[i]));
    if (self->entry_count == 0)
        return FV_FAIL(FV_ERROR_FORMAT,
                       "no line has a picture's name and a class index, as in \"cat.jpg 281\"");
    if (self->entry_count == self->stray_count)
        return FV_FAIL(FV_ERROR_NOT_FOUND, "names none of the pictures; line %zu has \"%.80s\"",
                       self->first_stray.line, self->first_stray.name);
    for (size_t i = 0; i < self->truth->count; i++) {
        const picture *found = &self->truth->pictures[i];
        if (found->rival_line)
            return FV_FAIL(FV_ERROR_FORMAT, "line %zu gives %s another class than line %zu does",
                           found->rival_line, fv_sources_path(sources, i), found->line);
    }
    return FV_OK;
}

static fv_status read_truth(reader *self, const char *path, const fv_sources *sources)
{
    fv_truth *truth = self->truth;
    truth->count = fv_sources_count(sources);
    truth->pictures = fv_allocate(truth->count, sizeof *truth->pictures);
    if (!truth->pictures)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < truth->count; i++)
        FV_TRY(add_picture(self, fv_sources_path(sources, i), &truth->pictures[i]));

    fv_lines lines = {0};
    FV_TRY(fv_lines_read(&self->arena, path, &lines));
    fv_status status = read_lines(self, lines, sources);
    if (status)
        fv_error_prefix("%s", path);
    else if (self->stray_count)
        fv_log(FV_LOG_WARNING, "%s: no picture for %zu of its %zu names, first line %zu: %s", path,
               self->stray_count, self->entry_count, self->first_stray.line,
               self->first_stray.name);
    return status;
}

fv_status fv_truth_read(const char *path, const fv_sources *sources, fv_truth **truth)
{
    reader self = {.truth = fv_allocate(1, sizeof *self.truth)};
    fv_status status = self.truth ? read_truth(&self, path, sources) : FV_ERROR_MEMORY;
    fv_arena_clear(&self.arena);
    if (status)
        fv_truth_free(self.truth);
    *truth = status ? NULL : self.truth;
    return status;
}

void fv_truth_free(fv_truth *truth)
{
    if (truth)
        fv_free(truth->pictures);
    fv_free(truth);
}

bool fv_truth_class(const fv_truth *truth, size_t picture_index, size_t *index)
{
    if (picture_index >= truth->count || !truth->pictures[picture_index].line)
        return false;
    *index = truth->pictures[picture_index].index;
    return true;
}

size_t fv_truth_highest_class(const fv_truth *truth)
{
    return truth->highest_class;
}
