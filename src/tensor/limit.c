/* Refusing a tensor by its size, before any memory is taken for it. */
#include "tensor/limit.h"

#include "base/limits.h"
#include "tensor/type.h"

fv_status fv_tensor_check_size(fv_type type, const fv_shape *shape)
{
    size_t bytes = fv_type_bytes(type, fv_shape_count(shape));
    if (fv_limit_allows(FV_LIMIT_TENSOR_BYTES, bytes))
        return FV_OK;
    fv_phrase subject = {""};
    fv_phrase_append(&subject, "%s %s takes", fv_type_name(type), fv_shape_text(shape).text);
    return fv_limit_check(FV_LIMIT_TENSOR_BYTES, subject.text, bytes);
}
