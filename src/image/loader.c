/* The loader.
 *
 * Each picture is written straight into the place that it has in a batch if none before it is
 * skipped. Such a tensor is called a tray. A batch takes over the tray of its first picture, and
 * only the pictures that are not in their place by then are copied. They move towards the front,
 * where nobody writes any more. */
#include "fovea/loader.h"

#include "base/memory.h"
#include "base/options.h"
#include "base/prefetch.h"
#include "base/text.h"
#include "image/supply.h"
#include "tensor/tensor.h"

enum { MAX_PICTURES = 1 << 16, BATCHES_AHEAD = 2, PICTURES_FOR_THREAD = 4 };

struct fv_batch {
    fv_tensor *tensor;
    size_t count;
    fv_item items[];
};

typedef struct load {
    fv_picture picture;
    fv_tensor *tensor; /* a view of the tray, or else one of its own */
    fv_tensor *tray;
} load;

struct fv_loader {
    fv_loader_options options; /* with a reference to the pool */
    fv_supply supply;
    const fv_pipeline *pipeline;
    fv_prefetch *prefetch;
    fv_picture failure; /* what stopped the run */

    /* Trays are made once a first result has shown their type and shape. */
    fv_view sample;
    atomic_bool has_sample;
    fv_tensor *tray;
    size_t next_in_tray; /* the number of the picture that would follow */
};

static const fv_loader_options default_options = {.size = sizeof default_options, .batch_size = 1};

void fv_loader_options_init(fv_loader_options *options, size_t size)
{
    fv_options_init(options, size, &default_options, sizeof default_options);
}

/* It is not zeroed, so its pages are first touched by the threads that fill them. */
static fv_status create_tray(const fv_view *sample, size_t count, fv_tensor **tray)
{
    *tray = NULL;
    fv_view view = *sample;
    view.shape.dims[0] = (int64_t)count;
    FV_TRY(fv_shape_check(&view.shape));
    size_t size = fv_view_bytes(&view);
    fv_tensor_borrow_options options;
    fv_tensor_borrow_options_init(&options, sizeof options);
    options.release = fv_free;
    options.owner = fv_allocate_aligned(size);
    if (!options.owner)
        return FV_ERROR_MEMORY;
    fv_status status = fv_tensor_borrow(view.type, view.shape.dims, (size_t)view.shape.rank,
                                        options.owner, size, &options, tray);
    if (status)
        fv_free(options.owner);
    return status;
}

static fv_status place_in_tray(fv_loader *self, size_t number, load *item)
{
    size_t slot = number % self->options.batch_size;
    if (!slot || number != self->next_in_tray) {
        fv_tensor *full = self->tray, *empty;
        FV_TRY(create_tray(&self->sample, self->options.batch_size, &empty));
        self->tray = empty;
        fv_tensor_free(full);
    }
    self->next_in_tray = number + 1;
    item->tray = fv_tensor_retain(self->tray);
    return fv_batch_slot(item->tray, slot, &item->tensor);
}

static bool begin_load(void *context, size_t number, void *place)
{
    fv_loader *self = context;
    load *item = place;
    if (!fv_supply_read(&self->supply, number, &item->picture))
        return false;
    if (self->has_sample)
        fv_picture_fail(&item->picture, place_in_tray(self, number, item));
    return true;
}

static void drop_tensors(load *item)
{
    fv_tensor_free(item->tensor);
    fv_tensor_free(item->tray);
    item->tensor = item->tray = NULL;
}

static void finish_load(void *context, void *place, size_t worker)
{
    (void)worker;
    const fv_loader *self = context;
    load *item = place;
    if (item->picture.status)
        return;
    fv_status status = fv_picture_prepare(&item->picture, self->pipeline, &item->tensor);
    /* Whether another size is an error depends on the batch that the picture ends up in. */
    if (status == FV_ERROR_SHAPE && item->tray) {
        drop_tensors(item);
        status = fv_picture_prepare(&item->picture, self->pipeline, &item->tensor);
    }
    fv_picture_fail(&item->picture, status);
    fv_image_free(item->picture.owned);
    item->picture.image = item->picture.owned = NULL;
}

