/* Building pipelines: each transform is checked, and becomes a step or two. */
#include "image/pipeline/pipeline.h"

#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "image/codec.h"
#include "image/stream/resample.h"

#include <inttypes.h>
#include <math.h>

static const fv_pipeline_options default_options = {
    .size = sizeof default_options,
    .type = FV_TYPE_F32,
};

void fv_pipeline_options_init(fv_pipeline_options *options, size_t size)
{
    fv_options_init(options, size, &default_options, sizeof default_options);
}

fv_status fv_pipeline_options_read(const fv_pipeline_options *given, fv_pipeline_options *chosen)
{
    *chosen = default_options;
    FV_TRY(fv_options_read(chosen, sizeof *chosen, given));
    fv_type type = chosen->type;
    if (type != FV_TYPE_F32 && type != FV_TYPE_F16 && type != FV_TYPE_U8 && type != FV_TYPE_I8)
        return FV_FAIL(FV_ERROR_ARGUMENT, "a pipeline gives f32, f16, u8 or i8, not %s",
                       fv_type_name(type));
    if (chosen->layout != FV_PICTURE_NCHW && chosen->layout != FV_PICTURE_NHWC)
        return FV_FAIL(FV_ERROR_ARGUMENT, "there is no layout %d", (int)chosen->layout);
    return FV_OK;
}

fv_status fv_pipeline_create(const fv_pipeline_options *options, fv_pipeline **pipeline)
{
    *pipeline = NULL;
    fv_pipeline_options chosen;
    FV_TRY(fv_pipeline_options_read(options, &chosen));
    fv_pipeline made = {
        .type = chosen.type,
        .layout = chosen.layout,
        .fast = chosen.fast,
        .format = FV_PIXEL_RGB,
        .sample = FV_SAMPLE_LEVEL,
    };
    FV_TRY(fv_image_options_read(chosen.image, &made.image));
    FV_TRY(fv_pixel_loops_choose(&made.loops));
    *pipeline = fv_allocate(1, sizeof made);
    if (!*pipeline)
        return FV_ERROR_MEMORY;
    **pipeline = made;
    return FV_OK;
}

void fv_pipeline_free(fv_pipeline *pipeline)
{
    if (!pipeline)
        return;
    fv_free(pipeline->steps);
    fv_free(pipeline);
}

/* Adds all of the steps, or none. */
static fv_status append(fv_pipeline *pipeline, const fv_pipeline_step *steps, size_t count)
{
    if (pipeline->count + count > FV_MAX_STEPS)
        return FV_FAIL(FV_ERROR_LIMIT, "a pipeline has at most %d steps", FV_MAX_STEPS);
    fv_pipeline_step *grown =
        fv_grow(pipeline->steps, &pipeline->capacity, pipeline->count + count, sizeof *grown);
    if (!grown)
        return FV_ERROR_MEMORY;
    pipeline->steps = grown;
    for (size_t i = 0; i < count; i++) {
        fv_pipeline_step *step = &grown[pipeline->count++];
        *step = steps[i];
        step->format = pipeline->format;
        step->sample = pipeline->sample;
    }
    return FV_OK;
}

/* Spreads one number, or one for each channel, over the three places of RGB. */
static void spread(const fv_pipeline *pipeline, const float *numbers, size_t count, float *places)
{
    for (size_t place = 0; place < 3; place++)
        places[place] = numbers[count == 1 ? 0 : fv_rgb_place(pipeline->format, place)];
}

static fv_status set_frame(fv_pipeline_step *step, fv_framing *framing, size_t width, size_t height)
{
    if (!width || !height || width > FV_MAX_IMAGE_SIDE || height > FV_MAX_IMAGE_SIDE)
        return FV_FAIL(FV_ERROR_ARGUMENT, "sides must be from 1 to 1,000,000, not %zux%zu", width,
                       height);
    step->framing = framing;
    step->given = (fv_rectangle){.width = (int64_t)width, .height = (int64_t)height};
    return FV_OK;
}

