/* Finds the camera among a calibration's entries, checks it and spells it as numbers. */
#include "recipe/camera.h"

#include "recipe/calibration.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MAX_SIDE = 1 << 20 };

/* Each list is in order of preference. In OpenCV's stereo files, P2 is the right-hand camera. */
static const char *const kitti_names[] = {"prect02", "p2", NULL};
static const char *const matrix_names[] = {"cameramatrix",
                                           "cameraintrinsic",
                                           "intrinsicmatrix",
                                           "intrinsics",
                                           "k",
                                           "mtx",
                                           "projectionmatrix",
                                           "p",
                                           NULL};
static const char *const distortion_names[] = {
    "distortioncoefficients", "distcoeffs", "distcoeff", "distortion", "dist", "d", NULL};
static const char *const size_names[] = {"srect02", "imagesize", "resolution", NULL};
static const char *const width_names[] = {"imagewidth", "width", NULL};
static const char *const height_names[] = {"imageheight", "height", NULL};

/* Programs spell one name as camera_matrix, cameraMatrix and Camera_Matrix. */
static const fv_entry *find(const fv_calibration *file, const char *const *names)
{
    for (; *names; names++)
        for (size_t i = 0; i < file->count; i++) {
            const fv_entry *entry = &file->entries[i];
            if ((entry->count || entry->flaw) && fv_is_same_name(entry->name, *names))
                return entry;
        }
    return NULL;
}

static bool is_matrix(const fv_entry *entry)
{
    return !entry->flaw && (entry->count == 9 || entry->count == 12);
}

static fv_status set_matrix(fv_camera *camera, const fv_entry *entry)
{
    if (entry->flaw)
        return FV_FAIL(FV_ERROR_FORMAT, "expected a number, found '%.24s'", entry->flaw);
    if (!is_matrix(entry))
        return FV_FAIL(FV_ERROR_FORMAT,
                       "expected the 9 or 12 numbers of a 3x3 or 3x4 matrix, found %zu%s",
                       entry->count, entry->count > 12 ? "; decimals need a point" : "");
    size_t columns = entry->count / 3;
    const double *top = entry->numbers, *middle = top + columns, *bottom = middle + columns;
    if (middle[0] != 0 || bottom[0] != 0 || bottom[1] != 0 || bottom[2] != 1 || top[0] < FLT_MIN ||
        middle[1] < FLT_MIN)
        return FV_FAIL(FV_ERROR_FORMAT,
                       "expected rows that begin fx, s, cx; 0, fy, cy; 0, 0, 1, with positive fx "
                       "and fy%s",
                       top[2] == 0 && bottom[0] != 0 ? "; this matrix seems transposed" : "");
    for (size_t i = 0; i < entry->count; i++) {
        if (fabs(entry->numbers[i]) > FLT_MAX)
            return FV_FAIL(FV_ERROR_FORMAT, "number %zu is too large", i + 1);
        camera->matrix[i / columns][i % columns] = entry->numbers[i];
    }
    return FV_OK;
}

static bool set_size(fv_camera *camera, double width, double height)
{
    if (fmin(width, height) < 1 || fmax(width, height) > MAX_SIDE || width != floor(width) ||
        height != floor(height))
        return false;
    camera->width = (size_t)width;
    camera->height = (size_t)height;
    return true;
}

bool fv_camera_is_numbers(const char *text)
{
    fv_entry entry = {0};
    const char *rest = fv_entry_add_numbers(&entry, text);
    /* "2011 09 26/calib.txt" is a file, and "700,0,600,O,..." is a slip of the finger. */
    return entry.count && (!*rest || *rest == '@' || (strchr(text, ',') && !strchr(text, '/')));
}

fv_status fv_camera_from_numbers(const char *text, fv_camera *camera)
{
    *camera = (fv_camera){0};
    fv_entry entry = {0};
    const char *rest = fv_entry_add_numbers(&entry, text);
    entry.flaw = *rest && *rest != '@' ? rest : NULL;
    FV_TRY(set_matrix(camera, &entry));
    if (!*rest)
        return FV_OK;
    const char *cursor = rest + 1;
    int64_t width, height;
    if (!fv_parse_integer(&cursor, &width) || (*cursor++ | ' ') != 'x' ||
        !fv_parse_integer(&cursor, &height) || cursor[strspn(cursor, " \t")] ||
        !set_size(camera, (double)width, (double)height))
        return FV_FAIL(FV_ERROR_FORMAT, "expected a size such as @1242x375, found '%s'", rest);
    return FV_OK;
}

/* For a file that has no name that we know. */
static fv_status find_only_matrix(const fv_calibration *file, const fv_entry **matrix)
{
    fv_phrase names = {0};
    size_t count = 0;
    const fv_entry *unnamed = file->entries;
    for (size_t i = 0; i < file->count; i++) {
        const fv_entry *entry = &file->entries[i];
        if (!*entry->name && !unnamed->count)
            unnamed = entry;
        if (!is_matrix(entry))
            continue;
        *matrix = entry;
        fv_phrase_append(&names, "%s%s", count++ ? ", " : "", entry->name);
    }
    if (count > 1)
        return FV_FAIL(FV_ERROR_FORMAT,
                       "cannot tell which of %s is the camera; call it camera_matrix", names.text);
    if (!count && !unnamed->count)
        return FV_FAIL(FV_ERROR_FORMAT,
                       "found no camera: expected OpenCV's camera_matrix, KITTI's P2 or "
                       "P_rect_02, or 9 or 12 numbers");
    if (!count)
        *matrix = unnamed; /* for the message on what is wrong with it */
    return FV_OK;
}

