add_library(linalgd_array
  array/dtype.cc array/host_array.cc array/index_rules.cc array/layout.cc array/loop_nest.cc
  array/op_rules.cc array/scalar.cc array/shape.cc array/type_rule.cc)
target_include_directories(linalgd_array PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(linalgd_array PUBLIC
  absl::inlined_vector absl::span absl::status absl::statusor absl::str_format absl::strings)

add_library(linalgd_runtime runtime/bridge.cc runtime/buffer.cc runtime/memory.cc)
target_link_libraries(linalgd_runtime PUBLIC linalgd_array Threads::Threads)

add_library(linalgd_ops
  ops/elementwise.cc ops/host_copy.cc ops/index.cc ops/matmul.cc ops/random.cc ops/reduce.cc
  ops/sort.cc)
target_link_libraries(linalgd_ops PUBLIC linalgd_runtime)

add_library(linalgd_linalg
  linalg/cholesky.cc linalg/eigh.cc linalg/factorization.cc linalg/factors.cc linalg/logdet.cc
  linalg/lu.cc linalg/qr.cc linalg/rcond.cc linalg/solve.cc linalg/spectral.cc linalg/svd.cc)
target_link_libraries(linalgd_linalg PUBLIC linalgd_ops)

# All operations, without a back end.
add_library(linalgd_core INTERFACE)
target_link_libraries(linalgd_core INTERFACE linalgd_linalg)

add_subdirectory(cpu)
if(LINALGD_HAS_CUDA)
  add_subdirectory(cuda)
  add_subdirectory(bench)
endif()
