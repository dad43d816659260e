/* The table of importers, and what to say of the files that people give in place of a model. */
#include "formats/sniff.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/memory.h"
#include "base/text.h"
#include "formats/darknet/darknet.h"
#include "formats/onnx/onnx.h"
#include "formats/openvino/openvino.h"
#include "formats/tensorflow/tensorflow.h"
#include "formats/tflite/tflite.h"

#include <string.h>

static const fv_format *const formats[] = {
    &fv_onnx_format,    &fv_openvino_format,   &fv_tflite_format,
    &fv_darknet_format, &fv_tensorflow_format,
};

/* How far into a file its telltale words are looked for. */
enum { HEAD_SIZE = 4096 };

#define PICTURE "a picture, not a model. The model comes first, then the pictures"
#define PYTORCH                                                                                    \
    "a PyTorch file, which needs its Python code to run. Export it to ONNX with "                  \
    "`torch.onnx.export(model.eval(), (example_input,), \"model.onnx\")` or, for Ultralytics, "    \
    "`yolo export model=FILE.pt format=onnx`"
#define TEXT_GRAPH "a TensorFlow graph as text. " FV_TENSORFLOW_HOW_TO_FREEZE
#define WEB_PAGE                                                                                   \
    "an HTML page, not a model: the download saved the web page. Use the link to the raw file"

typedef struct signature {
    const char *magic;
    size_t offset;
    const char *words; /* must also be in the head; may be NULL */
    const char *what;
} signature;

/* The first match counts. Text matches in any letter case, after a byte-order mark and spaces. */
static const signature signatures[] = {
    {"version https://git-lfs", 0, NULL,
     "a Git LFS pointer, not the model itself. Run `git lfs pull`, or download the raw file"},
    {"/annex/objects/", 0, NULL,
     "a git-annex pointer, not the model itself. Run `git annex get` on it"},
    {"<!doctype html", 0, NULL, WEB_PAGE},
    {"<", 0, "<html", WEB_PAGE},
    {"<html", 0, NULL, WEB_PAGE},
    {"PK\3\4", 0, ".pkl", PYTORCH},
    {"PK\3\4", 0, "/data/0FB", PYTORCH}, /* TorchScript puts its weights first */
    {"\x80\x02\x8a\x0a", 0, NULL, PYTORCH},
    {"PK\3\4", 0, NULL, "a zip archive. Unpack it, and give the model that is inside"},
    {"\x1f\x8b", 0, NULL, "a gzip archive. Unpack it, and give the model that is inside"},
    {"\xff\xd8\xff", 0, NULL, PICTURE},
    {"\x89PNG", 0, NULL, PICTURE},
    {"GIF8", 0, NULL, PICTURE},
    {"WEBP", 8, NULL, PICTURE},
    {"II*", 0, NULL, PICTURE},
    {"BM", 0, NULL, PICTURE},
    {"ftyp", 4, NULL, "a video or a picture, not a model. The model comes first"},
    {"\xff\xfe", 0, NULL, "UTF-16, and a model's cfg or XML must be UTF-8 text"},
    {"\x93NUMPY", 0, NULL, "a NumPy array, not a model"},
    {"\x08\x01\x12", 0, NULL, FV_TENSORFLOW_SAVED_MODEL},
    {"saved_model_schema_version", 0, NULL, FV_TENSORFLOW_SAVED_MODEL},
    {"node", 0, "op:", TEXT_GRAPH},
    {"", 0, "op: \"Placeholder", TEXT_GRAPH},
    {"\x89HDF", 0, NULL, "a Keras HDF5 file, which Fovea does not read. Export it to ONNX"},
    {"ORTM", 4, NULL, "in ONNX Runtime's own format. Give the .onnx file that it was made from"},
    {"{\"", 8, "\"dtype\"", "a safetensors file, which is read with the rest of its folder"},
};

/* Files of bare weights have no signature, so only their names are left to go by. */
static const struct {
    const char *ending;
    const char *what;
} endings[] = {
    {".cfg", "a Darknet cfg, but that must be UTF-8 text whose first section is [net]"},
    {".weights", "Darknet weights. Give the cfg as the model, and this file with --weights"},
    {".bin", "bare weights. If they are OpenVINO's, the model is the .xml file beside them"},
    {".meta", "a TensorFlow checkpoint's graph. " FV_TENSORFLOW_HOW_TO_FREEZE},
    {".data", "an ONNX model's external weights. Give the .onnx file beside them"},
    {".onnx_data", "an ONNX model's external weights. Give the .onnx file beside them"},
};

