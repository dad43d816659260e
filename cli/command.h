/* The commands. A new one is a file, a line here and a line in main.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "limit_options.h"
#include "session.h"

typedef struct command {
    const char *name;     /* one word, or two: "eval classify" */
    const char *operands; /* as the help shows them */
    size_t min_operands;
    size_t max_operands;
    const char *summary;
    const char *example;
    const option *options[16]; /* tables, up to a NULL; no other option is accepted */
    /* `work` starts empty, and whatever it holds afterwards is freed. */
    outcome (*run)(session *work, list operands);
} command;

extern const command bench_command;
extern const command classify_command;
extern const command compare_command;
extern const command convert_command;
extern const command depth_command;
extern const command detect_command;
extern const command devices_command;
extern const command doctor_command;
extern const command embed_command;
extern const command eval_classify_command;
extern const command eval_detect_command;
extern const command eval_segment_command;
extern const command eval_track_command;
extern const command inspect_command;
extern const command prepare_command;
extern const command quantize_command;
extern const command run_command;
extern const command segment_command;
extern const command track_command;

#endif
