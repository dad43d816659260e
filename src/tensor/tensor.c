/* Tensors: a view, and a share in the memory under it. */
#include "tensor/tensor.h"

#include "base/checked.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/options.h"
#include "tensor/limit.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

typedef struct storage {
    atomic_size_t references;
    bool read_only;
    void (*release)(void *owner);
    void *owner;
} storage;

struct fv_tensor {
    atomic_size_t references;
    fv_view view;
    storage *storage;
    size_t capacity; /* the bytes from the first element that a dense shape may take */
    bool can_move;   /* it made its storage itself, so it may make a larger one */
};

static storage *storage_create(bool read_only, void (*release)(void *owner), void *owner)
{
    storage *created = fv_allocate(1, sizeof *created);
    if (created)
        *created = (storage){1, read_only, release, owner};
    return created;
}

static void storage_free(storage *shared)
{
    if (!shared || --shared->references)
        return;
    if (shared->release)
        shared->release(shared->owner);
    fv_free(shared);
}

/* A tensor on `base`'s storage or, if that is NULL, on none yet. */
static fv_status tensor_create(const fv_view *view, const fv_tensor *base, fv_tensor **tensor)
{
    *tensor = NULL;
    if (!fv_type_bits(view->type))
        return FV_FAIL(FV_ERROR_ARGUMENT, "%d is not an element type", view->type);
    fv_tensor *created = fv_allocate(1, sizeof *created);
    if (!created)
        return FV_ERROR_MEMORY;
    *created = (fv_tensor){1, *view, base ? base->storage : NULL, fv_view_bytes(view)};
    if (base)
        base->storage->references++;
    *tensor = created;
    return FV_OK;
}

static fv_status keep_or_free(fv_status status, fv_tensor **tensor)
{
    if (status) {
        fv_tensor_free(*tensor);
        *tensor = NULL;
    }
    return status;
}

/* Moves to new memory that begins with the first `kept` bytes of the old and goes on with zeros. */
static fv_status move_to_new_memory(fv_tensor *tensor, size_t size, size_t kept)
{
    char *memory = fv_allocate_aligned(size);
    storage *created = memory ? storage_create(false, fv_free, memory) : NULL;
    if (!created) {
        fv_free(memory);
        return FV_ERROR_MEMORY;
    }
    if (kept)
        memcpy(memory, tensor->view.data, kept);
    memset(memory + kept, 0, size - kept);
    storage_free(tensor->storage);
    tensor->storage = created;
    tensor->view.data = memory;
    tensor->capacity = size;
    tensor->can_move = true;
    return FV_OK;
}

fv_status fv_tensor_zeros(fv_type type, const fv_shape *shape, fv_tensor **tensor)
{
    *tensor = NULL;
    FV_TRY(fv_shape_check(shape));
    FV_TRY(fv_tensor_check_size(type, shape));
    fv_view view = fv_view_dense(NULL, type, shape);
    FV_TRY(tensor_create(&view, NULL, tensor));
    return keep_or_free(move_to_new_memory(*tensor, fv_view_bytes(&view), 0), tensor);
}

fv_status fv_tensor_create(fv_type type, const int64_t *dims, size_t rank, fv_tensor **tensor)
{
    *tensor = NULL;
    fv_shape shape;
    FV_TRY(fv_shape_from(dims, rank, &shape));
    return fv_tensor_zeros(type, &shape, tensor);
}

fv_status fv_tensor_from_view(const fv_view *view, fv_tensor **tensor)
{
    FV_TRY(fv_tensor_zeros(view->type, &view->shape, tensor));
    fv_view_copy(&(*tensor)->view, view);
    return FV_OK;
}

fv_status fv_tensor_clone(const fv_tensor *tensor, fv_tensor **clone)
{
    return fv_tensor_from_view(&tensor->view, clone);
}

/* Whether all elements lie within `before` bytes ahead of the first and `after` bytes from it. */
static bool view_fits(const fv_view *view, size_t before, size_t after)
{
    if (fv_view_is_dense(view))
        return fv_view_bytes(view) <= after;
    int64_t lowest = 0, highest = 0;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        int64_t reach;
        int64_t *end = view->strides[axis] < 0 ? &lowest : &highest;
        if (!FV_MULTIPLY(view->shape.dims[axis] - 1, view->strides[axis], &reach) ||
            !FV_ADD(*end, reach, end))
            return false;
    }
    size_t width = fv_type_bytes(view->type, 1);
    return 0 - (size_t)lowest <= before / width && (size_t)highest < after / width;
}

static bool view_is_aligned(const fv_view *view)
{
    size_t width = fv_type_bytes(view->type, 1);
    return width < 2 || (uintptr_t)view->data % width == 0;
}

