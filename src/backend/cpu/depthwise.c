/* Convolution in which each channel is a group of its own, or the groups are so small that a matrix
 * product would leave most lanes idle. A task is a few rows of the output. */
#include "backend/cpu/packing.h"

#include <string.h>

enum {
    WIDEST_TABLE = 1 << 20,  /* a window much wider than the input would make it needlessly large */
    MOST_ENTRIES_A_TAP = 64, /* and so would strides that leave most of it unread */
    MOST_TASK_ROWS = 8,
    LEAST_PHASE_WIDTH = 4,
    MOST_MEMBERS = 16 /* the same for all instruction sets, as it decides the rounding */
};

typedef struct depthwise_conv {
    const fv_isa *isa;
    fv_conv_layer layer;
    const float *weights, *zeros;
    /* Outputs a dilation apart are an undilated layer of their own, on every such input column. */
    int64_t phases;
    int64_t table_width;
    int64_t task_rows, item_tasks;
    size_t worker_bytes;
} depthwise_conv;

typedef struct depthwise_run {
    const depthwise_conv *conv;
    fv_conv_maps maps;
    char *scratch;
} depthwise_run;

static int64_t table_width(const fv_window_axis *axis)
{
    return (axis->output + FV_DEPTHWISE_SPARE - 1) * axis->stride +
           (axis->kernel - 1) * axis->dilation + 1;
}

static bool is_usual(const fv_window_axis *axis)
{
    return axis->kernel == 3 && axis->stride <= 2 && axis->dilation == 1;
}

static bool suits(const fv_conv_layer *layer)
{
    int64_t members = layer->input_channels;
    bool small_groups = members <= MOST_MEMBERS && !(members & (members - 1)) &&
                        is_usual(&layer->y) && is_usual(&layer->x);
    int64_t width = table_width(&layer->x);
    return layer->groups > 1 && layer->output_channels == members &&
           (members == 1 || small_groups) && width <= WIDEST_TABLE &&
           width <= MOST_ENTRIES_A_TAP * layer->x.output * layer->x.kernel;
}

static int64_t table_height(const fv_window_axis *down, int64_t rows)
{
    return (rows - 1) * down->stride + down->kernel;
}

/* The columns of one phase, as if they were all that there is. The first may lie in the padding. */
static fv_window_axis phase_axis(const depthwise_conv *conv, int64_t phase, int64_t *first_input)
{
    fv_window_axis axis = conv->layer.x;
    *first_input = 0;
    if (conv->phases == 1)
        return axis;
    int64_t padding = fv_divide_up(fv_max(axis.pad_before - phase, 0), conv->phases);
    *first_input = phase - axis.pad_before + padding * conv->phases;
    return (fv_window_axis){fv_divide_up(fv_max(axis.input - *first_input, 0), conv->phases),
                            fv_divide_up(axis.output - phase, conv->phases),
                            axis.kernel,
                            1,
                            1,
                            .pad_before = padding};
}

static fv_pixels phase_pixels(const depthwise_conv *conv, const fv_feature_map *map, int64_t item,
                              int64_t y, int64_t x)
{
    fv_pixels pixels = fv_pixels_from(map, item, y, x);
    pixels.column_pitch *= conv->phases;
    return pixels;
}

/* `row` has no data where it is padding. */
static void list_row(const depthwise_conv *conv, const fv_window_axis *axis, fv_pixels row,
                     const float **table)
{
    int64_t width = conv->table_width, begin = fv_clamp(axis->pad_before, 0, width);
    int64_t end = row.data ? fv_clamp(axis->pad_before + axis->input, begin, width) : begin;
    for (int64_t i = 0; i < begin; i++)
        table[i] = conv->zeros;
    for (int64_t i = begin; i < end; i++)
        table[i] = row.data + (i - axis->pad_before) * row.column_pitch;
    for (int64_t i = end; i < width; i++)
        table[i] = conv->zeros;
}

static void convolve_phase(const depthwise_run *run, fv_band band, int64_t phase,
                           const float **table)
{
    const depthwise_conv *conv = run->conv;
    int64_t first_input;
    const fv_window_axis *down = &conv->layer.y, across = phase_axis(conv, phase, &first_input);
    for (int64_t i = 0; i < table_height(down, band.end - band.first); i++) {
        int64_t y = band.first * down->stride - down->pad_before + i * down->dilation;
        fv_pixels row = y >= 0 && y < down->input
                            ? phase_pixels(conv, &run->maps.input, band.item, y, first_input)
                            : (fv_pixels){0};
        list_row(conv, &across, row, table + i * conv->table_width);
    }
    conv->isa->depthwise(&(fv_depthwise_job){
        .rows = band.end - band.first,
        .width = across.output,
        .channels = conv->layer.groups * conv->layer.input_channels,
        .members = conv->layer.input_channels,
        .kernel_height = down->kernel,
        .kernel_width = across.kernel,
        .stride = across.stride,
        .dilation = across.dilation,
        .table = table,
        .table_width = conv->table_width,
        .weights = conv->weights,
        .output = phase_pixels(conv, &run->maps.output, band.item, band.first, phase),
        .residual = phase_pixels(conv, &run->maps.residual, band.item, band.first, phase),
        .epilogue = conv->layer.epilogue,
    });
}

