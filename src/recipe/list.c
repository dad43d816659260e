/* Splitting a key's text into names. */
#include "recipe/list.h"

#include "recipe/json_text.h"

#include <string.h>

/* `name` is NULL after a lack of memory. */
static fv_status append(fv_arena *arena, fv_listed item, fv_name_list *list)
{
    list->items = fv_arena_extend(arena, list->items, list->count, sizeof item);
    if (!item.name || !list->items)
        return FV_ERROR_MEMORY;
    list->items[list->count++] = item;
    return FV_OK;
}

static fv_status append_json(fv_arena *arena, const json_t *array, fv_name_list *list)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        if (!json_is_string(item) && !json_is_integer(item))
            return FV_FAIL(FV_ERROR_ARGUMENT, "entry %zu is neither a name nor an index", i);
        const char *name = json_is_string(item) ? fv_arena_string(arena, json_string_value(item))
                                                : fv_arena_format(arena, "%" JSON_INTEGER_FORMAT,
                                                                  json_integer_value(item));
        FV_TRY(append(arena, (fv_listed){name, json_is_integer(item)}, list));
    }
    return list->count ? FV_OK : FV_FAIL(FV_ERROR_ARGUMENT, "the list is empty");
}

static fv_status split_json(fv_arena *arena, const char *text, fv_name_list *list)
{
    json_t *array;
    fv_status status = fv_json_parse(text, strlen(text), 0, &array);
    if (status)
        return status == FV_ERROR_FORMAT ? FV_ERROR_ARGUMENT : status;
    status = append_json(arena, array, list);
    json_decref(array);
    return status;
}

static fv_status split_at_commas(fv_arena *arena, const char *text, fv_name_list *list)
{
    char *rest = fv_arena_string(arena, text);
    if (!rest)
        return FV_ERROR_MEMORY;
    while (rest)
        FV_TRY(append(arena, (fv_listed){fv_text_trim(strsep(&rest, ","))}, list));
    return FV_OK;
}

fv_status fv_list_split(fv_arena *arena, const char *text, fv_name_list *list)
{
    *list = (fv_name_list){0};
    return *text == '[' ? split_json(arena, text, list) : split_at_commas(arena, text, list);
}

fv_status fv_recipe_list(fv_arena *arena, const fv_recipe *recipe, fv_key key, fv_name_list *list)
{
    fv_status status = fv_list_split(arena, recipe->settings[key].text, list);
    if (status)
        fv_error_prefix("%s", fv_recipe_cite(recipe, key).text);
    return status;
}
