add_library(linalgd_array
  array/dtype.cc array/host_array.cc array/layout.cc array/loop_nest.cc array/op_rules.cc
  array/scalar.cc array/shape.cc)
target_include_directories(linalgd_array PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(linalgd_array PUBLIC
  absl::inlined_vector absl::span absl::status absl::statusor absl::str_format absl::strings)

add_library(linalgd_core
  ops/elementwise.cc runtime/bridge.cc runtime/buffer.cc linalg/rcond.cc linalg/logdet.cc linalg/factorization.cc ops/matmul.cc runtime/memory.cc
  linalg/solve.cc)
target_link_libraries(linalgd_core PUBLIC linalgd_array Threads::Threads)

add_subdirectory(cpu)
if(LINALGD_HAS_CUDA)
  add_subdirectory(cuda)
  add_subdirectory(bench)
endif()
