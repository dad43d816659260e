/* Telling files, cameras and addresses apart, and videos from other files, without FFmpeg. */
#include "image/video_source.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const char *const schemes[] = {"http", "https", "rtmp", "rtmps", "rtp",
                                      "rtsp", "rtsps", "srt",  "tcp",   "udp"};

/* For files whose content has no mark, and for damaged ones, which should fail as videos. */
static const char *const extensions[] = {
    ".264",  ".265", ".3gp", ".avi", ".flv",  ".h264", ".h265", ".hevc", ".m2ts", ".m4v",  ".mjpeg",
    ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg",  ".mts",  ".ogv",  ".ts",   ".webm", ".wmv"};

/* The first that matches decides. */
static const struct {
    const char *bytes;
    size_t length, offset;
    bool is_video;
} marks[] = {
    {"ftypavi", 7, 4, false}, /* AVIF, HEIC and HEIF are pictures in MP4's boxes */
    {"ftyphei", 7, 4, false},         {"ftypmif1", 8, 4, false}, {"ftyp", 4, 4, true},
    {"\x1a\x45\xdf\xa3", 4, 0, true}, /* Matroska and WebM */
    {"AVI LIST", 8, 8, true},         {"FLV\1", 4, 0, true},     {"OggS\0", 5, 0, true},
    {"GIF87a", 6, 0, true},           {"GIF89a", 6, 0, true},    {"YUV4MPEG2 ", 10, 0, true},
    {"DKIF\0", 5, 0, true},           /* IVF */
    {"\0\0\1\xba", 4, 0, true},       /* MPEG program stream */
    {"\x30\x26\xb2\x75", 4, 0, true}, /* ASF */
    {"\x06\x0e\x2b\x34", 4, 0, true}, /* MXF */
    {"#EXTM3U", 7, 0, true},
};

static bool is_among(const char *word, size_t length, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == length && fv_begin_alike(word, words[i], length))
            return true;
    return false;
}

/* Of the scheme in SCHEME://..., or 0 for a path. Whatever exists is a path. */
static size_t scheme_length(const char *source)
{
    size_t length = strcspn(source, ":/");
    bool is_address =
        !strncmp(source + length, "://", 3) && fv_path_probe(source) == FV_PATH_MISSING;
    return is_address ? length : 0;
}

static bool is_transport_stream(fv_mapping file)
{
    enum { PACKET = 188, PACKETS = 4, SYNC_BYTE = 0x47 };
    for (size_t i = 0; i < PACKETS; i++)
        if (file.size <= i * PACKET || file.data[i * PACKET] != SYNC_BYTE)
            return false;
    /* A list of names that all begin with G has no zero byte. */
    return memchr(file.data, 0, PACKET);
}

static bool has_video_content(fv_mapping file)
{
    for (size_t i = 0; i < FV_COUNT_OF(marks); i++)
        if (file.size >= marks[i].offset + marks[i].length &&
            !memcmp(file.data + marks[i].offset, marks[i].bytes, marks[i].length))
            return marks[i].is_video;
    return is_transport_stream(file);
}

bool fv_video_recognize(const char *source)
{
    struct stat info;
    bool exists = !stat(source, &info);
    if (exists && !S_ISREG(info.st_mode))
        return S_ISCHR(info.st_mode);
    const char *extension = strrchr(fv_path_name(source), '.');
    if (scheme_length(source) || !strncmp(source, "/dev/video", strlen("/dev/video")) ||
        (extension && is_among(extension, strlen(extension), extensions, FV_COUNT_OF(extensions))))
        return true;
    fv_mapping file = {0};
    bool found = exists && !fv_file_map(source, &file) && has_video_content(file);
    fv_file_unmap(&file);
    return found;
}

fv_status fv_video_source_origin(const char *source, fv_origin *origin)
{
    size_t scheme = scheme_length(source);
    *origin = FV_ORIGIN_NETWORK;
    if (scheme && !is_among(source, scheme, schemes, FV_COUNT_OF(schemes)))
        return FV_FAIL(FV_ERROR_UNSUPPORTED, "an address must begin with http, https, rtmp, rtmps, "
                                             "rtp, rtsp, rtsps, srt, tcp or udp");
    if (scheme)
        return FV_OK;
    struct stat info;
    if (stat(source, &info))
        return FV_FAIL(errno == ENOENT ? FV_ERROR_NOT_FOUND : FV_ERROR_IO, "%s", strerror(errno));
    *origin = S_ISCHR(info.st_mode) ? FV_ORIGIN_CAMERA : FV_ORIGIN_FILE;
    if (!S_ISCHR(info.st_mode) && !S_ISREG(info.st_mode))
        return FV_FAIL(FV_ERROR_IO, "is %s, not a file or a camera",
                       S_ISDIR(info.st_mode) ? "a folder" : "a pipe, a socket or a disk");
    return FV_OK;
}

char *fv_video_source_name(const char *source)
{
    size_t scheme = scheme_length(source);
    if (!scheme)
        return fv_string_copy(source);
    /* Secrets stand before an @, in the query, or as settings in the path. Where those overlap,
     * as with a ? in a password, nothing is left. */
    const char *rest = source + scheme + strlen("://");
    const char *at = strrchr(rest, '@'), *end = rest + strcspn(rest, "?#&;= ");
    const char *host = at ? at + 1 : rest;
    return fv_string_format("%.*s://%.*s%s", (int)scheme, source,
                            host < end ? (int)(end - host) : 0, host, *end ? "..." : "");
}
