# Sessions and their ops. Knows nothing of gRPC.
add_library(linalgd_sessions
  objects/catalog.cc ops/compute_ops.cc ops/executor.cc objects/handle_table.cc telemetry/logging.cc objects/publication.cc session/registry.cc
  session/session.cc ops/sharing_ops.cc session/tenants.cc ops/transfer.cc ops/transfer_ops.cc session/turn_queue.cc)
target_link_libraries(linalgd_sessions
  PUBLIC linalgd_core linalgd_messages linalgd_token absl::flat_hash_map spdlog::spdlog
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(linalgd_sessions PUBLIC LINALGD_VERSION="${PROJECT_VERSION}")

# All of the server but main(), so that tests can run it on a device of their own.
add_library(linalgd_server
  rpc/acceptor.cc config/certificates.cc
  config/config.cc config/config_file.cc app/devices.cc app/flags.cc telemetry/grpc_log.cc rpc/health_port.cc rpc/health_service.cc
  app/lifecycle.cc rpc/listener.cc telemetry/metrics.cc app/process_tuning.cc rpc/service.cc config/units.cc)
linalgd_add_grpc_service(linalgd_server rpc/health)
target_link_libraries(linalgd_server
  PUBLIC linalgd_sessions
  PRIVATE linalgd_cpu linalgd_rpc gRPC::grpc++_reflection absl::synchronization absl::time CLI11::CLI11
          nlohmann_json::nlohmann_json OpenSSL::SSL prometheus-cpp::pull ${CMAKE_DL_LIBS})
if(gRPC_VERSION VERSION_GREATER_EQUAL 1.65)
  set_source_files_properties(telemetry/grpc_log.cc PROPERTIES COMPILE_DEFINITIONS LINALGD_GRPC_LOGS_THROUGH_ABSEIL)
  target_link_libraries(linalgd_server PRIVATE
    absl::log_globals absl::log_initialize absl::log_sink absl::log_sink_registry)
endif()
# These only read settings, and optimizing their libraries takes long.
set_source_files_properties(config/config.cc app/flags.cc PROPERTIES COMPILE_OPTIONS -O0)
if(TARGET linalgd_cuda)
  target_link_libraries(linalgd_server PRIVATE linalgd_cuda)
  set_source_files_properties(app/devices.cc PROPERTIES COMPILE_DEFINITIONS LINALGD_HAS_CUDA)
endif()

add_executable(linalgd app/main.cc)
target_link_libraries(linalgd PRIVATE linalgd_server)
