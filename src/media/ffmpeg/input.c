/* Opening a source with no more reach than it needs, and waiting for its packets. */
#include "media/ffmpeg/input.h"

#include "base/clock.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <libavutil/time.h>

#include <inttypes.h>
#include <math.h>
#include <sys/resource.h>

enum { NAP_MICROSECONDS = 4000 };

/* Paced packets whose times leap further than this have a clock that began anew. */
static const double longest_leap = 10;

static const struct {
    fv_origin origin;
    const char *key, *value;
} settings[] = {
    /* A playlist can name any address: a file's stays off the network, a stream's off the disk. */
    {FV_ORIGIN_FILE, "protocol_whitelist", "file,crypto"},
    {FV_ORIGIN_NETWORK, "protocol_whitelist",
     "http,https,httpproxy,rtmp,rtmps,rtp,srtp,srt,tcp,tls,udp,crypto"},
    {FV_ORIGIN_FILE, "pattern_type", "none"}, /* a %d in a name is not a frame's number */
    {FV_ORIGIN_NETWORK, "pattern_type", "none"},
    {FV_ORIGIN_NETWORK, "tls_verify", "1"},
    {FV_ORIGIN_NETWORK, "rtsp_flags", "prefer_tcp"},
    {FV_ORIGIN_NETWORK, "overrun_nonfatal", "1"},
    {FV_ORIGIN_NETWORK, "analyzeduration", "500000"}, /* microseconds, in place of five seconds */
};

static void renew_deadline(fv_input *input)
{
    const fv_reader_request *request = input->request;
    bool can_stall = request->origin != FV_ORIGIN_FILE;
    input->deadline = can_stall ? fv_clock_seconds() + request->options.timeout_seconds : INFINITY;
}

static bool is_cancelled(const fv_input *input)
{
    return input->request->is_cancelled(input->request->user);
}

static int must_stop(void *user)
{
    const fv_input *input = user;
    return is_cancelled(input) || fv_clock_seconds() > input->deadline;
}

/* Demuxers pass an interruption on under many codes, the end of the file among them. */
static fv_status check_interruption(const fv_input *input)
{
    if (is_cancelled(input))
        return FV_AV_FAIL(FV_ERROR_CANCELLED, "reading was cancelled");
    if (fv_clock_seconds() > input->deadline)
        return FV_AV_FAIL(FV_ERROR_IO, "timed out: no video came for %.0f ms",
                          1000 * input->request->options.timeout_seconds);
    return FV_OK;
}

static fv_status refuse_opening(const fv_input *input, int code)
{
    FV_TRY(check_interruption(input));
    const char *cause = input->complaint.text;
    switch (input->request->origin) {
    case FV_ORIGIN_NETWORK: /* whose complaints quote the address, with its credentials */
        return fv_av_fail_code("the stream cannot be opened", code);
    case FV_ORIGIN_CAMERA:
        if (code == AVERROR(ENOTTY))
            return FV_AV_FAIL(FV_ERROR_FORMAT, "is a device, but not a V4L2 camera");
        return FV_AV_FAIL(FV_ERROR_IO, "the camera cannot be opened: %s",
                          cause[0] ? cause : av_err2str(code));
    default:
        if (code == AVERROR(EACCES) || code == AVERROR(EIO) || code == AVERROR(ENOMEM))
            return fv_av_fail_code("the video cannot be opened", code);
        if (av_stristr(cause, "whitelist"))
            return FV_AV_FAIL(FV_ERROR_UNSUPPORTED, "names an address, which a file may not do");
        return FV_AV_FAIL(FV_ERROR_FORMAT, "is not a video, or is truncated or damaged: %s",
                          cause[0] ? cause : av_err2str(code));
    }
}

static int choose_settings(const fv_reader_request *request, AVDictionary **chosen)
{
    const fv_video_options *options = &request->options;
    int code = 0;
    for (size_t i = 0; i < FV_COUNT_OF(settings) && code >= 0; i++)
        if (settings[i].origin == request->origin)
            code = av_dict_set(chosen, settings[i].key, settings[i].value, 0);
    char size[48], rate[48];
    AVRational fraction = av_d2q(options->camera_frame_rate, 1001000);
    snprintf(size, sizeof size, "%zux%zu", options->camera_width, options->camera_height);
    snprintf(rate, sizeof rate, "%d/%d", fraction.num, fraction.den);
    if (code >= 0 && options->camera_width)
        code = av_dict_set(chosen, "video_size", size, 0);
    if (code >= 0 && options->camera_frame_rate > 0)
        code = av_dict_set(chosen, "framerate", rate, 0);
    if (code >= 0 && options->camera_format)
        code = av_dict_set(chosen, "input_format", options->camera_format, 0);
    return code;
}

static char *make_url(const fv_reader_request *request)
{
    /* Without the prefix, what stands before a colon in a name would be taken for a protocol. */
    char *url =
        av_asprintf(request->origin == FV_ORIGIN_FILE ? "file:%s" : "%s", request->location);
    for (char *at = url; url && request->origin == FV_ORIGIN_NETWORK && *at != ':'; at++)
        *at = (char)av_tolower(*at);
    return url;
}

