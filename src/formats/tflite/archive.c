/* The zip archive that may be appended to a TFLite file. */
#include "formats/tflite/import.h"

#define ZLIB_CONST
#include <zlib.h>

/* Offsets in the header before each member. */
enum { METHOD = 8, PACKED_SIZE = 18, SIZE = 22, NAME_SIZE = 26, EXTRA_SIZE = 28, NAME = 30 };
enum { END_RECORD_SIZE = 22, LONGEST_COMMENT = 65535, LARGEST_MEMBER = 4 << 20 };

static size_t number_at(const uint8_t *header, size_t offset, size_t width)
{
    size_t value = 0;
    memcpy(&value, header + offset, width);
    return value;
}

/* Looked for first, since a search for members would read all the weights. */
static bool ends_in_archive(const fv_flat_buffer *file)
{
    size_t tail = END_RECORD_SIZE + LONGEST_COMMENT;
    tail = tail < file->size ? tail : file->size;
    return memmem(file->data + file->size - tail, tail, "PK\5\6", 4) != NULL;
}

static fv_status expand(fv_arena *arena, fv_bytes packed, size_t size, fv_bytes *member)
{
    uint8_t *content = fv_arena_allocate(arena, size, 1);
    z_stream stream = {.next_in = packed.data,
                       .avail_in = (uInt)packed.size,
                       .next_out = content,
                       .avail_out = (uInt)size};
    if (!content || inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return FV_FAIL_MEMORY();
    int result = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    if (result == Z_STREAM_END && !stream.avail_out)
        *member = (fv_bytes){content, size};
    return result == Z_MEM_ERROR ? FV_FAIL_MEMORY() : FV_OK;
}

fv_status fv_tflite_find_member(fv_tflite_import *import, const char *name, fv_bytes *member)
{
    *member = (fv_bytes){0};
    const fv_flat_buffer *file = &import->file;
    const uint8_t *end = file->data + file->size, *header = file->data;
    size_t length = strlen(name);
    if (!ends_in_archive(file))
        return FV_OK;
    while ((header = memmem(header + 1, (size_t)(end - header - 1), "PK\3\4", 4))) {
        size_t room = (size_t)(end - header);
        if (room < NAME + length || number_at(header, NAME_SIZE, 2) != length ||
            memcmp(header + NAME, name, length) != 0)
            continue;
        size_t start = NAME + length + number_at(header, EXTRA_SIZE, 2);
        size_t packed_size = number_at(header, PACKED_SIZE, 4), size = number_at(header, SIZE, 4);
        if (!packed_size || !size || start + packed_size > room)
            continue;
        fv_bytes packed = {header + start, packed_size};
        size_t method = number_at(header, METHOD, 2);
        if (method == Z_DEFLATED && size <= LARGEST_MEMBER)
            return expand(&import->arena, packed, size, member);
        *member = method ? *member : packed;
        break;
    }
    return FV_OK;
}
