/* Cases in which a predictor on the GPU must give the very bits that one on the CPU gives. Their
 * networks round nothing, so what is checked is the way of the pictures in and of the boxes out. */
#include "groups.h"

#include "close.h"
#include "engine/engine.h"
#include "fills.h"
#include "formats/emit.h"
#include "fovea/builder.h"
#include "model/model.h"
#include "program.h"
#include "spy.h"
#include "tally.h"
#include "trial.h"
#include "vision/predictor.h"

#include <string.h>

/* With batches of two at most, they make a full batch and a short one. */
enum { PICTURES = 3, MOST_BATCH = 2, MOST_OUTPUTS = 3 };

typedef struct predictor_case predictor_case;

/* Sets as many outputs as it has, and their names. */
typedef void network_adder(const predictor_case *self, fv_emitter *net, fv_value *input,
                           fv_value **outputs, const char **names);

struct predictor_case {
    const char *recipe; /* KEY=VALUE, by spaces */
    network_adder *add_network;
    fv_gpu_program program; /* which must run */
    fv_shape input;
    fv_type type;
    fv_pixel_format format;
    int64_t width, height; /* of the first picture; the others are a little larger */
    int64_t row_gap;       /* in bytes */
};

static void add_copy(const predictor_case *self, fv_emitter *net, fv_value *input,
                     fv_value **outputs, const char **names)
{
    input = self->type == FV_TYPE_F32 ? input : fv_emit_cast(net, input, FV_TYPE_F32);
    outputs[0] = fv_emit_reshape(net, FV_EMIT(net, "Neg", input), FV_SHAPE(0, -1));
    names[0] = "features";
}

/* The picture's samples from `first` on, which lie between 0 and 1, in this shape for each item. */
static fv_value *take(fv_emitter *net, fv_value *input, int64_t first, fv_shape shape, float scale)
{
    fv_value *samples = fv_emit_slice(net, fv_emit_reshape(net, input, FV_SHAPE(0, -1)), 1, first,
                                      first + fv_shape_span(&shape, 1, shape.rank));
    return FV_EMIT(net, "Mul", fv_emit_reshape(net, samples, shape),
                   fv_emit_scalar(net, FV_TYPE_F32, scale));
}

/* An input of 64x64 has this many cells at the strides 8, 16 and 32. */
enum { CELLS = 84, CLASSES = 7 };

static fv_value *yolo_table(fv_emitter *net, fv_value *input, int64_t rows, int64_t scores)
{
    fv_value *table = FV_EMIT(net, "Concat", take(net, input, 0, FV_SHAPE(0, rows, 2), 64),
                              take(net, input, 1000, FV_SHAPE(0, rows, 2), 16),
                              take(net, input, 2000, FV_SHAPE(0, rows, scores), 1));
    fv_emit_int(net, "axis", 2);
    return table;
}

static void add_yolov5(const predictor_case *self, fv_emitter *net, fv_value *input,
                       fv_value **outputs, const char **names)
{
    (void)self;
    outputs[0] = yolo_table(net, input, 3 * CELLS, 1 + CLASSES);
    names[0] = "rows";
}

static void add_yolov8(const predictor_case *self, fv_emitter *net, fv_value *input,
                       fv_value **outputs, const char **names)
{
    (void)self;
    outputs[0] = fv_emit_transpose(net, yolo_table(net, input, CELLS, CLASSES), FV_SHAPE(0, 2, 1));
    names[0] = "columns";
}

static void add_ssd(const predictor_case *self, fv_emitter *net, fv_value *input,
                    fv_value **outputs, const char **names)
{
    (void)self;
    outputs[0] = take(net, input, 0, FV_SHAPE(0, 300, 1 + CLASSES), 8);
    outputs[1] = take(net, input, 3000, FV_SHAPE(0, 300, 4), 64);
    memcpy(names, (const char *[]){"scores", "boxes"}, 2 * sizeof *names);
}

static void add_centernet(const predictor_case *self, fv_emitter *net, fv_value *input,
                          fv_value **outputs, const char **names)
{
    (void)self;
    outputs[0] = take(net, input, 0, FV_SHAPE(0, CLASSES, 16, 16), 1);
    outputs[1] = take(net, input, 2000, FV_SHAPE(0, 2, 16, 16), 4);
    outputs[2] = take(net, input, 3000, FV_SHAPE(0, 2, 16, 16), 1);
    memcpy(names, (const char *[]){"hm", "wh", "reg"}, 3 * sizeof *names);
}

