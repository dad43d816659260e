/* One picture's answers, as heads fill them in. */
#ifndef FV_VISION_RESULTS_H
#define FV_VISION_RESULTS_H

#include "base/arena.h"
#include "fovea/predictor.h"

struct fv_results {
    fv_arena arena; /* holds all that the answers point to, labels too */
    fv_task_kind task;
    size_t count;
    fv_class *classes;
    fv_detection *detections;
    fv_tensor *tensor; /* a reference of the results' own */
    fv_depth_kind depth_kind;
    fv_timing timing;
    fv_item item;
    fv_image *picture;
};

fv_status fv_results_create(fv_results **results);

/* Gives results, which may be NULL, to an arena. On failure they are freed at once. */
fv_status fv_arena_keep_results(fv_arena *arena, fv_results *results);

/* A class's label, or its index where the recipe has none, in the results' own memory. */
const char *fv_results_label(fv_results *results, const fv_recipe *recipe, size_t index);

#endif
