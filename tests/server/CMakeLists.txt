add_library(linalgd_raw_client raw_client.cc)
target_link_libraries(linalgd_raw_client PUBLIC linalgd_rpc linalgd_test_server)

linalgd_test(wire_test SOURCES wire_test.cc LIBRARIES linalgd_raw_client)
add_dependencies(wire_test linalgd)
