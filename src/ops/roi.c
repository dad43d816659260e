/* RoiAlign and MaxRoiPool, which pool regions of interest to a fixed size. The regions' geometry is
 * worked out in single precision, so that it rounds as in the frameworks that train with it. */
#include "ops/interpolation.h"
#include "ops/operands.h"

#include <inttypes.h>

/* Along one axis of one bin. It keeps a wild region from taking for ever. */
enum { MAX_SAMPLES = 4096 };

enum { MODE_AVERAGE, MODE_MAXIMUM };
static const char *const modes[] = {"avg", "max", NULL};

enum { HALF_PIXEL, OUTPUT_HALF_PIXEL };
static const char *const transformations[] = {"half_pixel", "output_half_pixel", NULL};

static fv_status infer_regions(fv_call *call, int64_t columns, int64_t height, int64_t width)
{
    FV_TRY(fv_expect_type(call, 0, FV_TYPES_FLOAT));
    FV_TRY(fv_expect_type_of(call, 1, 0));
    FV_TRY(fv_expect_rank(call, 0, 4, 4));
    FV_TRY(fv_expect_rank(call, 1, 2, 2));
    int64_t regions = call->inputs[1].shape.dims[0];
    FV_TRY(fv_expect_shape(call, 1, &FV_SHAPE(regions, columns)));
    if (height < 1 || width < 1)
        return FV_FAIL(FV_ERROR_SHAPE, "cannot pool to a size of %" PRId64 " by %" PRId64, height,
                       width);
    fv_set_output(call, 0, call->inputs[0].type,
                  &FV_SHAPE(regions, call->inputs[0].shape.dims[1], height, width));
    return FV_OK;
}

static fv_status check_item(const fv_call *call, int64_t region, double item)
{
    int64_t batch = call->inputs[0].shape.dims[0];
    if (item >= 0 && item < (double)batch)
        return FV_OK;
    return FV_FAIL(FV_ERROR_SHAPE, "region %" PRId64 " is in item %g of a batch of %" PRId64,
                   region, item, batch);
}

/* A region's two ends along the rows (axis 0) or the columns. It ends with x0, y0, x1, y1. */
static void load_ends(const fv_call *call, int64_t region, int axis, float *start, float *end)
{
    const fv_view *regions = &call->inputs[1];
    int64_t last = (region + 1) * regions->shape.dims[1] - 1;
    float scale = fv_node_float(call->node, "spatial_scale", 1);
    *start = (float)fv_load_real(regions, last - 2 - axis) * scale;
    *end = (float)fv_load_real(regions, last - axis) * scale;
}

typedef struct aligned_axis {
    float start, bin_size;
    int64_t samples; /* in each bin */
} aligned_axis;

typedef struct alignment {
    int mode, transformation;
    aligned_axis axes[2];
} alignment;

static fv_status read_alignment(const fv_node *node, alignment *align)
{
    FV_TRY(fv_node_choice(node, "mode", modes, &align->mode));
    return fv_node_choice(node, "coordinate_transformation_mode", transformations,
                          &align->transformation);
}

static fv_status infer_align(fv_call *call)
{
    alignment align;
    FV_TRY(read_alignment(call->node, &align));
    FV_TRY(fv_expect_attribute(call->node, "sampling_ratio", 0, MAX_SAMPLES));
    FV_TRY(infer_regions(call, 4, fv_node_int(call->node, "output_height", 1),
                         fv_node_int(call->node, "output_width", 1)));
    call->scratch_size = (size_t)call->inputs[0].shape.dims[1] * sizeof(double);
    FV_TRY(fv_expect_type(call, 2, FV_TYPES_INTEGER));
    return fv_expect_shape(call, 2, &FV_SHAPE(call->inputs[1].shape.dims[0]));
}

