/* Damaged safetensors files, which must be refused within bounds, and finding a module. */
#include "support/check.h"

#include "base/http.h"
#include "base/module.h"
#include "formats/checkpoint/safetensors.h"

#include <stdio.h>
#include <string.h>

#define ENTRY(type, shape, offsets)                                                                \
    "{\"w\": {\"dtype\": \"" type "\", \"shape\": " shape ", \"data_offsets\": " offsets "}}"

static const float values[] = {1, 2, 3};

static size_t make_file(const char *header, uint8_t *file)
{
    uint64_t length = strlen(header);
    memcpy(file, &length, sizeof length);
    memcpy(file + sizeof length, header, length + 1);
    memcpy(file + sizeof length + length, values, sizeof values);
    return sizeof length + length + sizeof values;
}

/* Reads a folder that holds only this file. */
static fv_status read_alone(const char *name, const void *data, size_t size)
{
    const char *path = scratch_file(name, data, size);
    fv_arena arena = {0};
    fv_weights weights;
    fv_status status = fv_weights_read(&arena, scratch_path("."), NULL, &weights);
    fv_arena_clear(&arena);
    remove(path);
    return status;
}

static void reads_a_tensor(void **state)
{
    (void)state;
    uint8_t file[256];
    size_t size = make_file(ENTRY("F32", "[1, 3]", "[0, 12]"), file);
    const char *path = scratch_file(FV_WEIGHTS_FILE, file, size);
    fv_arena arena = {0};
    fv_weights weights;
    assert_ok(fv_weights_read(&arena, scratch_path("."), NULL, &weights));
    const fv_weight *weight = fv_map_get(&weights.by_name, "w");
    assert_int_equal(fv_tensor_type(weight->tensor), FV_TYPE_F32);
    assert_int_equal(fv_tensor_dims(weight->tensor)[1], 3);
    assert_memory_equal(fv_tensor_data(weight->tensor), values, sizeof values);
    fv_arena_clear(&arena);
    remove(path);
}

static void refuses_every_truncation(void **state)
{
    (void)state;
    uint8_t file[256];
    size_t size = make_file(ENTRY("F32", "[3]", "[0, 12]"), file);
    for (size_t length = 0; length < size; length++)
        assert_fails(read_alone(FV_WEIGHTS_FILE, file, length), FV_ERROR_FORMAT,
                     length > 8 ? "cut short" : FV_WEIGHTS_FILE);
}

static void refuses_bad_headers(void **state)
{
    (void)state;
    static const struct {
        const char *header;
        fv_status status;
        const char *words;
    } cases[] = {
        {ENTRY("F32", "[3]", "[0, 8]"), FV_ERROR_FORMAT, "takes 12 bytes, but has 8"},
        {ENTRY("F32", "[3]", "[4, 16]"), FV_ERROR_FORMAT, "cut short"},
        {ENTRY("F32", "[3]", "[-4, 8]"), FV_ERROR_FORMAT, "data_offsets"},
        {ENTRY("F32", "[3]", "[12, 0]"), FV_ERROR_FORMAT, "data_offsets"},
        {ENTRY("F32", "[3]", "null"), FV_ERROR_FORMAT, "data_offsets is missing"},
        {ENTRY("F32", "[3]", "[9223372036854775795, 9223372036854775807]"), FV_ERROR_FORMAT,
         "cut short"},
        {ENTRY("F32", "[2]", "[0, 8]"), FV_ERROR_FORMAT, "4 bytes belong to no tensor"},
        {ENTRY("F32", "[1.5]", "[0, 12]"), FV_ERROR_FORMAT, "shape"},
        {ENTRY("F32", "[1,1,1,1,1,1,1,1,3]", "[0, 12]"), FV_ERROR_FORMAT, "shape"},
        {ENTRY("F32", "[4611686018427387907]", "[0, 12]"), FV_ERROR_LIMIT, "w: "},
        {ENTRY("F8_E4M3", "[12]", "[0, 12]"), FV_ERROR_UNSUPPORTED, "F8_E4M3"},
        {"{\"w\": 1}", FV_ERROR_UNSUPPORTED, "dtype is missing"},
        {"{\"w\": ", FV_ERROR_FORMAT, "not valid JSON"},
    };
    for (size_t i = 0; i < FV_COUNT_OF(cases); i++) {
        uint8_t file[256];
        size_t size = make_file(cases[i].header, file);
        assert_fails(read_alone(FV_WEIGHTS_FILE, file, size), cases[i].status, cases[i].words);
    }
}

static void says_what_else_it_found(void **state)
{
    (void)state;
    static const struct {
        const char *name, *content;
        fv_status status;
        const char *words;
    } cases[] = {
        {FV_WEIGHTS_FILE, "version https://git-lfs.github.com/spec/v1\n", FV_ERROR_FORMAT,
         "git lfs pull"},
        {FV_WEIGHTS_FILE, "<!DOCTYPE html>", FV_ERROR_FORMAT, "web page"},
        {FV_WEIGHTS_FILE, "PK\3\4", FV_ERROR_FORMAT, "torch.save"},
        {FV_WEIGHTS_FILE, "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF{}", FV_ERROR_FORMAT, "cut short"},
        {FV_PICKLE_FILE, "PK\3\4", FV_ERROR_UNSUPPORTED, "save_file"},
        {"notes.txt", "", FV_ERROR_NOT_FOUND, "there is no model.safetensors"},
        {FV_INDEX_FILE, "{}", FV_ERROR_FORMAT, "weight_map is missing"},
        {FV_INDEX_FILE, "{\"weight_map\": {\"w\": \"../w.safetensors\"}}", FV_ERROR_FORMAT,
         "in the same folder"},
    };
    for (size_t i = 0; i < FV_COUNT_OF(cases); i++)
        assert_fails(read_alone(cases[i].name, cases[i].content, strlen(cases[i].content)),
                     cases[i].status, cases[i].words);
}

static void loads_only_the_right_module(void **state)
{
    (void)state;
    const void *table = NULL;
    assert_fails(fv_module_load("absent", 1, &table), FV_ERROR_UNSUPPORTED, "fovea-absent.so");
    assert_ok(fv_module_load("download", FV_HTTP_VERSION, &table));
    assert_non_null(((const fv_http_module *)table)->transfer);
    assert_fails(fv_module_load("download", FV_HTTP_VERSION + 1, &table), FV_ERROR_UNSUPPORTED,
                 "not of this release");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_tensor),
        cmocka_unit_test(refuses_every_truncation),
        cmocka_unit_test(refuses_bad_headers),
        cmocka_unit_test(says_what_else_it_found),
        cmocka_unit_test(loads_only_the_right_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
