/* The recipes that have a name. */
#include "recipe/recipe.h"

#include "base/file.h"
#include "recipe/keys.h"

typedef struct preset {
    const char *name;
    const char *values[FV_KEY_COUNT];
} preset;

/* Ultralytics' generations differ only in what they give. */
#define ULTRALYTICS_INPUT                                                                          \
    [FV_KEY_SIZE] = "640", [FV_KEY_FIT] = "letterbox", [FV_KEY_FILTER] = "opencv-linear",          \
    [FV_KEY_COLOR] = "rgb", [FV_KEY_SCALE] = "1/255", [FV_KEY_MEAN] = "0", [FV_KEY_STD] = "1",     \
    [FV_KEY_PAD] = "114"

/* CenterTrack keeps what CenterNet has for COCO, on every data set. */
#define CENTERNET_PIXELS                                                                           \
    [FV_KEY_FILTER] = "opencv-linear", [FV_KEY_COLOR] = "bgr", [FV_KEY_SCALE] = "1/255",           \
    [FV_KEY_MEAN] = "0.408,0.447,0.470", [FV_KEY_STD] = "0.289,0.274,0.278"

static const preset presets[] = {
    {"imagenet",
     {
         [FV_KEY_SIZE] = "224",
         [FV_KEY_FIT] = "crop",
         [FV_KEY_RESIZE] = "256",
         [FV_KEY_FILTER] = "bilinear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1/255",
         [FV_KEY_MEAN] = FV_IMAGENET_MEAN,
         [FV_KEY_STD] = FV_IMAGENET_STD,
     }},
    {"pyarmnn",
     {
         [FV_KEY_SIZE] = "224",
         [FV_KEY_FIT] = "crop",
         [FV_KEY_RESIZE] = "256x256",
         [FV_KEY_FILTER] = "bilinear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1/255",
         [FV_KEY_MEAN] = FV_IMAGENET_MEAN,
         [FV_KEY_STD] = FV_IMAGENET_STD,
     }},
    {"inception",
     {
         [FV_KEY_SIZE] = "299",
         [FV_KEY_FIT] = "crop",
         [FV_KEY_RESIZE] = "342",
         [FV_KEY_FILTER] = "bilinear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1",
         [FV_KEY_MEAN] = "127.5",
         [FV_KEY_STD] = "127.5",
     }},
    {"yolov5", {ULTRALYTICS_INPUT, [FV_KEY_HEAD] = "yolov5"}},
    {"yolov8", {ULTRALYTICS_INPUT, [FV_KEY_HEAD] = "yolov8"}},
    {"yolo11", {ULTRALYTICS_INPUT, [FV_KEY_HEAD] = "yolov8"}},
    {"yolox",
     {
         [FV_KEY_SIZE] = "640",
         [FV_KEY_FIT] = "letterbox-top-left",
         [FV_KEY_FILTER] = "opencv-linear",
         [FV_KEY_COLOR] = "bgr",
         [FV_KEY_SCALE] = "1",
         [FV_KEY_MEAN] = "0",
         [FV_KEY_STD] = "1",
         [FV_KEY_PAD] = "114",
         [FV_KEY_HEAD] = "yolox",
     }},
    {"ssdlite",
     {
         [FV_KEY_SIZE] = "300",
         [FV_KEY_FIT] = "stretch",
         [FV_KEY_FILTER] = "opencv-linear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1",
         [FV_KEY_MEAN] = "127",
         [FV_KEY_STD] = "128",
         [FV_KEY_HEAD] = "ssd",
         [FV_KEY_PRIORS] = "ssdlite",
     }},
    {"ultraface",
     {
         [FV_KEY_SIZE] = "320x240",
         [FV_KEY_FIT] = "stretch",
         [FV_KEY_FILTER] = "opencv-linear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1",
         [FV_KEY_MEAN] = "127",
         [FV_KEY_STD] = "128",
         [FV_KEY_HEAD] = "ssd",
         [FV_KEY_CONFIDENCE] = "0.7",
         [FV_KEY_IOU] = "0.3",
         [FV_KEY_PRIORS] = "ultraface",
     }},
    {"detr",
     {
         [FV_KEY_SIZE] = "800",
         [FV_KEY_FIT] = "stretch",
         [FV_KEY_FILTER] = "bilinear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1/255",
         [FV_KEY_MEAN] = FV_IMAGENET_MEAN,
         [FV_KEY_STD] = FV_IMAGENET_STD,
         [FV_KEY_HEAD] = "detr",
     }},
    {"rt-detr",
     {
         [FV_KEY_SIZE] = "640",
         [FV_KEY_FIT] = "stretch",
         [FV_KEY_FILTER] = "bilinear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1/255",
         [FV_KEY_MEAN] = "0",
         [FV_KEY_STD] = "1",
         [FV_KEY_HEAD] = "detr",
     }},
    {"openvino-detection",
     {
         [FV_KEY_SIZE] = "300",
         [FV_KEY_FIT] = "stretch",
         [FV_KEY_FILTER] = "opencv-linear",
         [FV_KEY_COLOR] = "bgr",
         [FV_KEY_SCALE] = "1",
         [FV_KEY_MEAN] = "0",
         [FV_KEY_STD] = "1",
         [FV_KEY_HEAD] = "detections",
     }},
    {"tensorflow-detection",
     {
         [FV_KEY_SIZE] = "640",
         [FV_KEY_FIT] = "stretch",
         [FV_KEY_FILTER] = "opencv-linear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1",
         [FV_KEY_MEAN] = "127.5",
         [FV_KEY_STD] = "127.5",
         [FV_KEY_HEAD] = "detections",
     }},
    {"torchvision-detection",
     {
         [FV_KEY_SIZE] = "800",
         [FV_KEY_FIT] = "letterbox-top-left",
         [FV_KEY_FILTER] = "torch-bilinear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1/255",
         [FV_KEY_MEAN] = "0",
         [FV_KEY_STD] = "1",
         [FV_KEY_PAD] = "124,116,104",
         [FV_KEY_HEAD] = "detections",
     }},
    {"mmdetection",
     {
         [FV_KEY_SIZE] = "1344x800",
         [FV_KEY_FIT] = "letterbox-top-left",
         [FV_KEY_FILTER] = "opencv-linear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1/255",
         [FV_KEY_MEAN] = FV_IMAGENET_MEAN,
         [FV_KEY_STD] = FV_IMAGENET_STD,
         [FV_KEY_PAD] = "124,116,104",
         [FV_KEY_HEAD] = "detections",
     }},
    {"centernet",
     {
         [FV_KEY_SIZE] = "512",
         [FV_KEY_FIT] = "letterbox",
         CENTERNET_PIXELS,
         [FV_KEY_PAD] = "0",
         [FV_KEY_HEAD] = "centernet",
     }},
    {"centernet3d",
     {
         [FV_KEY_SIZE] = "1280x384",
         [FV_KEY_FIT] = "crop",
         [FV_KEY_FILTER] = "opencv-linear",
         [FV_KEY_COLOR] = "bgr",
         [FV_KEY_SCALE] = "1/255",
         [FV_KEY_MEAN] = FV_IMAGENET_MEAN,
         [FV_KEY_STD] = FV_IMAGENET_STD,
         [FV_KEY_HEAD] = "centernet3d",
     }},
    {"centertrack",
     {
         [FV_KEY_SIZE] = "960x544",
         [FV_KEY_FIT] = "letterbox",
         CENTERNET_PIXELS,
         [FV_KEY_PAD] = "0",
         [FV_KEY_HEAD] = "centertrack",
     }},
    {"centertrack3d",
     {
         [FV_KEY_SIZE] = "800x448",
         [FV_KEY_FIT] = "crop",
         CENTERNET_PIXELS,
         [FV_KEY_HEAD] = "centertrack",
     }},
    {"deeplab",
     {
         [FV_KEY_SIZE] = "513",
         [FV_KEY_FIT] = "stretch",
         [FV_KEY_FILTER] = "opencv-linear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1",
         [FV_KEY_MEAN] = "127.5",
         [FV_KEY_STD] = "127.5",
         [FV_KEY_HEAD] = "segment",
     }},
    {"shelfnet",
     {
         [FV_KEY_SIZE] = "1024",
         [FV_KEY_FIT] = "stretch",
         [FV_KEY_FILTER] = "opencv-linear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1/255",
         [FV_KEY_MEAN] = FV_IMAGENET_MEAN,
         [FV_KEY_STD] = FV_IMAGENET_STD,
         [FV_KEY_HEAD] = "segment",
     }},
    {"monodepth2",
     {
         [FV_KEY_SIZE] = "640x192",
         [FV_KEY_FIT] = "stretch",
         [FV_KEY_FILTER] = "lanczos",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1/255",
         [FV_KEY_MEAN] = "0",
         [FV_KEY_STD] = "1",
         [FV_KEY_HEAD] = "depth",
     }},
    {"mars",
     {
         [FV_KEY_SIZE] = "64x128",
         [FV_KEY_FIT] = "stretch",
         [FV_KEY_FILTER] = "opencv-linear",
         [FV_KEY_COLOR] = "bgr",
         [FV_KEY_SCALE] = "1",
         [FV_KEY_MEAN] = "0",
         [FV_KEY_STD] = "1",
         [FV_KEY_HEAD] = "embed",
     }},
    {"osnet",
     {
         [FV_KEY_SIZE] = "128x256",
         [FV_KEY_FIT] = "stretch",
         [FV_KEY_FILTER] = "opencv-linear",
         [FV_KEY_COLOR] = "rgb",
         [FV_KEY_SCALE] = "1/255",
         [FV_KEY_MEAN] = FV_IMAGENET_MEAN,
         [FV_KEY_STD] = FV_IMAGENET_STD,
         [FV_KEY_HEAD] = "embed",
     }},
};

