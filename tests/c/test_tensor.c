/* Tensors: types, ownership, views, reshaping and files. */
#include "support/check.h"

#include "tensor/element.h"
#include "tensor/tensor.h"

#include <math.h>

#define DIMS(...) (const int64_t[]){__VA_ARGS__}, FV_SHAPE(__VA_ARGS__).rank

static fv_tensor *counting(fv_shape shape)
{
    fv_tensor *tensor;
    assert_ok(fv_tensor_zeros(FV_TYPE_I32, &shape, &tensor));
    for (size_t i = 0; i < fv_tensor_count(tensor); i++)
        ((int32_t *)fv_tensor_data(tensor))[i] = (int32_t)i;
    return tensor;
}

static void assert_elements(const fv_tensor *tensor, const int32_t *expected, size_t count)
{
    fv_tensor *dense;
    assert_ok(fv_tensor_clone(tensor, &dense));
    assert_int_equal(fv_tensor_count(dense), count);
    assert_memory_equal(fv_tensor_data(dense), expected, count * sizeof *expected);
    fv_tensor_free(dense);
}

static void every_type_has_its_size(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        size_t bytes_of_15;
    } types[] = {{"f16", 30},     {"bf16", 30}, {"f32", 60}, {"f64", 120},
                 {"i8", 15},      {"i16", 30},  {"i32", 60}, {"i64", 120},
                 {"u8", 15},      {"u16", 30},  {"u32", 60}, {"u64", 120},
                 {"boolean", 15}, {"u1", 2},    {"u4", 8},   {"i4", 8}};
    for (size_t i = 0; i < FV_COUNT_OF(types); i++) {
        fv_tensor *tensor;
        assert_ok(fv_tensor_create(fv_type_from_name(types[i].name), DIMS(3, 5), &tensor));
        assert_string_equal(fv_type_name(fv_tensor_type(tensor)), types[i].name);
        assert_int_equal(fv_tensor_byte_size(tensor), types[i].bytes_of_15);
        assert_true(fv_load_real(fv_tensor_view(tensor), 14) == 0);
        fv_store_integer(fv_tensor_view(tensor), 14, 1);
        assert_true(fv_load_real(fv_tensor_view(tensor), 14) == 1);
        assert_int_equal(fv_load_integer(fv_tensor_view(tensor), 13), 0);
        fv_tensor_free(tensor);
    }
}

static void packed_elements_are_in_the_documented_order(void **state)
{
    (void)state;
    uint8_t byte = 0xe1;
    fv_view nibbles = fv_view_dense(&byte, FV_TYPE_I4, &FV_SHAPE(2));
    assert_int_equal(fv_load_integer(&nibbles, 0), 1);
    assert_true(fv_load_integer(&nibbles, 1) == -2);
    fv_view bits = fv_view_dense(&byte, FV_TYPE_U1, &FV_SHAPE(8));
    fv_store_integer(&bits, 1, 0);
    assert_int_equal(byte, 0xa1);
}

/* The values are IEEE 754's for binary16, and the upper halves of binary32's for bfloat16. */
static void narrow_floats_round_to_even(void **state)
{
    (void)state;
    static const struct {
        double value;
        uint16_t half, brain;
    } cases[] = {
        {1, 0x3c00, 0x3f80},           {-0.0, 0x8000, 0x8000},        {1 + 0x1p-11, 0x3c00, 0x3f80},
        {1 + 0x3p-11, 0x3c02, 0x3f80}, {1 + 0x3p-8, 0x3c0c, 0x3f82},  {65519, 0x7bff, 0x4780},
        {65520, 0x7c00, 0x4780},       {0x1p-24, 0x0001, 0x3380},     {0x1p-25, 0x0000, 0x3300},
        {0x1.8p-25, 0x0001, 0x3340},   {0x1.ffcp-15, 0x0400, 0x3880}, {-1e300, 0xfc00, 0xff80},
    };
    for (size_t i = 0; i < FV_COUNT_OF(cases); i++) {
        assert_int_equal(fv_f16_from_double(cases[i].value), cases[i].half);
        assert_int_equal(fv_bf16_from_double(cases[i].value), cases[i].brain);
    }
    for (unsigned bits = 0; bits <= 0x7c00; bits++)
        assert_int_equal(fv_f16_from_double(fv_f16_to_float((uint16_t)bits)), bits);
    assert_true(isnan(fv_f16_to_float(fv_f16_from_double(NAN))));
}

static void impossible_shapes_are_refused(void **state)
{
    (void)state;
    fv_tensor *tensor;
    assert_fails(fv_tensor_create(FV_TYPE_F32, DIMS(2, -3), &tensor), FV_ERROR_SHAPE, "negative");
    assert_fails(fv_tensor_create(FV_TYPE_F32, DIMS(INT64_MAX, 0, 4), &tensor), FV_ERROR_LIMIT,
                 "limit");
    assert_fails(fv_tensor_create(FV_TYPE_F32, (int64_t[9]){0}, 9, &tensor), FV_ERROR_LIMIT,
                 "9 dimensions");
    assert_fails(fv_tensor_create(FV_TYPE_UNKNOWN, DIMS(1), &tensor), FV_ERROR_ARGUMENT, "type");
    assert_null(tensor);
}

static void a_region_shares_memory_and_outlives_its_tensor(void **state)
{
    (void)state;
    fv_tensor *whole = counting(FV_SHAPE(3, 5)), *region, *refused;
    assert_ok(fv_tensor_region(whole, (int64_t[]){1, 2}, (int64_t[]){3, 4}, &region));
    assert_fails(fv_tensor_region(whole, (int64_t[]){0, 0}, (int64_t[]){3, 6}, &refused),
                 FV_ERROR_SHAPE, "axis 1");
    ((int32_t *)fv_tensor_data(whole))[7] = -1;
    fv_tensor_free(whole);
    assert_false(fv_tensor_is_dense(region));
    assert_elements(region, (int32_t[]){-1, 8, 12, 13}, 4);
    assert_fails(fv_tensor_reshape(region, DIMS(4)), FV_ERROR_SHAPE, "not dense");
    fv_tensor_free(region);
}

