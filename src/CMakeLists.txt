# Sources are found by folder, so that a new operator or pass needs no line here.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/src/(media/|backend/gpu/module/|backend/cpu/(kernels|products)/|image/kernels/loops)")
if(FOVEA_ENGINE_ONLY)
  list(FILTER sources EXCLUDE REGEX "/src/(image|vision|track|tools|formats)/")
  list(FILTER sources EXCLUDE REGEX "/src/(base/xml|recipe/(json|list|calibration)|backend/weight_files)")
  list(APPEND sources formats/emit.c image/kernels/choose.c ../tests/kernels/absent.c)
else()
  set(libraries PkgConfig::dependencies)
endif()

# The inner loops are compiled once for each instruction set; simd/choice.c picks at run time.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(instruction_sets avx512 avx2 c unfused)
  set(pixel_sets avx2 c)
  set(flags_avx512 -mavx512f -mavx512bw -mavx512vl -mfma)
  set(flags_avx2 -mavx2 -mfma -mf16c)
  set(flags_c -mfma)
  set(multipliers amx avx512vnni avx512 avxvnni avx2 c)
  set(extra_avx512vnni -mavx512vnni -DFV_PRODUCTS_DOT)
  set(extra_amx ${extra_avx512vnni} -mavx512vbmi -mamx-tile -mamx-int8 -DFV_PRODUCTS_TILES)
  set(extra_avxvnni -DFV_PRODUCTS_DOT)
  set(base_amx avx512)
  set(base_avx512vnni avx512)
  set(base_avxvnni avx2)
  set(base_c unfused)
  if(FOVEA_EMULATE_AVX512)
    unset(extra_amx)
    unset(extra_avx512vnni)
    add_compile_definitions(FV_EMULATE_AVX512)
    set(flags_avx512 ${flags_avx2} -O1 -Wno-psabi -isystem${PROJECT_SOURCE_DIR}/tests/kernels/emulation)
  endif()
else()
  set(instruction_sets neon c)
  set(pixel_sets neon c)
  set(multipliers neondot neon c)
  set(extra_neondot -march=armv8.2-a+dotprod -DFV_PRODUCTS_DOT)
  set(base_neondot neon)
endif()
# Threads share their work in the same way on every set, so one stands in for all under
# ThreadSanitizer, which saves half of that build.
if(FOVEA_SANITIZE STREQUAL thread)
  list(TRANSFORM instruction_sets REPLACE ".+" "LINKER:--defsym=fv_isa_\\0=fv_isa_c" OUTPUT_VARIABLE isa_aliases)
  list(TRANSFORM multipliers REPLACE ".+" "LINKER:--defsym=fv_multiplier_\\0=fv_multiplier_c" OUTPUT_VARIABLE aliases)
  list(APPEND aliases ${isa_aliases})
  list(FILTER aliases EXCLUDE REGEX "_c=")
  set(instruction_sets c)
  set(multipliers c)
endif()
file(GLOB kernels CONFIGURE_DEPENDS backend/cpu/kernels/*.c)
foreach(isa ${instruction_sets})
  add_library(kernels_${isa} OBJECT ${kernels})
  target_include_directories(kernels_${isa} PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_compile_definitions(kernels_${isa} PRIVATE FV_ISA=${isa} FV_ISA_${isa})
  target_compile_options(kernels_${isa} PRIVATE ${flags_${isa}})
  list(APPEND sources $<TARGET_OBJECTS:kernels_${isa}>)
endforeach()

# Integer products are compiled once for each way to multiply, on top of the set that it extends.
file(GLOB products CONFIGURE_DEPENDS backend/cpu/products/*.c)
foreach(name ${multipliers})
  set(isa ${name})
  if(DEFINED base_${name})
    set(isa ${base_${name}})
  endif()
  add_library(products_${name} OBJECT ${products})
  target_include_directories(products_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_compile_definitions(products_${name} PRIVATE FV_MULTIPLIER=${name} FV_ISA=${isa} FV_ISA_${isa})
  target_compile_options(products_${name} PRIVATE ${flags_${isa}} ${extra_${name}})
  list(APPEND sources $<TARGET_OBJECTS:products_${name}>)
endforeach()

# Their loops are written for the compiler to vectorise, which GCC does in earnest only at this level.
set_source_files_properties(image/yuv.c vision/maps/class_map.c vision/maps/election.c
                            vision/maps/sampling.c vision/heads/depth.c backend/cpu/kernels/levels.c
                            backend/cpu/products/table.c backend/cpu/integer/panels.c
                            backend/cpu/integer/winograd_weights.c
                            tools/quantize/calibrate.c tools/quantize/rounding.c
                            PROPERTIES COMPILE_OPTIONS -O3)

# These run once for a model, and are a fifth of the library.
file(GLOB_RECURSE cold CONFIGURE_DEPENDS formats/*.c tools/doctor/*.c)
set_source_files_properties(${cold} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

# Those over pictures are integer, so one plain build serves CPUs with and without FMA.
foreach(isa ${pixel_sets})
  add_library(pixels_${isa} OBJECT image/kernels/loops.c)
  target_include_directories(pixels_${isa} PRIVATE ${PROJECT_SOURCE_DIR}/include .)
  target_compile_definitions(pixels_${isa} PRIVATE FV_ISA_${isa} FV_PIXEL_LOOPS=fv_pixel_loops_${isa})
  target_compile_options(pixels_${isa} PRIVATE $<$<STREQUAL:${isa},avx2>:${flags_avx2}>)
  list(APPEND sources $<TARGET_OBJECTS:pixels_${isa}>)
endforeach()

# The C tests link this archive, which shows them the symbols that the shared library hides.
add_library(fovea_static STATIC ${sources})
target_include_directories(fovea_static PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(fovea_static PUBLIC ${libraries} Threads::Threads m ${CMAKE_DL_LIBS})
target_link_options(fovea_static INTERFACE ${aliases})

include(module.cmake)
add_subdirectory(backend/gpu)

if(FOVEA_ENGINE_ONLY)
  return()
endif()

add_library(fovea SHARED $<TARGET_OBJECTS:fovea_static>)
target_include_directories(fovea PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(fovea PRIVATE fovea_static)
set_target_properties(fovea PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

add_subdirectory(media)
