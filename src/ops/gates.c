/* The activation functions of recurrent operators. */
#include "ops/gates.h"

#include "base/text.h"
#include "simd/scalar_math.h"

#include <math.h>
#include <string.h>

static double affine(double x, double alpha, double beta)
{
    return alpha * x + beta;
}

static double elu(double x, double alpha, double beta)
{
    (void)beta;
    return x < 0 ? alpha * fv_expm1(x) : x;
}

static double hard_sigmoid(double x, double alpha, double beta)
{
    return fmin(fmax(alpha * x + beta, 0), 1);
}

static double leaky_relu(double x, double alpha, double beta)
{
    (void)beta;
    return x < 0 ? alpha * x : x;
}

static double scaled_tanh(double x, double alpha, double beta)
{
    return alpha * fv_tanh(beta * x);
}

static double sigmoid(double x, double alpha, double beta)
{
    return alpha / (1 + fv_exp(-beta * x));
}

static double softplus(double x, double alpha, double beta)
{
    (void)alpha, (void)beta;
    return fmax(x, 0) + fv_log1p(fv_exp(-fabs(x)));
}

static double softsign(double x, double alpha, double beta)
{
    (void)alpha, (void)beta;
    return x / (1 + fabs(x));
}

static double thresholded_relu(double x, double alpha, double beta)
{
    (void)beta;
    return x <= alpha ? 0 : x;
}

static const struct named_function {
    const char *name;
    int parameters; /* that the node may set: alpha, or alpha and beta */
    fv_gate_function function;
} named_functions[] = {
    {"Affine", 2, {affine, 1, 0}},
    {"Elu", 1, {elu, 1}},
    {"HardSigmoid", 2, {hard_sigmoid, 0.2F, 0.5}},
    {"LeakyRelu", 1, {leaky_relu, 0.01F}},
    {"Relu", 0, {thresholded_relu, 0}},
    {"ScaledTanh", 2, {scaled_tanh, 1, 1}},
    {"Sigmoid", 0, {sigmoid, 1, 1}},
    {"Softplus", 0, {softplus}},
    {"Softsign", 0, {softsign}},
    {"Tanh", 0, {scaled_tanh, 1, 1}},
    {"ThresholdedRelu", 1, {thresholded_relu, 1}},
};

/* Exporters differ in how they capitalise these names. */
static const struct named_function *find_function(const char *name)
{
    for (size_t i = 0; i < FV_COUNT_OF(named_functions); i++)
        if (fv_is_word(named_functions[i].name, name))
            return &named_functions[i];
    return NULL;
}

/* Only the functions that have a parameter take one from its list. */
static void take_parameter(const fv_node *node, const char *name, size_t *taken, double *parameter)
{
    const fv_attribute *list = fv_node_attribute(node, name);
    if (list && *taken < list->count)
        *parameter = list->floats[(*taken)++];
}

fv_status fv_read_gate_functions(const fv_node *node, const char *const *defaults, size_t count,
                                 size_t directions, fv_gate_function *functions)
{
    /* RNN's default lists both directions, and files repeat that for one. */
    const fv_attribute *names = fv_node_attribute(node, "activations");
    if (names && names->count != count * directions && names->count != count * 2)
        return FV_FAIL(FV_ERROR_FORMAT, "activations: expected %zu names, found %zu",
                       count * directions, names->count);
    size_t alphas = 0, betas = 0;
    for (size_t i = 0; i < count * directions; i++) {
        const char *name = names ? names->strings[i] : defaults[i % count];
        const struct named_function *found = find_function(name);
        if (!found)
            return FV_FAIL(FV_ERROR_UNSUPPORTED, "the activation '%s' is not implemented", name);
        functions[i] = found->function;
        if (found->parameters > 0)
            take_parameter(node, "activation_alpha", &alphas, &functions[i].alpha);
        if (found->parameters > 1)
            take_parameter(node, "activation_beta", &betas, &functions[i].beta);
    }
    return FV_OK;
}
