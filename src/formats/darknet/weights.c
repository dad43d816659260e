/* Taking each layer's numbers from a file, in place. */
#include "formats/darknet/weights.h"

#include "base/file.h"
#include "base/limits.h"
#include "formats/sniff.h"

#include <string.h>

enum { SHORT_HEADER = 16, LONG_HEADER = 20, MAX_VERSION = 1000 };

typedef struct storage_rule {
    const char *name, *unit; /* for messages */
    size_t count;
    fv_darknet_part order[FV_PART_COUNT];
} storage_rule;

#define STATISTICS FV_PART_SCALE, FV_PART_MEAN, FV_PART_VARIANCE

static const storage_rule darknet_storage[] = {
    [FV_STORED_CONVOLUTIONAL] = {"convolutional",
                                 "filters",
                                 5,
                                 {FV_PART_BIAS, STATISTICS, FV_PART_KERNEL}},
    [FV_STORED_CONNECTED] = {"connected", "outputs", 5, {FV_PART_BIAS, FV_PART_KERNEL, STATISTICS}},
    [FV_STORED_BATCHNORM] = {"batchnorm", "channels", 4, {FV_PART_BIAS, STATISTICS}},
    [FV_STORED_SHORTCUT] = {"shortcut", "inputs", 1, {FV_PART_KERNEL}},
};
static const storage_rule tkdnn_storage = {.count = 5,
                                           .order = {FV_PART_KERNEL, FV_PART_BIAS, STATISTICS}};

/* The oldest files have training settings where later ones have a version. */
typedef union file_header {
    struct {
        uint32_t major, minor, revision;
    };
    struct {
        float learning_rate, momentum;
    };
} file_header;

static bool read_header(const void *data, size_t size, file_header *header)
{
    if (size >= SHORT_HEADER)
        memcpy(header, data, sizeof *header);
    return size >= SHORT_HEADER;
}

bool fv_darknet_weights_recognise(const uint8_t *data, size_t size)
{
    file_header header;
    return read_header(data, size, &header) && header.major == 0 &&
           (header.minor == 1 || header.minor == 2) &&
           (header.revision == 0 || header.revision == 5);
}

static fv_status blame(const fv_darknet_weights *weights, fv_status status)
{
    if (status && weights->name)
        fv_error_prefix("%s", weights->name);
    return status;
}

/* A download that went wrong is far likelier than a damaged header. */
static fv_status say_what_it_is(const fv_tensor *bytes)
{
    const fv_format *format = NULL;
    if (!fv_format_find(&(fv_source){.bytes = bytes}, &format))
        fv_error_set("this is a model's own file (%s)", format->name);
    fv_error_prefix("no header of Darknet weights");
    return FV_ERROR_FORMAT;
}

fv_status fv_darknet_weights_use(fv_darknet_weights *weights, const fv_tensor *bytes,
                                 const char *name)
{
    weights->bytes = bytes;
    weights->name = name;
    size_t size = fv_tensor_count(bytes);
    file_header header;
    if (!read_header(fv_tensor_data(bytes), size, &header))
        return blame(weights, say_what_it_is(bytes));
    bool versioned = header.major <= MAX_VERSION && header.minor <= MAX_VERSION;
    weights->transposed = header.learning_rate >= 0 && header.learning_rate < 1 &&
                          header.momentum >= 0.5F && header.momentum < 1;
    /* The header ends with the number of pictures seen, which has 64 bits from version 0.2. */
    weights->offset = versioned && (header.major || header.minor >= 2) ? LONG_HEADER : SHORT_HEADER;
    if ((!versioned && !weights->transposed) || size < weights->offset)
        return blame(weights, say_what_it_is(bytes));
    return FV_OK;
}

static fv_status map_file(fv_darknet_weights *weights, const char *path)
{
    fv_tensor *bytes = NULL;
    FV_TRY(fv_tensor_map_file(path, &bytes));
    FV_TRY(fv_arena_keep_tensor(weights->arena, bytes));
    weights->bytes = bytes;
    weights->name = path;
    weights->offset = 0;
    return FV_OK;
}

fv_status fv_darknet_weights_open(fv_darknet_weights *weights, const char *path)
{
    if (fv_path_probe(path) != FV_PATH_FOLDER) {
        FV_TRY(map_file(weights, path));
        return fv_darknet_weights_use(weights, weights->bytes, path);
    }
    const char *inner = fv_arena_format(weights->arena, "%s/layers", path);
    if (!inner)
        return FV_ERROR_MEMORY;
    weights->folder = fv_path_probe(inner) == FV_PATH_FOLDER ? inner : path;
    return FV_OK;
}

