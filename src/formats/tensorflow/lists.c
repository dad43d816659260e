/* The lists that loops read and write. A full one is held as its items, stacked. A TensorArray's
 * content travels as its flow, and its handle is its size. */
#include "formats/tensorflow/import.h"
#include "tensor/element.h"

static const char list_misuse[] = "a tensor list that is not filled by a map over the first axis";

static fv_value *reserve_list(fv_tf_call *call)
{
    return fv_tf_emit_stand_in(call->emitter, &fv_tf_empty_list, list_misuse, &call->inputs[1], 1);
}

static fv_value *new_array(fv_tf_call *call)
{
    if (fv_tf_bool(call, "dynamic_size", false))
        return FV_TF_REFUSE(call, "dynamic_size");
    fv_value **outputs = fv_tf_outputs(call, 2);
    if (outputs) {
        outputs[0] = call->inputs[0];
        outputs[1] = fv_tf_emit_stand_in(call->emitter, &fv_tf_empty_list, list_misuse, outputs, 1);
    }
    return call->inputs[0];
}

static fv_value *write_list(fv_tf_call *call)
{
    fv_value *list = call->inputs[call->input_count > 3 ? 3 : 0];
    fv_value *inputs[] = {list, call->inputs[1], call->inputs[2]};
    return fv_tf_emit_stand_in(call->emitter, &fv_tf_list_write, list_misuse, inputs, 3);
}

static fv_value *read_list(fv_tf_call *call)
{
    return FV_EMIT(call->emitter, "Gather", call->inputs[0], call->inputs[1]);
}

static fv_value *read_array(fv_tf_call *call)
{
    return FV_EMIT(call->emitter, "Gather", call->inputs[2], call->inputs[1]);
}

static bool counts_from_zero(const fv_value *indices)
{
    const fv_node *range = indices->producer;
    if (!indices->constant)
        return fv_node_is(range, "Range") && fv_tf_is_number(range->inputs[0], 0) &&
               fv_tf_is_number(range->inputs[2], 1);
    for (int64_t i = 0; i < fv_shape_count(&indices->shape); i++)
        if (fv_load_integer(fv_tensor_view(indices->constant), i) != i)
            return false;
    return true;
}

static fv_value *scatter_array(fv_tf_call *call)
{
    return counts_from_zero(call->inputs[1]) ? call->inputs[2] : FV_TF_REFUSE(call, "out of order");
}

static fv_value *gather_array(fv_tf_call *call)
{
    const fv_node *range = call->inputs[1]->producer;
    bool whole = range && counts_from_zero(call->inputs[1]) && range->inputs[1] == call->inputs[0];
    return whole ? call->inputs[2] : read_array(call);
}

const fv_tf_operator fv_tf_list_operators[] = {
    {"TensorArrayGatherV3", 3, gather_array},
    {"TensorArrayReadV3", 3, read_array},
    {"TensorArrayScatterV3", 4, scatter_array},
    {"TensorArraySizeV3", 2, fv_tf_first_input},
    {"TensorArrayV3", 1, new_array},
    {"TensorArrayWriteV3", 4, write_list},
    {"TensorListFromTensor", 2, fv_tf_first_input},
    {"TensorListGetItem", 3, read_list},
    {"TensorListReserve", 2, reserve_list},
    {"TensorListSetItem", 3, write_list},
    {"TensorListStack", 2, fv_tf_first_input},
    {0},
};
