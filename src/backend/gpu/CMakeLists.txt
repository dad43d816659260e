# The module with the drivers and the kernels' source. It needs no header or library of a vendor's.
file(GLOB sources CONFIGURE_DEPENDS module/*.c)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*)
add_module(gpu "Threads::Threads;${CMAKE_DL_LIBS}" ${sources})
target_compile_options(fovea-gpu PRIVATE -Wa,-I${PROJECT_SOURCE_DIR}/src)
set_source_files_properties(module/sources.c PROPERTIES OBJECT_DEPENDS "${kernels}")
