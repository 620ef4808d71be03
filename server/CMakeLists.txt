# One library for each folder: app > rpc > session > ops > objects, with config and telemetry under
# them all. Only rpc and app use gRPC, so that the fuzzer and ThreadSanitizer can do without it.

linalgd_folder_library(linalgd_server_config config)
target_link_libraries(linalgd_server_config
  PUBLIC linalgd_array
  PRIVATE linalgd_token absl::time nlohmann_json::nlohmann_json OpenSSL::SSL spdlog::spdlog)

linalgd_folder_library(linalgd_server_telemetry telemetry)
target_link_libraries(linalgd_server_telemetry
  PUBLIC linalgd_messages spdlog::spdlog
  PRIVATE linalgd_core microhttpd::microhttpd nlohmann_json::nlohmann_json prometheus-cpp::core
          ZLIB::ZLIB)

linalgd_folder_library(linalgd_server_objects objects)
target_link_libraries(linalgd_server_objects
  PUBLIC linalgd_core linalgd_messages
  PRIVATE linalgd_token nlohmann_json::nlohmann_json spdlog::spdlog ZLIB::ZLIB)

linalgd_folder_library(linalgd_server_ops ops)
target_link_libraries(linalgd_server_ops PUBLIC linalgd_server_objects linalgd_server_telemetry)

linalgd_folder_library(linalgd_server_session session)
target_link_libraries(linalgd_server_session
  PUBLIC linalgd_server_config linalgd_server_ops linalgd_token)
target_compile_definitions(linalgd_server_session PUBLIC LINALGD_VERSION="${PROJECT_VERSION}")

linalgd_folder_library(linalgd_server_rpc rpc)
linalgd_add_grpc_service(linalgd_server_rpc rpc/health)
target_link_libraries(linalgd_server_rpc
  PUBLIC linalgd_server_session
  PRIVATE linalgd_rpc gRPC::grpc++_reflection)
if(gRPC_VERSION VERSION_LESS 1.83)
  set_source_files_properties(rpc/transport.cc PROPERTIES COMPILE_DEFINITIONS LINALGD_GRPC_KEEPS_CONNECTION_WINDOW)
endif()
if(gRPC_VERSION VERSION_GREATER_EQUAL 1.65)
  set_source_files_properties(rpc/grpc_log.cc PROPERTIES COMPILE_DEFINITIONS LINALGD_GRPC_LOGS_THROUGH_ABSEIL)
  target_link_libraries(linalgd_server_rpc PRIVATE
    absl::log_globals absl::log_initialize absl::log_sink absl::log_sink_registry)
endif()

# All of the program but main(), so that tests can run it on a device of their own.
file(GLOB app_sources CONFIGURE_DEPENDS app/*.cc)
list(FILTER app_sources EXCLUDE REGEX "/main.cc$")
add_library(linalgd_server_app ${app_sources})
target_link_libraries(linalgd_server_app
  PUBLIC linalgd_server_rpc
  PRIVATE linalgd_cpu absl::synchronization CLI11::CLI11)
if(TARGET linalgd_cuda)
  target_link_libraries(linalgd_server_app PRIVATE linalgd_cuda)
  set_source_files_properties(app/devices.cc PROPERTIES COMPILE_DEFINITIONS LINALGD_HAS_CUDA)
endif()

# These only read settings, and optimizing their libraries takes long.
set_source_files_properties(config/config.cc app/flags.cc PROPERTIES COMPILE_OPTIONS -O0)

add_executable(linalgd app/main.cc)
target_link_libraries(linalgd PRIVATE linalgd_server_app)
