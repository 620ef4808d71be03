# Schedules, statistics and reports. Knows nothing of servers.
add_library(linalgd_measuring driver.cc html_report.cc problems.cc results.cc statistics.cc workload.cc)
target_link_libraries(linalgd_measuring
  PUBLIC linalgd_array PRIVATE nlohmann_json::nlohmann_json Threads::Threads)

set(echo ${CMAKE_CURRENT_BINARY_DIR}/echo.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/echo.grpc.pb.cc)
add_custom_command(
  OUTPUT ${echo}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out . --grpc_out .
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
          ${CMAKE_CURRENT_SOURCE_DIR}/echo.proto
  DEPENDS echo.proto)

add_executable(linalg-load
  bare_grpc.cc echo_process.cc load_run.cc main.cc session_clients.cc ${echo}
  ../cli/connection.cc ../cli/console.cc)
target_include_directories(linalg-load SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(linalg-load PRIVATE
  linalgd_client linalgd_measuring linalgd_rpc absl::time CLI11::CLI11 OpenSSL::Crypto)
# These only parse and print, and optimizing their libraries takes long.
set_source_files_properties(main.cc results.cc PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS LINALG_VERSION="${PROJECT_VERSION}")
