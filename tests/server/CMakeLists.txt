add_library(linalgd_raw_client support/raw_client.cc)
target_link_libraries(linalgd_raw_client PUBLIC linalgd_rpc linalgd_test_server)

linalgd_test(wire_test SOURCES rpc/program_wire_test.cc rpc/wire_test.cc LIBRARIES linalgd_raw_client)
add_dependencies(wire_test linalgd)

add_library(linalgd_faulty_device support/faulty_device.cc)
target_link_libraries(linalgd_faulty_device PUBLIC linalgd_cpu)
add_executable(faulty_linalgd support/faulty_linalgd.cc)
target_link_libraries(faulty_linalgd PRIVATE linalgd_faulty_device linalgd_server_app)
add_executable(doomed_clients support/doomed_clients.cc)
target_link_libraries(doomed_clients PRIVATE linalgd_client)

# Server processes on loopback, and clients that can misbehave.
add_library(linalgd_server_process support/caller.cc support/loopback.cc support/process.cc support/server_process.cc)
target_link_libraries(linalgd_server_process PUBLIC
  linalgd_client linalgd_faulty_device linalgd_rpc linalgd_test_checks linalgd_test_files
  linalgd_token)

linalgd_test(safety_test SHARDS 4 SEPARATE large Large*
  SOURCES
    support/authority.cc telemetry/client_text_test.cc config/config_test.cc app/fault_test.cc rpc/flow_test.cc app/lifecycle_test.cc
    rpc/full_load_test.cc rpc/long_link_test.cc rpc/max_calls_test.cc session/lease_test.cc
    rpc/limits_test.cc session/resume_test.cc session/tenants_test.cc rpc/tls_test.cc
  LIBRARIES linalgd_server_config linalgd_server_process linalgd_test_support OpenSSL::Crypto)
if(LINALGD_SANITIZE)
  set_source_files_properties(app/lifecycle_test.cc PROPERTIES COMPILE_DEFINITIONS LINALGD_SANITIZED)
endif()
add_dependencies(safety_test doomed_clients faulty_linalgd linalg linalgd)

linalgd_test(session_threads_test
  SOURCES session/session_threads_test.cc session/waiting_test.cc
  LIBRARIES linalgd_faulty_device linalgd_server_session linalgd_test_checks)

# A sanitizer has an operator new of its own.
if(NOT LINALGD_SANITIZE)
  linalgd_test(bad_alloc_test
    SOURCES session/bad_alloc_test.cc
    LIBRARIES linalgd_faulty_device linalgd_server_session linalgd_test_checks)
endif()

linalgd_test(bind_test
  SOURCES objects/program_budget_test.cc ops/bind_test.cc
  LIBRARIES linalgd_faulty_device linalgd_server_ops linalgd_test_checks)

linalgd_test(fair_schedule_test
  SOURCES ops/device_queue_test.cc ops/fair_schedule_test.cc ops/work_test.cc
  LIBRARIES linalgd_server_ops linalgd_test_checks)

linalgd_test(operator_test
  SOURCES app/devices_test.cc rpc/health_test.cc telemetry/monitoring_test.cc session/placement_test.cc session/shares_test.cc
  LIBRARIES linalgd_server_app linalgd_server_process linalgd_test_support
            nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_dependencies(operator_test linalg linalgd)
