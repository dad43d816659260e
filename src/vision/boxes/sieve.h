/* For a head's `decode_on_gpu`: the rows of some tables that may hold an object. */
#ifndef FV_VISION_BOXES_SIEVE_H
#define FV_VISION_BOXES_SIEVE_H

#include "backend/gpu/sieve.h"
#include "vision/boxes/table.h"

enum { FV_MOST_CARRIED = 9 };

/* As an fv_gpu_sifting. Tables without columns are absent, and the others have the same rows. */
typedef struct fv_sieve {
    fv_table gate, background;
    float least;
    fv_table carried[FV_MOST_CARRIED];
    fv_sifted_rows result;
} fv_sieve;

/* Fills in each result, in `scratch`, from the item that the network has selected. */
fv_status fv_sift(fv_network *network, fv_sieve *sieves, size_t count, fv_arena *scratch);

#endif
