/* The table of layers that `inspect` and `bench` share. */
#include "layers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

phrase count_text(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    phrase grouped = {0};
    char *end = grouped.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return grouped;
}

static double mean_ms(const fv_layer *layer)
{
    return layer->runs ? layer->seconds * 1e3 / (double)layer->runs : 0;
}

/* Over 1 where Winograd's algorithm does fewer multiply-adds than the layer stands for. */
static double share_of_limit(const fv_layer *layer, double limit)
{
    return limit > 0 && layer->seconds > 0
               ? (double)layer->multiply_adds / mean_ms(layer) * 1e3 / limit
               : 0;
}

json_t *layers_to_json(const fv_request *request, double limit)
{
    json_t *layers = json_array();
    for (size_t i = 0; i < fv_request_layer_count(request); i++) {
        const fv_layer *layer = fv_request_layer(request, i);
        json_t *row = json_pack("{so so so ss so so}", "name", text_to_json(layer->name),
                                "operation", text_to_json(layer->operation), "kernel",
                                text_to_json(layer->kernel), "type", fv_type_name(layer->type),
                                "shape", shape_to_json(layer->dims, NULL, layer->rank),
                                "multiply_adds", count_to_json(layer->multiply_adds));
        json_object_set_new(row, "device", text_to_json(layer->on_gpu ? "gpu" : "cpu"));
        if (layer->runs) {
            json_object_set_new(row, "runs", count_to_json(layer->runs));
            json_object_set_new(row, "ms", number_to_json(mean_ms(layer)));
            json_object_set_new(row, "share_of_limit",
                                number_to_json(share_of_limit(layer, limit)));
        }
        json_array_append_new(layers, row);
    }
    return layers;
}

static void widen(int *width, const char *text)
{
    if ((int)strlen(text) > *width)
        *width = (int)strlen(text);
}

void print_layers(const fv_request *request, double limit)
{
    size_t count = fv_request_layer_count(request);
    int operation = (int)strlen("Operation");
    int kernel = (int)strlen("Kernel");
    int output = (int)strlen("Output");
    double total_ms = 0;
    bool uses_gpu = false;
    for (size_t i = 0; i < count; i++) {
        const fv_layer *layer = fv_request_layer(request, i);
        widen(&operation, layer->operation);
        widen(&kernel, layer->kernel);
        widen(&output, shape_text(layer->dims, NULL, layer->rank).text);
        total_ms += mean_ms(layer);
        uses_gpu |= layer->on_gpu;
    }

    /* Names come last, since exporters make them of any length. */
    fputs(uses_gpu ? "On   " : "", stdout);
    printf("%-*s  %-*s  %-*s  %14s%s  Name\n", operation, "Operation", kernel, "Kernel", output,
           "Output", "Multiply-adds", total_ms > 0 ? "         ms   Share  Of limit" : "");
    for (size_t i = 0; i < count; i++) {
        const fv_layer *layer = fv_request_layer(request, i);
        if (uses_gpu)
            fputs(layer->on_gpu ? "gpu  " : "cpu  ", stdout);
        printf("%-*s  %-*s  %-*s  %14s", operation, layer->operation, kernel, layer->kernel, output,
               shape_text(layer->dims, NULL, layer->rank).text,
               count_text(layer->multiply_adds).text);
        if (total_ms > 0)
            printf("  %9.3f  %5.1f%%  %7.0f%%", mean_ms(layer), 100 * mean_ms(layer) / total_ms,
                   100 * share_of_limit(layer, limit));
        printf("  %s\n", printable(layer->name).text);
    }
}
