/* Keeping looks, and comparing them. */
#include "track/gallery.h"

#include "base/checked.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

/* Every CPU that Fovea runs on has vectors of four floats. Sixteen sums without fused multiply-adds
 * give the same bits on all, and memory is the limit in any case. */
typedef float quad __attribute__((vector_size(4 * sizeof(float))));

bool fv_look_from_features(const float *features, size_t length, float *look)
{
    double squares = 0;
    for (size_t i = 0; i < length; i++)
        squares += (double)features[i] * features[i];
    if (!(squares > 0 && isfinite(squares)))
        return false;
    double scale = 1 / sqrt(squares);
    for (size_t i = 0; i < length; i++)
        look[i] = (float)(features[i] * scale);
    return true;
}

static inline quad product(const float *first, const float *second)
{
    quad left, right;
    memcpy(&left, first, sizeof left);
    memcpy(&right, second, sizeof right);
    return left * right;
}

float fv_look_distance(const float *first, const float *second, size_t length)
{
    quad a = {0}, b = {0}, c = {0}, d = {0};
    size_t i = 0;
    for (; i + 16 <= length; i += 16) {
        a += product(first + i, second + i);
        b += product(first + i + 4, second + i + 4);
        c += product(first + i + 8, second + i + 8);
        d += product(first + i + 12, second + i + 12);
    }
    quad sums = (a + b) + (c + d);
    float sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    for (; i < length; i++)
        sum += first[i] * second[i];
    return 1 - sum;
}

static size_t place_of(const fv_gallery *gallery, size_t index)
{
    size_t place = gallery->oldest + index;
    return place < gallery->capacity ? place : place - gallery->capacity;
}

const float *fv_gallery_look(const fv_gallery *gallery, size_t index, size_t length)
{
    return gallery->looks + place_of(gallery, index) * length;
}

static fv_status resize(fv_gallery *gallery, size_t capacity, size_t length)
{
    float *looks = fv_allocate_aligned(capacity * length * sizeof *looks);
    if (!looks)
        return FV_ERROR_MEMORY;
    size_t kept = gallery->count < capacity ? gallery->count : capacity;
    for (size_t i = 0; i < kept; i++)
        memcpy(looks + i * length, fv_gallery_look(gallery, gallery->count - kept + i, length),
               length * sizeof *looks);
    fv_free(gallery->looks);
    *gallery = (fv_gallery){looks, kept, capacity, 0};
    return FV_OK;
}

fv_status fv_gallery_reserve(fv_gallery *gallery, size_t length, size_t budget)
{
    bool is_full = gallery->count == gallery->capacity;
    if (gallery->capacity > budget || (is_full && gallery->capacity < budget))
        return resize(gallery, (size_t)fv_min(2 * gallery->capacity + 4, budget), length);
    return FV_OK;
}

void fv_gallery_add(fv_gallery *gallery, const float *look, size_t length)
{
    memcpy(gallery->looks + place_of(gallery, gallery->count) * length, look,
           length * sizeof *look);
    if (gallery->count < gallery->capacity)
        gallery->count++;
    else
        gallery->oldest = place_of(gallery, 1);
}

float fv_gallery_distance(const fv_gallery *gallery, const float *look, size_t length, float enough)
{
    float least = INFINITY;
    for (size_t i = gallery->count; i-- > 0 && least > enough;) {
        float distance = fv_look_distance(fv_gallery_look(gallery, i, length), look, length);
        least = distance < least ? distance : least;
    }
    return least;
}

void fv_gallery_clear(fv_gallery *gallery)
{
    fv_free(gallery->looks);
    *gallery = (fv_gallery){0};
}
