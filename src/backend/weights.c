/* The store of packed weights. It is a binary tree in which the bits of a key's hash pick the way
 * down, so it needs neither balancing nor memory of its own. */
#include "backend/weights.h"

#include "backend/weight_files.h"
#include "base/memory.h"

#include <string.h>

typedef struct fv_packed_weights {
    struct fv_packed_weights *children[2], **link;
    size_t holders;
    fv_weight_key key; /* its references keep the address from being used for other weights */
    void *memory;
    fv_mapping file; /* in its place */
    const fv_gpu *gpu;
    fv_gpu_buffer uploaded; /* in the place of both */
} entry;

static bool same_content(const fv_tensor *a, const fv_tensor *b)
{
    if (!a || !b)
        return a == b;
    return fv_tensor_byte_size(a) == fv_tensor_byte_size(b) &&
           memcmp(fv_tensor_data(a), fv_tensor_data(b), fv_tensor_byte_size(a)) == 0;
}

static bool same_key(const fv_weight_key *a, const fv_weight_key *b)
{
    const fv_view *first = fv_tensor_view(a->weights), *second = fv_tensor_view(b->weights);
    return first->data == second->data && first->type == second->type &&
           fv_shape_equal(&first->shape, &second->shape) &&
           memcmp(a->variant, b->variant, sizeof a->variant) == 0 &&
           strcmp(a->algorithm, b->algorithm) == 0 && same_content(a->scale, b->scale);
}

static uint64_t mix(uint64_t state, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        state = (state ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
    return state;
}

/* FNV-1a, whose high bits are the good ones, of the parts that tell most keys apart. */
static uint64_t hash(const fv_weight_key *key)
{
    const void *address = fv_tensor_data(key->weights);
    uint64_t state = mix(0xcbf29ce484222325, (const void *)&address, sizeof address);
    state = mix(state, key->variant, sizeof key->variant);
    return key->scale ? mix(state, fv_tensor_data(key->scale), fv_tensor_byte_size(key->scale))
                      : state;
}

/* The link to the key's entry, or the empty one where that belongs. */
static entry **find(fv_weight_store *store, const fv_weight_key *key)
{
    entry **link = &store->root;
    for (uint64_t way = hash(key); *link && !same_key(&(*link)->key, key); way <<= 1)
        link = &(*link)->children[way >> 63];
    return link;
}

/* Any leaf below an entry has come the same way, and so can take its place. */
static void unlink_entry(entry *held)
{
    entry *leaf = held;
    while (leaf->children[0] || leaf->children[1])
        leaf = leaf->children[!leaf->children[0]];
    *leaf->link = NULL;
    if (leaf == held)
        return;
    leaf->link = held->link;
    *leaf->link = leaf;
    for (int side = 0; side < 2; side++) {
        leaf->children[side] = held->children[side];
        if (leaf->children[side])
            leaf->children[side]->link = &leaf->children[side];
    }
}

static void drop_host_copy(entry *held)
{
    fv_free(held->memory);
    held->memory = NULL;
    fv_file_unmap(&held->file);
}

static void release(void *object)
{
    entry *held = object;
    if (--held->holders)
        return;
    unlink_entry(held);
    fv_tensor_free(held->key.weights);
    fv_tensor_free(held->key.scale);
    drop_host_copy(held);
    fv_gpu_release(held->gpu, &held->uploaded);
    fv_free(held);
}

/* A cache that cannot be written costs time only, so the run goes on without it. */
static void save(fv_weight_store *store, const char *path, const void *data, size_t size)
{
    if (fv_folder_create(store->folder) ||
        fv_weight_file_write(store, path, (fv_bytes){data, size})) {
        fv_log(FV_LOG_WARNING, "packed weights are not cached: %s", fv_last_error());
        store->folder = NULL;
    }
}

static fv_status fill(fv_weight_store *store, const fv_packer *packer, entry *added)
{
    char *path = store->folder ? fv_weight_file_path(store, &added->key) : NULL;
    if (store->folder && !path)
        return FV_ERROR_MEMORY;
    if (!path || !fv_weight_file_map(store, path, packer->size, &added->file))
        added->memory = fv_allocate_aligned(packer->size);
    if (added->memory)
        packer->pack(packer->context, added->memory);
    if (added->memory && path)
        save(store, path, added->memory, packer->size);
    fv_free(path);
    fv_tensor_evict(added->key.weights);
    return added->memory || added->file.data ? FV_OK : FV_ERROR_MEMORY;
}

static const void *host_copy(const entry *held)
{
    return held->memory ? held->memory : (const void *)held->file.data;
}

static fv_status upload(fv_weight_store *store, const fv_packer *packer, entry *added)
{
    if (packer->pack)
        FV_TRY(fill(store, packer, added));
    added->gpu = store->gpu;
    const void *content = packer->pack ? host_copy(added) : fv_tensor_data(added->key.weights);
    fv_status status = fv_gpu_allocate(store->gpu, packer->size, content, &added->uploaded);
    drop_host_copy(added);
    return status;
}

typedef fv_status filler(fv_weight_store *store, const fv_packer *packer, entry *added);

static fv_status add_entry(fv_weight_store *store, const fv_weight_key *key,
                           const fv_packer *packer, filler *fill_in, entry **link)
{
    entry *added = fv_allocate(1, sizeof *added);
    if (!added)
        return FV_ERROR_MEMORY;
    *added = (entry){.link = link, .key = *key};
    fv_status status = fill_in(store, packer, added);
    if (status) {
        fv_free(added);
        return status;
    }
    fv_tensor_retain(key->weights);
    fv_tensor_retain(key->scale);
    *link = added;
    return FV_OK;
}

static fv_status hold(fv_weight_store *store, const fv_weight_key *key, const fv_packer *packer,
                      filler *fill_in, fv_arena *holder, entry **held)
{
    entry **link = find(store, key);
    if (!*link)
        FV_TRY(add_entry(store, key, packer, fill_in, link));
    entry *found = *link;
    found->holders++;
    store->bytes_handed_out += packer->size;
    *held = found;
    return fv_arena_defer(holder, release, found);
}

fv_status fv_weights_acquire(fv_weight_store *store, const fv_weight_key *key,
                             const fv_packer *packer, fv_arena *holder, const void **data)
{
    entry *held;
    FV_TRY(hold(store, key, packer, fill, holder, &held));
    *data = host_copy(held);
    return FV_OK;
}

fv_status fv_weights_upload(fv_weight_store *store, const fv_weight_key *key,
                            const fv_packer *packer, fv_arena *holder, fv_gpu_memory **memory)
{
    entry *held;
    FV_TRY(hold(store, key, packer, upload, holder, &held));
    *memory = held->uploaded.memory;
    return FV_OK;
}