static void convolve_band(const depthwise_run *run, fv_band band, size_t worker)
{
    for (int64_t phase = 0; phase < run->conv->phases; phase++)
        convolve_phase(run, band, phase,
                       (const float **)(run->scratch + worker * run->conv->worker_bytes));
}

static void run_task(void *context, int64_t index, size_t worker)
{
    const depthwise_run *run = context;
    const depthwise_conv *conv = run->conv;
    int64_t first = index % conv->item_tasks * conv->task_rows;
    convolve_band(run,
                  (fv_band){index / conv->item_tasks, first,
                            fv_min(first + conv->task_rows, conv->layer.y.output)},
                  worker);
}

static void run_depthwise(const void *state, const fv_conv_maps *maps, void *scratch,
                          fv_threads *threads)
{
    const depthwise_conv *conv = state;
    fv_threads_run(threads, conv->layer.batch * conv->item_tasks, run_task,
                   &(depthwise_run){conv, *maps, scratch});
}

static fv_reach reach(const fv_conv_layer *layer)
{
    fv_reach found = fv_reach_of(&layer->y);
    found.least_rows = 2;
    found.weight_bytes = layer->groups * layer->input_channels * layer->output_channels *
                         layer->y.kernel * layer->x.kernel * (int64_t)sizeof(float);
    return found;
}

static void run_band(const void *state, const fv_conv_maps *maps, void *scratch, fv_band band)
{
    const depthwise_conv *conv = state;
    for (int64_t first = band.first; first < band.end; first += conv->task_rows)
        convolve_band(&(depthwise_run){conv, *maps, scratch},
                      (fv_band){band.item, first, fv_min(first + conv->task_rows, band.end)}, 0);
}

/* These weights are small and hold the bias too, so each plan has its own. */
static fv_status pack(fv_setup *setup, const fv_conv_problem *problem, depthwise_conv *conv)
{
    const fv_conv_layer *layer = &conv->layer;
    int64_t width = conv->isa->vector_width, members = layer->input_channels;
    int64_t channels = layer->groups * members, rows = members * layer->y.kernel * layer->x.kernel;
    size_t size = (size_t)(fv_round_up(channels, width) * (1 + rows)) * sizeof(float);
    float *packed = fv_allocate_aligned(size);
    if (!packed)
        return FV_ERROR_MEMORY;
    conv->weights = memset(packed, 0, size);

    /* Single channels, seen as one group, are neighbouring outputs. */
    fv_conv_problem seen = *problem;
    if (members == 1) {
        seen.weights.output_pitch = problem->weights.group_pitch;
        seen.layer.output_channels = channels;
    }
    int64_t group_size = seen.layer.output_channels, step = fv_min(group_size, width);
    for (int64_t first = 0; first < channels; first += step) {
        int64_t count = fv_min(channels - first, step);
        float *lanes = packed + first / width * width * (1 + rows) + first % width;
        if (problem->bias)
            memcpy(lanes, problem->bias + first, (size_t)count * sizeof *lanes);
        fv_weight_block block = {first / group_size, 0, rows, first % group_size, count};
        fv_gather_weights(conv->isa, &seen, block, lanes + width, width);
    }
    return fv_arena_defer(setup->arena, fv_free, packed);
}

/* Rows share a table if they step through it as the columns do. An even number suits the kernel. */
static int64_t choose_task_rows(const fv_conv_layer *layer, int64_t workers)
{
    if (layer->y.dilation > 1 || layer->y.stride != layer->x.stride ||
        layer->y.stride > layer->y.kernel)
        return 1;
    int64_t rows = workers > 1 ? layer->batch * layer->y.output / (workers * FV_TASKS_PER_THREAD)
                               : MOST_TASK_ROWS;
    if (rows < 2)
        return layer->batch * layer->y.output >= 4 * workers ? 2 : 1;
    return fv_min(rows / 2 * 2, MOST_TASK_ROWS);
}

static fv_status prepare(fv_setup *setup, const fv_conv_problem *problem, const void **state)
{
    const fv_conv_layer *layer = &problem->layer;
    depthwise_conv *conv = fv_arena_allocate(setup->arena, 1, sizeof *conv);
    if (!conv)
        return FV_ERROR_MEMORY;
    bool splits = layer->x.stride == 1 && layer->x.output >= LEAST_PHASE_WIDTH * layer->x.dilation;
    *conv = (depthwise_conv){setup->device, *layer, .phases = splits ? layer->x.dilation : 1};
    int64_t first_input;
    fv_window_axis widest = phase_axis(conv, 0, &first_input);
    conv->table_width = table_width(&widest);
    conv->task_rows = choose_task_rows(layer, setup->workers);
    conv->item_tasks = fv_divide_up(layer->y.output, conv->task_rows);
    conv->worker_bytes = (size_t)fv_round_up(table_height(&layer->y, conv->task_rows) *
                                                 conv->table_width * (int64_t)sizeof(float *),
                                             FV_CACHE_LINE);
    *state = conv;
    setup->algorithm = layer->input_channels > 1 ? "grouped" : "depthwise";
    fv_need_scratch(setup, conv->worker_bytes * (size_t)setup->workers);
    FV_TRY(fv_zeros(setup, layer->groups * layer->input_channels, &conv->zeros));
    return pack(setup, problem, conv);
}

const fv_conv_algorithm fv_depthwise_algorithm = {suits, prepare, run_depthwise, reach, run_band};
