/* Lists the rows of a detector's outputs that may be over the confidence, and then picks what the
 * tables hold for them. */

INLINE float entry(fv_gpu_table table, operand from, int row, int column)
{
    float stored = load_number(from, row * table.row_stride + column * table.column_stride);
    return (stored - table.zero_point) * table.scale;
}

#if VARIANT_0

/* The operands are a table, the list and the records. */
KERNEL(sieve, fv_gpu_pick job)
{
    int place = ELEMENT / job.table.columns, column = ELEMENT % job.table.columns;
    if (place >= job.count)
        return;
    int row = *AT(int, OPERAND(1), place);
    GLOBAL float *record = AT(float, OPERAND(2), (long)place *job.record_length);
    record[job.first_column + column] = entry(job.table, OPERAND(0), row, column);
    if (column == 0)
        *(GLOBAL int *)record = row;
}

#else

/* The operands are the two tables, the list's length, and the list, which gets no order. */
KERNEL(sieve, fv_gpu_sieve job)
{
    int row = ELEMENT;
    if (row >= job.rows)
        return;
    float peak = -INFINITY;
    for (int column = 0; column < job.gate.columns; column++)
        peak = fmax(peak, entry(job.gate, OPERAND(0), row, column));
    if (job.background.columns)
        peak -= entry(job.background, OPERAND(1), row, 0);
    if (peak >= job.least)
        *AT(int, OPERAND(3), ATOMIC_INCREMENT(AT(int, OPERAND(2), 0))) = row;
}

#endif
