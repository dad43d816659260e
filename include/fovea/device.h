/* The devices that an engine can run on. */
#ifndef FOVEA_DEVICE_H
#define FOVEA_DEVICE_H

#include "fovea/status.h"

typedef struct fv_device_info {
    const char *name;        /* for fv_engine_options.device: "cpu", "cuda:0", "opencl:1" */
    const char *description; /* for people: "NVIDIA Orin" */
    uint64_t memory_bytes;   /* of its own; 0 for "cpu" and "reference" */
    bool is_gpu;             /* false also for a CPU behind an OpenCL driver */
} fv_device_info;

/* "cpu", "reference", and then what CUDA and OpenCL offer, the best first; NULL past the last.
 * Asking for those loads their drivers, once for the process. Static, and thread-safe. */
FV_API const fv_device_info *fv_device_at(size_t index);

/* Whether an engine could be made on the device of this name; if not, the error says why. Beside
 * the names above it takes "cuda" and "opencl" for a driver's best device, and "gpu" for the best
 * of all. Thread-safe. */
FV_API fv_status fv_device_check(const char *name);

#endif
