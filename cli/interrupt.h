/* Ctrl-C and SIGTERM: the first asks the work to stop. A second ends the program at once, as a
 * hang-up or a closed pipe does, and takes unfinished files with it. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include "fovea/fovea.h"

void catch_interrupts(void);

/* From now on a closed pipe is an error of standard output, and does not end the program. */
void outlive_closed_pipe(void);

bool interrupted(void);

/* Has an interrupt cancel the runs of these, which may be NULL, in place of earlier ones. */
void cancel_on_interrupt(fv_request *request);
void cancel_reading_on_interrupt(fv_predictions *predictions, fv_loader *loader);

/* After an interrupt, ends the program by that signal, so that a shell's loop ends too. */
void end_if_interrupted(void);

#endif
