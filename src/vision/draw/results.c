/* How the results of each task look: their captions, colours and legends. */
#include "base/text.h"
#include "recipe/labels.h"
#include "vision/draw/colors.h"
#include "vision/draw/overlay.h"

#include <math.h>
#include <string.h>

static fv_status add_detection(fv_contents *self, const fv_detection *found)
{
    fv_phrase detail = {""};
    fv_phrase_append(&detail, " %s", fv_decimal_text(found->score, 2).text);
    if (found->box3d) {
        const float *center = found->box3d->center;
        float distance = hypotf(hypotf(center[0], center[1]), center[2]);
        fv_phrase_append(&detail, " \u00B7 %s m", fv_decimal_text(distance, 1).text);
    }
    fv_mark mark = {found->box, .color = fv_color_from_index(found->index), .name = found->label,
                    .detail = detail.text};
    return fv_contents_add_mark(self, mark, found->box3d);
}

/* A class without a label has its index as one, and class 0 is nearly always the background. */
static bool is_background(const fv_class *answer)
{
    return fv_label_is_background(answer->label) || (!answer->index && !strcmp(answer->label, "0"));
}

static fv_status add_region(fv_contents *self, const fv_class *region)
{
    if (self->clear_class == SIZE_MAX && is_background(region)) {
        self->clear_class = region->index;
        return FV_OK;
    }
    fv_phrase share = {""};
    long percent = lroundf(100 * region->score);
    fv_phrase_append(&share, percent ? "%ld%%" : "<%ld%%", percent ? percent : 1);
    return fv_contents_add_row(
        self, (fv_legend_row){region->label, share.text, true, fv_color_from_index(region->index)});
}

static fv_status add_depth_scale(fv_contents *self, fv_depth_range range)
{
    enum { STEPS = 4 };
    for (int i = STEPS; i >= 0; i--) {
        float part = (float)i / STEPS;
        fv_phrase meters = fv_decimal_text(1 / (range.far + part * (range.near - range.far)), 1);
        fv_phrase_append(&meters, " m");
        FV_TRY(fv_contents_add_row(
            self, (fv_legend_row){"", meters.text, true, fv_color_of_nearness(part)}));
    }
    return FV_OK;
}

static fv_status add_map(fv_overlay *overlay, const fv_results *results)
{
    fv_contents *self = &overlay->contents;
    /* The rows with a colour are an earlier map's. */
    size_t kept = 0;
    for (size_t i = 0; i < self->row_count; i++)
        if (!self->rows[i].has_color)
            self->rows[kept++] = self->rows[i];
    self->row_count = kept;
    fv_tensor_free(self->map);
    self->map = fv_tensor_retain(fv_results_tensor(results));
    self->map_is_depth = fv_results_task(results) == FV_TASK_DEPTH;
    self->clear_class = SIZE_MAX;
    if (!self->map_is_depth)
        return FV_OK;
    fv_depth_range *range = &overlay->depth_range;
    fv_depth_range_follow(range, self->map, fv_results_depth_kind(results));
    bool has_unit = range->is_known && range->kind == FV_DEPTH_METERS;
    return has_unit ? add_depth_scale(self, *range) : FV_OK;
}

fv_status fv_overlay_add_results(fv_overlay *overlay, const fv_results *results)
{
    fv_contents *self = &overlay->contents;
    fv_task_kind task = fv_results_task(results);
    if (task == FV_TASK_SEGMENT || task == FV_TASK_DEPTH)
        FV_TRY(add_map(overlay, results));
    for (size_t i = 0; i < fv_results_count(results); i++) {
        const fv_class *answer = fv_results_class(results, i);
        if (task == FV_TASK_DETECT)
            FV_TRY(add_detection(self, fv_results_detection(results, i)));
        else if (task == FV_TASK_SEGMENT)
            FV_TRY(add_region(self, answer));
        else if (task == FV_TASK_CLASSIFY)
            FV_TRY(fv_contents_add_row(
                self, (fv_legend_row){answer->label, fv_decimal_text(answer->score, 2).text}));
    }
    return FV_OK;
}
