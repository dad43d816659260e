/* The list of built-in operators. */
#include "ops/registry.h"

#include "ops/custom.h"

#include <string.h>

/* A line for each file, in alphabetical order. Each array ends with a zeroed entry. */
#define FAMILIES(X)                                                                                \
    X(fv_activation_operators)                                                                     \
    X(fv_argmax_operators)                                                                         \
    X(fv_arithmetic_operators)                                                                     \
    X(fv_attention_operators)                                                                      \
    X(fv_bitcast_operators)                                                                        \
    X(fv_cast_operators)                                                                           \
    X(fv_center_crop_operators)                                                                    \
    X(fv_clip_operators)                                                                           \
    X(fv_compare_operators)                                                                        \
    X(fv_concat_operators)                                                                         \
    X(fv_conv_operators)                                                                           \
    X(fv_conv_transpose_operators)                                                                 \
    X(fv_cumulative_operators)                                                                     \
    X(fv_deform_conv_operators)                                                                    \
    X(fv_depth_to_space_operators)                                                                 \
    X(fv_detection_output_operators)                                                               \
    X(fv_determinant_operators)                                                                    \
    X(fv_diagonal_operators)                                                                       \
    X(fv_dropout_operators)                                                                        \
    X(fv_einsum_operators)                                                                         \
    X(fv_fused_operators)                                                                          \
    X(fv_gather_operators)                                                                         \
    X(fv_generate_operators)                                                                       \
    X(fv_glu_operators)                                                                            \
    X(fv_grid_operators)                                                                           \
    X(fv_if_operators)                                                                             \
    X(fv_integer_operators)                                                                        \
    X(fv_level_operators)                                                                          \
    X(fv_logic_operators)                                                                          \
    X(fv_loop_operators)                                                                           \
    X(fv_matmul_operators)                                                                         \
    X(fv_nonzero_operators)                                                                        \
    X(fv_normalization_operators)                                                                  \
    X(fv_onehot_operators)                                                                         \
    X(fv_pad_operators)                                                                            \
    X(fv_pool_operators)                                                                           \
    X(fv_quantize_operators)                                                                       \
    X(fv_recurrent_operators)                                                                      \
    X(fv_reduce_operators)                                                                         \
    X(fv_repeat_operators)                                                                         \
    X(fv_reshape_operators)                                                                        \
    X(fv_resize_operators)                                                                         \
    X(fv_reverse_operators)                                                                        \
    X(fv_roi_operators)                                                                            \
    X(fv_rotary_operators)                                                                         \
    X(fv_scan_operators)                                                                           \
    X(fv_scatter_operators)                                                                        \
    X(fv_select_operators)                                                                         \
    X(fv_shape_operators)                                                                          \
    X(fv_slice_operators)                                                                          \
    X(fv_softmax_operators)                                                                        \
    X(fv_standardize_operators)                                                                    \
    X(fv_suppression_operators)                                                                    \
    X(fv_top_k_operators)                                                                          \
    X(fv_transpose_operators)                                                                      \
    X(fv_unary_operators)                                                                          \
    X(fv_unpool_operators)

#define DECLARE(family) extern const fv_operator family[];
#define LIST(family) family,

FAMILIES(DECLARE)
static const fv_operator *const families[] = {FAMILIES(LIST)};

const fv_operator *fv_operator_find(const char *name)
{
    /* The user's come first, so that a release which learns the same name changes nothing. */
    const fv_operator *custom = fv_custom_operator_find(name);
    if (custom)
        return custom;
    for (size_t i = 0; i < FV_COUNT_OF(families); i++)
        for (const fv_operator *op = families[i]; op->name; op++)
            if (strcmp(op->name, name) == 0)
                return op;
    return NULL;
}

const fv_operator *fv_operator_at(size_t index)
{
    for (size_t i = 0; i < FV_COUNT_OF(families); i++)
        for (const fv_operator *op = families[i]; op->name; op++)
            if (index-- == 0)
                return op;
    return NULL;
}
