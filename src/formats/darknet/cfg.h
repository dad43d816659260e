/* A Darknet cfg as text: sections of keys and values, all in lower case. */
#ifndef FV_FORMATS_DARKNET_CFG_H
#define FV_FORMATS_DARKNET_CFG_H

#include "base/text.h"

typedef struct fv_cfg_entry {
    const char *key, *value;
    size_t line;
} fv_cfg_entry;

typedef struct fv_cfg_section {
    const char *name; /* without the brackets */
    size_t line;
    fv_cfg_entry *entries;
    size_t count;
} fv_cfg_section;

/* [net], and then at least one layer. */
typedef struct fv_cfg {
    fv_cfg_section *sections;
    size_t count;
} fv_cfg;

/* Whether the first section is [net] or [network]. */
bool fv_cfg_recognise(const uint8_t *data, size_t size);

/* The result lives in `arena`. */
fv_status fv_cfg_parse(fv_arena *arena, const void *text, size_t size, fv_cfg *cfg);

/* The first entry with this key, which is the one that Darknet reads; NULL if there is none. */
const fv_cfg_entry *fv_cfg_find(const fv_cfg_section *section, const char *key);

#endif
