/* Uses of the library from start to end. Each frees all that it made, whichever call fails, and
 * gives the same results every time. Its arguments end in NULL. */
#ifndef FV_TESTS_SCENARIOS_H
#define FV_TESTS_SCENARIOS_H

#include "outcome.h"

typedef void scenario(outcome *result, char **arguments);

scenario read_model;    /* MODEL */
scenario run_network;   /* MODEL DEVICE INPUT.npy... */
scenario use_cache;     /* MODEL FOLDER INPUT.npy */
scenario predict;       /* MODEL RECIPE PICTURE... */
scenario write_model;   /* MODEL OUT.onnx */
scenario load_pictures; /* RECIPE SOURCE... */
scenario copy_recipe;   /* RECIPE OUT.json */
scenario copy_picture;  /* PICTURE OUT... */
scenario track;         /* KIND DETECTIONS.txt STATE.json OUT.txt */
scenario score_boxes;   /* TRUTH RESULTS OUT.json OUT.csv OUT.svg */

#endif
