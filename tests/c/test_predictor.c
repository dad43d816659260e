/* Predictors where only C can see: lifetimes, failures within a batch, and cancelling. */
#include "support/pictures.h"

#include "base/file.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { PICTURES = 7 };

/* The scores are the square roots of a picture's mean red, green and blue. */
static fv_model *color_model(int64_t batch)
{
    fv_model *model;
    fv_value *value;
    assert_ok(fv_model_create("colors", &model));
    assert_ok(fv_model_add_input(model, "x", FV_TYPE_F32, (int64_t[]){batch, 3, 4, 6}, 4, &value));
    const char *const operators[] = {"GlobalAveragePool", "Sqrt"};
    for (size_t i = 0; i < 2; i++) {
        fv_node *node;
        assert_ok(fv_model_add_node(model, operators[i], NULL, &value, 1, 1, &node));
        value = fv_node_output(node, 0);
    }
    assert_ok(fv_model_add_output(model, "y", value));
    return model;
}

/* With a mean of 10, darker pixels give NaN. The model and the recipe are gone on return. */
static fv_predictor *threaded_predictor(int64_t batch, fv_threads *threads)
{
    fv_engine_options engine;
    fv_engine_options_init(&engine, sizeof engine);
    engine.threads = threads;
    fv_recipe *recipe;
    assert_ok(fv_recipe_create(&recipe));
    assert_ok(fv_recipe_set(recipe, "mean", "10", NULL));
    assert_ok(fv_recipe_set_labels(recipe, (const char *[]){"red", "green", "blue"}, 3, NULL));
    fv_predictor_options options;
    fv_predictor_options_init(&options, sizeof options);
    options.recipe = recipe;
    options.engine = &engine;
    options.max_batch = 4;
    fv_model *model = color_model(batch);
    fv_predictor *predictor;
    assert_ok(fv_predictor_create(model, &options, &predictor));
    fv_model_free(model);
    fv_recipe_free(recipe);
    return predictor;
}

static fv_predictor *color_predictor(int64_t batch)
{
    return threaded_predictor(batch, NULL);
}

/* Red, green, blue and black. */
static fv_image *colors[4];

static int create_colors(void **state)
{
    (void)state;
    static const uint8_t pixels[][3] = {{14, 10, 10}, {10, 14, 10}, {10, 10, 14}, {0, 0, 0}};
    int failed = 0;
    for (size_t i = 0; i < 4; i++)
        failed |= (int)fv_image_borrow(FV_PIXEL_RGB, 1, 1, pixels[i], 0, &colors[i]);
    return failed;
}

static int free_colors(void **state)
{
    (void)state;
    for (size_t i = 0; i < 4; i++)
        fv_image_free(colors[i]);
    return 0;
}

static void results_outlive_the_predictor(void **state)
{
    (void)state;
    const char *const names[] = {"red", "green", "blue"};
    const int64_t batches[] = {FV_DIM_ANY, 1, 5};
    for (size_t b = 0; b < 3; b++) {
        const fv_image *images[PICTURES];
        fv_results *results[PICTURES];
        for (size_t i = 0; i < PICTURES; i++)
            images[i] = colors[i % 3];
        fv_predictor *predictor = color_predictor(batches[b]);
        assert_ok(fv_predictor_run_batch(predictor, images, PICTURES, results));
        fv_predictor_free(predictor);
        for (size_t i = 0; i < PICTURES; i++) {
            assert_int_equal(fv_results_count(results[i]), 3);
            assert_string_equal(fv_results_class(results[i], 0)->label, names[i % 3]);
            assert_float_equal(fv_results_class(results[i], 0)->score, exp(2) / (exp(2) + 2), 1e-6);
            assert_null(fv_results_class(results[i], 3));
            assert_true(fv_results_timing(results[i])->network_seconds >= 0);
            fv_results_free(results[i]);
        }
    }
    assert_int_equal(fv_results_count(NULL), 0);
}

