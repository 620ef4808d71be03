# Debian 12's CMake does not know that nvcc speaks C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)

# Only the runtime API is linked, never libcuda, so that a binary starts without a driver.
linalgd_folder_library(linalgd_cuda_runtime runtime)
target_link_libraries(linalgd_cuda_runtime PUBLIC linalgd_runtime CUDA::cudart_static)

linalgd_folder_library(linalgd_cuda_vendor vendor)
target_link_libraries(linalgd_cuda_vendor PUBLIC linalgd_cuda_runtime CUDA::cublas CUDA::cusolver)

# These are not compiled here: the library holds their text, for NVRTC.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  batched/*.cuh batched/args.h ops/compiled/*.cuh ${PROJECT_SOURCE_DIR}/core/ops/functions/*.h)
list(APPEND embedded
  core/array/map_kind.h core/cuda/ops/plans.h core/cuda/runtime/indexer.cuh
  core/cuda/runtime/indexer.h core/cuda/runtime/machine.cuh core/cuda/runtime/wait_limit.h
  core/ops/functions.h core/ops/reducers.h core/runtime/portable.h)
list(JOIN embedded , embedded_names)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/)
set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedSources.cmake)
add_custom_command(
  OUTPUT embedded_sources.cc
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${embedded_names}
          -DOUTPUT=embedded_sources.cc -P ${embed}
  DEPENDS ${embedded} ${embed}
  VERBATIM)

linalgd_folder_library(linalgd_cuda_jit jit)
target_sources(linalgd_cuda_jit PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_sources.cc)
target_link_libraries(linalgd_cuda_jit
  PUBLIC linalgd_cuda_runtime absl::hash PRIVATE CUDA::nvrtc ZLIB::ZLIB)

linalgd_folder_library(linalgd_cuda_batched batched)
target_link_libraries(linalgd_cuda_batched PUBLIC linalgd_cuda_jit linalgd_linalg)

linalgd_folder_library(linalgd_cuda_ops ops)
target_link_libraries(linalgd_cuda_ops PUBLIC linalgd_cuda_batched linalgd_cuda_vendor linalgd_ops)
# Contraction would change the steps inside log and pow, which must round as in the fused kernels.
# The top folder builds this file too, for PtxPrograms.
set_source_files_properties(${CMAKE_CURRENT_SOURCE_DIR}/ops/map.cu
  DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR} PROPERTIES COMPILE_OPTIONS -fmad=false)

linalgd_folder_library(linalgd_cuda_linalg linalg)
target_link_libraries(linalgd_cuda_linalg PUBLIC linalgd_cuda_batched linalgd_cuda_ops)

add_library(linalgd_cuda cuda_device.cc warm_up.cc)
target_link_libraries(linalgd_cuda PUBLIC linalgd_cuda_linalg)
