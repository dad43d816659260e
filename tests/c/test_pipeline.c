/* Pipelines where only C can see: the caller's tensors, threads, and every stream under the
 * sanitizers. */
#include "support/check.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

enum { WIDTH = 67, HEIGHT = 53, THREADS = 3 };

static uint8_t noise[WIDTH * HEIGHT * 3];
static unsigned char *jpeg_file;
static unsigned long jpeg_size;

static size_t draw(size_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % limit;
}

static int make_pictures(void **state)
{
    (void)state;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)draw(256);
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &jpeg_file, &jpeg_size);
    jpeg.image_width = WIDTH;
    jpeg.image_height = HEIGHT;
    jpeg.input_components = 3;
    jpeg.in_color_space = JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    for (size_t y = 0; y < HEIGHT; y++)
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){noise + y * WIDTH * 3}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return 0;
}

static int free_pictures(void **state)
{
    (void)state;
    free(jpeg_file);
    return 0;
}

static bool are_equal(const fv_tensor *a, const fv_tensor *b)
{
    return fv_tensor_byte_size(a) == fv_tensor_byte_size(b) &&
           !memcmp(fv_tensor_data(a), fv_tensor_data(b), fv_tensor_byte_size(a));
}

static void writes_only_its_view(void **state)
{
    (void)state;
    fv_image *image;
    fv_pipeline *pipeline;
    assert_ok(fv_image_borrow(FV_PIXEL_RGB, 1, 1, (const uint8_t[]){10, 20, 30}, 0, &image));
    assert_ok(fv_pipeline_create(NULL, &pipeline));
    assert_ok(fv_pipeline_color(pipeline, FV_PIXEL_BGR));
    assert_ok(fv_pipeline_letterbox(pipeline, 2, 1, FV_FILTER_BILINEAR, FV_ANCHOR_CENTER,
                                    (float[]){4, 20, 70}));
    assert_ok(fv_pipeline_normalize(pipeline, 0.5, (float[]){1, 2, 3}, (float[]){2, 4, 8}, 3));

    float values[8] = {0};
    fv_tensor_borrow_options options;
    fv_tensor_borrow_options_init(&options, sizeof options);
    options.strides = (int64_t[]){0, 1, 0, -4};
    options.offset = 4 * sizeof *values;
    fv_tensor *view;
    assert_ok(fv_tensor_borrow(FV_TYPE_F32, (int64_t[]){1, 3, 1, 2}, 4, values, sizeof values,
                               &options, &view));
    assert_ok(fv_pipeline_run(pipeline, image, &view, NULL));
    const float expected[] = {0.5F, 2, 4, 0, 7, 2, 0.25F, 0};
    assert_memory_equal(values, expected, sizeof expected);
    fv_tensor_free(view);

    options.read_only = true;
    assert_ok(fv_tensor_borrow(FV_TYPE_F32, (int64_t[]){1, 3, 1, 2}, 4, values, sizeof values,
                               &options, &view));
    assert_fails(fv_pipeline_run(pipeline, image, &view, NULL), FV_ERROR_ARGUMENT, "read-only");
    assert_ok(fv_pipeline_center_crop(pipeline, 1, 1));
    assert_fails(fv_pipeline_run(pipeline, image, &view, NULL), FV_ERROR_SHAPE,
                 "gives f32 1x3x1x1, but the tensor is f32 1x3x1x2");
    fv_tensor_free(view);
    fv_pipeline_free(pipeline);
    fv_image_free(image);
}

/* Gives a view with gaps: all but the last column, if there is another. */
static fv_status narrow(void *user, fv_tensor *input, fv_tensor **output)
{
    (void)user;
    const int64_t *dims = fv_tensor_dims(input);
    return fv_tensor_region(input, (int64_t[]){0, 0, 0},
                            (int64_t[]){dims[0], dims[1] - (dims[1] > 1), dims[2]}, output);
}

static fv_status add_any_step(fv_pipeline *pipeline)
{
    size_t width = 1 + draw(draw(2) ? 8 : 100), height = 1 + draw(draw(2) ? 8 : 100);
    fv_filter filter = (fv_filter)draw(FV_FILTER_TORCH_NEAREST + 1);
    switch (draw(12)) {
    case 0:
        return fv_pipeline_crop(pipeline, (int64_t)draw(40) - 9, (int64_t)draw(40) - 9, width,
                                height);
    case 1:
        return fv_pipeline_pad(pipeline, draw(9), width, height, 0, (fv_border)draw(4), NULL);
    case 2:
        return fv_pipeline_flip(pipeline, (fv_flip)draw(2));
    case 3:
        return fv_pipeline_color(pipeline, (fv_pixel_format)draw(3));
    case 4:
        return fv_pipeline_contrast(pipeline, 1.5F);
    case 5:
        return fv_pipeline_normalize(pipeline, 0.5, &(float){3}, &(float){2}, 1);
    case 6:
        return fv_pipeline_transform(pipeline, narrow, NULL);
    case 7:
        return fv_pipeline_letterbox(pipeline, width, height, filter, (fv_anchor)draw(2),
                                     (float[]){1, 2, 3});
    case 8:
        return fv_pipeline_resized_crop(pipeline, width, height, filter);
    default:
        return fv_pipeline_resize(pipeline, width, height, filter);
    }
}

