/* Parsing JSON with jansson. */
#ifndef FV_RECIPE_JSON_TEXT_H
#define FV_RECIPE_JSON_TEXT_H

#include "base/error.h"

#include <jansson.h>

/* As json_loadb, after any byte-order mark. It tells a lack of memory from text that is not JSON,
 * for which the message has the line and the cause. The caller drops `*root`. */
fv_status fv_json_parse(const void *text, size_t size, size_t flags, json_t **root);

#endif
