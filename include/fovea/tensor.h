/* Tensors: typed, strided, reference-counted arrays. */
#ifndef FOVEA_TENSOR_H
#define FOVEA_TENSOR_H

#include "fovea/status.h"

typedef enum fv_type {
    FV_TYPE_UNKNOWN = 0,
    FV_TYPE_F32 = 1,
    FV_TYPE_F16 = 2,
    FV_TYPE_BF16 = 3,
    FV_TYPE_F64 = 4,
    FV_TYPE_I8 = 5,
    FV_TYPE_I16 = 6,
    FV_TYPE_I32 = 7,
    FV_TYPE_I64 = 8,
    FV_TYPE_U8 = 9,
    FV_TYPE_U16 = 10,
    FV_TYPE_U32 = 11,
    FV_TYPE_U64 = 12,
    FV_TYPE_BOOL = 13, /* one byte, 0 or 1 */
    /* Packed types are always dense. */
    FV_TYPE_U1 = 14, /* the first value in the highest bit, as in OpenVINO */
    FV_TYPE_U4 = 15, /* the first value in the low nibble, as in ONNX */
    FV_TYPE_I4 = 16
} fv_type;

/* "f32", "u8", "boolean", ...; "unknown" for anything else. Static. */
FV_API const char *fv_type_name(fv_type type);

/* The reverse of fv_type_name; FV_TYPE_UNKNOWN if there is no such type. */
FV_API fv_type fv_type_from_name(const char *name);

/* The width of one element; 0 for an unknown type. */
FV_API size_t fv_type_bits(fv_type type);

typedef struct fv_tensor fv_tensor;

/* Every function below that gives a tensor gives one reference, to be dropped by fv_tensor_free. */

/* A dense tensor of zeros that owns its memory. Rank 0 is a scalar, and `dims` may then be NULL. */
FV_API fv_status fv_tensor_create(fv_type type, const int64_t *dims, size_t rank,
                                  fv_tensor **tensor);

typedef struct fv_tensor_borrow_options {
    size_t size;
    const int64_t *strides; /* in elements, of any sign; NULL for dense */
    size_t offset;          /* bytes from the start of the memory to the first element */
    bool read_only;
    /* Called once, from any thread, when the memory is no longer needed; not after a failure. */
    void (*release)(void *owner);
    void *owner;
} fv_tensor_borrow_options;

/* Fills in the defaults. `size` is sizeof *options, here and in every _init call. */
FV_API void fv_tensor_borrow_options_init(fv_tensor_borrow_options *options, size_t size);

/* A tensor over `capacity` bytes of the caller's memory, which must stay valid while the tensor or
 * any view of it lives. Every element must lie inside, aligned for its type. */
FV_API fv_status fv_tensor_borrow(fv_type type, const int64_t *dims, size_t rank, void *memory,
                                  size_t capacity, const fv_tensor_borrow_options *options,
                                  fv_tensor **tensor);

/* The part from `begin` up to `end` on each axis. It shares the memory and keeps it alive. */
FV_API fv_status fv_tensor_region(const fv_tensor *tensor, const int64_t *begin, const int64_t *end,
                                  fv_tensor **region);

/* The bytes of a dense tensor, or the first of them, as another type and shape. It shares the
 * memory and keeps it alive. */
FV_API fv_status fv_tensor_reinterpret(const fv_tensor *tensor, fv_type type, const int64_t *dims,
                                       size_t rank, fv_tensor **view);

/* A dense copy that owns its memory. */
FV_API fv_status fv_tensor_clone(const fv_tensor *tensor, fv_tensor **clone);

/* Copies the elements between tensors of one type and shape, which must not overlap. */
FV_API fv_status fv_tensor_copy(fv_tensor *target, const fv_tensor *source);

/* Gives a dense tensor another shape and keeps its bytes. Within its capacity it stays in place.
 * Past it, a tensor that owns its memory moves (earlier views keep the old memory), and a borrowed
 * one or a view fails with FV_ERROR_SHAPE. */
FV_API fv_status fv_tensor_reshape(fv_tensor *tensor, const int64_t *dims, size_t rank);

/* Adds a reference and returns `tensor`. Thread-safe. */
FV_API fv_tensor *fv_tensor_retain(fv_tensor *tensor);

/* Drops a reference. Thread-safe. */
FV_API void fv_tensor_free(fv_tensor *tensor);

/* The pointers that these give belong to the tensor, and hold until it is reshaped or freed. */
FV_API fv_type fv_tensor_type(const fv_tensor *tensor);
FV_API size_t fv_tensor_rank(const fv_tensor *tensor);
FV_API const int64_t *fv_tensor_dims(const fv_tensor *tensor);
FV_API const int64_t *fv_tensor_strides(const fv_tensor *tensor); /* in elements */
FV_API size_t fv_tensor_count(const fv_tensor *tensor);           /* of elements */
FV_API size_t fv_tensor_byte_size(const fv_tensor *tensor);       /* of a dense copy */
FV_API void *fv_tensor_data(const fv_tensor *tensor);             /* the first element */
FV_API bool fv_tensor_is_dense(const fv_tensor *tensor);          /* row-major, without gaps */
FV_API bool fv_tensor_is_read_only(const fv_tensor *tensor);
FV_API const char *fv_tensor_device(const fv_tensor *tensor); /* which holds the memory: "cpu" */

/* Reads a NumPy file of either byte order and either axis order into a dense tensor. */
FV_API fv_status fv_tensor_read_npy(const char *path, fv_tensor **tensor);

/* Reads a headerless little-endian file, whose size must be exactly that of the tensor. */
FV_API fv_status fv_tensor_read_raw(const char *path, fv_type type, const int64_t *dims,
                                    size_t rank, fv_tensor **tensor);

/* Both writes are atomic. NumPy has no bf16 and no packed types; those go to raw files only. */
FV_API fv_status fv_tensor_write_npy(const fv_tensor *tensor, const char *path);
FV_API fv_status fv_tensor_write_raw(const fv_tensor *tensor, const char *path);

#endif
