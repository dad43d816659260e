/* Einsum: sums of products, over axes that an equation names by letters. */
#include "ops/einsum.h"

#include "base/checked.h"
#include "ops/operands.h"

#include <inttypes.h>

enum { MOST_LOOPS = 2 * FV_MAX_RANK };

/* A loop for each label: first the output's, and then at least one to sum over. */
typedef struct nest {
    fv_shape output, summed;
    int64_t strides[FV_EINSUM_OPERANDS][MOST_LOOPS];
} nest;

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static fv_status append(fv_term *to, int label)
{
    if (to->rank == FV_MAX_RANK)
        return FV_FAIL(FV_ERROR_LIMIT, "a term has more than %d axes", FV_MAX_RANK);
    to->labels[to->rank++] = label;
    return FV_OK;
}

static fv_status append_ellipsis(fv_term *to, int rank)
{
    while (rank-- > 0)
        FV_TRY(append(to, rank));
    return FV_OK;
}

static int count_letters(const char *text, size_t length)
{
    int count = 0;
    for (size_t i = 0; i < length; i++)
        count += is_letter(text[i]);
    return count;
}

static fv_status parse_term(const char *text, size_t length, int ellipsis_rank, fv_term *parsed)
{
    bool has_ellipsis = false;
    for (size_t i = 0; i < length; i++) {
        if (is_letter(text[i])) {
            FV_TRY(append(parsed, text[i]));
        } else if (!has_ellipsis && strncmp(text + i, "...", 3) == 0) {
            FV_TRY(append_ellipsis(parsed, ellipsis_rank));
            has_ellipsis = true;
            i += 2;
        } else if (text[i] != ' ') {
            return FV_FAIL(FV_ERROR_FORMAT, "expected a letter, found '%s'", text + i);
        }
    }
    return FV_OK;
}

static fv_status parse_input(const char *text, size_t length, const fv_shape *shape, fv_term *input,
                             fv_equation *parsed)
{
    int ellipsis_rank = shape->rank - count_letters(text, length);
    FV_TRY(parse_term(text, length, ellipsis_rank, input));
    if (input->rank != shape->rank)
        return FV_FAIL(FV_ERROR_SHAPE, "'%.*s' does not suit the shape %s", (int)length, text,
                       fv_shape_text(shape).text);
    parsed->ellipsis_rank = (int)fv_max(parsed->ellipsis_rank, ellipsis_rank);
    for (int axis = 0; axis < shape->rank; axis++) {
        int label = input->labels[axis];
        int64_t *known = &parsed->lengths[label], found = shape->dims[axis];
        if (!parsed->uses[label]++ || *known == 1)
            *known = found;
        else if (found != *known && found != 1)
            return FV_FAIL(FV_ERROR_SHAPE,
                           "'%.*s': expected %" PRId64 " on axis %d, found the shape %s",
                           (int)length, text, *known, axis, fv_shape_text(shape).text);
    }
    return FV_OK;
}

fv_status fv_equation_parse(const char *text, const fv_view *inputs, size_t count,
                            fv_equation *parsed)
{
    *parsed = (fv_equation){0};
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(text, ",-");
        bool is_last = i + 1 == count;
        if ((text[length] == ',') == is_last)
            return FV_FAIL(FV_ERROR_FORMAT, "expected a term for each of %zu inputs", count);
        FV_TRY(parse_input(text, length, &inputs[i].shape, &parsed->inputs[i], parsed));
        text += length + !is_last;
    }
    if (*text) {
        text += strncmp(text, "->", 2) == 0 ? 2 : 0;
        return parse_term(text, strlen(text), parsed->ellipsis_rank, &parsed->output);
    }
    FV_TRY(append_ellipsis(&parsed->output, parsed->ellipsis_rank));
    for (int label = 'A'; label <= 'z'; label++)
        if (parsed->uses[label] == 1)
            FV_TRY(append(&parsed->output, label));
    return FV_OK;
}

/* Takes a label out of the equation, and gives it the next loop. */
static void add_loop(const fv_call *call, fv_equation *parsed, int label, fv_shape *part,
                     nest *loops)
{
    int loop = loops->output.rank + loops->summed.rank;
    part->dims[part->rank++] = parsed->lengths[label];
    parsed->uses[label] = 0;
    for (size_t i = 0; i < call->input_count; i++) {
        const fv_view *input = &call->inputs[i];
        for (int axis = 0; axis < input->shape.rank; axis++)
            if (parsed->inputs[i].labels[axis] == label && input->shape.dims[axis] > 1)
                loops->strides[i][loop] += input->strides[axis];
    }
}

