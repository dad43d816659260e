/* The tensors that a caller binds to a request's ports. */
#include "engine/engine.h"

#include "base/checked.h"
#include "base/memory.h"
#include "model/model.h"

void fv_binding_clear(fv_binding *binding)
{
    fv_tensor_free(binding->tensor);
    binding->tensor = NULL;
    while (binding->item_count)
        fv_tensor_free(binding->items[--binding->item_count]);
}

static void bind(fv_binding *binding, fv_tensor *tensor)
{
    fv_tensor_retain(tensor);
    fv_binding_clear(binding);
    binding->tensor = tensor;
}

static fv_status check_index(const char *kind, size_t index, size_t count)
{
    if (index >= count)
        return FV_FAIL(FV_ERROR_NOT_FOUND, "there is no %s %zu; the model has %zu", kind, index,
                       count);
    return FV_OK;
}

static fv_status check_input(const fv_port *port, fv_type type, const fv_shape *shape)
{
    bool fits =
        port->type == type && (port->rank == FV_RANK_ANY || port->rank == (size_t)shape->rank);
    for (int axis = 0; fits && port->rank != FV_RANK_ANY && axis < shape->rank; axis++)
        fits = port->dims[axis] == FV_DIM_ANY || port->dims[axis] == shape->dims[axis];
    if (!fits)
        return FV_FAIL(FV_ERROR_SHAPE, "input '%s' takes %s, but was given %s %s", port->name,
                       fv_port_text(port).text, fv_type_name(type), fv_shape_text(shape).text);
    return FV_OK;
}

/* Checks the items, and finds their shape when joined. */
static fv_status check_batch(const fv_port *port, fv_tensor *const *items, size_t count,
                             fv_shape *joined)
{
    const fv_view *first = fv_tensor_view(items[0]);
    if (!first->shape.rank || fv_type_is_packed(first->type))
        return FV_FAIL(FV_ERROR_SHAPE, "input '%s': scalars and packed types cannot be joined",
                       port->name);
    *joined = first->shape;
    for (size_t i = 1; i < count; i++) {
        fv_view item = *fv_tensor_view(items[i]);
        joined->dims[0] += item.shape.dims[0];
        item.shape.dims[0] = first->shape.dims[0];
        if (item.type != first->type || !fv_shape_equal(&item.shape, &first->shape))
            return FV_FAIL(FV_ERROR_SHAPE, "input '%s': item %zu is %s %s, but item 0 is %s %s",
                           port->name, i, fv_type_name(item.type),
                           fv_shape_text(&fv_tensor_view(items[i])->shape).text,
                           fv_type_name(first->type), fv_shape_text(&first->shape).text);
    }
    return check_input(port, first->type, joined);
}

fv_status fv_request_set_input(fv_request *request, size_t index, fv_tensor *tensor)
{
    FV_TRY(check_index("input", index, request->input_count));
    const fv_view *view = fv_tensor_view(tensor);
    FV_TRY(check_input(fv_engine_input(request->engine, index), view->type, &view->shape));
    bind(&request->bindings[index], tensor);
    return FV_OK;
}

fv_status fv_request_set_input_batch(fv_request *request, size_t index, fv_tensor *const *items,
                                     size_t count)
{
    FV_TRY(check_index("input", index, request->input_count));
    if (!count)
        return FV_FAIL(FV_ERROR_ARGUMENT, "a batch needs at least one tensor");
    fv_shape joined;
    FV_TRY(check_batch(fv_engine_input(request->engine, index), items, count, &joined));

    fv_binding *binding = &request->bindings[index];
    fv_tensor **room = fv_grow(binding->items, &binding->item_capacity, count, sizeof(fv_tensor *));
    if (!room)
        return FV_ERROR_MEMORY;
    binding->items = room;
    for (size_t i = 0; i < count; i++)
        fv_tensor_retain(items[i]);
    fv_binding_clear(binding);
    for (; binding->item_count < count; binding->item_count++)
        room[binding->item_count] = items[binding->item_count];
    return FV_OK;
}

fv_status fv_request_set_output(fv_request *request, size_t index, fv_tensor *tensor)
{
    FV_TRY(check_index("output", index, request->output_count));
    const fv_port *port = fv_engine_output(request->engine, index);
    if (fv_tensor_is_read_only(tensor))
        return FV_FAIL(FV_ERROR_ARGUMENT, "output '%s' was given a read-only tensor", port->name);
    if (port->type != FV_TYPE_UNKNOWN && port->type != fv_tensor_type(tensor))
        return FV_FAIL(FV_ERROR_SHAPE, "output '%s' is %s, but was given %s", port->name,
                       fv_port_text(port).text, fv_type_name(fv_tensor_type(tensor)));
    bind(&request->bindings[request->input_count + index], tensor);
    return FV_OK;
}

static fv_status tensor_or_zeros(fv_binding *binding, const fv_port *port, fv_tensor **tensor)
{
    if (binding->item_count)
        return FV_FAIL(FV_ERROR_ARGUMENT, "input '%s' is bound to a batch of tensors", port->name);
    if (!binding->tensor) {
        fv_shape shape = FV_SHAPE(0);
        if (port->rank != FV_RANK_ANY)
            shape.rank = (int)port->rank;
        for (size_t axis = 0; port->rank != FV_RANK_ANY && axis < port->rank; axis++)
            shape.dims[axis] = fv_max(port->dims[axis], 0);
        fv_status status =
            fv_tensor_zeros(port->type ? port->type : FV_TYPE_F32, &shape, &binding->tensor);
        if (status) {
            fv_error_prefix("'%s'", port->name);
            return status;
        }
    }
    *tensor = binding->tensor;
    return FV_OK;
}

