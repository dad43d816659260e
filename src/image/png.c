/* PNG through libpng. As in Pillow's conversion to RGB, alpha is dropped and gamma is not applied.
 */
#include "image/codec.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

typedef struct png_reader {
    png_structp png;
    png_infop info;
    fv_bytes rest;      /* of the file */
    fv_tensor **values; /* NULL where a picture is wanted */
    bool lacks_memory;
} png_reader;

/* libpng reports a lack of memory as damage, or goes on without a chunk such as EXIF's. */
static png_voidp on_allocate(png_structp png, png_alloc_size_t size)
{
    void *memory = malloc(size);
    ((png_reader *)png_get_mem_ptr(png))->lacks_memory |= !memory;
    return memory;
}

static void on_error(png_structp png, const char *message)
{
    fv_error_set("the PNG is damaged: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message)
{
    (void)png, (void)message;
}

/* libpng takes the memory that a chunk claims before it reads any of it, but for the pixels'. */
static bool claims_too_much(png_structp png, const uint8_t *header, size_t left)
{
    return (png_get_io_state(png) & PNG_IO_CHUNK_HDR) && memcmp(header + 4, "IDAT", 4) != 0 &&
           png_get_uint_32(header) > left;
}

static void on_read(png_structp png, png_bytep target, size_t size)
{
    fv_bytes *rest = png_get_io_ptr(png);
    if (size > rest->size || claims_too_much(png, rest->data, rest->size - size)) {
        fv_error_set("the PNG is truncated: the file ends before the picture does");
        png_longjmp(png, 1);
    }
    memcpy(target, rest->data, size);
    *rest = (fv_bytes){(const char *)rest->data + size, rest->size - size};
}

static void read_rows(png_structp png, png_infop info, uint8_t *rows)
{
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    size_t height = png_get_image_height(png, info), row_bytes = png_get_rowbytes(png, info);
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < height; y++)
            png_read_row(png, rows + y * row_bytes, NULL);
}

static fv_status read_colors(png_structp png, png_infop info, fv_decoding *decoding)
{
    FV_TRY(fv_decoding_begin(decoding, png_get_image_width(png, info),
                             png_get_image_height(png, info)));
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    read_rows(png, info, decoding->image->owned);
    return FV_OK;
}

static fv_status read_values(png_structp png, png_infop info, const fv_decoding *decoding,
                             fv_tensor **values)
{
    int64_t dims[] = {png_get_image_height(png, info), png_get_image_width(png, info),
                      png_get_channels(png, info)};
    fv_type type = png_get_bit_depth(png, info) == 16 ? FV_TYPE_U16 : FV_TYPE_U8;
    FV_TRY(fv_decoding_check_size(decoding, (size_t)dims[1], (size_t)dims[0]));
    FV_TRY(fv_tensor_create(type, dims, FV_COUNT_OF(dims), values));
    png_set_packing(png);
    png_set_swap(png);
    read_rows(png, info, fv_tensor_data(*values));
    return FV_OK;
}

static fv_status read_picture(png_reader *reader, fv_decoding *decoding)
{
    if (setjmp(png_jmpbuf(reader->png)))
        return FV_ERROR_FORMAT;
    png_set_read_fn(reader->png, &reader->rest, on_read);
    /* Our own limits apply instead, and say what they are. */
    png_set_user_limits(reader->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(reader->png, reader->info);
    return reader->values ? read_values(reader->png, reader->info, decoding, reader->values)
                          : read_colors(reader->png, reader->info, decoding);
}

static fv_status read_orientation(png_reader *reader, int *orientation)
{
    /* EXIF may follow the pixels. They are whole by now, so damage after them does no harm. */
    if (!setjmp(png_jmpbuf(reader->png)))
        png_read_end(reader->png, reader->info);
    png_bytep tiff;
    png_uint_32 size;
    if (!png_get_eXIf_1(reader->png, reader->info, &size, &tiff))
        return FV_OK;
    return fv_exif_orientation((fv_bytes){tiff, size}, orientation);
}

static fv_status decode(fv_decoding *decoding, fv_tensor **values)
{
    png_reader reader = {.rest = decoding->file, .values = values};
    reader.png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning,
                                          &reader, on_allocate, NULL);
    reader.info = png_create_info_struct(reader.png);
    fv_status status = reader.info ? read_picture(&reader, decoding) : FV_FAIL_MEMORY();
    if (!status && decoding->options.apply_orientation)
        status = read_orientation(&reader, &decoding->orientation);
    png_destroy_read_struct(&reader.png, &reader.info, NULL);
    return reader.lacks_memory ? FV_FAIL_MEMORY() : status;
}

fv_status fv_png_decode(fv_decoding *decoding)
{
    return decode(decoding, NULL);
}

fv_status fv_png_decode_values(fv_decoding *decoding, fv_tensor **values)
{
    enum { SIGNATURE_SIZE = 8 };
    if (decoding->file.size < SIGNATURE_SIZE || png_sig_cmp(decoding->file.data, 0, SIGNATURE_SIZE))
        return FV_FAIL(FV_ERROR_FORMAT, "a map of values must be a PNG, and this is not one");
    return decode(decoding, values);
}
