# The GPU's checks take these too.
add_library(kernel_cases STATIC build.c cases.c close.c level_models.c network.c)
target_include_directories(kernel_cases PUBLIC .)
target_link_libraries(kernel_cases PUBLIC fovea_static)

add_executable(check_kernels main.c)
target_link_libraries(check_kernels PRIVATE kernel_cases)
add_test(NAME check_kernels COMMAND check_kernels)

add_executable(check_pixels pixels.c)
target_link_libraries(check_pixels PRIVATE fovea_static)
add_test(NAME check_pixels COMMAND check_pixels)

add_executable(check_levels levels.c)
target_link_libraries(check_levels PRIVATE kernel_cases)
add_test(NAME check_levels COMMAND check_levels)