static fv_status hand_out(const fv_request *request, fv_binding *binding, const fv_port *port,
                          fv_tensor **tensor)
{
    fv_status status = tensor_or_zeros(binding, port, tensor);
    if (status)
        fv_error_prefix("%s", request->engine->model->name);
    return status;
}

fv_status fv_request_input(fv_request *request, size_t index, fv_tensor **tensor)
{
    *tensor = NULL;
    FV_TRY(check_index("input", index, request->input_count));
    return hand_out(request, &request->bindings[index], fv_engine_input(request->engine, index),
                    tensor);
}

fv_status fv_request_output(fv_request *request, size_t index, fv_tensor **tensor)
{
    *tensor = NULL;
    FV_TRY(check_index("output", index, request->output_count));
    return hand_out(request, &request->bindings[request->input_count + index],
                    fv_engine_output(request->engine, index), tensor);
}

static fv_status find_port(const fv_engine *engine, const char *name, bool *is_input, size_t *index)
{
    *is_input = fv_engine_find_input(engine, name, index) == FV_OK;
    if (*is_input || fv_engine_find_output(engine, name, index) == FV_OK)
        return FV_OK;
    return FV_FAIL(FV_ERROR_NOT_FOUND, "%s: no input or output is named '%s'", engine->model->name,
                   name);
}

fv_status fv_request_set_tensor(fv_request *request, const char *name, fv_tensor *tensor)
{
    bool is_input;
    size_t index;
    FV_TRY(find_port(request->engine, name, &is_input, &index));
    return is_input ? fv_request_set_input(request, index, tensor)
                    : fv_request_set_output(request, index, tensor);
}

fv_status fv_request_tensor(fv_request *request, const char *name, fv_tensor **tensor)
{
    *tensor = NULL;
    bool is_input;
    size_t index;
    FV_TRY(find_port(request->engine, name, &is_input, &index));
    return is_input ? fv_request_input(request, index, tensor)
                    : fv_request_output(request, index, tensor);
}

static fv_status use_staging(fv_binding *binding, fv_tensor **dense)
{
    if (!binding->staging)
        FV_TRY(fv_tensor_zeros(FV_TYPE_U8, &FV_SHAPE(0), &binding->staging));
    *dense = binding->staging;
    return FV_OK;
}

static fv_status join_batch(fv_binding *binding, const fv_port *port, fv_tensor **dense)
{
    fv_shape joined;
    FV_TRY(check_batch(port, binding->items, binding->item_count, &joined));
    FV_TRY(use_staging(binding, dense));
    FV_TRY(fv_tensor_resize(*dense, port->type, &joined));
    int64_t begin = 0;
    for (size_t i = 0; i < binding->item_count; i++) {
        const fv_view *item = fv_tensor_view(binding->items[i]);
        fv_view part = fv_view_narrow(fv_tensor_view(*dense), 0, begin, item->shape.dims[0]);
        fv_view_copy(&part, item);
        begin += item->shape.dims[0];
    }
    return FV_OK;
}

/* As when a recurrent model's last result is fed back: the run would overwrite what it reads. */
static bool may_overlap_an_output(const fv_request *request, const fv_tensor *input)
{
    /* With so many ports, copying every input is cheaper than comparing every pair. */
    enum { MOST_PAIRS = 1 << 16 };
    if (request->input_count * request->output_count > MOST_PAIRS)
        return true;
    uintptr_t begin = (uintptr_t)fv_tensor_data(input), end = begin + fv_tensor_byte_size(input);
    for (size_t i = 0; i < request->output_count; i++) {
        const fv_tensor *output = request->dense[request->input_count + i];
        uintptr_t start = (uintptr_t)fv_tensor_data(output);
        if (output == input || (begin < start + fv_tensor_byte_size(output) && start < end))
            return true;
    }
    return false;
}

static fv_status stage_input(fv_request *request, size_t index)
{
    fv_binding *binding = &request->bindings[index];
    const fv_port *port = fv_engine_input(request->engine, index);
    fv_tensor **dense = &request->dense[index];
    if (binding->item_count)
        return join_batch(binding, port, dense);
    if (!binding->tensor)
        return FV_FAIL(FV_ERROR_ARGUMENT, "input '%s' has not been given a tensor", port->name);

    /* The caller may have reshaped the tensor since binding it. */
    const fv_view *view = fv_tensor_view(binding->tensor);
    FV_TRY(check_input(port, view->type, &view->shape));
    *dense = binding->tensor;
    if (fv_view_is_dense(view) && !may_overlap_an_output(request, binding->tensor))
        return FV_OK;
    FV_TRY(use_staging(binding, dense));
    return fv_tensor_assign(*dense, view);
}

fv_status fv_request_stage(fv_request *request)
{
    for (size_t i = 0; i < request->output_count; i++) {
        size_t slot = request->input_count + i;
        FV_TRY(tensor_or_zeros(&request->bindings[slot], fv_engine_output(request->engine, i),
                               &request->dense[slot]));
        if (!fv_tensor_is_dense(request->dense[slot]))
            FV_TRY(use_staging(&request->bindings[slot], &request->dense[slot]));
    }
    for (size_t i = 0; i < request->input_count; i++)
        FV_TRY(stage_input(request, i));
    return FV_OK;
}

fv_status fv_request_deliver(fv_request *request)
{
    for (size_t slot = request->input_count; slot < request->input_count + request->output_count;
         slot++)
        if (request->dense[slot] != request->bindings[slot].tensor)
            FV_TRY(fv_tensor_assign(request->bindings[slot].tensor,
                                    fv_tensor_view(request->dense[slot])));
    return FV_OK;
}
