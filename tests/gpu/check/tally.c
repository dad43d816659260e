/* Counting cases, and printing those that fail. */
#include "tally.h"

#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static struct {
    selection wanted;
    const char *group;
    counts found;
    char name[400];
} tally;

void tally_select(const selection *wanted)
{
    tally.wanted = *wanted;
}

void group_begin(const char *name)
{
    tally.group = name;
    tally.found = (counts){0};
}

void print_counts(const char *name, counts found)
{
    printf("%s: %d passed, %d failed", name, found.passed, found.failed);
    if (found.left_out)
        printf(", %d left out for lack of time", found.left_out);
    printf("\n");
}

void group_end(counts *total)
{
    if (tally.found.passed || tally.found.failed || tally.found.left_out)
        print_counts(tally.group, tally.found);
    total->passed += tally.found.passed;
    total->failed += tally.found.failed;
    total->left_out += tally.found.left_out;
}

uint32_t turn_of(const char *text)
{
    uint64_t turn = 0;
    for (; *text; text++)
        turn = (turn + (uint8_t)*text) * 0x9e3779b97f4a7c15;
    return (uint32_t)(turn >> 32);
}

bool case_begin(const char *format, ...)
{
    int length = snprintf(tally.name, sizeof tally.name, "%s: ", tally.group);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(tally.name + length, sizeof tally.name - (size_t)length, format, arguments);
    va_end(arguments);
    if (!strstr(tally.name, tally.wanted.text) || turn_of(tally.name) % tally.wanted.every)
        return false;
    if (fv_clock_seconds() > tally.wanted.deadline) {
        tally.found.left_out++;
        return false;
    }
    if (tally.wanted.verbose)
        printf("%s\n", tally.name);
    return true;
}

void case_end(fv_status status)
{
    if (status)
        printf("FAILED %s: %s\n", tally.name, fv_last_error());
    ++*(status ? &tally.found.failed : &tally.found.passed);
}
