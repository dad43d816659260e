/* Running a pipeline: a plan up to each callback, and a last one that ends in the caller's tensor.
 */
#include "image/pipeline/plan.h"

#include "base/checked.h"
#include "base/memory.h"
#include "image/codec.h"
#include "image/stream/write.h"
#include "tensor/tensor.h"

#include <string.h>

static const fv_normalization unchanged = {1, {0, 0, 0}, {1, 1, 1}};

static fv_shape shape_in(fv_picture_layout layout, fv_size size, fv_pixel_format format)
{
    int64_t channels = (int64_t)fv_pixel_channels(format);
    return layout == FV_PICTURE_NHWC ? FV_SHAPE(1, size.height, size.width, channels)
                                     : FV_SHAPE(1, channels, size.height, size.width);
}

static fv_view planes_of(const fv_view *view, int channel, int row)
{
    const int64_t *dims = view->shape.dims, *strides = view->strides;
    return (fv_view){view->data,
                     view->type,
                     FV_SHAPE(dims[channel], dims[row], dims[row + 1]),
                     {strides[channel], strides[row], strides[row + 1]}};
}

static fv_status hand_to_finisher(const fv_picture_plan *plan, size_t count, fv_rectangle region,
                                  const fv_destination *destination)
{
    fv_resampling resampling;
    fv_stream *stream;
    fv_last_steps steps = {.resampling = &resampling, destination};
    FV_TRY(fv_picture_plan_before_resize(plan, count, region, &resampling, &stream));
    FV_TRY(fv_stream_hold(plan->arena, stream, &steps.source));
    FV_TRY(fv_source_finish(&plan->source));
    const fv_finisher *finisher = &plan->pipeline->finisher;
    return finisher->finish(finisher->context, plan->arena, &steps);
}

/* The writer's table does a last normalising for nothing. It also paints a constant border before
 * that, which is how a fill between two levels stays exact. */
static fv_status write_plan(const fv_picture_plan *plan, fv_destination destination)
{
    size_t count = plan->count;
    if (count && plan->stages[count - 1].step->kind == FV_STEP_NORMALIZE)
        destination.normalization = plan->stages[--count].step->normalization;
    fv_rectangle region = {0, 0, plan->size.width, plan->size.height};
    const fv_stage *last = count ? &plan->stages[count - 1] : NULL;
    if (last && last->step->kind == FV_STEP_WINDOW && last->step->border == FV_BORDER_CONSTANT) {
        fv_rectangle frame = last->frame, seen = {fv_max(frame.x, 0), fv_max(frame.y, 0)};
        seen.width = fv_min(frame.x + frame.width, last->from.width) - seen.x;
        seen.height = fv_min(frame.y + frame.height, last->from.height) - seen.y;
        if (seen.width > 0 && seen.height > 0) {
            destination.left = seen.x - frame.x;
            destination.top = seen.y - frame.y;
            memcpy(destination.fill, last->step->fill, sizeof destination.fill);
            region = seen;
            count--;
        }
    }
    if (plan->pipeline->finisher.finish)
        return hand_to_finisher(plan, count, region, &destination);
    fv_stream *stream;
    FV_TRY(fv_picture_plan_stream(plan, count, region, &stream));
    FV_TRY(fv_stream_write(plan->arena, stream, &destination));
    return fv_source_finish(&plan->source);
}

/* Takes the picture that a callback gave for `input` as the next source. */
static fv_status adopt(fv_arena *arena, const fv_pipeline_step *step, const fv_view *input,
                       fv_tensor *output, fv_source *source)
{
    const fv_view *view = fv_tensor_view(output);
    const int64_t *dims = view->shape.dims;
    if (view->type != input->type || view->shape.rank != 3 || dims[2] != input->shape.dims[2] ||
        !fv_view_count(view) || fv_max(dims[0], dims[1]) > FV_MAX_IMAGE_SIDE)
        return FV_FAIL(FV_ERROR_SHAPE,
                       "a callback was given %s %s and gave %s %s; only the rows and columns may "
                       "change, from 1 to 1,000,000",
                       fv_type_name(input->type), fv_shape_text(&input->shape).text,
                       fv_type_name(view->type), fv_shape_text(&view->shape).text);
    if (!fv_view_is_dense(view)) {
        FV_TRY(fv_tensor_from_view(view, &output));
        FV_TRY(fv_arena_keep_tensor(arena, output));
    }
    fv_form form = {{dims[1], dims[0]}, step->format, step->sample};
    *source = fv_source_of_raster((fv_raster){form, fv_tensor_data(output),
                                              (ptrdiff_t)fv_form_pixel_bytes(&form),
                                              (ptrdiff_t)fv_form_row_bytes(&form)});
    return FV_OK;
}

