/* Pipelines: lists of transforms that turn a picture into a tensor.
 *
 * A pipeline is built by one thread. After that, any number of threads may run it at once. */
#ifndef FOVEA_PIPELINE_H
#define FOVEA_PIPELINE_H

#include "fovea/image.h"
#include "fovea/recipe.h"
#include "fovea/tensor.h"

typedef struct fv_pipeline fv_pipeline;

/* Each filter gives the pixels of the library that it is named after: PyTorch's within one level,
 * and the others exactly. Pillow's have no prefix. */
typedef enum fv_filter {
    FV_FILTER_BILINEAR = 0,
    FV_FILTER_BICUBIC = 1,
    FV_FILTER_LANCZOS = 2,
    FV_FILTER_NEAREST = 3,
    FV_FILTER_OPENCV_LINEAR = 4,
    FV_FILTER_OPENCV_AREA = 5,
    FV_FILTER_OPENCV_NEAREST = 6,
    FV_FILTER_TORCH_BILINEAR = 7,
    FV_FILTER_TORCH_BILINEAR_ALIGNED = 8,
    FV_FILTER_TORCH_BICUBIC = 9,
    FV_FILTER_TORCH_BICUBIC_ALIGNED = 10,
    FV_FILTER_TORCH_NEAREST = 11
} fv_filter;

typedef enum fv_border {
    FV_BORDER_CONSTANT = 0,
    FV_BORDER_REFLECT = 1, /* the edge pixel is not repeated */
    FV_BORDER_REPLICATE = 2,
    FV_BORDER_CIRCULAR = 3
} fv_border;

typedef enum fv_anchor { FV_ANCHOR_CENTER = 0, FV_ANCHOR_TOP_LEFT = 1 } fv_anchor;
typedef enum fv_flip { FV_FLIP_HORIZONTAL = 0, FV_FLIP_VERTICAL = 1 } fv_flip;
typedef enum fv_picture_layout { FV_PICTURE_NCHW = 0, FV_PICTURE_NHWC = 1 } fv_picture_layout;

typedef struct fv_pipeline_options {
    size_t size;
    fv_type type;             /* of the result: f32, the default, f16, u8 or i8 */
    fv_picture_layout layout; /* NCHW by default */
    /* Lets a JPEG be decoded at a fraction of its size. That is faster, and changes pixels. */
    bool fast;
    const fv_image_options *image; /* for the pictures that the pipeline decodes; copied */
} fv_pipeline_options;

FV_API void fv_pipeline_options_init(fv_pipeline_options *options, size_t size);

/* A pipeline without transforms, which gives RGB: floats from 0 to 1, or levels as they are in u8
 * and less 128 in i8. The caller frees it. */
FV_API fv_status fv_pipeline_create(const fv_pipeline_options *options, fv_pipeline **pipeline);

/* The pipeline that a recipe describes, which must have a size. The recipe's `layout` and `exif`
 * win over the options, and u8 and i8 are not normalised. The caller frees the pipeline, and may
 * add to it. */
FV_API fv_status fv_pipeline_from_recipe(const fv_recipe *recipe,
                                         const fv_pipeline_options *options,
                                         fv_pipeline **pipeline);

FV_API void fv_pipeline_free(fv_pipeline *pipeline);

/* Each of these appends a transform. A failure leaves the pipeline as it was. A `fill` has a value
 * for each of the channels at that point, in their units; NULL is zeros. It is rounded to a level,
 * unless all that follows is a normalising or a change between RGB and BGR. */
FV_API fv_status fv_pipeline_resize(fv_pipeline *pipeline, size_t width, size_t height,
                                    fv_filter filter);
/* The long side is truncated. */
FV_API fv_status fv_pipeline_resize_short_side(fv_pipeline *pipeline, size_t side,
                                               fv_filter filter);
/* Scales until the size is covered, then crops the centre. */
FV_API fv_status fv_pipeline_resized_crop(fv_pipeline *pipeline, size_t width, size_t height,
                                          fv_filter filter);
/* Scales until the picture just fits, and fills the rest. A centred one rounds sizes as
 * Ultralytics does, and one at the top left as YOLOX does. */
FV_API fv_status fv_pipeline_letterbox(fv_pipeline *pipeline, size_t width, size_t height,
                                       fv_filter filter, fv_anchor anchor, const float *fill);
/* The offset is half the excess, rounded half to even. A smaller picture is padded with zeros. */
FV_API fv_status fv_pipeline_center_crop(fv_pipeline *pipeline, size_t width, size_t height);
/* What lies outside the picture is zeros. */
FV_API fv_status fv_pipeline_crop(fv_pipeline *pipeline, int64_t left, int64_t top, size_t width,
                                  size_t height);
/* `fill` must be NULL unless the border is constant. */
FV_API fv_status fv_pipeline_pad(fv_pipeline *pipeline, size_t left, size_t right, size_t top,
                                 size_t bottom, fv_border border, const float *fill);
FV_API fv_status fv_pipeline_flip(fv_pipeline *pipeline, fv_flip direction);
/* To RGB, BGR or grey, from whichever the picture is at that point. */
FV_API fv_status fv_pipeline_color(fv_pipeline *pipeline, fv_pixel_format format);
/* As Pillow's ImageEnhance: 1 changes nothing, and 0 gives black, or the mean grey. */
FV_API fv_status fv_pipeline_brightness(fv_pipeline *pipeline, float factor);
FV_API fv_status fv_pipeline_contrast(fv_pipeline *pipeline, float factor);
/* (level * scale - mean) / deviation, with `count` means and deviations: one, or one for each
 * channel. From here on the picture holds floats. */
FV_API fv_status fv_pipeline_normalize(fv_pipeline *pipeline, double scale, const float *mean,
                                       const float *deviation, size_t count);

/* A transform of the user's. `input` is rows x columns x channels: u8, or f32 once normalised. It
 * is valid during the call, and may be changed. On success the function gives a reference, which
 * the pipeline frees, to a tensor of that type and those channels; a retained `input` will do.
 * Another size counts as a stretch in the placement. A failure ends the run with its status, which
 * may be any number but FV_OK. It may be called on several threads at once. */
typedef fv_status fv_transform_callback(void *user, fv_tensor *input, fv_tensor **output);

FV_API fv_status fv_pipeline_transform(fv_pipeline *pipeline, fv_transform_callback *transform,
                                       void *user);

/* What a run did to coordinates. The tensor's point (x, y) is the upright picture's point
 * (x * x_scale + x_offset, y * y_scale + y_offset), where (0, 0) is a corner of the first pixel.
 * A flip makes a scale negative. */
typedef struct fv_placement {
    size_t picture_width, picture_height;
    double x_scale, x_offset;
    double y_scale, y_offset;
} fv_placement;

/* These write a batch of one into `tensor`. If `*tensor` is NULL they make one, which the caller
 * frees. Else it must have the result's type and shape, and may be a view into a larger batch.
 * A failure may leave it partly written. `placement` may be NULL. The last two decode no more of
 * the picture than is needed. */
FV_API fv_status fv_pipeline_run(const fv_pipeline *pipeline, const fv_image *image,
                                 fv_tensor **tensor, fv_placement *placement);
FV_API fv_status fv_pipeline_run_file(const fv_pipeline *pipeline, const char *path,
                                      fv_tensor **tensor, fv_placement *placement);
FV_API fv_status fv_pipeline_run_memory(const fv_pipeline *pipeline, const void *data, size_t size,
                                        fv_tensor **tensor, fv_placement *placement);

#endif
