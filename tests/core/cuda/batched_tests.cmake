linalgd_test(batched_cache_test
  SOURCES batched_cache_test.cc batched_compile_test.cc
  LIBRARIES linalgd_batched linalgd_test_checks)

linalgd_test(batched_kernels_test
  SOURCES batched_factor_test.cc batched_solve_test.cc
  LIBRARIES linalgd_cuda linalgd_batched linalgd_test_checks linalgd_test_support)
