/* fv_model_write: the steps from a model to an ONNX file, and the report on them. */
#include "base/float_mode.h"
#include "base/memory.h"
#include "base/options.h"
#include "formats/onnx/export/export.h"
#include "formats/onnx/self_check.h"
#include "graph/clone.h"
#include "recipe/recipe.h"

#include <string.h>

/* Protobuf's readers refuse a longer message. */
enum { LARGEST_FILE = INT32_MAX };

/* The report comes first, so that its address is this one's. */
typedef struct findings {
    fv_model_write_report report;
    fv_onnx_needs needs;
    fv_arena arena;
} findings;

/* All that one write holds. */
typedef struct writing {
    fv_model *model; /* a copy, with the recipe to store */
    fv_graph *graph; /* as it is written */
    char *recipe;
    fv_proto_writer message;
    findings *found;
    fv_onnx_checker *checker; /* or NULL */
    const void *user;
} writing;

static const fv_model_write_options default_options = {.size = sizeof default_options};

void fv_model_write_options_init(fv_model_write_options *options, size_t size)
{
    fv_options_init(options, size, &default_options, sizeof default_options);
}

void fv_model_write_report_free(fv_model_write_report *report)
{
    if (report)
        fv_arena_clear(&((findings *)report)->arena);
    fv_free(report);
}

static fv_status note_custom_operator(findings *found, const char *name)
{
    fv_onnx_needs *needs = &found->needs;
    for (size_t i = 0; i < needs->custom_operator_count; i++)
        if (!strcmp(needs->custom_operators[i], name))
            return FV_OK;
    const char **names = fv_arena_extend(&found->arena, needs->custom_operators,
                                         needs->custom_operator_count, sizeof *names);
    name = fv_arena_string(&found->arena, name);
    if (!names || !name)
        return FV_ERROR_MEMORY;
    names[needs->custom_operator_count++] = name;
    needs->custom_operators = names;
    return FV_OK;
}

static fv_status note_needs(fv_graph *graph, void *user)
{
    findings *found = user;
    for (const fv_node *node = graph->first; node; node = node->next) {
        fv_phrase reason;
        int64_t opset = fv_onnx_node_opset(node, &reason);
        if (opset > found->needs.opset) {
            found->needs.opset = opset;
            found->needs.reason = reason;
        }
        found->needs.node_count++;
        if (strchr(node->op->name, '.'))
            FV_TRY(note_custom_operator(found, node->op->name));
    }
    return FV_OK;
}

/* Makes the graph for `opset` or, if that cannot hold it, for the oldest that can. */
static fv_status aim_at(writing *work, int64_t opset)
{
    fv_graph_free(work->graph);
    FV_TRY(fv_graph_clone(work->model->graph, &work->graph));
    FV_TRY(fv_onnx_spell(work->graph, opset));
    FV_TRY(fv_onnx_tidy(work->graph));
    FV_TRY(fv_onnx_separate_outputs(work->graph));
    fv_onnx_needs *needs = &work->found->needs;
    *needs = (fv_onnx_needs){opset, needs->reason};
    return fv_onnx_each_graph(work->graph, note_needs, work->found);
}

/* The model's ports may know dimensions, and their names, that the values do not. */
static void declare_output(fv_value *value, const fv_port *port)
{
    if (port->rank == FV_RANK_ANY)
        return;
    for (size_t axis = 0; axis < port->rank; axis++) {
        if (value->shape.rank != (int)port->rank || value->shape.dims[axis] < 0)
            value->shape.dims[axis] = port->dims[axis];
        value->dim_names[axis] = port->dim_names[axis];
    }
    value->shape.rank = (int)port->rank;
}

static void warn_of_unknown_rank(const char *role, const fv_value *value)
{
    if (value->shape.rank < 0)
        fv_log(FV_LOG_WARNING, "%s '%s' is of unknown rank: ONNX's checker will object", role,
               value->name);
}

static void declare_ports(const fv_graph *graph, const fv_model *model)
{
    for (size_t i = 0; i < graph->input_count; i++)
        warn_of_unknown_rank("input", graph->inputs[i]);
    for (size_t i = 0; i < graph->output_count; i++) {
        declare_output(graph->outputs[i].value, &model->outputs[i]);
        warn_of_unknown_rank("output", graph->outputs[i].value);
    }
}

static fv_status check_size(const fv_proto_writer *message)
{
    if (message->size > LARGEST_FILE)
        return FV_FAIL(FV_ERROR_LIMIT,
                       "it would take %s bytes, and an ONNX file holds under 2 GiB. Writing the "
                       "weights into a file of their own is not implemented",
                       fv_count_text(message->size).text);
    return FV_OK;
}

