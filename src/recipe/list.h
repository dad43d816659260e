/* The keys that hold several names: by commas, or as a JSON list, whose names may have commas. */
#ifndef FV_RECIPE_LIST_H
#define FV_RECIPE_LIST_H

#include "recipe/recipe.h"

typedef struct fv_listed {
    const char *name; /* may be empty; a number's is its digits */
    bool is_number;   /* in JSON */
} fv_listed;

typedef struct fv_name_list {
    fv_listed *items;
    size_t count; /* at least 1 */
} fv_name_list;

/* The list lives in `arena`. */
fv_status fv_list_split(fv_arena *arena, const char *text, fv_name_list *list);

/* The same for a key that is set, which an error cites. */
fv_status fv_recipe_list(fv_arena *arena, const fv_recipe *recipe, fv_key key, fv_name_list *list);

#endif