static int open_format(fv_input *input)
{
    bool is_camera = input->request->origin == FV_ORIGIN_CAMERA;
    AVDictionary *chosen = NULL;
    char *url = make_url(input->request);
    input->format = avformat_alloc_context();
    int code = url && input->format ? choose_settings(input->request, &chosen) : AVERROR(ENOMEM);
    if (code >= 0) {
        input->format->interrupt_callback = (AVIOInterruptCB){must_stop, input};
        /* Otherwise a camera that falls silent blocks where no timeout reaches. */
        if (is_camera)
            input->format->flags |= AVFMT_FLAG_NONBLOCK;
        code = avformat_open_input(&input->format, url,
                                   is_camera ? av_find_input_format("v4l2") : NULL, &chosen);
    }
    av_dict_free(&chosen);
    av_free(url);
    return code;
}

fv_status fv_input_check_size(const fv_input *input, int64_t width, int64_t height)
{
    uint64_t limit = input->request->options.max_pixels;
    if ((uint64_t)(width * height) <= limit)
        return FV_OK;
    return FV_AV_FAIL(FV_ERROR_LIMIT,
                      "a frame is %" PRId64 "x%" PRId64 ", over the limit of %" PRIu64
                      " pixels (raise it with --max-pixels or max_pixels)",
                      width, height, limit);
}

int64_t fv_input_padded_limit(const fv_input *input)
{
    return (int64_t)fmin(1.25 * (double)input->request->options.max_pixels + (1 << 20), INT_MAX);
}

/* Reads ahead for what the header does not say. That decodes, so the limit applies. */
static int probe_streams(fv_input *input)
{
    unsigned count = input->format->nb_streams;
    AVDictionary **limits = av_calloc(count + 1, sizeof(AVDictionary *));
    int code = limits ? 0 : AVERROR(ENOMEM);
    for (unsigned i = 0; i < count && code >= 0; i++)
        code = av_dict_set_int(&limits[i], "max_pixels", fv_input_padded_limit(input), 0);
    if (code >= 0)
        code = avformat_find_stream_info(input->format, limits);
    for (unsigned i = 0; limits && i < count; i++)
        av_dict_free(&limits[i]);
    av_free(limits);
    return code;
}

static bool is_video(const AVStream *stream)
{
    /* FFmpeg would show an album's cover, and any text file as a terminal draws it. */
    return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
           !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC) &&
           stream->codecpar->codec_id != AV_CODEC_ID_ANSI;
}

static fv_status check_stated_sizes(const fv_input *input)
{
    for (unsigned i = 0; i < input->format->nb_streams; i++) {
        const AVStream *stream = input->format->streams[i];
        if (is_video(stream))
            FV_TRY(fv_input_check_size(input, stream->codecpar->width, stream->codecpar->height));
    }
    return FV_OK;
}

/* The default video, and among equals the largest. */
static fv_status choose_stream(fv_input *input)
{
    AVFormatContext *format = input->format;
    int64_t best = -1;
    for (unsigned i = 0; i < format->nb_streams; i++) {
        AVStream *stream = format->streams[i];
        int64_t merit = (int64_t)stream->codecpar->width * stream->codecpar->height +
                        (stream->disposition & AV_DISPOSITION_DEFAULT ? INT_MAX : 0);
        stream->discard = AVDISCARD_ALL;
        if (is_video(stream) && merit > best) {
            best = merit;
            input->stream = stream;
        }
    }
    if (!input->stream)
        return FV_AV_FAIL(FV_ERROR_FORMAT, "holds no video");
    input->stream->discard = AVDISCARD_DEFAULT;
    return FV_OK;
}

static void gather_facts(fv_input *input)
{
    AVFormatContext *format = input->format;
    const fv_reader_request *request = input->request;
    fv_reader_facts *facts = &input->facts;
    AVRational rate = input->stream->avg_frame_rate;
    if (rate.num <= 0 || rate.den <= 0)
        rate = av_guess_frame_rate(format, input->stream, NULL);
    facts->frame_rate = rate.num > 0 && rate.den > 0 ? av_q2d(rate) : 0;
    facts->frame_count = (uint64_t)FFMAX(input->stream->nb_frames, 0);

    bool is_playlist = av_match_name(format->iformat->name, "hls,dash");
    facts->has_end = request->origin == FV_ORIGIN_FILE || format->duration > 0 ||
                     (!is_playlist && format->pb && avio_size(format->pb) > 0);
    facts->live = request->options.live == FV_LIVE_AUTO ? !facts->has_end
                                                        : request->options.live == FV_LIVE_ALWAYS;
    input->is_paced = facts->live && (facts->has_end || is_playlist);
}