static fv_status align_axis(const fv_call *call, int64_t region, int axis, alignment *align)
{
    float start, end, shift = align->transformation == HALF_PIXEL ? 0.5F : 0;
    load_ends(call, region, axis, &start, &end);
    float size = (end - shift) - (start - shift);
    if (align->transformation == OUTPUT_HALF_PIXEL)
        size = fmaxf(size, 1);
    float bin_size = size / (float)call->outputs[0].shape.dims[axis + 2];
    int64_t samples = fv_node_int(call->node, "sampling_ratio", 0);
    if (samples == 0 && bin_size > MAX_SAMPLES)
        return FV_FAIL(FV_ERROR_LIMIT,
                       "region %" PRId64 " has bins of %g pixels, past the limit of %d", region,
                       bin_size, MAX_SAMPLES);
    if (samples == 0 && bin_size > 0)
        samples = (int64_t)ceilf(bin_size);
    align->axes[axis] = (aligned_axis){start - shift, bin_size, samples};
    return FV_OK;
}

/* A sample counts as 0 once it is more than a pixel outside the map. */
static fv_taps locate_sample(const fv_view *input, const alignment *align, int axis, int64_t bin,
                             int64_t sample)
{
    const aligned_axis *along = &align->axes[axis];
    float at = along->start + (float)bin * along->bin_size +
               ((float)sample + 0.5F) * along->bin_size / (float)along->samples;
    float size = (float)input->shape.dims[axis + 2];
    if (!(at >= -1 && at <= size))
        return (fv_taps){0};
    return fv_taps_at(input, axis + 2, fminf(fmaxf(at, 0), size - 1), FV_INTERPOLATION_LINEAR,
                      FV_OUTSIDE_ZEROS);
}

/* ONNX's "max" takes the greatest of a sample's four weighted terms, and not their sum. */
static double greatest_term(const fv_view *input, int64_t origin, const fv_taps *taps)
{
    double greatest = taps[0].count * taps[1].count < 4 ? 0 : -INFINITY;
    for (int y = 0; y < taps[0].count; y++) {
        for (int x = 0; x < taps[1].count; x++) {
            double value = fv_load_real(input, origin + taps[0].offsets[y] + taps[1].offsets[x]);
            greatest = fmax(greatest, taps[0].weights[y] * taps[1].weights[x] * value);
        }
    }
    return greatest;
}

/* Leaves a value for each channel in `pooled`. */
static void align_bin(const fv_view *input, const alignment *align, int64_t item, int64_t row,
                      int64_t column, double *pooled)
{
    int64_t across = align->axes[1].samples, samples = align->axes[0].samples * across;
    for (int64_t c = 0; c < input->shape.dims[1]; c++)
        pooled[c] = align->mode == MODE_MAXIMUM && samples > 0 ? -INFINITY : 0;
    for (int64_t sample = 0; sample < samples; sample++) {
        fv_taps taps[] = {locate_sample(input, align, 0, row, sample / across),
                          locate_sample(input, align, 1, column, sample % across)};
        for (int64_t c = 0; c < input->shape.dims[1]; c++) {
            int64_t origin = fv_plane_offset(input, item, c);
            if (align->mode == MODE_MAXIMUM)
                pooled[c] = fmax(pooled[c], greatest_term(input, origin, taps));
            else
                pooled[c] += fv_sample(input, origin, taps, 2) / (double)samples;
        }
    }
}

static fv_status run_align(const fv_call *call)
{
    const fv_view *output = call->outputs;
    const int64_t *dims = output->shape.dims;
    double *pooled = call->scratch;
    alignment align;
    FV_TRY(read_alignment(call->node, &align));
    for (int64_t region = 0; region < dims[0]; region++) {
        double item = fv_load_real(&call->inputs[2], region);
        FV_TRY(check_item(call, region, item));
        FV_TRY(align_axis(call, region, 0, &align));
        FV_TRY(align_axis(call, region, 1, &align));
        for (int64_t bin = 0; bin < dims[2] * dims[3]; bin++) {
            align_bin(call->inputs, &align, (int64_t)item, bin / dims[3], bin % dims[3], pooled);
            for (int64_t c = 0; c < dims[1]; c++)
                fv_store_real(output, fv_plane_offset(output, region, c) + bin, pooled[c]);
        }
    }
    return FV_OK;
}

