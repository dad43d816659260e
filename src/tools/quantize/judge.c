/* Asks a model about each of a judge's pictures, through its head or for its raw outputs. */
#include "tools/quantize/judge.h"

#include "base/checked.h"
#include "tensor/element.h"
#include "tensor/tensor.h"
#include "vision/results.h"

enum { LONGEST_EXCERPT = 1 << 14, CLASSES_KEPT = 20 };

/* One of these is set. */
typedef struct witness {
    fv_predictor *predictor;
    fv_network network;
} witness;

static float confidence_of(const fv_judge *judge)
{
    return (float)judge->study->recipe->settings[FV_KEY_CONFIDENCE].numbers[0];
}

/* A box whose score slips just under the threshold is ranked lower, as in AP, rather than lost.
 * A classifier must name a class however unsure it is. */
static fv_status open_predictor(const fv_judge *judge, const fv_model *model, fv_recipe *recipe,
                                fv_predictor **predictor)
{
    FV_TRY(fv_recipe_merge(recipe, judge->study->recipe));
    for (fv_key key = 0; key < FV_KEY_COUNT; key++)
        recipe->settings[key].origin = fv_model_name(model); /* its guesses have been reported */
    if (judge->task == FV_TASK_DETECT)
        recipe->settings[FV_KEY_CONFIDENCE].numbers[0] /= 2;
    if (judge->task == FV_TASK_CLASSIFY)
        recipe->settings[FV_KEY_CONFIDENCE] = (fv_setting){0};
    fv_predictor_options options;
    fv_predictor_options_init(&options, sizeof options);
    options.recipe = recipe;
    options.engine = &judge->study->engine;
    options.max_results = judge->task == FV_TASK_CLASSIFY ? CLASSES_KEPT : 0;
    return fv_predictor_create(model, &options, predictor);
}

static fv_status open_witness(const fv_judge *judge, const fv_model *model, witness *asked)
{
    if (judge->task == FV_TASK_ANY)
        return fv_study_compile(judge->study, model, &asked->network);
    fv_recipe *recipe;
    FV_TRY(fv_recipe_create(&recipe));
    fv_status status = open_predictor(judge, model, recipe, &asked->predictor);
    fv_recipe_free(recipe);
    return status;
}

static fv_status take_excerpts(const fv_view *views, size_t count, fv_arena *arena,
                               fv_verdict *verdict)
{
    verdict->excerpts = fv_arena_allocate(arena, count, sizeof *verdict->excerpts);
    if (!verdict->excerpts)
        return FV_ERROR_MEMORY;
    verdict->excerpt_count = count;
    for (size_t i = 0; i < count; i++) {
        int64_t whole = fv_view_count(&views[i]), kept = fv_min(whole, LONGEST_EXCERPT);
        float *numbers = fv_arena_allocate(arena, (size_t)kept, sizeof *numbers);
        if (!numbers)
            return FV_ERROR_MEMORY;
        for (int64_t n = 0; n < kept; n++)
            numbers[n] = (float)fv_load_real(
                &views[i], kept < whole ? fv_sample_place((uint64_t)n, whole) : n);
        verdict->excerpts[i] = (fv_excerpt){numbers, (size_t)kept};
    }
    return FV_OK;
}

static fv_status ask(const fv_judge *judge, witness *asked, const char *path, fv_arena *arena,
                     fv_verdict *verdict)
{
    if (!asked->predictor) {
        FV_TRY(fv_study_run(judge->study, &asked->network, path));
        return take_excerpts(asked->network.outputs, asked->network.output_count, arena, verdict);
    }
    fv_results *results;
    FV_TRY(fv_predictor_run_file(asked->predictor, path, &results));
    if (!results->tensor) {
        verdict->results = results;
        return fv_arena_keep_results(arena, results);
    }
    fv_status status = take_excerpts(fv_tensor_view(results->tensor), 1, arena, verdict);
    fv_results_free(results);
    return status;
}

static fv_status ask_all(const fv_judge *judge, const fv_model *model, fv_arena *arena,
                         fv_verdict **verdicts)
{
    *verdicts = fv_arena_allocate(arena, judge->paths.count, sizeof **verdicts);
    if (!*verdicts)
        return FV_ERROR_MEMORY;
    witness asked = {0};
    fv_status status = open_witness(judge, model, &asked);
    for (size_t i = 0; !status && i < judge->paths.count; i++) {
        status = ask(judge, &asked, judge->paths.items[i], arena, &(*verdicts)[i]);
        if (!status && judge->paths.items == judge->study->held_out.items)
            status = fv_study_progress(judge->study, "judging", i + 1, judge->paths.count);
    }
    fv_predictor_free(asked.predictor);
    fv_network_clear(&asked.network);
    return status;
}

fv_status fv_judge_learn(fv_judge *judge, const fv_model *model)
{
    fv_arena_clear(&judge->arena);
    return ask_all(judge, model, &judge->arena, &judge->expected);
}

bool fv_judge_has_answers(const fv_judge *judge)
{
    for (size_t i = 0; i < judge->paths.count; i++) {
        const fv_results *results = judge->expected[i].results;
        if (!results || (results->count && (judge->task != FV_TASK_DETECT ||
                                            results->detections[0].score >= confidence_of(judge))))
            return true;
    }
    return false;
}

fv_status fv_judge_score(const fv_judge *judge, const fv_model *model, fv_loss *loss)
{
    *loss = (fv_loss){0};
    fv_arena arena = {0};
    fv_verdict *found;
    fv_status status = ask_all(judge, model, &arena, &found);
    for (size_t i = 0; !status && i < judge->paths.count; i++)
        status =
            fv_loss_add(loss, judge->task, confidence_of(judge), &judge->expected[i], &found[i]);
    fv_arena_clear(&arena);
    return status;
}