static size_t skip_blank(const char *text, size_t size)
{
    size_t start = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
    while (start < size && text[start] && strchr(" \t\r\n", text[start]))
        start++;
    return start;
}

static bool matches(const fv_tensor *bytes, const signature *wanted)
{
    const char *head = fv_tensor_data(bytes);
    size_t size = fv_tensor_count(bytes) < HEAD_SIZE ? fv_tensor_count(bytes) : HEAD_SIZE;
    size_t start = wanted->offset ? wanted->offset : skip_blank(head, size);
    size_t length = strlen(wanted->magic);
    if (start + length > size || !fv_begin_alike(head + start, wanted->magic, length))
        return false;
    return !wanted->words || memmem(head, size, wanted->words, strlen(wanted->words));
}

static bool name_ends_with(const fv_source *source, const char *ending)
{
    size_t length = source->path ? strlen(source->path) : 0;
    return length > strlen(ending) && fv_is_word(source->path + length - strlen(ending), ending);
}

bool fv_source_is_checkpoint_part(const fv_source *source)
{
    /* A safetensors file is the 64-bit length of a JSON header, and then that header. */
    static const signature weights = {"{", 8};
    static const signature json = {"{", 0};
    if (name_ends_with(source, ".safetensors"))
        return matches(source->bytes, &weights);
    return !strcmp(fv_path_name(source->path), "config.json") && matches(source->bytes, &json);
}

typedef struct folder_search {
    char *model, *rival;
    bool has_safetensors;
} folder_search;

static fv_status consider(void *user, const char *path, bool readable)
{
    static const char *const extensions[] = {".onnx", ".xml", ".tflite", ".cfg", ".pb"};
    folder_search *search = user;
    search->has_safetensors |= fv_path_has_extension(path, ".safetensors");
    char **place = search->model ? &search->rival : &search->model;
    for (size_t i = 0; readable && !*place && i < FV_COUNT_OF(extensions); i++)
        if (fv_path_has_extension(path, extensions[i]) && !(*place = fv_string_copy(path)))
            return FV_ERROR_MEMORY;
    return FV_OK;
}

fv_status fv_folder_find_model(const char *folder, char **path)
{
    folder_search search = {0};
    fv_status status = fv_folder_list(folder, consider, &search);
    if (!status && search.rival && !search.has_safetensors)
        status = FV_FAIL(FV_ERROR_FORMAT, "%s: holds several models, such as %s and %s. Give one",
                         folder, fv_path_name(search.model), fv_path_name(search.rival));
    *path = status || search.has_safetensors ? NULL : search.model;
    if (!*path)
        fv_free(search.model);
    fv_free(search.rival);
    return status;
}

fv_status fv_format_find(const fv_source *source, const fv_format **format)
{
    size_t size = fv_tensor_count(source->bytes);
    if (size == 0)
        return FV_FAIL(FV_ERROR_FORMAT, "the file is empty. Download or copy it again");

    fv_phrase names = {0};
    for (size_t i = 0; i < FV_COUNT_OF(formats); i++) {
        *format = formats[i];
        if (formats[i]->recognise(fv_tensor_data(source->bytes), size))
            return FV_OK;
        fv_phrase_append(&names, "%s, ", formats[i]->name);
    }
    for (size_t i = 0; i < FV_COUNT_OF(signatures); i++)
        if (matches(source->bytes, &signatures[i]))
            return FV_FAIL(FV_ERROR_FORMAT, "this is %s", signatures[i].what);
    for (size_t i = 0; i < FV_COUNT_OF(endings); i++)
        if (name_ends_with(source, endings[i].ending))
            return FV_FAIL(FV_ERROR_FORMAT, "by its name this holds %s", endings[i].what);
    return FV_FAIL(FV_ERROR_FORMAT,
                   "this is not a model in a format that Fovea reads (%scheckpoint folders)",
                   names.text);
}
