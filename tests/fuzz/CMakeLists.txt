add_library(fuzz_targets STATIC folder.c models.c readers.c target.c)
target_link_libraries(fuzz_targets PUBLIC fovea_static)
target_link_options(fuzz_targets INTERFACE
                    LINKER:--wrap=fv_file_map,--wrap=fv_file_unmap,--wrap=fv_file_evict)

if(FOVEA_FUZZ)
  # The vector kernels are left out: their branches say little, and counting them is slow.
  target_compile_options(fovea_static PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(fuzz main.c mutate.c)
  target_link_libraries(fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()

if(FOVEA_TESTS)
  add_executable(replay_findings replay.c)
  target_link_libraries(replay_findings PRIVATE fuzz_targets)
  set_target_properties(replay_findings PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                   ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME fuzz_findings COMMAND replay_findings ${CMAKE_CURRENT_SOURCE_DIR}/findings)
endif()