static fv_status make_resize(fv_framing *framing, size_t width, size_t height, fv_filter filter,
                             fv_pipeline_step *step)
{
    if ((unsigned)filter >= FV_FILTER_COUNT)
        return FV_FAIL(FV_ERROR_ARGUMENT, "there is no filter %d", (int)filter);
    *step = (fv_pipeline_step){.kind = FV_STEP_RESIZE, .filter = filter};
    return set_frame(step, framing, width, height);
}

static fv_status make_window(fv_framing *framing, size_t width, size_t height,
                             fv_pipeline_step *step)
{
    *step = (fv_pipeline_step){.kind = FV_STEP_WINDOW};
    return set_frame(step, framing, width, height);
}

static fv_status set_fill(const fv_pipeline *pipeline, const float *fill, fv_pipeline_step *step)
{
    if (!fill)
        return FV_OK;
    spread(pipeline, fill, fv_pixel_channels(pipeline->format), step->fill);
    for (size_t place = 0; place < 3 && pipeline->sample == FV_SAMPLE_LEVEL; place++)
        if (!(step->fill[place] >= 0 && step->fill[place] <= UINT8_MAX))
            return FV_FAIL(FV_ERROR_ARGUMENT,
                           "a fill is from 0 to 255 until the picture is normalised, not %s",
                           fv_float_text(step->fill[place]).text);
    return FV_OK;
}

fv_status fv_pipeline_resize(fv_pipeline *pipeline, size_t width, size_t height, fv_filter filter)
{
    fv_pipeline_step step;
    FV_TRY(make_resize(fv_frame_as_given, width, height, filter, &step));
    return append(pipeline, &step, 1);
}

fv_status fv_pipeline_resize_short_side(fv_pipeline *pipeline, size_t side, fv_filter filter)
{
    fv_pipeline_step step;
    FV_TRY(make_resize(fv_frame_covering, side, side, filter, &step));
    return append(pipeline, &step, 1);
}

fv_status fv_pipeline_resized_crop(fv_pipeline *pipeline, size_t width, size_t height,
                                   fv_filter filter)
{
    fv_pipeline_step steps[2];
    FV_TRY(make_resize(fv_frame_covering, width, height, filter, &steps[0]));
    FV_TRY(make_window(fv_frame_centered, width, height, &steps[1]));
    return append(pipeline, steps, 2);
}

fv_status fv_pipeline_letterbox(fv_pipeline *pipeline, size_t width, size_t height,
                                fv_filter filter, fv_anchor anchor, const float *fill)
{
    bool centred = anchor == FV_ANCHOR_CENTER;
    if (!centred && anchor != FV_ANCHOR_TOP_LEFT)
        return FV_FAIL(FV_ERROR_ARGUMENT, "there is no anchor %d", (int)anchor);
    fv_pipeline_step steps[2];
    FV_TRY(make_resize(centred ? fv_frame_inside_rounded : fv_frame_inside_truncated, width, height,
                       filter, &steps[0]));
    FV_TRY(make_window(centred ? fv_frame_centered : fv_frame_as_given, width, height, &steps[1]));
    FV_TRY(set_fill(pipeline, fill, &steps[1]));
    return append(pipeline, steps, 2);
}

fv_status fv_pipeline_center_crop(fv_pipeline *pipeline, size_t width, size_t height)
{
    fv_pipeline_step step;
    FV_TRY(make_window(fv_frame_centered, width, height, &step));
    return append(pipeline, &step, 1);
}

fv_status fv_pipeline_crop(fv_pipeline *pipeline, int64_t left, int64_t top, size_t width,
                           size_t height)
{
    const int64_t limit = FV_MAX_IMAGE_SIDE;
    if (left < -limit || left > limit || top < -limit || top > limit)
        return FV_FAIL(FV_ERROR_ARGUMENT,
                       "a crop's corner must be within 1,000,000 of the picture's, not at %" PRId64
                       ", %" PRId64,
                       left, top);
    fv_pipeline_step step;
    FV_TRY(make_window(fv_frame_as_given, width, height, &step));
    step.given.x = left;
    step.given.y = top;
    return append(pipeline, &step, 1);
}

