/* Results made from the caller's own answers. */
#include "vision/results.h"

#include "base/options.h"
#include "base/text.h"
#include "tensor/tensor.h"

#include <string.h>

static const fv_answers no_answers = {.size = sizeof no_answers};

void fv_answers_init(fv_answers *answers, size_t size)
{
    fv_options_init(answers, size, &no_answers, sizeof no_answers);
}

static fv_status check_arrays(const fv_answers *given)
{
    fv_task_kind task = given->task;
    if (task < FV_TASK_CLASSIFY || task > FV_TASK_DEPTH)
        return FV_FAIL(FV_ERROR_ARGUMENT, "answers are classes, detections or a map, not task %d",
                       (int)task);
    if (task != FV_TASK_DETECT && (given->boxes || given->boxes3d || given->displacements))
        return FV_FAIL(FV_ERROR_ARGUMENT, "only detections have boxes");
    if (task == FV_TASK_DEPTH && given->count)
        return FV_FAIL(FV_ERROR_ARGUMENT, "a depth map has no classes");
    if (given->count && (!given->classes || !given->scores))
        return FV_FAIL(FV_ERROR_ARGUMENT, "the classes or the scores are NULL");
    if (given->count && task == FV_TASK_DETECT && !given->boxes)
        return FV_FAIL(FV_ERROR_ARGUMENT, "the boxes are NULL");
    return FV_OK;
}

static fv_status check_map(const fv_answers *given)
{
    bool is_depth = given->task == FV_TASK_DEPTH;
    if ((is_depth || given->task == FV_TASK_SEGMENT) != (given->map != NULL))
        return FV_FAIL(FV_ERROR_ARGUMENT, "segmentation and depth have a map, and no other task");
    if ((unsigned)given->depth_kind > FV_DEPTH_METERS)
        return FV_FAIL(FV_ERROR_ARGUMENT, "there is no kind of depth %d", (int)given->depth_kind);
    if (!given->map)
        return FV_OK;
    const fv_view *map = fv_tensor_view(given->map);
    bool has_type =
        is_depth ? map->type == FV_TYPE_F32 : map->type == FV_TYPE_U8 || map->type == FV_TYPE_U16;
    if (has_type && map->shape.rank == 2 && fv_view_count(map))
        return FV_OK;
    return FV_FAIL(FV_ERROR_SHAPE, "expected a map of %s [height, width], found %s %s",
                   is_depth ? "f32" : "u8 or u16", fv_type_name(map->type),
                   fv_shape_text(&map->shape).text);
}

/* NULL when memory runs out. */
static const char *copy_label(const fv_answers *given, size_t index, fv_arena *arena)
{
    const char *label = given->labels ? given->labels[index] : NULL;
    return label ? fv_arena_string(arena, label)
                 : fv_arena_format(arena, "%zu", given->classes[index]);
}

static fv_status copy_classes(const fv_answers *given, fv_results *results)
{
    results->classes = fv_arena_allocate(&results->arena, given->count, sizeof *results->classes);
    if (!results->classes)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < given->count; i++) {
        const char *label = copy_label(given, i, &results->arena);
        if (!label)
            return FV_ERROR_MEMORY;
        results->classes[i] = (fv_class){given->classes[i], label, given->scores[i]};
    }
    return FV_OK;
}

/* What a detection may point to. */
typedef struct extras {
    fv_box3d box3d;
    float displacement[2];
} extras;

static fv_status copy_detections(const fv_answers *given, fv_results *results)
{
    fv_arena *arena = &results->arena;
    results->detections = fv_arena_allocate(arena, given->count, sizeof *results->detections);
    extras *more = fv_arena_allocate(arena, given->count, sizeof *more);
    if (!results->detections || !more)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < given->count; i++) {
        fv_detection *made = &results->detections[i];
        *made = (fv_detection){given->classes[i], copy_label(given, i, arena), given->scores[i],
                               given->boxes[i]};
        if (!made->label)
            return FV_ERROR_MEMORY;
        if (given->boxes3d)
            made->box3d = memcpy(&more[i].box3d, &given->boxes3d[i], sizeof more->box3d);
        if (given->displacements)
            made->displacement = memcpy(more[i].displacement, &given->displacements[2 * i],
                                        sizeof more->displacement);
    }
    return FV_OK;
}

static fv_status copy_answers(const fv_answers *given, fv_results *results)
{
    results->task = given->task;
    results->count = given->count;
    results->depth_kind = given->depth_kind;
    if (given->map)
        FV_TRY(fv_tensor_clone(given->map, &results->tensor));
    return given->task == FV_TASK_DETECT ? copy_detections(given, results)
                                         : copy_classes(given, results);
}

fv_status fv_results_from_answers(const fv_answers *answers, fv_results **results)
{
    *results = NULL;
    fv_answers given = no_answers;
    FV_TRY(fv_options_read(&given, sizeof given, answers));
    FV_TRY(check_arrays(&given));
    FV_TRY(check_map(&given));
    fv_results *made;
    FV_TRY(fv_results_create(&made));
    fv_status status = copy_answers(&given, made);
    if (status)
        fv_results_free(made);
    else
        *results = made;
    return status;
}
