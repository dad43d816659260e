# The Python package: into a wheel when pip builds it, and else into python/ of the build folder.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
if(NOT Python_Development.Module_FOUND)
  message(FATAL_ERROR "The headers of ${Python_EXECUTABLE} are missing. On Debian and Ubuntu, run:\n"
                      "  sudo apt-get install python3-dev")
endif()

file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/fovea/*.h)
add_custom_command(
  OUTPUT native.c
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${CMAKE_C_COMPILER} native.c
  DEPENDS generate.py host.h ${headers}
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(python_host OBJECT ${sources})
target_include_directories(python_host PUBLIC .)
target_compile_definitions(python_host PUBLIC Py_LIMITED_API=0x030A0000)
target_link_libraries(python_host PUBLIC fovea Python::Module Threads::Threads)

# Generated code is not held to our warnings or analysers.
add_library(fovea_python MODULE native.c)
target_compile_options(fovea_python PRIVATE -w)
target_link_libraries(fovea_python PRIVATE python_host)
set(package ${CMAKE_CURRENT_BINARY_DIR}/fovea)
set_target_properties(fovea_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package} EXPORT_COMPILE_COMMANDS OFF)

if(SKBUILD)
  # The modules install themselves into the same folder. A wheel cannot hold links.
  set_property(TARGET fovea PROPERTY VERSION)
  set_target_properties(fovea_command PROPERTIES INSTALL_RPATH $ORIGIN)
  set_target_properties(fovea_python PROPERTIES INSTALL_RPATH $ORIGIN/_lib)
  install(TARGETS fovea LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} NAMELINK_SKIP)
  install(TARGETS fovea_command RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR})
  install(TARGETS fovea_python LIBRARY DESTINATION fovea)
  install(PROGRAMS command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME fovea)
else()
  # Links, so that an edit needs no build.
  file(GLOB stale ${package}/*.py ${package}/*.pyi)
  file(REMOVE ${package}/py.typed ${stale})
  file(MAKE_DIRECTORY ${package})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/fovea
       fovea/*.py fovea/*.pyi fovea/py.typed)
  list(TRANSFORM files REPLACE "/.*" "")
  list(REMOVE_DUPLICATES files)
  foreach(name ${files})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/fovea/${name} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
