/* The files that the process has read, for a program that wants none of them replaced. */
#ifndef FV_BASE_INPUTS_H
#define FV_BASE_INPUTS_H

#include "base/error.h"

#include <sys/stat.h>

/* Until this is called, nothing is noted and every path passes. All four are thread-safe. */
void fv_inputs_watch(void);

fv_status fv_inputs_note(const struct stat *file);
void fv_inputs_forget(const char *path);

/* Fails if the path leads to a file that was noted, by whatever links. */
fv_status fv_inputs_check(const char *path);

#endif
