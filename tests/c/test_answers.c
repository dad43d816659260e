/* Results that are made from the caller's own answers. */
#include "support/check.h"

#include <string.h>

static fv_answers answers_for(fv_task_kind task, size_t count)
{
    static const size_t classes[] = {7, 2};
    static const float scores[] = {0.75F, 0.5F};
    fv_answers answers;
    fv_answers_init(&answers, sizeof answers);
    answers.task = task;
    answers.count = count;
    answers.classes = classes;
    answers.scores = scores;
    return answers;
}

static void detections_are_copied(void **state)
{
    (void)state;
    char label[] = "cat";
    fv_box boxes[] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
    fv_box3d solids[] = {{.yaw = 1}, {.yaw = 2, .corners[7][1] = 9}};
    float displacements[] = {10, 11, 12, 13};
    fv_answers answers = answers_for(FV_TASK_DETECT, 2);
    answers.labels = (const char *[]){label, NULL};
    answers.boxes = boxes;
    answers.boxes3d = solids;
    answers.displacements = displacements;
    fv_results *results;
    assert_ok(fv_results_from_answers(&answers, &results));
    label[0] = 'b';
    boxes[1].y1 = solids[1].corners[7][1] = displacements[3] = 0;

    const fv_detection *second = fv_results_detection(results, 1);
    assert_int_equal(fv_results_count(results), 2);
    assert_string_equal(fv_results_detection(results, 0)->label, "cat");
    assert_string_equal(second->label, "2");
    assert_true(second->index == 2 && second->score == 0.5F && second->box.y1 == 8);
    assert_true(second->box3d->corners[7][1] == 9 && second->displacement[1] == 13);
    assert_null(fv_results_class(results, 0));
    assert_null(fv_results_picture(results));
    fv_results_free(results);
}

static void a_map_is_copied_densely(void **state)
{
    (void)state;
    uint8_t cells[] = {7, 7, 0, 2, 7, 0};
    fv_tensor *whole, *part;
    assert_ok(fv_tensor_borrow(FV_TYPE_U8, (int64_t[]){2, 3}, 2, cells, 6, NULL, &whole));
    assert_ok(fv_tensor_region(whole, (int64_t[]){0, 0}, (int64_t[]){2, 2}, &part));
    fv_answers answers = answers_for(FV_TASK_SEGMENT, 2);
    answers.map = part;
    fv_results *results, *refused;
    assert_ok(fv_results_from_answers(&answers, &results));
    memset(cells, 0, sizeof cells);
    assert_memory_equal(fv_tensor_data(fv_results_tensor(results)), ((uint8_t[]){7, 7, 2, 7}), 4);
    assert_string_equal(fv_results_class(results, 0)->label, "7");

    answers = answers_for(FV_TASK_DEPTH, 0);
    answers.map = part;
    assert_fails(fv_results_from_answers(&answers, &refused), FV_ERROR_SHAPE, "of f32");
    fv_results_free(results);
    fv_tensor_free(part);
    fv_tensor_free(whole);
}

static void answers_that_do_not_suit_the_task_are_refused(void **state)
{
    (void)state;
    fv_answers cases[] = {
        answers_for(FV_TASK_EMBED, 0),    answers_for(FV_TASK_DETECT, 1),
        answers_for(FV_TASK_SEGMENT, 1),  answers_for(FV_TASK_DEPTH, 1),
        answers_for(FV_TASK_CLASSIFY, 1), answers_for(FV_TASK_CLASSIFY, 1),
    };
    cases[4].boxes = &(fv_box){0};
    cases[5].scores = NULL;
    const char *const words[] = {"not task 5", "boxes are NULL",  "have a map",
                                 "no classes", "only detections", "scores are NULL"};
    fv_results *results;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_fails(fv_results_from_answers(&cases[i], &results), FV_ERROR_ARGUMENT, words[i]);
        assert_null(results);
    }
    assert_fails(fv_results_from_answers(NULL, &results), FV_ERROR_ARGUMENT, "not task 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(detections_are_copied),
        cmocka_unit_test(a_map_is_copied_densely),
        cmocka_unit_test(answers_that_do_not_suit_the_task_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
