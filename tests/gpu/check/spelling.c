/* From a line of text to a model, in each setting. */
#include "spelling.h"

#include "base/checked.h"
#include "cases.h"
#include "fills.h"
#include "model/model.h"
#include "ops/cast.h"
#include "setting.h"
#include "tally.h"
#include "tensor/element.h"
#include "trial.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_WORDS = 16, MOST_NUMBERS = 16 };

typedef struct numbers {
    double items[MOST_NUMBERS];
    int count;
} numbers;

typedef struct builder {
    const setting *around;
    fv_model *model;
    fv_emitter net;
} builder;

/* Whatever lies between the numbers is passed over. */
static numbers numbers_in(const char *text)
{
    numbers found = {0};
    while (*text && found.count < MOST_NUMBERS) {
        if (fv_parse_real(&text, &found.items[found.count]))
            found.count++;
        else
            text++;
    }
    return found;
}

static fv_shape integers_in(const char *text)
{
    numbers found = numbers_in(text);
    fv_shape list = {(int)fv_min(found.count, FV_MAX_RANK)};
    for (int i = 0; i < list.rank; i++)
        list.dims[i] = (int64_t)found.items[i];
    return list;
}

static fv_value *add_listed(builder *self, fv_type type, const char *text)
{
    numbers listed = numbers_in(text);
    if (!type)
        type = strchr(text, '.') ? FV_TYPE_F32 : FV_TYPE_I64;
    fv_value *value =
        fv_emit_data(&self->net, type, *text == '[' ? FV_SHAPE(listed.count) : (fv_shape){0}, NULL);
    for (int i = 0; value && i < listed.count; i++)
        fv_store_real(fv_tensor_view(value->constant), i, listed.items[i]);
    return value;
}

static fv_value *add_operand(builder *self, char *word)
{
    fv_type type = FV_TYPE_UNKNOWN;
    const char *fill = "input";
    bool constant = false;
    while (strchr(word, ':')) {
        const char *prefix = strsep(&word, ":");
        if (strcmp(prefix, "const") == 0)
            constant = true;
        else if (fv_type_from_name(prefix))
            type = fv_type_from_name(prefix);
        else
            fill = prefix;
    }
    if (*word == '-')
        return NULL;
    if (*word == '[' || *word == '(')
        return add_listed(self, type, word);
    type = type ? type : FV_TYPE_F32;
    if (!constant)
        return setting_input(self->around, self->model, &self->net, fill, type, integers_in(word));
    fv_value *value = fv_emit_data(&self->net, type, integers_in(word), NULL);
    if (value)
        fill_by_name(value->constant, fill, 1000 + value->id, self->around->precision);
    return value;
}

static void set_attribute(fv_emitter *net, char *word)
{
    const char *name = strsep(&word, "=");
    if (*word == '[')
        fv_emit_ints(net, name, integers_in(word));
    else if (fv_type_from_name(word))
        fv_emit_int(net, name, fv_type_to_onnx(fv_type_from_name(word)));
    else if (!strchr("-0123456789", *word))
        fv_emit_string(net, name, word);
    else if (strchr(word, '.'))
        fv_emit_float(net, name, (float)numbers_in(word).items[0]);
    else
        fv_emit_int(net, name, integers_in(word).dims[0]);
}

static fv_value *add_node(builder *self, fv_phrase line)
{
    char *rest = line.text, *word;
    const char *operator_name = strsep(&rest, " ");
    fv_value *inputs[MOST_WORDS];
    size_t count = 0;
    while ((word = strsep(&rest, " ")) && !strchr(word, '=') && count < MOST_WORDS)
        inputs[count++] = add_operand(self, word);
    self->net.name = CASE_NODE;
    fv_value *output = fv_emit_node(&self->net, operator_name, inputs, count, 1);
    self->net.name = NULL;
    for (; word; word = strsep(&rest, " "))
        set_attribute(&self->net, word);
    return output;
}

/* `result` is the node's output, if that is known and f32. */
static fv_status build(const fv_phrase *line, const setting *around, const fv_shape *result,
                       fv_model **model)
{
    FV_TRY(fv_model_create("case", model));
    builder self = {around, *model, {(*model)->graph}};
    fv_value *neighbours[2] = {NULL};
    for (size_t i = 0; result && i < FV_COUNT_OF(neighbours); i++)
        neighbours[i] = setting_neighbour(around, *model, &self.net, *result);
    fv_value *output = add_node(&self, *line);
    if (result)
        output = setting_output(around, &self.net, output, result->rank, neighbours);
    FV_TRY(self.net.status);
    return fv_model_add_output(*model, "output", output);
}

/* The node alone shows what its output is, which the setting has to know beforehand. */
static fv_status find_output(const fv_phrase *line, fv_type *type, fv_shape *shape)
{
    fv_model *alone = NULL;
    fv_status status = build(line, &(setting){0}, NULL, &alone);
    if (!status) {
        const fv_port *port = fv_model_output(alone, 0);
        *type = port->type;
        status = fv_port_shape(port->dims, port->rank, shape);
    }
    fv_model_free(alone);
    return status;
}

static bool is_of(const fv_phrase *line, const char *operator_name)
{
    size_t length = strlen(operator_name);
    return strncmp(line->text, operator_name, length) == 0 && line->text[length] == ' ';
}

/* A deformable convolution stores its samples too, and a sum of four inputs each partial sum. */
static int roundings_of(const fv_phrase *line)
{
    if (is_of(line, "DeformConv"))
        return 2;
    return is_of(line, "Sum") ? 3 : 1;
}

static fv_status check_in_setting(const char *kernel, const fv_phrase *line, const setting *around)
{
    fv_type type;
    fv_shape shape;
    FV_TRY(find_output(line, &type, &shape));
    bool is_real = type == FV_TYPE_F32;
    trial how = {around->precision, is_real ? roundings_of(line) : 0, kernel,
                 is_real && around->precision == FV_PRECISION_F16};
    fv_model *model = NULL;
    fv_status status = build(line, around, is_real ? &shape : NULL, &model);
    if (!status)
        status = trial_run(&how, model);
    fv_model_free(model);
    return status;
}

void check_node(const char *kernel, const char *format, ...)
{
    fv_phrase line;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);

    /* Slices are in the layout that the kernel wants, so that the planner copies none. */
    static const int64_t margins[] = {1, 4, 2, 4}, steps[] = {1, 2, -1};
    bool wants_rows = is_of(&line, "MatMul") || is_of(&line, "fovea.FusedDense");
    for (uint32_t i = 0, turn = turn_of(line.text); i < 4; i++) {
        setting around = {i < 2 ? FV_PRECISION_F32 : FV_PRECISION_F16};
        if (i % 2)
            around = (setting){around.precision, !wants_rows, margins[(turn + i / 2) % 4],
                               steps[(turn + i) % 3]};
        if (case_begin("%s (%s)", line.text, setting_text(&around).text))
            case_end(check_in_setting(kernel, &line, &around));
    }
}
