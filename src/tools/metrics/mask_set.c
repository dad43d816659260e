/* Counting, for each class, the pixels that truly have it, that are given it, and both. */
#include "base/memory.h"
#include "base/text.h"
#include "tools/metrics/mask_file.h"
#include "tools/metrics/mask_folder.h"

#include <string.h>

enum { VALUE_COUNT = UINT16_MAX + 1, USUALLY_IGNORED = 255 };

typedef struct pixel_counts {
    uint64_t truly, predicted, right;
} pixel_counts;

struct fv_mask_set {
    fv_arena arena;
    fv_mask_folder truth;
    fv_palette palette;
    fv_image_options image;
    bool ignores_by_default;
    /* From a pixel's value to its class, or to FV_NO_CLASS. */
    uint16_t true_classes[VALUE_COUNT], predicted_classes[VALUE_COUNT];
    pixel_counts counts[VALUE_COUNT];
    size_t picture_count;
    uint64_t ignored_pixels, unknown_colors;
};

static bool read_value(const char **cursor, uint16_t *value)
{
    int64_t number;
    if (!fv_parse_integer(cursor, &number) || number < 0 || number > UINT16_MAX)
        return false;
    *cursor += strspn(*cursor, " ");
    *value = (uint16_t)number;
    return true;
}

/* Reads "FROM=TO,..." into a table, or with `are_pairs` false "FROM,...", which get no class. */
static bool read_list(const char *text, bool are_pairs, uint16_t *classes)
{
    do {
        uint16_t from, to = FV_NO_CLASS;
        if (!read_value(&text, &from) || (are_pairs && (*text++ != '=' || !read_value(&text, &to))))
            return false;
        classes[from] = to;
    } while (*text++ == ',');
    return !text[-1];
}

static fv_status read_pairs(const char *flag, const char *text, uint16_t *classes)
{
    if (text && !read_list(text, true, classes))
        return FV_FAIL(FV_ERROR_ARGUMENT, "%s takes pairs of values, such as 255=1,7=0, not \"%s\"",
                       flag, text);
    return FV_OK;
}

static fv_status make_tables(fv_mask_set *self, const fv_mask_set_options *options)
{
    for (size_t value = 0; value < VALUE_COUNT; value++)
        self->true_classes[value] = (uint16_t)value;
    const char *ignored = options->ignored;
    self->ignores_by_default = !ignored && !options->truth_map;
    if (!ignored)
        self->true_classes[USUALLY_IGNORED] = FV_NO_CLASS;
    else if (strcmp(ignored, "none") && !read_list(ignored, false, self->true_classes))
        return FV_FAIL(FV_ERROR_ARGUMENT, "--ignore takes values by commas, or none, not \"%s\"",
                       ignored);
    memcpy(self->predicted_classes, self->true_classes, sizeof self->true_classes);
    FV_TRY(read_pairs("--truth-map", options->truth_map, self->true_classes));
    /* An ignored value of the truth's files may be another's class, as where 0 is void and 1=0. */
    for (size_t value = 0; value < VALUE_COUNT; value++)
        if (self->true_classes[value] != FV_NO_CLASS)
            self->predicted_classes[self->true_classes[value]] = self->true_classes[value];
    return read_pairs("--class-map", options->class_map, self->predicted_classes);
}

static fv_status open_set(fv_mask_set *self, const char *truth, const fv_mask_set_options *options)
{
    fv_image_options_init(&self->image, sizeof self->image);
    if (options->image)
        self->image = *options->image;
    FV_TRY(make_tables(self, options));
    if (options->palette)
        FV_TRY(fv_palette_read(&self->arena, options->palette, &self->palette));
    return fv_mask_folder_open(&self->arena, truth, &self->truth);
}

fv_status fv_mask_set_open(const char *truth, const fv_mask_set_options *options, fv_mask_set **set)
{
    fv_mask_set *self = fv_allocate(1, sizeof *self);
    fv_status status = self ? open_set(self, truth, options) : FV_ERROR_MEMORY;
    if (status)
        fv_mask_set_free(self);
    *set = status ? NULL : self;
    return status;
}

void fv_mask_set_free(fv_mask_set *set)
{
    if (set)
        fv_arena_clear(&set->arena);
    fv_free(set);
}

fv_status fv_mask_set_find_pictures(fv_mask_set *set, const fv_sources *sources, bool are_pictures,
                                    size_t *places)
{
    return fv_mask_folder_pair(&set->truth, &set->arena, sources, are_pictures, places);
}

typedef struct values {
    const void *data;
    bool is_wide;
} values;

