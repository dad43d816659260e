/* Parsing options, and listing them. */
#include "options.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COUNT = 1000000000, HELP_COLUMN = 26 };

static bool is_word(const char *word, const char *text, size_t length)
{
    return word && strlen(word) == length && strncmp(word, text, length) == 0;
}

static const option *find_option(const option *const *tables, const char *name, size_t length)
{
    for (; *tables; tables++)
        for (const option *row = *tables; row->name; row++)
            if (is_word(row->name, name, length) || is_word(row->alias, name, length))
                return row;
    return NULL;
}

static outcome refuse_option(const option *const *tables, const char *word, size_t length)
{
    for (; *tables; tables++)
        for (const option *row = *tables; row->name; row++)
            if (length > strlen("--") && strncmp(row->name, word, length) == 0)
                return FAIL_USAGE("this command has no option %.*s; is %s meant?", (int)length,
                                  word, row->name);
    return FAIL_USAGE("this command has no option %.*s", (int)length, word);
}

static outcome read_count(const option *row, const char *value)
{
    char *end = NULL;
    long long count = strtoll(value, &end, 10);
    if (*end || count < 1 || count > MAX_COUNT)
        return FAIL_USAGE("%s takes a whole number from 1 to %d, not \"%s\"", row->name, MAX_COUNT,
                          value);
    *row->count = (size_t)count;
    return SUCCESS;
}

static outcome read_amount(const option *row, const char *value)
{
    char *end = NULL;
    *row->amount = strtod(value, &end);
    if (*end || !isfinite(*row->amount) || *row->amount <= 0)
        return FAIL_USAGE("%s takes a number above 0, not \"%s\"", row->name, value);
    return SUCCESS;
}

/* A choice that ends in "[:N]" may be followed by a colon and a number. */
static bool is_choice(const char *value, const char *choice)
{
    size_t length = strcspn(choice, "|[");
    if (choice[length] != '[' || strncmp(value, choice, length) != 0 || value[length] != ':')
        return is_word(value, choice, length);
    const char *number = value + length + 1;
    return *number && !number[strspn(number, "0123456789")];
}

static outcome read_choice(const option *row, const char *value)
{
    for (const char *choice = row->value; *choice; choice += *choice == '|') {
        if (is_choice(value, choice)) {
            *row->choice = value;
            return SUCCESS;
        }
        choice += strcspn(choice, "|");
    }
    return FAIL_USAGE("%s takes %s, not \"%s\"", row->name, row->value, value);
}

static outcome read_value(const option *row, const char *value)
{
    if (row->flag) {
        *row->flag = true;
        return value ? FAIL_USAGE("%s takes no value", row->name) : SUCCESS;
    }
    if (!value && !row->value)
        value = "yes";
    if (!value || !value[0])
        return FAIL_USAGE("%s needs a value: %s", row->name, row->value ? row->value : "yes or no");
    if (row->count)
        return read_count(row, value);
    if (row->amount)
        return read_amount(row, value);
    if (row->choice)
        return read_choice(row, value);

    if (row->text) {
        *row->text = value;
    } else if (row->settings) {
        list_add(row->settings, row->name);
        list_add(row->settings, value);
    } else {
        list_add(row->files ? row->files : row->values, value);
    }
    return SUCCESS;
}

bool option_is_given(const option *row)
{
    const char **text = row->text ? row->text : row->choice;
    const list *values = row->values ? row->values : row->files;
    return (row->flag && *row->flag) || (row->count && *row->count) ||
           (row->amount && *row->amount > 0) || (text && *text) || (values && values->count) ||
           (row->settings && setting_given(row->settings, row->name));
}

static outcome check_required(const option *const *tables)
{
    for (; *tables; tables++)
        for (const option *row = *tables; row->name; row++)
            if (row->required && !option_is_given(row))
                return FAIL_USAGE("%s %s is missing", row->name, row->value);
    return SUCCESS;
}

outcome parse_options(const option *const *tables, char **words, list *operands)
{
    list *plain_words = operands;
    for (; *words && strcmp(*words, "--") != 0; words++) {
        const char *word = *words;
        if (word[0] != '-' || !word[1]) {
            list_add(plain_words, word);
            continue;
        }
        size_t length = strcspn(word, "=");
        const option *row = find_option(tables, word, length);
        if (!row)
            return refuse_option(tables, word, length);

        /* A value may be negative, but one that looks like the next option was left out. */
        const char *value = word[length] ? word + length + 1 : NULL;
        if (!value && row->value && words[1] && strncmp(words[1], "--", 2) != 0)
            value = *++words;
        TRY(read_value(row, value));
        plain_words = row->files && operands->count ? row->files : operands;
    }
    while (*words && *++words)
        list_add(operands, *words);
    return check_required(tables);
}

const char *setting_given(const list *settings, const char *flag)
{
    for (size_t i = settings->count; i; i -= 2)
        if (!strcmp(settings->items[i - 2], flag))
            return settings->items[i - 1];
    return NULL;
}

static void print_option(const option *row)
{
    int width = printf("  ");
    if (row->alias)
        width += printf("%s, ", row->alias);
    width += printf("%s", row->name);
    if (row->value)
        width += printf(" %s", row->value);
    if (width + 2 > HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", row->help);
}

void print_options(const option *const *tables)
{
    for (; *tables; tables++)
        for (const option *row = *tables; row->name; row++)
            print_option(row);
}
