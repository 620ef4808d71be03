linalgd_test(load_test
  SOURCES linalg_load_test.cc measuring_test.cc wire_path_test.cc ../../server/support/authority.cc
  LIBRARIES linalgd_measuring linalgd_server_process linalgd_test_server
            nlohmann_json::nlohmann_json OpenSSL::Crypto)
add_dependencies(load_test linalg-load linalgd)
