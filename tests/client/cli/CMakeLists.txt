linalgd_test(cli_test
  SOURCES any_shape_test.cc commands_test.cc complex_test.cc dependence_test.cc linalg_test.cc
    outside_files_test.cc solve_test.cc stopping_test.cc
  LIBRARIES linalgd_client linalgd_io linalgd_test_checks linalgd_test_files linalgd_test_support)
add_dependencies(cli_test linalg linalgd)
