/* Recipes: values, the order of sources, JSON and label files. */
#include "support/check.h"

#include "base/memory.h"
#include "recipe/labels.h"

#include <string.h>

static int create_recipe(void **state)
{
    return (int)fv_recipe_create((fv_recipe **)state);
}

static int free_recipe(void **state)
{
    fv_recipe_free(*state);
    return 0;
}

static const char *text_file(const char *name, const char *text)
{
    return scratch_file(name, text, strlen(text));
}

static void assert_setting(const fv_recipe *recipe, const char *key, const char *value,
                           const char *origin)
{
    assert_non_null(fv_recipe_value(recipe, key));
    assert_string_equal(fv_recipe_value(recipe, key), value);
    assert_string_equal(fv_recipe_origin(recipe, key), origin);
}

static void assert_labels(const fv_recipe *recipe, const char *expected)
{
    fv_phrase joined = {0};
    for (size_t i = 0; fv_recipe_label(recipe, i); i++)
        fv_phrase_append(&joined, "%s%s", i ? "|" : "", fv_recipe_label(recipe, i));
    assert_string_equal(joined.text, expected);
}

static void values_have_one_spelling(void **state)
{
    static const char *const cases[][3] = {
        {"size", "224", "224x224"},       {"Size", " 640 X 480 ", "640x480"},
        {"resize", "256.0", "256"},       {"resize", "300x200", "300x200"},
        {"filter", "BICUBIC", "bicubic"}, {"scale", "1.0 / 127.5", "1/127.5"},
        {"scale", "5e-1", "0.5"},         {"mean", "[0.485, 0.456, 0.406]", "0.485,0.456,0.406"},
        {"mean", "-1 0 1", "-1,0,1"},     {"std", "(0.5,)", "0.5"},
        {"confidence", "0", "0"},
    };
    for (size_t i = 0; i < FV_COUNT_OF(cases); i++) {
        assert_ok(fv_recipe_set(*state, cases[i][0], cases[i][1], "a flag"));
        assert_setting(*state, cases[i][0], cases[i][2], "a flag");
    }
    assert_null(fv_recipe_value(*state, "iou"));
    assert_null(fv_recipe_origin(*state, "no such key"));
}

static void bad_values_change_nothing(void **state)
{
    static const char *const cases[][2] = {
        {"size", ""},       {"size", "0x10"},     {"size", "224x"},    {"size", "1x2x3"},
        {"size", "16385"},  {"size", "22.5"},     {"scale", "1/0"},    {"scale", "-1"},
        {"scale", "1/2/3"}, {"mean", "0,5"},      {"mean", "1,2,3,4"}, {"mean", "nan"},
        {"mean", "[1,2,3"}, {"mean", "1.2.3.4"},  {"mean", "1e39"},    {"std", "1,0,1"},
        {"pad", "256"},     {"confidence", "50"}, {"head", "yolo"},    {"fit", "cro"},
    };
    assert_ok(fv_recipe_load(*state, "ImageNet"));
    for (size_t i = 0; i < FV_COUNT_OF(cases); i++) {
        const char *before = fv_recipe_value(*state, cases[i][0]);
        assert_fails(fv_recipe_set(*state, cases[i][0], cases[i][1], NULL), FV_ERROR_ARGUMENT,
                     cases[i][0]);
        assert_ptr_equal(fv_recipe_value(*state, cases[i][0]), before);
    }
    assert_fails(fv_recipe_set(*state, "fit", "pad", NULL), FV_ERROR_ARGUMENT,
                 "fit: expected stretch, crop, letterbox or letterbox-top-left, found 'pad'");
    assert_fails(fv_recipe_set(*state, "colour", "rgb", NULL), FV_ERROR_ARGUMENT,
                 "no key 'colour'");
    assert_fails(fv_recipe_load(*state, "imagnet"), FV_ERROR_NOT_FOUND, "imagenet, pyarmnn");
}

static void resize_follows_the_size_that_it_came_with(void **state)
{
    assert_ok(fv_recipe_load(*state, "imagenet"));
    assert_ok(fv_recipe_set(*state, "size", "224", "preset imagenet"));
    assert_setting(*state, "resize", "256", "preset imagenet");
    assert_ok(fv_recipe_set(*state, "size", "299", "--size"));
    assert_setting(*state, "resize", "342", "guess");

    assert_ok(fv_recipe_load(*state, "pyarmnn"));
    assert_ok(fv_recipe_set(*state, "size", "448x112", "--size"));
    assert_setting(*state, "resize", "512x128", "guess");

    assert_ok(fv_recipe_set(*state, "resize", "600", "--resize"));
    assert_ok(fv_recipe_set(*state, "size", "100", "--size"));
    assert_setting(*state, "resize", "600", "--resize");

    assert_ok(fv_recipe_load(*state, "imagenet"));
    assert_ok(fv_recipe_set(*state, "fit", "stretch", "--fit"));
    assert_null(fv_recipe_value(*state, "resize"));
}

