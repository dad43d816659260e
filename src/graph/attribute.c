/* Setting and reading attributes. */
#include "graph/attribute.h"

#include "graph/clone.h"
#include "graph/operator.h"

#include <string.h>

static const char *const kind_names[] = {
    [FV_ATTRIBUTE_INT] = "an integer",          [FV_ATTRIBUTE_FLOAT] = "a float",
    [FV_ATTRIBUTE_STRING] = "a string",         [FV_ATTRIBUTE_INTS] = "a list of integers",
    [FV_ATTRIBUTE_FLOATS] = "a list of floats", [FV_ATTRIBUTE_STRINGS] = "a list of strings",
    [FV_ATTRIBUTE_TENSOR] = "a tensor",         [FV_ATTRIBUTE_GRAPH] = "a graph",
};

const fv_attribute_rule *fv_operator_attribute(const fv_operator *op, const char *name)
{
    for (const fv_attribute_rule *rule = op->attributes; rule && rule->name; rule++)
        if (strcmp(rule->name, name) == 0)
            return rule;
    return NULL;
}

static fv_status copy_strings(fv_arena *arena, fv_attribute *attribute)
{
    const char **strings = fv_arena_allocate(arena, attribute->count, sizeof *strings);
    if (!strings)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < attribute->count; i++) {
        strings[i] = fv_arena_string(arena, attribute->strings[i]);
        if (!strings[i])
            return FV_ERROR_MEMORY;
    }
    attribute->strings = strings;
    return FV_OK;
}

/* Replaces what the attribute points to by a copy that lives as long as `arena`. */
static fv_status copy_content(fv_arena *arena, fv_attribute *attribute)
{
    fv_tensor *tensor;
    fv_graph *graph;
    switch (attribute->kind) {
    case FV_ATTRIBUTE_INT:
    case FV_ATTRIBUTE_INTS:
        attribute->ints = fv_arena_copy(arena, attribute->ints, attribute->count, sizeof(int64_t));
        return attribute->ints ? FV_OK : FV_ERROR_MEMORY;
    case FV_ATTRIBUTE_FLOAT:
    case FV_ATTRIBUTE_FLOATS:
        attribute->floats =
            fv_arena_copy(arena, attribute->floats, attribute->count, sizeof(float));
        return attribute->floats ? FV_OK : FV_ERROR_MEMORY;
    case FV_ATTRIBUTE_TENSOR:
        FV_TRY(fv_tensor_clone(attribute->tensor, &tensor));
        attribute->tensor = tensor;
        return fv_arena_keep_tensor(arena, tensor);
    case FV_ATTRIBUTE_GRAPH:
        FV_TRY(fv_graph_clone(attribute->graph, &graph));
        attribute->graph = graph;
        return fv_arena_keep_graph(arena, graph);
    default:
        return copy_strings(arena, attribute);
    }
}

fv_status fv_node_set_attribute(fv_node *node, const fv_attribute *attribute)
{
    const fv_attribute_rule *rule = fv_operator_attribute(node->op, attribute->name);
    if (!rule)
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "the attribute '%s' of %s is not implemented",
                       attribute->name, node->op->name);
    if (rule->kind != attribute->kind)
        return FV_FAIL(FV_ERROR_ARGUMENT, "the attribute '%s' of %s must be %s, not %s", rule->name,
                       node->op->name, kind_names[rule->kind], kind_names[attribute->kind]);

    fv_arena *arena = &node->graph->arena;
    fv_attribute copy = *attribute;
    copy.name = rule->name;
    FV_TRY(copy_content(arena, &copy));

    const fv_attribute *existing = fv_node_attribute(node, copy.name);
    if (existing) {
        node->attributes[existing - node->attributes] = copy;
        return FV_OK;
    }
    fv_attribute *longer =
        fv_arena_extend(arena, node->attributes, node->attribute_count, sizeof copy);
    if (!longer)
        return FV_ERROR_MEMORY;
    longer[node->attribute_count++] = copy;
    node->attributes = longer;
    return FV_OK;
}

fv_status fv_node_set_int(fv_node *node, const char *name, int64_t value)
{
    return fv_node_set_attribute(node, &(fv_attribute){name, FV_ATTRIBUTE_INT, 1, .ints = &value});
}

fv_status fv_node_set_float(fv_node *node, const char *name, float value)
{
    return fv_node_set_attribute(node,
                                 &(fv_attribute){name, FV_ATTRIBUTE_FLOAT, 1, .floats = &value});
}

fv_status fv_node_set_string(fv_node *node, const char *name, const char *value)
{
    return fv_node_set_attribute(node,
                                 &(fv_attribute){name, FV_ATTRIBUTE_STRING, 1, .strings = &value});
}

fv_status fv_node_set_ints(fv_node *node, const char *name, const int64_t *values, size_t count)
{
    return fv_node_set_attribute(node,
                                 &(fv_attribute){name, FV_ATTRIBUTE_INTS, count, .ints = values});
}

fv_status fv_node_set_floats(fv_node *node, const char *name, const float *values, size_t count)
{
    return fv_node_set_attribute(
        node, &(fv_attribute){name, FV_ATTRIBUTE_FLOATS, count, .floats = values});
}

fv_status fv_node_set_strings(fv_node *node, const char *name, const char *const *values,
                              size_t count)
{
    return fv_node_set_attribute(
        node, &(fv_attribute){name, FV_ATTRIBUTE_STRINGS, count, .strings = values});
}

fv_status fv_node_set_tensor(fv_node *node, const char *name, const fv_tensor *value)
{
    return fv_node_set_attribute(node,
                                 &(fv_attribute){name, FV_ATTRIBUTE_TENSOR, 1, .tensor = value});
}

const fv_attribute *fv_node_attribute(const fv_node *node, const char *name)
{
    for (size_t i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

int64_t fv_node_int(const fv_node *node, const char *name, int64_t otherwise)
{
    const fv_attribute *attribute = fv_node_attribute(node, name);
    return attribute ? attribute->ints[0] : otherwise;
}

float fv_node_float(const fv_node *node, const char *name, float otherwise)
{
    const fv_attribute *attribute = fv_node_attribute(node, name);
    return attribute ? attribute->floats[0] : otherwise;
}

const char *fv_node_string(const fv_node *node, const char *name, const char *otherwise)
{
    const fv_attribute *attribute = fv_node_attribute(node, name);
    return attribute ? attribute->strings[0] : otherwise;
}

fv_status fv_node_choice(const fv_node *node, const char *name, const char *const *choices,
                         int *choice)
{
    const char *text = fv_node_string(node, name, choices[0]);
    for (*choice = 0; choices[*choice]; ++*choice)
        if (strcmp(choices[*choice], text) == 0)
            return FV_OK;
    *choice = 0;
    fv_phrase list = {""};
    for (size_t i = 0; choices[i]; i++)
        fv_phrase_append(&list, "%s%s", i ? ", " : "", choices[i]);
    return FV_FAIL(FV_ERROR_UNSUPPORTED, "%s is '%s'; implemented are: %s", name, text, list.text);
}

fv_status fv_node_copy_attributes(fv_node *node, const fv_node *source)
{
    for (size_t i = 0; i < source->attribute_count; i++)
        FV_TRY(fv_node_set_attribute(node, &source->attributes[i]));
    return FV_OK;
}
