/* What the library knows of a recipe beyond the public API: its parsed values, and JSON in memory.
 */
#ifndef FV_RECIPE_RECIPE_H
#define FV_RECIPE_RECIPE_H

#include "base/text.h"
#include "fovea/recipe.h"

/* A key comes after those that it depends on: `resize` and `pad` after `size` and `fit`. */
typedef enum fv_key {
    FV_KEY_SIZE,
    FV_KEY_FIT,
    FV_KEY_RESIZE,
    FV_KEY_FILTER,
    FV_KEY_COLOR,
    FV_KEY_SCALE,
    FV_KEY_MEAN,
    FV_KEY_STD,
    FV_KEY_PAD,
    FV_KEY_LAYOUT,
    FV_KEY_EXIF,
    FV_KEY_HEAD,
    FV_KEY_OUTPUTS,
    FV_KEY_SCORES,
    FV_KEY_LABELS,
    FV_KEY_BACKGROUND,
    FV_KEY_CLASSES,
    FV_KEY_CONFIDENCE,
    FV_KEY_IOU,
    FV_KEY_NMS,
    FV_KEY_NMS_BETA,
    FV_KEY_AGNOSTIC,
    FV_KEY_MULTI_LABEL,
    FV_KEY_BOXES,
    FV_KEY_BOX_UNITS,
    FV_KEY_ANCHORS,
    FV_KEY_PRIORS,
    FV_KEY_CAMERA,
    FV_KEY_DEPTH,
    FV_KEY_DEPTH_RANGE,
    FV_KEY_NORMALIZE,
    FV_KEY_TILE,
    FV_KEY_OVERLAP,
    FV_KEY_COUNT
} fv_key;

/* The choices of `filter`, `color`, `layout` and `depth` are the public enumerations. */
typedef enum fv_fit {
    FV_FIT_STRETCH,
    FV_FIT_CROP,
    FV_FIT_LETTERBOX,
    FV_FIT_LETTERBOX_TOP_LEFT
} fv_fit;
typedef enum fv_exif_use { FV_EXIF_APPLY, FV_EXIF_IGNORE } fv_exif_use;
typedef enum fv_head_kind {
    FV_HEAD_CLASSIFY,
    FV_HEAD_DARKNET,
    FV_HEAD_YOLOV5,
    FV_HEAD_YOLOV8,
    FV_HEAD_YOLOX,
    FV_HEAD_SSD,
    FV_HEAD_DETR,
    FV_HEAD_DETECTIONS,
    FV_HEAD_CENTERTRACK,
    FV_HEAD_CENTERNET,
    FV_HEAD_CENTERNET3D,
    FV_HEAD_SEGMENT,
    FV_HEAD_DEPTH,
    FV_HEAD_EMBED,
    FV_HEAD_COUNT
} fv_head_kind;
typedef enum fv_switch { FV_NO, FV_YES } fv_switch;
typedef enum fv_background {
    FV_BACKGROUND_NONE,
    FV_BACKGROUND_FIRST,
    FV_BACKGROUND_LAST
} fv_background;
typedef enum fv_nms_kind { FV_NMS_GREEDY, FV_NMS_DIOU, FV_NMS_NONE } fv_nms_kind;
typedef enum fv_box_order {
    FV_BOXES_XYXY,
    FV_BOXES_YXYX,
    FV_BOXES_XYWH,
    FV_BOXES_CXCYWH
} fv_box_order;
typedef enum fv_box_units { FV_UNITS_PIXELS, FV_UNITS_FRACTIONS } fv_box_units;
typedef enum fv_score_kind { FV_SCORES_LOGITS, FV_SCORES_PROBABILITIES } fv_score_kind;

enum { FV_MAX_INPUT_SIDE = 16384 };

#define FV_IMAGENET_MEAN "0.485,0.456,0.406"
#define FV_IMAGENET_STD "0.229,0.224,0.225"
#define FV_IMAGENET_BGR_MEAN "0.406,0.456,0.485"
#define FV_IMAGENET_BGR_STD "0.225,0.224,0.229"

/* The origin of a value that nobody gave. */
#define FV_ORIGIN_GUESS "guess"

typedef struct fv_setting {
    const char *text; /* in its one standard spelling; NULL if the key is unset */
    const char *origin;
    bool from_preset;
    int choice;
    size_t count;      /* of the numbers that were given, or of labels */
    double numbers[3]; /* a single one is repeated; a size is width, height */
    const char *const *labels;
    size_t first_paragraph; /* the labels before their file's first blank line */
} fv_setting;

struct fv_recipe {
    fv_arena arena; /* holds all that the settings point to */
    fv_setting settings[FV_KEY_COUNT];
    size_t class_count; /* that its labels were matched to, background included; 0 if unknown */
};

static inline bool fv_recipe_has(const fv_recipe *recipe, fv_key key)
{
    return recipe->settings[key].text != NULL;
}

static inline bool fv_recipe_is(const fv_recipe *recipe, fv_key key, int choice)
{
    return fv_recipe_has(recipe, key) && recipe->settings[key].choice == choice;
}

static inline bool fv_fit_is_letterbox(int fit)
{
    return fit == FV_FIT_LETTERBOX || fit == FV_FIT_LETTERBOX_TOP_LEFT;
}

/* A key that is set, for messages: "size 224x224 (from preset imagenet)". */
fv_phrase fv_recipe_cite(const fv_recipe *recipe, fv_key key);

/* What a preset sets a key to, or NULL. */
const char *fv_preset_value(const char *name, fv_key key);

/* Sets every key that JSON text has. A failure changes nothing, and its message does not name the
 * origin. Labels must be in the text itself. */
fv_status fv_recipe_from_json(fv_recipe *recipe, const char *text, size_t size, const char *origin);

/* The keys that are set, labels included. The caller frees the text with fv_free. */
fv_status fv_recipe_to_json(const fv_recipe *recipe, char **text);

/* Sets every key that a JSON file has. Its labels may be in another file. */
fv_status fv_recipe_read(fv_recipe *recipe, const char *path);

#endif
