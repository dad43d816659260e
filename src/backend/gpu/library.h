/* Handing layers to the vendor's libraries, where the user has opted into them. */
#ifndef FV_BACKEND_GPU_LIBRARY_H
#define FV_BACKEND_GPU_LIBRARY_H

#include "backend/gpu/layer.h"

/* Each either adds all the jobs of its layer, or nothing, and says which in `taken`. */
fv_status fv_gpu_offer_convolution(fv_setup *setup, fv_gpu_problem *problem, bool *taken);
fv_status fv_gpu_offer_dense(fv_setup *setup, fv_gpu_problem *problem, bool *taken);
fv_status fv_gpu_offer_matmul(fv_setup *setup, const fv_gpu_gemm *job,
                              const fv_gpu_argument *arguments, bool *taken);

#endif
