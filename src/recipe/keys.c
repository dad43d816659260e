/* The table of keys, and a parser for each kind of value. */
#include "recipe/keys.h"

#include "fovea/results.h"
#include "recipe/camera.h"
#include "recipe/labels.h"

#include <float.h>
#include <string.h>

enum { MAX_CHOICES = 16 };

typedef struct key_rule key_rule;

/* Returns false for a value that is not of the key's kind. */
typedef bool value_parser(const key_rule *rule, const char *text, fv_setting *setting,
                          fv_phrase *spelling);

struct key_rule {
    const char *name;
    value_parser *parse;
    const char *expected; /* for messages, where there are no choices to list */
    double low, high;     /* of each number */
    const char *choices[MAX_CHOICES];
};

/* Moves past spaces, and then past one of `marks` and the spaces after it, if it is there. */
static bool skip_mark(const char **cursor, const char *marks)
{
    *cursor += strspn(*cursor, " \t");
    if (!**cursor || !strchr(marks, **cursor))
        return false;
    *cursor += 1 + strspn(*cursor + 1, " \t");
    return true;
}

static bool is_within(const key_rule *rule, double number)
{
    return number >= rule->low && number <= rule->high;
}

static bool parse_choice(const key_rule *rule, const char *text, fv_setting *setting,
                         fv_phrase *spelling)
{
    for (int i = 0; i < MAX_CHOICES && rule->choices[i]; i++) {
        if (fv_is_word(text, rule->choices[i])) {
            setting->choice = i;
            fv_phrase_append(spelling, "%s", rule->choices[i]);
            return true;
        }
    }
    return false;
}

/* "N" or "WxH" */
static bool parse_sides(const key_rule *rule, const char *text, fv_setting *setting,
                        fv_phrase *spelling)
{
    do {
        double side;
        if (!fv_parse_real(&text, &side) || !is_within(rule, side) || side != (int)side)
            return false;
        fv_phrase_append(spelling, "%s%d", setting->count ? "x" : "", (int)side);
        setting->numbers[setting->count++] = side;
    } while (setting->count < 2 && skip_mark(&text, "xX"));
    return !*text;
}

/* "WxH", or "N" for a square */
static bool parse_size(const key_rule *rule, const char *text, fv_setting *setting,
                       fv_phrase *spelling)
{
    if (!parse_sides(rule, text, setting, spelling))
        return false;
    if (setting->count == 1)
        fv_phrase_append(spelling, "x%d", (int)setting->numbers[0]);
    return true;
}

/* Up to three numbers, perhaps in the brackets that they had in a script. */
static bool parse_numbers(const key_rule *rule, const char *text, fv_setting *setting,
                          fv_phrase *spelling)
{
    bool bracketed = skip_mark(&text, "[(");
    do {
        double number;
        if (!fv_parse_real(&text, &number) || !strchr(" \t,])", *text) || !is_within(rule, number))
            return false;
        fv_phrase_append(spelling, "%s%s", setting->count ? "," : "",
                         fv_float_text((float)number).text);
        setting->numbers[setting->count++] = number;
        skip_mark(&text, ",");
    } while (setting->count < 3 && *text && !strchr("])", *text));
    return skip_mark(&text, "])") == bracketed && !*text;
}

static bool parse_channels(const key_rule *rule, const char *text, fv_setting *setting,
                           fv_phrase *spelling)
{
    return parse_numbers(rule, text, setting, spelling) && setting->count != 2;
}

static bool parse_range(const key_rule *rule, const char *text, fv_setting *setting,
                        fv_phrase *spelling)
{
    return parse_numbers(rule, text, setting, spelling) && setting->count == 2 &&
           setting->numbers[0] < setting->numbers[1];
}

/* JSON spells these otherwise. */
static bool parse_switch(const key_rule *rule, const char *text, fv_setting *setting,
                         fv_phrase *spelling)
{
    const char *word = fv_is_word(text, "true") ? "yes" : fv_is_word(text, "false") ? "no" : text;
    return parse_choice(rule, word, setting, spelling);
}

