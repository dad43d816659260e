/* The operands and the pictures of an evaluation. */
#include "evaluation.h"

#include "interrupt.h"
#include "outputs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

outcome begin_evaluation(session *work, list operands, const char *results)
{
    if (results) {
        const char *flag = flag_for_models((const char *[]){"--labels", NULL});
        if (operands.count)
            return FAIL_USAGE("--results takes the place of MODEL and SOURCE");
        if (flag)
            return FAIL_USAGE("%s is for a model, and with --results none runs%s", flag,
                              strcmp(flag, "--iou") ? ""
                                                    : "; the overlap of a match is --match-iou");
        return session_create_recipe(work);
    }
    if (operands.count < 2)
        return FAIL_USAGE("give MODEL and SOURCE, or --results");
    TRY(add_sources(work, operands.items + 1, operands.count - 1));
    for (size_t i = 0; i < work->source_count; i++)
        if (work->sources[i].video)
            return FAIL_USAGE("the truth names pictures, so no SOURCE can be a video");
    return SUCCESS;
}

outcome keep_placed_pictures(session *work, size_t *places)
{
    fv_sources *all = work->sources->pictures, *kept = NULL;
    TRY(check(fv_sources_create(&kept)));
    work->sources->pictures = kept;
    outcome result = SUCCESS;
    for (size_t i = 0; i < fv_sources_count(all) && !result; i++) {
        if (places[i] == FV_NO_PICTURE)
            continue;
        places[fv_sources_count(kept)] = places[i];
        result = check(fv_sources_add_file(kept, fv_sources_path(all, i)));
    }
    fv_sources_free(all);
    return result;
}

bool stopped_early(const session *work, const tally *total)
{
    return interrupted() || !total->done ||
           total->done + total->failed < fv_sources_count(work->sources->pictures);
}

static outcome check_output(outputs *guard, const char *const *paths, size_t index)
{
    const char *path = paths[index], *slash = strrchr(path, '/');
    for (size_t i = 0; i < index; i++)
        if (paths[i] && (!strcmp(paths[i], path) || is_same_file(paths[i], path)))
            return FAIL_USAGE("two outputs cannot both be %s", path);
    char *folder = format_text("%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    int error = access(folder, W_OK) ? errno : 0;
    free(folder);
    return error ? FAIL("%s: %s", path, strerror(error)) : protect_inputs(guard, path);
}

outcome protect_from_outputs(const session *work, list inputs, const char *const *paths,
                             size_t count)
{
    /* The sources go in as plain inputs, since no output is named after them. */
    session without_sources = {0};
    list all = {0};
    for (size_t i = 0; i < inputs.count; i++)
        list_add(&all, inputs.items[i]);
    for (size_t part = 0; part < work->source_count; part++) {
        const source_part *from = &work->sources[part];
        for (size_t i = 0; i < stem_count(from); i++)
            list_add(&all, from->video ? from->video : fv_sources_path(from->pictures, i));
    }
    outputs *guard = outputs_create(&without_sources, all);
    outcome result = SUCCESS;
    for (size_t i = 0; i < count && !result; i++)
        result = paths[i] ? check_output(guard, paths, i) : SUCCESS;
    outputs_free(guard);
    free(all.items);
    return result;
}

void print_figure(double value)
{
    if (value == FV_UNDEFINED)
        printf("%8s", "-");
    else
        printf("%8.4f", value);
}