static void pad_outlasts_a_change_of_letterbox(void **state)
{
    assert_ok(fv_recipe_set(*state, "fit", "letterbox", "the model"));
    assert_ok(fv_recipe_set(*state, "pad", "7", "the model"));
    assert_ok(fv_recipe_set(*state, "fit", "Letterbox-Top-Left", "--fit"));
    assert_setting(*state, "pad", "7", "the model");
}

static void merging_keeps_origins_and_outlives_its_source(void **state)
{
    fv_recipe *other;
    assert_ok(fv_recipe_create(&other));
    assert_ok(fv_recipe_set(other, "color", "bgr", "--color"));
    assert_ok(fv_recipe_set_labels(other, (const char *[]){"a", "b"}, 2, "memory"));
    assert_ok(fv_recipe_load(*state, "imagenet"));
    assert_ok(fv_recipe_merge(*state, other));
    fv_recipe_free(other);
    assert_setting(*state, "color", "bgr", "--color");
    assert_setting(*state, "scale", "1/255", "preset imagenet");
    assert_setting(*state, "labels", "2", "memory");
    assert_labels(*state, "a|b");
}

static void json_comes_back_as_it_went(void **state)
{
    const char *labels[] = {"n01440764 \"quoted\"", "", "caf\xc3\xa9\n"};
    assert_ok(fv_recipe_load(*state, "pyarmnn"));
    assert_ok(fv_recipe_set(*state, "confidence", "0.25", NULL));
    assert_ok(fv_recipe_set_labels(*state, labels, FV_COUNT_OF(labels), NULL));
    const char *path = scratch_path("recipe.json");
    assert_ok(fv_recipe_write(*state, path));
    char *text;
    assert_ok(fv_recipe_to_json(*state, &text));
    assert_non_null(strstr(text, "\"version\": 1,"));
    assert_non_null(strstr(text, " 0.485,"));

    for (int from_file = 0; from_file < 2; from_file++) {
        fv_recipe *copy;
        assert_ok(fv_recipe_create(&copy));
        assert_ok(from_file ? fv_recipe_load(copy, path)
                            : fv_recipe_from_json(copy, text, strlen(text), path));
        for (size_t i = 0; fv_recipe_key(i); i++) {
            const char *key = fv_recipe_key(i), *value = fv_recipe_value(*state, key);
            if (value)
                assert_setting(copy, key, value, path);
            else
                assert_null(fv_recipe_value(copy, key));
        }
        assert_labels(copy, "n01440764 \"quoted\"||caf\xc3\xa9\n");
        fv_recipe_free(copy);
    }
    fv_free(text);
}

static void json_as_people_write_it(void **state)
{
    text_file("names.txt", "cat\ndog\n");
    const char *text = "{\"labels\": \"names.txt\", \"size\": 32,\r\n\"Mean\": [1, 2.5, 3]}";
    const char *path = scratch_file("typed.json", text, strlen(text));
    assert_ok(fv_recipe_load(*state, path));
    assert_labels(*state, "cat|dog");
    assert_setting(*state, "size", "32x32", path);
    assert_setting(*state, "mean", "1,2.5,3", path);
    assert_ok(fv_recipe_load(*state, text_file("marked.json", "\xef\xbb\xbf{\"version\": 1}")));
    assert_fails(fv_recipe_from_json(*state, text, strlen(text), "metadata"), FV_ERROR_FORMAT,
                 "labels: expected a list");
}

static void bad_json_changes_nothing(void **state)
{
    static const struct {
        const char *text;
        fv_status status;
        const char *words;
    } cases[] = {
        {"{\"size\": 8, \"version\": 2, \"new\": 1}", FV_ERROR_UNSUPPORTED, "version 2"},
        {"{\"size\": 8, \"version\": \"one\"}", FV_ERROR_FORMAT, "version"},
        {"{\"size\": 8, \"sise\": 8}", FV_ERROR_FORMAT, "bad.json: a recipe has no key 'sise'"},
        {"{\"size\": 8, \"SIZE\": 9}", FV_ERROR_FORMAT, "twice"},
        {"{\"size\": [8, 9]}", FV_ERROR_FORMAT, "expected WxH"},
        {"{\"size\": 8, \"labels\": [\"a\", 2]}", FV_ERROR_FORMAT, "label 1"},
        {"{\"size\": 8, \"labels\": \"lost.txt\"}", FV_ERROR_NOT_FOUND, "lost.txt"},
        {"{\"size\": 8,\n}", FV_ERROR_FORMAT, "line 2"},
        {"[]", FV_ERROR_FORMAT, "object"},
        {"", FV_ERROR_FORMAT, "JSON"},
    };
    for (size_t i = 0; i < FV_COUNT_OF(cases); i++) {
        assert_fails(fv_recipe_load(*state, text_file("bad.json", cases[i].text)), cases[i].status,
                     cases[i].words);
        assert_null(fv_recipe_value(*state, "size"));
    }
}