static fv_status open_input(fv_input *input)
{
    renew_deadline(input);
    int code = open_format(input);
    if (code < 0)
        return refuse_opening(input, code);
    FV_TRY(check_stated_sizes(input));
    /* What a demuxer gets over in the header costs no frames. */
    input->complaint = (fv_complaint){.speaker = input->format};
    renew_deadline(input);
    /* A camera has said everything, and probing would spin while it waits. */
    code = input->request->origin == FV_ORIGIN_CAMERA ? 0 : probe_streams(input);
    if (code < 0)
        return refuse_opening(input, code);
    FV_TRY(check_interruption(input));
    FV_TRY(check_stated_sizes(input));
    FV_TRY(choose_stream(input));
    gather_facts(input);
    return FV_OK;
}

fv_status fv_input_open(fv_input *input, const fv_reader_request *request)
{
    *input = (fv_input){.request = request, .origin = NAN};
    fv_av_listen(&input->complaint);
    fv_status status = open_input(input);
    fv_av_listen(NULL);
    input->rested = fv_clock_seconds();
    return status;
}

/* False if the packet is late. */
static bool wait_until_due(fv_input *input, const AVPacket *packet)
{
    int64_t ticks = packet->dts != AV_NOPTS_VALUE ? packet->dts : packet->pts;
    if (ticks == AV_NOPTS_VALUE)
        return true;
    double seconds = (double)ticks * av_q2d(input->stream->time_base), now = fv_clock_seconds();
    if (!(fabs(input->origin + seconds - now) < longest_leap))
        input->origin = now - seconds;
    while (fv_clock_seconds() < input->origin + seconds && !is_cancelled(input))
        av_usleep(NAP_MICROSECONDS);
    return now <= input->origin + seconds;
}

/* A camera's packet, and so its raw frame, is the driver's memory, which goes with the camera. */
static int detach(AVPacket *packet)
{
    AVBufferRef *copy = av_buffer_allocz(packet->size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!copy)
        return AVERROR(ENOMEM);
    memcpy(copy->data, packet->data, (size_t)packet->size);
    av_buffer_unref(&packet->buf);
    packet->buf = copy;
    packet->data = copy->data;
    return 0;
}

static int next_packet(fv_input *input, AVPacket *packet)
{
    while (!must_stop(input)) {
        av_packet_unref(packet);
        int code = av_read_frame(input->format, packet);
        if (code == AVERROR(EAGAIN))
            av_usleep(NAP_MICROSECONDS);
        else if (code < 0)
            return code;
        else if (packet->stream_index == input->stream->index && packet->size > 0)
            return input->request->origin == FV_ORIGIN_CAMERA ? detach(packet) : 0;
    }
    return AVERROR_EXIT;
}

/* A transport stream states no length, so only a part of a packet shows that it was cut. */
static bool ends_within_packet(const fv_input *input)
{
    enum { PACKET_SIZE = 188 };
    int64_t size = 0;
    av_opt_get_int(input->format, "ts_packetsize", AV_OPT_SEARCH_CHILDREN, &size);
    return input->request->origin == FV_ORIGIN_FILE && size == PACKET_SIZE && input->position > 0 &&
           (avio_size(input->format->pb) - input->position) % PACKET_SIZE;
}

static fv_status explain_end(const fv_input *input, int code)
{
    FV_TRY(check_interruption(input));
    const AVIOContext *bytes = input->format->pb;
    if (bytes && bytes->error < 0 && bytes->error != AVERROR_EOF)
        return fv_av_fail_code("reading failed", bytes->error);
    if (input->facts.has_end && input->complaint.text[0])
        return FV_AV_FAIL(FV_ERROR_FORMAT, "the video is truncated or damaged: %s",
                          input->request->origin == FV_ORIGIN_FILE ? input->complaint.text
                                                                   : "a part is missing");
    if (ends_within_packet(input))
        return FV_AV_FAIL(FV_ERROR_FORMAT, "the video is truncated: it ends within a packet");
    if (code == AVERROR_EOF)
        return FV_OK;
    if (input->request->origin == FV_ORIGIN_FILE && code != AVERROR(ENOMEM))
        return FV_AV_FAIL(FV_ERROR_FORMAT, "the video is truncated or damaged: %s",
                          av_err2str(code));
    return fv_av_fail_code("reading failed", code);
}

/* How often this thread has slept. A clock would count being pushed aside by others too. */
static long count_sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

fv_status fv_input_read(fv_input *input, AVPacket *packet)
{
    long sleeps = count_sleeps();
    renew_deadline(input);
    fv_av_listen(&input->complaint);
    int code = next_packet(input, packet);
    fv_av_listen(NULL);
    if (code < 0) {
        av_packet_unref(packet);
        return explain_end(input, code);
    }
    input->position = packet->pos;
    if (input->is_paced ? wait_until_due(input, packet) : count_sleeps() > sleeps)
        input->rested = fv_clock_seconds();
    return FV_OK;
}

void fv_input_close(fv_input *input)
{
    avformat_close_input(&input->format);
}
