# Tests that need a GPU derive from GpuTest, and say so when they skip.
if(NOT TARGET linalgd_cuda)
  return()
endif()

include(${CMAKE_CURRENT_SOURCE_DIR}/batched_tests.cmake OPTIONAL)
