/* fv_quantize: the steps from a model and pictures to a file, and the report on them. */
#include "base/float_mode.h"
#include "base/memory.h"
#include "model/model.h"
#include "tools/quantize/inquiry.h"
#include "tools/quantize/race.h"
#include "tools/quantize/retreat.h"

/* The report comes first, so that its address is this one's. */
typedef struct findings {
    fv_quantize_report report;
    fv_arena arena;
} findings;

void fv_quantize_report_free(fv_quantize_report *report)
{
    if (report)
        fv_arena_clear(&((findings *)report)->arena);
    fv_free(report);
}

static fv_status appoint_judge(const fv_study *study, fv_judge *judge)
{
    *judge = (fv_judge){study, study->held_out, study->task};
    FV_TRY(fv_judge_learn(judge, study->model));
    if (fv_judge_has_answers(judge))
        return FV_OK;
    fv_log(FV_LOG_WARNING,
           "%s finds nothing in the %zu pictures that were held out, so the raw outputs are "
           "compared. Calibrate on pictures like those that it will meet",
           study->model->name, study->held_out.count);
    judge->task = FV_TASK_ANY;
    return fv_judge_learn(judge, study->model);
}

static uint64_t constant_bytes(const fv_graph *graph)
{
    uint64_t bytes = 0;
    for (size_t id = 0; id < graph->value_count; id++)
        if (graph->values[id]->constant && fv_value_is_used(graph->values[id]))
            bytes += fv_view_bytes(fv_tensor_view(graph->values[id]->constant));
    return bytes;
}

static fv_status describe_layers(const fv_draft *draft, const fv_retreat *retreat, findings *found)
{
    fv_quantize_report *report = &found->report;
    double all = (double)draft->multiply_adds;
    fv_float_layer *layers = fv_arena_allocate(&found->arena, retreat->float_count, sizeof *layers);
    if (!layers)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < retreat->float_count; i++) {
        layers[i].name = fv_arena_string(&found->arena, fv_node_label(retreat->order[i]->node));
        layers[i].share = (double)retreat->order[i]->multiply_adds / all;
        if (!layers[i].name)
            return FV_ERROR_MEMORY;
    }
    uint64_t quantised = 0;
    for (size_t i = 0; i < draft->layer_count; i++)
        quantised += draft->layers[i].is_integer ? draft->layers[i].multiply_adds : 0;
    report->quantised_share = (double)quantised / all;
    report->layer_count = draft->layer_count;
    report->float_layers = layers;
    report->float_layer_count = retreat->float_count;
    return FV_OK;
}

static fv_status choose_layers(fv_draft *draft, const fv_judge *judge, findings *found)
{
    const fv_study *study = draft->study;
    double max_loss =
        study->options.max_loss > 0 ? study->options.max_loss : fv_usual_max_loss(judge->task);
    fv_retreat retreat;
    FV_TRY(fv_retreat_until(draft, judge, max_loss, &retreat));
    found->report = (fv_quantize_report){
        .calibration_count = study->calibration.count,
        .held_out_count = study->held_out.count,
        .task = judge->task,
        .loss = retreat.loss.lost / retreat.loss.weight,
        .max_loss = max_loss,
        .same_first_class = (double)retreat.loss.same_first_class / (double)study->held_out.count,
        .float_bytes = constant_bytes(study->model->graph),
    };
    return describe_layers(draft, &retreat, found);
}

/* Guesses are stored too: the ranges hold only for the preprocessing that they were found with. */
static fv_status store_recipe(const fv_study *study, fv_recipe *stored)
{
    FV_TRY(fv_recipe_merge(stored, study->recipe));
    for (fv_key key = 0; key < FV_KEY_COUNT; key++) {
        const char *origin = stored->settings[key].origin;
        if (origin && !strcmp(origin, "default"))
            stored->settings[key] = (fv_setting){0};
    }
    return FV_OK;
}

static fv_status write_draft(const fv_draft *draft, const char *path, fv_quantize_report *report)
{
    fv_model *model;
    FV_TRY(fv_assemble(draft, NULL, 0, &model));
    fv_model_write_report *written = NULL;
    fv_status status = store_recipe(draft->study, model->recipe);
    if (!status)
        status = fv_model_write(model, path, NULL, &written);
    if (!status && written->custom_operator_count)
        fv_log(FV_LOG_WARNING, "only Fovea will run %s: standard ONNX lacks %s", path,
               written->custom_operators[0]);
    report->file_bytes = status ? 0 : written->file_bytes;
    fv_model_write_report_free(written);
    fv_model_free(model);
    return status;
}

static fv_status make_file(const fv_study *study, const char *path, findings *found)
{
    fv_draft draft;
    fv_judge judge = {0};
    fv_status status = fv_draft_create(&draft, study);
    if (!status)
        status = appoint_judge(study, &judge);
    if (!status)
        status = fv_calibrate(&draft);
    if (!status)
        status = fv_choose_ranges(&draft);
    if (!status)
        status = choose_layers(&draft, &judge, found);
    if (!status)
        status = write_draft(&draft, path, &found->report);
    fv_arena_clear(&judge.arena);
    fv_draft_clear(&draft);
    return status;
}

fv_status fv_quantize(const fv_model *model, const fv_sources *pictures, const char *path,
                      const fv_quantize_options *options, fv_quantize_report **report)
{
    *report = NULL;
    findings *found = fv_allocate(1, sizeof *found);
    if (!found)
        return FV_ERROR_MEMORY;
    fv_float_mode mode = fv_float_mode_enter();
    fv_study study;
    fv_status status = fv_study_open(&study, model, pictures, options);
    if (!status)
        status = make_file(&study, path, found);
    if (!status)
        status = fv_race(&study, path, &found->report);
    fv_study_clear(&study);
    fv_float_mode_set(mode);

    if (!status) {
        *report = &found->report;
        return FV_OK;
    }
    fv_quantize_report_free(&found->report);
    if (!strstr(fv_last_error(), model->name))
        fv_error_prefix("%s", model->name);
    return status;
}
