# Tests that need a GPU derive from GpuTest, and say so when they skip.
if(NOT TARGET linalgd_cuda)
  return()
endif()

linalgd_test(cuda_test
  SOURCES array_ops_test.cc cluster_kernels_test.cc device_test.cc factorization_test.cc
  LIBRARIES linalgd_cuda linalgd_cpu linalgd_test_checks linalgd_test_support)

include(${CMAKE_CURRENT_SOURCE_DIR}/batched_tests.cmake)
