linalgd_test(batched_cache_test
  SOURCES jit/cache_test.cc batched/compile_test.cc
  LIBRARIES linalgd_batched linalgd_test_checks)

linalgd_test(batched_kernels_test
  SOURCES batched/factor_test.cc batched/solve_test.cc
  LIBRARIES linalgd_cuda linalgd_batched linalgd_test_checks linalgd_test_support)
