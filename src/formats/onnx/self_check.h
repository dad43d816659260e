/* The self-check's place in an ONNX file. What its text means is the business of tools/doctor/. */
#ifndef FV_FORMATS_ONNX_SELF_CHECK_H
#define FV_FORMATS_ONNX_SELF_CHECK_H

#include "formats/protobuf.h"
#include "model/model.h"

#define FV_ONNX_SELF_CHECK_KEY "fovea.check"

/* Gives the model the text unread, so that no check can keep a model from loading. */
fv_status fv_onnx_read_self_check(fv_proto file, fv_model *model);

/* Makes the check for `written`, which is the file as it will be read, or leaves NULL for none. The
 * text is freed with fv_free. */
typedef fv_status fv_onnx_checker(const void *user, const fv_model *written, char **text);

/* As fv_model_write. `checker` may be NULL. */
fv_status fv_onnx_write(const fv_model *model, const char *path,
                        const fv_model_write_options *options, fv_onnx_checker *checker,
                        const void *user, fv_model_write_report **report);

#endif