static void label_files(void **state)
{
    static const char *const cases[][2] = {
        {"cat\ngreat dane", "cat|great dane"},
        {"\xef\xbb\xbf"
         "cat \r\n\r\n dog\r\n\r\n",
         "cat|dog"},
        {"n01440764 tench, Tinca tinca\nn01443537\tgoldfish\n", "tench, Tinca tinca|goldfish"},
        {"n01440764\nn01443537\n", "n01440764|n01443537"},
        {"0:background\n1: tench, Tinca tinca\n", "background|tench, Tinca tinca"},
        {"1 cat\n2 n01440764 tench\n", "cat|tench"},
        {"3,dog\n0,cat\n1,cow\n", "cat|cow|2|dog"},
        {"0\n1\n2\n", "0|1|2"},
        {"20 mph\n30 mph\n", "20 mph|30 mph"},
        {"1 star\n2 stars\n3 stars\n", "1 star|2 stars|3 stars"},
        {"1 euro\n2 euro\n50 euro\n", "1 euro|2 euro|50 euro"},
        {"1 cent\n2 cent\n", "1 cent|2 cent"},
        {"0 degrees\nupside down\n", "0 degrees|upside down"},
    };
    for (size_t i = 0; i < FV_COUNT_OF(cases); i++) {
        assert_ok(fv_recipe_set(*state, "labels", text_file("labels.txt", cases[i][0]), NULL));
        assert_labels(*state, cases[i][1]);
    }
    static const char *const bad[][2] = {
        {"\n\n", "labels.txt: the file has no labels"},
        {"0 cat\n\n0 dog\n", "line 3: index 0 already has the label 'cat'"},
        {"{0: 'tench',\n 1: 'goldfish'}", "JSON"},
        {"cat\ncaf\xe9\n", "2"},
    };
    for (size_t i = 0; i < FV_COUNT_OF(bad); i++)
        assert_fails(fv_recipe_set(*state, "labels", text_file("labels.txt", bad[i][0]), NULL),
                     FV_ERROR_FORMAT, bad[i][1]);
}

static fv_status match(fv_recipe *recipe, const char *first, const char *last, size_t label_count,
                       size_t class_count)
{
    const char *labels[1001];
    for (size_t i = 0; i < label_count; i++)
        labels[i] = !i ? first : i + 1 == label_count ? last : "middle";
    assert_ok(fv_recipe_set_labels(recipe, labels, label_count, "a file"));
    return fv_recipe_match_labels(recipe, class_count);
}

static void only_a_background_entry_may_differ(void **state)
{
    assert_ok(match(*state, "tench", "tissue", 1000, 1001));
    assert_string_equal(fv_recipe_label(*state, 0), "background");
    assert_string_equal(fv_recipe_label(*state, 1000), "tissue");
    assert_ok(match(*state, "Dummy", "tissue", 1001, 1000));
    assert_string_equal(fv_recipe_label(*state, 999), "tissue");
    assert_ok(match(*state, "tench", "__background__", 1001, 1000));
    assert_string_equal(fv_recipe_label(*state, 0), "tench");
    assert_setting(*state, "labels", "1000", "a file");

    assert_fails(match(*state, "tench", "tissue", 1001, 1000), FV_ERROR_SHAPE, "neither");
    assert_fails(match(*state, "background", "ear", 1000, 1001), FV_ERROR_SHAPE, "1,000 labels");
    assert_fails(match(*state, "cat", "dog", 9, 10), FV_ERROR_SHAPE, "10 classes");
}

#define RECIPE_TEST(test) cmocka_unit_test_setup_teardown(test, create_recipe, free_recipe)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RECIPE_TEST(values_have_one_spelling),
        RECIPE_TEST(bad_values_change_nothing),
        RECIPE_TEST(resize_follows_the_size_that_it_came_with),
        RECIPE_TEST(pad_outlasts_a_change_of_letterbox),
        RECIPE_TEST(merging_keeps_origins_and_outlives_its_source),
        RECIPE_TEST(json_comes_back_as_it_went),
        RECIPE_TEST(json_as_people_write_it),
        RECIPE_TEST(bad_json_changes_nothing),
        RECIPE_TEST(label_files),
        RECIPE_TEST(only_a_background_entry_may_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
