/* Fetches checkpoints from the Hugging Face Hub into a cache:
 *
 *     CACHE/hub/OWNER/NAME/refs/REVISION      the commit that a branch or tag had when fetched
 *     CACHE/hub/OWNER/NAME/COMMIT/            a whole checkpoint
 *     CACHE/hub/OWNER/NAME/COMMIT.partial/    one on its way
 *
 * Every file is asked for by its commit, whose content cannot change. That keeps a checkpoint's
 * files together, and makes it safe to carry on with a partial one. */
#include "formats/checkpoint/hub.h"

#include "base/download.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "formats/checkpoint/architecture.h"

#include <stdlib.h>
#include <string.h>

enum { COMMIT_LENGTH = 40, MAX_NAME_LENGTH = 200, DEFAULT_STALL_SECONDS = 30 };

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

typedef struct hub {
    fv_arena arena;
    const char *repository, *revision;
    const char *home; /* the repository's folder in the cache */
    const char *ref;
    const char *commit; /* NULL until known */
    const char *landed, *partial;
    const char *address; /* of the repository's files, up to the revision */
    fv_download download;
} hub;

/* NULL where unset or empty. */
static const char *environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_commit(const char *text)
{
    return strlen(text) == COMMIT_LENGTH && strspn(text, "0123456789abcdef") == COMMIT_LENGTH;
}

/* The number of names between the slashes; 0 if any is unfit for a path or an address. */
static size_t count_names(const char *text)
{
    for (size_t count = 1;; count++) {
        size_t length = strspn(text, NAME_CHARACTERS);
        if (length == 0 || *text == '.' || (text[length] && text[length] != '/'))
            return 0;
        if (!text[length])
            return count;
        text += length + 1;
    }
}

/* As one segment of an address. */
static char *escape(fv_arena *arena, const char *text)
{
    static const char digits[] = "0123456789ABCDEF";
    char *escaped = fv_arena_allocate(arena, strlen(text) + 1, 3);
    for (char *end = escaped; escaped && *text; text++) {
        if (strchr(NAME_CHARACTERS, *text)) {
            *end++ = *text;
        } else {
            *end++ = '%';
            *end++ = digits[(uint8_t)*text / 16];
            *end++ = digits[(uint8_t)*text % 16];
        }
    }
    return escaped;
}

static fv_status parse_name(hub *self, const char *text)
{
    const char *at = strchr(text, '@');
    const char *revision = at ? at + 1 : "main";
    self->repository = fv_arena_substring(&self->arena, text, strcspn(text, "@"));
    self->revision = escape(&self->arena, revision);
    if (!self->repository || !self->revision)
        return FV_ERROR_MEMORY;
    if (strlen(text) > MAX_NAME_LENGTH || count_names(self->repository) != 2 ||
        count_names(revision) == 0)
        return FV_FAIL(FV_ERROR_ARGUMENT, "expected hf:OWNER/NAME or hf:OWNER/NAME@REVISION, with "
                                          "names of letters, digits, '-', '_' and '.'");
    return FV_OK;
}

static fv_status locate_home(hub *self)
{
    static const struct {
        const char *variable, *below;
    } roots[] = {{"FOVEA_CACHE", ""}, {"XDG_CACHE_HOME", "/fovea"}, {"HOME", "/.cache/fovea"}};
    for (size_t i = 0; i < FV_COUNT_OF(roots); i++) {
        const char *root = environment(roots[i].variable);
        if (!root)
            continue;
        self->home =
            fv_arena_format(&self->arena, "%s%s/hub/%s", root, roots[i].below, self->repository);
        if (self->home)
            self->ref = fv_arena_format(&self->arena, "%s/refs/%s", self->home, self->revision);
        return self->ref ? FV_OK : FV_ERROR_MEMORY;
    }
    return FV_FAIL(FV_ERROR_IO, "there is no folder for downloads: set FOVEA_CACHE or HOME");
}

static fv_status set_commit(hub *self, const char *commit)
{
    self->commit = fv_arena_string(&self->arena, commit);
    self->landed = fv_arena_format(&self->arena, "%s/%s", self->home, commit);
    self->partial = fv_arena_format(&self->arena, "%s/%s.partial", self->home, commit);
    return self->commit && self->landed && self->partial ? FV_OK : FV_ERROR_MEMORY;
}

