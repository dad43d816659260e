/* Reading the orientation from EXIF. */
#include "image/codec.h"

#include "base/checked.h"
#include "base/memory.h"

#include <libexif/exif-data.h>
#include <stdlib.h>
#include <string.h>

/* libexif goes on without a tag for which it gets no memory, and its allocators take no context. */
static _Thread_local bool lacks_memory;

static void *watched(void *memory)
{
    lacks_memory |= !memory;
    return memory;
}

static void *allocate(ExifLong size)
{
    return watched(fv_allocate(size, 1));
}

static void *reallocate(void *memory, ExifLong size)
{
    return watched(realloc(memory, size ? size : 1));
}

static int find_orientation(ExifData *exif)
{
    const ExifEntry *entry = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    ExifByteOrder order = exif_data_get_byte_order(exif);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort))
        return exif_get_short(entry->data, order);
    if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= sizeof(ExifLong))
        return exif_get_slong(entry->data, order);
    return 0;
}

fv_status fv_exif_orientation(fv_bytes tiff, int *orientation)
{
    /* libexif reads no more than a JPEG segment holds, and wants that segment's header. */
    size_t size = (size_t)fv_min((int64_t)tiff.size, UINT16_MAX);
    uint8_t *segment = fv_allocate(FV_EXIF_HEADER_SIZE + size, 1);
    lacks_memory = false;
    ExifMem *memory = exif_mem_new(allocate, reallocate, fv_free);
    ExifData *exif = exif_data_new_mem(memory);
    if (segment && exif) {
        memcpy(segment, FV_EXIF_HEADER, sizeof FV_EXIF_HEADER - 1);
        memcpy(segment + FV_EXIF_HEADER_SIZE, tiff.data, size);
        exif_data_unset_option(exif, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
        exif_data_load_data(exif, segment, (unsigned)(FV_EXIF_HEADER_SIZE + size));
        *orientation = find_orientation(exif);
    }
    fv_status status = segment && !lacks_memory ? FV_OK : FV_FAIL_MEMORY();
    exif_data_unref(exif);
    exif_mem_unref(memory);
    fv_free(segment);
    return status;
}
