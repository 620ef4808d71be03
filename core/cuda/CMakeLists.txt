# Debian 12's CMake does not know that nvcc speaks C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)

# Only the runtime API is linked, never libcuda, so that a binary starts without a driver.
add_library(linalgd_cuda_runtime runtime/queue.cc runtime/registry.cc)
target_link_libraries(linalgd_cuda_runtime PUBLIC linalgd_runtime CUDA::cudart_static)

add_library(linalgd_cuda_vendor vendor/handle_pool.cc vendor/solver_call.cc)
target_link_libraries(linalgd_cuda_vendor PUBLIC linalgd_cuda_runtime CUDA::cublas CUDA::cusolver)

# These are not compiled here: the library holds their text, for NVRTC.
file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  batched/*.cuh batched/args.h ops/compiled/*.cuh ${PROJECT_SOURCE_DIR}/core/ops/functions/*.h)
list(APPEND embedded
  core/array/map_kind.h core/cuda/ops/plans.h core/cuda/runtime/indexer.cuh
  core/cuda/runtime/indexer.h core/cuda/runtime/wait_limit.h core/ops/functions.h
  core/ops/reducers.h core/runtime/portable.h)
list(JOIN embedded , embedded_names)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/)
set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedSources.cmake)
add_custom_command(
  OUTPUT embedded_sources.cc
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${embedded_names}
          -DOUTPUT=embedded_sources.cc -P ${embed}
  DEPENDS ${embedded} ${embed}
  VERBATIM)

add_library(linalgd_cuda_jit
  jit/compiler.cc jit/disk_cache.cc jit/jit.cc jit/kernel_cache.cc
  ${CMAKE_CURRENT_BINARY_DIR}/embedded_sources.cc)
target_link_libraries(linalgd_cuda_jit
  PUBLIC linalgd_cuda_runtime absl::hash PRIVATE CUDA::nvrtc ZLIB::ZLIB)

add_library(linalgd_cuda_ops
  ops/copy.cu ops/elementwise.cc ops/fill.cu ops/loops.cc ops/map.cu ops/matmul.cc
  ops/matrix_batch.cu ops/random.cc ops/random.cu ops/reduce.cc ops/reduce.cu ops/scan.cc
  ops/staging.cc ops/transpose.cu
  ops/compiled/sources.cc
  ops/index/gather.cu ops/index/index.cc ops/index/keys.cu ops/index/radix_sort.cu ops/index/sort.cc)
target_link_libraries(linalgd_cuda_ops PUBLIC linalgd_cuda_jit linalgd_cuda_vendor linalgd_ops)

add_library(linalgd_cuda_batched
  batched/batched_kernels.cc batched/kernel_spec.cc batched/kernel_table.cc
  batched/spectral/spectral.cc)
target_link_libraries(linalgd_cuda_batched PUBLIC linalgd_cuda_jit linalgd_linalg)

add_library(linalgd_cuda_linalg
  linalg/diagonals.cu linalg/factor.cc linalg/factor_checks.cu linalg/solve.cc
  linalg/vendor_factor.cc
  linalg/lu/blocked_lu.cc linalg/lu/lu_panel.cu linalg/lu/lu_row_moves.cu linalg/lu/lu_update.cu
  linalg/lu/plain_lu.cu
  linalg/qr/block_reflector.cc linalg/qr/reflect.cu linalg/qr/tall_qr.cc
  linalg/spectral/probe.cc linalg/spectral/scaled_batch.cu linalg/spectral/vendor_spectral.cc
  linalg/triangular/chain_solve.cu linalg/triangular/invert_tiles.cu
  linalg/triangular/strip_solve.cu linalg/triangular/triangular.cc)
target_link_libraries(linalgd_cuda_linalg PUBLIC linalgd_cuda_batched linalgd_cuda_ops)

add_library(linalgd_cuda cuda_device.cc warm_up.cc)
target_link_libraries(linalgd_cuda PUBLIC linalgd_cuda_linalg)