static fv_status build(const predictor_case *self, fv_model **model)
{
    fv_value *input, *outputs[MOST_OUTPUTS] = {NULL};
    const char *names[MOST_OUTPUTS];
    FV_TRY(fv_model_create("case", model));
    FV_TRY(fv_model_add_input(*model, "input", self->type, self->input.dims, 4, &input));
    fv_emitter net = {(*model)->graph};
    self->add_network(self, &net, input, outputs, names);
    FV_TRY(net.status);
    for (size_t i = 0; i < MOST_OUTPUTS && outputs[i]; i++)
        FV_TRY(fv_model_add_output(*model, names[i], outputs[i]));

    fv_phrase keys = {""};
    fv_phrase_append(&keys, "%s", self->recipe);
    for (char *rest = keys.text, *value; (value = strsep(&rest, " "));) {
        const char *key = strsep(&value, "=");
        FV_TRY(fv_recipe_set(fv_model_recipe(*model), key, value, NULL));
    }
    return FV_OK;
}

typedef struct pictures {
    fv_tensor *pixels[PICTURES];
    fv_image *images[PICTURES];
} pictures;

static fv_status make_pictures(const predictor_case *self, pictures *made)
{
    for (int64_t i = 0; i < PICTURES; i++) {
        int64_t width = self->width + 3 * i, height = self->height + i;
        int64_t row = width * (self->format == FV_PIXEL_GRAY ? 1 : 3) + self->row_gap;
        FV_TRY(fv_tensor_create(FV_TYPE_U8, (int64_t[]){height, row}, 2, &made->pixels[i]));
        fill_by_name(made->pixels[i], "", (uint64_t)i + 1, FV_PRECISION_F32);
        FV_TRY(fv_image_borrow(self->format, (size_t)width, (size_t)height,
                               fv_tensor_data(made->pixels[i]), (size_t)row, &made->images[i]));
    }
    return FV_OK;
}

static fv_status open_on(const char *device, const fv_model *model, fv_predictor **predictor)
{
    fv_engine_options engine = options_for(device, FV_PRECISION_F32, 1);
    fv_predictor_options options;
    fv_predictor_options_init(&options, sizeof options);
    options.engine = &engine;
    options.max_batch = MOST_BATCH;
    return fv_predictor_create(model, &options, predictor);
}

static bool is_same(const fv_detection *a, const fv_detection *b)
{
    return a->index == b->index && a->score == b->score && a->box.x0 == b->box.x0 &&
           a->box.y0 == b->box.y0 && a->box.x1 == b->box.x1 && a->box.y1 == b->box.y1;
}

static fv_status compare(const fv_results *found, const fv_results *expected)
{
    if (fv_results_tensor(expected))
        return check_close(fv_results_tensor(found), fv_results_tensor(expected), 0);
    size_t count = fv_results_count(expected);
    if (!count || fv_results_count(found) != count)
        return FV_FAIL(FV_ERROR_FORMAT, "it found %zu boxes, and the CPU %zu",
                       fv_results_count(found), count);
    for (size_t i = 0; i < count; i++)
        if (!is_same(fv_results_detection(found, i), fv_results_detection(expected, i)))
            return FV_FAIL(FV_ERROR_FORMAT, "box %zu of %zu is not the CPU's", i, count);
    return FV_OK;
}

static fv_status run_both(fv_predictor *gpu, fv_predictor *cpu, fv_image *const *images,
                          size_t count)
{
    fv_results *found[PICTURES] = {NULL}, *expected[PICTURES] = {NULL};
    fv_status status = fv_predictor_run_batch(cpu, (const fv_image **)images, count, expected);
    if (!status)
        status = fv_predictor_run_batch(gpu, (const fv_image **)images, count, found);
    for (size_t i = 0; i < count; i++) {
        if (!status)
            status = compare(found[i], expected[i]);
        fv_results_free(found[i]);
        fv_results_free(expected[i]);
    }
    return status;
}

/* Single pictures come last and in a row, so that their plan is replayed where it can be. */
static fv_status check_runs(const predictor_case *self, fv_predictor *gpu, fv_predictor *cpu,
                            const pictures *given)
{
    spy_watch(&gpu->network.engine->planner.target.device.gpu);
    long launches_before = spy_launches(self->program);
    FV_TRY(run_both(gpu, cpu, given->images, PICTURES));
    for (size_t i = 0; i < PICTURES; i++)
        FV_TRY(run_both(gpu, cpu, given->images + i, 1));
    if (spy_launches(self->program) - launches_before < 2 * PICTURES)
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "%s did not run for each picture",
                       fv_gpu_facts_of(self->program)->name);
    return FV_OK;
}

