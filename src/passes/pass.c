/* The passes' names and their order. */
#include "passes/pass.h"

#include "fovea/engine.h"

#include <string.h>

static const struct {
    const char *name;
    unsigned bit;
    fv_status (*run)(fv_graph *graph);
} passes[] = {
    {"dequantise", FV_PASS_DEQUANTISE, NULL},
    {"softmaxes", FV_PASS_SOFTMAXES, fv_join_softmaxes},
    {"widen", FV_PASS_WIDEN, fv_widen}, /* before folding narrows its weights again */
    {"fold", FV_PASS_FOLD, fv_fold},
    {"transposes", FV_PASS_TRANSPOSES, fv_cancel_transposes},
    {"simplify", FV_PASS_SIMPLIFY, fv_simplify},
    {"lower", FV_PASS_LOWER, fv_lower},
    {"attention", FV_PASS_ATTENTION, fv_spell_attention},
    {"layer-norms", FV_PASS_LAYER_NORMS, fv_join_layer_norms},
    {"clamps", FV_PASS_CLAMPS, fv_join_clamps},
    {"activations", FV_PASS_ACTIVATIONS, fv_join_activations},
    {"levels", FV_PASS_LEVELS, fv_move_levels},
    {"fuse", FV_PASS_FUSE, fv_fuse},
    {"integers", FV_PASS_INTEGERS, fv_make_integers},
    {"concats", FV_PASS_CONCATS, fv_nest_concats},
    {"views", FV_PASS_VIEWS, NULL},
    {"chains", FV_PASS_CHAINS, NULL},
};

const char *fv_pass_name(size_t index)
{
    return index < FV_COUNT_OF(passes) ? passes[index].name : NULL;
}

static fv_status parse_one(const char *name, unsigned *skipped)
{
    fv_phrase known = {"all"};
    unsigned bits = strcmp(name, "all") == 0 ? FV_PASS_ALL : 0;
    for (size_t i = 0; i < FV_COUNT_OF(passes); i++) {
        bits |= strcmp(name, passes[i].name) == 0 ? passes[i].bit : 0;
        fv_phrase_append(&known, ", %s", passes[i].name);
    }
    if (!bits)
        return FV_FAIL(FV_ERROR_NOT_FOUND, "there is no pass '%s'; there are: %s", name,
                       known.text);
    *skipped |= bits;
    return FV_OK;
}

fv_status fv_passes_parse(const char *names, unsigned *skipped)
{
    *skipped = 0;
    for (fv_phrase name; fv_parse_word(&names, &name);)
        FV_TRY(parse_one(name.text, skipped));
    return FV_OK;
}

fv_status fv_passes_run_general(fv_graph *graph, unsigned skipped)
{
    /* Folding would make f32 copies of the weights that are behind Casts. */
    if (!(skipped & FV_PASS_WIDEN))
        FV_TRY(fv_widen_weights(graph));
    fv_prune(graph);
    if (!(skipped & FV_PASS_FOLD))
        FV_TRY(fv_fold(graph));
    if (!(skipped & FV_PASS_DEQUANTISE))
        FV_TRY(fv_dequantise(graph, !(skipped & (FV_PASS_FUSE | FV_PASS_INTEGERS))));
    /* Those that only folding has made constant. */
    if (!(skipped & FV_PASS_WIDEN))
        FV_TRY(fv_widen_weights(graph));
    fv_prune(graph);
    return FV_OK;
}

fv_status fv_passes_run_specialised(fv_graph *graph, unsigned skipped)
{
    FV_TRY(fv_specialise(graph));
    for (size_t i = 0; i < FV_COUNT_OF(passes); i++) {
        fv_prune(graph);
        if (passes[i].run && !(skipped & passes[i].bit))
            FV_TRY(passes[i].run(graph));
    }
    fv_prune(graph);
    return FV_OK;
}