static void a_failed_batch_leaves_no_results(void **state)
{
    (void)state;
    const fv_image *images[PICTURES];
    fv_results *results[PICTURES];
    for (size_t i = 0; i < PICTURES; i++)
        images[i] = colors[i == 5 ? 3 : 0];
    fv_predictor *predictor = color_predictor(1);
    assert_fails(fv_predictor_run_batch(predictor, images, PICTURES, results), FV_ERROR_FORMAT,
                 "finite");
    for (size_t i = 0; i < PICTURES; i++)
        assert_null(results[i]);
    assert_fails(fv_predictor_run_file(predictor, scratch_file("empty.png", "", 0), results),
                 FV_ERROR_FORMAT, "empty.png");
    assert_ok(fv_predictor_run(predictor, colors[2], results));
    assert_int_equal(fv_results_class(results[0], 0)->index, 2);
    fv_results_free(results[0]);
    fv_predictor_free(predictor);
}

static atomic_bool keep_cancelling;

static void *cancel_again_and_again(void *predictor)
{
    while (atomic_load(&keep_cancelling))
        fv_predictor_cancel(predictor);
    return NULL;
}

static void cancelling_ends_only_the_run_in_progress(void **state)
{
    (void)state;
    fv_predictor *predictor = color_predictor(1);
    pthread_t thread;
    atomic_store(&keep_cancelling, true);
    assert_int_equal(pthread_create(&thread, NULL, cancel_again_and_again, predictor), 0);
    fv_results *results;
    fv_status status;
    while (!(status = fv_predictor_run(predictor, colors[0], &results)))
        fv_results_free(results);
    atomic_store(&keep_cancelling, false);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_fails(status, FV_ERROR_CANCELLED, "cancelled");
    assert_null(results);

    fv_predictor_cancel(predictor);
    assert_ok(fv_predictor_run(predictor, colors[0], &results));
    fv_results_free(results);
    fv_predictor_free(predictor);
}

static void a_picture_in_memory_is_as_its_file(void **state)
{
    (void)state;
    fv_sources *sources = planned_pictures("ooooooooooooox");
    fv_predictor *predictor = color_predictor(1);
    fv_mapping file;
    assert_ok(fv_file_map(fv_sources_path(sources, 12), &file));
    fv_results *results;
    assert_ok(fv_predictor_run_memory(predictor, file.data, file.size, &results));
    assert_float_equal(fv_results_class(results, 0)->score, 1.0 / 3, 1e-6);
    assert_int_equal(fv_results_item(results)->placement.picture_width, 3);
    fv_results_free(results);
    assert_fails(fv_predictor_run_memory(predictor, file.data, 0, &results), FV_ERROR_FORMAT,
                 "empty");
    fv_file_unmap(&file);
    fv_predictor_free(predictor);
    fv_sources_free(sources);
}

/* The first ten pictures are darker than the mean, and fail in the head. */
static const char plan[] = "ooooooooooowoooxooooxxxxxoooooooowooooooooox";

static void check_prediction(fv_predictions *run, const fv_sources *sources, size_t index,
                             bool keeps)
{
    fv_results *results;
    fv_status status = fv_predictions_next(run, &results);
    if (index < 10 || plan[index] == 'x') {
        assert_fails(status, FV_ERROR_FORMAT, fv_sources_path(sources, index));
        assert_null(results);
        return;
    }
    assert_ok(status);
    assert_int_equal(fv_results_item(results)->index, index);
    assert_int_equal(fv_results_item(results)->placement.picture_width, plan[index] == 'w' ? 5 : 3);
    const fv_image *picture = fv_results_picture(results);
    assert_int_equal(picture != NULL, keeps);
    if (picture)
        assert_int_equal(fv_image_pixels(picture)[0], index);
    fv_results_free(results);
}