static fv_status try_case(const predictor_case *self)
{
    fv_model *model = NULL;
    fv_predictor *gpu = NULL, *cpu = NULL;
    pictures given = {0};
    fv_status status = build(self, &model);
    if (!status)
        status = make_pictures(self, &given);
    if (!status)
        status = open_on(trial_device(), model, &gpu);
    if (!status)
        status = open_on("cpu", model, &cpu);
    if (!status)
        status = check_runs(self, gpu, cpu, &given);
    for (size_t i = 0; i < PICTURES; i++) {
        fv_image_free(given.images[i]);
        fv_tensor_free(given.pixels[i]);
    }
    fv_predictor_free(gpu);
    fv_predictor_free(cpu);
    fv_model_free(model);
    return status;
}

static void check_case(const predictor_case *self)
{
    static const char *const formats[] = {"RGB", "BGR", "grey"};
    if (case_begin("%s %dx%d into %s %s, %s", formats[self->format], (int)self->width,
                   (int)self->height, fv_type_name(self->type), fv_shape_text(&self->input).text,
                   self->recipe))
        case_end(try_case(self));
}

static void check_picture(predictor_case self, const char *keys, const char *value)
{
    fv_phrase recipe = {""};
    fv_phrase_append(&recipe, "head=embed normalize=no %s%s", keys, value);
    self.recipe = recipe.text;
    self.add_network = add_copy;
    self.program = FV_GPU_PICTURE;
    check_case(&self);
}

static predictor_case picture_case(int64_t width, int64_t height)
{
    return (predictor_case){
        .input = FV_SHAPE(FV_DIM_ANY, 3, 19, 26), FV_TYPE_F32, FV_PIXEL_RGB, width, height};
}

static void check_filters(void)
{
    static const char *const filters[] = {
        "bilinear",       "bicubic",
        "lanczos",        "nearest",
        "opencv-linear",  "opencv-area",
        "opencv-nearest", "torch-bilinear",
        "torch-bicubic",  "torch-bilinear-aligned",
        "torch-nearest",  "torch-bicubic-aligned",
    };
    /* Larger, smaller, the input's own, twice that, and larger one way only. */
    static const int64_t sizes[][2] = {{97, 61}, {7, 5}, {26, 19}, {52, 38}, {9, 140}};
    for (size_t i = 0; i < FV_COUNT_OF(filters); i++)
        for (size_t j = 0; j < FV_COUNT_OF(sizes); j++)
            check_picture(picture_case(sizes[j][0], sizes[j][1]),
                          "fit=stretch filter=", filters[i]);
}

void check_pictures(void)
{
    check_filters();
    static const char *const recipes[] = {
        "fit=crop resize=30 scale=1/255 mean=0.485,0.456,0.406 std=0.229,0.224,0.225",
        "fit=letterbox pad=114 filter=opencv-linear",
        "fit=letterbox-top-left pad=10,127.5,250 color=bgr scale=1",
    };
    for (size_t i = 0; i < FV_COUNT_OF(recipes); i++) {
        for (fv_pixel_format format = FV_PIXEL_RGB; format <= FV_PIXEL_GRAY; format++) {
            predictor_case self = format % 2 ? picture_case(31, 70) : picture_case(83, 33);
            self.format = format;
            self.row_gap = (int64_t[]){0, 5, 400}[(i + format) % 3];
            check_picture(self, recipes[i], "");
        }
    }
    static const fv_type types[] = {FV_TYPE_F32, FV_TYPE_U8, FV_TYPE_I8};
    for (size_t i = 0; i < FV_COUNT_OF(types); i++) {
        predictor_case self = picture_case(45, 52);
        self.type = types[i];
        self.input = FV_SHAPE(FV_DIM_ANY, 16, 8, 3);
        check_picture(self, "fit=letterbox layout=nhwc", "");
        self.input = FV_SHAPE(FV_DIM_ANY, 1, 3, 43);
        check_picture(self, "fit=stretch layout=nchw color=gray", "");
    }
}

void check_detectors(void)
{
    static const struct {
        const char *keys;
        network_adder *add_network;
    } detectors[] = {
        {"head=yolov5 box-units=pixels scores=probabilities", add_yolov5},
        {"head=yolov8 box-units=pixels scores=probabilities", add_yolov8},
        {"head=ssd box-units=pixels scores=logits background=first", add_ssd},
        {"head=centernet scores=probabilities", add_centernet},
    };
    for (size_t i = 0; i < 2 * FV_COUNT_OF(detectors); i++) {
        fv_phrase recipe = {""};
        fv_phrase_append(&recipe,
                         "%s confidence=%s fit=stretch filter=nearest scale=1/255 mean=0 std=1",
                         detectors[i / 2].keys, i % 2 ? "0.8" : "0.05");
        check_case(&(predictor_case){recipe.text, detectors[i / 2].add_network, FV_GPU_SIEVE,
                                     FV_SHAPE(FV_DIM_ANY, 3, 64, 64), FV_TYPE_F32, FV_PIXEL_RGB, 90,
                                     70});
    }
}
