/* What commands have in common: their flags, and the handles that are made by them. */
#ifndef CLI_SESSION_H
#define CLI_SESSION_H

#include "options.h"

#include "fovea/fovea.h"
#include "fovea/tools.h"

/* 0 or NULL where a flag was not given. */
typedef struct common_flags {
    const char *weights;
    bool random_weights;
    const char *device;
    size_t threads;
    const char *skip_passes;
    const char *cache;
    bool favor_memory;
    const char *precision;
    size_t batch;
    list shapes;
    const char *recipe;
    list recipe_settings;
    bool fast;
    size_t max_pixels;
    double max_file_mb;
} common_flags;

extern common_flags flags;
extern const option engine_options[];
/* The recipe's flags: for what comes before the network, for any head, and for some. */
extern const option recipe_options[];
extern const option head_options[];
extern const option box_options[], depth_options[], embedding_options[], tile_options[];
#define ALL_RECIPE_OPTIONS                                                                         \
    recipe_options, head_options, box_options, depth_options, embedding_options, tile_options
/* Only for the commands that give no answers: with these weights they would mean nothing. */
extern const option random_weights_options[];

/* Pictures that follow each other among the operands, or one video. */
typedef struct source_part {
    fv_sources *pictures;
    const char *video;
    double frame_rate;    /* of pictures that are the frames of a clip; else 0 */
    bool is_only_counted; /* those pictures need not be read */
} source_part;

enum { USUAL_FRAME_RATE = 30 }; /* for pictures that have none */

typedef struct session {
    fv_recipe *recipe; /* what the flags say, without what the model says of itself */
    fv_model *model;
    fv_engine *engine;
    fv_request *request;
    fv_predictor *predictor;
    fv_threads *shared_threads; /* for the predictor that is made next; not the session's own */
    source_part *sources;
    size_t source_count;
} session;

/* As check, for a call whose arguments come straight from flags. */
outcome check_flags(fv_status status);

/* The first flag that was given and that only a model has a use for, but for the recipe's that are
 * `allowed`, which end in NULL. NULL if there is none. */
const char *flag_for_models(const char *const *allowed);

/* The limits that the flags set on pictures. */
fv_image_options image_settings(void);

#define DEVICES "cpu|gpu|cuda[:N]|opencl[:N]|reference"
#define PRECISIONS "f32|f16|int8"

/* What --precision asks of the weights. Reading a model refuses int8, which only a file can give.
 */
fv_precision chosen_precision(void);
bool asks_for_integers(void);
outcome refuse_integers(const char *source);

/* The device and its settings, as the flags give them. */
fv_engine_options engine_settings(size_t thread_count);

outcome session_create_recipe(session *work);

/* Makes the recipe, and reads the model with the shapes that --shape gives. */
outcome session_read_model(session *work, const char *source);

/* Each of these compiles the model. The first makes the engine and a request. */
outcome session_create_request(session *work, size_t thread_count);
outcome session_create_predictor(session *work, fv_task_kind task, size_t max_results);

/* Reads the model and makes a predictor, with this head where the flags name an output but no head.
 */
outcome session_open_predictor(session *work, const char *model, fv_task_kind task,
                               const char *head);

/* Makes a predictor only for its recipe, without the notes on guesses; or says why it cannot. */
bool session_try_predictor(session *work);

/* Binds zeros to the inputs that have nothing bound, and plans for them. */
outcome prepare_request(const session *work, fv_request *request);

/* Whether the recipe in force obeys orientation tags. */
bool session_turns_pictures(const session *work);

void session_drop_sources(session *work);
void session_clear(session *work);

#endif
