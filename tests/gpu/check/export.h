/* Handing a network and its tensors to torch_yolo.py, as files in a folder. */
#ifndef FV_TESTS_GPU_CHECK_EXPORT_H
#define FV_TESTS_GPU_CHECK_EXPORT_H

#include "base/error.h"
#include "fovea/model.h"

/* Writes NAME.f32, the bare elements. */
fv_status export_tensor(const char *folder, const char *name, const fv_tensor *tensor);

/* Adds a line to FOLDER/FILE. */
fv_status export_line(const char *folder, const char *file, const char *format, ...) FV_PRINTF(3);

/* Writes each constant by its number, and layers.txt with a line for each value:
 *
 *     NUMBER OPERATOR INPUTS... [NAME=VALUE]...
 *
 * "Input" has no inputs, "Constant" has its dimensions, and "Output" names a value again. */
fv_status export_network(const char *folder, const fv_model *model);

#endif
