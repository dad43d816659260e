/* One picture's answers. */
#include "vision/results.h"

#include "base/memory.h"

fv_status fv_results_create(fv_results **results)
{
    *results = fv_allocate(1, sizeof **results);
    return *results ? FV_OK : FV_ERROR_MEMORY;
}

void fv_results_free(fv_results *results)
{
    if (!results)
        return;
    fv_image_free(results->picture);
    fv_tensor_free(results->tensor);
    fv_arena_clear(&results->arena);
    fv_free(results);
}

const char *fv_results_label(fv_results *results, const fv_recipe *recipe, size_t index)
{
    const char *label = fv_recipe_label(recipe, index);
    return label ? fv_arena_string(&results->arena, label)
                 : fv_arena_format(&results->arena, "%zu", index);
}

size_t fv_results_count(const fv_results *results)
{
    return results ? results->count : 0;
}

const fv_class *fv_results_class(const fv_results *results, size_t index)
{
    return index < fv_results_count(results) && results->classes ? &results->classes[index] : NULL;
}

const fv_detection *fv_results_detection(const fv_results *results, size_t index)
{
    bool exists = index < fv_results_count(results) && results->detections;
    return exists ? &results->detections[index] : NULL;
}

fv_tensor *fv_results_tensor(const fv_results *results)
{
    return results->tensor;
}

fv_task_kind fv_results_task(const fv_results *results)
{
    return results->task;
}

fv_depth_kind fv_results_depth_kind(const fv_results *results)
{
    return results->depth_kind;
}

const fv_timing *fv_results_timing(const fv_results *results)
{
    return &results->timing;
}

const fv_item *fv_results_item(const fv_results *results)
{
    return &results->item;
}

const fv_image *fv_results_picture(const fv_results *results)
{
    return results->picture;
}

static void release(void *results)
{
    fv_results_free(results);
}

fv_status fv_arena_keep_results(fv_arena *arena, fv_results *results)
{
    return fv_arena_defer(arena, release, results);
}