static fv_status check_dense_if_packed(const fv_view *view)
{
    if (fv_type_is_packed(view->type) && !fv_view_is_dense(view))
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "a tensor of the packed type %s must be dense",
                       fv_type_name(view->type));
    return FV_OK;
}

static fv_status fail_to_fit(const fv_view *view, size_t available)
{
    return FV_FAIL(FV_ERROR_SHAPE, "%s %s does not fit in %s bytes", fv_type_name(view->type),
                   fv_shape_text(&view->shape).text, fv_count_text(available).text);
}

static fv_status check_aligned(const fv_view *view)
{
    if (!view_is_aligned(view))
        return FV_FAIL(FV_ERROR_ARGUMENT, "the memory is not aligned for %s",
                       fv_type_name(view->type));
    return FV_OK;
}

void fv_tensor_borrow_options_init(fv_tensor_borrow_options *options, size_t size)
{
    fv_options_init(options, size, &(fv_tensor_borrow_options){0}, sizeof *options);
}

fv_status fv_tensor_borrow(fv_type type, const int64_t *dims, size_t rank, void *memory,
                           size_t capacity, const fv_tensor_borrow_options *options,
                           fv_tensor **tensor)
{
    *tensor = NULL;
    fv_tensor_borrow_options given = {0};
    FV_TRY(fv_options_read(&given, sizeof given, options));
    fv_shape shape;
    FV_TRY(fv_shape_from(dims, rank, &shape));
    if (!fv_type_bits(type) || given.offset > capacity || (!memory && capacity))
        return FV_FAIL(FV_ERROR_ARGUMENT, "borrowing takes a known type and an offset into memory");

    /* Even an empty tensor has an address, so that nothing needs a test for NULL. */
    static max_align_t nothing;
    fv_view view =
        fv_view_dense(memory ? (char *)memory + given.offset : (char *)&nothing, type, &shape);
    for (int axis = 0; given.strides && axis < shape.rank; axis++)
        if (shape.dims[axis] > 1 && fv_shape_count(&shape))
            view.strides[axis] = given.strides[axis];
    FV_TRY(check_dense_if_packed(&view));
    FV_TRY(check_aligned(&view));
    if (!view_fits(&view, given.offset, capacity - given.offset))
        return fail_to_fit(&view, capacity);

    FV_TRY(tensor_create(&view, NULL, tensor));
    (*tensor)->capacity = capacity - given.offset;
    (*tensor)->storage = storage_create(given.read_only, given.release, given.owner);
    return keep_or_free((*tensor)->storage ? FV_OK : FV_ERROR_MEMORY, tensor);
}

static void release_mapping(void *mapping)
{
    fv_file_unmap(mapping);
    fv_free(mapping);
}

fv_status fv_tensor_map_file(const char *path, fv_tensor **bytes)
{
    *bytes = NULL;
    fv_mapping *mapping = fv_allocate(1, sizeof *mapping);
    if (!mapping)
        return FV_ERROR_MEMORY;
    fv_tensor_borrow_options options = {sizeof options, .read_only = true, release_mapping,
                                        mapping};
    fv_status status = fv_file_map(path, mapping);
    if (!status)
        status = fv_tensor_borrow(FV_TYPE_U8, &(int64_t){(int64_t)mapping->size}, 1,
                                  (void *)mapping->data, mapping->size, &options, bytes);
    if (status)
        release_mapping(mapping);
    return status;
}

void fv_tensor_evict(const fv_tensor *tensor)
{
    if (tensor->storage->release == release_mapping)
        fv_file_evict((fv_bytes){tensor->view.data, fv_view_bytes(&tensor->view)});
}

fv_status fv_tensor_region(const fv_tensor *tensor, const int64_t *begin, const int64_t *end,
                           fv_tensor **region)
{
    *region = NULL;
    fv_view view = tensor->view;
    if (fv_type_is_packed(view.type))
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "a tensor of the packed type %s has no regions",
                       fv_type_name(view.type));
    for (int axis = 0; axis < view.shape.rank; axis++) {
        if (begin[axis] < 0 || begin[axis] > end[axis] || end[axis] > view.shape.dims[axis])
            return FV_FAIL(FV_ERROR_SHAPE, "%" PRId64 " to %" PRId64 " is not within axis %d of %s",
                           begin[axis], end[axis], axis, fv_shape_text(&tensor->view.shape).text);
        view = fv_view_narrow(&view, axis, begin[axis], end[axis] - begin[axis]);
    }
    return tensor_create(&view, tensor, region);
}

