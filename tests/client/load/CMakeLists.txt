linalgd_test(load_test
  SOURCES linalg_load_test.cc measuring_test.cc
  LIBRARIES linalgd_client linalgd_measuring linalgd_test_checks linalgd_test_files
            linalgd_test_support nlohmann_json::nlohmann_json)
add_dependencies(load_test linalg-load linalgd)