/* For values that mean something only beside a model: the head reads them. */
static bool parse_text(const key_rule *rule, const char *text, fv_setting *setting,
                       fv_phrase *spelling)
{
    (void)rule, (void)spelling;
    setting->text = text;
    return *text && !text[fv_utf8_prefix(text, strlen(text))];
}

static bool parse_number(const key_rule *rule, const char *text, fv_setting *setting,
                         fv_phrase *spelling)
{
    return parse_numbers(rule, text, setting, spelling) && setting->count == 1;
}

/* A fraction keeps its form, since no short decimal is 1/255. */
static bool parse_fraction(const key_rule *rule, const char *text, fv_setting *setting,
                           fv_phrase *spelling)
{
    double above, below;
    if (!strchr(text, '/'))
        return parse_number(rule, text, setting, spelling);
    if (!fv_parse_real(&text, &above) || !skip_mark(&text, "/") || !fv_parse_real(&text, &below))
        return false;
    if (*text || !is_within(rule, above) || !is_within(rule, below))
        return false;
    fv_phrase_append(spelling, "%s/%s", fv_float_text((float)above).text,
                     fv_float_text((float)below).text);
    setting->numbers[setting->count++] = above / below;
    return is_within(rule, above / below);
}

static const key_rule rules[FV_KEY_COUNT] = {
    [FV_KEY_SIZE] = {"size", parse_size, "WxH or N, from 1 to 16384", 1, FV_MAX_INPUT_SIDE},
    [FV_KEY_FIT] = {"fit", parse_choice,
                    .choices = {[FV_FIT_STRETCH] = "stretch",
                                [FV_FIT_CROP] = "crop",
                                [FV_FIT_LETTERBOX] = "letterbox",
                                [FV_FIT_LETTERBOX_TOP_LEFT] = "letterbox-top-left"}},
    [FV_KEY_RESIZE] = {"resize", parse_sides, "a short side or WxH, from 1 to 16384", 1,
                       FV_MAX_INPUT_SIDE},
    [FV_KEY_FILTER] = {"filter", parse_choice,
                       .choices = {[FV_FILTER_BILINEAR] = "bilinear",
                                   [FV_FILTER_BICUBIC] = "bicubic",
                                   [FV_FILTER_LANCZOS] = "lanczos",
                                   [FV_FILTER_NEAREST] = "nearest",
                                   [FV_FILTER_OPENCV_LINEAR] = "opencv-linear",
                                   [FV_FILTER_OPENCV_AREA] = "opencv-area",
                                   [FV_FILTER_OPENCV_NEAREST] = "opencv-nearest",
                                   [FV_FILTER_TORCH_BILINEAR] = "torch-bilinear",
                                   [FV_FILTER_TORCH_BILINEAR_ALIGNED] = "torch-bilinear-aligned",
                                   [FV_FILTER_TORCH_BICUBIC] = "torch-bicubic",
                                   [FV_FILTER_TORCH_BICUBIC_ALIGNED] = "torch-bicubic-aligned",
                                   [FV_FILTER_TORCH_NEAREST] = "torch-nearest"}},
    [FV_KEY_COLOR] =
        {"color", parse_choice,
         .choices = {[FV_PIXEL_RGB] = "rgb", [FV_PIXEL_BGR] = "bgr", [FV_PIXEL_GRAY] = "gray"}},
    [FV_KEY_SCALE] = {"scale", parse_fraction, "a positive number or a fraction such as 1/255",
                      FLT_MIN, FLT_MAX},
    [FV_KEY_MEAN] = {"mean", parse_channels, "one number or three, such as 0.485,0.456,0.406",
                     -FLT_MAX, FLT_MAX},
    [FV_KEY_STD] = {"std", parse_channels,
                    "one positive number or three, such as 0.229,0.224,0.225", FLT_MIN, FLT_MAX},
    [FV_KEY_PAD] = {"pad", parse_channels, "one number or three, from 0 to 255", 0, 255},
    [FV_KEY_LAYOUT] = {"layout", parse_choice,
                       .choices = {[FV_PICTURE_NCHW] = "nchw", [FV_PICTURE_NHWC] = "nhwc"}},
    [FV_KEY_EXIF] = {"exif", parse_choice,
                     .choices = {[FV_EXIF_APPLY] = "apply", [FV_EXIF_IGNORE] = "ignore"}},
    [FV_KEY_HEAD] = {"head", parse_choice,
                     .choices = {[FV_HEAD_CLASSIFY] = "classify",
                                 [FV_HEAD_DARKNET] = "darknet",
                                 [FV_HEAD_YOLOV5] = "yolov5",
                                 [FV_HEAD_YOLOV8] = "yolov8",
                                 [FV_HEAD_YOLOX] = "yolox",
                                 [FV_HEAD_SSD] = "ssd",
                                 [FV_HEAD_DETR] = "detr",
                                 [FV_HEAD_DETECTIONS] = "detections",
                                 [FV_HEAD_CENTERTRACK] = "centertrack",
                                 [FV_HEAD_CENTERNET] = "centernet",
                                 [FV_HEAD_CENTERNET3D] = "centernet3d",
                                 [FV_HEAD_SEGMENT] = "segment",
                                 [FV_HEAD_DEPTH] = "depth",
                                 [FV_HEAD_EMBED] = "embed"}},
    [FV_KEY_OUTPUTS] = {"outputs", parse_text, "names of the model's outputs, by commas"},
    [FV_KEY_SCORES] =
        {"scores", parse_choice,
         .choices = {[FV_SCORES_LOGITS] = "logits", [FV_SCORES_PROBABILITIES] = "probabilities"}},
    [FV_KEY_LABELS] = {"labels"},
    [FV_KEY_BACKGROUND] = {"background", parse_choice,
                           .choices = {[FV_BACKGROUND_NONE] = "none",
                                       [FV_BACKGROUND_FIRST] = "first",
                                       [FV_BACKGROUND_LAST] = "last"}},
    [FV_KEY_CLASSES] = {"classes", parse_text, "labels or indices, by commas"},
    [FV_KEY_CONFIDENCE] = {"confidence", parse_number, "a number from 0 to 1", 0, 1},
    [FV_KEY_IOU] = {"iou", parse_number, "a number from 0 to 1", 0, 1},
    [FV_KEY_NMS] =
        {"nms", parse_choice,
         .choices = {[FV_NMS_GREEDY] = "greedy", [FV_NMS_DIOU] = "diou", [FV_NMS_NONE] = "none"}},
    [FV_KEY_NMS_BETA] = {"nms-beta", parse_number, "a number from 0 to 10", 0, 10},
    [FV_KEY_AGNOSTIC] = {"agnostic", parse_switch, .choices = {"no", "yes"}},
    [FV_KEY_MULTI_LABEL] = {"multi-label", parse_switch, .choices = {"no", "yes"}},
    [FV_KEY_BOXES] = {"boxes", parse_choice,
                      .choices = {[FV_BOXES_XYXY] = "xyxy",
                                  [FV_BOXES_YXYX] = "yxyx",
                                  [FV_BOXES_XYWH] = "xywh",
                                  [FV_BOXES_CXCYWH] = "cxcywh"}},
    [FV_KEY_BOX_UNITS] =
        {"box-units", parse_choice,
         .choices = {[FV_UNITS_PIXELS] = "pixels", [FV_UNITS_FRACTIONS] = "fractions"}},
    [FV_KEY_ANCHORS] = {"anchors", parse_text, "widths and heights"},
    [FV_KEY_PRIORS] = {"priors", parse_text, "a name or a description of prior boxes"},
    [FV_KEY_CAMERA] = {"camera"},
    [FV_KEY_DEPTH] = {"depth", parse_choice,
                      .choices = {[FV_DEPTH_INVERSE] = "inverse",
                                  [FV_DEPTH_RELATIVE] = "relative",
                                  [FV_DEPTH_METERS] = "meters"}},
    [FV_KEY_DEPTH_RANGE] = {"depth-range", parse_range,
                            "the nearest and the farthest depth, such as 0.1,100", FLT_MIN,
                            FLT_MAX},
    [FV_KEY_NORMALIZE] = {"normalize", parse_switch, .choices = {"no", "yes"}},
    [FV_KEY_TILE] = {"tile", parse_size, "WxH or N, from 16 to 16384", 16, FV_MAX_INPUT_SIDE},
    [FV_KEY_OVERLAP] = {"overlap", parse_number, "a number from 0 to 0.9", 0, 0.9},
};