static double count_samples(const fv_call *call)
{
    const fv_shape *shape = &call->outputs[0].shape;
    alignment align;
    double samples = 0;
    bool is_valid = !read_alignment(call->node, &align);
    for (int64_t region = 0; is_valid && region < shape->dims[0]; region++) {
        is_valid = !align_axis(call, region, 0, &align) && !align_axis(call, region, 1, &align);
        samples += is_valid ? (double)(align.axes[0].samples * align.axes[1].samples) : 0;
    }
    return samples * (double)fv_shape_span(shape, 1, shape->rank);
}

static fv_status infer_pool(fv_call *call)
{
    const fv_attribute *size = fv_node_attribute(call->node, "pooled_shape");
    if (size->count != 2)
        return FV_FAIL(FV_ERROR_SHAPE, "pooled_shape: expected 2 numbers, found %zu", size->count);
    return infer_regions(call, 5, size->ints[0], size->ints[1]);
}

typedef struct span {
    int64_t first, end;
} span;

/* The pixels that a bin touches. The region is rounded to whole pixels, and includes both ends. */
static span locate_bin(const fv_call *call, int64_t region, int axis, int64_t bin)
{
    float start, end, size = (float)call->inputs[0].shape.dims[axis + 2];
    load_ends(call, region, axis, &start, &end);
    start = roundf(start);
    float bin_size =
        fmaxf(roundf(end) - start + 1, 1) / (float)call->outputs[0].shape.dims[axis + 2];
    float first = fminf(fmaxf(start + floorf((float)bin * bin_size), 0), size);
    float last = fminf(fmaxf(start + ceilf((float)(bin + 1) * bin_size), 0), size);
    return (span){(int64_t)first, fv_min((int64_t)last, call->inputs[0].shape.dims[axis + 2])};
}

static double pool_bin(const fv_view *input, int64_t origin, span rows, span columns)
{
    double greatest = rows.first < rows.end && columns.first < columns.end ? -INFINITY : 0;
    for (int64_t y = rows.first; y < rows.end; y++)
        for (int64_t x = columns.first; x < columns.end; x++)
            greatest = fmax(greatest, fv_load_real(input, origin + y * input->shape.dims[3] + x));
    return greatest;
}

static fv_status run_pool(const fv_call *call)
{
    const fv_view *input = call->inputs, *output = call->outputs;
    const int64_t *dims = output->shape.dims;
    for (int64_t region = 0; region < dims[0]; region++) {
        double item = fv_load_real(&call->inputs[1], 5 * region);
        FV_TRY(check_item(call, region, item));
        for (int64_t bin = 0; bin < dims[2] * dims[3]; bin++) {
            span rows = locate_bin(call, region, 0, bin / dims[3]);
            span columns = locate_bin(call, region, 1, bin % dims[3]);
            for (int64_t c = 0; c < dims[1]; c++)
                fv_store_real(
                    output, fv_plane_offset(output, region, c) + bin,
                    pool_bin(input, fv_plane_offset(input, (int64_t)item, c), rows, columns));
        }
    }
    return FV_OK;
}

/* Each bin may cover the whole map. */
static double count_pooled(const fv_call *call)
{
    return (double)fv_view_count(call->outputs) *
           (double)fv_shape_span(&call->inputs[0].shape, 2, 4);
}

static const fv_attribute_rule align_attributes[] = {
    {"coordinate_transformation_mode", FV_ATTRIBUTE_STRING},
    {"mode", FV_ATTRIBUTE_STRING},
    {"output_height", FV_ATTRIBUTE_INT},
    {"output_width", FV_ATTRIBUTE_INT},
    {"sampling_ratio", FV_ATTRIBUTE_INT},
    {"spatial_scale", FV_ATTRIBUTE_FLOAT},
    {0},
};
static const fv_attribute_rule pool_attributes[] = {
    {"pooled_shape", FV_ATTRIBUTE_INTS, true},
    {"spatial_scale", FV_ATTRIBUTE_FLOAT},
    {0},
};

const fv_operator fv_roi_operators[] = {
    {"MaxRoiPool", 2, 2, 1, 1, pool_attributes, .infer = infer_pool, .run = run_pool,
     .steps = count_pooled},
    {"RoiAlign", 3, 3, 1, 1, align_attributes, .infer = infer_align, .run = run_align,
     .steps = count_samples},
    {0},
};