static fv_status call_back(const fv_picture_plan *plan, const fv_pipeline_step *step,
                           fv_source *source)
{
    fv_shape shape =
        FV_SHAPE(plan->size.height, plan->size.width, (int64_t)fv_pixel_channels(step->format));
    fv_tensor *input, *output = NULL;
    FV_TRY(fv_tensor_zeros(step->sample == FV_SAMPLE_FLOAT ? FV_TYPE_F32 : FV_TYPE_U8, &shape,
                           &input));
    FV_TRY(fv_arena_keep_tensor(plan->arena, input));
    fv_view given = *fv_tensor_view(input);
    FV_TRY(write_plan(
        plan, (fv_destination){planes_of(&given, 2, 0), step->format, .normalization = unchanged}));

    /* For a callback that fails without a call of ours having failed. */
    fv_error_set("a callback failed");
    FV_TRY(step->transform(step->user, input, &output));
    if (!output)
        return FV_FAIL(FV_ERROR_ARGUMENT, "a callback gave no tensor");
    FV_TRY(fv_arena_keep_tensor(plan->arena, output));
    return adopt(plan->arena, step, &given, output, source);
}

/* What levels become if no step normalises them. */
static fv_normalization default_normalization(const fv_pipeline *pipeline)
{
    fv_normalization how = unchanged;
    if (pipeline->sample == FV_SAMPLE_LEVEL && fv_type_is_float(pipeline->type))
        how.scale = 1.0 / UINT8_MAX;
    if (pipeline->sample == FV_SAMPLE_LEVEL && pipeline->type == FV_TYPE_I8)
        how.mean[0] = how.mean[1] = how.mean[2] = -INT8_MIN;
    return how;
}

static fv_status write_result(const fv_picture_plan *plan, fv_tensor **tensor)
{
    const fv_pipeline *pipeline = plan->pipeline;
    fv_shape shape = shape_in(pipeline->layout, plan->size, pipeline->format);
    if (!*tensor)
        FV_TRY(fv_tensor_zeros(pipeline->type, &shape, tensor));
    const fv_view *view = fv_tensor_view(*tensor);
    if (view->type != pipeline->type || !fv_shape_equal(&view->shape, &shape))
        return FV_FAIL(FV_ERROR_SHAPE, "the pipeline gives %s %s, but the tensor is %s %s",
                       fv_type_name(pipeline->type), fv_shape_text(&shape).text,
                       fv_type_name(view->type), fv_shape_text(&view->shape).text);
    if (fv_tensor_is_read_only(*tensor))
        return FV_FAIL(FV_ERROR_ARGUMENT, "the tensor is read-only");
    fv_view planes =
        pipeline->layout == FV_PICTURE_NHWC ? planes_of(view, 3, 1) : planes_of(view, 1, 2);
    return write_plan(plan, (fv_destination){planes, pipeline->format,
                                             .normalization = default_normalization(pipeline)});
}

static fv_status run_plans(fv_arena *arena, const fv_pipeline *pipeline, fv_source source,
                           fv_tensor **tensor, fv_placement *placement)
{
    *placement = (fv_placement){(size_t)source.size.width, (size_t)source.size.height, .x_scale = 1,
                                .y_scale = 1};
    for (size_t next = 0;; next++) {
        fv_picture_plan plan;
        FV_TRY(fv_picture_plan_make(arena, pipeline, next, source, placement, &plan));
        FV_TRY(fv_picture_plan_check(&plan, plan.size));
        next += plan.count;
        if (next == pipeline->count)
            return write_result(&plan, tensor);
        FV_TRY(call_back(&plan, &pipeline->steps[next], &source));
        fv_placement_stretch(placement, plan.size, source.size);
    }
}

static fv_status run_source(fv_arena *arena, const fv_pipeline *pipeline, fv_source source,
                            fv_tensor **tensor, fv_placement *placement)
{
    fv_tensor *result = *tensor;
    fv_placement found;
    fv_status status = run_plans(arena, pipeline, source, &result, &found);
    if (status && !*tensor)
        fv_tensor_free(result);
    if (status)
        return status;
    *tensor = result;
    if (placement)
        *placement = found;
    return FV_OK;
}

fv_status fv_pipeline_run(const fv_pipeline *pipeline, const fv_image *image, fv_tensor **tensor,
                          fv_placement *placement)
{
    fv_arena arena = {0};
    fv_status status = run_source(&arena, pipeline, fv_source_of_raster(fv_raster_of_image(image)),
                                  tensor, placement);
    fv_arena_clear(&arena);
    return status;
}

fv_status fv_pipeline_run_memory(const fv_pipeline *pipeline, const void *data, size_t size,
                                 fv_tensor **tensor, fv_placement *placement)
{
    fv_arena arena = {0};
    fv_source source;
    fv_status status = fv_source_of_file(&arena, (fv_bytes){data, size}, &pipeline->image, &source);
    if (!status)
        status = run_source(&arena, pipeline, source, tensor, placement);
    fv_arena_clear(&arena);
    return status;
}

fv_status fv_pipeline_run_file(const fv_pipeline *pipeline, const char *path, fv_tensor **tensor,
                               fv_placement *placement)
{
    fv_bytes file;
    FV_TRY(fv_image_file_read(path, &pipeline->image, &file));
    fv_status status = fv_pipeline_run_memory(pipeline, file.data, file.size, tensor, placement);
    if (status)
        fv_error_prefix("%s", path);
    fv_free((void *)file.data);
    return status;
}
