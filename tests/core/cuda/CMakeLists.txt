# Tests that need a GPU derive from GpuTest, and say so when they skip.
if(NOT TARGET linalgd_cuda)
  return()
endif()

linalgd_test(cuda_test SEPARATE host CudaStatusTest.*:OpenCudaDeviceTest.*
  SOURCES linalg/blocked_qr_test.cc linalg/cluster_kernels_test.cc linalg/factorization_test.cc
          linalg/gram_svd_test.cc linalg/large_cholesky_test.cc linalg/workspace_test.cc
          ops/array_ops_test.cc ops/replay_test.cc runtime/device_test.cc shared_memory_test.cc
  LIBRARIES linalgd_cuda linalgd_cpu linalgd_test_checks linalgd_test_support)

linalgd_test(batched_kernels_test
  SOURCES batched/factor_test.cc batched/product_test.cc batched/solve_test.cc
          batched/spectral_test.cc
  LIBRARIES linalgd_cuda linalgd_test_checks linalgd_test_support)

linalgd_test(jit_test
  SOURCES batched/compile_test.cc batched/older_gpus_test.cc batched/product_table_test.cc
          jit/cache_test.cc jit/compiler_test.cc ops/sources_test.cc runtime/opening_test.cc
  LIBRARIES linalgd_cuda_batched linalgd_cuda_ops linalgd_test_checks)
