/* This file compiles only if opencl_api.h agrees with Khronos's headers. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "backend/gpu/module/opencl_api.h"

#define CHECK_CONSTANT(name, value) _Static_assert((long)(name) == (long)FV_##name, #name);
#define CHECK_FUNCTION(result, name, ...)                                                          \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)), #name);

FV_OPENCL_CONSTANTS(CHECK_CONSTANT)
FV_OPENCL_FUNCTIONS(CHECK_FUNCTION)
