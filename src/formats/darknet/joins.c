/* The layers that read earlier ones. */
#include "formats/darknet/network.h"

#include "base/checked.h"

#include <inttypes.h>
#include <math.h>

static bool expect_fit(fv_darknet *net, bool fits, const fv_darknet_map *source,
                       const fv_darknet_map *other)
{
    return fv_darknet_expect(net, fits, "layer %td gives %s, which does not go with %s",
                             source - net->maps, fv_darknet_map_text(source).text,
                             fv_darknet_map_text(other).text);
}

static bool same_sides(const fv_darknet_map *a, const fv_darknet_map *b)
{
    return a->height == b->height && a->width == b->width;
}

void fv_darknet_route(fv_darknet *net, fv_darknet_map *map)
{
    fv_darknet_list sources = fv_darknet_sources(net, "layers");
    int64_t groups = fv_darknet_int(net, "groups", 1, 1);
    int64_t group = fv_darknet_int(net, "group_id", 0, 0);
    if (!fv_darknet_expect(net, group < groups, "group_id must be below groups=%" PRId64, groups))
        return;
    fv_value **parts = fv_arena_allocate(&net->arena, sources.count, sizeof(fv_value *));
    if (!parts) {
        net->emit.status = FV_ERROR_MEMORY;
        return;
    }

    const fv_darknet_map *first = &net->maps[(size_t)sources.items[0]];
    *map = (fv_darknet_map){.height = first->height, .width = first->width};
    for (size_t i = 0; i < sources.count; i++) {
        const fv_darknet_map *source = &net->maps[(size_t)sources.items[i]];
        int64_t channels = source->channels / groups;
        expect_fit(net, same_sides(source, first), source, first);
        fv_darknet_expect(net, source->channels % groups == 0,
                          "groups=%" PRId64 " must divide the %" PRId64 " channels of layer %.0f",
                          groups, source->channels, sources.items[i]);
        parts[i] = groups == 1 ? source->value
                               : fv_emit_slice(&net->emit, source->value, 1, group * channels,
                                               (group + 1) * channels);
        map->channels += channels;
        map->power += source->power / (double)sources.count;
    }
    map->value = sources.count == 1 ? FV_EMIT(&net->emit, "Identity", parts[0])
                                    : fv_emit_concat(&net->emit, 1, parts, sources.count);
}

/* Every Nth pixel of a larger map, as when the published ResNets were trained. AlexeyAB's later
 * releases add the two buffers as they lie, which those weights do not survive. */
static fv_value *thin_out(fv_darknet *net, const fv_darknet_map *source, const fv_darknet_map *map)
{
    fv_emitter *emit = &net->emit;
    if (same_sides(source, map))
        return source->value;
    int64_t step = source->width / map->width;
    expect_fit(net, step > 0 && step == source->height / map->height, source, map);
    fv_value *steps = fv_emit_vector(emit, FV_SHAPE(step, step));
    fv_value *sides = fv_emit_slice(emit, FV_EMIT(emit, "Shape", map->value), 0, 2, 4);
    fv_value *ends = FV_EMIT(emit, "Mul", sides, steps);
    fv_value *starts = fv_emit_vector(emit, FV_SHAPE(0, 0));
    return FV_EMIT(emit, "Slice", source->value, starts, ends, fv_emit_vector(emit, FV_SHAPE(2, 3)),
                   steps);
}

