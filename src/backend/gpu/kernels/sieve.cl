/* Lists the rows of a detector's outputs that may be over the confidence, in no order. */

INLINE float entry(fv_gpu_table table, operand from, int row, int column)
{
    float stored = load_number(from, row * table.row_stride + column * table.column_stride);
    return (stored - table.zero_point) * table.scale;
}

INLINE GLOBAL float *append(fv_gpu_table table, operand from, int row, GLOBAL float *record)
{
    for (int column = 0; column < table.columns; column++)
        *record++ = entry(table, from, row, column);
    return record;
}

KERNEL(sieve, fv_gpu_sieve job)
{
    int row = ELEMENT;
    if (row >= job.rows)
        return;
    fv_gpu_table boxes = job.tables[FV_GPU_BOXES], scores = job.tables[FV_GPU_SCORES];
    fv_gpu_table objectness = job.tables[FV_GPU_OBJECTNESS];
    float peak = -INFINITY;
    if (objectness.columns)
        peak = entry(objectness, OPERAND(FV_GPU_OBJECTNESS), row, 0);
    for (int i = job.first_class; i < job.end_class && !objectness.columns; i++)
        peak = fmax(peak, entry(scores, OPERAND(FV_GPU_SCORES), row, i));
    if (job.background >= 0)
        peak -= entry(scores, OPERAND(FV_GPU_SCORES), row, job.background);
    if (!(peak >= job.gate))
        return;

    long length = 1 + boxes.columns + objectness.columns + scores.columns;
    int place = ATOMIC_INCREMENT(AT(int, OPERAND(FV_GPU_TABLES), 0));
    GLOBAL float *record = AT(float, OPERAND(FV_GPU_TABLES + 1), place *length);
    *(GLOBAL int *)record = job.first_number + row;
    record = append(boxes, OPERAND(FV_GPU_BOXES), row, record + 1);
    record = append(objectness, OPERAND(FV_GPU_OBJECTNESS), row, record);
    append(scores, OPERAND(FV_GPU_SCORES), row, record);
}
