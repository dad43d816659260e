/* Runs each file below a folder, as FOLDER/TARGET/FILE, through its target, without libFuzzer. A
 * file passes if it is read or refused soon, with no complaint from its target or a sanitizer. */
#include "base/file.h"
#include "base/folder.h"
#include "base/text.h"
#include "target.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum { MOST_BYTES = 1 << 20, MOST_CPU_SECONDS = 20 };

typedef struct replay {
    size_t folder_length;
    size_t count;
} replay;

static fv_status replay_file(void *user, const char *path, bool readable)
{
    static uint8_t bytes[MOST_BYTES];
    replay *self = user;
    const char *below = path + self->folder_length + 1;
    fv_phrase name = {""};
    fv_phrase_append(&name, "%.*s", (int)strcspn(below, "/"), below);
    const fuzz_target *target = fuzz_target_find(name.text);
    FILE *file = target && readable ? fopen(path, "rb") : NULL;
    if (!file)
        return FV_FAIL(FV_ERROR_IO, "%s: is not a file in a target's folder", path);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);

    fprintf(stderr, "%s\n", below);
    fuzz_target_run(target, bytes, size);
    self->count++;
    return FV_OK;
}

int main(int count, char **arguments)
{
    fuzz_require(count == 2, "a folder is given");
    fuzz_require(!setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_CPU_SECONDS, MOST_CPU_SECONDS}),
                 "time can be limited");
    replay self = {strlen(arguments[1])};
    fuzz_require(!fv_folder_walk(arguments[1], replay_file, &self), "the folder is read");
    fuzz_require(self.count, "the folder has files");
    return 0;
}
