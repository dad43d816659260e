/* PNG files whose pixels are numbers and not colours: masks and depth maps. */
#include "image/codec.h"

#include "base/memory.h"
#include "image/encode.h"
#include "image/orientation.h"

enum { MAX_COLORS = 256 };

/* A dense copy of [height, width, channels] that is upright, and has no axis for one channel. */
static fv_status copy_upright(const fv_tensor *stored, int orientation, fv_tensor **map)
{
    fv_walk way = fv_orientation_walk(orientation);
    const int64_t *sides = fv_tensor_dims(stored), *steps = fv_tensor_strides(stored);
    int64_t down = way.from_bottom ? -steps[0] : steps[0];
    int64_t across = way.from_right ? -steps[1] : steps[1];
    int64_t corner = (way.from_bottom ? (sides[0] - 1) * steps[0] : 0) +
                     (way.from_right ? (sides[1] - 1) * steps[1] : 0);
    int64_t dims[] = {sides[way.by_columns], sides[!way.by_columns], sides[2]};
    int64_t strides[] = {way.by_columns ? across : down, way.by_columns ? down : across, 1};

    fv_type type = fv_tensor_type(stored);
    fv_tensor_borrow_options options;
    fv_tensor_borrow_options_init(&options, sizeof options);
    options.strides = strides;
    options.offset = (size_t)corner * (fv_type_bits(type) / 8);
    fv_tensor *view;
    FV_TRY(fv_tensor_borrow(type, dims, sides[2] == 1 ? 2 : 3, fv_tensor_data(stored),
                            fv_tensor_byte_size(stored), &options, &view));
    fv_status status = fv_tensor_clone(view, map);
    fv_tensor_free(view);
    return status;
}

fv_status fv_image_read_map(const char *path, const fv_image_options *options, fv_tensor **map)
{
    *map = NULL;
    fv_decoding decoding = {0};
    fv_bytes file;
    FV_TRY(fv_image_options_read(options, &decoding.options));
    FV_TRY(fv_image_file_read(path, &decoding.options, &file));
    decoding.file = file;
    fv_tensor *stored = NULL;
    fv_status status = fv_png_decode_values(&decoding, &stored);
    if (!status)
        status = copy_upright(stored, decoding.orientation, map);
    if (status)
        fv_error_prefix("%s", path);
    fv_tensor_free(stored);
    fv_free((void *)file.data);
    return status;
}

static fv_status check_map(const fv_tensor *map, const uint8_t *palette, size_t color_count)
{
    fv_type type = fv_tensor_type(map);
    const int64_t *dims = fv_tensor_dims(map);
    if (type != FV_TYPE_U8 && (palette || type != FV_TYPE_U16))
        return FV_FAIL(FV_ERROR_SHAPE, "a map %s, not %s",
                       palette ? "with a palette must be u8" : "must be u8 or u16",
                       fv_type_name(type));
    if (fv_tensor_rank(map) != 2 || !fv_tensor_count(map))
        return FV_FAIL(FV_ERROR_SHAPE, "a map must be [height, width], and not empty");
    if (dims[0] > FV_MAX_IMAGE_SIDE || dims[1] > FV_MAX_IMAGE_SIDE)
        return FV_FAIL(FV_ERROR_LIMIT, "the limit for a map's side is 1,000,000");
    if (!palette != !color_count || color_count > MAX_COLORS)
        return FV_FAIL(FV_ERROR_ARGUMENT,
                       "a palette must have 1 to %d colours, or be NULL with none", MAX_COLORS);
    return FV_OK;
}

static fv_status encode_map(const fv_tensor *dense, const uint8_t *palette, size_t color_count,
                            fv_encoded *file)
{
    const int64_t *dims = fv_tensor_dims(dense);
    size_t bits = fv_type_bits(fv_tensor_type(dense)), count = fv_tensor_count(dense);
    fv_png_rows rows = {
        .samples = fv_tensor_data(dense),
        .width = (size_t)dims[1],
        .height = (size_t)dims[0],
        .row_stride = (size_t)dims[1] * bits / 8,
        .format = FV_PIXEL_GRAY,
        .bits = (int)bits,
        .palette = palette,
        .color_count = color_count,
    };
    for (size_t i = 0; palette && i < count; i++)
        if (rows.samples[i] >= color_count)
            return FV_FAIL(FV_ERROR_ARGUMENT, "the map has the index %d, past its %zu colours",
                           rows.samples[i], color_count);
    return fv_png_encode(&rows, file);
}

fv_status fv_image_write_map(const fv_tensor *map, const char *path, const uint8_t *palette,
                             size_t color_count)
{
    if (!fv_path_has_extension(path, ".png"))
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "%s: a map's name must end in .png", path);
    fv_tensor *dense = NULL;
    fv_encoded file = {0};
    fv_status status = check_map(map, palette, color_count);
    if (!status)
        status = fv_tensor_clone(map, &dense);
    if (!status)
        status = encode_map(dense, palette, color_count, &file);
    if (status)
        fv_error_prefix("%s", path);
    else
        status = fv_file_write(path, &(fv_bytes){file.data, file.size}, 1);
    fv_free(file.data);
    fv_tensor_free(dense);
    return status;
}
