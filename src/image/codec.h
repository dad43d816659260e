/* What the decoders have in common. */
#ifndef FV_IMAGE_CODEC_H
#define FV_IMAGE_CODEC_H

#include "base/file.h"
#include "image/image.h"

/* Lays the caller's options, which may be NULL, over the defaults. */
fv_status fv_image_options_read(const fv_image_options *given, fv_image_options *chosen);

/* Reads a picture's file, if its size is within the limit of these chosen options. The caller frees
 * the data. */
fv_status fv_image_file_read(const char *path, const fv_image_options *options, fv_bytes *file);

typedef struct fv_decoding {
    fv_bytes file;
    fv_image_options options;
    fv_image *image; /* as stored. It is the caller's to free, after a failure too. */
    int orientation; /* EXIF's number, or 0 */
} fv_decoding;

typedef fv_status fv_decoder(fv_decoding *decoding);

fv_status fv_jpeg_decode(fv_decoding *decoding);
fv_status fv_png_decode(fv_decoding *decoding);
fv_status fv_pnm_decode(fv_decoding *decoding);
fv_status fv_bmp_decode(fv_decoding *decoding);
fv_status fv_tiff_decode(fv_decoding *decoding);
fv_status fv_webp_decode(fv_decoding *decoding);

/* Gives the stored values as [height, width, channels], in place of a picture. They are the
 * caller's to free, after a failure too. */
fv_status fv_png_decode_values(fv_decoding *decoding, fv_tensor **values);

/* Refuses a size that is over the limits. */
fv_status fv_decoding_check_size(const fv_decoding *decoding, size_t width, size_t height);

/* Makes the RGB picture, if the size that the header gives is within the limit. */
fv_status fv_decoding_begin(fv_decoding *decoding, size_t width, size_t height);

/* What stands before the TIFF structure in a JPEG's EXIF segment. */
#define FV_EXIF_HEADER "Exif\0\0"
enum { FV_EXIF_HEADER_SIZE = 6 };

/* Reads the orientation from EXIF's TIFF structure. One that is missing or damaged is 0. */
fv_status fv_exif_orientation(fv_bytes tiff, int *orientation);

/* Replaces an RGB picture by its upright form. Numbers other than 2 to 8 leave it alone. */
fv_status fv_image_orient(int orientation, fv_image **image);

#endif
