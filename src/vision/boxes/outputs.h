/* A detector's outputs, as declared or as planned, for finding out what each of them holds. */
#ifndef FV_VISION_BOXES_OUTPUTS_H
#define FV_VISION_BOXES_OUTPUTS_H

#include "model/model.h"
#include "vision/head.h"

enum { FV_MAX_BOX_OUTPUTS = 32 };

typedef struct fv_box_output {
    size_t index; /* among the model's */
    const char *name;
    const fv_value *value;
    fv_type type;
    fv_shape shape; /* as far as it is known */
} fv_box_output;

typedef struct fv_box_outputs {
    fv_box_output items[FV_MAX_BOX_OUTPUTS];
    size_t count;
    bool named; /* by the key `outputs`, and in its order */
} fv_box_outputs;

/* Those that the recipe names, or else all. `recipe` may be NULL. */
fv_status fv_box_outputs_declared(const fv_model *model, const fv_recipe *recipe,
                                  fv_box_outputs *outputs);

/* The same with their real shapes. */
fv_status fv_box_outputs_planned(const fv_head_setup *setup, fv_box_outputs *outputs);

/* Whether a name has one of these lower-case words in it, in any case. The list ends with NULL. */
bool fv_name_has(const char *name, const char *const *words);

/* "HEAD needs WHAT, but the model gives ..." */
fv_status fv_refuse_box_outputs(const fv_head_setup *setup, const char *what);

/* An output of boxes and one of scores, with an entry in each for every anchor or query. */
typedef struct fv_box_pair {
    const fv_box_output *boxes, *scores;
    bool boxes_transposed, scores_transposed; /* the entries are along the last axis */
    int64_t rows, classes;                    /* either may be FV_DIM_ANY */
} fv_box_pair;

bool fv_box_pair_find(const fv_box_outputs *outputs, fv_box_pair *pair);

#endif