fv_status fv_pipeline_pad(fv_pipeline *pipeline, size_t left, size_t right, size_t top,
                          size_t bottom, fv_border border, const float *fill)
{
    const size_t limit = FV_MAX_IMAGE_SIDE;
    if (left > limit || right > limit || top > limit || bottom > limit)
        return FV_FAIL(FV_ERROR_ARGUMENT, "a border may be at most 1,000,000 pixels wide");
    if ((unsigned)border > FV_BORDER_CIRCULAR)
        return FV_FAIL(FV_ERROR_ARGUMENT, "there is no border %d", (int)border);
    if (fill && border != FV_BORDER_CONSTANT)
        return FV_FAIL(FV_ERROR_ARGUMENT, "only a constant border has a fill");
    fv_pipeline_step step = {
        .kind = FV_STEP_WINDOW,
        .framing = fv_frame_grown,
        .given = {-(int64_t)left, -(int64_t)top, (int64_t)(left + right), (int64_t)(top + bottom)},
        .border = border,
    };
    FV_TRY(set_fill(pipeline, fill, &step));
    return append(pipeline, &step, 1);
}

fv_status fv_pipeline_flip(fv_pipeline *pipeline, fv_flip direction)
{
    if (direction != FV_FLIP_HORIZONTAL && direction != FV_FLIP_VERTICAL)
        return FV_FAIL(FV_ERROR_ARGUMENT, "there is no flip %d", (int)direction);
    return append(pipeline, &(fv_pipeline_step){.kind = FV_STEP_FLIP, .flip = direction}, 1);
}

fv_status fv_pipeline_color(fv_pipeline *pipeline, fv_pixel_format format)
{
    if (format != FV_PIXEL_RGB && format != FV_PIXEL_BGR && format != FV_PIXEL_GRAY)
        return FV_FAIL(FV_ERROR_ARGUMENT, "a pipeline's colour is RGB, BGR or grey, not format %d",
                       (int)format);
    if (format == FV_PIXEL_GRAY)
        FV_TRY(append(pipeline, &(fv_pipeline_step){.kind = FV_STEP_GRAY}, 1));
    pipeline->format = format;
    return FV_OK;
}

static fv_status append_enhancement(fv_pipeline *pipeline, fv_step_kind kind, float factor)
{
    if (!isfinite(factor) || factor < 0)
        return FV_FAIL(FV_ERROR_ARGUMENT,
                       "the factor must be a finite number of at least 0, not %s",
                       fv_float_text(factor).text);
    return append(pipeline, &(fv_pipeline_step){.kind = kind, .factor = factor}, 1);
}

fv_status fv_pipeline_brightness(fv_pipeline *pipeline, float factor)
{
    return append_enhancement(pipeline, FV_STEP_BRIGHTNESS, factor);
}

fv_status fv_pipeline_contrast(fv_pipeline *pipeline, float factor)
{
    return append_enhancement(pipeline, FV_STEP_CONTRAST, factor);
}

fv_status fv_pipeline_normalize(fv_pipeline *pipeline, double scale, const float *mean,
                                const float *deviation, size_t count)
{
    size_t channels = fv_pixel_channels(pipeline->format);
    if (!mean || !deviation || (count != 1 && count != channels))
        return FV_FAIL(FV_ERROR_ARGUMENT, "expected %s mean and deviation, found %zu",
                       channels == 1 ? "a grey picture's one" : "one or three of",
                       mean && deviation ? count : 0);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(scale) || !isfinite(mean[i]) || !isfinite(deviation[i]) || deviation[i] == 0)
            return FV_FAIL(FV_ERROR_ARGUMENT,
                           "the scale, means and deviations must be finite, and no deviation 0");
    fv_pipeline_step step = {.kind = FV_STEP_NORMALIZE, .normalization.scale = scale};
    spread(pipeline, mean, count, step.normalization.mean);
    spread(pipeline, deviation, count, step.normalization.deviation);
    FV_TRY(append(pipeline, &step, 1));
    pipeline->sample = FV_SAMPLE_FLOAT;
    return FV_OK;
}

fv_status fv_pipeline_transform(fv_pipeline *pipeline, fv_transform_callback *transform, void *user)
{
    if (!transform)
        return FV_FAIL(FV_ERROR_ARGUMENT, "the transform is NULL");
    return append(
        pipeline,
        &(fv_pipeline_step){.kind = FV_STEP_CALLBACK, .transform = transform, .user = user}, 1);
}
