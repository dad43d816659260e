/* For FOVEA_ENGINE_ONLY: what would need a library is refused. */
#include "backend/weight_files.h"
#include "base/memory.h"
#include "image/codec.h"
#include "image/jpeg.h"
#include "recipe/calibration.h"
#include "recipe/list.h"
#include "vision/boxes/priors.h"

/* These have the parameters of the real ones, and no use for them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static fv_status refuse(const char *library)
{
    return FV_FAIL(FV_ERROR_UNSUPPORTED, "this build has no %s", library);
}

/* As with any cache that cannot be written, the engine warns and goes on without it. */
char *fv_weight_file_path(const fv_weight_store *store, const fv_weight_key *key)
{
    return fv_string_copy(store->folder);
}

bool fv_weight_file_map(const fv_weight_store *store, const char *path, size_t size,
                        fv_mapping *mapping)
{
    return false;
}

fv_status fv_weight_file_write(const fv_weight_store *store, const char *path, fv_bytes packed)
{
    return refuse("xxHash");
}

/* Every file then goes to its decoder, and is refused there. */
bool fv_is_jpeg(fv_bytes file)
{
    return false;
}

fv_status fv_jpeg_open(fv_arena *arena, fv_bytes file, bool apply_orientation,
                       fv_jpeg_header *header, fv_jpeg **reader)
{
    return refuse("libjpeg");
}

fv_status fv_jpeg_stream(fv_jpeg *reader, int64_t reduction, fv_rectangle region,
                         fv_stream **stream)
{
    return refuse("libjpeg");
}

fv_status fv_jpeg_finish(fv_jpeg *reader)
{
    return refuse("libjpeg");
}

fv_status fv_jpeg_decode(fv_decoding *decoding)
{
    return refuse("libjpeg");
}

fv_status fv_png_decode(fv_decoding *decoding)
{
    return refuse("libpng");
}

fv_status fv_exif_orientation(fv_bytes tiff, int *orientation)
{
    return refuse("libexif");
}

fv_status fv_calibration_read(fv_arena *arena, const char *path, fv_calibration *calibration)
{
    return refuse("libyaml or expat");
}

fv_status fv_list_split(fv_arena *arena, const char *text, fv_name_list *list)
{
    return refuse("jansson");
}

fv_status fv_recipe_list(fv_arena *arena, const fv_recipe *recipe, fv_key key, fv_name_list *list)
{
    return refuse("jansson");
}

fv_status fv_priors_make(fv_arena *arena, const char *text, fv_size size, fv_priors *priors)
{
    return refuse("jansson");
}

const char *fv_priors_with(int64_t count, fv_size size)
{
    return NULL;
}

/* NOLINTEND(misc-unused-parameters) */
