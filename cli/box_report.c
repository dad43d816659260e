/* The report of `eval detect`. */
#include "box_report.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

const char *const protocol_names[] = {
    [FV_PROTOCOL_COCO] = "coco", [FV_PROTOCOL_VOC] = "voc", [FV_PROTOCOL_DARKNET] = "darknet"};

#define METRIC(name) #name, offsetof(fv_box_figures, name)

/* COCO's twelve, in its order. The other protocols have the first three. */
static const struct {
    const char *name;
    size_t offset;
    const char *meaning;
} metrics[] = {
    {METRIC(ap), "average precision, over IoU 0.50 to 0.95"},
    {METRIC(ap50), "at IoU 0.50"},
    {METRIC(ap75), "at IoU 0.75"},
    {METRIC(ap_small), "of objects up to 32x32 pixels"},
    {METRIC(ap_medium), "from there to 96x96"},
    {METRIC(ap_large), "of larger ones"},
    {METRIC(ar1), "average recall, with 1 detection of a class in a picture"},
    {METRIC(ar10), "with 10"},
    {METRIC(ar100), "with 100"},
    {METRIC(ar_small), "of objects up to 32x32 pixels"},
    {METRIC(ar_medium), "from there to 96x96"},
    {METRIC(ar_large), "of larger ones"},
};

static size_t metric_count(const fv_box_scores *scores)
{
    return scores->scoring.protocol == FV_PROTOCOL_COCO ? COUNT_OF(metrics) : 3;
}

static double metric(const fv_box_figures *figures, size_t index)
{
    return *(const double *)((const char *)figures + metrics[index].offset);
}

static json_t *counts_to_json(const fv_counts *counts)
{
    return json_pack("{sf so so so sf sf sf}", "threshold", counts->threshold, "tp",
                     count_to_json(counts->true_positives), "fp",
                     count_to_json(counts->false_positives), "fn",
                     count_to_json(counts->false_negatives), "precision", counts->precision,
                     "recall", counts->recall, "f1", counts->f1);
}

static json_t *add_figures(json_t *object, const fv_box_scores *scores,
                           const fv_box_figures *figures)
{
    for (size_t i = 0; i < metric_count(scores); i++)
        json_object_set_new(object, metrics[i].name, json_real(metric(figures, i)));
    json_object_set_new(object, "map", json_real(figures->map));
    json_object_update_new(object, counts_to_json(&figures->at_threshold));
    json_object_set_new(object, "best_f1", counts_to_json(&figures->best_f1));
    json_object_set_new(object, "objects", count_to_json(figures->object_count));
    return object;
}

static void print_as_json(const fv_box_scores *scores, size_t failed)
{
    json_t *classes = json_array();
    for (size_t i = 0; i < scores->category_count; i++) {
        const fv_box_figures *row = &scores->categories[i];
        json_t *named =
            json_pack("{sI so}", "id", (json_int_t)row->id, "name", text_to_json(row->name));
        json_array_append_new(classes, add_figures(named, scores, row));
    }
    const fv_scoring *scoring = &scores->scoring;
    json_t *points =
        scoring->recall_points ? count_to_json(scoring->recall_points) : json_string("all");
    json_t *report = add_figures(json_object(), scores, &scores->all);
    json_object_update_new(report, json_pack("{so so so ss so sf so}", "count",
                                             count_to_json(scores->picture_count), "failed",
                                             count_to_json(failed), "detections",
                                             count_to_json(scores->detection_count), "protocol",
                                             protocol_names[scoring->protocol], "points", points,
                                             "match_iou", scoring->match_iou, "classes", classes));
    print_json(report);
}

static void print_counts(const fv_counts *counts)
{
    printf("%8zu%8zu%8zu%10.4f%8.4f%8.4f", counts->true_positives, counts->false_positives,
           counts->false_negatives, counts->precision, counts->recall, counts->f1);
}

#define COUNTS_HEADING "      tp      fp      fn precision  recall      f1"

/* The name comes last, since bytes do not tell how wide it is. */
static void print_classes(const fv_box_scores *scores)
{
    printf("   id objects      ap     map" COUNTS_HEADING "\n");
    for (size_t i = 0; i < scores->category_count; i++) {
        const fv_box_figures *row = &scores->categories[i];
        if (!row->object_count && !row->at_threshold.false_positives)
            continue;
        printf("%5" PRId64 "%8zu", row->id, row->object_count);
        print_figure(row->ap);
        print_figure(row->map);
        print_counts(&row->at_threshold);
        printf("%s%s\n", row->name ? "  " : "", printable(row->name ? row->name : "").text);
    }
}

static void print_as_tables(const fv_box_scores *scores)
{
    const fv_scoring *scoring = &scores->scoring;
    print_classes(scores);
    printf("\n%zu pictures, %zu objects, %zu detections; protocol %s, ", scores->picture_count,
           scores->all.object_count, scores->detection_count, protocol_names[scoring->protocol]);
    if (scoring->recall_points)
        printf("%zu recall points\n\n", scoring->recall_points);
    else
        printf("all recall points\n\n");
    printf("%-12sscore" COUNTS_HEADING "\n%-9s%8.4f", "", "threshold", scoring->threshold);
    print_counts(&scores->all.at_threshold);
    printf("\n%-9s%8.4f", "best f1", scores->all.best_f1.threshold);
    print_counts(&scores->all.best_f1);
    printf("\n\n%-9s", "map");
    print_figure(scores->all.map);
    printf("  mean average precision at IoU %g, which the counts use too\n", scoring->match_iou);
    for (size_t i = 0; i < metric_count(scores); i++) {
        printf("%-9s", metrics[i].name);
        print_figure(metric(&scores->all, i));
        printf("  %s\n", metrics[i].meaning);
    }
}

void report_box_scores(const fv_box_scores *scores, size_t failed)
{
    if (json_wanted)
        print_as_json(scores, failed);
    else
        print_as_tables(scores);
}
