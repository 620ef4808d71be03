# Debian 12's CMake does not know that nvcc speaks C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)

# Only the runtime API is linked, never libcuda, so that a binary starts without a driver.
add_library(linalgd_cuda
  cuda_device.cc elementwise.cc factor.cc handle_pool.cc loops.cc matmul.cc queue.cc reduce.cc
  solve.cc staging.cc vendor_factor.cc warm_up.cc
  kernels/copy.cu kernels/factor_checks.cu kernels/fill.cu kernels/map.cu kernels/matrix_batch.cu
  kernels/plain_lu.cu kernels/reduce.cu kernels/registry.cc kernels/transpose.cu)
target_link_libraries(linalgd_cuda PUBLIC
  linalgd_core CUDA::cudart_static CUDA::cublas CUDA::cusolver)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/batched/CMakeLists.txt)
  add_subdirectory(batched)
  target_link_libraries(linalgd_cuda PUBLIC linalgd_batched)
  target_compile_definitions(linalgd_cuda PRIVATE LINALGD_HAS_BATCHED)
endif()
