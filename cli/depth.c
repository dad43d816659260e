/* fovea depth: how far each pixel is. */
#include "command.h"
#include "display.h"
#include "map_command.h"

#include <math.h>
#include <stdio.h>

static double png_step;

static const option options[] = {
    {"--png-step", .value = "X", .help = "what one level of the 16-bit PNG stands for",
     .amount = &png_step},
    {0},
};

static const struct {
    const char *name, *phrase;
} kinds[] = {
    [FV_DEPTH_INVERSE] = {"inverse", "inverse depth"},
    [FV_DEPTH_RELATIVE] = {"relative", "relative depth"},
    [FV_DEPTH_METERS] = {"meters", "meters"},
};

/* Of the finite values; NaN if there are none. A level of the PNG is offset + level * step. */
typedef struct depth_summary {
    double least, greatest, mean;
    double offset, step;
} depth_summary;

static depth_summary summarise(const fv_results *results)
{
    const double kitti_step = 1.0 / 256;
    const fv_tensor *map = fv_results_tensor(results);
    const float *values = fv_tensor_data(map);
    float least = INFINITY, greatest = -INFINITY;
    double sum = 0;
    size_t finite = 0;
    for (size_t i = 0, count = fv_tensor_count(map); i < count; i++) {
        if (!isfinite(values[i]))
            continue;
        least = values[i] < least ? values[i] : least;
        greatest = values[i] > greatest ? values[i] : greatest;
        sum += values[i];
        finite++;
    }
    depth_summary found = {NAN, NAN, NAN};
    if (finite)
        found = (depth_summary){least, greatest, sum / (double)finite};
    if (png_step > 0 || fv_results_depth_kind(results) == FV_DEPTH_METERS) {
        found.step = png_step > 0 ? png_step : kitti_step;
        return found;
    }
    /* Level 0 stays 0 where it can, so that the PNG alone keeps the ratios of the values. */
    found.offset = fmin(found.least, 0);
    found.step = found.greatest > found.offset ? (found.greatest - found.offset) / UINT16_MAX : 1;
    return found;
}

static void warn_if_cut(const depth_summary *found, const char *path)
{
    static bool warned;
    double top = found->offset + UINT16_MAX * found->step, slack = found->step / 2;
    if (warned || !(found->least < found->offset - slack || found->greatest > top + slack))
        return;
    warned = true;
    print_warning("%s holds %g to %g, so values from %g to %g are cut; see --png-step", path,
                  found->offset, top, found->least, found->greatest);
}

static fv_status write_png(void *unused, const fv_results *results, const char *path)
{
    (void)unused;
    const fv_tensor *map = fv_results_tensor(results);
    fv_tensor *png = NULL;
    fv_status status = fv_tensor_create(FV_TYPE_U16, fv_tensor_dims(map), 2, &png);
    if (status)
        return status;
    depth_summary found = summarise(results);
    warn_if_cut(&found, path);
    const float *values = fv_tensor_data(map);
    uint16_t *levels = fv_tensor_data(png);
    for (size_t i = 0, count = fv_tensor_count(map); i < count; i++) {
        double level = (values[i] - found.offset) / found.step + 0.5;
        levels[i] = level >= UINT16_MAX ? UINT16_MAX : level > 0 ? (uint16_t)level : 0;
    }
    status = fv_image_write_map(png, path, NULL, 0);
    fv_tensor_free(png);
    return status;
}

static void print_text(const fv_results *results)
{
    depth_summary found = summarise(results);
    printf("  %s from %.4g to %.4g, mean %.4g", kinds[fv_results_depth_kind(results)].phrase,
           found.least, found.greatest, found.mean);
    if (map_goes_to_png())
        printf("; in the PNG, %g + level * %g", found.offset, found.step);
    putchar('\n');
}

static void add_json(const fv_results *results, json_t *line)
{
    depth_summary found = summarise(results);
    json_object_update_new(
        line, json_pack("{ss so so so so so}", "kind", kinds[fv_results_depth_kind(results)].name,
                        "min", number_to_json(found.least), "max", number_to_json(found.greatest),
                        "mean", number_to_json(found.mean), "png_offset",
                        number_to_json(found.offset), "png_step", number_to_json(found.step)));
}

static outcome depth(session *work, list operands)
{
    static const map_command kind = {
        .task = FV_TASK_DEPTH,
        .head = "depth",
        .drawing_suffix = "-color.jpg",
        .folder_gets_npy = true,
        .write_png = write_png,
        .print_text = print_text,
        .add_json = add_json,
    };
    if (png_step > 0 && !map_goes_to_png())
        return FAIL_USAGE("--png-step needs -o with a .png or a folder");
    return run_map_command(&kind, work, operands);
}

const command depth_command = {
    .name = "depth",
    .operands = "MODEL SOURCE...",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .summary = "Tell how far each pixel is",
    .example = "monodepth2.onnx street.jpg -o depth.npy --draw depth.jpg",
    .options = {map_options, show_options, options, json_options, picture_options, video_options,
                engine_options, recipe_options, head_options, depth_options, limit_options},
    .run = depth,
};