static void each_of_many_pictures_gives_its_results_or_its_error(void **state)
{
    (void)state;
    fv_sources *sources = planned_pictures(plan);
    const int64_t batches[] = {FV_DIM_ANY, 1, 5};
    for (size_t turn = 0; turn < 12; turn++) {
        fv_threads *threads;
        assert_ok(fv_threads_create(turn < 6 ? 1 : 3, &threads));
        fv_predictor *predictor = threaded_predictor(batches[turn % 3], threads);
        fv_predictions_options options;
        fv_predictions_options_init(&options, sizeof options);
        options.keep_pictures = turn % 2;
        fv_predictions *run, *abandoned;
        assert_ok(fv_predictor_start(predictor, sources, &options, &run));
        assert_ok(fv_predictor_start(predictor, sources, &options, &abandoned));
        fv_threads_free(threads);
        fv_results *results;
        for (size_t i = 0; i < strlen(plan); i++) {
            check_prediction(run, sources, i, options.keep_pictures);
            assert_ok(fv_predictor_run(predictor, colors[1], &results));
            assert_int_equal(fv_results_class(results, 0)->index, 1);
            fv_results_free(results);
        }
        assert_ok(fv_predictions_next(run, &results));
        assert_null(results);
        fv_predictions_cancel(abandoned);
        assert_fails(fv_predictions_next(abandoned, &results), FV_ERROR_CANCELLED, "cancelled");
        fv_predictions_free(abandoned);
        fv_predictions_free(run);
        fv_predictor_free(predictor);
    }
    fv_sources_free(sources);
}

/* A name in memory is never opened, though the first here is a file's too. */
static void pictures_in_memory_run_among_files(void **state)
{
    (void)state;
    static const char green[] = "P6 1 1 255 \x0a\x0e\x0a";
    const char *blue = scratch_file("blue.ppm", "P6 1 1 255 \x0a\x0a\x0e", sizeof green - 1);
    fv_sources *sources;
    assert_ok(fv_sources_create(&sources));
    assert_ok(fv_sources_add_image(sources, blue, colors[0]));
    assert_ok(fv_sources_add_memory(sources, blue, green, sizeof green - 1));
    assert_ok(fv_sources_add_file(sources, blue));
    assert_ok(fv_sources_add_memory(sources, "upload", NULL, 0));
    assert_fails(fv_sources_add_memory(sources, "lost", NULL, 1), FV_ERROR_ARGUMENT, "NULL");
    assert_fails(fv_sources_add_image(sources, NULL, colors[0]), FV_ERROR_ARGUMENT, "NULL");
    fv_predictor *predictor = color_predictor(FV_DIM_ANY);
    for (int keeps = 0; keeps < 2; keeps++) {
        fv_predictions_options options = {sizeof options, .keep_pictures = keeps};
        fv_predictions *run;
        fv_results *results;
        assert_ok(fv_predictor_start(predictor, sources, &options, &run));
        for (size_t i = 0; i < 3; i++) {
            assert_ok(fv_predictions_next(run, &results));
            assert_int_equal(fv_results_class(results, 0)->index, i);
            assert_int_equal(fv_results_picture(results) != NULL, keeps && i > 0);
            fv_results_free(results);
        }
        assert_fails(fv_predictions_next(run, &results), FV_ERROR_FORMAT, "upload: ");
        fv_predictions_free(run);
    }
    fv_predictor_free(predictor);
    fv_sources_free(sources);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_outlive_the_predictor),
        cmocka_unit_test(a_failed_batch_leaves_no_results),
        cmocka_unit_test(cancelling_ends_only_the_run_in_progress),
        cmocka_unit_test(a_picture_in_memory_is_as_its_file),
        cmocka_unit_test(each_of_many_pictures_gives_its_results_or_its_error),
        cmocka_unit_test(pictures_in_memory_run_among_files),
    };
    return cmocka_run_group_tests(tests, create_colors, free_colors);
}
