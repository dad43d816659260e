/* The flags that set the library's limits on models. */
#ifndef CLI_LIMIT_OPTIONS_H
#define CLI_LIMIT_OPTIONS_H

#include "options.h"

extern const option limit_options[];

/* Hands the flags that were given to the library. */
outcome apply_limit_options(void);

#endif
