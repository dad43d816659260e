/* Text, options, the core count and the thread pool. */
#include "support/check.h"

#include "base/cores.h"
#include "base/file.h"
#include "base/float_mode.h"
#include "base/options.h"
#include "base/text.h"
#include "base/threads.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void lines_end_in_any_way(void **state)
{
    (void)state;
    static const char text[] = "\xef\xbb\xbf one \r\n\r\ntw\xc3\xb6\rthree";
    fv_arena arena = {0};
    fv_lines lines;
    assert_ok(fv_lines_split(&arena, text, sizeof text - 1, &lines));
    assert_int_equal(lines.count, 4);
    assert_string_equal(lines.items[0].text, "one");
    assert_string_equal(lines.items[1].text, "");
    assert_string_equal(lines.items[2].text, "tw\xc3\xb6");
    assert_int_equal(lines.items[3].number, 4);
    assert_fails(fv_lines_split(&arena, "a\nb\xe9\n", 5, &lines), FV_ERROR_FORMAT,
                 "line 2 is not UTF-8");
    fv_arena_clear(&arena);
}

static void numbers_are_decimal(void **state)
{
    (void)state;
    const char *cursor = " -1.5e1,";
    double value;
    assert_true(fv_parse_real(&cursor, &value) && value == -15);
    assert_string_equal(cursor, ",");
    assert_false(fv_parse_real(&(const char *){"0x10"}, &value));
    assert_false(fv_parse_real(&(const char *){"nan"}, &value));
    assert_string_equal(fv_float_text(0.485F).text, "0.485");
    assert_string_equal(fv_count_text(1000020).text, "1,000,020");
}

static void messages_are_safe_to_print(void **state)
{
    (void)state;
    fv_error_set("%s", "a\xff\x1b[0m");
    fv_error_prefix("file");
    assert_string_equal(fv_last_error(), "file: a?"
                                         "?[0m");
}

static void options_of_other_releases_are_read_by_their_size(void **state)
{
    (void)state;
    size_t older[] = {2 * sizeof(size_t), 5}, newer[] = {4 * sizeof(size_t), 5, 6, 0};
    size_t options[] = {0, 1, 2};
    assert_ok(fv_options_read(options, sizeof options, older));
    assert_true(options[1] == 5 && options[2] == 2);
    assert_ok(fv_options_read(options, sizeof options, newer));
    newer[3] = 7;
    assert_fails(fv_options_read(options, sizeof options, newer), FV_ERROR_UNSUPPORTED, "option");
    assert_fails(fv_options_read(options, sizeof options, &(size_t){0}), FV_ERROR_ARGUMENT,
                 "_init");
}

static void write_system_file(const char *folder, const char *name, const char *text)
{
    char path[200];
    assert_ok(fv_folder_create(scratch_path(folder)));
    snprintf(path, sizeof path, "%s/%s", folder, name);
    scratch_file(path, text, strlen(text));
}

/* The formats are those of the kernel's cgroup-v2 and sched-bwc documents. */
static void quotas_limit_the_cores(void **state)
{
    (void)state;
    write_system_file("v2/proc/self", "cgroup", "0::/pod/box\n");
    write_system_file("v2/sys/fs/cgroup/pod/box", "cpu.max", "max 100000\n");
    assert_true(fv_cgroup_cores(scratch_path("v2")) == SIZE_MAX);
    write_system_file("v2/sys/fs/cgroup/pod", "cpu.max", "250000 100000\n");
    assert_int_equal(fv_cgroup_cores(scratch_path("v2")), 3);

    write_system_file("v1/proc/self", "cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
    write_system_file("v1/sys/fs/cgroup/cpu", "cpu.cfs_period_us", "100000\n");
    write_system_file("v1/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "-1\n");
    assert_true(fv_cgroup_cores(scratch_path("v1")) == SIZE_MAX);
    write_system_file("v1/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "50000\n");
    assert_int_equal(fv_usable_cores(scratch_path("v1")), 1);
}

typedef struct tally {
    atomic_int visits[100];
    atomic_int busy[3], faults;
} tally;

static void count_visit(void *context, int64_t index, size_t worker)
{
    tally *counts = context;
    /* x86 keeps its sticky exception flags in the lowest six bits of the same register. */
    counts->faults +=
        counts->busy[worker]++ || (fv_float_mode_get() & ~UINT64_C(63)) != FV_FLOAT_MODE;
    counts->visits[index]++;
    counts->busy[worker]--;
}

static bool each_task_runs_once(fv_threads *threads)
{
    bool right = true;
    fv_float_mode mode = fv_float_mode_enter();
    for (int64_t count = 0; count <= 100; count++) {
        tally counts = {0};
        fv_threads_run(threads, count, count_visit, &counts);
        for (int64_t i = 0; i < 100; i++)
            right &= counts.visits[i] == (i < count) && !counts.faults;
    }
    fv_float_mode_set(mode);
    return right;
}

static void meet(void *context, int64_t index, size_t worker)
{
    (void)index, (void)worker;
    atomic_int *absent = context;
    for (--*absent; *absent;)
        sched_yield();
}

/* Returns only if every thread of the pool is running. */
static void gather(fv_threads *threads)
{
    atomic_int absent = (int)fv_threads_count(threads);
    fv_threads_run(threads, absent, meet, &absent);
}

static void the_pool_works_before_and_after_a_fork(void **state)
{
    (void)state;
    fv_threads *threads;
    assert_ok(fv_threads_create(3, &threads));
    assert_true(each_task_runs_once(threads));
#ifdef __SANITIZE_THREAD__
    fv_threads_free(threads);
    skip(); /* the rest, as it cannot start threads after a fork */
#endif
    /* A thread that is still starting may hold a lock of ASan's allocator, which GCC 12 leaves
     * locked in the child. */
    gather(threads);
    pid_t child = fork();
    if (!child) {
        gather(threads);
        bool right = each_task_runs_once(threads);
        fv_threads_free(threads);
        _exit(!right);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(each_task_runs_once(threads));
    fv_threads_free(threads);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_end_in_any_way),
        cmocka_unit_test(numbers_are_decimal),
        cmocka_unit_test(messages_are_safe_to_print),
        cmocka_unit_test(options_of_other_releases_are_read_by_their_size),
        cmocka_unit_test(quotas_limit_the_cores),
        cmocka_unit_test(the_pool_works_before_and_after_a_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