static fv_status make_nest(const fv_call *call, const char *text, nest *loops)
{
    fv_equation parsed;
    FV_TRY(fv_equation_parse(text, call->inputs, call->input_count, &parsed));
    for (int axis = 0; axis < parsed.output.rank; axis++) {
        int label = parsed.output.labels[axis];
        if (!parsed.uses[label])
            return FV_FAIL(FV_ERROR_FORMAT, "the output's '%c' is repeated or in no input", label);
        add_loop(call, &parsed, label, &loops->output, loops);
    }
    for (int label = 0; label < FV_EINSUM_LABELS; label++) {
        if (!parsed.uses[label])
            continue;
        if (loops->summed.rank == FV_MAX_RANK)
            return FV_FAIL(FV_ERROR_LIMIT, "it sums over more than %d axes", FV_MAX_RANK);
        add_loop(call, &parsed, label, &loops->summed, loops);
    }
    if (loops->summed.rank == 0)
        loops->summed = FV_SHAPE(1);
    return fv_shape_check(&loops->summed);
}

static fv_status read_nest(const fv_call *call, nest *loops)
{
    const char *text = fv_node_string(call->node, "equation", "");
    *loops = (nest){0};
    fv_status status = make_nest(call, text, loops);
    if (status)
        fv_error_prefix("equation '%s'", text);
    return status;
}

static fv_status infer_einsum(fv_call *call)
{
    for (size_t i = 0; i < call->input_count; i++)
        if (!fv_call_input(call, i))
            return FV_FAIL(FV_ERROR_FORMAT, "input %zu is missing", i);
    nest loops;
    FV_TRY(read_nest(call, &loops));
    fv_set_output(call, 0, call->inputs[0].type, &loops.output);
    return fv_expect_one_type(call, FV_TYPES_NUMBER);
}

/* Only the one that suits the type is used. */
typedef struct total {
    double real;
    uint64_t integer;
} total;

/* Runs the innermost loop, with the others at `index`. */
static void add_products(const fv_call *call, const nest *loops, const int64_t *index, total *sum)
{
    int last = loops->output.rank + loops->summed.rank - 1;
    int64_t firsts[FV_EINSUM_OPERANDS] = {0}, length = loops->summed.dims[loops->summed.rank - 1];
    for (size_t i = 0; i < call->input_count; i++)
        for (int loop = 0; loop < last; loop++)
            firsts[i] += index[loop] * loops->strides[i][loop];
    bool is_real = fv_type_is_float(call->inputs[0].type);
    for (int64_t k = 0; k < length; k++) {
        total product = {1, 1};
        for (size_t i = 0; i < call->input_count; i++) {
            int64_t offset = firsts[i] + k * loops->strides[i][last];
            if (is_real)
                product.real *= fv_load_real(&call->inputs[i], offset);
            else
                product.integer *= (uint64_t)fv_load_integer(&call->inputs[i], offset);
        }
        sum->real += product.real;
        sum->integer += product.integer;
    }
}

static fv_status run_einsum(const fv_call *call)
{
    nest loops;
    FV_TRY(read_nest(call, &loops));
    fv_shape outer = loops.summed;
    outer.rank--;
    /* Beside an empty axis, the others may be of any length. */
    int64_t lines = fv_shape_count(&loops.summed) ? fv_shape_count(&outer) : 0;
    int64_t index[MOST_LOOPS] = {0}, target = 0;
    do {
        total sum = {0};
        for (int64_t left = lines; left > 0; left--) {
            add_products(call, &loops, index, &sum);
            fv_shape_next(&outer, index + loops.output.rank);
        }
        if (fv_type_is_float(call->outputs[0].type))
            fv_store_real(call->outputs, target++, sum.real);
        else
            fv_store_integer(call->outputs, target++, (int64_t)sum.integer);
    } while (fv_shape_next(&loops.output, index));
    return FV_OK;
}

static uint64_t count_multiply_adds(const fv_call *call)
{
    nest loops;
    if (read_nest(call, &loops))
        return 0;
    uint64_t terms = (uint64_t)fv_shape_count(&loops.summed) * (call->input_count - 1), count;
    return FV_MULTIPLY(fv_shape_count(&loops.output), terms, &count) ? count : UINT64_MAX;
}

static const fv_attribute_rule attributes[] = {{"equation", FV_ATTRIBUTE_STRING, true}, {0}};

const fv_operator fv_einsum_operators[] = {
    {"Einsum", 1, FV_EINSUM_OPERANDS, 1, 1, attributes, .infer = infer_einsum, .run = run_einsum,
     .multiply_adds = count_multiply_adds},
    {0},
};
