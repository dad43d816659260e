/* fv_model_write_checked: making a self-check for a new file, or keeping the old one. */
#include "base/memory.h"
#include "formats/onnx/self_check.h"
#include "image/codec.h"
#include "tensor/tensor.h"
#include "tools/doctor/record.h"
#include "tools/doctor/reduce.h"

#include <math.h>

enum { LONGEST_SIDE = 640, QUALITY = 70 };

typedef struct errand {
    const fv_model *source;
    fv_bytes picture; /* no data if the source's check is to be kept */
    fv_check_fate *fate;
    bool rounds_weights;
} errand;

static fv_status encode_smaller(fv_arena *arena, const fv_image *image, double share,
                                fv_bytes *file)
{
    size_t width = (size_t)ceil((double)image->width * share);
    size_t height = (size_t)ceil((double)image->height * share);
    fv_tensor *pixels, *bytes;
    FV_TRY(fv_image_reduce(image, (fv_size){(int64_t)width, (int64_t)height}, FV_TYPE_U8, &pixels));
    FV_TRY(fv_arena_keep_tensor(arena, pixels));
    fv_image small = {FV_PIXEL_RGB, width, height, 3 * width, fv_tensor_data(pixels)};
    fv_image_write_options options;
    fv_image_write_options_init(&options, sizeof options);
    options.quality = QUALITY;
    FV_TRY(fv_image_encode(&small, FV_ENCODING_JPEG, &options, &bytes));
    *file = (fv_bytes){fv_tensor_data(bytes), fv_tensor_count(bytes)};
    return fv_arena_keep_tensor(arena, bytes);
}

/* Decoding can only be replayed from a file, so the check is of a small JPEG that shows the same.
 * That also leaves behind whatever else the user's file holds, such as where it was taken. */
static fv_status make_picture(fv_arena *arena, const char *path, fv_bytes *file)
{
    fv_image *image;
    FV_TRY(fv_arena_read_image(arena, path, NULL, &image));
    double share = fmin(LONGEST_SIDE / fmax((double)image->width, (double)image->height), 1);
    do {
        FV_TRY(encode_smaller(arena, image, share, file));
        share *= fmin(sqrt((double)FV_RECORD_PICTURE_BYTES / (double)file->size), 0.95);
    } while (file->size > FV_RECORD_PICTURE_BYTES);
    return FV_OK;
}

static fv_status make_check(const errand *job, const fv_model *written, fv_report *report,
                            char **text)
{
    fv_subject subject;
    fv_record record;
    const fv_results *results;
    FV_TRY(fv_subject_open(&report->arena, written, &(fv_doctor_setup){0}, &subject));
    FV_TRY(fv_record_take(&report->arena, written, &subject, job->picture, &record, &results));
    for (size_t i = 0; i < record.output_count; i++)
        if (record.outputs[i].non_finite)
            fv_log(FV_LOG_WARNING, "%s: output %zu is not finite for the self-check's picture",
                   written->name, i);
    *job->fate = FV_CHECK_STORED;
    return fv_record_to_text(&record, text);
}

static fv_status try_old_check(const errand *job, const fv_model *written, fv_report *report,
                               fv_bytes *picture)
{
    fv_subject subject;
    fv_record stored;
    FV_TRY(fv_record_from_text(&report->arena, job->source->self_check, &stored));
    stored.weights_were_rounded = job->rounds_weights;
    *picture = stored.picture;
    FV_TRY(fv_subject_open(&report->arena, written, &(fv_doctor_setup){0}, &subject));
    FV_TRY(fv_record_replay(&stored, written, &subject, report));
    const fv_findings *findings = &report->diagnosis.findings;
    return findings->count ? FV_FAIL(FV_ERROR_FORMAT, "%s", findings->items[0].message) : FV_OK;
}

static fv_status keep_check(const errand *job, const fv_model *written, fv_report *report,
                            char **text)
{
    errand anew = *job;
    fv_status status = try_old_check(job, written, report, &anew.picture);
    if (status == FV_ERROR_MEMORY)
        return status;
    *job->fate = status ? FV_CHECK_DROPPED : FV_CHECK_KEPT;
    if (status) {
        fv_log(FV_LOG_WARNING, "the self-check of %s is dropped: %s", written->name,
               fv_last_error());
        return FV_OK;
    }
    /* The old check vouches for the rounded weights, but has the digest of the others. */
    if (job->rounds_weights)
        return make_check(&anew, written, report, text);
    *text = fv_string_copy(job->source->self_check);
    return *text ? FV_OK : FV_ERROR_MEMORY;
}

static fv_status check_written(const void *user, const fv_model *written, char **text)
{
    const errand *job = user;
    fv_report *report;
    FV_TRY(fv_report_create(&report));
    fv_status status = (job->picture.data ? make_check : keep_check)(job, written, report, text);
    fv_diagnosis_free(&report->diagnosis);
    if (status)
        fv_error_prefix("no self-check can be made");
    return status;
}

fv_status fv_model_write_checked(const fv_model *model, const char *path,
                                 const fv_model_write_options *options, const char *picture,
                                 fv_model_write_report **report, fv_check_fate *fate)
{
    *report = NULL;
    *fate = FV_CHECK_NONE;
    errand job = {model, .fate = fate, options && options->precision == FV_PRECISION_F16};
    fv_arena arena = {0};
    fv_status status = picture ? make_picture(&arena, picture, &job.picture) : FV_OK;
    if (!status)
        status = fv_onnx_write(model, path, options,
                               picture || model->self_check ? check_written : NULL, &job, report);
    fv_arena_clear(&arena);
    return status;
}
