linalgd_folder_library(linalgd_client src)
add_library(linalgd::client ALIAS linalgd_client)
target_include_directories(linalgd_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(linalgd_client PUBLIC linalgd_array PRIVATE linalgd_rpc absl::synchronization Threads::Threads)

add_subdirectory(io)
add_subdirectory(cli)
add_subdirectory(load)
