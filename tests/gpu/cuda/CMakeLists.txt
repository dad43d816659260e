list(TRANSFORM FOVEA_CUDA_ROOTS APPEND /include OUTPUT_VARIABLE nvidia_headers)
set(folder ${PROJECT_BINARY_DIR}/tests)

add_api_check(check_cuda_api check_api.c)
target_include_directories(check_cuda_api SYSTEM PRIVATE ${nvidia_headers})

add_executable(compile_kernels compile_kernels.c $<TARGET_OBJECTS:fovea-gpu>)
target_include_directories(compile_kernels PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(compile_kernels PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(compile_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})

# One library stands for all four of NVIDIA's, through links under their names.
file(GLOB sources CONFIGURE_DEPENDS fake/*.c)
set(prelude ${CMAKE_CURRENT_SOURCE_DIR}/fake/prelude.h)
add_library(fake_cuda MODULE ${sources})
target_include_directories(fake_cuda SYSTEM PRIVATE ${nvidia_headers})
target_link_libraries(fake_cuda PRIVATE fovea_static)
target_compile_definitions(fake_cuda PRIVATE FAKE_PRELUDE="${prelude}" FAKE_CACHE="${folder}/fake-kernels")
set_target_properties(fake_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} C_VISIBILITY_PRESET default)
set_property(TARGET fake_cuda APPEND PROPERTY LINK_DEPENDS ${prelude})
add_custom_command(TARGET fake_cuda POST_BUILD COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}/fake-kernels)

file(MAKE_DIRECTORY ${folder}/fake-cuda)
foreach(name libcuda.so.1 libnvrtc.so.13 libcudnn.so.9 libcublasLt.so.13)
  file(CREATE_LINK ../libfake_cuda.so ${folder}/fake-cuda/${name} SYMBOLIC)
endforeach()

add_custom_target(cuda_tests DEPENDS check_cuda_api compile_kernels fake_cuda check_gpu fovea_command)