const char *fv_recipe_key(size_t index)
{
    return index < FV_KEY_COUNT ? rules[index].name : NULL;
}

fv_key fv_key_from_name(const char *name)
{
    fv_key key = 0;
    while (key < FV_KEY_COUNT && !fv_is_word(name, rules[key].name))
        key++;
    return key;
}

fv_status fv_key_find(const char *name, fv_key *key)
{
    *key = fv_key_from_name(name);
    if (*key < FV_KEY_COUNT)
        return FV_OK;
    /* They are too many for one phrase. */
    fv_phrase before = {0}, after = {0};
    for (size_t i = 0; i < FV_KEY_COUNT; i++)
        fv_phrase_append(i < FV_KEY_CONFIDENCE ? &before : &after, "%s%s", i ? ", " : "",
                         rules[i].name);
    return FV_FAIL(FV_ERROR_ARGUMENT, "a recipe has no key '%s'; its keys are %s%s", name,
                   before.text, after.text);
}

bool fv_key_is_numeric(fv_key key)
{
    value_parser *parse = rules[key].parse;
    return parse == parse_channels || parse == parse_number || parse == parse_range;
}

const char *fv_key_choice(fv_key key, int choice)
{
    return rules[key].choices[choice];
}

static fv_status refuse_value(const key_rule *rule, const char *text)
{
    fv_phrase choices = {0};
    for (int i = 0; i < MAX_CHOICES && rule->choices[i]; i++) {
        bool last = i + 1 == MAX_CHOICES || !rule->choices[i + 1];
        fv_phrase_append(&choices, "%s%s", !i ? "" : last ? " or " : ", ", rule->choices[i]);
    }
    return FV_FAIL(FV_ERROR_ARGUMENT, "%s: expected %s, found '%s'", rule->name,
                   rule->expected ? rule->expected : choices.text, text);
}

fv_status fv_setting_parse(fv_arena *arena, fv_key key, const char *text, fv_setting *setting)
{
    *setting = (fv_setting){0};
    if (key == FV_KEY_LABELS)
        return fv_labels_read(arena, text, setting);
    if (key == FV_KEY_CAMERA)
        return fv_camera_parse(arena, text, setting);
    return fv_setting_parse_value(arena, key, text, setting);
}

fv_status fv_setting_parse_value(fv_arena *arena, fv_key key, const char *text, fv_setting *setting)
{
    *setting = (fv_setting){0};
    char *copy = fv_arena_string(arena, text);
    if (!copy)
        return FV_ERROR_MEMORY;
    fv_phrase spelling = {0};
    if (!rules[key].parse(&rules[key], fv_text_trim(copy), setting, &spelling))
        return refuse_value(&rules[key], text);
    if (setting->count == 1)
        setting->numbers[1] = setting->numbers[2] = setting->numbers[0];
    if (!setting->text)
        setting->text = fv_arena_string(arena, spelling.text);
    return setting->text ? FV_OK : FV_ERROR_MEMORY;
}
