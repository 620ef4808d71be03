# Debian 12's CMake does not know that nvcc speaks C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)

add_subdirectory(batched)

# Only the runtime API is linked, never libcuda, so that a binary starts without a driver.
add_library(linalgd_cuda
  linalg/lu/blocked_lu.cc cuda_device.cc ops/elementwise.cc linalg/factor.cc vendor/handle_pool.cc ops/loops.cc ops/matmul.cc runtime/queue.cc
  ops/reduce.cc linalg/solve.cc ops/staging.cc linalg/qr/tall_qr.cc linalg/triangular/triangular.cc linalg/vendor_factor.cc warm_up.cc
  linalg/triangular/chain_solve.cu ops/copy.cu linalg/factor_checks.cu ops/fill.cu
  linalg/triangular/invert_tiles.cu linalg/lu/lu_panel.cu linalg/lu/lu_row_moves.cu linalg/lu/lu_update.cu
  ops/map.cu
  ops/matrix_batch.cu linalg/lu/plain_lu.cu ops/reduce.cu linalg/qr/reflect.cu
  runtime/registry.cc linalg/triangular/strip_solve.cu ops/transpose.cu)
target_link_libraries(linalgd_cuda PUBLIC
  linalgd_batched linalgd_core CUDA::cudart_static CUDA::cublas CUDA::cusolver)
