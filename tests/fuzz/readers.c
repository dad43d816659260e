/* The targets for files other than models. Each also uses what it has read. */
#include "base/error.h"
#include "folder.h"
#include "fovea/tools/metrics.h"
#include "fovea/tools/mot.h"
#include "fovea/tools/track_scores.h"
#include "target.h"

enum { MOST_PIXELS = 1 << 16 };

static fv_image_options picture_options(void)
{
    fv_image_options options;
    fv_image_options_init(&options, sizeof options);
    options.max_pixels = MOST_PIXELS;
    return options;
}

static void run_npy(const char *const *paths)
{
    fv_tensor *tensor = NULL;
    if (fuzz_accepts(fv_tensor_read_npy(paths[0], &tensor)))
        fuzz_touch_tensor(tensor);
    fv_tensor_free(tensor);
}

static void prepare_picture(const fv_recipe *recipe)
{
    fv_image *picture = fuzz_picture();
    fv_pipeline *pipeline = NULL;
    fv_tensor *tensor = NULL;
    if (!fv_pipeline_from_recipe(recipe, NULL, &pipeline) &&
        !fv_pipeline_run(pipeline, picture, &tensor, NULL))
        fuzz_touch_tensor(tensor);
    fv_tensor_free(tensor);
    fv_pipeline_free(pipeline);
    fv_image_free(picture);
}

/* A recipe that was read can be saved, and what is saved can be read. */
static void save_and_load(const fv_recipe *recipe)
{
    const char *path = fuzz_folder_path("saved.json");
    fv_recipe *copy = NULL;
    fuzz_require(!fv_recipe_write(recipe, path) && !fv_recipe_create(&copy) &&
                     !fv_recipe_load(copy, path) &&
                     fv_recipe_label_count(copy) == fv_recipe_label_count(recipe),
                 "a saved recipe reads back");
    fv_recipe_free(copy);
}

/* Reads the file as the value of `key`, or as a whole recipe if that is NULL. */
static void read_into_recipe(const char *key, const char *path)
{
    fv_recipe *recipe = NULL;
    if (!fv_recipe_create(&recipe) &&
        fuzz_accepts(key ? fv_recipe_set(recipe, key, path, NULL) : fv_recipe_load(recipe, path))) {
        save_and_load(recipe);
        if (!key)
            prepare_picture(recipe);
    }
    fv_recipe_free(recipe);
}

static void run_recipe(const char *const *paths)
{
    read_into_recipe(NULL, paths[0]);
}

static void run_labels(const char *const *paths)
{
    read_into_recipe("labels", paths[0]);
}

static void run_calibration(const char *const *paths)
{
    read_into_recipe("camera", paths[0]);
}

static void run_mot(const char *const *paths)
{
    fv_mot_file *file = NULL;
    if (fuzz_accepts(fv_mot_file_read(paths[0], &file)))
        for (const fv_mot_row *row = file->rows; row != file->rows + file->count; row++)
            fuzz_touch(row->features, file->feature_length * sizeof *row->features);
    fv_mot_file_free(file);

    fv_track_scores *scores = NULL;
    fuzz_accepts(fv_track_scores_measure(fuzz_folder(), paths[1] ? paths[1] : paths[0],
                                         FV_RULES_OF_TRUTH, NULL, NULL, &scores));
    fv_track_scores_free(scores);
}

static void score_boxes(const char *truth, const char *results)
{
    fv_box_set *set = NULL;
    if (fuzz_accepts(fv_box_set_read(truth, NULL, &set)) && results &&
        !fv_box_set_read_results(set, results) && !fv_box_set_finish(set)) {
        fv_scoring scoring = {fv_box_set_protocol(set), 101, 0.5, 0.25};
        fv_box_scores scores;
        if (!fv_box_set_score(set, &scoring, &scores))
            for (size_t i = 0; i < scores.category_count; i++)
                fuzz_touch_text(scores.categories[i].name);
    }
    fv_box_set_free(set);
}

static void run_coco(const char *const *paths)
{
    score_boxes(paths[0], paths[1]);
}

static void run_box_folder(const char *const *paths)
{
    score_boxes(fuzz_folder(), paths[0]);
}

static void run_tracker(const char *const *paths)
{
    static const fv_box boxes[] = {{10, 20, 50, 120}, {200, 40, 260, 170}};
    static const float features[] = {1, 0, 0.6F, 0.8F};
    fv_sightings sightings;
    fv_sightings_init(&sightings, sizeof sightings);
    sightings.count = FV_COUNT_OF(boxes);
    sightings.boxes = boxes;
    sightings.feature_length = FV_COUNT_OF(features) / FV_COUNT_OF(boxes);

    fv_tracker *tracker = NULL;
    if (!fuzz_accepts(fv_tracker_read(paths[0], &tracker)))
        return;
    for (int frame = 0; frame < 4; frame++) {
        sightings.features = frame % 2 ? NULL : features;
        if (!fv_tracker_update(tracker, &sightings))
            for (size_t i = 0; i < fv_tracker_count(tracker); i++)
                fuzz_touch_text(fv_tracker_track(tracker, i)->label);
    }
    fv_tensor *saved = NULL;
    if (!fv_tracker_encode(tracker, &saved))
        fuzz_touch_tensor(saved);
    fv_tensor_free(saved);
    fv_tracker_free(tracker);
}

static void run_picture(const char *const *paths)
{
    fv_image_options options = picture_options();
    fv_image *image = NULL;
    if (fuzz_accepts(fv_image_read(paths[0], &options, &image)))
        fuzz_touch(fv_image_pixels(image), fv_image_height(image) * fv_image_row_stride(image));
    fv_image_free(image);

    fv_tensor *map = NULL;
    if (fuzz_accepts(fv_image_read_map(paths[0], &options, &map)))
        fuzz_touch_tensor(map);
    fv_tensor_free(map);
}

const fuzz_target fuzz_reader_targets[] = {
    {"npy", run_npy, {"array.npy"}},
    {"recipe", run_recipe, {"recipe.json", "labels.txt"}},
    {"labels", run_labels, {"labels.txt"}},
    {"calibration", run_calibration, {"camera"}},
    {"mot", run_mot, {"gt.txt", "results.txt", "seqinfo.ini"}},
    {"coco", run_coco, {"truth.json", "results.json"}},
    {"boxes", run_box_folder, {"results.json", "1.txt", "classes.txt", "1.xml"}},
    {"tracker", run_tracker, {"tracker.json"}},
    {"picture", run_picture, {"picture"}},
    {0},
};
