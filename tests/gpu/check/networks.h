/* A small network that several groups of cases run. */
#ifndef FV_TESTS_GPU_CHECK_NETWORKS_H
#define FV_TESTS_GPU_CHECK_NETWORKS_H

#include "tensor/shape.h"
#include "trial.h"

/* It takes eight channels of any size, and has one node that runs on the CPU. */
fv_status mixed_network_build(fv_shape shape, fv_model **model);
trial mixed_network_trial(fv_precision precision);

#endif