static void clear_load(void *place)
{
    load *item = place;
    drop_tensors(item);
    fv_picture_clear(&item->picture);
}

static fv_status start(fv_loader *self)
{
    fv_prefetch_setup setup = {
        .threads = self->options.threads,
        .item_size = sizeof(load),
        .window = self->options.prefetch,
        .shared_count = fv_supply_is_live(&self->supply) ? 0 : SIZE_MAX,
        .context = self,
        .begin = begin_load,
        .finish = finish_load,
        .clear = clear_load,
    };
    fv_status status = fv_prefetch_start(&setup, &self->prefetch);
    fv_picture_fail(&self->failure, status);
    return status;
}

static fv_status settle_options(fv_loader *self, fv_loader_options options)
{
    if (!options.batch_size || options.batch_size > MAX_PICTURES || options.prefetch > MAX_PICTURES)
        return FV_FAIL(FV_ERROR_ARGUMENT,
                       "the batch must be from 1 to %s, and the prefetch no more, not %zu and %zu",
                       fv_count_text(MAX_PICTURES).text, options.batch_size, options.prefetch);
    if (options.threads && options.thread_count)
        return FV_FAIL(FV_ERROR_ARGUMENT, "give a thread count or a pool to share, not both");
    if (options.threads)
        fv_threads_retain(options.threads);
    else
        FV_TRY(fv_threads_create(options.thread_count, &options.threads));

    size_t count = fv_supply_count(&self->supply);
    if (count && count < options.batch_size)
        options.batch_size = count;
    size_t for_batches = BATCHES_AHEAD * options.batch_size;
    size_t for_threads = PICTURES_FOR_THREAD * fv_threads_count(options.threads);
    if (!options.prefetch)
        options.prefetch = for_batches > for_threads ? for_batches : for_threads;
    self->options = options;
    return FV_OK;
}

static fv_status create(const fv_sources *sources, fv_video *video, const fv_pipeline *pipeline,
                        const fv_loader_options *given, fv_loader **loader)
{
    *loader = NULL;
    fv_loader_options options = default_options;
    FV_TRY(fv_options_read(&options, sizeof options, given));
    fv_loader *self = fv_allocate(1, sizeof *self);
    if (!self)
        return FV_ERROR_MEMORY;
    self->supply.sources = sources;
    self->supply.video = video;
    self->pipeline = pipeline;
    fv_status status = settle_options(self, options);
    if (!status)
        status = start(self);
    if (status)
        fv_loader_free(self);
    else
        *loader = self;
    return status;
}

fv_status fv_loader_create(const fv_sources *sources, const fv_pipeline *pipeline,
                           const fv_loader_options *options, fv_loader **loader)
{
    return create(sources, NULL, pipeline, options, loader);
}

fv_status fv_loader_create_video(fv_video *video, const fv_pipeline *pipeline,
                                 const fv_loader_options *options, fv_loader **loader)
{
    return create(NULL, video, pipeline, options, loader);
}

static void stop(fv_loader *self)
{
    fv_prefetch_free(self->prefetch);
    self->prefetch = NULL;
    fv_picture_clear(&self->failure);
}

void fv_loader_free(fv_loader *loader)
{
    if (!loader)
        return;
    stop(loader);
    fv_tensor_free(loader->tray);
    fv_threads_free(loader->options.threads);
    fv_free(loader);
}

fv_status fv_loader_rewind(fv_loader *loader)
{
    if (loader->supply.video)
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "a video cannot be rewound; open it again");
    stop(loader);
    loader->supply.cancelled = false;
    loader->next_in_tray = 0;
    return start(loader);
}

void fv_loader_cancel(fv_loader *loader)
{
    fv_supply_cancel(&loader->supply);
}

size_t fv_loader_batch_count(const fv_loader *loader)
{
    size_t size = loader->options.batch_size;
    return loader->supply.video ? 0 : (fv_supply_count(&loader->supply) + size - 1) / size;
}

