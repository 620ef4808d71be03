# Schedules, statistics and reports. Knows nothing of servers.
add_library(linalgd_measuring driver.cc html_report.cc problems.cc results.cc statistics.cc workload.cc)
target_link_libraries(linalgd_measuring
  PUBLIC linalgd_array PRIVATE nlohmann_json::nlohmann_json Threads::Threads)

add_executable(linalg-load
  bare_grpc.cc echo_process.cc load_run.cc main.cc session_clients.cc)
linalgd_add_grpc_service(linalg-load echo)
target_link_libraries(linalg-load PRIVATE
  linalgd_cli_shared linalgd_measuring linalgd_rpc absl::time CLI11::CLI11 OpenSSL::Crypto)
# These only parse and print, and optimizing their libraries takes long.
set_source_files_properties(main.cc results.cc PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS LINALG_VERSION="${PROJECT_VERSION}")
