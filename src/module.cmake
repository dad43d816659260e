# Optional modules, which the library loads from its own folder on first use.
include(GNUInstallDirs)

function(add_module name libraries)
  add_library(fovea-${name} MODULE ${ARGN})
  target_include_directories(fovea-${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(fovea-${name} PRIVATE ${libraries} m)
  set_target_properties(fovea-${name} PROPERTIES PREFIX "")
  add_dependencies(fovea_static fovea-${name})
  install(TARGETS fovea-${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

  # The C tests have the library linked in, so for them its folder is their own.
  if(FOVEA_TESTS)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    file(CREATE_LINK ../fovea-${name}.so ${PROJECT_BINARY_DIR}/tests/fovea-${name}.so SYMBOLIC)
  endif()
endfunction()
