/* Times YOLOv4 on a GPU, from the input in the host's memory to the outputs there, and prints
 * frames a second in the form of tkDNN's table. A figure counts only if its outputs are the CPU's.
 */
#include "base/clock.h"
#include "cases.h"
#include "close.h"
#include "export.h"
#include "program.h"
#include "tensor/tensor.h"
#include "yolo.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first size is not shown. It compiles the kernels, and tells how long the next will take. */
static const int64_t sizes[] = {64, 320, 416, 512, 608}, batches[] = {1, 4};
enum { SIZES = FV_COUNT_OF(sizes), BATCHES = FV_COUNT_OF(batches), PRECISIONS = 2 };
enum { LEAST_RUNS = 3, MOST_RUNS = 500 };
static const double seconds_of_runs = 1;

/* The errors of 110 layers are independent, and add up like 10 of them. In f16 a layer rounds up to
 * four times: its weights, and with a library or in PyTorch its sums and their activation too.
 * Those 440 add up like 21, and twice that leaves room for the worst element. */
static const double tolerances[PRECISIONS] = {10 * SINGLE_TOLERANCE, 42 * HALF_ROUNDING};
static const char *const precision_names[PRECISIONS] = {"FP32", "FP16"};

/* The largest batch of one size, and what the CPU makes of it. */
typedef struct sample {
    fv_tensor *input, *outputs[YOLO_OUTPUTS];
} sample;

typedef struct timer {
    const char *device, *folder;
    double deadline;
    fv_model *model;
    fv_request *cpu;
    double cpu_pace; /* in seconds for a pixel, by the latest run */
    sample samples[SIZES];
    int timed, failed, left_out;
} timer;

/* One engine's part of the table. */
typedef struct columns {
    fv_precision precision;
    opt_in opt_in;
    double deadline, pace;
    fv_request *request;
    double frames[SIZES][BATCHES]; /* a second; 0 if left out, NaN if it failed */
} columns;

static double pixels_of(size_t size, int64_t batch)
{
    return (double)(batch * sizes[size] * sizes[size]);
}

static void sample_clear(sample *self)
{
    fv_tensor_free(self->input);
    for (size_t i = 0; i < YOLO_OUTPUTS; i++)
        fv_tensor_free(self->outputs[i]);
    *self = (sample){0};
}

static fv_status make_sample(timer *self, size_t size)
{
    sample *made = &self->samples[size];
    int64_t batch = batches[BATCHES - 1];
    FV_TRY(
        fv_tensor_zeros(FV_TYPE_F32, &FV_SHAPE(batch, 3, sizes[size], sizes[size]), &made->input));
    fill_seeded(made->input, size, 1);
    FV_TRY(fv_request_set_input(self->cpu, 0, made->input));
    FV_TRY(fv_request_prepare(self->cpu));
    double start = fv_clock_seconds();
    FV_TRY(fv_request_run(self->cpu));
    self->cpu_pace = (fv_clock_seconds() - start) / pixels_of(size, batch);
    for (size_t i = 0; i < YOLO_OUTPUTS; i++) {
        fv_tensor *output;
        FV_TRY(fv_request_output(self->cpu, i, &output));
        FV_TRY(fv_tensor_clone(output, &made->outputs[i]));
    }
    return FV_OK;
}

static fv_status first_items(const fv_tensor *whole, int64_t count, fv_tensor **part)
{
    const int64_t *dims = fv_tensor_dims(whole);
    return fv_tensor_reinterpret(whole, FV_TYPE_F32, (int64_t[]){count, dims[1], dims[2], dims[3]},
                                 4, part);
}