const char *fv_preset_value(const char *name, fv_key key)
{
    for (size_t i = 0; i < FV_COUNT_OF(presets); i++)
        if (fv_is_word(name, presets[i].name))
            return presets[i].values[key];
    return NULL;
}

const char *fv_recipe_preset(size_t index)
{
    return index < FV_COUNT_OF(presets) ? presets[index].name : NULL;
}

static fv_status load_preset(fv_recipe *recipe, const preset *chosen)
{
    fv_phrase origin = {0};
    fv_phrase_append(&origin, "preset %s", chosen->name);
    fv_recipe loaded = {0};
    fv_status status = FV_OK;
    for (fv_key key = 0; key < FV_KEY_COUNT && !status; key++) {
        if (!chosen->values[key])
            continue;
        status = fv_recipe_set(&loaded, fv_recipe_key(key), chosen->values[key], origin.text);
        loaded.settings[key].from_preset = true;
    }
    if (!status)
        status = fv_recipe_merge(recipe, &loaded);
    fv_arena_clear(&loaded.arena);
    return status;
}

fv_status fv_recipe_load(fv_recipe *recipe, const char *preset_or_path)
{
    fv_phrase names[2] = {0}; /* one would not hold them all */
    for (size_t i = 0; i < FV_COUNT_OF(presets); i++) {
        if (fv_is_word(preset_or_path, presets[i].name))
            return load_preset(recipe, &presets[i]);
        fv_phrase_append(&names[2 * i / FV_COUNT_OF(presets)], "%s%s", i ? ", " : "",
                         presets[i].name);
    }
    if (fv_path_probe(preset_or_path) == FV_PATH_MISSING)
        return FV_FAIL(FV_ERROR_NOT_FOUND,
                       "%s: no such recipe file or preset; the presets are %s%s", preset_or_path,
                       names[0].text, names[1].text);
    return fv_recipe_read(recipe, preset_or_path);
}
