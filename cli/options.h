/* The option parser. Each option is a row in a table, which also gives its line of help. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "system.h"

typedef struct option {
    const char *name;  /* "--threads"; NULL ends a table */
    const char *alias; /* "-o" */
    const char *value; /* what the help calls it, or the only choices: "latency|throughput" */
    const char *help;
    bool required;
    /* Exactly one of the rest is set. It says how the value is read, and where it goes. */
    bool *flag;
    size_t *count;  /* from 1 */
    double *amount; /* above 0 */
    const char **text;
    const char **choice;
    list *values;   /* each time that the option is given */
    list *files;    /* the same, and the plain words that follow once the first operand is known */
    list *settings; /* the option's name, then its value; "yes" for a bare one without `value` */
} option;

/* Reads the words, which end in NULL, by the tables, which do too. Words that are not options, and
 * all that follow "--", are operands. */
outcome parse_options(const option *const *tables, char **words, list *operands);

/* Judged from where its value goes, which must have started from zero. */
bool option_is_given(const option *row);

/* The value that was last given to a flag among `settings`, or NULL. */
const char *setting_given(const list *settings, const char *flag);

void print_options(const option *const *tables);

#endif