static fv_status refuse_rivals(const fv_calibration *file, const fv_entry *matrix)
{
    for (const fv_entry *other = matrix + 1; other < file->entries + file->count; other++) {
        if (strcmp(other->name, matrix->name) != 0)
            continue;
        for (size_t i = 0; i < FV_ENTRY_NUMBERS; i++)
            if (other->numbers[i] != matrix->numbers[i])
                return FV_FAIL(FV_ERROR_FORMAT, "line %zu has another; keep one camera in the file",
                               other->line);
    }
    return FV_OK;
}

static fv_status read_size(const fv_calibration *file, fv_camera *camera)
{
    const fv_entry *size = find(file, size_names);
    const fv_entry *width = find(file, width_names), *height = find(file, height_names);
    bool valid = true;
    if (size && size->count == 2)
        valid = set_size(camera, size->numbers[0], size->numbers[1]);
    else if (width && height)
        valid = set_size(camera, (size = width)->numbers[0], height->numbers[0]);
    if (!valid)
        return FV_FAIL(FV_ERROR_FORMAT, "line %zu: expected the pictures' size in whole pixels",
                       size->line);
    return FV_OK;
}

static bool is_distorted(const fv_calibration *file)
{
    const fv_entry *lens = find(file, distortion_names);
    for (size_t i = 0; lens && i < FV_ENTRY_NUMBERS; i++)
        if (lens->numbers[i] != 0)
            return true;
    return false;
}

static fv_status choose_camera(const fv_calibration *file, const char *path, fv_camera *camera)
{
    const fv_entry *matrix = file->is_plain ? find(file, kitti_names) : NULL;
    if (!matrix || matrix->count == 1) /* p2 is also a coefficient of a lens */
        matrix = find(file, matrix_names);
    bool guessed = !matrix;
    if (guessed)
        FV_TRY(find_only_matrix(file, &matrix));
    fv_status status = set_matrix(camera, matrix);
    if (!status)
        status = refuse_rivals(file, matrix);
    if (status) {
        fv_error_prefix("line %zu%s%s", matrix->line, *matrix->name ? ", " : "", matrix->name);
        return status;
    }
    FV_TRY(read_size(file, camera));
    if (guessed && *matrix->name)
        fv_log(FV_LOG_NOTE, "%s: took %s for the camera", path, matrix->name);
    if (is_distorted(file))
        fv_log(FV_LOG_WARNING,
               "%s: the lens's distortion is not applied; undistort the pictures first", path);
    return FV_OK;
}

static fv_status read_camera(const char *path, fv_camera *camera)
{
    fv_arena scratch = {0};
    fv_calibration file;
    fv_status status = fv_calibration_read(&scratch, path, &file);
    if (!status) {
        status = choose_camera(&file, path, camera);
        if (status)
            fv_error_prefix("%s", path);
    }
    fv_arena_clear(&scratch);
    return status;
}

static const char *spell(fv_arena *arena, const fv_camera *camera)
{
    fv_phrase rows[3] = {0}, size = {0};
    for (size_t row = 0; row < 3; row++)
        for (size_t column = 0; column < 4; column++)
            fv_phrase_append(&rows[row], "%s%s", row || column ? "," : "",
                             fv_float_text((float)camera->matrix[row][column]).text);
    if (camera->width)
        fv_phrase_append(&size, "@%zux%zu", camera->width, camera->height);
    return fv_arena_format(arena, "%s%s%s%s", rows[0].text, rows[1].text, rows[2].text, size.text);
}

fv_status fv_camera_parse(fv_arena *arena, const char *text, fv_setting *setting)
{
    fv_camera camera = {0};
    if (!fv_camera_is_numbers(text))
        FV_TRY(read_camera(text, &camera));
    else if (fv_camera_from_numbers(text, &camera))
        return FV_FAIL(FV_ERROR_ARGUMENT, "camera: %s", fv_last_error());
    setting->text = spell(arena, &camera);
    return setting->text ? FV_OK : FV_ERROR_MEMORY;
}

fv_status fv_camera_resize(fv_camera *camera, size_t width, size_t height)
{
    if (!camera->width)
        return FV_OK;
    double across = (double)width / (double)camera->width;
    double down = (double)height / (double)camera->height;
    /* Sizes are rounded, and to even numbers for video. */
    const double tolerance = 0.01;
    if (fabs(across / down - 1) > tolerance)
        return FV_FAIL(FV_ERROR_SHAPE,
                       "the camera was calibrated on %zux%zu pixels, and %zux%zu may be cropped or "
                       "stretched from that; give the matrix for this size",
                       camera->width, camera->height, width, height);
    for (size_t column = 0; column < 4; column++) {
        camera->matrix[0][column] *= across;
        camera->matrix[1][column] *= down;
    }
    camera->width = width;
    camera->height = height;
    return FV_OK;
}
