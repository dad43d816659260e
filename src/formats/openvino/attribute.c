/* Reading a layer's attributes, which are all text, and the inputs that stand in for attributes. */
#include "formats/openvino/layer.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

fv_value *fv_ir_refuse(fv_ir_layer *layer, const char *what)
{
    if (!layer->emitter->status)
        layer->emitter->status = FV_FAIL(FV_ERROR_UNSUPPORTED, "%s", what);
    return NULL;
}

fv_value *fv_ir_malformed(fv_ir_layer *layer, const char *expected)
{
    if (!layer->emitter->status)
        layer->emitter->status = FV_FAIL(FV_ERROR_FORMAT, "expected %s", expected);
    return NULL;
}

static void reject(fv_ir_layer *layer, const char *name, const char *expected)
{
    fv_phrase text = {""};
    fv_phrase_append(&text, "%s for %s, found '%.60s'", expected, name,
                     fv_xml_attribute(layer->data, name, ""));
    fv_ir_malformed(layer, text.text);
}

static bool parse_number(const char **cursor, double *value)
{
    bool negative = **cursor == '-';
    if (!fv_begin_alike(*cursor + negative, "inf", 3))
        return fv_parse_real(cursor, value);
    *cursor += negative + 3;
    *value = negative ? -INFINITY : INFINITY;
    return true;
}

fv_ir_reals fv_ir_read_reals(fv_ir_layer *layer, const char *name)
{
    fv_ir_reals list = {0};
    const char *cursor = fv_xml_attribute(layer->data, name, "");
    while (*(cursor += strspn(cursor, ", "))) {
        if (list.count == FV_COUNT_OF(list.items) ||
            !parse_number(&cursor, &list.items[list.count++])) {
            reject(layer, name, "up to 128 numbers");
            return (fv_ir_reals){0};
        }
    }
    return list;
}

fv_shape fv_ir_ints(fv_ir_layer *layer, const char *name)
{
    fv_ir_reals numbers = fv_ir_read_reals(layer, name);
    fv_shape list = {0};
    for (int i = 0; i < numbers.count; i++) {
        double number = numbers.items[i];
        if (number == floor(number) && fabs(number) <= INT32_MAX)
            fv_ir_append(layer->emitter, &list, (int64_t)number);
        else
            reject(layer, name, "integers of 32 bits");
    }
    return list;
}

int64_t fv_ir_int(fv_ir_layer *layer, const char *name, int64_t otherwise)
{
    fv_shape list = fv_ir_ints(layer, name);
    if (list.rank > 1)
        reject(layer, name, "one integer");
    return list.rank == 1 ? list.dims[0] : otherwise;
}

double fv_ir_real(fv_ir_layer *layer, const char *name, double otherwise)
{
    fv_ir_reals list = fv_ir_read_reals(layer, name);
    if (list.count > 1)
        reject(layer, name, "one number");
    return list.count == 1 ? list.items[0] : otherwise;
}

int fv_ir_choice(fv_ir_layer *layer, const char *name, const char *const *choices)
{
    const char *word = fv_xml_attribute(layer->data, name, choices[0]);
    for (int i = 0; choices[i]; i++)
        if (fv_is_word(word, choices[i]))
            return i;
    fv_phrase what = {""};
    fv_phrase_append(&what, "%s=%.60s", name, word);
    fv_ir_refuse(layer, what.text);
    return 0;
}

bool fv_ir_flag(fv_ir_layer *layer, const char *name, bool otherwise)
{
    if (!fv_xml_attribute(layer->data, name, NULL))
        return otherwise;
    return FV_IR_CHOICE(layer, name, "false", "true", "0", "1") % 2;
}

static const fv_view *constant_input(fv_ir_layer *layer, size_t input)
{
    const fv_value *value = layer->inputs[input];
    if (value && !value->constant) {
        fv_phrase what = {""};
        fv_phrase_append(&what, "an input %zu that is not constant", input);
        fv_ir_refuse(layer, what.text);
    }
    return value && value->constant ? fv_tensor_view(value->constant) : NULL;
}

fv_shape fv_ir_constant_ints(fv_ir_layer *layer, size_t input)
{
    const fv_view *view = constant_input(layer, input);
    fv_shape list = {0};
    for (int64_t i = 0; view && i < fv_view_count(view) && !layer->emitter->status; i++)
        fv_ir_append(layer->emitter, &list, fv_load_integer(view, i));
    return list;
}

double fv_ir_constant_real(fv_ir_layer *layer, size_t input)
{
    const fv_view *view = constant_input(layer, input);
    if (view && fv_view_count(view) == 1)
        return fv_load_real(view, 0);
    fv_ir_malformed(layer, "an input of one number");
    return 0;
}

int fv_ir_axis(fv_ir_layer *layer, int64_t axis)
{
    int rank = fv_ir_rank(layer, 0);
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    fv_phrase expected = {""};
    fv_phrase_append(&expected, "one of %d axes, found axis %lld", rank, (long long)axis);
    fv_ir_malformed(layer, expected.text);
    return 0;
}

fv_shape fv_ir_constant_axes(fv_ir_layer *layer, size_t input)
{
    fv_shape axes = fv_ir_constant_ints(layer, input);
    for (int i = 0; i < axes.rank; i++)
        axes.dims[i] = fv_ir_axis(layer, axes.dims[i]);
    return axes;
}

int fv_ir_constant_axis(fv_ir_layer *layer, size_t input)
{
    fv_shape axes = fv_ir_constant_axes(layer, input);
    if (axes.rank != 1)
        fv_ir_malformed(layer, "one axis");
    return (int)axes.dims[0];
}
