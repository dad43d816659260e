/* Making a set of boxes, and adding pictures, objects and detections to it. */
#include "tools/metrics/box_set.h"

#include "base/file.h"
#include "base/memory.h"

#include <string.h>

fv_status fv_box_set_read(const char *truth, const fv_box_set_options *options, fv_box_set **set)
{
    *set = NULL;
    fv_box_set *self = fv_allocate(1, sizeof *self);
    if (!self)
        return FV_ERROR_MEMORY;
    if (options)
        self->options = *options;
    self->path = fv_arena_string(&self->arena, truth);
    bool is_coco = fv_path_probe(truth) != FV_PATH_FOLDER &&
                   !fv_path_has_extension(truth, ".xml") && !fv_path_has_extension(truth, ".txt");
    fv_status status = FV_ERROR_MEMORY;
    if (self->path)
        status = is_coco ? fv_read_coco_truth(self) : fv_read_truth_folder(self);
    if (status)
        fv_box_set_free(self);
    else
        *set = self;
    return status;
}

void fv_box_set_free(fv_box_set *set)
{
    if (!set)
        return;
    fv_free(set->objects);
    fv_free(set->classes);
    fv_free(set->found);
    fv_arena_clear(&set->arena);
    fv_free(set);
}

fv_protocol fv_box_set_protocol(const fv_box_set *set)
{
    return set->kind;
}

const char *fv_box_set_file(const fv_box_set *set, size_t index)
{
    if (!index)
        return set->path;
    return index <= set->file_count ? set->files[index - 1] : NULL;
}

fv_status fv_box_set_add_picture(fv_box_set *set, fv_scene picture)
{
    fv_scene *pictures =
        fv_arena_extend(&set->arena, set->pictures, set->picture_count, sizeof *pictures);
    if (!pictures || !picture.id || !picture.name)
        return FV_ERROR_MEMORY;
    set->pictures = pictures;
    pictures[set->picture_count++] = picture;
    return FV_OK;
}

static fv_status check_room(size_t count)
{
    return count < FV_MAX_BOXES
               ? FV_OK
               : FV_FAIL(FV_ERROR_LIMIT, "the limit is %s boxes", fv_count_text(FV_MAX_BOXES).text);
}

fv_status fv_box_set_add_object(fv_box_set *set, const fv_object *object)
{
    FV_TRY(check_room(set->object_count));
    fv_object *objects =
        fv_grow(set->objects, &set->object_capacity, set->object_count + 1, sizeof *objects);
    if (!objects)
        return FV_ERROR_MEMORY;
    set->objects = objects;
    objects[set->object_count++] = *object;
    return FV_OK;
}

fv_status fv_box_set_add_found(fv_box_set *set, const fv_found *found, const char *label)
{
    FV_TRY(check_room(set->found_count));
    FV_TRY(fv_box_set_add_class(set, found->index, label));
    fv_found *all = fv_grow(set->found, &set->found_capacity, set->found_count + 1, sizeof *all);
    if (!all)
        return FV_ERROR_MEMORY;
    set->found = all;
    all[set->found_count++] = *found;
    return FV_OK;
}

fv_found fv_found_from(const fv_detection *detection, size_t picture)
{
    const fv_box *box = &detection->box;
    return (fv_found){{box->x0, box->y0, box->x1 - box->x0, box->y1 - box->y0},
                      detection->score,
                      (int64_t)detection->index,
                      picture};
}

void fv_scene_see(fv_scene *picture, double width, double height)
{
    picture->is_scored = true;
    if (!(width > 0 && height > 0))
        return;
    if (picture->width && picture->height && (picture->width != width || picture->height != height))
        fv_log(FV_LOG_WARNING, "%s: the picture is %.0fx%.0f, but its truth is for %.0fx%.0f%s",
               picture->name, width, height, picture->width, picture->height,
               picture->width == height && picture->height == width ? "; see --exif" : "");
    picture->width = width;
    picture->height = height;
}

fv_status fv_box_set_add(fv_box_set *set, size_t place, const fv_results *results)
{
    const fv_placement *size = &fv_results_item(results)->placement;
    fv_scene_see(&set->pictures[place], (double)size->picture_width, (double)size->picture_height);
    for (size_t i = 0; i < fv_results_count(results); i++) {
        const fv_detection *detection = fv_results_detection(results, i);
        fv_found found = fv_found_from(detection, place);
        FV_TRY(fv_box_set_add_found(set, &found, detection->label));
    }
    return FV_OK;
}

fv_status fv_box_set_pair(fv_box_set *set, const char *const *paths, size_t count, size_t *places)
{
    FV_TRY(fv_names_pair(&set->names, paths, count, places));
    FV_TRY(fv_names_report_unpaired(&set->names, set->path, places, count));
    /* Darknet's data sets leave out the files that would be empty. */
    bool is_background = set->kind == FV_PROTOCOL_DARKNET;
    fv_strays strays = {0};
    for (size_t i = 0; i < count; i++) {
        if (places[i] != FV_NO_PICTURE)
            continue;
        fv_strays_add(&strays, paths[i]);
        if (is_background) {
            const char *name = fv_arena_string(&set->arena, paths[i]);
            places[i] = set->picture_count;
            FV_TRY(fv_box_set_add_picture(set, (fv_scene){.id = name, .name = name}));
        }
    }
    fv_strays_report(strays, count,
                     is_background ? "pictures have no label file and count as showing nothing"
                                   : "pictures have no truth and are left out");
    return FV_OK;
}

fv_status fv_box_set_find_pictures(fv_box_set *set, const fv_sources *sources, size_t *places)
{
    size_t count = fv_sources_count(sources);
    const char **paths = fv_arena_allocate(&set->arena, count, sizeof *paths);
    if (!paths)
        return FV_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++)
        paths[i] = fv_sources_path(sources, i);
    return fv_box_set_pair(set, paths, count, places);
}

fv_status fv_box_set_finish(fv_box_set *set)
{
    FV_TRY(fv_box_set_map_classes(set));
    if (set->kind == FV_PROTOCOL_DARKNET)
        FV_TRY(fv_box_set_scale_truth(set));
    if (!set->found_count)
        fv_log(FV_LOG_WARNING, "there are no detections");
    fv_strays strays = {0};
    fv_phrase first;
    for (size_t i = 0; i < set->found_count; i++) {
        if (fv_category_of_class(set, set->found[i].index) != FV_NO_CATEGORY)
            continue;
        if (!strays.count)
            first = fv_numbered_name(set->found[i].index, NULL);
        fv_strays_add(&strays, first.text);
    }
    fv_strays_report(strays, set->found_count,
                     set->classes_are_ids
                         ? "detections have a category_id that the truth lacks and are left out "
                           "(if those are class indices, give --class-map order)"
                         : "detections are of classes without a category and are left out");
    return FV_OK;
}
