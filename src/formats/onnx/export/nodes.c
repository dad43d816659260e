/* Small things that the writer's parts do with nodes. */
#include "formats/onnx/export/export.h"
#include "tensor/element.h"
#include "tensor/type.h"

bool fv_onnx_is_one_of(const fv_node *node, const char *names)
{
    return fv_is_listed(names, node->op->name);
}

fv_graph *fv_onnx_body(const fv_node *node, size_t index)
{
    const fv_attribute *attribute = &node->attributes[index];
    return attribute->kind == FV_ATTRIBUTE_GRAPH ? (fv_graph *)attribute->graph : NULL;
}

fv_status fv_onnx_each_graph(fv_graph *graph, fv_status (*visit)(fv_graph *graph, void *user),
                             void *user)
{
    FV_TRY(visit(graph, user));
    for (const fv_node *node = graph->first; node; node = node->next)
        for (size_t i = 0; i < node->attribute_count; i++)
            if (fv_onnx_body(node, i))
                FV_TRY(fv_onnx_each_graph(fv_onnx_body(node, i), visit, user));
    return FV_OK;
}

void fv_onnx_remove_attribute(fv_node *node, const char *name)
{
    const fv_attribute *attribute = fv_node_attribute(node, name);
    if (attribute)
        node->attributes[attribute - node->attributes] = node->attributes[--node->attribute_count];
}

bool fv_onnx_read_list(const fv_value *value, fv_shape *list)
{
    if (!value || !value->constant || !fv_type_is_integer(value->type) ||
        fv_tensor_count(value->constant) > FV_MAX_RANK)
        return false;
    list->rank = (int)fv_tensor_count(value->constant);
    for (int i = 0; i < list->rank; i++)
        list->dims[i] = fv_load_integer(fv_tensor_view(value->constant), i);
    return true;
}