static void a_file_gives_what_its_picture_gives(void **state)
{
    (void)state;
    static const fv_type types[] = {FV_TYPE_F32, FV_TYPE_F16, FV_TYPE_U8, FV_TYPE_I8};
    fv_image *image;
    assert_ok(fv_image_read_memory(jpeg_file, jpeg_size, NULL, &image));
    for (size_t round = 0; round < 1500; round++) {
        fv_pipeline_options options;
        fv_pipeline_options_init(&options, sizeof options);
        options.type = types[draw(4)];
        options.layout = (fv_picture_layout)draw(2);
        options.fast = !draw(4);
        fv_pipeline *pipeline;
        assert_ok(fv_pipeline_create(&options, &pipeline));
        for (size_t i = 0; i <= round % 4; i++)
            assert_ok(add_any_step(pipeline));
        fv_tensor *expected = NULL, *found = NULL;
        fv_placement first, second;
        assert_ok(fv_pipeline_run(pipeline, image, &expected, &first));
        assert_ok(fv_pipeline_run_memory(pipeline, jpeg_file, jpeg_size, &found, &second));
        assert_memory_equal(&first, &second, sizeof first);
        assert_true(options.fast || are_equal(found, expected));
        fv_tensor_free(found);
        fv_tensor_free(expected);
        fv_pipeline_free(pipeline);
    }
    fv_image_free(image);
}

static void damage_does_no_harm(void **state)
{
    (void)state;
    fv_image_options limits;
    fv_image_options_init(&limits, sizeof limits);
    limits.max_pixels = 100 * WIDTH * HEIGHT;
    fv_pipeline_options options;
    fv_pipeline_options_init(&options, sizeof options);
    options.image = &limits;
    options.fast = true;
    fv_pipeline *pipeline;
    assert_ok(fv_pipeline_create(&options, &pipeline));
    assert_ok(fv_pipeline_resize(pipeline, 30, 25, FV_FILTER_BILINEAR));
    assert_ok(fv_pipeline_center_crop(pipeline, 5, 5));
    for (size_t at = 0; at < jpeg_size; at++) {
        uint8_t *copy = fv_allocate(jpeg_size, 1);
        memcpy(copy, jpeg_file, jpeg_size);
        copy[at] ^= (uint8_t)(1 << at % 8);
        fv_tensor *tensor = NULL;
        fv_status status = fv_pipeline_run_memory(pipeline, copy, jpeg_size, &tensor, NULL);
        assert_true(!status == (tensor != NULL));
        fv_tensor_free(tensor);
        fv_free(copy);
    }
    fv_pipeline_free(pipeline);
}

static void *run_often(void *pipeline)
{
    fv_tensor *tensor = NULL;
    for (int i = 0; i < 100; i++) {
        if (fv_pipeline_run_memory(pipeline, jpeg_file, jpeg_size, &tensor, NULL)) {
            fv_tensor_free(tensor);
            return NULL;
        }
    }
    return tensor;
}

static void threads_share_a_pipeline(void **state)
{
    (void)state;
    fv_pipeline *pipeline;
    assert_ok(fv_pipeline_create(NULL, &pipeline));
    assert_ok(fv_pipeline_resized_crop(pipeline, 90, 90, FV_FILTER_BICUBIC));
    fv_tensor *expected = run_often(pipeline);
    assert_non_null(expected);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_often, pipeline), 0);
    for (int i = 0; i < THREADS; i++) {
        void *found;
        pthread_join(threads[i], &found);
        assert_true(found && are_equal(found, expected));
        fv_tensor_free(found);
    }
    fv_tensor_free(expected);
    fv_pipeline_free(pipeline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_only_its_view),
        cmocka_unit_test(a_file_gives_what_its_picture_gives),
        cmocka_unit_test(damage_does_no_harm),
        cmocka_unit_test(threads_share_a_pipeline),
    };
    return cmocka_run_group_tests(tests, make_pictures, free_pictures);
}
