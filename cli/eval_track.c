/* fovea eval track: a tracker's HOTA, CLEAR and identity metrics, from its saved results. */
#include "command.h"
#include "json.h"

#include "fovea/tools/track_scores.h"

#include <stdio.h>
#include <string.h>

static const char *truth_path, *results_path, *rules_name;

static const option options[] = {
    {"--results", .value = "PATH", .help = "MOT text, or a folder with NAME.txt for each sequence",
     .required = true, .text = &results_path},
    {"--truth", .value = "PATH", .help = "a sequence's folder, a folder of those, or a gt.txt",
     .required = true, .text = &truth_path},
    {"--rules", .value = "mot15|mot16|mot17|mot20",
     .help = "recognised from the truth unless given", .choice = &rules_name},
    {0},
};

static const char *const rules_names[] = {[FV_RULES_MOT15] = "mot15",
                                          [FV_RULES_MOT16] = "mot16",
                                          [FV_RULES_MOT17] = "mot17",
                                          [FV_RULES_MOT20] = "mot20"};

typedef struct figure {
    const char *name;
    size_t offset;
    bool is_count;
} figure;

#define REAL(name) #name, offsetof(fv_track_figures, name), false
#define COUNT(name) #name, offsetof(fv_track_figures, name), true

static const figure hota[] = {
    {REAL(hota)},  {REAL(deta)},  {REAL(assa)}, {REAL(detre)}, {REAL(detpr)},
    {REAL(assre)}, {REAL(asspr)}, {REAL(loca)}, {0},
};

static const figure clear[] = {
    {REAL(mota)}, {REAL(motp)},  {REAL(precision)}, {REAL(recall)}, {COUNT(tp)}, {COUNT(fp)},
    {COUNT(fn)},  {COUNT(idsw)}, {COUNT(frag)},     {COUNT(mt)},    {COUNT(pt)}, {COUNT(ml)},
    {0},
};

static const figure identity[] = {
    {REAL(idf1)},  {REAL(idp)},          {REAL(idr)},           {COUNT(idtp)}, {COUNT(idfp)},
    {COUNT(idfn)}, {COUNT(truth_boxes)}, {COUNT(result_boxes)}, {0},
};

/* Each is printed as a table. */
static const figure *const families[] = {hota, clear, identity};

static double value_of(const fv_track_figures *figures, const figure *which)
{
    const void *field = (const char *)figures + which->offset;
    return which->is_count ? (double)*(const size_t *)field : *(const double *)field;
}

static json_t *add_figures(json_t *object, const fv_track_figures *figures)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        for (const figure *which = families[i]; which->name; which++) {
            double value = value_of(figures, which);
            json_object_set_new(object, which->name,
                                which->is_count ? count_to_json((uint64_t)value)
                                                : json_real(value));
        }
    }
    return object;
}

static void print_as_json(const fv_track_scores *scores)
{
    json_t *sequences = json_array(), *report = add_figures(json_object(), &scores->combined);
    for (size_t i = 0; i < scores->count; i++) {
        const fv_sequence_scores *one = &scores->sequences[i];
        json_t *named =
            json_pack("{so ss}", "name", text_to_json(one->name), "rules", rules_names[one->rules]);
        json_array_append_new(sequences, add_figures(named, &one->figures));
    }
    json_object_set_new(report, "sequences", sequences);
    print_precise_json(report);
}

/* No sequence has a count above the combined one. */
static int width_of(const fv_track_scores *scores, const figure *which)
{
    int digits = which->is_count ? snprintf(NULL, 0, "%.0f", value_of(&scores->combined, which))
                                 : (int)strlen("-0.0000");
    int letters = (int)strlen(which->name);
    return digits > letters ? digits : letters;
}

static void print_row(const fv_track_scores *scores, const figure *family,
                      const fv_track_figures *figures)
{
    for (const figure *which = family; which->name; which++)
        printf("%*.*f  ", width_of(scores, which), which->is_count ? 0 : 4,
               value_of(figures, which));
}

/* The name comes last, since bytes do not tell how wide it is. */
static void print_table(const fv_track_scores *scores, const figure *family)
{
    for (const figure *which = family; which->name; which++)
        printf("%*s  ", width_of(scores, which), which->name);
    puts("sequence");
    for (size_t i = 0; i < scores->count; i++) {
        print_row(scores, family, &scores->sequences[i].figures);
        puts(printable(scores->sequences[i].name).text);
    }
    if (scores->count > 1) {
        print_row(scores, family, &scores->combined);
        puts("combined");
    }
    putchar('\n');
}

static void print_rules(const fv_track_scores *scores)
{
    for (fv_mot_rules rules = FV_RULES_MOT15; rules < COUNT_OF(rules_names); rules++) {
        size_t listed = 0;
        for (size_t i = 0; i < scores->count; i++) {
            if (scores->sequences[i].rules != rules)
                continue;
            if (!listed++)
                printf("rules %s%s", rules_names[rules],
                       rules_name ? "" : ", recognised from the truth");
            printf("%s %s", listed == 1 ? ":" : ",", printable(scores->sequences[i].name).text);
        }
        if (listed)
            putchar('\n');
    }
}

static outcome evaluate(session *work, list operands)
{
    (void)work, (void)operands;
    fv_mot_rules rules = FV_RULES_OF_TRUTH;
    for (fv_mot_rules named = FV_RULES_MOT15; rules_name && named < COUNT_OF(rules_names); named++)
        if (!strcmp(rules_name, rules_names[named]))
            rules = named;
    fv_track_scores *scores;
    TRY(check(
        fv_track_scores_measure(truth_path, results_path, rules, show_progress, NULL, &scores)));
    hide_progress();
    if (json_wanted) {
        print_as_json(scores);
    } else {
        for (size_t i = 0; i < COUNT_OF(families); i++)
            print_table(scores, families[i]);
        print_rules(scores);
    }
    fv_track_scores_free(scores);
    return SUCCESS;
}

const command eval_track_command = {
    .name = "eval track",
    .operands = "--results PATH --truth PATH",
    .summary = "Measure a tracker's HOTA, MOTA and IDF1, as MOTChallenge does",
    .example = "--results tracks/ --truth MOT17/train",
    .options = {options, json_options},
    .run = evaluate,
};
