add_library(linalgd_client
  src/access.cc src/admin.cc src/array_indexing.cc src/array_ops.cc src/array_transfers.cc
  src/array_views.cc src/bulk.cc src/channel.cc src/connection.cc src/factorization.cc
  src/failures.cc src/host_bytes.cc src/local_server.cc src/op_log.cc src/pipeline.cc
  src/raw_call.cc src/retry_policy.cc src/session.cc src/sharing.cc)
add_library(linalgd::client ALIAS linalgd_client)
target_include_directories(linalgd_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(linalgd_client PUBLIC linalgd_array PRIVATE linalgd_rpc absl::synchronization Threads::Threads)

add_subdirectory(io)
add_subdirectory(cli)
add_subdirectory(load)
