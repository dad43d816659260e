/* The nodes around a case's own, which decide how the planner stores that node's operands. */
#ifndef FV_TESTS_GPU_CHECK_SETTING_H
#define FV_TESTS_GPU_CHECK_SETTING_H

#include "formats/emit.h"
#include "fovea/model.h"

typedef struct setting {
    fv_precision precision;
    bool channels_last; /* the model's ports are, so axis 1 has adjacent elements */
    /* Unless this is 0, each input is a slice of a larger tensor, and the output is a slice of a
     * concatenation. Both begin so many elements into the axis whose elements are adjacent. */
    int64_t margin;
    int64_t step; /* of an input's slice, along the next axis */
} setting;

fv_phrase setting_text(const setting *around);

/* Adds an input to the model, and gives a value of this shape that comes from it. */
fv_value *setting_input(const setting *around, fv_model *model, fv_emitter *net, const char *name,
                        fv_type type, fv_shape shape);

/* What an f32 output of this shape will lie between. It must come before the case's node, so that a
 * kernel which writes past its own slice spoils it. NULL if there is none. */
fv_value *setting_neighbour(const setting *around, fv_model *model, fv_emitter *net,
                            fv_shape shape);

/* Brings the case's f32 output of this rank to where the model can give it. */
fv_value *setting_output(const setting *around, fv_emitter *net, fv_value *value, int rank,
                         fv_value *const neighbours[2]);

/* The same numbers, by way of a product. The planner keeps in f16 only what goes into a layer, or
 * comes from one that leads to another. */
fv_value *through_layer(fv_emitter *net, fv_value *value);

#endif
