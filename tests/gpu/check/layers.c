/* Cases from the builder of the CPU's: the edges of each tile, each epilogue, and the CPU's own. */
#include "groups.h"

#include "backend/gpu/gpu.h"
#include "cases.h"
#include "model/model.h"
#include "ops/fused.h"
#include "setting.h"
#include "tally.h"
#include "trial.h"

#include <string.h>

static const char conv[] = "fovea.FusedConv", dense[] = "fovea.FusedDense";

/* How many tiles down and across are tried, to find a size at which the planner takes a tile. */
enum { MOST_TILES = 5 };

static fv_status build(const layer_case *layer, fv_model **model)
{
    if (layer->precision == FV_PRECISION_F32)
        return case_build(layer, model);
    fv_value *output;
    FV_TRY(fv_model_create("case", model));
    FV_TRY(case_add_layer(*model, layer, &output));
    fv_emitter net = {(*model)->graph};
    output = through_layer(&net, output);
    return net.status ? net.status : fv_model_add_output(*model, "output", output);
}

static trial trial_of(const layer_case *layer, const char *kernel)
{
    return (trial){layer->precision, 1, kernel, layer->precision == FV_PRECISION_F16};
}

static fv_status try_layer(const layer_case *layer, const trial *how)
{
    fv_model *model = NULL;
    fv_status status = build(layer, &model);
    if (!status)
        status = trial_run(how, model);
    fv_model_free(model);
    return status;
}

static void check_layer(const layer_case *layer, const char *kernel)
{
    trial how = trial_of(layer, kernel);
    if (case_begin("%s", case_text(layer).text))
        case_end(try_layer(layer, &how));
}

static fv_status plan(const fv_model *model, fv_request *request)
{
    for (size_t i = 0; i < fv_model_input_count(model); i++) {
        const fv_port *port = fv_model_input(model, i);
        fv_tensor *input;
        FV_TRY(fv_request_input(request, i, &input));
        FV_TRY(fv_tensor_reshape(input, port->dims, port->rank));
    }
    return fv_request_prepare(request);
}

static fv_status is_planned_so(const layer_case *layer, const trial *how, bool *answer)
{
    fv_model *model = NULL;
    fv_request *request = NULL;
    fv_status status = build(layer, &model);
    if (!status)
        status = trial_open(how, model, &request);
    if (!status)
        status = plan(model, request);
    *answer = false;
    for (size_t i = 0; !status && i < fv_request_layer_count(request); i++) {
        const fv_layer *step = fv_request_layer(request, i);
        *answer |= strcmp(step->name, CASE_NODE) == 0 && strcmp(step->kernel, how->kernel) == 0;
    }
    fv_request_free(request);
    fv_model_free(model);
    return status;
}

/* A layer whose product has these rows and columns. The turn decides the rest. */
static layer_case layer_of(int64_t rows, int64_t columns, fv_precision precision, unsigned turn)
{
    /* Below, at and above a vector of four and a slab of 16. */
    static const int64_t depths[] = {3, 4, 15, 16, 17, 20, 36};
    int64_t window = turn % 2 ? 3 : 1, channels = depths[turn % FV_COUNT_OF(depths)];
    while (precision == FV_PRECISION_F16 &&
           window * window * channels * columns < FV_LEAST_HALVED_WEIGHTS)
        channels += 16;
    int64_t batch = rows % 2 ? 1 : 2, height = 7;
    while (rows / batch % height)
        height--;
    return (layer_case){NULL,
                        window > 1 ? conv : dense,
                        batch,
                        height,
                        rows / batch / height,
                        channels,
                        columns,
                        1,
                        window,
                        1,
                        1,
                        window / 2,
                        (fv_activation_kind)(turn % (FV_ACTIVATION_GELU_TANH + 1)),
                        (residual_mode)(turn / 2 % 3),
                        precision};
}

/* With one compute unit the planner takes the large tiles at small sizes, and on every device. */
static fv_status try_edge(const int *tile, int more_rows, int more_columns, fv_precision precision,
                          unsigned turn)
{
    fv_phrase kernel = {""};
    fv_phrase_append(&kernel, "gemm %dx%d", tile[0], tile[1]);
    for (int count = 1; count <= MOST_TILES * MOST_TILES; count++) {
        for (int down = 1; down <= count; down++) {
            if (count % down)
                continue;
            layer_case layer = layer_of(down * tile[0] + more_rows,
                                        count / down * tile[1] + more_columns, precision, turn);
            trial how = trial_of(&layer, kernel.text);
            how.compute_units = 1;
            bool is_taken;
            FV_TRY(is_planned_so(&layer, &how, &is_taken));
            if (!is_taken)
                continue;
            fv_status status = try_layer(&layer, &how);
            if (status)
                fv_error_prefix("%s", case_text(&layer).text);
            return status;
        }
    }
    return FV_FAIL(FV_ERROR_NOT_FOUND, "the planner takes this tile at none of the sizes");
}

static void check_tile(const int *tile, fv_precision precision)
{
    static const int more_columns[] = {-4, -1, 0, 1, 4};
    unsigned turn = (unsigned)(tile[0] + tile[1]) / 16 + precision;
    for (int more_rows = -1; more_rows <= 1; more_rows++)
        for (size_t i = 0; i < FV_COUNT_OF(more_columns); i++, turn++)
            if (case_begin("%dx%d, rows %+d, columns %+d (%s)", tile[0], tile[1], more_rows,
                           more_columns[i], setting_text(&(setting){precision}).text))
                case_end(try_edge(tile, more_rows, more_columns[i], precision, turn));
}

void check_tiles(void)
{
    for (fv_gpu_program program = 0; program < FV_GPU_PROGRAM_COUNT; program++) {
        const fv_gpu_program_facts *facts = fv_gpu_facts_of(program);
        if (strcmp(facts->kernel, "gemm") != 0)
            continue;
        check_tile(facts->variant, FV_PRECISION_F32);
        check_tile(facts->variant, FV_PRECISION_F16);
    }
}

static void check_each_ending(layer_case layer)
{
    for (layer.activation = 0; layer.activation <= FV_ACTIVATION_GELU_TANH; layer.activation++)
        for (layer.residual = 0; layer.residual <= RESIDUAL_AFTER; layer.residual++)
            for (layer.precision = 0; layer.precision <= FV_PRECISION_F16; layer.precision++)
                check_layer(&layer, layer.kernel);
}

void check_epilogues(void)
{
    check_each_ending((layer_case){"gemm", conv, 2, 3, 5, 16, 32, 1, 3, 1, 1, 1});
    check_each_ending((layer_case){"gemm", dense, 1, 2, 5, 9, 7});
    check_each_ending((layer_case){"depthwise", conv, 2, 4, 5, 7, 7, 7, 3, 1, 1, 1});
    check_each_ending((layer_case){"elementwise", "fovea.FusedScale", 2, 3, 5, 9});
}

/* A model that only transposes has no kernel to bring it to the GPU. */
static void check_shared_layer(const layer_case *layer)
{
    if (strcmp(layer->operator_name, "Identity") != 0)
        check_layer(layer, "");
}

void check_shared_layers(void)
{
    for_each_small_case(check_shared_layer);
}
