add_library(gpu_check_shared STATIC program.c yolo.c)
target_link_libraries(gpu_check_shared PUBLIC kernel_cases)

add_executable(check_gpu fills.c layers.c main.c memory.c networks.c operators.c predictors.c
                         setting.c sieves.c spelling.c spy.c tally.c trial.c)
target_link_libraries(check_gpu PRIVATE gpu_check_shared)

add_executable(time_yolo export.c time_yolo.c)
target_link_libraries(time_yolo PRIVATE gpu_check_shared)

# One target, since Make builds those on a command line one after the other.
add_custom_target(gpu_checks)
add_dependencies(gpu_checks check_gpu time_yolo)

# The predictor, for pictures in memory. The library leaves it out, to spare the other checks' builds.
if(FOVEA_ENGINE_ONLY)
  file(GLOB_RECURSE predictor CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/image/*.c
                                                ${PROJECT_SOURCE_DIR}/src/vision/*.c)
  list(FILTER predictor EXCLUDE REGEX "/src/image/(kernels/|jpeg|png|exif)")
  list(FILTER predictor EXCLUDE REGEX "/src/vision/(draw/|boxes/priors)")
  target_sources(check_gpu PRIVATE ${predictor})
endif()

function(add_gpu_test name)
  add_test(NAME ${name} COMMAND check_gpu --device opencl ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
                       LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.txt)
endfunction()

# A sanitizer is slow, and sees only the host: plans, threads and failures matter more than sizes.
if(FOVEA_SANITIZE)
  add_gpu_test(check_gpu_sample --every 7)
  add_gpu_test(check_gpu_networks --only networks:)
  add_gpu_test(check_gpu_memory --only memory:)
else()
  add_gpu_test(check_gpu)
endif()
