/* How an object has looked: its latest vectors of features, each of unit length. */
#ifndef FV_TRACK_GALLERY_H
#define FV_TRACK_GALLERY_H

#include "base/error.h"

/* A ring. A zeroed one is empty. The length of a look is its owner's to know. */
typedef struct fv_gallery {
    float *looks;
    size_t count, capacity, oldest;
} fv_gallery;

/* False, for features that are all zero or not finite. */
bool fv_look_from_features(const float *features, size_t length, float *look);

/* The cosine distance, from 0 to 2. */
float fv_look_distance(const float *first, const float *second, size_t length);

/* Makes room for the next look, so that the last `budget` are kept. */
fv_status fv_gallery_reserve(fv_gallery *gallery, size_t length, size_t budget);
void fv_gallery_add(fv_gallery *gallery, const float *look, size_t length);

/* The oldest is 0. */
const float *fv_gallery_look(const fv_gallery *gallery, size_t index, size_t length);

/* The least distance to any of them; infinite for none. The search goes from the newest, and ends
 * at the first distance that is at most `enough`. */
float fv_gallery_distance(const fv_gallery *gallery, const float *look, size_t length,
                          float enough);

void fv_gallery_clear(fv_gallery *gallery);

#endif
