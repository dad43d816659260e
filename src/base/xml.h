/* An XML document as a tree. The lookups take a NULL element and find nothing in it. */
#ifndef FV_BASE_XML_H
#define FV_BASE_XML_H

#include "base/arena.h"

typedef struct fv_xml {
    const char *name;
    const char **attributes; /* names and values in turn, then NULL */
    const char *text;        /* empty if it has children */
    size_t line;
    struct fv_xml *parent, *first, *last, *next;
} fv_xml;

/* The tree lives in `arena`. */
fv_status fv_xml_parse(fv_arena *arena, const void *text, size_t size, const fv_xml **root);

/* The first child, and the next sibling, of a name. */
const fv_xml *fv_xml_child(const fv_xml *element, const char *name);
const fv_xml *fv_xml_next(const fv_xml *element);

/* The element whose tag opens next in the document, at any depth. */
const fv_xml *fv_xml_following(const fv_xml *element);

size_t fv_xml_count(const fv_xml *element, const char *name);
const char *fv_xml_attribute(const fv_xml *element, const char *name, const char *otherwise);

#endif
