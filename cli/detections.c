/* Detections as JSON and as text. */
#include "detections.h"

#include <stdio.h>

static json_t *box3d_to_json(const fv_box3d *box)
{
    json_t *corners = json_array();
    for (size_t i = 0; i < COUNT_OF(box->corners); i++)
        json_array_append_new(corners, floats_to_json(box->corners[i], 2));
    return json_pack("{so so so so so so}", "center", floats_to_json(box->center, 3), "height",
                     number_to_json(box->height), "width", number_to_json(box->width), "length",
                     number_to_json(box->length), "yaw", number_to_json(box->yaw), "corners",
                     corners);
}

json_t *detection_to_json(const fv_detection *found)
{
    const float box[] = {found->box.x0, found->box.y0, found->box.x1, found->box.y1};
    json_t *entry = json_pack("{so so so so}", "box", floats_to_json(box, COUNT_OF(box)), "index",
                              count_to_json(found->index), "label", text_to_json(found->label),
                              "score", number_to_json(found->score));
    if (found->box3d)
        json_object_set_new(entry, "box3d", box3d_to_json(found->box3d));
    if (found->displacement)
        json_object_set_new(entry, "displacement", floats_to_json(found->displacement, 2));
    return entry;
}

/* The label comes after the numbers, so that they stay in columns in any script. */
void print_detection(const fv_detection *found)
{
    const fv_box *box = &found->box;
    printf("  %.4f  %5.0f %5.0f %5.0f %5.0f", found->score, box->x0, box->y0, box->x1, box->y1);
    if (found->label)
        printf("  %s", printable(found->label).text);
    const fv_box3d *solid = found->box3d;
    if (solid)
        printf("  at %.1f %.1f %.1f m, %.1f long, %.1f wide, %.1f high, yaw %.2f", solid->center[0],
               solid->center[1], solid->center[2], solid->length, solid->width, solid->height,
               solid->yaw);
    putchar('\n');
}
