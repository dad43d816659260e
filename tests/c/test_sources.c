/* Lists of pictures. The commands' tests cover the forms of list that users write. */
#include "support/check.h"

#include "base/file.h"
#include "base/text.h"

#include <string.h>
#include <unistd.h>

static const char *text_file(const char *name, const char *text)
{
    return scratch_file(name, text, strlen(text));
}

static int plant_tree(void **state)
{
    (void)state;
    static const char *const folders[] = {"tree/a/deep/er", "tree/.hidden", "tree/x[1]"};
    static const char *const files[] = {
        "tree/b.JPG",        "tree/B.webp",          "tree/a/z.png",
        "tree/a/deep/y.PBM", "tree/a/deep/er/w.png", "tree/.hidden/c.png",
        "tree/notes.txt",    "tree/x[1]/*.png",      "tree/x[1]/v.png",
    };
    for (size_t i = 0; i < FV_COUNT_OF(folders); i++)
        assert_ok(fv_folder_create(scratch_path(folders[i])));
    for (size_t i = 0; i < FV_COUNT_OF(files); i++)
        text_file(files[i], "");
    return symlink("../..", scratch_path("tree/a/deep/loop"));
}

/* The paths below the tree, each with a space after it. */
static fv_phrase expand(const char *source)
{
    fv_sources *sources;
    assert_ok(fv_sources_create(&sources));
    assert_ok(fv_sources_add(sources, scratch_path(source)));
    fv_phrase found = {""};
    size_t count = fv_sources_count(sources);
    for (size_t i = 0; i < count; i++)
        fv_phrase_append(&found, "%s ",
                         fv_sources_path(sources, i) + strlen(scratch_path("tree/")));
    assert_null(fv_sources_path(sources, count));
    fv_sources_free(sources);
    return found;
}

static void folders_and_patterns_are_walked_in_order(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"tree", "B.webp a/deep/er/w.png a/deep/y.PBM a/z.png b.JPG x[1]/*.png x[1]/v.png "},
        {"tree/*.*", "B.webp b.JPG "},
        {"tree/[a-b].???", "b.JPG "},
        {"tree/*/*.png", "a/z.png x[1]/*.png x[1]/v.png "},
        {"tree/**/[wz].png", "a/deep/er/w.png a/z.png "},
        {"tree/**/b.JPG", "b.JPG "},
        {"tree/**/deep/*.PBM", "a/deep/y.PBM "},
        {"tree/**/deep/**/*.png", "a/deep/er/w.png "},
        {"tree/**/er", "a/deep/er/w.png "},
        {"tree/x*/**", "x[1]/*.png x[1]/v.png "},
        {"tree/.*", ".hidden/c.png "},
        /* What exists is no pattern. */
        {"tree/x[1]", "x[1]/*.png x[1]/v.png "},
        {"tree/x[1]/*.png", "x[1]/*.png "},
    };
    for (size_t i = 0; i < FV_COUNT_OF(cases); i++) {
        fv_phrase found = expand(cases[i][0]);
        assert_string_equal(found.text, cases[i][1]);
    }
}

static void a_failed_source_adds_nothing(void **state)
{
    (void)state;
    fv_sources *sources = NULL;
    assert_ok(fv_sources_create(&sources));
    assert_fails(fv_sources_add(sources, text_file("blank.txt", "\n,,\n\"\"\n")),
                 FV_ERROR_NOT_FOUND, "blank.txt");
    assert_fails(fv_sources_add(sources, text_file("latin.txt", "a.png\n\xE9.png\n")),
                 FV_ERROR_FORMAT, "latin.txt");
    assert_fails(fv_sources_add(sources, scratch_path("tree/*.txt")), FV_ERROR_NOT_FOUND,
                 "*.txt: matches no pictures");
    assert_int_equal(fv_sources_count(sources), 0);
    fv_sources_free(sources);
}

static void frames_are_sorted_by_number(void **state)
{
    (void)state;
    const char *const sorted[] = {"a/frame2.jpg", "a/frame9.jpg", "a/frame10.jpg", "b/1.jpg"};
    fv_sources *sources = NULL;
    assert_ok(fv_sources_create(&sources));
    fv_sources_sort_by_number(sources);
    for (size_t i = 0; i < 4; i++)
        assert_ok(fv_sources_add_file(sources, sorted[(i + 2) % 4]));
    fv_sources_sort_by_number(sources);
    for (size_t i = 0; i < 4; i++)
        assert_string_equal(fv_sources_path(sources, i), sorted[i]);
    fv_sources_free(sources);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folders_and_patterns_are_walked_in_order),
        cmocka_unit_test(a_failed_source_adds_nothing),
        cmocka_unit_test(frames_are_sorted_by_number),
    };
    return cmocka_run_group_tests(tests, plant_tree, NULL);
}
