/* The recipe's keys, and reading their values from text. */
#ifndef FV_RECIPE_KEYS_H
#define FV_RECIPE_KEYS_H

#include "recipe/recipe.h"

/* An unknown name is refused with the names that exist. */
fv_status fv_key_find(const char *name, fv_key *key);

/* The same without a message: FV_KEY_COUNT for an unknown name. */
fv_key fv_key_from_name(const char *name);

/* Whether the value is plain numbers, which JSON holds as such. */
bool fv_key_is_numeric(fv_key key);

/* Fills in all but the origin. What the setting points to lives in `arena`. */
fv_status fv_setting_parse(fv_arena *arena, fv_key key, const char *text, fv_setting *setting);

/* The same for a key whose value is never a file's name. */
fv_status fv_setting_parse_value(fv_arena *arena, fv_key key, const char *text,
                                 fv_setting *setting);

/* The word for one of a key's choices. */
const char *fv_key_choice(fv_key key, int choice);

#endif