fv_status fv_tensor_within(const fv_tensor *bytes, size_t offset, fv_type type,
                           const fv_shape *shape, fv_tensor **tensor)
{
    *tensor = NULL;
    if (!fv_view_is_dense(&bytes->view))
        return FV_FAIL(FV_ERROR_ARGUMENT, "only a dense tensor can be read as another type");
    FV_TRY(fv_shape_check(shape));
    fv_view view = fv_view_dense(NULL, type, shape);
    size_t size = fv_view_bytes(&bytes->view);
    if (offset > size || fv_view_bytes(&view) > size - offset)
        return fail_to_fit(&view, offset > size ? 0 : size - offset);
    view.data = (char *)bytes->view.data + offset;
    return tensor_create(&view, bytes, tensor);
}

fv_status fv_tensor_reinterpret(const fv_tensor *tensor, fv_type type, const int64_t *dims,
                                size_t rank, fv_tensor **view)
{
    *view = NULL;
    fv_shape shape;
    FV_TRY(fv_shape_from(dims, rank, &shape));
    FV_TRY(fv_tensor_within(tensor, 0, type, &shape, view));
    return keep_or_free(check_aligned(&(*view)->view), view);
}

static fv_status change_shape(fv_tensor *tensor, fv_type type, const fv_shape *shape, size_t kept)
{
    if (type == tensor->view.type && fv_shape_equal(shape, &tensor->view.shape))
        return FV_OK;
    FV_TRY(fv_shape_check(shape));
    if (!fv_view_is_dense(&tensor->view))
        return FV_FAIL(FV_ERROR_SHAPE, "a %s tensor that is not dense cannot become %s",
                       fv_shape_text(&tensor->view.shape).text, fv_shape_text(shape).text);
    fv_view view = fv_view_dense(NULL, type, shape);
    if (fv_view_bytes(&view) > tensor->capacity) {
        if (!tensor->can_move) {
            fv_status status = fail_to_fit(&view, tensor->capacity);
            fv_error_prefix("a tensor cannot grow past memory that it does not own");
            return status;
        }
        FV_TRY(fv_tensor_check_size(type, shape));
        FV_TRY(move_to_new_memory(tensor, fv_view_bytes(&view), kept));
    }
    view.data = tensor->view.data;
    tensor->view = view;
    return FV_OK;
}

fv_status fv_tensor_reshape(fv_tensor *tensor, const int64_t *dims, size_t rank)
{
    fv_shape shape;
    FV_TRY(fv_shape_from(dims, rank, &shape));
    return change_shape(tensor, tensor->view.type, &shape, tensor->capacity);
}

fv_status fv_tensor_resize(fv_tensor *tensor, fv_type type, const fv_shape *shape)
{
    if (type != tensor->view.type && !tensor->can_move)
        return FV_FAIL(FV_ERROR_SHAPE, "a tensor of %s cannot hold a result of %s",
                       fv_type_name(tensor->view.type), fv_type_name(type));
    return change_shape(tensor, type, shape, 0);
}

fv_status fv_tensor_copy(fv_tensor *target, const fv_tensor *source)
{
    const fv_view *to = &target->view, *from = &source->view;
    if (target->storage->read_only)
        return FV_FAIL(FV_ERROR_ARGUMENT, "cannot copy into a read-only tensor");
    if (to->type != from->type || !fv_shape_equal(&to->shape, &from->shape))
        return FV_FAIL(FV_ERROR_SHAPE, "cannot copy %s %s into %s %s", fv_type_name(from->type),
                       fv_shape_text(&from->shape).text, fv_type_name(to->type),
                       fv_shape_text(&to->shape).text);
    fv_view_copy(to, from);
    return FV_OK;
}

fv_status fv_tensor_assign(fv_tensor *target, const fv_view *source)
{
    FV_TRY(fv_tensor_resize(target, source->type, &source->shape));
    fv_view_copy(&target->view, source);
    return FV_OK;
}

fv_tensor *fv_tensor_retain(fv_tensor *tensor)
{
    if (tensor)
        tensor->references++;
    return tensor;
}

void fv_tensor_free(fv_tensor *tensor)
{
    if (!tensor || --tensor->references)
        return;
    storage_free(tensor->storage);
    fv_free(tensor);
}

static void release_tensor(void *tensor)
{
    fv_tensor_free(tensor);
}

fv_status fv_arena_keep_tensor(fv_arena *arena, fv_tensor *tensor)
{
    return fv_arena_defer(arena, release_tensor, tensor);
}

const fv_view *fv_tensor_view(const fv_tensor *tensor)
{
    return &tensor->view;
}

bool fv_tensor_is_aligned(const fv_tensor *tensor)
{
    return view_is_aligned(&tensor->view);
}

bool fv_tensor_is_read_only(const fv_tensor *tensor)
{
    return tensor->storage->read_only;
}
