/* Reading PASCAL VOC's annotations: an XML file for each picture, with classes by name. */
#include "base/file.h"
#include "base/xml.h"
#include "recipe/labels.h"
#include "tools/metrics/box_set.h"

#include <stdlib.h>
#include <string.h>

typedef struct reader {
    fv_box_set *set;
    fv_arena scratch;          /* one file's tree */
    const char **object_names; /* the class of each object */
    fv_map known;              /* gives each name's one copy */
    const char **names;
} reader;

static bool read_number(const fv_xml *parent, const char *name, double *number)
{
    const fv_xml *element = fv_xml_child(parent, name);
    const char *cursor = element ? element->text : "";
    return fv_parse_real(&cursor, number) && !cursor[strspn(cursor, " \t\r\n")];
}

static fv_status keep_name(reader *self, const char *name)
{
    fv_box_set *set = self->set;
    const char *copy = fv_map_get(&self->known, name);
    if (!copy) {
        size_t count = self->known.count;
        char *added = fv_arena_string(&set->arena, name);
        self->names = fv_arena_extend(&set->arena, self->names, count, sizeof *self->names);
        if (!added || !self->names)
            return FV_ERROR_MEMORY;
        FV_TRY(fv_map_put(&self->known, &set->arena, added, added));
        copy = self->names[count] = added;
    }
    self->object_names =
        fv_arena_extend(&set->arena, self->object_names, set->object_count, sizeof copy);
    if (!self->object_names)
        return FV_ERROR_MEMORY;
    self->object_names[set->object_count] = copy;
    return FV_OK;
}

static fv_status read_object(reader *self, const fv_xml *element, size_t picture)
{
    const fv_xml *box = fv_xml_child(element, "bndbox"), *label = fv_xml_child(element, "name");
    const fv_xml *mark = fv_xml_child(element, "difficult");
    char *name = fv_arena_string(&self->scratch, label ? label->text : "");
    if (!name)
        return FV_ERROR_MEMORY;
    name = fv_text_trim(name);
    double left, top, right, bottom, difficult = 0;
    if (!*name || !read_number(box, "xmin", &left) || !read_number(box, "ymin", &top) ||
        !read_number(box, "xmax", &right) || !read_number(box, "ymax", &bottom))
        return FV_FAIL(
            FV_ERROR_FORMAT,
            "line %zu: an object needs a name, and a bndbox with the numbers xmin, ymin, "
            "xmax and ymax",
            element->line);
    if (right < left || bottom < top)
        return FV_FAIL(FV_ERROR_FORMAT, "line %zu: the box ends before it begins", element->line);
    if (mark && !read_number(element, "difficult", &difficult))
        difficult = strcasestr(mark->text, "true") != NULL;
    FV_TRY(keep_name(self, name));
    return fv_box_set_add_object(self->set, &(fv_object){{left, top, right - left, bottom - top},
                                                         (right - left) * (bottom - top),
                                                         picture,
                                                         .is_difficult = difficult != 0});
}

static fv_status read_annotation(reader *self, const fv_mapping *file, size_t place)
{
    const fv_xml *root = NULL;
    FV_TRY(fv_xml_parse(&self->scratch, file->data, file->size, &root));
    if (strcmp(root->name, "annotation"))
        return FV_FAIL(FV_ERROR_FORMAT, "expected VOC's <annotation>, found <%s>", root->name);
    fv_scene *picture = &self->set->pictures[place];
    const fv_xml *size = fv_xml_child(root, "size");
    if (!read_number(size, "width", &picture->width) ||
        !read_number(size, "height", &picture->height))
        picture->width = picture->height = 0;
    for (const fv_xml *object = fv_xml_child(root, "object"); object; object = fv_xml_next(object))
        FV_TRY(read_object(self, object, place));
    return FV_OK;
}

static fv_status read_file(reader *self, size_t place)
{
    const char *path = self->set->files[place];
    fv_mapping file;
    FV_TRY(fv_file_map(path, &file));
    fv_status status = read_annotation(self, &file, place);
    if (status)
        fv_error_prefix("%s", path);
    fv_file_unmap(&file);
    fv_arena_clear(&self->scratch);
    return status;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* A part of VOC's own data keeps VOC's numbers, whichever classes it happens to show. */
static fv_status number_names(reader *self)
{
    fv_setting voc;
    FV_TRY(fv_labels_built_in(&self->set->arena, "voc", &voc));
    const char *const *names = voc.labels + 1; /* after the background */
    size_t count = voc.count - 1, shared = 0;
    for (size_t i = 0; i < count; i++)
        shared += fv_map_get(&self->known, names[i]) != NULL;
    if (shared < self->known.count) {
        count = self->known.count;
        qsort(self->names, count, sizeof *self->names, compare_names);
        names = self->names;
    }
    for (size_t i = 0; i < count; i++)
        FV_TRY(fv_box_set_add_category(self->set, (int64_t)i + 1, names[i]));
    return FV_OK;
}

fv_status fv_read_voc_truth(fv_box_set *set)
{
    set->kind = FV_PROTOCOL_VOC;
    reader self = {set};
    for (size_t i = 0; i < set->file_count; i++)
        FV_TRY(read_file(&self, i));
    const char *labels = set->options.truth_labels;
    FV_TRY(labels ? fv_box_set_read_categories(set, labels, 1) : number_names(&self));
    for (size_t i = 0; self.object_names && i < set->object_count; i++) {
        fv_object *object = &set->objects[i];
        object->category = fv_category_with_name(set, self.object_names[i]);
        if (object->category == FV_NO_CATEGORY)
            return FV_FAIL(FV_ERROR_FORMAT, "%s: the class \"%s\" is not one of the truth's labels",
                           set->files[object->picture], self.object_names[i]);
    }
    return FV_OK;
}
