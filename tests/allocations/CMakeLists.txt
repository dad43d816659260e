if(FOVEA_SANITIZE STREQUAL thread)
  return()
endif()

# For tests/python/test_allocations.py. Its own copy of the arenas takes the archive's place.
add_executable(fail_allocations allocator.c main.c models.c others.c outcome.c
                                ${PROJECT_SOURCE_DIR}/src/base/arena.c)
target_compile_definitions(fail_allocations PRIVATE FV_ARENA_SINGLE_BLOCKS)
target_link_libraries(fail_allocations PRIVATE fovea_static)
target_link_options(fail_allocations PRIVATE LINKER:--wrap=vasprintf,--wrap=json_loadb)
set_target_properties(fail_allocations PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