/* Sets the commit, if the cache knows it. */
static fv_status recall_commit(hub *self)
{
    if (is_commit(self->revision))
        return set_commit(self, self->revision);
    if (fv_path_probe(self->ref) != FV_PATH_FILE)
        return FV_OK;
    fv_lines lines;
    FV_TRY(fv_lines_read(&self->arena, self->ref, &lines));
    bool valid = lines.count > 0 && is_commit(lines.items[0].text);
    return valid ? set_commit(self, lines.items[0].text) : FV_OK;
}

static bool has_landed(const hub *self)
{
    return self->commit && fv_path_probe(self->landed) == FV_PATH_FOLDER;
}

static bool is_offline(void)
{
    const char *value = environment("HF_HUB_OFFLINE");
    return value && (strcmp(value, "1") == 0 || fv_is_word(value, "true") ||
                     fv_is_word(value, "yes") || fv_is_word(value, "on"));
}

static fv_status read_token(hub *self)
{
    const char *given = environment("HF_TOKEN");
    char *token = fv_arena_string(&self->arena, given ? given : "");
    if (!token)
        return FV_ERROR_MEMORY;
    token = fv_text_trim(token);
    if (strpbrk(token, "\r\n"))
        return FV_FAIL(FV_ERROR_ARGUMENT, "HF_TOKEN has more than one line");
    self->download.request.token = *token ? token : NULL;
    return FV_OK;
}

static fv_status read_settings(hub *self)
{
    if (is_offline())
        return FV_FAIL(FV_ERROR_NOT_FOUND, "it is not in %s, and HF_HUB_OFFLINE forbids a download",
                       self->home);
    int64_t seconds = DEFAULT_STALL_SECONDS;
    const char *timeout = environment("HF_HUB_DOWNLOAD_TIMEOUT");
    if (timeout && (!fv_parse_integer(&timeout, &seconds) || *timeout || seconds < 1))
        return FV_FAIL(FV_ERROR_ARGUMENT,
                       "HF_HUB_DOWNLOAD_TIMEOUT: expected whole seconds, from 1");
    self->download.request.stall_seconds = seconds;

    const char *endpoint = environment("HF_ENDPOINT");
    endpoint = endpoint ? endpoint : "https://huggingface.co";
    const char *slash = endpoint[strlen(endpoint) - 1] == '/' ? "" : "/";
    self->address =
        fv_arena_format(&self->arena, "%s%s%s/resolve", endpoint, slash, self->repository);
    return self->address ? read_token(self) : FV_ERROR_MEMORY;
}

/* The Hub answers 401 for a repository that does not exist, so as not to reveal private ones. */
static fv_status refuse_response(const hub *self, int code)
{
    const char *advice = self->download.request.token
                             ? "HF_TOKEN is valid and has access to it"
                             : "HF_TOKEN is set, if it is private or gated";
    if (code == 401)
        return FV_FAIL(FV_ERROR_NOT_FOUND,
                       "no such model, or no access (HTTP 401); check the name, "
                       "and that %s",
                       advice);
    if (code == 403)
        return FV_FAIL(FV_ERROR_IO,
                       "access is denied (HTTP 403); accept the model's terms on its "
                       "page if it has any, and check that %s",
                       advice);
    if (code == 404)
        return FV_FAIL(FV_ERROR_NOT_FOUND, "no such model or revision (HTTP 404)");
    return FV_FAIL(FV_ERROR_IO, "the server answered with HTTP %d%s", code,
                   code == 429 || code >= 500 ? "; try again later" : "");
}

static fv_status aim(hub *self, const char *revision, const char *name)
{
    const char *file = escape(&self->arena, name);
    if (!file)
        return FV_ERROR_MEMORY;
    self->download.name = name;
    self->download.request.url =
        fv_arena_format(&self->arena, "%s/%s/%s", self->address, revision, file);
    return self->download.request.url ? FV_OK : FV_ERROR_MEMORY;
}