static void count_release(void *count)
{
    ++*(int *)count;
}

static void borrowed_memory_is_released_once_and_never_outgrown(void **state)
{
    (void)state;
    int32_t memory[6] = {0, 1, 2, 3, 4, 5};
    int releases = 0;
    fv_tensor_borrow_options options;
    fv_tensor_borrow_options_init(&options, sizeof options);
    options.release = count_release;
    options.owner = &releases;
    fv_tensor *tensor, *bytes;
    assert_fails(fv_tensor_borrow(FV_TYPE_I32, DIMS(7), memory, sizeof memory, &options, &tensor),
                 FV_ERROR_SHAPE, "24 bytes");
    assert_ok(fv_tensor_borrow(FV_TYPE_I32, DIMS(2, 3), memory, sizeof memory, &options, &tensor));
    assert_ok(fv_tensor_reshape(tensor, DIMS(2)));
    assert_ok(fv_tensor_reshape(tensor, DIMS(3, 2)));
    assert_fails(fv_tensor_reshape(tensor, DIMS(7)), FV_ERROR_SHAPE, "does not own");
    assert_ptr_equal(fv_tensor_data(tensor), memory);

    assert_ok(fv_tensor_reinterpret(tensor, FV_TYPE_U4, DIMS(48), &bytes));
    fv_tensor_free(tensor);
    assert_int_equal(releases, 0);
    assert_int_equal(fv_load_integer(fv_tensor_view(bytes), 40), 5);
    fv_tensor_free(bytes);
    assert_int_equal(releases, 1);
}

static void borrowed_strides_may_run_backwards(void **state)
{
    (void)state;
    int32_t memory[6] = {0, 1, 2, 3, 4, 5};
    fv_tensor_borrow_options options;
    fv_tensor_borrow_options_init(&options, sizeof options);
    options.strides = (int64_t[]){-1, 3};
    options.offset = 4;
    options.read_only = true;
    fv_tensor *tensor;
    assert_fails(
        fv_tensor_borrow(FV_TYPE_I32, DIMS(3, 2), memory, sizeof memory, &options, &tensor),
        FV_ERROR_SHAPE, "does not fit");
    options.offset = 8;
    assert_ok(fv_tensor_borrow(FV_TYPE_I32, DIMS(3, 2), memory, sizeof memory, &options, &tensor));
    assert_elements(tensor, (int32_t[]){2, 5, 1, 4, 0, 3}, 6);
    assert_fails(fv_tensor_copy(tensor, tensor), FV_ERROR_ARGUMENT, "read-only");
    fv_tensor_free(tensor);
}

static void an_owner_grows_and_leaves_its_views_intact(void **state)
{
    (void)state;
    fv_tensor *tensor = counting(FV_SHAPE(3)), *view;
    assert_ok(fv_tensor_reinterpret(tensor, FV_TYPE_I32, DIMS(3), &view));
    assert_ok(fv_tensor_reshape(tensor, DIMS(5)));
    assert_elements(tensor, (int32_t[]){0, 1, 2, 0, 0}, 5);
    assert_elements(view, (int32_t[]){0, 1, 2}, 3);
    fv_tensor_free(view);
    fv_tensor_free(tensor);
}

static void a_strided_view_reshapes_where_no_copy_is_needed(void **state)
{
    (void)state;
    fv_view channels_last = {NULL, FV_TYPE_F32, FV_SHAPE(1, 6, 4, 5), {120, 1, 30, 6}};
    int64_t strides[FV_MAX_RANK];
    assert_true(fv_view_reshape(&channels_last, &FV_SHAPE(2, 3, 20), strides));
    assert_memory_equal(strides, ((int64_t[]){3, 1, 6}), 3 * sizeof *strides);
    assert_false(fv_view_reshape(&channels_last, &FV_SHAPE(24, 5), strides));
}

static void raw_files_must_have_the_exact_size(void **state)
{
    (void)state;
    fv_tensor *tensor = counting(FV_SHAPE(2, 2)), *read;
    const char *path = scratch_path("tensor.bin");
    assert_ok(fv_tensor_write_raw(tensor, path));
    assert_fails(fv_tensor_read_raw(path, FV_TYPE_I32, DIMS(5), &read), FV_ERROR_FORMAT,
                 "tensor.bin: 16 bytes");
    assert_ok(fv_tensor_read_raw(path, FV_TYPE_I32, DIMS(4), &read));
    assert_elements(read, (int32_t[]){0, 1, 2, 3}, 4);
    assert_fails(fv_tensor_write_raw(tensor, scratch_path("no/folder")), FV_ERROR_NOT_FOUND,
                 "no/folder");
    fv_tensor_free(read);
    fv_tensor_free(tensor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_has_its_size),
        cmocka_unit_test(packed_elements_are_in_the_documented_order),
        cmocka_unit_test(narrow_floats_round_to_even),
        cmocka_unit_test(impossible_shapes_are_refused),
        cmocka_unit_test(a_region_shares_memory_and_outlives_its_tensor),
        cmocka_unit_test(borrowed_memory_is_released_once_and_never_outgrown),
        cmocka_unit_test(borrowed_strides_may_run_backwards),
        cmocka_unit_test(an_owner_grows_and_leaves_its_views_intact),
        cmocka_unit_test(a_strided_view_reshapes_where_no_copy_is_needed),
        cmocka_unit_test(raw_files_must_have_the_exact_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
