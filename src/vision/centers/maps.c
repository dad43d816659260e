/* Lists the outputs, or the parts of the only one, and has the recipe, their names or their shapes
 * say which is which. */
#include "vision/centers/maps.h"

#include "recipe/list.h"
#include "vision/guess.h"

#include <string.h>

enum { MAX_MAPS = 32, MAX_STEPS = 8 };

typedef struct map_list {
    fv_center_kind kind;
    fv_center_map items[MAX_MAPS];
    size_t count;
} map_list;

/* What a kind needs, for messages, and its authors' order of the channels in an only output. */
typedef struct kind_words {
    const char *maps, *places, *joined;
} kind_words;

static const char centernet_maps[] =
    "CenterNet's heat map with its sizes (2 channels) and offsets (2)";
static const char centernet_places[] =
    "the heat map, the size (2 channels) and the offset (2), and for 3D then the depth (1), the "
    "rotation (8), the dimensions (3) and any amodal offset (2)";

static const kind_words words_of[] = {
    [FV_CENTERS_FLAT] = {centernet_maps, centernet_places, "hm,wh,reg"},
    [FV_CENTERS_SOLID] = {centernet_maps, centernet_places, "hm,dep,rot,dim,wh,reg"},
    [FV_CENTERS_MOVING] =
        {"CenterTrack's heat map with its sizes (2 channels), offsets (2) and displacements (2)",
         "the heat map, the size (2 channels), the offset (2) and the displacement (2), then any "
         "depth (1), rotation (8), dimensions (3), amodal offset (2) and sides (4)",
         "hm,reg,wh,tracking"},
};

/* The weights of the convolution that a value comes from; NULL if there is none nearby. */
static const fv_value *filters_of(const fv_value *value)
{
    const fv_node *node = fv_value_maker(value);
    for (int step = 0; step < MAX_STEPS && !fv_node_is(node, "Conv"); step++)
        node = fv_value_maker(fv_node_data(node));
    if (!fv_node_is(node, "Conv") || node->input_count < 2)
        return NULL;
    const fv_value *weights = node->inputs[1];
    while (weights && weights->producer && weights->producer->input_count)
        weights = weights->producer->inputs[0];
    return weights && weights->constant && fv_tensor_rank(weights->constant) == 4 ? weights : NULL;
}

/* CenterTrack's own exporter numbers the outputs, up to four of which have one shape, but it keeps
 * names such as tracking.2.weight. */
static const char *clue_to(fv_center_kind kind, const char *name, const fv_value *value)
{
    bool is_needed = kind == FV_CENTERS_MOVING && fv_role_of_name(name) == FV_ROLE_COUNT;
    const fv_value *filters = is_needed ? filters_of(value) : NULL;
    return filters && fv_role_of_name(filters->name) != FV_ROLE_COUNT ? filters->name : name;
}

/* As they are planned, or without a setup as they are declared. */
static void list_outputs(const fv_model *model, const fv_head_setup *setup, fv_center_kind kind,
                         map_list *list)
{
    fv_declared_input input =
        setup ? fv_recipe_input(setup->recipe) : fv_model_declared_input(model);
    *list = (map_list){kind};
    for (size_t i = 0; i < fv_model_output_count(model) && list->count < MAX_MAPS; i++) {
        const fv_port *port = fv_model_output(model, i);
        fv_grid_output output = {.index = i, .input = input.size};
        if (setup)
            output.shape = setup->network->outputs[i].shape;
        const int64_t *dims = setup ? output.shape.dims : port->dims;
        size_t rank = setup ? (size_t)output.shape.rank : port->rank;
        if (rank != 4 || !fv_grid_of_shape(dims, rank, input, &output.grid) ||
            !output.grid.proportional || !dims[0] || !output.grid.width || !output.grid.height)
            continue;
        const fv_value *value = model->graph->outputs[i].value;
        list->items[list->count++] = (fv_center_map){
            output, 0, output.grid.channels, port->name, clue_to(kind, port->name, value), value};
    }
}

/* Replaces an only output by its parts, if the graph shows it to be a concatenation. */
static void split_concatenation(map_list *list)
{
    const fv_node *node = list->count == 1 ? fv_value_maker(list->items[0].value) : NULL;
    if (!fv_node_is(node, "Concat") || node->input_count > MAX_MAPS)
        return;
    map_list parts = {list->kind, .count = node->input_count};
    int64_t first = 0;
    for (size_t i = 0; i < parts.count; i++) {
        const fv_value *part = node->inputs[i], *filters = filters_of(part);
        int64_t channels = filters ? fv_tensor_dims(filters->constant)[0] : 0;
        if (!channels)
            return;
        const char *clue = clue_to(list->kind, part->name, part);
        parts.items[i] =
            (fv_center_map){list->items[0].output, first, channels, part->name, clue, part};
        first += channels;
    }
    if (first == list->items[0].channels)
        *list = parts;
}

