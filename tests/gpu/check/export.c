/* Writing a graph as lines. It knows the attributes that YOLOv4 has. */
#include "export.h"

#include "base/file.h"
#include "base/memory.h"
#include "graph/attribute.h"
#include "graph/operator.h"
#include "model/model.h"

#include <stdarg.h>
#include <stdio.h>

static const char layers[] = "layers.txt";

fv_status export_tensor(const char *folder, const char *name, const fv_tensor *tensor)
{
    char *path = fv_string_format("%s/%s.f32", folder, name);
    fv_status status = path ? fv_tensor_write_raw(tensor, path) : FV_ERROR_MEMORY;
    fv_free(path);
    return status;
}

fv_status export_line(const char *folder, const char *file, const char *format, ...)
{
    char *path = fv_string_format("%s/%s", folder, file);
    if (!path)
        return FV_ERROR_MEMORY;
    FILE *stream = fopen(path, "a");
    if (stream) {
        va_list arguments;
        va_start(arguments, format);
        vfprintf(stream, format, arguments);
        va_end(arguments);
        fputc('\n', stream);
    }
    fv_status status = stream && fclose(stream) == 0 ? FV_OK : fv_fail_errno(path);
    fv_free(path);
    return status;
}

static fv_status export_constant(const char *folder, const fv_value *value)
{
    fv_phrase name = {""}, dims = {""};
    fv_phrase_append(&name, "%zu", value->id);
    for (int axis = 0; axis < value->shape.rank; axis++)
        fv_phrase_append(&dims, " %zu", (size_t)value->shape.dims[axis]);
    FV_TRY(export_tensor(folder, name.text, value->constant));
    return export_line(folder, layers, "%s Constant%s", name.text, dims.text);
}

static fv_status export_node(const char *folder, const fv_node *node)
{
    fv_phrase rest = {""};
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] && node->inputs[i]->constant)
            FV_TRY(export_constant(folder, node->inputs[i]));
        if (node->inputs[i])
            fv_phrase_append(&rest, " %zu", node->inputs[i]->id);
    }
    /* Windows are square. */
    static const char *const lists[] = {"kernel_shape", "strides", "pads"};
    for (size_t i = 0; i < FV_COUNT_OF(lists); i++) {
        const fv_attribute *list = fv_node_attribute(node, lists[i]);
        if (list)
            fv_phrase_append(&rest, " %s=%zu", lists[i], (size_t)list->ints[0]);
    }
    if (fv_node_is(node, "LeakyRelu"))
        fv_phrase_append(&rest, " alpha=%s", fv_float_text(fv_node_float(node, "alpha", 0)).text);
    return export_line(folder, layers, "%zu %s%s", node->outputs[0]->id, node->op->name, rest.text);
}

fv_status export_network(const char *folder, const fv_model *model)
{
    const fv_graph *graph = model->graph;
    FV_TRY(export_line(folder, layers, "%zu Input", graph->inputs[0]->id));
    for (const fv_node *node = graph->first; node; node = node->next)
        FV_TRY(export_node(folder, node));
    for (size_t i = 0; i < graph->output_count; i++)
        FV_TRY(export_line(folder, layers, "%zu Output", graph->outputs[i].value->id));
    return FV_OK;
}
