/* The `fovea` program: finds the command, gives help, and sets the exit status. */
#include "command.h"
#include "interrupt.h"
#include "json.h"
#include "sources.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const command *const commands[] = {
    &classify_command,     &detect_command,     &segment_command,       &depth_command,
    &embed_command,        &track_command,      &prepare_command,       &run_command,
    &inspect_command,      &bench_command,      &eval_classify_command, &eval_detect_command,
    &eval_segment_command, &eval_track_command, &compare_command,       &doctor_command,
    &convert_command,      &quantize_command,   &devices_command,
};

static void print_overview(FILE *stream)
{
    fputs("Fovea runs trained vision networks, from the picture to the answer.\n\n"
          "Usage: fovea COMMAND [OPTION]...\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-15s%s\n", commands[i]->name, commands[i]->summary);
    fputs(
        "\nMODEL is a model file, a checkpoint folder or hf:OWNER/NAME.\n"
        "SOURCE is a picture, a folder, a list file, a pattern, a video, a camera or a stream.\n"
        "`fovea COMMAND --help` shows the options and an example, `fovea --version` the release.\n",
        stream);
}

static void print_help(const command *chosen)
{
    printf("%s\n\nUsage: fovea %s %s [OPTION]...\n\n", chosen->summary, chosen->name,
           chosen->operands);
    print_options(chosen->options);
    printf("\nExample:\n  fovea %s %s\n", chosen->name, chosen->example);
}

static bool asks_for_help(char **words)
{
    for (; *words && strcmp(*words, "--") != 0; words++)
        if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)
            return true;
    return false;
}

/* What follows `word` at the start of a command's name; NULL if the name starts otherwise. */
static const char *after_word(const char *name, const char *word)
{
    size_t length = strcspn(name, " ");
    if (!word || strlen(word) != length || strncmp(name, word, length) != 0)
        return NULL;
    return name + length + (name[length] == ' ');
}

static outcome parse_words(const command *chosen, char **words, list *operands)
{
    TRY(parse_options(chosen->options, words, operands));
    if (operands->count < chosen->min_operands)
        return FAIL_USAGE("too few arguments");
    if (operands->count > chosen->max_operands)
        return FAIL_USAGE("one argument too many: %s", operands->items[chosen->max_operands]);
    return SUCCESS;
}

static outcome start(const command *chosen, char **words)
{
    if (asks_for_help(words)) {
        print_help(chosen);
        return SUCCESS;
    }
    list operands = {0};
    session work = {0};
    outcome result = parse_words(chosen, words, &operands);
    if (!result)
        result = apply_limit_options();
    if (!result)
        result = check_video_flags(operands);
    if (!result)
        result = chosen->run(&work, operands);
    if (result == WRONG_USAGE)
        fprintf(stderr, "Usage: fovea %s %s [OPTION]...\n`fovea %s --help` says more.\n",
                chosen->name, chosen->operands, chosen->name);
    session_clear(&work);
    free(operands.items);
    return result;
}

/* The first word names a family of commands, such as "eval", and the second none of them. */
static outcome describe_family(char **words)
{
    bool helping = asks_for_help(words);
    if (!helping)
        print_error("\"%s\" must be followed by what to %s:", words[0], words[0]);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (!after_word(commands[i]->name, words[0]))
            continue;
        if (helping)
            print_help(commands[i]);
        else
            fprintf(stderr, "  fovea %s %s\n", commands[i]->name, commands[i]->operands);
    }
    return helping ? SUCCESS : WRONG_USAGE;
}

static outcome dispatch(char **words)
{
    if (!words[0]) {
        print_overview(stderr);
        return WRONG_USAGE;
    }
    /* "help detect" is "detect --help". */
    if (strcmp(words[0], "help") == 0 && words[1]) {
        static char help[] = "--help";
        return dispatch((char *[]){words[1], words[2] ? words[2] : help, help, NULL});
    }
    bool is_family = false;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *rest = after_word(commands[i]->name, words[0]);
        if (rest && !rest[0])
            return start(commands[i], words + 1);
        if (rest && after_word(rest, words[1]))
            return start(commands[i], words + 2);
        is_family = is_family || rest;
    }
    if (is_family)
        return describe_family(words);

    if (strcmp(words[0], "--version") == 0)
        printf("fovea %s\n", fv_version());
    else if (strcmp(words[0], "help") == 0 || (words[0][0] == '-' && asks_for_help(words)))
        print_overview(stdout);
    else
        return FAIL_USAGE("there is no command \"%s\"; `fovea --help` lists them", words[0]);
    return SUCCESS;
}

int main(int count, char **arguments)
{
    catch_interrupts();
    fv_files_protect_inputs();
    show_library_notes(true);
    start_json();
    outcome result = dispatch(arguments + (count > 0));
    hide_progress();
    if (fflush(stdout))
        result = FAIL("cannot write to standard output: %s", strerror(errno));
    else if (ferror(stdout))
        result = FAIL("cannot write to standard output");
    end_if_interrupted();
    return (int)result;
}
