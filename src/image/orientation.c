/* Turning a picture upright, by its EXIF orientation. */
#include "image/orientation.h"

#include "base/checked.h"
#include "image/codec.h"

static const fv_walk walks[] = {
    [2] = {.from_right = true},
    [3] = {.from_right = true, .from_bottom = true},
    [4] = {.from_bottom = true},
    [5] = {.by_columns = true},
    [6] = {.by_columns = true, .from_bottom = true},
    [7] = {.by_columns = true, .from_right = true, .from_bottom = true},
    [8] = {.by_columns = true, .from_right = true},
};

fv_walk fv_orientation_walk(int orientation)
{
    return walks[orientation > 0 && orientation < (int)FV_COUNT_OF(walks) ? orientation : 0];
}

fv_raster fv_raster_turn(fv_raster stored, fv_walk way)
{
    fv_size size = stored.form.size;
    ptrdiff_t across = way.from_right ? -stored.x_step : stored.x_step;
    ptrdiff_t down = way.from_bottom ? -stored.y_step : stored.y_step;
    fv_raster upright =
        fv_raster_crop(stored, (fv_rectangle){way.from_right ? size.width - 1 : 0,
                                              way.from_bottom ? size.height - 1 : 0});
    upright.form.size = way.by_columns ? (fv_size){size.height, size.width} : size;
    upright.x_step = way.by_columns ? down : across;
    upright.y_step = way.by_columns ? across : down;
    return upright;
}

fv_rectangle fv_region_as_stored(fv_rectangle upright, fv_size stored, fv_walk way)
{
    fv_rectangle region = upright;
    if (way.by_columns)
        region = (fv_rectangle){upright.y, upright.x, upright.height, upright.width};
    if (way.from_right)
        region.x = stored.width - region.x - region.width;
    if (way.from_bottom)
        region.y = stored.height - region.y - region.height;
    return region;
}

static void copy_dense(fv_raster source, bool by_columns, uint8_t *target)
{
    /* Strips keep the stored rows that a walk by columns crosses in the cache. */
    enum { STRIP = 64 };
    int64_t width = source.form.size.width, strip = by_columns ? STRIP : width;
    size_t bytes = fv_form_pixel_bytes(&source.form);
    for (int64_t left = 0; left < width; left += strip)
        for (int64_t y = 0; y < source.form.size.height; y++)
            for (int64_t x = left; x < fv_min(left + strip, width); x++)
                fv_pixel_copy(target + (size_t)(y * width + x) * bytes,
                              source.corner + (y * source.y_step + x * source.x_step), bytes);
}

fv_status fv_image_orient(int orientation, fv_image **image)
{
    fv_walk way = fv_orientation_walk(orientation);
    if (!fv_walk_turns(way))
        return FV_OK;
    fv_raster turned = fv_raster_turn(fv_raster_of_image(*image), way);
    fv_image *upright;
    FV_TRY(fv_image_create(turned.form.format, (size_t)turned.form.size.width,
                           (size_t)turned.form.size.height, &upright));
    copy_dense(turned, way.by_columns, upright->owned);
    fv_image_free(*image);
    *image = upright;
    return FV_OK;
}