static values values_of(const fv_tensor *mask)
{
    return (values){fv_tensor_data(mask), fv_tensor_type(mask) == FV_TYPE_U16};
}

static uint16_t value_at(values mask, size_t index)
{
    return mask.is_wide ? ((const uint16_t *)mask.data)[index]
                        : ((const uint8_t *)mask.data)[index];
}

/* Neighbours mostly agree, so each run of them is counted at once. */
static void count_pixels(fv_mask_set *self, values truth, values map, size_t count)
{
    for (size_t start = 0, end = 0; start < count; start = end) {
        uint16_t true_value = value_at(truth, start), value = value_at(map, start);
        while (end < count && value_at(truth, end) == true_value && value_at(map, end) == value)
            end++;
        uint16_t wanted = self->true_classes[true_value], given = self->predicted_classes[value];
        if (wanted == FV_NO_CLASS) {
            self->ignored_pixels += end - start;
            self->unknown_colors +=
                self->palette.count && true_value == FV_NO_CLASS ? end - start : 0;
            continue;
        }
        self->counts[wanted].truly += end - start;
        self->counts[given].predicted += end - start;
        self->counts[wanted].right += wanted == given ? end - start : 0;
    }
    self->picture_count++;
}

fv_status fv_mask_set_add(fv_mask_set *set, size_t place, const fv_tensor *map)
{
    const char *path = fv_sources_path(set->truth.masks, place);
    fv_tensor *truth = NULL;
    FV_TRY(fv_mask_read(path, &set->palette, &set->image, &truth));
    const int64_t *wanted = fv_tensor_dims(truth), *given = fv_tensor_dims(map);
    fv_status status = FV_OK;
    if (wanted[0] == given[0] && wanted[1] == given[1])
        count_pixels(set, values_of(truth), values_of(map), fv_tensor_count(truth));
    else
        status =
            FV_FAIL(FV_ERROR_SHAPE, "%s: is %zux%zu, but the prediction for it is %zux%zu", path,
                    (size_t)wanted[1], (size_t)wanted[0], (size_t)given[1], (size_t)given[0]);
    fv_tensor_free(truth);
    return status;
}

fv_status fv_mask_set_add_file(fv_mask_set *set, size_t place, const char *path)
{
    fv_tensor *map = NULL;
    FV_TRY(fv_mask_read(path, &set->palette, &set->image, &map));
    fv_status status = fv_mask_set_add(set, place, map);
    fv_tensor_free(map);
    return status;
}

static void report_doubts(const fv_mask_set *set, const fv_mask_scores *scores)
{
    if (set->unknown_colors)
        fv_log(FV_LOG_WARNING,
               "%s: %s pixels have a colour that the palette lacks, and are ignored",
               set->truth.path, fv_count_text(set->unknown_colors).text);
    else if (set->ignores_by_default && set->ignored_pixels &&
             set->counts[0].truly == scores->pixels)
        fv_log(FV_LOG_WARNING,
               "%s: has only the values 0 and 255, and 255 is ignored; if it marks a class, give "
               "--truth-map 255=1",
               set->truth.path);
}

fv_status fv_mask_set_score(fv_mask_set *set, fv_mask_scores *scores)
{
    *scores = (fv_mask_scores){set->picture_count, .ignored_pixels = set->ignored_pixels};
    fv_mask_figures *rows = NULL;
    double right = 0, true_classes = 0;
    for (size_t index = 0; index < FV_NO_CLASS; index++) {
        pixel_counts own = set->counts[index];
        if (!own.truly && !own.predicted)
            continue;
        rows = fv_arena_extend(&set->arena, rows, scores->class_count, sizeof *rows);
        if (!rows)
            return FV_ERROR_MEMORY;
        double iou = (double)own.right / (double)(own.truly + own.predicted - own.right);
        double accuracy = own.truly ? (double)own.right / (double)own.truly : FV_UNDEFINED;
        rows[scores->class_count++] =
            (fv_mask_figures){index, own.truly, own.predicted, own.right, iou, accuracy};
        scores->pixels += own.truly;
        scores->miou += iou;
        scores->mean_accuracy += own.truly ? accuracy : 0;
        right += (double)own.right;
        true_classes += own.truly > 0;
    }
    bool any = scores->pixels;
    scores->classes = rows;
    scores->miou = any ? scores->miou / (double)scores->class_count : FV_UNDEFINED;
    scores->mean_accuracy = any ? scores->mean_accuracy / true_classes : FV_UNDEFINED;
    scores->pixel_accuracy = any ? right / (double)scores->pixels : FV_UNDEFINED;
    report_doubts(set, scores);
    return FV_OK;
}
