/* Loaders: order, bad pictures, lifetimes and cancelling, for several batches and thread counts. */
#include "support/pictures.h"

#include "base/error.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PICTURES = 64 };

static const char good_plan[] = "ooooooooooooooooooooooooooooooooooooooooo";

typedef struct fixture {
    const char *plan;
    fv_sources *sources;
    fv_pipeline *pipeline;
    fv_loader *loader;
    size_t skipped[MAX_PICTURES], skipped_count;
} fixture;

static bool note_and_skip(void *user, size_t index, fv_status status, const char *message)
{
    fixture *self = user;
    assert_int_equal(status, FV_ERROR_FORMAT);
    assert_non_null(strstr(message, fv_sources_path(self->sources, index)));
    self->skipped[self->skipped_count++] = index;
    return true;
}

static void open_loader(fixture *self, size_t batch, size_t threads, fv_skip_callback *skip)
{
    fv_pipeline_options levels;
    fv_pipeline_options_init(&levels, sizeof levels);
    levels.type = FV_TYPE_U8;
    assert_ok(fv_pipeline_create(&levels, &self->pipeline));
    self->sources = planned_pictures(self->plan);
    fv_loader_options options;
    fv_loader_options_init(&options, sizeof options);
    options.batch_size = batch;
    options.thread_count = threads;
    options.skip = skip;
    options.user = self;
    assert_ok(fv_loader_create(self->sources, self->pipeline, &options, &self->loader));
}

static void close_loader(fixture *self)
{
    fv_loader_free(self->loader);
    fv_pipeline_free(self->pipeline);
    fv_sources_free(self->sources);
}

/* The batch has the next `count` good pictures from `*index` on. It is freed. */
static void check_batch(const char *plan, fv_batch *batch, size_t count, size_t *index)
{
    assert_int_equal(fv_batch_count(batch), count);
    const fv_tensor *tensor = fv_batch_tensor(batch);
    assert_true(fv_tensor_is_dense(tensor));
    const uint8_t *levels = fv_tensor_data(tensor);
    for (size_t i = 0; i < count; i++, ++*index) {
        *index += strspn(plan + *index, "x");
        int64_t width = plan[*index] == 'w' ? 5 : 3;
        assert_memory_equal(fv_tensor_dims(tensor), ((int64_t[]){(int64_t)count, 3, 2, width}),
                            4 * sizeof width);
        assert_int_equal(fv_batch_item(batch, i)->index, *index);
        assert_int_equal(fv_batch_item(batch, i)->placement.picture_width, width);
        for (int64_t level = 0; level < 3 * 2 * width; level++)
            assert_int_equal(*levels++, *index);
    }
    assert_null(fv_batch_item(batch, count));
    fv_batch_free(batch);
}

static void check_next(fixture *self, size_t count, size_t *index)
{
    fv_batch *batch;
    assert_ok(fv_loader_next(self->loader, &batch));
    check_batch(self->plan, batch, count, index);
}

/* The batches are looked at only after the loader has gone. */
static void check_run(const char *plan, size_t size, size_t threads)
{
    fixture self = {plan};
    open_loader(&self, size, threads, note_and_skip);
    assert_int_equal(fv_loader_batch_count(self.loader), (strlen(plan) + size - 1) / size);
    fv_batch *batches[MAX_PICTURES];
    size_t count = 0;
    do
        assert_ok(fv_loader_next(self.loader, &batches[count]));
    while (batches[count++]);
    close_loader(&self);

    size_t left = 0, bad = 0, index = 0;
    for (size_t i = 0; plan[i]; i++) {
        if (plan[i] == 'x')
            assert_int_equal(self.skipped[bad++], i);
        else
            left++;
    }
    assert_int_equal(self.skipped_count, bad);
    assert_int_equal(count - 1, (left + size - 1) / size);
    for (size_t i = 0; i < count - 1; i++, left -= size)
        check_batch(plan, batches[i], left < size ? left : size, &index);
}

static void batches_are_full_and_in_order(void **state)
{
    (void)state;
    static const char *const plans[] = {
        good_plan, "xooooooooooooooooxoooxxxxxxoooooooxoooooooooooooooox", "o", "xx", "",
    };
    static const size_t sizes[] = {1, 2, 3, 7, 100};
    for (size_t plan = 0; plan < FV_COUNT_OF(plans); plan++)
        for (size_t size = 0; size < FV_COUNT_OF(sizes); size++)
            for (size_t threads = 1; threads <= 3; threads += 2)
                check_run(plans[plan], sizes[size], threads);
}

