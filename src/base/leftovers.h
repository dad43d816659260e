/* Paths of half-written files, kept where a signal handler can reach them. */
#ifndef FV_BASE_LEFTOVERS_H
#define FV_BASE_LEFTOVERS_H

/* The path is not copied, and must stay until it is withdrawn. Both are thread-safe. */
void fv_leftovers_add(const char *path);
void fv_leftovers_withdraw(const char *path);

/* Removes the files. Only for a signal handler that then ends the process: a thread that withdraws
 * a path from now on waits for that. */
void fv_leftovers_remove(void);

#endif
