# Objects that compile only if the module's own declarations agree with the vendors' headers.
function(add_api_check name source)
  add_library(${name} OBJECT ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
endfunction()

add_api_check(check_opencl_api check_opencl_api.c)

# `make test-cuda` sets this to the folders that hold NVIDIA's include/.
set(FOVEA_CUDA_ROOTS "" CACHE STRING "Where NVIDIA's headers are, for the tests of the CUDA driver")
if(FOVEA_CUDA_ROOTS)
  add_subdirectory(cuda)
endif()
