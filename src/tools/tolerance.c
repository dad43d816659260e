/* How far two right runs of a model may be apart. */
#include "fovea/tools.h"
#include "graph/operator.h"
#include "model/model.h"
#include "vision/head.h"
#include "vision/maps/clues.h"

/* Deep networks with seeded weights amplify rounding. */
typedef enum precision { SINGLE, SEEDED, HALF, QUANTISED } precision;
static const double tolerances[] = {1e-4, 2e-3, 1e-2, FV_TOLERANCE_TOP_ANSWERS};

static precision coarser(precision a, precision b)
{
    return a > b ? a : b;
}

static precision precision_of(const fv_graph *graph)
{
    precision found = SINGLE;
    for (size_t id = 0; id < graph->value_count; id++)
        if (graph->values[id]->type == FV_TYPE_F16 || graph->values[id]->type == FV_TYPE_BF16)
            found = HALF;
    for (const fv_node *node = graph->first; node; node = node->next) {
        if (fv_node_is_quantised(node))
            return QUANTISED;
        for (size_t i = 0; i < node->attribute_count; i++)
            if (node->attributes[i].kind == FV_ATTRIBUTE_GRAPH)
                found = coarser(found, precision_of(node->attributes[i].graph));
    }
    return found;
}

double fv_default_tolerance(const fv_model *model, const fv_model *other, bool seeded_weights)
{
    precision found = coarser(precision_of(model->graph), seeded_weights ? SEEDED : SINGLE);
    if (other)
        found = coarser(found, precision_of(other->graph));
    return found == QUANTISED && fv_model_task(model) == FV_TASK_EMBED ? FV_TOLERANCE_COSINE
                                                                       : tolerances[found];
}

double fv_engine_tolerance(const fv_engine *engine, double of_models)
{
    bool rounds = fv_engine_precision(engine) == FV_PRECISION_F16;
    return rounds && of_models >= 0 && of_models < tolerances[HALF] ? tolerances[HALF] : of_models;
}
