add_library(linalgd_raw_client raw_client.cc)
target_link_libraries(linalgd_raw_client PUBLIC linalgd_rpc linalgd_test_server)

linalgd_test(wire_test SOURCES wire_test.cc LIBRARIES linalgd_raw_client)
add_dependencies(wire_test linalgd)

add_library(linalgd_faulty_device faulty_device.cc)
target_link_libraries(linalgd_faulty_device PUBLIC linalgd_cpu)
add_executable(faulty_linalgd faulty_linalgd.cc)
target_link_libraries(faulty_linalgd PRIVATE linalgd_faulty_device linalgd_server)
add_executable(doomed_clients doomed_clients.cc)
target_link_libraries(doomed_clients PRIVATE linalgd_client)

# Server processes on loopback, and clients that can misbehave.
add_library(linalgd_server_process caller.cc loopback.cc process.cc server_process.cc)
target_link_libraries(linalgd_server_process PUBLIC
  linalgd_client linalgd_faulty_device linalgd_rpc linalgd_test_checks linalgd_test_files
  linalgd_token)

linalgd_test(safety_test
  SOURCES
    authority.cc client_text_test.cc config_test.cc fault_test.cc flow_test.cc lifecycle_test.cc
    limits_test.cc resume_test.cc tenants_test.cc tls_test.cc
  LIBRARIES linalgd_server linalgd_server_process linalgd_test_support OpenSSL::Crypto)
if(LINALGD_SANITIZE)
  set_source_files_properties(lifecycle_test.cc PROPERTIES COMPILE_DEFINITIONS LINALGD_SANITIZED)
endif()
add_dependencies(safety_test doomed_clients faulty_linalgd linalg linalgd)
set_tests_properties(safety_test PROPERTIES COST 1)

linalgd_test(session_threads_test
  SOURCES session_threads_test.cc
  LIBRARIES linalgd_faulty_device linalgd_sessions linalgd_test_checks)

linalgd_test(operator_test
  SOURCES health_test.cc monitoring_test.cc placement_test.cc
  LIBRARIES linalgd_server linalgd_server_process linalgd_test_support nlohmann_json::nlohmann_json)
add_dependencies(operator_test linalg linalgd)
