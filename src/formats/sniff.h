/* Telling what a file is from its content. */
#ifndef FV_FORMATS_SNIFF_H
#define FV_FORMATS_SNIFF_H

#include "formats/format.h"

/* Finds the importer. If there is none, the error says what the file is instead. */
fv_status fv_format_find(const fv_source *source, const fv_format **format);

/* Whether the file is a checkpoint's weights or its config.json. */
bool fv_source_is_checkpoint_part(const fv_source *source);

/* The one model file of a folder, which the caller frees; NULL if there is none, or if the folder
 * is a checkpoint. */
fv_status fv_folder_find_model(const char *folder, char **path);

#endif
