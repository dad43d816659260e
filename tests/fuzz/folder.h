/* The temporary folder of an input's files. The library can read no file outside it. */
#ifndef FV_FUZZ_FOLDER_H
#define FV_FUZZ_FOLDER_H

#include <stddef.h>

/* Its path. It is made in TMPDIR on first use, and removed when the program ends. */
const char *fuzz_folder(void);

/* The path of a file in it, which holds until the folder is cleared. */
const char *fuzz_folder_path(const char *name);

/* Writes such a file, and returns its path. */
const char *fuzz_folder_write(const char *name, const void *data, size_t size);

void fuzz_folder_clear(void);

#endif
