linalgd_folder_library(linalgd_array array)
target_include_directories(linalgd_array PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(linalgd_array PUBLIC
  absl::inlined_vector absl::span absl::status absl::statusor absl::str_format absl::strings)

linalgd_folder_library(linalgd_runtime runtime)
target_link_libraries(linalgd_runtime PUBLIC linalgd_array Threads::Threads)

linalgd_folder_library(linalgd_ops ops)
target_link_libraries(linalgd_ops PUBLIC linalgd_runtime)

linalgd_folder_library(linalgd_linalg linalg)
target_link_libraries(linalgd_linalg PUBLIC linalgd_ops)

linalgd_folder_library(linalgd_program program)
target_link_libraries(linalgd_program PUBLIC linalgd_ops)

# All operations, without a back end.
add_library(linalgd_core INTERFACE)
target_link_libraries(linalgd_core INTERFACE linalgd_linalg linalgd_program)

add_subdirectory(cpu)
if(LINALGD_HAS_CUDA)
  add_subdirectory(cuda)
  add_subdirectory(bench)
endif()
