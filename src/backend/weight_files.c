/* A file is the packed bytes, followed by a hash of them and of the file's name. */
#include "backend/weight_files.h"

#include "base/checked.h"
#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* To be raised when the packed form changes between two releases. */
#define PACKING_REVISION "2"

/* Large blocks are hashed in parts, on all threads, and then the parts' hashes are. */
enum { MOST_PARTS = 64, LEAST_PART_BYTES = 128 << 10 };

typedef struct hashing {
    fv_bytes block;
    size_t part_bytes;
    XXH128_hash_t parts[MOST_PARTS];
} hashing;

static void hash_part(void *context, int64_t index, size_t worker)
{
    (void)worker;
    hashing *job = context;
    size_t first = (size_t)index * job->part_bytes;
    job->parts[index] =
        XXH3_128bits((const char *)job->block.data + first,
                     (size_t)fv_min((int64_t)(job->block.size - first), (int64_t)job->part_bytes));
}

static void add_block(XXH3_state_t *state, fv_bytes block, fv_threads *threads)
{
    int64_t part_bytes = fv_max(fv_divide_up((int64_t)block.size, MOST_PARTS), LEAST_PART_BYTES);
    int64_t count = fv_divide_up((int64_t)block.size, part_bytes);
    hashing job = {block, (size_t)part_bytes};
    fv_threads_run(threads, count, hash_part, &job);
    XXH3_128bits_update(state, job.parts, (size_t)count * sizeof *job.parts);
}

static void add_text(XXH3_state_t *state, const char *text)
{
    XXH3_128bits_update(state, text, strlen(text) + 1);
}

static void add_tensor(XXH3_state_t *state, const fv_tensor *tensor, fv_threads *threads)
{
    add_text(state, tensor ? fv_shape_text(&fv_tensor_view(tensor)->shape).text : "");
    if (!tensor)
        return;
    add_text(state, fv_type_name(fv_tensor_type(tensor)));
    add_block(state, (fv_bytes){fv_tensor_data(tensor), fv_tensor_byte_size(tensor)}, threads);
}

char *fv_weight_file_path(const fv_weight_store *store, const fv_weight_key *key)
{
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    add_text(&state, FV_VERSION "/" PACKING_REVISION);
    add_text(&state, store->device);
    XXH3_128bits_update(&state, &store->precision, sizeof store->precision);
    add_text(&state, key->algorithm);
    XXH3_128bits_update(&state, key->variant, sizeof key->variant);
    add_tensor(&state, key->weights, store->threads);
    add_tensor(&state, key->scale, store->threads);
    XXH128_hash_t hash = XXH3_128bits_digest(&state);
    return fv_string_format("%s/%016" PRIx64 "%016" PRIx64 ".packed", store->folder, hash.high64,
                            hash.low64);
}

static uint64_t checksum(const fv_weight_store *store, const char *path, fv_bytes packed)
{
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    add_text(&state, fv_path_name(path));
    add_block(&state, packed, store->threads);
    return XXH3_128bits_digest(&state).low64;
}

bool fv_weight_file_map(const fv_weight_store *store, const char *path, size_t size,
                        fv_mapping *mapping)
{
    if (fv_file_map(path, mapping))
        return false;
    if (mapping->size == size + sizeof(uint64_t)) {
        uint64_t sum = checksum(store, path, (fv_bytes){mapping->data, size});
        if (memcmp(mapping->data + size, &sum, sizeof sum) == 0)
            return true;
    }
    fv_file_unmap(mapping);
    return false;
}

fv_status fv_weight_file_write(const fv_weight_store *store, const char *path, fv_bytes packed)
{
    uint64_t sum = checksum(store, path, packed);
    return fv_file_update(path, (fv_bytes[]){packed, {&sum, sizeof sum}}, 2);
}
