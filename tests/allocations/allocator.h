/* An allocator for the whole process, libraries included, that fails on demand. */
#ifndef FV_TESTS_ALLOCATOR_H
#define FV_TESTS_ALLOCATOR_H

#include <stdbool.h>
#include <stdint.h>

/* For a GPU's driver, which does not survive a failure: only this program's own calls count. */
void allocator_spare_libraries(void);

/* Makes that allocation from now fail, counted from 1. With 0 none does. */
void allocator_fail_at(int64_t number);
void allocator_stop(void);

/* Since the latest allocator_fail_at. */
bool allocator_has_failed(void);

/* Prints who asked for the allocation that failed. Safe in a signal handler. */
void allocator_print_failure(void);

/* Allocations less frees. */
int64_t allocator_balance(void);

#endif