/* It clears them, so that no run can pass by an earlier one's results. */
static fv_status check_outputs(const columns *part, const sample *given, int64_t batch)
{
    for (size_t i = 0; i < YOLO_OUTPUTS; i++) {
        fv_tensor *found, *expected;
        FV_TRY(fv_request_output(part->request, i, &found));
        FV_TRY(first_items(given->outputs[i], batch, &expected));
        fv_status status = check_close(found, expected, tolerances[part->precision]);
        fv_tensor_free(expected);
        FV_TRY(status);
        memset(fv_tensor_data(found), 0, fv_tensor_byte_size(found));
    }
    for (size_t i = 0; i < fv_request_layer_count(part->request); i++)
        if (!fv_request_layer(part->request, i)->on_gpu)
            return FV_FAIL(FV_ERROR_UNSUPPORTED, "%s ran on the CPU",
                           fv_request_layer(part->request, i)->operation);
    return FV_OK;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A device that is slower than foreseen gets fewer runs. */
static fv_status time_runs(fv_request *request, double deadline, double *median)
{
    double times[MOST_RUNS], end = fv_clock_seconds() + seconds_of_runs;
    size_t count = 0;
    double now = fv_clock_seconds();
    do {
        double start = now;
        FV_TRY(fv_request_run(request));
        now = fv_clock_seconds();
        times[count++] = now - start;
    } while (count < MOST_RUNS && now < deadline && (count < LEAST_RUNS || now < end));
    qsort(times, count, sizeof *times, by_value);
    *median = times[count / 2];
    return FV_OK;
}

static fv_status measure(timer *self, columns *part, size_t size, int64_t batch, double *frames)
{
    sample *given = &self->samples[size];
    double start = fv_clock_seconds();
    fv_status status = given->input ? FV_OK : make_sample(self, size);
    /* All engines use the sample, so it does not count against this one's time. */
    part->deadline = fmin(part->deadline + fv_clock_seconds() - start, self->deadline);
    if (status) {
        sample_clear(given);
        return status;
    }
    fv_tensor *input;
    FV_TRY(first_items(given->input, batch, &input));
    status = fv_request_set_input(part->request, 0, input);
    fv_tensor_free(input);
    FV_TRY(status);

    double seconds;
    FV_TRY(fv_request_run(part->request));
    FV_TRY(check_outputs(part, given, batch));
    FV_TRY(time_runs(part->request, size ? part->deadline : 0, &seconds));
    FV_TRY(check_outputs(part, given, batch));
    part->pace = seconds / pixels_of(size, batch);
    *frames = (double)batch / seconds;
    return FV_OK;
}

static bool has_time(const timer *self, const columns *part, size_t size, int64_t batch)
{
    double run = part->pace * pixels_of(size, batch);
    double end = fv_clock_seconds() + run + fmax(LEAST_RUNS * run, seconds_of_runs);
    double sampling =
        self->samples[size].input ? 0 : self->cpu_pace * pixels_of(size, batches[BATCHES - 1]);
    return end < part->deadline && end + sampling < self->deadline;
}

static void fill_cell(timer *self, columns *part, size_t size, size_t batch)
{
    double *frames = &part->frames[size][batch];
    fv_engine_options options = options_for(self->device, part->precision, 0);
    if (!has_time(self, part, size, batches[batch])) {
        self->left_out += size > 0;
        return;
    }
    if ((part->request || !open_for_any_size(self->model, &options, &part->request)) &&
        !measure(self, part, size, batches[batch], frames)) {
        self->timed += size > 0;
        return;
    }
    printf("FAILED %s at %d, batch %d: %s\n", precision_names[part->precision], (int)sizes[size],
           (int)batches[batch], fv_last_error());
    *frames = NAN;
    self->failed++;
}

/* The cheapest come first, for a device on which time runs out. */
static void fill_columns(timer *self, columns *part)
{
    fill_cell(self, part, 0, 0);
    for (size_t batch = 0; batch < BATCHES; batch++)
        for (size_t size = 1; size < SIZES; size++)
            fill_cell(self, part, size, batch);
    fv_request_free(part->request);
}

static void print_table(const char *description, const columns parts[PRECISIONS])
{
    printf("\nYOLOv4 on %s%s%s, in frames a second\n| Network    |", description,
           parts->opt_in ? " with " : "", opt_in_words(parts->opt_in));
    for (size_t i = 0; i < PRECISIONS * BATCHES; i++)
        printf(" %s, B=%d |", precision_names[i / BATCHES], (int)batches[i % BATCHES]);
    printf("\n|---|---|---|---|---|\n");
    for (size_t size = 1; size < SIZES; size++) {
        printf("| YOLOv4 %d |", (int)sizes[size]);
        for (size_t i = 0; i < PRECISIONS * BATCHES; i++) {
            double frames = parts[i / BATCHES].frames[size][i % BATCHES];
            if (frames > 0)
                printf(" %9.2f |", frames);
            else
                printf(" %9s |", isnan(frames) ? "FAILED" : "left out");
        }
        printf("\n");
    }
}

static fv_status export_figures(const char *folder, const columns *part)
{
    for (size_t size = 1; size < SIZES; size++)
        for (size_t batch = 0; batch < BATCHES; batch++)
            if (part->frames[size][batch] > 0)
                FV_TRY(export_line(folder, "figures.txt", "%s %d %d %g %g %s",
                                   precision_names[part->precision], (int)sizes[size],
                                   (int)batches[batch], tolerances[part->precision],
                                   part->frames[size][batch], opt_in_words(part->opt_in)));
    return FV_OK;
}

static fv_status export_samples(const timer *self)
{
    for (size_t size = 1; size < SIZES; size++) {
        const sample *own = &self->samples[size];
        for (size_t i = 0; own->input && i <= YOLO_OUTPUTS; i++) {
            fv_phrase name = {""};
            fv_phrase_append(&name, "sample-%d-%zu", (int)sizes[size], i);
            FV_TRY(export_tensor(self->folder, name.text, i ? own->outputs[i - 1] : own->input));
        }
    }
    return export_network(self->folder, self->model);
}

/* An engine may take up to twice its even share of the time that is left, since the first also
 * compiles the kernels, and a few whole columns say more than many empty ones. */
static fv_status fill_tables(timer *self, const fv_gpu *gpu)
{
    FV_TRY(yolo_build(sizes[0], sizes[0], 1, &self->model));
    fv_engine_options options = options_for("cpu", FV_PRECISION_F32, 0);
    FV_TRY(open_for_any_size(self->model, &options, &self->cpu));
    opt_in end = strcmp(gpu->driver->name, "cuda") == 0 ? OPT_INS : PLAINLY + 1;
    for (opt_in which = PLAINLY; which < end; which++) {
        if (!opt_into(self->device, which))
            continue;
        columns parts[PRECISIONS];
        for (unsigned i = 0; i < PRECISIONS; i++) {
            double now = fv_clock_seconds(), engines_left = (end - which) * PRECISIONS - i;
            parts[i] = (columns){i, which, now + (self->deadline - now) * 2 / (engines_left + 1)};
            fill_columns(self, &parts[i]);
            if (self->folder)
                FV_TRY(export_figures(self->folder, &parts[i]));
        }
        print_table(gpu->description, parts);
    }
    return self->folder && self->timed ? export_samples(self) : FV_OK;
}

static int time_device(timer *self)
{
    fv_gpu gpu;
    if (!open_plainly(self->device, &gpu))
        return 1;
    fv_status status = fill_tables(self, &gpu);
    if (status)
        (void)fprintf(stderr, "%s\n", fv_last_error());
    printf("\nfigures: %d checked and timed, %d failed, %d left out for lack of time\n",
           self->timed, self->failed, self->left_out);
    for (size_t size = 0; size < SIZES; size++)
        sample_clear(&self->samples[size]);
    fv_request_free(self->cpu);
    fv_model_free(self->model);
    return status || self->failed;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"device", required_argument, NULL, 'd'},
                                            {"seconds", required_argument, NULL, 's'},
                                            {"export", required_argument, NULL, 'e'},
                                            {0}};
    (void)setvbuf(stdout, NULL, _IOLBF, 0); /* a driver may crash */
    timer self = {"gpu", NULL, INFINITY};
    double seconds;
    int option;
    while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
        if (option == 'd')
            self.device = optarg;
        else if (option == 's' && read_positive(optarg, &seconds))
            self.deadline = fv_clock_seconds() + seconds;
        else if (option == 'e')
            self.folder = optarg;
        else
            break;
    }
    if (option == -1 && optind == argc)
        return time_device(&self);
    (void)fputs("usage: time_yolo [--device NAME] [--seconds S] [--export EMPTY_FOLDER]\n", stderr);
    return 2;
}
