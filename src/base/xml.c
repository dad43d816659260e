/* Builds a tree from expat's events. */
#include "base/xml.h"

#include "base/memory.h"

#include <expat.h>
#include <limits.h>
#include <string.h>

typedef struct builder {
    XML_Parser parser;
    fv_arena *arena;
    fv_xml *open; /* NULL once memory has run out */
    char *text;   /* since the last tag: expat hands it over in pieces */
    size_t length, capacity;
    bool declares_entity;
} builder;

static fv_xml *copy_element(fv_arena *arena, const char *name, const char **attributes)
{
    size_t count = 0;
    while (attributes[count])
        count++;
    fv_xml *element = fv_arena_allocate(arena, 1, sizeof *element);
    const char **copies = fv_arena_allocate(arena, count + 1, sizeof *copies);
    if (!element || !copies)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        copies[i] = fv_arena_string(arena, attributes[i]);
        if (!copies[i])
            return NULL;
    }
    *element = (fv_xml){fv_arena_string(arena, name), copies, ""};
    return element->name ? element : NULL;
}

static void open_element(void *user, const char *name, const char **attributes)
{
    builder *tree = user;
    fv_xml *parent = tree->open;
    fv_xml *element = parent ? copy_element(tree->arena, name, attributes) : NULL;
    tree->open = element;
    tree->length = 0;
    if (!element)
        return;
    element->line = XML_GetCurrentLineNumber(tree->parser);
    element->parent = parent;
    *(parent->last ? &parent->last->next : &parent->first) = element;
    parent->last = element;
}

static void close_element(void *user, const char *name)
{
    (void)name;
    builder *tree = user;
    fv_xml *element = tree->open;
    if (element && !element->first && tree->length)
        element->text = fv_arena_substring(tree->arena, tree->text, tree->length);
    tree->open = element && element->text ? element->parent : NULL;
}

static void add_text(void *user, const char *text, int length)
{
    builder *tree = user;
    if (!tree->open || tree->open->first || !length)
        return;
    if (FV_RESERVE(tree->text, tree->capacity, tree->length + (size_t)length)) {
        tree->open = NULL;
        return;
    }
    memcpy(tree->text + tree->length, text, (size_t)length);
    tree->length += (size_t)length;
}

/* Entities let a small file swell, and no program that writes our files declares any. */
static void refuse_entity(void *user, const char *name, int is_parameter, const char *value,
                          int length, const char *base, const char *system, const char *public,
                          const char *notation)
{
    (void)name, (void)is_parameter, (void)value, (void)length;
    (void)base, (void)system, (void)public, (void)notation;
    builder *tree = user;
    tree->declares_entity = true;
    XML_StopParser(tree->parser, XML_FALSE);
}

fv_status fv_xml_parse(fv_arena *arena, const void *text, size_t size, const fv_xml **root)
{
    if (size > INT_MAX)
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "the XML is larger than 2 GiB");
    fv_xml *document = copy_element(arena, "", (const char *[]){NULL});
    builder tree = {document ? XML_ParserCreate(NULL) : NULL, arena, document};
    if (!tree.parser)
        return FV_FAIL_MEMORY();
    XML_SetUserData(tree.parser, &tree);
    XML_SetElementHandler(tree.parser, open_element, close_element);
    XML_SetCharacterDataHandler(tree.parser, add_text);
    XML_SetEntityDeclHandler(tree.parser, refuse_entity);

    bool parsed = XML_Parse(tree.parser, text, (int)size, XML_TRUE) == XML_STATUS_OK;
    fv_status status = FV_OK;
    if (!tree.open || XML_GetErrorCode(tree.parser) == XML_ERROR_NO_MEMORY)
        status = FV_FAIL_MEMORY();
    else if (tree.declares_entity)
        status = FV_FAIL(FV_ERROR_FORMAT, "line %zu: XML that declares entities is not read",
                         (size_t)XML_GetCurrentLineNumber(tree.parser));
    else if (!parsed)
        status = FV_FAIL(FV_ERROR_FORMAT, "line %zu: the XML is truncated or damaged: %s",
                         (size_t)XML_GetCurrentLineNumber(tree.parser),
                         XML_ErrorString(XML_GetErrorCode(tree.parser)));
    XML_ParserFree(tree.parser);
    fv_free(tree.text);
    *root = document->first;
    return status;
}

static const fv_xml *first_named(const fv_xml *element, const char *name)
{
    while (element && strcmp(element->name, name) != 0)
        element = element->next;
    return element;
}

const fv_xml *fv_xml_child(const fv_xml *element, const char *name)
{
    return element ? first_named(element->first, name) : NULL;
}

const fv_xml *fv_xml_next(const fv_xml *element)
{
    return element ? first_named(element->next, element->name) : NULL;
}

const fv_xml *fv_xml_following(const fv_xml *element)
{
    if (element && element->first)
        return element->first;
    while (element && !element->next)
        element = element->parent;
    return element ? element->next : NULL;
}

size_t fv_xml_count(const fv_xml *element, const char *name)
{
    size_t count = 0;
    for (const fv_xml *child = fv_xml_child(element, name); child; child = fv_xml_next(child))
        count++;
    return count;
}

const char *fv_xml_attribute(const fv_xml *element, const char *name, const char *otherwise)
{
    for (size_t i = 0; element && element->attributes[i]; i += 2)
        if (strcmp(element->attributes[i], name) == 0)
            return element->attributes[i + 1];
    return otherwise;
}
