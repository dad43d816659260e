/* What `fovea doctor` and `fovea convert --check` are made of: finding where a wrong answer comes
 * from. docs/doctor.md has the method and the stored form.
 *
 * UNSTABLE: any release may change or remove what is here, as with tools.h. */
#ifndef FOVEA_TOOLS_DOCTOR_H
#define FOVEA_TOOLS_DOCTOR_H

#include "fovea/tools.h"

typedef struct fv_finding {
    const char *key;      /* the recipe's, or a word such as "flip" or "weights" */
    const char *current;  /* what is in force, or NULL */
    const char *origin;   /* of that, or NULL */
    const char *expected; /* what the tensor shows or the self-check holds, or NULL */
    const char *message;
} fv_finding;

typedef struct fv_findings {
    fv_finding *items;
    size_t count;
} fv_findings;

typedef enum fv_match {
    FV_MATCH_NONE,  /* the tensor does not show the picture */
    FV_MATCH_NEAR,  /* it does, but no recipe reproduces it */
    FV_MATCH_CLOSE, /* but for what another decoder or another rounding does */
    FV_MATCH_EXACT
} fv_match;

/* Between two pictures' values, in levels of 0 to 255. NaN where their sizes differ. */
typedef struct fv_level_error {
    double rms, largest;
} fv_level_error;

/* One step of the way from a file to the answers, against what the self-check holds. */
typedef struct fv_stage {
    const char *name; /* "decode", "preprocess", "network" or "answers" */
    bool agrees;
    bool identical; /* in every bit */
    double error, tolerance;
} fv_stage;

/* What an examination does not fill in is 0 or NULL. */
typedef struct fv_diagnosis {
    fv_findings findings; /* what differs; all is well without any */
    fv_findings notes;    /* what is worth knowing, or cannot be told */
    const char *device;
    const fv_recipe *current;  /* the recipe in force, guesses included */
    const fv_results *answers; /* under it, where the model has a head */

    /* From fv_doctor_find_recipe. Without a match there is no recipe. */
    fv_match match;
    const fv_recipe *found;
    const char *flags; /* that turn `current` into `found` */
    fv_level_error error, current_error;
    const fv_results *found_answers;
    const char *cost;    /* a sentence on what the findings do to the outputs */
    double output_error; /* under `current`, as a share of their length under `found`; or NaN */

    /* From the self-check. */
    const fv_stage *stages;
    size_t stage_count;
    const char *first_layer; /* that diverges */
} fv_diagnosis;

/* Any may be NULL. */
typedef struct fv_doctor_setup {
    const fv_recipe *recipe; /* its keys win over the model's own */
    const fv_engine_options *engine;
    const fv_image_options *image;
} fv_doctor_setup;

/* Finds the recipe that makes the tensor in a .npy file from a picture, and names what differs from
 * the one in force. The caller frees the diagnosis. */
FV_API fv_status fv_doctor_find_recipe(const fv_model *model, const fv_doctor_setup *setup,
                                       const char *picture, const char *tensor,
                                       fv_diagnosis **diagnosis);

/* Replays the model's self-check, if it has one. If it has none or `picture` is not NULL, it also
 * holds the device against the reference code. The caller frees the diagnosis. */
FV_API fv_status fv_doctor_examine(const fv_model *model, const fv_doctor_setup *setup,
                                   const char *picture, fv_diagnosis **diagnosis);

FV_API void fv_diagnosis_free(fv_diagnosis *diagnosis);

typedef enum fv_check_fate {
    FV_CHECK_NONE,
    FV_CHECK_STORED,
    FV_CHECK_KEPT,
    FV_CHECK_DROPPED /* a warning says why */
} fv_check_fate;

/* As fv_model_write, with a self-check that is made from `picture`. If that is NULL, the model's
 * own check is kept where it holds for the new file. */
FV_API fv_status fv_model_write_checked(const fv_model *model, const char *path,
                                        const fv_model_write_options *options, const char *picture,
                                        fv_model_write_report **report, fv_check_fate *fate);

#endif
