/* Heads, which turn a network's outputs into answers. A new one is a file in heads/, a name for the
 * recipe's key `head`, and a line in head.c. */
#ifndef FV_VISION_HEAD_H
#define FV_VISION_HEAD_H

#include "vision/network.h"
#include "vision/results.h"

typedef struct fv_head_setup {
    const fv_model *model; /* holds during `create` only */
    fv_network *network;   /* planned, with a blank input that the head may run */
    fv_recipe *recipe;     /* the head adds its guesses, and may keep the pointer */
    size_t max_results;    /* 0 for the head's own default */
} fv_head_setup;

/* How much a model looks like a head's. Among equals, the first in head.c wins. */
typedef enum fv_likeness { FV_UNLIKE, FV_POSSIBLE, FV_LIKELY, FV_CERTAIN } fv_likeness;

/* A rectangle of a picture that was answered as a picture of its own. */
typedef struct fv_part {
    size_t left, top, width, height;
    fv_results *results; /* in the part's own pixels; NULL for an empty one */
} fv_part;

typedef struct fv_head {
    const char *name;
    fv_task_kind task;
    bool takes[FV_KEY_COUNT]; /* which of the keys that come after `head` it uses */
    bool looks_back;          /* `edit` leaves the inputs in the order of fv_past_input */
    /* Judges by the graph and by the outputs, as far as they are declared. */
    fv_likeness (*suits)(const fv_model *model);
    /* Optional. Guesses the preprocessing that such models usually have. */
    fv_status (*guess)(const fv_model *model, fv_recipe *recipe);
    /* Optional. Gives a changed copy of the model to run in its place, or leaves NULL. */
    fv_status (*edit)(const fv_model *model, const fv_recipe *recipe, fv_model **edited);
    /* Checks the outputs' real shapes and prepares to decode them. The state lives in `arena`. */
    fv_status (*create)(fv_arena *arena, const fv_head_setup *setup, void **state);
    /* Fills results that have only their task and item from one picture's outputs. It runs on
     * several threads at once, and `scratch` is cleared after it. */
    fv_status (*decode)(const void *state, const fv_view *outputs, fv_arena *scratch,
                        fv_results *results);
    /* Optional. The same where the selected item's outputs have stayed on a GPU. */
    fv_status (*decode_on_gpu)(const void *state, fv_network *network, fv_arena *scratch,
                               fv_results *results);
    /* Likewise from the results of parts, which are freed after it: the given boxes for embeddings,
     * and else tiles, row by row. A detector's tiles are followed by the whole picture, for what is
     * larger than a tile. Needed by a head that takes `tile`. */
    fv_status (*join)(const void *state, const fv_part *parts, size_t count, fv_arena *scratch,
                      fv_results *results);
} fv_head;

extern const fv_head fv_classify_head;
extern const fv_head fv_darknet_head;
extern const fv_head fv_yolov5_head;
extern const fv_head fv_yolov8_head;
extern const fv_head fv_yolox_head;
extern const fv_head fv_ssd_head;
extern const fv_head fv_detr_head;
extern const fv_head fv_detections_head;
extern const fv_head fv_centertrack_head;
extern const fv_head fv_centernet_head;
extern const fv_head fv_centernet3d_head;
extern const fv_head fv_segment_head;
extern const fv_head fv_depth_head;
extern const fv_head fv_embed_head;

/* What the model says that it is for, or else seems made for; FV_TASK_ANY if no head suits. */
fv_task_kind fv_model_task(const fv_model *model);

/* Sets an unset `head` to the one for this task that suits the model best, if one does, and lets
 * the head guess. `recipe` is the model's with `given`, which may be NULL, laid over it. */
fv_status fv_head_guess(const fv_model *model, const fv_recipe *given, fv_task_kind task,
                        fv_recipe *recipe);

/* The recipe's head. It is an error to have none, one for another task, or a key that it does not
 * use. */
fv_status fv_head_find(const fv_model *model, const fv_recipe *recipe, fv_task_kind task,
                       const fv_head **head);

/* For messages: "'boxes' f32 [1, 100, 4], 'scores' f32 [1, 100]". */
fv_phrase fv_inputs_text(const fv_model *model);
fv_phrase fv_outputs_text(const fv_model *model);

#endif