/* A row for each input, with a factor for each channel or one for all; NULL if there are none. */
static fv_value *read_factors(fv_darknet *net, int64_t inputs, int64_t channels, bool *per_channel)
{
    static const char *const types[] = {"none", "per_channel", "per_feature", "per_layer", NULL};
    static const char *const names[] = {"none", "relu", "avg_relu", "softmax", NULL};
    static const fv_darknet_shares kinds[] = {FV_SHARES_NONE, FV_SHARES_RELU, FV_SHARES_RELU,
                                              FV_SHARES_SOFTMAX};
    int type = fv_darknet_choice(net, "weights_type", types);
    fv_darknet_shares kind = kinds[fv_darknet_choice(net, "weights_normalization", names)];
    *per_channel = type == 1;
    if (!type)
        return NULL;
    fv_darknet_need need = {net->index, FV_STORED_SHORTCUT, inputs,
                            FV_SHAPE(inputs, *per_channel ? channels : 1, 1, 1)};
    fv_darknet_parameters found = fv_darknet_weights_take(&net->weights, &net->emit, &need);
    return fv_darknet_to_shares(&net->emit, found.parts[FV_PART_KERNEL], 0, kind);
}

/* Adds to the first `channels` of the map's channels. */
static void add_to(fv_emitter *emit, fv_darknet_map *map, fv_value *addend, int64_t channels)
{
    if (channels == map->channels) {
        map->value = FV_EMIT(emit, "Add", map->value, addend);
        return;
    }
    fv_value *sum = FV_EMIT(emit, "Add", fv_emit_slice(emit, map->value, 1, 0, channels), addend);
    fv_value *rest = fv_emit_slice(emit, map->value, 1, channels, map->channels);
    map->value = FV_EMIT_CONCAT(emit, 1, sum, rest);
}

void fv_darknet_shortcut(fv_darknet *net, fv_darknet_map *map)
{
    fv_emitter *emit = &net->emit;
    fv_darknet_list sources = fv_darknet_sources(net, "from");
    int64_t count = (int64_t)sources.count;
    bool per_channel;
    fv_value *factors = read_factors(net, count + 1, map->channels, &per_channel);
    if (factors)
        map->value = FV_EMIT(emit, "Mul", map->value, fv_emit_slice(emit, factors, 0, 0, 1));

    for (int64_t i = 0; i < count; i++) {
        const fv_darknet_map *source = &net->maps[(size_t)sources.items[i]];
        int64_t channels = fv_min(source->channels, map->channels);
        fv_value *addend = thin_out(net, source, map);
        if (channels < source->channels)
            addend = fv_emit_slice(emit, addend, 1, 0, channels);
        if (factors) {
            fv_value *factor = fv_emit_slice(emit, factors, 0, i + 1, i + 2);
            if (per_channel)
                factor = fv_emit_slice(emit, factor, 1, 0, channels);
            addend = FV_EMIT(emit, "Mul", addend, factor);
        }
        add_to(emit, map, addend, channels);
        /* Rectified values lean one way, so their sum grows faster than that of noise. */
        map->power += source->power + sqrt(map->power * source->power);
    }
    double power = map->power; /* for the same reason, one more rectifier takes little from it */
    fv_darknet_activate(net, map, "linear");
    map->power = power;
}

/* Multiplies the layer that `from` names by the previous one, which may lack some of its axes. */
static void gate(fv_darknet *net, fv_darknet_map *map, bool by_channel, bool by_pixel)
{
    fv_darknet_list sources = fv_darknet_sources(net, "from");
    if (!fv_darknet_expect(net, sources.count == 1, "from must name one layer"))
        return;
    const fv_darknet_map *source = &net->maps[(size_t)sources.items[0]];
    bool fits = map->channels == (by_channel ? source->channels : 1) &&
                (by_pixel ? same_sides(source, map) : map->height * map->width == 1);
    expect_fit(net, fits, source, map);
    fv_value *product = FV_EMIT(&net->emit, "Mul", source->value, map->value);
    *map = *source;
    map->value = product;
    map->power /= 2;
    fv_darknet_activate(net, map, "linear");
}

void fv_darknet_scale_channels(fv_darknet *net, fv_darknet_map *map)
{
    bool by_pixel = fv_darknet_flag(net, "scale_wh");
    gate(net, map, !by_pixel, by_pixel);
}

void fv_darknet_sam(fv_darknet *net, fv_darknet_map *map)
{
    gate(net, map, true, true);
}