/* What a file declares of them, or a trial found, may be wrong, and nothing may be folded by it. */
static void forget_computed_sizes(const fv_graph *graph)
{
    for (const fv_node *node = graph->first; node; node = node->next)
        for (size_t i = 0; i < node->output_count; i++)
            for (int axis = 0; axis < node->outputs[i]->shape.rank; axis++)
                node->outputs[i]->shape.dims[axis] = FV_DIM_ANY;
}

static fv_status encode(writing *work, const fv_model *model, const fv_model_write_options *options)
{
    if (!model->graph->output_count)
        return FV_FAIL(FV_ERROR_FORMAT, "the model has no outputs");
    FV_TRY(fv_model_clone(model, &work->model));
    if (options->recipe)
        FV_TRY(fv_recipe_merge(work->model->recipe, options->recipe));
    FV_TRY(fv_recipe_to_json(work->model->recipe, &work->recipe));

    const fv_onnx_needs *needs = &work->found->needs;
    forget_computed_sizes(work->model->graph);
    FV_TRY(fv_onnx_tidy(work->model->graph));
    if (options->precision == FV_PRECISION_F16)
        FV_TRY(fv_onnx_halve(work->model->graph));
    FV_TRY(aim_at(work, FV_ONNX_OLDEST_WRITTEN));
    /* What the opset turns out to have need not be spelt out after all. */
    if (needs->opset > FV_ONNX_OLDEST_WRITTEN)
        FV_TRY(aim_at(work, needs->opset));
    FV_TRY(fv_onnx_downgrade(work->graph, needs->opset));
    FV_TRY(fv_onnx_assign_names(work->graph));
    declare_ports(work->graph, model);

    FV_TRY(fv_onnx_encode(work->graph, needs, work->recipe, &work->message));
    return check_size(&work->message);
}

/* The check is of the file as it will be read, since writing renames values and respells nodes. */
static fv_status add_self_check(writing *work)
{
    fv_tensor *bytes;
    FV_TRY(fv_tensor_create(FV_TYPE_U8, &(int64_t){(int64_t)work->message.size}, 1, &bytes));
    fv_proto_copy(&work->message, fv_tensor_data(bytes));
    fv_model *written = NULL;
    char *text = NULL;
    fv_status status = fv_model_read_memory(bytes, NULL, &written);
    if (!status) {
        written->name = work->model->name;
        status = work->checker(work->user, written, &text);
    }
    if (!status && text)
        status = fv_onnx_encode_metadata(FV_ONNX_SELF_CHECK_KEY, text, &work->message);
    fv_free(text);
    fv_model_free(written);
    fv_tensor_free(bytes);
    return status ? status : check_size(&work->message);
}

static fv_model_write_report *hand_over_report(writing *work)
{
    findings *found = work->found;
    const fv_onnx_needs *needs = &found->needs;
    found->report = (fv_model_write_report){
        .opset = needs->opset,
        .opset_reason = needs->opset > FV_ONNX_OLDEST_WRITTEN ? needs->reason.text : NULL,
        .node_count = needs->node_count,
        .file_bytes = work->message.size,
        .custom_operators = needs->custom_operators,
        .custom_operator_count = needs->custom_operator_count,
    };
    work->found = NULL;
    return &found->report;
}

fv_status fv_onnx_write(const fv_model *model, const char *path,
                        const fv_model_write_options *options, fv_onnx_checker *checker,
                        const void *user, fv_model_write_report **report)
{
    if (report)
        *report = NULL;
    if (!model || !path)
        return FV_FAIL(FV_ERROR_ARGUMENT, "fv_model_write: an argument is NULL");
    fv_model_write_options settings = default_options;
    FV_TRY(fv_options_read(&settings, sizeof settings, options));
    FV_TRY(fv_precision_check(settings.precision));
    writing work = {.found = fv_allocate(1, sizeof(findings)), .checker = checker, .user = user};
    if (!work.found)
        return FV_ERROR_MEMORY;

    fv_float_mode mode = fv_float_mode_enter();
    fv_status status = encode(&work, model, &settings);
    fv_float_mode_set(mode);
    if (status)
        fv_error_prefix("%s", model->name);
    if (!status && checker)
        status = add_self_check(&work);
    if (!status)
        status = fv_proto_save(&work.message, path);
    if (!status && report)
        *report = hand_over_report(&work);

    fv_model_write_report_free((fv_model_write_report *)work.found);
    fv_proto_writer_clear(&work.message);
    fv_free(work.recipe);
    fv_graph_free(work.graph);
    fv_model_free(work.model);
    return status;
}

fv_status fv_model_write(const fv_model *model, const char *path,
                         const fv_model_write_options *options, fv_model_write_report **report)
{
    FV_TRY(fv_onnx_write(model, path, options, NULL, NULL, report));
    if (model->self_check)
        fv_log(FV_LOG_WARNING, "%s: the self-check of %s is left out", path, model->name);
    return FV_OK;
}
