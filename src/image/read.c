/* Reading a picture: telling its format by content, and handing it to a decoder. */
#include "image/codec.h"

#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"

#include <string.h>

static const fv_image_options default_options = {
    .size = sizeof default_options,
    .apply_orientation = true,
    .max_pixels = 1 << 28,
    .max_file_bytes = 1 << 30,
};

typedef struct signature {
    const char *bytes;
    size_t offset;
    fv_decoder *decode;
    fv_status refusal; /* where there is no decoder */
    const char *what;
} signature;

static const signature signatures[] = {
    {"\xff\xd8\xff", 0, fv_jpeg_decode},
    {"\x89PNG", 0, fv_png_decode},
    {"WEBPVP8", 8, fv_webp_decode},
    {"BM", 0, fv_bmp_decode},
    {"II*", 0, fv_tiff_decode},
    {"II+", 0, fv_tiff_decode},
    {"MM", 0, fv_tiff_decode},
    {"P1", 0, fv_pnm_decode},
    {"P2", 0, fv_pnm_decode},
    {"P3", 0, fv_pnm_decode},
    {"P4", 0, fv_pnm_decode},
    {"P5", 0, fv_pnm_decode},
    {"P6", 0, fv_pnm_decode},
    {"P7", 0, NULL, FV_ERROR_UNSUPPORTED, "a PAM picture"},
    {"GIF8", 0, NULL, FV_ERROR_UNSUPPORTED, "a GIF picture"},
    {"ftypavi", 4, NULL, FV_ERROR_UNSUPPORTED, "an AVIF picture"},
    {"ftyphei", 4, NULL, FV_ERROR_UNSUPPORTED, "a HEIC picture"},
    {"ftypmif1", 4, NULL, FV_ERROR_UNSUPPORTED, "a HEIF picture"},
    {"ftyp", 4, NULL, FV_ERROR_UNSUPPORTED, "a video"},
    {"jP  ", 4, NULL, FV_ERROR_UNSUPPORTED, "a JPEG 2000 picture"},
    {"JXL ", 4, NULL, FV_ERROR_UNSUPPORTED, "a JPEG XL picture"},
    {"\xff\x0a", 0, NULL, FV_ERROR_UNSUPPORTED, "a JPEG XL picture"},
    {"%PDF", 0, NULL, FV_ERROR_FORMAT, "a PDF document"},
    {"\x93NUMPY", 0, NULL, FV_ERROR_FORMAT, "a NumPy array"},
    {"<", 0, NULL, FV_ERROR_FORMAT, "an HTML or XML page, perhaps from a failed download"},
    {"version https://git-lfs", 0, NULL, FV_ERROR_FORMAT,
     "a Git LFS pointer; 'git lfs pull' fetches the picture"},
};

static bool has_signature(fv_bytes file, const signature *mark)
{
    size_t length = strlen(mark->bytes);
    return file.size >= mark->offset + length &&
           !memcmp((const char *)file.data + mark->offset, mark->bytes, length);
}

static fv_status refuse(fv_status status, const char *found)
{
    return FV_FAIL(status, "expected a JPEG, PNG, WebP, TIFF, BMP or PNM picture, found %s", found);
}

static fv_status decode(fv_decoding *decoding)
{
    fv_bytes file = decoding->file;
    for (size_t i = 0; i < FV_COUNT_OF(signatures); i++) {
        const signature *mark = &signatures[i];
        if (has_signature(file, mark))
            return mark->decode ? mark->decode(decoding) : refuse(mark->refusal, mark->what);
    }
    if (!file.size)
        return refuse(FV_ERROR_FORMAT, "an empty file");
    fv_phrase start = {"a file that begins with the bytes"};
    for (size_t i = 0; i < file.size && i < 8; i++)
        fv_phrase_append(&start, " %02x", ((const uint8_t *)file.data)[i]);
    return refuse(FV_ERROR_FORMAT, start.text);
}

fv_status fv_decoding_check_size(const fv_decoding *decoding, size_t width, size_t height)
{
    if ((uint64_t)width * height > decoding->options.max_pixels)
        return FV_FAIL(FV_ERROR_LIMIT,
                       "the picture is %zux%zu, over the limit of %s pixels (raise it with "
                       "--max-pixels or max_pixels)",
                       width, height, fv_count_text(decoding->options.max_pixels).text);
    return FV_OK;
}

fv_status fv_decoding_begin(fv_decoding *decoding, size_t width, size_t height)
{
    if (!width || !height)
        return FV_FAIL(FV_ERROR_FORMAT, "the header gives a size of %zux%zu", width, height);
    FV_TRY(fv_decoding_check_size(decoding, width, height));
    return fv_image_create(FV_PIXEL_RGB, width, height, &decoding->image);
}

void fv_image_options_init(fv_image_options *options, size_t size)
{
    fv_options_init(options, size, &default_options, sizeof default_options);
}

fv_status fv_image_options_read(const fv_image_options *given, fv_image_options *chosen)
{
    *chosen = default_options;
    return fv_options_read(chosen, sizeof *chosen, given);
}

static fv_status check_file_size(size_t size, const fv_image_options *options)
{
    if (size > options->max_file_bytes)
        return FV_FAIL(FV_ERROR_LIMIT,
                       "the file has %s bytes, over the limit of %s (raise it with --max-file-mb "
                       "or max_file_bytes)",
                       fv_count_text(size).text, fv_count_text(options->max_file_bytes).text);
    return FV_OK;
}

fv_status fv_image_file_read(const char *path, const fv_image_options *options, fv_bytes *file)
{
    FV_TRY(fv_file_read(path, options->max_file_bytes, file));
    fv_status status = check_file_size(file->size, options);
    if (status)
        fv_error_prefix("%s", path);
    return status;
}

fv_status fv_image_read_memory(const void *data, size_t size, const fv_image_options *options,
                               fv_image **image)
{
    *image = NULL;
    fv_decoding decoding = {.file = {data, size}};
    FV_TRY(fv_image_options_read(options, &decoding.options));
    FV_TRY(check_file_size(size, &decoding.options));
    fv_status status = decode(&decoding);
    if (!status)
        status = fv_image_orient(decoding.orientation, &decoding.image);
    if (status)
        fv_image_free(decoding.image);
    else
        *image = decoding.image;
    return status;
}

fv_status fv_image_read(const char *path, const fv_image_options *options, fv_image **image)
{
    *image = NULL;
    fv_image_options chosen;
    fv_bytes file;
    FV_TRY(fv_image_options_read(options, &chosen));
    FV_TRY(fv_image_file_read(path, &chosen, &file));
    fv_status status = fv_image_read_memory(file.data, file.size, options, image);
    if (status)
        fv_error_prefix("%s", path);
    fv_free((void *)file.data);
    return status;
}