/* Most often the number of classes was changed in the one and not in the other. */
static fv_status fail_mismatch(const fv_darknet_weights *weights, size_t end)
{
    size_t size = fv_tensor_count(weights->bytes);
    bool cut = end > size;
    const fv_cfg_entry *classes = NULL;
    for (size_t i = 0; i < weights->cfg->count && !classes; i++)
        classes = fv_cfg_find(&weights->cfg->sections[i], "classes");
    fv_phrase layer = {"the header"}, hint = {"These"};
    const fv_darknet_need *need = &weights->latest;
    const storage_rule *rule = &darknet_storage[need->kind];
    if (need->count) {
        layer = (fv_phrase){0};
        fv_phrase_append(&layer, "layer %zu (%s, %s %s)", need->layer, rule->name,
                         fv_count_text((uint64_t)need->count).text, rule->unit);
    }
    if (classes) {
        hint = (fv_phrase){0};
        fv_phrase_append(&hint, "The cfg has classes=%.20s; these", classes->value);
    }
    return blame(weights,
                 FV_FAIL(FV_ERROR_FORMAT, "%s bytes %s %s. %s weights may %sbelong to another cfg.",
                         fv_count_text(cut ? end - size : size - end).text,
                         cut ? "missing from" : "left over after", layer.text, hint.text,
                         cut ? "be cut short, or " : ""));
}

fv_status fv_darknet_weights_finish(const fv_darknet_weights *weights)
{
    bool left = weights->bytes && weights->offset < fv_tensor_count(weights->bytes);
    return left ? fail_mismatch(weights, weights->offset) : FV_OK;
}

/* tkDNN has a file without a header for each layer. */
static fv_status open_layer(fv_darknet_weights *weights, const fv_darknet_need *need)
{
    if (need->kind != FV_STORED_CONVOLUTIONAL)
        return FV_FAIL(FV_ERROR_UNSUPPORTED,
                       "%s: only convolutions are read from tkDNN's folder, and layer %zu is [%s]",
                       weights->folder, need->layer, darknet_storage[need->kind].name);
    FV_TRY(fv_darknet_weights_finish(weights));
    const char *path = fv_arena_format(weights->arena, "%s/c%zu.bin", weights->folder, need->layer);
    return path ? map_file(weights, path) : FV_ERROR_MEMORY;
}

/* Of no elements if the layer lacks the part. */
static fv_shape shape_of(const fv_darknet_need *need, fv_darknet_part part)
{
    if (part == FV_PART_KERNEL)
        return need->kernel;
    return FV_SHAPE(part == FV_PART_BIAS || need->normalised ? need->count : 0);
}

static fv_status make_room(fv_darknet_weights *weights, const storage_rule *rule,
                           const fv_darknet_need *need)
{
    if (weights->folder)
        FV_TRY(open_layer(weights, need));
    weights->latest = *need;
    size_t end = weights->offset;
    for (size_t i = 0; i < rule->count; i++) {
        fv_shape shape = shape_of(need, rule->order[i]);
        end += (size_t)fv_shape_count(&shape) * sizeof(float);
    }
    if (!weights->bytes)
        return fv_limit_check(FV_LIMIT_TENSOR_BYTES, "the random weights take at least", end);
    return end > fv_tensor_count(weights->bytes) ? fail_mismatch(weights, end) : FV_OK;
}

fv_darknet_parameters fv_darknet_weights_take(fv_darknet_weights *weights, fv_emitter *emit,
                                              const fv_darknet_need *need)
{
    const storage_rule *rule = weights->folder ? &tkdnn_storage : &darknet_storage[need->kind];
    fv_darknet_parameters found = {0};
    if (emit->status || !fv_emit_check(emit, fv_shape_check(&need->kernel)))
        return found;
    weights->failed = !fv_emit_check(emit, make_room(weights, rule, need));
    if (weights->failed)
        return found;
    for (size_t i = 0; i < rule->count; i++) {
        fv_darknet_part part = rule->order[i];
        fv_shape shape = shape_of(need, part);
        if (!fv_shape_count(&shape))
            continue;
        found.parts[part] = weights->bytes ? fv_emit_weights(emit, weights->bytes, weights->offset,
                                                             FV_TYPE_F32, shape)
                                           : fv_darknet_make_up(weights, emit, part, shape);
        weights->offset += (size_t)fv_shape_count(&shape) * sizeof(float);
    }
    return found;
}