static fv_status open_batch(fv_loader *self, fv_batch *batch, const load *first)
{
    if (self->options.batch_size == 1 || first->tray) {
        batch->tensor = fv_tensor_retain(first->tray ? first->tray : first->tensor);
        return FV_OK;
    }
    if (!self->has_sample) {
        self->sample = *fv_tensor_view(first->tensor);
        self->has_sample = true;
    }
    return create_tray(fv_tensor_view(first->tensor), self->options.batch_size, &batch->tensor);
}

static fv_status refuse_size(const fv_view *found, const fv_view *wanted)
{
    return FV_FAIL(FV_ERROR_SHAPE,
                   "comes out as %s, but those before it in the batch as %s; end the pipeline with "
                   "a crop or a resize to one size, or take batches of 1",
                   fv_shape_text(&found->shape).text, fv_shape_text(&wanted->shape).text);
}

static fv_status add_to_batch(fv_loader *self, fv_batch *batch, const load *item)
{
    if (!batch->tensor)
        FV_TRY(open_batch(self, batch, item));
    const fv_view *result = fv_tensor_view(item->tensor);
    fv_view slot = fv_view_narrow(fv_tensor_view(batch->tensor), 0, (int64_t)batch->count, 1);
    if (!fv_shape_equal(&result->shape, &slot.shape))
        return refuse_size(result, &slot);
    if (result->data != slot.data)
        fv_view_copy(&slot, result);
    batch->items[batch->count++] = item->picture.item;
    return FV_OK;
}

static bool is_skipped(const fv_loader *self, const fv_picture *picture)
{
    fv_skip_callback *skip = self->options.skip;
    return picture->message && !picture->is_last && !self->supply.cancelled && skip &&
           skip(self->options.user, picture->item.index, picture->status, picture->message);
}

static void fill_batch(fv_loader *self, fv_batch *batch)
{
    while (batch->count < self->options.batch_size && !self->failure.status &&
           !self->supply.cancelled) {
        load *item = fv_prefetch_take(self->prefetch);
        if (!item)
            return;
        fv_picture *picture = &item->picture;
        if (is_skipped(self, picture))
            continue;
        if (!picture->status)
            fv_picture_fail(picture, add_to_batch(self, batch, item));
        fv_picture_fail(&self->failure, fv_picture_check(picture));
    }
}

static fv_status close_batch(const fv_loader *self, fv_batch *batch)
{
    FV_TRY(fv_supply_check_cancelled(&self->supply));
    if (!batch->count)
        return fv_picture_check(&self->failure);
    /* The tray's own shape must not change: after a stop, its other slots may still be in work. */
    fv_tensor *tray = batch->tensor;
    const int64_t *dims = fv_tensor_dims(tray);
    fv_status status = fv_tensor_region(
        tray, (int64_t[]){0, 0, 0, 0},
        (int64_t[]){(int64_t)batch->count, dims[1], dims[2], dims[3]}, &batch->tensor);
    fv_tensor_free(tray);
    return status;
}

fv_status fv_loader_next(fv_loader *loader, fv_batch **batch)
{
    *batch = NULL;
    fv_batch *made = fv_allocate(1, sizeof *made + loader->options.batch_size * sizeof(fv_item));
    if (!made)
        return FV_ERROR_MEMORY;
    fill_batch(loader, made);
    fv_status status = close_batch(loader, made);
    if (status || !made->count)
        fv_batch_free(made);
    else
        *batch = made;
    return status;
}

size_t fv_batch_count(const fv_batch *batch)
{
    return batch->count;
}

fv_tensor *fv_batch_tensor(const fv_batch *batch)
{
    return batch->tensor;
}

const fv_item *fv_batch_item(const fv_batch *batch, size_t index)
{
    return index < batch->count ? &batch->items[index] : NULL;
}

void fv_batch_free(fv_batch *batch)
{
    if (batch)
        fv_tensor_free(batch->tensor);
    fv_free(batch);
}
