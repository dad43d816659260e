pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC fovea_static PkgConfig::cmocka)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(test_threads PRIVATE kernel_cases)

# For scripts/operator_table.py.
add_executable(list_operators list_operators.c)
target_link_libraries(list_operators PRIVATE fovea_static)
set_target_properties(list_operators PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# For tests/python/test_video_live.py, which preloads it.
add_library(fake_camera MODULE fake_camera.c)
set_target_properties(fake_camera PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# It replaces malloc, as a sanitizer does too.
if(NOT FOVEA_SANITIZE)
  add_executable(count_allocations count_allocations.c)
  target_link_libraries(count_allocations PRIVATE fovea)
  set_target_properties(count_allocations PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                     ${PROJECT_BINARY_DIR}/tests)
endif()