static fv_status ask_for_commit(hub *self)
{
    fv_http_response response;
    FV_TRY(aim(self, self->revision, FV_CONFIG_FILE));
    FV_TRY(fv_download_probe(&self->download, &response));
    /* A missing file's 404 also has the commit. */
    if (is_commit(response.commit))
        return set_commit(self, response.commit);
    if (response.code != 200)
        return refuse_response(self, response.code);
    return FV_FAIL(FV_ERROR_IO, "the server named no commit, as the Hub would; check HF_ENDPOINT");
}

/* A file that is not there is a failure, unless `found` is given. */
static fv_status fetch_file(hub *self, const char *name, bool *found)
{
    const char *path = fv_arena_format(&self->arena, "%s/%s", self->partial, name);
    if (!path)
        return FV_ERROR_MEMORY;
    int code = 200;
    FV_TRY(aim(self, self->commit, name));
    if (fv_path_probe(path) != FV_PATH_FILE)
        FV_TRY(fv_config_blame(name, fv_download_file(&self->download, path, &code)));
    if (found)
        *found = code == 200;
    if (code == 404)
        return found ? FV_OK : FV_FAIL(FV_ERROR_NOT_FOUND, "%s is not on the server", name);
    return code == 200 ? FV_OK : fv_config_blame(name, refuse_response(self, code));
}

static fv_status fetch_weights(hub *self)
{
    bool found = false;
    FV_TRY(fetch_file(self, FV_WEIGHTS_FILE, &found));
    if (found)
        return FV_OK;
    FV_TRY(fetch_file(self, FV_INDEX_FILE, &found));
    if (!found) {
        fv_http_response response;
        FV_TRY(aim(self, self->commit, FV_PICKLE_FILE));
        FV_TRY(fv_download_probe(&self->download, &response));
        return fv_weights_fail_missing(response.code == 200);
    }
    fv_shards shards;
    FV_TRY(fv_shards_read(&self->arena, self->partial, &shards));
    for (size_t i = 0; i < shards.count; i++)
        FV_TRY(fetch_file(self, shards.names[i], NULL));
    return FV_OK;
}

static fv_status fetch_files(hub *self)
{
    bool found = false;
    FV_TRY(fv_folder_create(self->partial));
    FV_TRY(fetch_file(self, FV_CONFIG_FILE, &found));

    /* Nobody should wait for gigabytes to hear that we cannot run them. */
    json_t *config = NULL;
    fv_architecture architecture;
    FV_TRY(fv_config_read(&self->arena, self->partial, FV_CONFIG_FILE, &config));
    FV_TRY(fv_architecture_read(config, &architecture));

    FV_TRY(fetch_file(self, FV_PROCESSOR_FILE, &found));
    FV_TRY(fetch_weights(self));
    return fv_download_land(self->partial, self->landed);
}

static fv_status download(hub *self)
{
    FV_TRY(read_settings(self));
    FV_TRY(ask_for_commit(self));
    const char *refs = fv_arena_format(&self->arena, "%s/refs", self->home);
    const char *lock = fv_arena_format(&self->arena, "%s/lock", self->home);
    if (!refs || !lock)
        return FV_ERROR_MEMORY;
    FV_TRY(fv_folder_create(refs));
    FV_TRY(fv_download_lock(&self->download, &self->arena, lock));
    if (!has_landed(self))
        FV_TRY(fetch_files(self));
    if (is_commit(self->revision))
        return FV_OK;
    return fv_file_update(self->ref, &(fv_bytes){self->commit, COMMIT_LENGTH}, 1);
}

static fv_status fetch(hub *self, const char *repository, char **folder)
{
    FV_TRY(parse_name(self, repository));
    FV_TRY(locate_home(self));
    FV_TRY(recall_commit(self));
    if (!has_landed(self))
        FV_TRY(download(self));
    *folder = fv_string_copy(self->landed);
    return *folder ? FV_OK : FV_ERROR_MEMORY;
}

fv_status fv_hub_fetch(const char *repository, const fv_model_options *options, char **folder)
{
    hub self = {0};
    if (options)
        self.download = (fv_download){.progress = options->progress, .user = options->user};
    fv_status status = fetch(&self, repository, folder);
    fv_arena_clear(&self.arena);
    return status;
}
