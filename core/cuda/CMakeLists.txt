# Debian 12's CMake does not know that nvcc speaks C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)

add_subdirectory(batched)

# Only the runtime API is linked, never libcuda, so that a binary starts without a driver.
add_library(linalgd_cuda
  blocked_lu.cc cuda_device.cc elementwise.cc factor.cc handle_pool.cc loops.cc matmul.cc queue.cc
  reduce.cc solve.cc staging.cc tall_qr.cc triangular.cc vendor_factor.cc warm_up.cc
  kernels/chain_solve.cu kernels/copy.cu kernels/factor_checks.cu kernels/fill.cu
  kernels/invert_tiles.cu kernels/lu_panel.cu kernels/lu_row_moves.cu kernels/lu_update.cu
  kernels/map.cu
  kernels/matrix_batch.cu kernels/plain_lu.cu kernels/reduce.cu kernels/reflect.cu
  kernels/registry.cc kernels/strip_solve.cu kernels/transpose.cu)
target_link_libraries(linalgd_cuda PUBLIC
  linalgd_batched linalgd_core CUDA::cudart_static CUDA::cublas CUDA::cusolver)
