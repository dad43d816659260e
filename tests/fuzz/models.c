/* The targets that compile and run a model: one for each format, and the cache of packed weights.
 */
#include "base/checked.h"
#include "base/file.h"
#include "base/folder.h"
#include "folder.h"
#include "target.h"
#include "tensor/element.h"
#include "tensor/tensor.h"

#include <string.h>

/* Nothing limits a run's time but cancelling it, so longer ones are only planned. */
enum { MOST_MULTIPLY_ADDS = 1 << 21 };

static int64_t small_size(size_t rank, size_t axis)
{
    static const int64_t picture[] = {1, 3, 32, 32};
    return rank == FV_COUNT_OF(picture) ? picture[axis] : 2 + (int64_t)axis;
}

static bool fix_open_dimensions(fv_model *model)
{
    for (size_t i = 0; i < fv_model_input_count(model); i++) {
        const fv_port *port = fv_model_input(model, i);
        size_t rank = port->rank == FV_RANK_ANY ? 4 : port->rank;
        int64_t dims[FV_MAX_RANK];
        bool is_open = false;
        for (size_t axis = 0; axis < rank; axis++) {
            bool is_fixed = port->rank == rank && port->dims[axis] != FV_DIM_ANY;
            dims[axis] = is_fixed ? port->dims[axis] : small_size(rank, axis);
            is_open |= !is_fixed;
        }
        if (is_open && fv_model_set_input_shape(model, i, dims, rank))
            return false;
    }
    return true;
}

/* Small numbers, which are also valid as most sizes, axes and indices. */
static void fill(const fv_view *view)
{
    bool is_real = fv_type_is_float(view->type);
    for (int64_t i = 0, count = fv_view_count(view); i < count; i++)
        fv_store_real(view, i, is_real ? (double)(i * 5 % 11 - 3) / 4 : (double)((i + 1) % 2));
}

static bool run_request(const fv_engine *engine, fv_request *request)
{
    fv_tensor *tensor = NULL;
    for (size_t i = 0; i < fv_engine_input_count(engine); i++) {
        if (!fuzz_accepts(fv_request_input(request, i, &tensor)))
            return false;
        fill(fv_tensor_view(tensor));
    }
    if (!fuzz_accepts(fv_request_prepare(request)) ||
        fv_request_summary(request)->multiply_adds > MOST_MULTIPLY_ADDS ||
        !fuzz_accepts(fv_request_run(request)))
        return false;
    for (size_t i = 0; i < fv_engine_output_count(engine); i++)
        if (fuzz_accepts(fv_request_output(request, i, &tensor)))
            fuzz_touch_tensor(tensor);
    return true;
}

static fv_engine_options engine_options(void)
{
    fv_engine_options options;
    fv_engine_options_init(&options, sizeof options);
    options.thread_count = 1;
    return options;
}

/* Gives the first output, which the caller frees; NULL if the model does not run. */
static fv_tensor *infer(const fv_model *model, const char *cache)
{
    fv_engine_options options = engine_options();
    options.cache = cache;
    fv_engine *engine = NULL;
    fv_request *request = NULL;
    fv_tensor *output = NULL;
    if (fuzz_accepts(fv_engine_create(model, &options, &engine)) &&
        !fv_request_create(engine, &request) && run_request(engine, request) &&
        !fv_request_output(request, 0, &output))
        fv_tensor_retain(output);
    fv_request_free(request);
    fv_engine_free(engine);
    return output;
}

/* The heads trust neither the outputs' shapes nor the recipe that the model brought. */
static void predict(const fv_model *model)
{
    fv_engine_options engine = engine_options();
    fv_predictor_options options;
    fv_predictor_options_init(&options, sizeof options);
    options.engine = &engine;
    fv_image *picture = fuzz_picture();
    fv_predictor *predictor = NULL;
    fv_results *results = NULL;
    if (!fv_predictor_create(model, &options, &predictor) &&
        !fv_predictor_run(predictor, picture, &results))
        fuzz_touch_tensor(fv_results_tensor(results));
    fv_results_free(results);
    fv_predictor_free(predictor);
    fv_image_free(picture);
}