fv_likeness fv_center_maps_survey(const fv_model *model, fv_center_kind kind, fv_center_map *roles)
{
    map_list list;
    list_outputs(model, NULL, kind, &list);
    bool are_all_maps = list.count == fv_model_output_count(model);
    split_concatenation(&list);
    if (fv_roles_by_name(kind, list.items, list.count, roles))
        return FV_CERTAIN;
    if (!are_all_maps || !fv_roles_by_shape(kind, list.items, list.count, roles))
        return FV_UNLIKE;
    /* A segmenter of two classes with its auxiliary outputs has those shapes too. */
    return list.count == 2 || (list.count == 3 && roles[FV_ROLE_HEAT].channels == 2) ? FV_POSSIBLE
                                                                                     : FV_LIKELY;
}

/* `names` has an output for each role in turn, or nothing for a role that none has. */
static bool take_named(const map_list *list, fv_name_list names, fv_center_map *roles)
{
    const fv_role *role = fv_roles_of(list->kind);
    for (size_t place = 0; place < names.count; place++, role++) {
        const char *name = names.items[place].name;
        size_t i = 0;
        while (i < list->count && strcmp(list->items[i].name, name) != 0)
            i++;
        if (*role == FV_ROLE_COUNT || (*name && i == list->count))
            return false;
        if (*name)
            roles[*role] = list->items[i];
    }
    return fv_roles_fit(list->kind, roles);
}

/* `names` has the roles in the order of the channels. The heat map gets what the others leave. */
static bool cut_up(const map_list *list, fv_name_list names, fv_center_map *roles)
{
    const fv_center_map *whole = list->items;
    fv_role order[FV_ROLE_COUNT];
    size_t count = 0;
    int64_t classes = whole->channels, first = 0;
    for (; count < names.count; count++) {
        fv_role role = fv_role_of_name(names.items[count].name);
        if (role == FV_ROLE_COUNT || roles[role].name)
            return false;
        roles[order[count] = role] = *whole;
        classes -= fv_role_channels(role);
    }
    for (size_t i = 0; i < count; i++) {
        fv_center_map *map = &roles[order[i]];
        map->first = first;
        map->channels = order[i] == FV_ROLE_HEAT ? classes : fv_role_channels(order[i]);
        first += map->channels;
    }
    return fv_roles_fit(list->kind, roles);
}

static fv_status obey_recipe(const fv_head_setup *setup, const map_list *list, fv_center_map *roles)
{
    fv_name_list names;
    FV_TRY(fv_recipe_list(&setup->recipe->arena, setup->recipe, FV_KEY_OUTPUTS, &names));
    if (list->count == 1 ? cut_up(list, names, roles) : take_named(list, names, roles))
        return FV_OK;
    const kind_words *words = &words_of[list->kind];
    return FV_FAIL(FV_ERROR_SHAPE, "%s must %s %s; the model gives %s",
                   fv_recipe_cite(setup->recipe, FV_KEY_OUTPUTS).text,
                   list->count == 1 ? "give the order of the channels, such as" : "name",
                   list->count == 1 ? words->joined : words->places,
                   fv_outputs_text(setup->model).text);
}

fv_table fv_center_map_table(const fv_center_map *map)
{
    const fv_grid *grid = &map->output.grid;
    size_t cells = (size_t)(grid->width * grid->height), channels = (size_t)grid->channels;
    fv_table whole = {map->output.index,
                      cells * channels,
                      0,
                      cells,
                      channels,
                      grid->channels_last ? channels : 1,
                      grid->channels_last ? 1 : cells};
    return fv_table_columns(whole, (size_t)map->first, (size_t)map->channels);
}

fv_status fv_center_maps_read(const fv_center_map *roles, const fv_view *outputs, fv_cells *cells)
{
    for (fv_role role = 0; role < FV_ROLE_COUNT; role++) {
        cells[role] = (fv_cells){0};
        if (!roles[role].channels)
            continue;
        const float *data;
        FV_TRY(fv_grid_output_read(&roles[role].output, outputs, &data));
        fv_table table = fv_center_map_table(&roles[role]);
        cells[role] = (fv_cells){data + table.offset, table.row_stride, table.column_stride};
    }
    return FV_OK;
}

fv_status fv_center_maps_probe(const fv_center_map *roles, fv_network *network, fv_cells *cells)
{
    FV_TRY(fv_network_probe(network));
    return fv_center_maps_read(roles, network->outputs, cells);
}

static double mean_of(const fv_center_map *map, const fv_cells *cells)
{
    size_t count = (size_t)(map->output.grid.width * map->output.grid.height);
    double sum = 0;
    for (size_t channel = 0; channel < (size_t)map->channels; channel++)
        for (size_t cell = 0; cell < count; cell++)
            sum += fv_cell(cells, cell, channel);
    return sum / (double)count / (double)map->channels;
}

/* Exports order maps of equal shape in every way. But on a blank picture sizes are still of several
 * cells or metres, offsets are about half a cell, nothing moves, and there is hardly any heat. */
