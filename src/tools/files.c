/* The care for files that only a whole program can ask for. */
#include "base/inputs.h"
#include "base/leftovers.h"
#include "fovea/tools.h"

void fv_files_protect_inputs(void)
{
    fv_inputs_watch();
}

void fv_files_remove_unfinished(void)
{
    fv_leftovers_remove();
}
