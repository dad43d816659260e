/* From text to jansson's values. */
#include "recipe/json_text.h"

#include <errno.h>
#include <string.h>

fv_status fv_json_parse(const void *text, size_t size, size_t flags, json_t **root)
{
    size_t mark = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
    json_error_t error;
    /* jansson reports a failed allocation as a fault of the text, or not at all. */
    errno = 0;
    *root = json_loadb((const char *)text + mark, size - mark, flags, &error);
    if (*root)
        return FV_OK;
    if (errno == ENOMEM)
        return FV_FAIL_MEMORY();
    return FV_FAIL(FV_ERROR_FORMAT, "line %d: not valid JSON in UTF-8: %s", error.line, error.text);
}
