/* Reading the orientation from EXIF. */
#include "image/codec.h"

#include "base/checked.h"
#include "base/memory.h"

#include <libexif/exif-data.h>
#include <string.h>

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
    ExifData *exif = exif_data_new();
    fv_status status = segment && exif ? FV_OK : FV_FAIL_MEMORY();
    if (!status) {
        memcpy(segment, FV_EXIF_HEADER, sizeof FV_EXIF_HEADER - 1);
        memcpy(segment + FV_EXIF_HEADER_SIZE, tiff.data, size);
        exif_data_unset_option(exif, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
        exif_data_load_data(exif, segment, (unsigned)(FV_EXIF_HEADER_SIZE + size));
        *orientation = find_orientation(exif);
    }
    exif_data_unref(exif);
    fv_free(segment);
    return status;
}