static void exercise(const char *source, const fv_model_options *options)
{
    fv_model *model = NULL;
    if (!fuzz_accepts(fv_model_read(source, options, &model)))
        return;
    fv_tensor *output = fix_open_dimensions(model) ? infer(model, NULL) : NULL;
    if (output && fv_model_input_count(model) && fv_model_input(model, 0)->rank == 4)
        predict(model);
    fv_tensor_free(output);
    fv_model_free(model);
}

static void run_file(const char *const *paths)
{
    exercise(paths[0], NULL);
}

static fv_model_options weight_options(bool random)
{
    fv_model_options options;
    fv_model_options_init(&options, sizeof options);
    options.random_weights = random;
    return options;
}

/* Nearly every change to a cfg would be refused for not fitting its weights. */
static void run_darknet(const char *const *paths)
{
    fv_model_options random = weight_options(true);
    exercise(paths[0], &random);
    if (paths[1])
        exercise(paths[0], NULL);
}

static void run_checkpoint(const char *const *paths)
{
    (void)paths;
    exercise(fuzz_folder(), NULL);
}

/* The first byte of the damage moves the file's end, and the rest is laid over that end. */
static fv_status damage_file(void *user, const char *path, bool readable)
{
    static uint8_t bytes[1 << 16];
    const fv_mapping *damage = user;
    fv_mapping file;
    fuzz_require(readable && !fv_file_map(path, &file) && file.size < sizeof bytes / 2,
                 "the cache has small files");
    memset(bytes, 0, sizeof bytes);
    memcpy(bytes, file.data, file.size);
    size_t size = (size_t)fv_max((int64_t)file.size + (int8_t)damage->data[0], 0);
    for (size_t i = 1; i < damage->size && i <= size; i++)
        bytes[size - i] ^= damage->data[i];
    fv_file_unmap(&file);
    fuzz_folder_write(path + strlen(fuzz_folder()) + 1, bytes, size);
    return FV_OK;
}

/* Whatever becomes of the files, the answer stays the same. */
static void run_cache(const char *const *paths)
{
    static const char cfg[] = "[net]\nwidth=6\nheight=6\nchannels=3\n"
                              "[convolutional]\nfilters=8\nsize=3\nactivation=leaky\n"
                              "[connected]\noutput=3\nactivation=linear\n";
    const char *cache = fuzz_folder_path("cache");
    fv_model_options options = weight_options(true);
    fv_model *model = NULL;
    fv_mapping damage;
    fuzz_require(!fv_model_read(fuzz_folder_write("a.cfg", cfg, strlen(cfg)), &options, &model) &&
                     fix_open_dimensions(model) && !fv_file_map(paths[0], &damage),
                 "the model is read");
    fv_tensor *before = infer(model, cache);
    if (damage.size)
        fuzz_require(!fv_folder_list(cache, damage_file, &damage), "the cache is written");
    fv_tensor *after = infer(model, cache);
    fuzz_require(
        before && after &&
            !memcmp(fv_tensor_data(before), fv_tensor_data(after), fv_tensor_byte_size(before)),
        "a damaged cache changes no answer");
    fv_tensor_free(before);
    fv_tensor_free(after);
    fv_file_unmap(&damage);
    fv_model_free(model);
}

const fuzz_target fuzz_model_targets[] = {
    {"onnx", run_file, {"model.onnx", "weights.bin"}},
    {"openvino", run_file, {"model.xml", "model.bin", "metadata.yaml"}},
    {"darknet", run_darknet, {"model.cfg", "model.weights", "model.names"}},
    {"tensorflow", run_file, {"model.pb"}},
    {"tflite", run_file, {"model.tflite"}},
    {"checkpoint",
     run_checkpoint,
     {"config.json", "preprocessor_config.json", "model.safetensors.index.json",
      "model.safetensors"}},
    {"cache", run_cache, {"damage"}},
    {0},
};
