if(FOVEA_SANITIZE STREQUAL thread)
  return()
endif()

# For tests/python/test_allocations.py. Its own copy of the arenas takes the archive's place.
# clang-tidy has that file already, and its va_list checks go wrong on a second reading.
add_library(single_blocks OBJECT ${PROJECT_SOURCE_DIR}/src/base/arena.c)
target_compile_definitions(single_blocks PRIVATE FV_ARENA_SINGLE_BLOCKS)
target_link_libraries(single_blocks PRIVATE fovea_static)
set_target_properties(single_blocks PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_executable(fail_allocations allocator.c main.c models.c others.c outcome.c)
target_link_libraries(fail_allocations PRIVATE single_blocks fovea_static)
target_link_options(fail_allocations PRIVATE LINKER:--wrap=vasprintf,--wrap=json_loadb)
set_target_properties(fail_allocations PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
