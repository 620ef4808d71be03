linalgd_test(store_test
  SOURCES crash_test.cc damage_test.cc replicas_test.cc
  LIBRARIES linalgd_cpu linalgd_server_objects linalgd_test_checks linalgd_test_files spdlog::spdlog)
