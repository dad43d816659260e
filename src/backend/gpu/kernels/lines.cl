/* Reductions, softmax and normalisations along any axes. The operands are the input, the output, a
 * scale and a bias.
 *
 * Some threads share each line. They find one number of it, then a second that depends on the
 * first, and then write. Every operation takes both steps, so no barrier lies under a condition. */

/* A sum, or the best element so far with its place; -1 for no element. */
typedef struct tally {
    float value;
    int place;
} tally;

typedef struct team {
    int lane, apart; /* this thread's number in its line, and how far away the next one is */
    places start;
    int length; /* 0 past the last line */
} team;

INLINE int chooses(int operation)
{
    return operation >= FV_GPU_GREATEST && operation <= FV_GPU_LOG_SOFTMAX;
}

INLINE float sign_for(int operation)
{
    return operation == FV_GPU_LEAST || operation == FV_GPU_PLACE_OF_LEAST ? -1.0F : 1.0F;
}

/* NaN beats every number. */
INLINE tally join(const fv_gpu_lines *job, int choosing, tally a, tally b)
{
    if (!choosing) {
        a.value += b.value;
        return a;
    }
    if (a.place < 0 || b.place < 0)
        return a.place < 0 ? b : a;
    int a_is_nan = a.value != a.value, b_is_nan = b.value != b.value;
    if (a.value == b.value || (a_is_nan && b_is_nan))
        return (b.place > a.place) == (job->prefers_last != 0) ? b : a;
    return b_is_nan || b.value > a.value ? b : a;
}

INLINE tally join_lanes(const fv_gpu_lines *job, const team *own, int choosing, tally mine,
                        LOCAL tally *all)
{
    all[THREAD] = mine;
    for (int half_way = job->lanes / 2; half_way > 0; half_way /= 2) {
        BARRIER();
        if (own->lane < half_way)
            all[THREAD] = join(job, choosing, all[THREAD], all[THREAD + half_way * own->apart]);
    }
    BARRIER();
    tally whole = all[THREAD - own->lane * own->apart];
    BARRIER();
    return whole;
}

INLINE float element(const fv_gpu_lines *job, const team *own, operand input, int place)
{
    return load_number(input, own->start.at[0] + walk_to(&job->along, place).at[0]);
}

INLINE tally first_tally(const fv_gpu_lines *job, const team *own, operand input)
{
    int operation = job->operation;
    int squares = operation == FV_GPU_SUM_OF_SQUARES || operation == FV_GPU_LENGTH ||
                  operation >= FV_GPU_UNIT_MEAN_SQUARE;
    tally found = {0, -1};
    for (int place = own->lane; place < own->length; place += job->lanes) {
        float x = element(job, own, input, place);
        x = operation == FV_GPU_SUM_OF_MAGNITUDES ? fabs(x)
                                                  : x * (squares ? x : sign_for(operation));
        tally next = {x, place};
        found = join(job, chooses(operation), found, next);
    }
    return found;
}

/* The greatest element's own power, 1, stays out of the sum, where it would swamp a small rest. */
INLINE tally second_tally(const fv_gpu_lines *job, const team *own, operand input, tally first)
{
    int needed = job->operation >= FV_GPU_SOFTMAX && job->operation <= FV_GPU_STANDARDISE;
    tally found = {0, -1};
    for (int place = own->lane; needed && place < own->length; place += job->lanes) {
        float distance = element(job, own, input, place) - first.value;
        if (job->operation == FV_GPU_STANDARDISE)
            found.value = fma(distance, distance, found.value);
        else if (place != first.place)
            found.value += exp(distance);
    }
    return found;
}

INLINE float normalised(const fv_gpu_lines *job, float x, float first, float second)
{
    float count = (float)job->along.count;
    switch (job->operation) {
    case FV_GPU_SOFTMAX:
        return exp(x - first) / (1 + second);
    case FV_GPU_LOG_SOFTMAX:
        return x - first - log1p(second);
    case FV_GPU_STANDARDISE:
        return (x - first) / sqrt(second / count + job->epsilon);
    case FV_GPU_UNIT_MEAN_SQUARE:
        return x / sqrt(first / count + job->epsilon);
    default:
        return first == 0 ? 0 : x / sqrt(first);
    }
}

INLINE void write_number(int operation, operand output, int index, tally found)
{
    if (operation == FV_GPU_PLACE_OF_GREATEST || operation == FV_GPU_PLACE_OF_LEAST)
        *AT(long, output, index) = found.place;
    else
        store_number(output, index,
                     operation == FV_GPU_LENGTH ? sqrt(found.value)
                                                : found.value * sign_for(operation));
}

KERNEL(lines, fv_gpu_lines job)
{
    SHARED tally all[THREADS];
    int together = THREADS / job.lanes;
    int line = GROUP * together + (job.lanes_adjacent ? THREAD / job.lanes : THREAD % together);
    team own = {job.lanes_adjacent ? THREAD % job.lanes : THREAD / together,
                job.lanes_adjacent ? 1 : together,
                walk_to(&job.starts, min(line, job.starts.count - 1)),
                line < job.starts.count ? job.along.count : 0};
    operand input = OPERAND(0), output = OPERAND(1);

    tally first =
        join_lanes(&job, &own, chooses(job.operation), first_tally(&job, &own, input), all);
    if (job.operation == FV_GPU_MEAN || job.operation == FV_GPU_STANDARDISE)
        first.value /= (float)job.along.count;
    tally second = join_lanes(&job, &own, 0, second_tally(&job, &own, input, first), all);

    if (job.operation < FV_GPU_SOFTMAX) {
        if (own.lane == 0 && own.length)
            write_number(job.operation, output, own.start.at[1], first);
        return;
    }
    for (int place = own.lane; place < own.length; place += job.lanes) {
        places step = walk_to(&job.along, place);
        float y = normalised(&job, load_real(input, own.start.at[0] + step.at[0]), first.value,
                             second.value);
        store_real(output, own.start.at[1] + step.at[1],
                   fma(y, load_or(OPERAND(2), own.start.at[2] + step.at[2], 1),
                       load_or(OPERAND(3), own.start.at[3] + step.at[3], -0.0F)));
    }
}
