/* The kinds of seeded numbers. Each is made from one between -1 and 1. */
#include "fills.h"

#include "cases.h"
#include "tensor/element.h"
#include "tensor/tensor.h"

#include <math.h>

typedef double number_maker(double unit);

static double ordinary(double unit)
{
    return 2 * unit;
}

static double positive(double unit)
{
    return 1.125 + 0.875 * unit;
}

static double few(double unit)
{
    return trunc(3 * unit);
}

static double wide(double unit)
{
    return 100 * unit * fabs(unit);
}

/* Rare enough that most short lines and windows have none. */
static double special(double unit)
{
    static const double numbers[] = {NAN, INFINITY, -INFINITY, 0, -0.0};
    size_t choice = (size_t)(fabs(unit) * 1e6) % 100;
    return choice < FV_COUNT_OF(numbers) ? numbers[choice] : ordinary(unit);
}

static number_maker *maker_for(const char *name)
{
    static const struct {
        const char *name;
        number_maker *make;
    } kinds[] = {{"positive", positive}, {"few", few}, {"wide", wide}, {"special", special}};
    for (size_t i = 0; i < FV_COUNT_OF(kinds); i++)
        if (strncmp(name, kinds[i].name, strlen(kinds[i].name)) == 0)
            return kinds[i].make;
    return ordinary;
}

void fill_by_name(fv_tensor *tensor, const char *name, uint64_t seed, fv_precision precision)
{
    const fv_view *view = fv_tensor_view(tensor);
    number_maker *make = maker_for(name);
    bool spans = make == ordinary && !fv_type_is_float(view->type);
    for (int64_t i = 0, count = fv_view_count(view); i < count; i++) {
        double unit = next_seeded(&seed), number = make(unit);
        if (precision == FV_PRECISION_F16)
            number = fv_f16_to_float(fv_f16_from_double(number));
        if (spans && view->type == FV_TYPE_BOOL)
            fv_store_integer(view, i, unit > 0);
        else if (spans)
            fv_store_integer(view, i, (int64_t)seed >> (64 - fv_type_bits(view->type)));
        else
            fv_store_real(view, i, number);
    }
}
