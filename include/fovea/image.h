/* Pictures: 8-bit pixels, decoded or the caller's own. An image does not change once made. */
#ifndef FOVEA_IMAGE_H
#define FOVEA_IMAGE_H

#include "fovea/tensor.h"

typedef struct fv_image fv_image;

typedef enum fv_pixel_format {
    FV_PIXEL_RGB = 0,
    FV_PIXEL_BGR = 1,
    FV_PIXEL_GRAY = 2
} fv_pixel_format;

typedef struct fv_image_options {
    size_t size;
    bool apply_orientation;  /* turn the picture as its EXIF tag says; true by default */
    uint64_t max_pixels;     /* larger pictures are refused before memory is taken */
    uint64_t max_file_bytes; /* and so are larger files */
} fv_image_options;

FV_API void fv_image_options_init(fv_image_options *options, size_t size);

/* Decodes a JPEG, PNG, WebP, TIFF, BMP or PNM, recognised by content, to RGB. The caller frees the
 * image. Thread-safe. */
FV_API fv_status fv_image_read(const char *path, const fv_image_options *options, fv_image **image);
FV_API fv_status fv_image_read_memory(const void *data, size_t size,
                                      const fv_image_options *options, fv_image **image);

/* An image over the caller's pixels, which must outlive it. `row_stride` is in bytes; 0 means rows
 * without gaps. The caller frees the image. */
FV_API fv_status fv_image_borrow(fv_pixel_format format, size_t width, size_t height,
                                 const uint8_t *pixels, size_t row_stride, fv_image **image);

typedef enum fv_yuv_layout {
    FV_YUV_I420 = 0, /* planes of Y, U and V */
    FV_YUV_NV12 = 1  /* a plane of Y, and one of U and V in pairs */
} fv_yuv_layout;

/* The matrix, and the range: Y from 16 to 235, or in full from 0 to 255. */
typedef enum fv_yuv_colors {
    FV_YUV_BT601 = 0,
    FV_YUV_BT601_FULL = 1,
    FV_YUV_BT709 = 2,
    FV_YUV_BT709_FULL = 3,
    FV_YUV_BT2020 = 4,
    FV_YUV_BT2020_FULL = 5
} fv_yuv_colors;

/* Converts 4:2:0 planes, which it does not keep, to RGB. U and V have half the width and height,
 * rounded up. There is a stride in bytes for each plane; 0, or NULL for all, means rows without
 * gaps. The caller frees the image. Thread-safe. */
FV_API fv_status fv_image_from_yuv(fv_yuv_layout layout, fv_yuv_colors colors, size_t width,
                                   size_t height, const uint8_t *const *planes,
                                   const size_t *row_strides, fv_image **image);

FV_API void fv_image_free(fv_image *image);

FV_API fv_pixel_format fv_image_format(const fv_image *image);
FV_API size_t fv_image_width(const fv_image *image);
FV_API size_t fv_image_height(const fv_image *image);
FV_API size_t fv_image_row_stride(const fv_image *image);
FV_API const uint8_t *fv_image_pixels(const fv_image *image); /* valid while the image lives */

typedef enum fv_image_encoding { FV_ENCODING_JPEG = 0, FV_ENCODING_PNG = 1 } fv_image_encoding;

typedef struct fv_image_write_options {
    size_t size;
    int quality; /* of a JPEG, from 1 to 100; 90 by default */
} fv_image_write_options;

FV_API void fv_image_write_options_init(fv_image_write_options *options, size_t size);

/* Writes a JPEG or a PNG, as the path ends in .jpg, .jpeg or .png. The write is atomic. */
FV_API fv_status fv_image_write(const fv_image *image, const char *path,
                                const fv_image_write_options *options);

/* The bytes of such a file, as a u8 vector that the caller frees. */
FV_API fv_status fv_image_encode(const fv_image *image, fv_image_encoding encoding,
                                 const fv_image_write_options *options, fv_tensor **bytes);

/* Reads a PNG whose pixels are numbers, such as a mask or a depth map: the stored values as u8 or
 * u16, and a palette's indices. The tensor is [height, width], or [height, width, channels] for
 * several channels, and the caller frees it. Thread-safe. */
FV_API fv_status fv_image_read_map(const char *path, const fv_image_options *options,
                                   fv_tensor **map);

/* Writes [height, width] of u8 or u16 as a grey PNG. Given a palette, which is `color_count` RGB
 * triples and else NULL, it writes u8 as indices into that. The write is atomic. */
FV_API fv_status fv_image_write_map(const fv_tensor *map, const char *path, const uint8_t *palette,
                                    size_t color_count);

#endif