static fv_status correct_by_values(fv_network *network, fv_center_map *roles)
{
    static const struct {
        fv_role large, small;
        double between;
    } pairs[] = {{FV_ROLE_SIZE, FV_ROLE_HEAT, 1},
                 {FV_ROLE_DIMENSIONS, FV_ROLE_HEAT, 0.2},
                 {FV_ROLE_SIZE, FV_ROLE_OFFSET, 1},
                 {FV_ROLE_SIZE, FV_ROLE_DISPLACEMENT, 1},
                 {FV_ROLE_SIZE, FV_ROLE_AMODAL, 1},
                 {FV_ROLE_OFFSET, FV_ROLE_HEAT, 0.2},
                 {FV_ROLE_OFFSET, FV_ROLE_DISPLACEMENT, 0.2}};
    fv_cells cells[FV_ROLE_COUNT];
    FV_TRY(fv_center_maps_probe(roles, network, cells));
    for (size_t i = 0; i < FV_COUNT_OF(pairs); i++) {
        fv_role large = pairs[i].large, small = pairs[i].small;
        fv_center_map other = roles[small];
        if (other.channels && other.channels == roles[large].channels &&
            mean_of(&roles[large], &cells[large]) <= pairs[i].between &&
            mean_of(&other, &cells[small]) > pairs[i].between) {
            roles[small] = roles[large];
            roles[large] = other;
            FV_TRY(fv_center_maps_read(roles, network->outputs, cells));
        }
    }
    return FV_OK;
}

/* Spells the roles as the key `outputs` would give them. */
static fv_status report_guess(fv_recipe *recipe, fv_center_kind kind, const fv_center_map *roles,
                              bool are_joined)
{
    const char *names[FV_ROLE_COUNT] = {0};
    size_t count = 0;
    const fv_role *order = fv_roles_of(kind);
    for (size_t i = 0; order[i] != FV_ROLE_COUNT; i++) {
        fv_role role = order[i];
        if (!roles[role].channels)
            continue;
        size_t place = are_joined ? 0 : i;
        for (fv_role other = 0; other < FV_ROLE_COUNT && are_joined; other++)
            place += roles[other].channels && roles[other].first < roles[role].first;
        names[place] = are_joined ? fv_role_name(role) : roles[role].name;
        count = place < count ? count : place + 1;
    }
    const char *text = "";
    for (size_t i = 0; i < count && text; i++)
        text =
            fv_arena_format(&recipe->arena, "%s%s%s", text, i ? "," : "", names[i] ? names[i] : "");
    return text ? fv_recipe_guess(recipe, FV_KEY_OUTPUTS, text) : FV_ERROR_MEMORY;
}

/* For an only output that does not show its parts. The labels tell whether there is an offset. */
static fv_status authors_order(const map_list *list, fv_recipe *recipe, fv_name_list *names)
{
    bool lacks_offset = list->kind == FV_CENTERS_FLAT &&
                        (int64_t)fv_recipe_label_count(recipe) + 2 == list->items->channels;
    return fv_list_split(&recipe->arena, lacks_offset ? "hm,wh" : words_of[list->kind].joined,
                         names);
}

/* The offset is optional, so one with a name that we do not know would go unmissed. */
static bool adopt_offset(const map_list *list, fv_center_map *roles)
{
    for (size_t i = 0; i < list->count && !roles[FV_ROLE_OFFSET].channels; i++) {
        if (fv_role_of_name(list->items[i].clue) != FV_ROLE_COUNT)
            continue;
        roles[FV_ROLE_OFFSET] = list->items[i];
        if (fv_roles_fit(list->kind, roles))
            return true;
        roles[FV_ROLE_OFFSET] = (fv_center_map){0};
    }
    return false;
}

fv_status fv_center_maps_find(const fv_head_setup *setup, fv_center_kind kind, fv_center_map *roles)
{
    map_list list;
    list_outputs(setup->model, setup, kind, &list);
    memset(roles, 0, FV_ROLE_COUNT * sizeof *roles);
    if (fv_recipe_has(setup->recipe, FV_KEY_OUTPUTS))
        return obey_recipe(setup, &list, roles);

    bool are_joined = list.count == 1;
    split_concatenation(&list);
    if (fv_roles_by_name(kind, list.items, list.count, roles))
        return adopt_offset(&list, roles) ? report_guess(setup->recipe, kind, roles, are_joined)
                                          : FV_OK;
    fv_name_list order;
    FV_TRY(authors_order(&list, setup->recipe, &order));
    memset(roles, 0, FV_ROLE_COUNT * sizeof *roles);
    if (list.count == 1 ? !cut_up(&list, order, roles)
                        : !fv_roles_by_shape(kind, list.items, list.count, roles))
        return FV_FAIL(
            FV_ERROR_SHAPE,
            "expected %s, but the model gives %s; if they are among those, name them in 'outputs'",
            words_of[kind].maps, fv_outputs_text(setup->model).text);
    FV_TRY(correct_by_values(setup->network, roles));
    return report_guess(setup->recipe, kind, roles, are_joined);
}