static void sizes_may_differ_only_between_batches(void **state)
{
    (void)state;
    check_run("owowwo", 1, 2);
    check_run("oooooooooooowwxwwoowwoooow", 2, 2);

    fixture self = {"ooooooooooooooooow"};
    open_loader(&self, 2, 2, note_and_skip);
    size_t index = 0;
    while (index < 16)
        check_next(&self, 2, &index);
    check_next(&self, 1, &index);
    fv_batch *batch;
    assert_fails(fv_loader_next(self.loader, &batch), FV_ERROR_SHAPE,
                 "w17.png: comes out as 1x3x2x5, but those before it in the batch as 1x3x2x3");
    close_loader(&self);
}

static void a_bad_picture_stops_the_run_until_a_rewind(void **state)
{
    (void)state;
    fixture self = {"ooooooooooooooooooooooooooxooooooooooooooo"};
    open_loader(&self, 4, 3, NULL);
    for (int round = 0; round < 2; round++) {
        size_t index = 0;
        while (index < 24)
            check_next(&self, 4, &index);
        check_next(&self, 2, &index);
        fv_batch *batch;
        for (int again = 0; again < 2; again++)
            assert_fails(fv_loader_next(self.loader, &batch), FV_ERROR_FORMAT, "x26.png");
        assert_null(batch);
        assert_ok(fv_loader_rewind(self.loader));
    }
    close_loader(&self);
}

static void *cancel(void *loader)
{
    fv_loader_cancel(loader);
    return NULL;
}

static void it_can_be_cancelled_rewound_and_freed_in_mid_run(void **state)
{
    (void)state;
    fixture self = {good_plan};
    open_loader(&self, 3, 3, NULL);
    for (int round = 0; round < 20; round++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, cancel, self.loader), 0);
        fv_batch *batch;
        fv_status status;
        while (!(status = fv_loader_next(self.loader, &batch)))
            fv_batch_free(batch);
        assert_fails(status, FV_ERROR_CANCELLED, "cancelled");
        assert_int_equal(pthread_join(thread, NULL), 0);
        assert_ok(fv_loader_rewind(self.loader));
        check_next(&self, 3, &(size_t){0});
    }
    close_loader(&self);
}

static void a_forked_child_goes_on_where_its_parent_was(void **state)
{
    (void)state;
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    skip(); /* a fork while another thread allocates leaves their allocators locked */
#endif
    fixture self = {"oooooooooxooooooooooooooooooooooooooo"};
    open_loader(&self, 4, 3, note_and_skip);
    size_t index = 0;
    while (index < 20)
        check_next(&self, 4, &index);
    pid_t child = fork();
    if (!child)
        setenv("CMOCKA_TEST_ABORT", "1", true);
    while (self.plan[index])
        check_next(&self, 4, &index);
    close_loader(&self);
    if (!child)
        _exit(0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void wrong_options_are_refused(void **state)
{
    (void)state;
    fixture self = {"o"};
    open_loader(&self, 1, 1, NULL);
    fv_loader_options options;
    fv_loader_options_init(&options, sizeof options);
    options.batch_size = 0;
    fv_loader *loader;
    assert_fails(fv_loader_create(self.sources, self.pipeline, &options, &loader),
                 FV_ERROR_ARGUMENT, "batch");
    options.batch_size = options.thread_count = 1;
    assert_ok(fv_threads_create(2, &options.threads));
    assert_fails(fv_loader_create(self.sources, self.pipeline, &options, &loader),
                 FV_ERROR_ARGUMENT, "not both");
    assert_null(loader);
    fv_threads_free(options.threads);
    close_loader(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_are_full_and_in_order),
        cmocka_unit_test(sizes_may_differ_only_between_batches),
        cmocka_unit_test(a_bad_picture_stops_the_run_until_a_rewind),
        cmocka_unit_test(it_can_be_cancelled_rewound_and_freed_in_mid_run),
        cmocka_unit_test(a_forked_child_goes_on_where_its_parent_was),
        cmocka_unit_test(wrong_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
