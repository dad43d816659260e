/* Choosing a head. */
#include "vision/head.h"

#include "vision/guess.h"

static const fv_head *const heads[FV_HEAD_COUNT] = {
    [FV_HEAD_CLASSIFY] = &fv_classify_head,
    [FV_HEAD_DARKNET] = &fv_darknet_head,
    [FV_HEAD_YOLOV5] = &fv_yolov5_head,
    [FV_HEAD_YOLOV8] = &fv_yolov8_head,
    [FV_HEAD_YOLOX] = &fv_yolox_head,
    [FV_HEAD_SSD] = &fv_ssd_head,
    [FV_HEAD_DETR] = &fv_detr_head,
    [FV_HEAD_DETECTIONS] = &fv_detections_head,
    [FV_HEAD_CENTERTRACK] = &fv_centertrack_head,
    [FV_HEAD_CENTERNET] = &fv_centernet_head,
    [FV_HEAD_CENTERNET3D] = &fv_centernet3d_head,
    [FV_HEAD_SEGMENT] = &fv_segment_head,
    [FV_HEAD_DEPTH] = &fv_depth_head,
    [FV_HEAD_EMBED] = &fv_embed_head,
};

static const char *const task_verbs[] = {
    [FV_TASK_ANY] = "give answers", [FV_TASK_CLASSIFY] = "classify",   [FV_TASK_DETECT] = "detect",
    [FV_TASK_SEGMENT] = "segment",  [FV_TASK_DEPTH] = "measure depth", [FV_TASK_EMBED] = "embed",
};

static fv_phrase ports_text(const fv_port *ports, size_t count)
{
    fv_phrase text = {0};
    for (size_t i = 0; i < count; i++)
        fv_phrase_append(&text, "%s'%s' %s", i ? ", " : "", ports[i].name,
                         fv_port_text(&ports[i]).text);
    return text;
}

fv_phrase fv_inputs_text(const fv_model *model)
{
    return ports_text(model->inputs, fv_model_input_count(model));
}

fv_phrase fv_outputs_text(const fv_model *model)
{
    return ports_text(model->outputs, fv_model_output_count(model));
}

static const fv_head *head_of(const fv_recipe *recipe)
{
    return fv_recipe_has(recipe, FV_KEY_HEAD) ? heads[recipe->settings[FV_KEY_HEAD].choice] : NULL;
}

static const fv_head *likeliest_head(const fv_model *model, fv_task_kind task)
{
    const fv_head *best = NULL;
    fv_likeness most = FV_UNLIKE;
    for (size_t i = 0; i < FV_HEAD_COUNT; i++) {
        fv_likeness likeness = task && heads[i]->task != task ? FV_UNLIKE : heads[i]->suits(model);
        if (likeness > most) {
            best = heads[i];
            most = likeness;
        }
    }
    return best;
}

fv_task_kind fv_model_task(const fv_model *model)
{
    const fv_head *head = head_of(fv_model_recipe(model));
    if (!head)
        head = likeliest_head(model, FV_TASK_ANY);
    return head ? head->task : FV_TASK_ANY;
}

/* Nearly any map can be read as classes or as depths, and the wrong one looks plausible. */
static void warn_of_other_task(const fv_model *model, const fv_head *head)
{
    if (head->task != FV_TASK_SEGMENT && head->task != FV_TASK_DEPTH)
        return;
    const fv_head *other = likeliest_head(model, FV_TASK_ANY);
    if (other && other->task != head->task && other->suits(model) > head->suits(model))
        fv_log(FV_LOG_WARNING, "%s: the model seems made to %s, not to %s", fv_model_name(model),
               task_verbs[other->task], task_verbs[head->task]);
}

/* What the model says for its own head is no mistake of the user's when another head is chosen. */
static void drop_unused_keys(const fv_head *head, const fv_recipe *given, fv_recipe *recipe)
{
    for (fv_key key = FV_KEY_HEAD + 1; key < FV_KEY_COUNT; key++)
        if (!head->takes[key] && !(given && fv_recipe_has(given, key)))
            recipe->settings[key] = (fv_setting){0};
}

/* A classifier can give its features, and a family's preset also serves those of its exports that
 * give finished lists. */
static bool gives_way(const fv_model *model, const fv_recipe *recipe, fv_task_kind task)
{
    const fv_head *head = head_of(recipe);
    if (head == &fv_classify_head)
        return task == FV_TASK_EMBED;
    return head && head->task == FV_TASK_DETECT && recipe->settings[FV_KEY_HEAD].from_preset &&
           fv_detections_head.suits(model) >= FV_LIKELY;
}

fv_status fv_head_guess(const fv_model *model, const fv_recipe *given, fv_task_kind task,
                        fv_recipe *recipe)
{
    if ((size_t)task >= FV_COUNT_OF(task_verbs))
        return FV_FAIL(FV_ERROR_ARGUMENT, "there is no task %d", (int)task);
    if (gives_way(model, recipe, task))
        recipe->settings[FV_KEY_HEAD] = (fv_setting){0};
    const fv_head *head = head_of(recipe);
    if (!head)
        head = likeliest_head(model, task);
    if (!head)
        return FV_OK;
    if (!head_of(recipe))
        warn_of_other_task(model, head);
    FV_TRY(fv_recipe_guess(recipe, FV_KEY_HEAD, head->name));
    if (head != head_of(fv_model_recipe(model)))
        drop_unused_keys(head, given, recipe);
    return head->guess ? head->guess(model, recipe) : FV_OK;
}

static fv_status refuse_outputs(const fv_model *model, fv_task_kind task)
{
    const fv_head *other = likeliest_head(model, FV_TASK_ANY);
    return FV_FAIL(FV_ERROR_UNSUPPORTED, "no head can %s from the outputs %s; %s%s",
                   task_verbs[task], fv_outputs_text(model).text,
                   other ? "the model seems made to "
                         : "if one should, name it as the recipe's head",
                   other ? task_verbs[other->task] : "");
}

fv_status fv_head_find(const fv_model *model, const fv_recipe *recipe, fv_task_kind task,
                       const fv_head **head)
{
    *head = head_of(recipe);
    if (!*head)
        return refuse_outputs(model, task);
    if (task && (*head)->task != task)
        return FV_FAIL(FV_ERROR_ARGUMENT, "%s is made to %s, not to %s",
                       fv_recipe_cite(recipe, FV_KEY_HEAD).text, task_verbs[(*head)->task],
                       task_verbs[task]);
    for (fv_key key = FV_KEY_HEAD + 1; key < FV_KEY_COUNT; key++)
        if (fv_recipe_has(recipe, key) && !(*head)->takes[key])
            return FV_FAIL(FV_ERROR_ARGUMENT, "the head %s has no use for %s", (*head)->name,
                           fv_recipe_cite(recipe, key).text);
    return FV_OK;
}
